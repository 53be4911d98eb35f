//! Quotes a piece of code for a finding or an effect.

use std::ops::Range;

use crate::secrets::masking::masked;

/// A line up to this long is quoted whole. Of a longer one, this much is.
const MAX_BYTES: usize = 240;
/// How much of a long line before the piece is quoted with it.
const LEAD_BYTES: usize = 24;
/// A secret is masked before anything is cut from it, and may reach this far from what is quoted.
const SECRET_BYTES: usize = 8 << 10;

/// The lines that hold `span` in the file at `path` as one, or the span alone where they are long.
pub fn quote(path: &str, text: &[u8], span: Range<usize>) -> String {
    let start = span.start.min(text.len()).saturating_sub(SECRET_BYTES);
    let near = &text[start..text.len().min(span.start + SECRET_BYTES)];
    excerpt(masked(path, near).as_deref().unwrap_or(near), span.start - start..span.end.saturating_sub(start))
}

fn excerpt(text: &[u8], span: Range<usize>) -> String {
    let (start, end) = (span.start.min(text.len()), span.end.clamp(span.start.min(text.len()), text.len()));
    let near = start.saturating_sub(MAX_BYTES);
    let line_start = memchr::memrchr(b'\n', &text[near..start]).map(|at| near + at + 1).or((near == 0).then_some(0));
    let from = line_start.filter(|line| text[*line..start].trim_ascii_start().len() <= MAX_BYTES / 2);
    let is_cut_before = from.is_none();
    let from = from.unwrap_or(start.saturating_sub(LEAD_BYTES));
    // Indentation is dropped, so several times as much is read as is kept.
    let window = &text[from..text.len().min(from + 8 * MAX_BYTES)];
    let tail = (end - from).min(window.len());
    let to = memchr::memchr(b'\n', &window[tail..]).map_or(window.len(), |at| tail + at);
    let words = String::from_utf8_lossy(&window[..to]);
    let mut quoted = words.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    if quoted.len() > MAX_BYTES || (to == window.len() && from + to < text.len()) {
        quoted.truncate(quoted.floor_char_boundary(MAX_BYTES));
        quoted.push('…');
    }
    if is_cut_before { format!("…{quoted}") } else { quoted }
}

/// Whether the line at `offset` is too long to be quoted whole.
pub fn is_in_long_line(text: &[u8], offset: usize) -> bool {
    let offset = offset.min(text.len());
    let before = &text[offset.saturating_sub(MAX_BYTES)..offset];
    let after = &text[offset..text.len().min(offset + MAX_BYTES)];
    let lead = memchr::memrchr(b'\n', before).map_or(before.len(), |at| before.len() - at);
    lead + memchr::memchr(b'\n', after).unwrap_or(after.len()) >= MAX_BYTES
}
