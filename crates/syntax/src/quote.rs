//! Quotes a piece of code for a finding or an effect.

use std::ops::Range;

use crate::secrets::masking::masked;

/// A line up to this long is quoted whole. Of a longer piece, this much is.
const MAX_BYTES: usize = 240;
/// How much is quoted from a place in a long line, where it is not known how far the piece goes.
const OPEN_ENDED_BYTES: usize = 80;
/// A secret is masked before anything is cut from it, and may reach this far from what is quoted.
const SECRET_BYTES: usize = 8 << 10;

/// The lines that hold `span` in the file at `path` as one, or the span alone where they are long.
pub fn quote(path: &str, text: &[u8], span: Range<usize>) -> String {
    let start = span.start.min(text.len()).saturating_sub(SECRET_BYTES);
    let near = &text[start..text.len().min(span.start + SECRET_BYTES)];
    excerpt(masked(path, near).as_deref().unwrap_or(near), span.start - start..span.end.saturating_sub(start))
}

fn excerpt(text: &[u8], span: Range<usize>) -> String {
    let start = span.start.min(text.len());
    let end = span.end.clamp(start, text.len());
    if !is_in_long_line(text, start) {
        let from = memchr::memrchr(b'\n', &text[..start]).map_or(0, |at| at + 1);
        let to = memchr::memchr(b'\n', &text[end..]).map_or(text.len(), |at| end + at);
        return on_one_line(&text[from..to], MAX_BYTES);
    }
    if start < end {
        return on_one_line(&text[start..end], MAX_BYTES);
    }
    let line_end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |at| start + at);
    on_one_line(&text[start..line_end], OPEN_ENDED_BYTES)
}

fn on_one_line(code: &[u8], max_bytes: usize) -> String {
    // Indentation is dropped, so several times as much is read as is kept.
    let window = &code[..code.len().min(8 * max_bytes)];
    let mut quoted = String::from_utf8_lossy(window).split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    if quoted.len() > max_bytes || window.len() < code.len() {
        quoted.truncate(quoted.floor_char_boundary(max_bytes));
        quoted.push('…');
    }
    quoted
}

/// Whether the line at `offset` is too long to be quoted whole.
pub fn is_in_long_line(text: &[u8], offset: usize) -> bool {
    let offset = offset.min(text.len());
    let before = &text[offset.saturating_sub(MAX_BYTES)..offset];
    let after = &text[offset..text.len().min(offset + MAX_BYTES)];
    let lead = memchr::memrchr(b'\n', before).map_or(before.len(), |at| before.len() - at);
    lead + memchr::memchr(b'\n', after).unwrap_or(after.len()) >= MAX_BYTES
}

/// How many bytes of its line come before `offset`, if the line is so long that its number is not enough.
pub fn column_in_long_line(text: &[u8], offset: usize) -> Option<usize> {
    let before = &text[..offset.min(text.len())];
    is_in_long_line(text, offset).then(|| before.len() - memchr::memrchr(b'\n', before).map_or(0, |end| end + 1))
}
