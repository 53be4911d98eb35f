//! The patterns of npm's `files` and ignore files, as minimatch reads them.
//!
//! They differ from git's and from `globset`'s: case is ignored, `{a,b}` and `!(a|b)` work, and a pattern can be asked
//! whether anything below a folder could match.

use std::{iter::Peekable, ops::RangeInclusive, str::Chars};

const MAX_PATTERN_BYTES: usize = 1024;
const MAX_EXPANSIONS: usize = 1024;
const MAX_NESTING: usize = 2;

pub(super) struct Glob {
    /// One for each expansion of its braces.
    alternatives: Vec<Vec<Segment>>,
}

enum Segment {
    /// `**`.
    Folders,
    Name(Vec<Piece>),
}

enum Piece {
    Char(char),
    AnyChar,
    AnyText,
    Set {
        is_negated: bool,
        ranges: Vec<RangeInclusive<char>>,
    },
    /// `@(a|b)`, with one of `@?*+!` as its kind.
    Group {
        kind: char,
        options: Vec<Vec<Piece>>,
    },
}

impl Glob {
    /// `None` if it is too large to match in reasonable time.
    pub fn new(pattern: &str) -> Option<Self> {
        let mut alternatives = Vec::new();
        let mut pending = vec![Some(pattern.to_lowercase()).filter(|text| text.len() <= MAX_PATTERN_BYTES)?];
        while let Some(text) = pending.pop() {
            match expand_first_braces(&text) {
                Some(expansions) => pending.extend(expansions),
                None => alternatives.push(split(&text).into_iter().map(segment).collect::<Option<_>>()?),
            }
            if pending.len() + alternatives.len() > MAX_EXPANSIONS {
                return None;
            }
        }
        Some(Self { alternatives })
    }

    /// Whether it is one name, which applies at any depth.
    pub fn is_relative(&self) -> bool {
        self.alternatives.iter().any(|segments| match &segments[..] {
            [_] => true,
            [_, Segment::Name(last)] => last.is_empty(),
            _ => false,
        })
    }

    /// With `is_partial`, it is enough that a longer path could match.
    pub fn matches(&self, path: &str, is_partial: bool) -> bool {
        let path = path.to_lowercase();
        let names = split(&path);
        let last = [names.iter().rev().copied().find(|name| !name.is_empty()).unwrap_or_default()];
        let matches = |segments: &Vec<Segment>| {
            matches_names(segments, if segments.len() == 1 { &last } else { &names }, is_partial)
        };
        self.alternatives.iter().any(matches)
    }
}

/// A slash at either end gives an empty name.
fn split(path: &str) -> Vec<&str> {
    let last = path.matches('/').count();
    let names = path.split('/').enumerate().filter(|(index, name)| !name.is_empty() || *index == 0 || *index == last);
    names.map(|(_, name)| name).collect()
}

