//! The values of a stretch of data.

use shipdiff_diff::words::is_word_byte;
use shipdiff_syntax::module::Class;
use shipdiff_syntax::module::Tokens;
use std::ops::Range;
/// Fewer changed values than this are read as settings.
pub const MIN_VALUES: usize = 20;

/// A string, a number or a name, after its key if it has one.
pub type Value<'a> = (&'a [u8], &'a [u8]);

/// A string is one value however many words it has, and a key or a comment is none.
pub fn values<'a>(text: &'a [u8], tokens: Option<&Tokens>, range: Range<usize>) -> Vec<Value<'a>> {
    let (text, mut values, mut done) = (&text[range.clone()], Vec::new(), 0);
    let mut key = None;
    let mut add = |piece: &'a [u8], is_value: bool| match piece {
        _ if is_value => values.push((key.take().unwrap_or_default(), piece)),
        _ if piece.contains(&b':') => key = values.pop().map(|(_, key)| key),
        _ => {}
    };
    let is_word = |byte: &u8| is_word_byte(*byte) || *byte == b'.';
    let end = (text.len()..text.len(), Class::Comment);
    for (literal, class) in tokens.into_iter().flat_map(|tokens| tokens.within(range.clone())).chain([end]) {
        text[done..literal.start]
            .chunk_by(|a, b| is_word(a) == is_word(b))
            .for_each(|piece| add(piece, is_word(&piece[0])));
        done = literal.end;
        if class == Class::String {
            add(&text[literal], true);
        }
    }
    values
}
