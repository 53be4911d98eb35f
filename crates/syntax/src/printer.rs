use std::ops::Range;

use shipdiff_diff::words::is_word_byte;

/// Deeper code is not indented further, so that the output stays proportional to the input.
const MAX_INDENT: usize = 24;

/// What becomes of the source's own line breaks.
#[derive(Clone, Copy, PartialEq)]
pub enum Wraps {
    Keep,
    /// Some minifiers wrap at a fixed width, so that one edit moves every later break.
    Join,
}

/// Copies a source while putting line breaks into it. The offsets it is given must not fall.
pub struct Printer<'a> {
    source: &'a [u8],
    wraps: Wraps,
    copied: usize,
    out: Vec<u8>,
    depth: usize,
    line_offsets: Vec<u32>,
}

impl<'a> Printer<'a> {
    pub fn new(source: &'a [u8], wraps: Wraps) -> Self {
        Self { source, wraps, copied: 0, out: Vec::with_capacity(source.len() * 2), depth: 0, line_offsets: vec![0] }
    }

    /// Where in the output the source's byte at `at` will stand.
    pub fn position_of(&mut self, at: usize) -> usize {
        self.copy_to(at);
        self.out.len()
    }

    pub fn indent(&mut self) {
        self.depth += 1;
    }

    pub fn outdent(&mut self) {
        self.depth = self.depth.saturating_sub(1);
    }

    pub fn insert(&mut self, at: usize, text: &[u8]) {
        self.copy_to(at);
        self.out.extend_from_slice(text);
    }

    pub fn replace(&mut self, range: Range<usize>, text: &[u8]) {
        self.insert(range.start, text);
        self.copied = self.copied.max(range.end);
    }

    pub fn verbatim(&mut self, range: Range<usize>) {
        self.copy_to(range.start);
        self.copy_exactly_to(range.end);
    }

    pub fn space(&mut self, at: usize) {
        self.copy_to(at);
        self.skip_blanks();
        if self.out.last().is_some_and(|it| !it.is_ascii_whitespace()) {
            self.out.push(b' ');
        }
    }

    /// Starts a line at `at`, in place of the blanks around it.
    pub fn break_line(&mut self, at: usize) {
        self.copy_to(at);
        while let Some(blank) = self.out.pop_if(|byte| byte.is_ascii_whitespace()) {
            self.line_offsets.truncate(self.line_offsets.len() - usize::from(blank == b'\n'));
        }
        self.skip_blanks();
        if !self.out.is_empty() {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + 2 * self.depth.min(MAX_INDENT), b' ');
            self.line_offsets.push(self.copied as u32);
        }
    }

    /// The text, and where in the source each of its lines starts.
    pub fn finish(mut self) -> (Vec<u8>, Vec<u32>) {
        self.depth = 0;
        self.break_line(self.source.len());
        (self.out, self.line_offsets)
    }

    fn skip_blanks(&mut self) {
        self.copied = self.source.len() - self.source[self.copied..].trim_ascii_start().len();
    }

    fn copy_to(&mut self, at: usize) {
        while self.wraps == Wraps::Join
            && let Some(wrap) =
                self.source.get(self.copied..at).and_then(|it| it.iter().position(|byte| matches!(byte, b'\n' | b'\r')))
        {
            self.copy_exactly_to(self.copied + wrap);
            self.skip_blanks();
            if self.out.last().zip(self.source.get(self.copied)).is_some_and(|(left, right)| would_fuse(*left, *right))
            {
                self.out.push(b' ');
            }
        }
        self.copy_exactly_to(at);
    }

    fn copy_exactly_to(&mut self, at: usize) {
        let Some(text) = self.source.get(self.copied..at) else { return };
        let breaks = text.iter().zip(self.copied as u32 + 1..).filter(|(byte, _)| **byte == b'\n');
        self.line_offsets.extend(breaks.map(|(_, next)| next));
        self.out.extend_from_slice(text);
        self.copied = at;
    }
}

/// Whether two tokens that end and start with these bytes could read as one without a blank between them.
fn would_fuse(left: u8, right: u8) -> bool {
    let is_wordy = |byte| is_word_byte(byte) || matches!(byte, b'\\' | b'#');
    (is_wordy(right) && (is_wordy(left) || left == b'/'))
        || matches!(
            (left, right),
            (b'+', b'+') | (b'-', b'-' | b'>') | (b'/', b'/' | b'*') | (b'<', b'!') | (b'0'..=b'9', b'.')
        )
}