fn expand_first_braces(text: &str) -> Option<Vec<String>> {
    let (mut open, mut is_escaped) = (Vec::<Vec<usize>>::new(), false);
    for (at, c) in text.char_indices() {
        match c {
            _ if is_escaped => {}
            '{' => open.push(vec![at]),
            ',' => open.last_mut().into_iter().for_each(|cuts| cuts.push(at)),
            '}' => {
                let Some(mut cuts) = open.pop() else { continue };
                let (before, after) = (&text[..cuts[0]], &text[at + 1..]);
                cuts.push(at);
                let options: Vec<_> = cuts.windows(2).map(|cut| text[cut[0] + 1..cut[1]].to_owned()).collect();
                let options = if options.len() > 1 { Some(options) } else { sequence(&options[0]) };
                if let Some(options) = options {
                    return Some(options.iter().map(|option| format!("{before}{option}{after}")).collect());
                }
            }
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    None
}

/// `1..3` or `a..c`.
fn sequence(text: &str) -> Option<Vec<String>> {
    let (from, to) = text.split_once("..")?;
    if let (Ok(from), Ok(to)) = (from.parse::<i64>(), to.parse::<i64>()) {
        return Some((from.min(to)..=from.max(to)).take(MAX_EXPANSIONS + 1).map(|number| number.to_string()).collect());
    }
    let (from, to) = (from.parse::<char>().ok()?, to.parse::<char>().ok()?);
    [from, to].iter().all(char::is_ascii_alphabetic).then(|| (from.min(to)..=from.max(to)).map(String::from).collect())
}

fn segment(text: &str) -> Option<Segment> {
    if text == "**" { Some(Segment::Folders) } else { pieces(&mut text.chars().peekable(), 0).map(Segment::Name) }
}

/// Reads up to the end, or within a group up to its next `|` or `)`.
fn pieces(chars: &mut Peekable<Chars>, depth: usize) -> Option<Vec<Piece>> {
    let mut found = Vec::new();
    while let Some(c) = chars.next_if(|c| depth == 0 || !matches!(c, '|' | ')')) {
        found.push(match c {
            '@' | '?' | '*' | '+' | '!' if chars.peek() == Some(&'(') && chars.clone().any(|c| c == ')') => {
                let mut options = Vec::new();
                while chars.next().is_some_and(|c| c != ')') {
                    options.push((depth < MAX_NESTING).then(|| pieces(chars, depth + 1))??);
                }
                Piece::Group { kind: c, options }
            }
            '*' => Piece::AnyText,
            '?' => Piece::AnyChar,
            '[' if chars.clone().skip(1).any(|c| c == ']') => set(chars),
            '\\' => Piece::Char(chars.next().unwrap_or(c)),
            _ => Piece::Char(c),
        });
    }
    Some(found)
}

fn set(chars: &mut Peekable<Chars>) -> Piece {
    let (is_negated, mut ranges) = (chars.next_if(|c| matches!(c, '!' | '^')).is_some(), Vec::new());
    while let Some(c) = chars.next().filter(|c| *c != ']' || ranges.is_empty()) {
        let first = if c == '\\' { chars.next().unwrap_or(c) } else { c };
        let is_range = chars.peek() == Some(&'-') && chars.clone().nth(1).is_some_and(|last| last != ']');
        ranges.push(first..=if is_range { chars.nth(1).unwrap_or(first) } else { first });
    }
    Piece::Set { is_negated, ranges }
}

fn matches_names(segments: &[Segment], names: &[&str], is_partial: bool) -> bool {
    // How many names the segments so far can have taken.
    let mut taken = vec![0];
    for (index, segment) in segments.iter().enumerate() {
        let Some(&least) = taken.first() else { return false };
        if is_partial && taken.contains(&names.len()) {
            return true;
        }
        taken = match segment {
            Segment::Folders if index + 1 == segments.len() => return least < names.len(),
            Segment::Folders => (least..=names.len()).collect(),
            Segment::Name(pieces) => {
                let fits = |at: &usize| names.get(*at).is_some_and(|name| matches_name(pieces, name));
                taken.into_iter().filter(fits).map(|at| at + 1).collect()
            }
        };
    }
    taken.iter().any(|at| matches!(names[*at..], [] | [""]))
}

fn matches_name(pieces: &[Piece], name: &str) -> bool {
    let name: Vec<_> = name.chars().collect();
    if name.is_empty() { pieces.is_empty() } else { ends(pieces, &name, 0).contains(&name.len()) }
}

/// Every place, in order, at which `pieces` can end if they begin at `start`.
fn ends(pieces: &[Piece], name: &[char], start: usize) -> Vec<usize> {
    let mut places = vec![start];
    for (index, piece) in pieces.iter().enumerate() {
        let Some(&first) = places.first() else { break };
        let step = |fits: &dyn Fn(char) -> bool| {
            places.iter().filter(|at| name.get(**at).is_some_and(|c| fits(*c))).map(|at| at + 1).collect()
        };
        places = match piece {
            Piece::Char(wanted) => step(&|c| c == *wanted),
            Piece::AnyChar => step(&|_| true),
            Piece::Set { is_negated, ranges } => {
                step(&|c| ranges.iter().any(|range| range.contains(&c)) != *is_negated)
            }
            Piece::AnyText => (first..=name.len()).collect(),
            // Anything goes, unless an option and the rest of the pattern match from here.
            Piece::Group { kind: '!', options } => {
                let rest = &pieces[index + 1..];
                let rest =
                    &rest[..rest.iter().take_while(|piece| !matches!(piece, Piece::Group { kind: '!', .. })).count()];
                let completes = |end: usize| ends(rest, name, end).contains(&name.len());
                let is_free = |at: &&usize| !options.iter().flat_map(|option| ends(option, name, **at)).any(completes);
                places.iter().find(is_free).map(|at| (*at..=name.len()).collect()).unwrap_or_default()
            }
            Piece::Group { kind, options } => group_ends(*kind, options, name, &places),
        };
    }
    places
}

fn group_ends(kind: char, options: &[Vec<Piece>], name: &[char], starts: &[usize]) -> Vec<usize> {
    let mut is_end = vec![false; name.len() + 1];
    for at in 0..=name.len() {
        let is_start = starts.binary_search(&at).is_ok();
        if is_start || (is_end[at] && matches!(kind, '*' | '+')) {
            options.iter().flat_map(|option| ends(option, name, at)).for_each(|end| is_end[end] = true);
        }
        is_end[at] |= is_start && matches!(kind, '*' | '?');
    }
    (0..=name.len()).filter(|at| is_end[*at]).collect()
}
