//! Takes the entries that match nothing any more out of a policy's text, and leaves the rest as it is written.

use std::ops::Range;

use shipdiff_lockfile::{Locked, Source};
use shipdiff_model::Checksum;
use toml::de::{DeTable, DeValue};

use super::entries::{Acceptance, Policy, id_of};

pub struct Pruned {
    pub text: String,
    /// A line for each entry that was taken out.
    pub removed: Vec<String>,
}

/// `policy` is what `text` says, and `locked` is all that the project's lockfiles hold.
pub fn without_unused_entries(text: &str, policy: &Policy, locked: &[&Locked]) -> Result<Pruned, String> {
    let (mark, body) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
    let document = DeTable::parse(body).map_err(|error| error.message().to_owned())?;
    let (mut cuts, mut removed) = (Vec::new(), Vec::new());
    for (entry, lines) in policy.accepted.iter().zip(tables(body, document.get_ref(), "accept")) {
        if !locked.iter().any(|locked| entry.may_match(locked)) {
            cuts.push(lines);
            removed.push(format!("accept {}", entry.describe()));
        }
    }
    for (entry, lines) in policy.expected.iter().zip(tables(body, document.get_ref(), "expect")) {
        if !locked.iter().any(|locked| entry.packages.matches(&locked.package)) {
            cuts.push(lines);
            removed.push(format!("expect {} in {}", entry.rule, entry.packages));
        }
    }
    let mut cuts: Vec<_> =
        cuts.into_iter().collect::<Option<_>>().ok_or("its entries are written as an inline list")?;
    cuts.sort_by_key(|lines| lines.start);
    let (mut kept, mut next) = (mark.to_owned(), 0);
    for lines in cuts {
        kept += &body[next..lines.start.max(next)];
        next = lines.end;
    }
    kept += &body[next..];
    Ok(Pruned { text: kept, removed })
}

impl Acceptance {
    /// Some digests can be worked out only with the registry and the machines of the gate. Such an entry stays for as
    /// long as its version does.
    fn may_match(&self, locked: &Locked) -> bool {
        if !self.is_about(&id_of(locked.package.ecosystem, &locked.package.name), &locked.version) {
            return false;
        }
        let Some(digest) = &self.digest else { return true };
        if digest.starts_with("all:") || matches!(locked.source, Source::Fault(_)) || locked.pins().contains(digest) {
            return true;
        }
        let is_release = locked.source.is_registry() || locked.may_be_mirrored();
        let is_comparable = |hash: Checksum| locked.checksums.iter().any(|other| other.is_same_algorithm(&hash));
        is_release && Checksum::from_prefixed(digest).is_some_and(|hash| !is_comparable(hash))
    }
}

/// The lines of each `[[key]]` table. `None` for one that is not written so.
fn tables(text: &str, document: &DeTable, key: &str) -> Vec<Option<Range<usize>>> {
    let list = document.iter().find(|(name, _)| name.get_ref() == key).map(|(_, list)| list.get_ref());
    let Some(DeValue::Array(list)) = list else { return Vec::new() };
    let lines = |table: &toml::Spanned<DeValue>| {
        let start = table.span().start;
        let end = table.get_ref().as_table()?.values().map(|value| value.span().end).max()?;
        text[start..].starts_with("[[").then(|| with_own_comments(text, start..end))
    };
    list.iter().map(lines).collect()
}

/// Widens a table to whole lines, to the comments right above it, and to the blank lines below it. Comments at the top of
/// the file are about the file.
fn with_own_comments(text: &str, table: Range<usize>) -> Range<usize> {
    let line_start = text[..table.start].rfind('\n').map_or(0, |at| at + 1);
    let comments = text[..line_start].split_inclusive('\n').rev().take_while(|line| line.trim_start().starts_with('#'));
    let comments_start = line_start - comments.map(str::len).sum::<usize>();
    let mut below = text[table.end..].split_inclusive('\n');
    let rest_of_line = below.next().unwrap_or_default().len();
    let blank_lines: usize = below.take_while(|line| line.trim().is_empty()).map(str::len).sum();
    let start = if comments_start == 0 { line_start } else { comments_start };
    start..table.end + rest_of_line + blank_lines
}
