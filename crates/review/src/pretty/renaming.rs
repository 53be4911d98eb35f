//! Gives matched symbols the same name on both sides.
//!
//! The new side keeps its real names, and the old side takes them over. Wherever that would make a name mean another
//! symbol, the symbol gets a number that nothing else has. Each printed text is thus the same program as its source,
//! whatever the matching was, and the diff between them hides nothing but the spelling of local names.

use std::borrow::Cow;

use foldhash::HashMap;
use shipdiff_syntax::module::{Event, PLACEHOLDER, Shorthand, Skeleton, Tokens};

/// Joins a name and its number. It counts as part of a word, but no identifier can hold it.
const NUMBER_MARK: char = '′';

/// A skeleton with its local names put in.
pub(super) struct Filled {
    pub text: Vec<u8>,
    /// Where each local name stands.
    pub offsets: Vec<u32>,
    /// Those of the offsets where `a: a` or `a as a` is printed as `a`.
    pub shorthands: Vec<u32>,
    pub tokens: Tokens,
    /// What each symbol is called.
    pub names: Vec<String>,
}

/// The old and the new text.
pub(super) fn print_alike(old: &Skeleton, new: &Skeleton, partners: &[Option<u32>]) -> [Filled; 2] {
    let mut new_names: Vec<Cow<str>> = new.symbols.iter().map(|it| it.name.as_str().into()).collect();
    let wanted: Vec<&str> = old
        .symbols
        .iter()
        .zip(partners)
        .map(|(own, partner)| partner.map_or(own, |it| &new.symbols[it as usize]).name.as_str())
        .collect();
    let mut old_names: Vec<Cow<str>> = wanted.iter().map(|it| (*it).into()).collect();

    let mut numbers: HashMap<&str, usize> = HashMap::default();
    for symbol in clashes(old, &wanted, partners) {
        let number = numbers.entry(wanted[symbol]).and_modify(|it| *it += 1).or_insert(1);
        old_names[symbol] = format!("{}{NUMBER_MARK}{number}", wanted[symbol]).into();
        if let Some(partner) = partners[symbol] {
            new_names[partner as usize] = old_names[symbol].clone();
        }
    }
    [fill(old, old_names), fill(new, new_names)]
}

/// The symbols that cannot have the name they want, because it would capture or be captured.
fn clashes(script: &Skeleton, wanted: &[&str], partners: &[Option<u32>]) -> Vec<usize> {
    let mut ids = HashMap::default();
    let mut intern = |name| {
        let next = ids.len();
        *ids.entry(name).or_insert(next)
    };
    let names: Vec<usize> = wanted.iter().map(|name| intern(*name)).collect();
    let mut declared: HashMap<u32, Vec<usize>> = HashMap::default();
    for (index, symbol) in script.symbols.iter().enumerate() {
        declared.entry(symbol.scope).or_default().push(index);
    }
    // A pinned name cannot give way, and an unmatched one gives way without touching the new side.
    let claim = |symbol: usize| (script.symbols[symbol].is_pinned, partners[symbol].is_some());

    let mut visible: Vec<Vec<usize>> = vec![Vec::new(); ids.len()];
    let (mut open, mut is_numbered) = (Vec::new(), vec![false; names.len()]);
    for event in [Event::Enter(0)].iter().chain(&script.events) {
        match *event {
            Event::Enter(scope) => {
                let symbols = declared.get(&scope).map_or(&[][..], Vec::as_slice);
                symbols.iter().for_each(|symbol| visible[names[*symbol]].push(*symbol));
                open.push(symbols);
            }
            Event::Leave => {
                for symbol in open.pop().unwrap_or_default().iter().rev() {
                    visible[names[*symbol]].pop_if(|it| it == symbol);
                }
            }
            Event::Use(symbol) => {
                let (symbol, stack) = (symbol as usize, &mut visible[names[symbol as usize]]);
                while let Some(&inner) = stack.last().filter(|inner| **inner != symbol && !is_numbered[symbol]) {
                    if is_numbered[inner] || (claim(inner) <= claim(symbol) && !script.symbols[inner].is_pinned) {
                        is_numbered[inner] = true;
                        stack.pop();
                    } else {
                        is_numbered[symbol] = !script.symbols[symbol].is_pinned;
                        break;
                    }
                }
            }
        }
    }
    (0..names.len()).filter(|symbol| is_numbered[*symbol]).collect()
}

fn fill(script: &Skeleton, names: Vec<Cow<str>>) -> Filled {
    let mut text = Vec::with_capacity(script.masked.len() * 5 / 4);
    let (mut offsets, mut shorthands) = (Vec::with_capacity(script.occurrences.len()), Vec::new());
    let mut tokens = script.tokens.clone();
    let mut unmoved = tokens.literals.iter_mut().peekable();
    let (mut keyed, mut start, mut skipped) = (script.keyed.iter().peekable(), 0, 0);
    for (index, whole) in script.masked.split(|byte| *byte == PLACEHOLDER).enumerate() {
        // No literal holds a name, so each lies within one piece.
        let (piece, shift) = (&whole[skipped..], text.len().wrapping_sub(start + skipped) as u32);
        (start, skipped) = (start + whole.len() + 1, 0);
        while let Some(token) = unmoved.next_if(|token| (token.start as usize) < start) {
            (token.start, token.end) = (token.start.wrapping_add(shift), token.end.wrapping_add(shift));
        }
        text.extend_from_slice(piece);
        let Some(name) = script.occurrences.get(index).map(|symbol| &names[*symbol as usize]) else { break };
        if let Some((_, form)) = keyed.next_if(|(occurrence, _)| *occurrence as usize == index)
            && let Some((before, after)) = repetition(*form, name, piece, &script.masked[start..])
        {
            text.truncate(text.len() - before);
            skipped = after;
            shorthands.push(text.len() as u32);
        }
        offsets.push(text.len() as u32);
        text.extend_from_slice(name.as_bytes());
    }
    Filled { text, offsets, shorthands, tokens, names: names.into_iter().map(Cow::into_owned).collect() }
}

/// How many bytes before and after a local name only say it again, if any do.
fn repetition(form: Shorthand, name: &str, before: &[u8], after: &[u8]) -> Option<(usize, usize)> {
    let (prefix, suffix) = form.long_form(name);
    let (before, after) = (before.strip_suffix(prefix.as_bytes())?, after.strip_prefix(suffix.as_bytes())?);
    let is_edge = |byte: Option<&u8>| byte.is_some_and(|byte| b"{}, \t\r\n".contains(byte));
    is_edge(if suffix.is_empty() { before.last() } else { after.first() }).then_some((prefix.len(), suffix.len()))
}
