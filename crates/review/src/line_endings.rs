//! Takes a change of line endings out of a diff, so that the other edits can be seen.

use std::sync::Arc;

use shipdiff_syntax::module::Tokens;

use crate::{reading::Reading, view::Section};

/// A file's two sides with every line ending in LF.
pub(crate) struct Unified {
    pub section: Section,
    pub reading: Option<Reading>,
    /// What was taken out, in words.
    pub note: String,
}

/// One side, and where its CRLF pairs start.
struct Side<'a> {
    text: &'a [u8],
    returns: Vec<u32>,
}

impl<'a> Side<'a> {
    fn new(text: &'a [u8]) -> Self {
        let returns = memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) == Some(&b'\n'));
        Self { text, returns: returns.map(|at| at as u32).collect() }
    }

    fn line_feeds(&self) -> usize {
        memchr::memchr_iter(b'\n', self.text).count()
    }

    /// The ending of all its lines, if they agree.
    fn ending(&self) -> Option<&'static str> {
        match self.returns.len() {
            0 => Some("LF"),
            count => (count == self.line_feeds()).then_some("CRLF"),
        }
    }

    /// A CR after a shebang is part of the interpreter's name.
    fn has_return_in_shebang(&self) -> bool {
        self.text.starts_with(b"#!")
            && self.returns.first().map(|at| *at as usize + 1) == memchr::memchr(b'\n', self.text)
    }

    fn without_returns(&self) -> Vec<u8> {
        let (mut text, mut start) = (Vec::with_capacity(self.text.len()), 0);
        for &at in &self.returns {
            text.extend_from_slice(&self.text[start..at as usize]);
            start = at as usize + 1;
        }
        text.extend_from_slice(&self.text[start..]);
        text
    }

    fn move_tokens(&self, tokens: &Tokens) -> Arc<Tokens> {
        Arc::new(tokens.moved(|offset| offset - self.returns.partition_point(|at| *at < offset) as u32))
    }
}

/// `None` if no line changes only in its ending, or if the raw lines are needed to see which do.
pub(crate) fn unify(raw: &Section, reading: Option<&Reading>) -> Option<Unified> {
    let (old, new) = (Side::new(&raw.old), Side::new(&raw.new));
    let is_conversion = match (old.ending(), new.ending()) {
        (Some(before), Some(after)) if before == after => return None,
        (before, after) => before.is_some() && after.is_some(),
    };
    // To a shell, one line's ending can decide where a here-document stops.
    if (reading.is_none() && !is_conversion)
        || (reading.is_some() && old.has_return_in_shebang() != new.has_return_in_shebang())
    {
        return None;
    }
    let section = Section::new("", old.without_returns(), new.without_returns());
    let added_lines = |section: &Section| section.edits.iter().map(|edit| edit.new.len()).sum::<usize>();
    let count = added_lines(raw).checked_sub(added_lines(&section)).filter(|count| *count > 0)?;
    let [before, after] = [&old, &new].map(|side| side.ending().unwrap_or("a mix of LF and CRLF"));
    let lines = if count == 1 { "1 line".to_owned() } else { format!("{count} lines") };
    Some(Unified {
        section,
        reading: reading.map(|it| Reading {
            old: old.move_tokens(&it.old),
            new: new.move_tokens(&it.new),
            ..it.clone()
        }),
        note: format!("Line endings change from {before} to {after} on {lines}. The lines view leaves that out."),
    })
}
