//! What the templates of all pages share.

use askama::Template;
use shipdiff_report::style;
/// A link, or an option to choose.
pub struct Link {
    pub text: String,
    pub href: String,
    pub is_current: bool,
}

impl Link {
    pub fn new(text: &str, href: impl ToString) -> Self {
        Self { text: style::printable(text).into_owned(), href: href.to_string(), is_current: false }
    }

    pub fn current(self, is_current: bool) -> Self {
        Self { is_current, ..self }
    }
}

/// Writing to a string fails only if one of our own `Display` implementations does.
pub fn render(template: &impl Template) -> String {
    template.render().unwrap_or_else(|error| format!("This part of the page failed: {error}"))
}
