//! `hidden-code`: code that an editor does not draw, or draws in another order, passes any review by eye.
//!
//! For example, `a();` followed by 300 blanks and then `b();`.

use std::{hash::Hash, ops::Range};

use bytes::Bytes;
use rayon::prelude::*;
use shipdiff_diff::Change;
use shipdiff_syntax::{
    invisible::is_invisible,
    language::Language,
    scanner::{Class, Regions},
};

use crate::findings::{
    context::Context,
    evidence::{Evidence, new_since},
    finding::Rule,
    place::Place,
};

/// Wider than an editor's window.
const MIN_BLANKS: usize = 160;
/// The longest honest run, a flag emoji, has seven.
const MIN_INVISIBLE: usize = 8;
const MIN_PLAIN_RUN: usize = 16;
/// How much of what follows a hit tells it from an old one.
const FOLLOWING_BYTES: usize = 24;

pub(super) struct HiddenCode<'a> {
    path: &'a str,
    text: Bytes,
    hit: Hit,
}

#[derive(Clone)]
struct Hit {
    range: Range<usize>,
    trick: Trick,
}

#[derive(Clone)]
enum Trick {
    Blanks { columns: usize },
    Invisible { count: usize },
    Override(char),
}

impl Evidence for HiddenCode<'_> {
    const RULE: Rule = Rule::HiddenCode;

    fn identity(&self) -> impl Eq + Hash {
        let Range { start, end } = self.hit.range;
        (self.path, &self.text[start..self.text.len().min(end + FOLLOWING_BYTES)])
    }

    fn place(&self, _: &Context) -> Place {
        Place::at(self.path, &self.text, self.hit.range.start)
    }

    fn message(&self) -> String {
        match self.hit.trick {
            Trick::Blanks { columns } => format!("code stands after {columns} columns of blanks, off screen"),
            Trick::Invisible { count } => format!("a run of {count} invisible characters can hold a payload"),
            Trick::Override(character) => format!(
                "the bidirectional override U+{:04X} changes the order in which code is shown",
                u32::from(character)
            ),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<HiddenCode<'a>> {
    context.changes.par_iter().filter(|change| change.new().is_some()).filter_map(|change| first_new(*change)).collect()
}

fn first_new(change: Change<'_>) -> Option<HiddenCode<'_>> {
    let (path, (old, new)) = (change.path(), change.texts());
    let evidence = |hits: &[Hit], text: &Bytes| -> Vec<_> {
        hits.iter().map(|hit| HiddenCode { path, text: text.clone(), hit: hit.clone() }).collect()
    };
    let hits = find(path, &new.bytes);
    if hits.is_empty() {
        return None;
    }
    let old_hits = find(change.old_path().unwrap_or(path), &old.bytes);
    let unknown = new_since(&evidence(&old_hits, &old.bytes), evidence(&hits, &new.bytes));
    // One more copy of an old hit is new too.
    unknown.into_iter().chain(evidence(hits.get(old_hits.len()..).unwrap_or_default(), &new.bytes)).next()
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
    let step = MIN_BLANKS / 8;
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
        if columns < MIN_BLANKS || matches!(text.get(done), None | Some(b'\n' | b'\r')) {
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
        if is_code {
            hits.push(Hit { range: start..done, trick: Trick::Blanks { columns } });
        }
    }
    hits
}

fn can_hold_a_payload(run: &[char]) -> bool {
    // A few of one character say no more than their number, and a table lists each of a few once, in order.
    let is_padding = run.iter().all(|character| *character == run[0]);
    let is_table = run.is_sorted_by(|a, b| a < b);
    run.len() >= if is_padding || is_table { MIN_PLAIN_RUN } else { MIN_INVISIBLE }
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
            let trick = match run.iter().find(reorders).filter(|_| is_code) {
                _ if can_hold_a_payload(&run) => Trick::Invisible { count: run.len() },
                Some(character) => Trick::Override(*character),
                None => continue,
            };
            hits.push(Hit { range: range(at, at + run.iter().map(|it| it.len_utf8()).sum::<usize>()), trick });
        }
    }
    hits
}
