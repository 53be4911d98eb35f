//! A Python module, by its top-level statements.

use std::{ops::Range, sync::Arc};

use shipdiff_analysis::facts::Facts;
use shipdiff_archive::File;
use shipdiff_diff::Lines;
use shipdiff_syntax::module::{Definitions, TopLevel};
pub struct Module<'a> {
    pub(super) file: &'a File,
    pub(super) lines: Lines<'a>,
    pub(super) definitions: Arc<Definitions>,
}

impl<'a> Module<'a> {
    pub(super) fn parse(file: &'a File, facts: &Facts) -> Option<Self> {
        let code = facts.code(file).ok()??;
        let definitions = facts.definitions(&code).ok()?;
        (code.text == file.contents && definitions.is_complete).then(|| Self {
            file,
            lines: Lines::new(&file.contents),
            definitions,
        })
    }

    pub(super) fn own_lines(&self, statement: &TopLevel) -> Range<usize> {
        self.lines.index_at(statement.bytes.start)..self.lines.index_at(statement.bytes.end - 1) + 1
    }

    /// With any comment on its last line.
    pub(super) fn text(&self, statement: &TopLevel) -> &'a [u8] {
        &self.file.contents[statement.bytes.start..self.lines.bytes(self.own_lines(statement)).end]
    }

    /// With the empty lines after it, or at the end of the file with those before it.
    pub(super) fn spaced_lines(&self, statement: &TopLevel) -> Range<usize> {
        let Range { start, end } = self.own_lines(statement);
        let is_empty = |line: &usize| matches!(self.lines.get(*line), b"\n" | b"\r\n");
        let end = end + (end..self.lines.len()).take_while(is_empty).count();
        start - (0..start).rev().take_while(|line| end == self.lines.len() && is_empty(line)).count()..end
    }
}
