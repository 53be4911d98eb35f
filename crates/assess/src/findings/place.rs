//! Where a finding points.

use shipdiff_syntax::{
    language::line_at,
    quote::{column_in_long_line, quote},
};

use crate::effects::{Step, listing::NewSite};

/// Where in the new package a finding points. The default is the package as a whole.
#[derive(Default)]
pub struct Place {
    pub path: Option<String>,
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub code: Option<String>,
    pub reached_by: Vec<Step>,
}

impl Place {
    pub fn file(path: &str) -> Self {
        Self { path: Some(path.to_owned()), ..Self::default() }
    }

    pub fn at(path: &str, text: &[u8], offset: usize) -> Self {
        Self {
            line: Some(line_at(text, offset)),
            column: column_in_long_line(text, offset),
            code: Some(quote(path, text, offset..offset)),
            ..Self::file(path)
        }
    }

    pub fn of_site(new: &NewSite) -> Self {
        let line = Some(line_at(&new.text, new.site.span.start as usize));
        let column = column_in_long_line(&new.text, new.site.span.start as usize);
        Self { line, column, code: Some(new.code()), reached_by: new.reached_by.clone(), ..Self::file(new.path) }
    }
}

/// The end of a sentence about evidence that these other files have too.
pub(super) fn also_in(paths: &[&str]) -> String {
    if paths.is_empty() { String::new() } else { format!("; also in {}", paths.join(", ")) }
}
