//! Names the original file and line of each changed place in a built file.

use shipdiff_diff::{Edit, LineDiff, Lines, Whitespace};
use shipdiff_syntax::source_map::{Position, SourceMap};

use crate::view::Section;

/// A built file, and the section that shows its code.
pub(crate) struct Built<'a> {
    pub text: &'a [u8],
    pub section: &'a mut Section,
    /// If the section is reprinted, where in `text` each of its lines starts.
    pub line_offsets: Option<&'a [u32]>,
}

/// An open edit of one of the built files.
struct Wanted {
    position: Position,
    file: usize,
    edit: usize,
}

/// Marks the open edits of all the files that share `map`, which is decoded once for them.
pub(crate) fn mark_origins(files: &mut [Built], map: &SourceMap) {
    let mut wanted = Vec::new();
    for (index, file) in files.iter().enumerate() {
        wanted.extend(file.open_edits(index));
    }
    wanted.sort_by_key(|edit| edit.position);
    let positions: Vec<_> = wanted.iter().map(|edit| edit.position).collect();
    for (Wanted { file, edit, .. }, original) in wanted.into_iter().zip(map.originals(&positions).unwrap_or_default()) {
        files[file].section.marks[edit].origin =
            original.map(|found| format!("{}:{}", map.sources[found.source].title(), found.position.line + 1));
    }
}

impl Built<'_> {
    fn open_edits(&self, file: usize) -> Vec<Wanted> {
        let diff = self.section.diff(Whitespace::Compare);
        let mut offsets = Vec::new();
        for (index, (edit, mark)) in diff.edits.iter().zip(&self.section.marks).enumerate() {
            if mark.fold.is_none() {
                offsets.extend(self.offset_of(&diff, edit).map(|offset| (offset, index)));
            }
        }
        offsets.sort_unstable();

        // Columns are counted on from the previous edit, since a whole bundle may be one line.
        let lines = Lines::new(self.text);
        let (mut wanted, mut counted, mut column) = (Vec::new(), 0, 0);
        for (offset, edit) in offsets {
            let line = lines.index_at(offset);
            let line_start = lines.bytes(line..line).start;
            if counted < line_start {
                (counted, column) = (line_start, 0);
            }
            column += self.text[counted..offset].iter().map(utf16_units).sum::<u32>();
            counted = offset;
            wanted.push(Wanted { position: Position { line: line as u32, column }, file, edit });
        }
        wanted
    }

    /// Where in the built file an edit's first difference lies.
    fn offset_of(&self, diff: &LineDiff, edit: &Edit) -> Option<usize> {
        let line = edit.new.start.min(diff.new.len().checked_sub(1)?);
        let offset = match self.line_offsets {
            Some(offsets) => *offsets.get(line)? as usize,
            None => {
                let rest = diff.new.slice(line..diff.new.len());
                let indent = rest.len() - rest.trim_ascii_start().len();
                let removed = diff.old.slice(edit.old.clone());
                let shared = removed.iter().zip(diff.new.get(line)).take_while(|(old, new)| old == new).count();
                diff.new.bytes(line..line).start + indent.max(shared)
            }
        };
        Some(offset.min(self.text.len()))
    }
}

/// How many UTF-16 units the character that starts with this byte takes.
fn utf16_units(byte: &u8) -> u32 {
    match byte {
        0x80..=0xbf => 0,
        0xf0.. => 2,
        _ => 1,
    }
}
