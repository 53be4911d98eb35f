//! The line that a link leads to, and the code that is meant within it.

use std::ops::Range;

use regex::RegexBuilder;
use shipdiff_base::error::{Error, Result};

use crate::http::query::Query;

pub(super) const MAX_TEXT_BYTES: usize = 500;
/// A shorter start of a quotation could be found anywhere.
const MIN_TEXT_BYTES: usize = 12;

/// A column may or may not count a byte order mark.
const BOM_BYTES: usize = 3;
/// How much is marked where only the column is known.
const UNQUOTED_BYTES: usize = 40;

#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub section: usize,
    pub is_new: bool,
    /// From zero.
    pub line: usize,
    /// Where in the line the text starts, if that is known.
    pub column: Option<usize>,
    /// What was searched for, or the code that a finding quotes.
    pub text: Option<&'a str>,
}

impl<'a> Target<'a> {
    /// From `section=1&line=R12&text=eval`.
    pub fn of(query: &'a Query) -> Result<Option<Self>> {
        let Some(name) = query.get("line") else { return Ok(None) };
        let number = name.trim_start_matches(['L', 'R']).parse::<usize>().ok();
        let line = number.and_then(|number| number.checked_sub(1));
        Ok(Some(Self {
            section: query.parsed("section")?.unwrap_or(0),
            is_new: !name.starts_with('L'),
            line: line.ok_or_else(|| Error::bad_request("`line` is written L12 or R12"))?,
            column: query.parsed("at")?,
            text: query.get("text").map(|text| &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]),
        }))
    }

    /// Where its text is in `line`.
    pub fn find_in(&self, line: &str) -> Option<Range<usize>> {
        let Some(column) = self.column else { return self.first_in(line) };
        let bound = |offset: usize| line.floor_char_boundary(offset);
        let (start, end) = (bound(column.saturating_sub(BOM_BYTES)), bound(column.saturating_add(8 * MAX_TEXT_BYTES)));
        match self.first_in(&line[start..end]) {
            Some(found) if found.start <= 2 * BOM_BYTES => Some(start + found.start..start + found.end),
            // The quotation is a mask, or is of a script that this place starts.
            _ => Some(bound(column)..bound(column.saturating_add(UNQUOTED_BYTES))).filter(|code| !code.is_empty()),
        }
    }

    /// A quotation has single blanks.
    fn first_in(&self, line: &str) -> Option<Range<usize>> {
        let find =
            |pattern: &str| Some(RegexBuilder::new(pattern).case_insensitive(true).build().ok()?.find(line)?.range());
        let text = self.text?;
        let with_any_blanks =
            |start: &str| start.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s+");
        find(&regex::escape(text)).or_else(|| starts_of(text).find_map(|start| find(&with_any_blanks(start))))
    }
}

/// A quotation may run on into the next line or a masked secret, so ever shorter starts of it are tried.
pub(super) fn starts_of(text: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(text), |text| {
        (text.len() >= MIN_TEXT_BYTES).then(|| &text[..text.floor_char_boundary(text.len() * 2 / 3)])
    })
}
