use std::ops::Range;

use rayon::prelude::*;
use shipdiff_diff::Change;

use super::{Case, Finding, Rule};
use crate::{
    is_invisible,
    syntax::{Class, Language, Regions},
};

/// Wider than an editor's window.
const LEAST_BLANKS: usize = 160;
/// The longest honest run, a flag emoji, has seven.
const LEAST_INVISIBLE: usize = 8;
/// How much of what follows a hit tells it from an old one.
const FOLLOWING_BYTES: usize = 24;

struct Hit {
    range: Range<usize>,
    message: String,
}

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let finding = |change: &Change| {
        let (old, new) = change.texts();
        let hits = find(change.path(), &new.bytes);
        let old_hits =
            if hits.is_empty() { Vec::new() } else { find(change.old_path().unwrap_or(change.path()), &old.bytes) };
        let with_following =
            |text: &[u8], hit: &Hit| text[hit.range.start..text.len().min(hit.range.end + FOLLOWING_BYTES)].to_vec();
        let known: foldhash::HashSet<_> = old_hits.iter().map(|hit| with_following(&old.bytes, hit)).collect();
        let first_new = hits.iter().find(|hit| !known.contains(&with_following(&new.bytes, hit)));
        let hit = first_new.or(hits.get(old_hits.len()))?;
        Some(Finding::new(Rule::HiddenCode, &hit.message).at(change.path(), &new.bytes, hit.range.start))
    };
    case.changes.par_iter().filter(|it| it.new().is_some()).filter_map(finding).collect()
}

fn find(path: &str, text: &[u8]) -> Vec<Hit> {
    let language = Language::of(path);
    let mut hits = pushed_away(text, language);
    if may_hide(text) {
        hits.extend(invisible(text, language));
    }
    hits
}

/// A quick look that rules out most texts: a run fills at least one whole chunk, and every override starts alike.
fn may_hide(text: &[u8]) -> bool {
    let is_override = |at: usize| matches!(text[at..], [_, 0x80, 0xab..=0xae, ..] | [_, 0x81, 0xa7, ..]);
    !text.is_ascii()
        && (memchr::memchr_iter(0xe2, text).any(is_override)
            || text.as_chunks().0.iter().any(|chunk| !u64::from_ne_bytes(*chunk) & 0x8080_8080_8080_8080 == 0))
}

fn pushed_away(text: &[u8], language: Language) -> Vec<Hit> {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t' | 0x0b | 0x0c);
    let width = |blanks: &[u8]| blanks.iter().map(|byte| if *byte == b'\t' { 4 } else { 1 }).sum::<usize>();
    // Any wide enough run covers one of these chunks, which spares looking at most bytes.
    let step = LEAST_BLANKS / 8;
    let (mut hits, mut regions, mut done) = (Vec::new(), None, 0);
    for at in (0..text.len() / step)
        .map(|index| index * step)
        .filter(|at| is_blank(&text[at + step - 1]) && text[*at..at + step].iter().all(is_blank))
    {
        if at < done {
            continue;
        }
        let start = at - text[..at].iter().rev().take_while(|it| is_blank(it)).count();
        done = at + text[at..].iter().take_while(|it| is_blank(it)).count();
        let columns = width(&text[start..done]);
        if columns < LEAST_BLANKS || matches!(text.get(done), None | Some(b'\n' | b'\r')) {
            continue;
        }
        // Deep nesting gets there step by step.
        if let Some(above) =
            text[..start].strip_suffix(b"\n").and_then(|it| it.trim_ascii_end().rsplit(|byte| *byte == b'\n').next())
            && width(&above[..above.len() - above.trim_ascii_start().len()]) * 2 > columns
        {
            continue;
        }
        let next = &text[done..text.len().min(done + 200)];
        let line = next.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let is_code = match language {
            // A file of any name can be run, but tables are padded too, so there it must look like a call.
            Language::Prose | Language::Unknown | Language::Markup => {
                !line.contains(&b'|') && line.windows(2).any(|it| it[0].is_ascii_alphabetic() && it[1] == b'(')
            }
            Language::Json => false,
            _ => {
                let regions = regions.get_or_insert_with(|| Regions::of(text, language));
                let ends_comment = line.starts_with(b"*/") && line.trim_ascii_end().len() > 2;
                ends_comment
                    || (regions.class_at(done - 1) == Class::Code
                        && regions.class_at(done) != Class::Comment
                        && line.trim_ascii_end() != b"\\")
            }
        };
        hits.extend(is_code.then(|| Hit {
            range: start..done,
            message: format!("code stands after {columns} columns of blanks, off screen"),
        }));
    }
    hits
}

fn invisible(text: &[u8], language: Language) -> Vec<Hit> {
    let is_code = !matches!(language, Language::Prose | Language::Markup);
    let (mut hits, mut end) = (Vec::new(), 0);
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        end += line.len();
        if line.is_ascii() {
            continue;
        }
        let (start, line) = (end - line.len(), String::from_utf8_lossy(line));
        // Replacement characters shift offsets, but never past the line.
        let range = |from: usize, to: usize| (start + from).min(end - 1)..(start + to).min(end);
        let has_right_to_left =
            line.contains(|c| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}'));
        let is_hidden = |c: &char| !c.is_control() && is_invisible(*c);
        let mut chars = line.char_indices().peekable();
        while let Some((at, first)) = chars.find(|(_, c)| is_hidden(c)) {
            let run: Vec<char> = [first]
                .into_iter()
                .chain(std::iter::from_fn(|| chars.next_if(|(_, c)| is_hidden(c)).map(|it| it.1)))
                .collect();
            let reorders = |c: &&char| {
                matches!(c, '\u{202d}' | '\u{202e}') || (!has_right_to_left && matches!(c, '\u{202b}' | '\u{2067}'))
            };
            let message = match run.iter().find(reorders).filter(|_| is_code) {
                _ if run.len() >= LEAST_INVISIBLE => {
                    format!("a run of {} invisible characters can hold a payload", run.len())
                }
                Some(c) => format!(
                    "the bidirectional override U+{:04X} changes the order in which code is shown",
                    u32::from(*c)
                ),
                None => continue,
            };
            hits.push(Hit { range: range(at, at + run.iter().map(|it| it.len_utf8()).sum::<usize>()), message });
        }
    }
    hits
}
