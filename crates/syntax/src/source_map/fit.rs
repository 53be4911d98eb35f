//! Checks that a map was made for the very text that it is shipped with.
//!
//! Text that is put into a build shifts what follows it, and the map's segments then start in the middle of words.

use shipdiff_diff::{Lines, words::is_word_byte};

use super::map::SourceMap;

/// Where in a built file a stretch starts, and which of the map's sources it comes from.
pub struct Anchor {
    pub offset: usize,
    pub source: usize,
}

impl SourceMap<'_> {
    /// The map's segments in order, unless one of them starts inside a word or outside the text.
    pub fn anchors_in(&self, text: &[u8]) -> Option<Vec<Anchor>> {
        let mut segments = Vec::new();
        self.segments(|at, original| segments.extend(original.map(|original| (at, original.source)))).ok()?;
        segments.sort_unstable();
        let (lines, mut anchors) = (Lines::new(text), Vec::with_capacity(segments.len()));
        for on_line in segments.chunk_by(|(a, _), (b, _)| a.line == b.line) {
            let index = Some(on_line[0].0.line as usize).filter(|index| *index < lines.len())?;
            let mut characters = str::from_utf8(lines.get(index)).ok()?.chars();
            let (mut offset, mut column) = (lines.bytes(index..index).start, 0);
            for &(position, source) in on_line {
                while column < position.column as usize {
                    let character = characters.next()?;
                    (offset, column) = (offset + character.len_utf8(), column + character.len_utf16());
                }
                if offset > 0
                    && is_word_byte(text[offset - 1])
                    && text.get(offset).is_some_and(|byte| is_word_byte(*byte))
                {
                    return None;
                }
                anchors.push(Anchor { offset, source });
            }
            // A segment that only marks where a line's last statement ends would vouch for text that is appended.
            anchors.pop_if(|last| matches!(text[..last.offset].last(), Some(b';' | b'}' | b')')));
        }
        Some(anchors)
    }
}
