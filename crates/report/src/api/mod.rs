//! The changes of an API, as every medium arranges them.

pub mod markdown;
pub mod text;

use std::{cmp::Reverse, collections::BTreeMap};

use shipdiff_comparison::api::ApiReport;
use shipdiff_diff::words;
use shipdiff_surface::{
    bump::version_after,
    report::{ApiChange, Breaking, Change, Section},
};

/// A run of unchanged text that is longer is cut to its two ends.
const MAX_SAME_CHARS: usize = 70;
const KEPT_CHARS: usize = 28;
const MAX_UNPAIRED_CHARS: usize = 240;
const MAX_CAUSES: usize = 4;
const NAMES_CHARS: usize = 320;
/// Fewer changes fit on a screen as they are.
const MIN_FOR_A_DIGEST: usize = 8;

/// The changes under one heading.
pub struct Group<'r> {
    pub section: Section,
    pub changes: Vec<Listed<'r>>,
}

pub struct Listed<'r> {
    pub change: &'r ApiChange,
    /// The other names that have this very change.
    pub repeats: Vec<&'r str>,
}

/// One line of a digest.
pub struct Cause<'r> {
    pub text: &'r str,
    /// The first few names that have it, each with its place in the group.
    pub names: Vec<(&'r str, usize)>,
    pub left: usize,
}

/// A stretch of a signature.
pub struct Piece {
    pub text: String,
    pub is_changed: bool,
}

pub fn groups(report: &ApiReport) -> Vec<Group<'_>> {
    let mut repeats = BTreeMap::<_, Vec<_>>::new();
    for change in &report.api.changes {
        change
            .same_as
            .iter()
            .for_each(|first| repeats.entry((first.as_str(), change.change)).or_default().push(change.title()));
    }
    let mut groups: Vec<Group> = Vec::new();
    for change in report.api.distinct() {
        let listed = Listed { change, repeats: repeats.remove(&(change.title(), change.change)).unwrap_or_default() };
        match groups.last_mut() {
            Some(group) if group.section == change.section() => group.changes.push(listed),
            _ => groups.push(Group { section: change.section(), changes: vec![listed] }),
        }
    }
    groups
}

pub fn needs_a_digest(groups: &[Group]) -> bool {
    groups.iter().filter(|group| group.section <= Section::Deprecated).map(|group| group.changes.len()).sum::<usize>()
        >= MIN_FOR_A_DIGEST
}

/// Which version number the changes call for, if the one that was given is too small.
pub fn advice(report: &ApiReport) -> Option<String> {
    let (needed, old) = (report.api.bump.needed, &report.from.version);
    let is_a_step = report.api.bump.is_too_small() && !old.is_empty() && old != "none";
    is_a_step.then(|| format!("These changes need a {needed} release: {}.", version_after(old, needed)))
}

const REMOVED: &str = "removed";
const NOT_FOUND: &str = "no longer found";

impl<'r> Group<'r> {
    pub fn by_module(&self) -> impl Iterator<Item = (&'r str, &[Listed<'r>])> {
        let runs = self.changes.chunk_by(|a, b| a.change.module == b.change.module);
        runs.map(|run| (run[0].change.module.as_str(), run))
    }

    /// Its commonest causes, and then all the rest.
    pub fn digest(&self) -> Vec<Cause<'r>> {
        let mut by_cause = BTreeMap::<_, Vec<usize>>::new();
        for (index, Listed { change, .. }) in self.changes.iter().enumerate() {
            let cause = match change.change {
                Change::Changed => change.detail.as_str(),
                Change::Removed if change.breaking == Breaking::Maybe => NOT_FOUND,
                Change::Removed => REMOVED,
                Change::Deprecated | Change::Added => "",
            };
            by_cause.entry(cause).or_default().push(index);
        }
        let mut causes: Vec<_> = by_cause.into_iter().collect();
        causes.sort_by_key(|(cause, indices)| {
            (!matches!(*cause, REMOVED | NOT_FOUND), Reverse(indices.len() > 2), indices[0])
        });
        let mut rest: Vec<_> = causes.drain(causes.len().min(MAX_CAUSES)..).flat_map(|(_, indices)| indices).collect();
        rest.sort_unstable();
        causes.extend((!rest.is_empty()).then_some(("other changes", rest)));
        causes.into_iter().map(|(text, indices)| self.cause(text, &indices)).collect()
    }

    fn cause(&self, text: &'r str, indices: &[usize]) -> Cause<'r> {
        let mut room = if matches!(text, REMOVED | NOT_FOUND | "") { NAMES_CHARS } else { NAMES_CHARS / 8 };
        let fits = |(name, _): &(&str, usize)| {
            let has_room = room > 0;
            room = room.saturating_sub(name.len() + 2);
            has_room
        };
        let names: Vec<_> =
            indices.iter().map(|index| (self.changes[*index].change.title(), *index)).take_while(fits).collect();
        Cause { text, left: indices.len() - names.len(), names }
    }
}

impl Listed<'_> {
    /// `also in a and b; likewise Sub.f and 3 more`.
    pub fn elsewhere(&self) -> Option<String> {
        let first_few = |names: Vec<&str>| match &names[..] {
            [] => None,
            [first, second, _, _, ..] => Some(format!("{first}, {second} and {} more", names.len() - 2)),
            few => Some(few.join(", ")),
        };
        let modules =
            first_few(self.change.also_in.iter().map(String::as_str).collect()).map(|names| format!("also in {names}"));
        let parts: Vec<_> = modules
            .into_iter()
            .chain(first_few(self.repeats.clone()).map(|names| format!("likewise {names}")))
            .collect();
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    /// Its signatures before and after, each with its sign. One that stays as it is stands once.
    pub fn signatures(&self) -> Vec<(char, Vec<Piece>)> {
        let whole = |text: &str| {
            let end = text.char_indices().nth(MAX_UNPAIRED_CHARS).map_or(text.len(), |(end, _)| end);
            vec![Piece {
                text: text[..end].replace('\n', "; ") + if end < text.len() { "…" } else { "" },
                is_changed: false,
            }]
        };
        match (&self.change.before, &self.change.after) {
            (Some(old), Some(new)) if old != new => {
                let [old, new] = [old, new].map(|text| text.replace('\n', "; "));
                let edits = words::diff(old.as_bytes(), new.as_bytes());
                let (before, after) = edits.into_iter().map(|edit| (edit.old, edit.new)).unzip();
                vec![('-', pieces(&old, before)), ('+', pieces(&new, after))]
            }
            (Some(_), Some(new)) => vec![(' ', whole(new))],
            (old, new) => {
                old.iter().map(|old| ('-', whole(old))).chain(new.iter().map(|new| ('+', whole(new)))).collect()
            }
        }
    }
}

fn pieces(text: &str, changed: Vec<std::ops::Range<usize>>) -> Vec<Piece> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    let same = |text: &str| {
        let letters: Vec<char> = text.chars().collect();
        let text = match letters.len() {
            ..=MAX_SAME_CHARS => text.to_owned(),
            length => {
                letters[..KEPT_CHARS].iter().chain(&[' ', '…', ' ']).chain(&letters[length - KEPT_CHARS..]).collect()
            }
        };
        Piece { text, is_changed: false }
    };
    for range in changed {
        let (start, end) =
            (text.floor_char_boundary(range.start).max(done), text.ceil_char_boundary(range.end).max(done));
        pieces.extend([same(&text[done..start]), Piece { text: text[start..end].to_owned(), is_changed: true }]);
        done = end;
    }
    pieces.push(same(&text[done..]));
    pieces.retain(|piece| !piece.text.is_empty());
    pieces
}
