//! What comments say of a definition, and of the file.

use std::sync::LazyLock;

use regex::Regex;

use super::Outliner;
use crate::outline::model::DefinitionId;

const MAX_REASON_CHARS: usize = 300;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^///\s*<reference\s+path=["']([^"']+)"#).expect("the pattern is valid"));
static IS_PRIVATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"@(private|internal|api private)(?-u:\b)").expect("the pattern is valid"));

impl<'t> Outliner<'t, '_> {
    pub(super) fn note_references(&mut self) {
        for comment in self.comments.iter().filter(|comment| comment.is_line() && self.is_ambient) {
            let found = REFERENCE
                .captures(self.source.get(comment.span.start as usize..comment.span.end as usize).unwrap_or_default());
            self.outline.includes.extend(found.map(|found| format!("./{}", &found[1])));
        }
    }

    /// The documentation that stands right before `start`, and where it begins.
    fn documentation(&self, start: u32) -> Option<(u32, &'t str)> {
        let before = &self.comments[..self.comments.partition_point(|comment| comment.span.end <= start)];
        let mut attached = before.iter().rev().take_while(|comment| comment.attached_to == start);
        let comment = attached.find(|comment| comment.is_block())?.span;
        Some((comment.start, self.source.get(comment.start as usize..comment.end as usize)?))
    }

    /// Gives a definition the documentation of the statement or member that starts at `start`.
    pub(super) fn document(&mut self, id: DefinitionId, start: u32) {
        let Some((from, text)) = self.documentation(start) else { return };
        let definition = &mut self.outline.definitions[id];
        if definition.span.start >= start {
            definition.span.start = from;
        }
        if let Some(reason) = deprecation(text) {
            definition.deprecated = Some(reason);
        }
    }

    /// Underscores and tags keep a member from users, although nothing enforces them.
    pub(super) fn is_meant_for_users(&self, name: &str, start: u32) -> bool {
        !name.starts_with('_') && self.documentation(start).is_none_or(|(_, text)| !IS_PRIVATE.is_match(text))
    }
}

fn deprecation(comment: &str) -> Option<String> {
    let (before, rest) = comment.split_once("@deprecated")?;
    if before.ends_with(['`', '"', '\'']) {
        return None;
    }
    let lines = rest.trim_end_matches("*/").lines().map(|line| line.trim().trim_start_matches('*').trim());
    let words: Vec<_> = lines.take_while(|line| !line.starts_with('@')).flat_map(str::split_whitespace).collect();
    Some(words.join(" ").chars().take(MAX_REASON_CHARS).collect())
}
