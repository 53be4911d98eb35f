//! Names the original file and line of each changed place in a built file.

use shipdiff_diff::{Lines, Whitespace};

use super::{Position, SourceMap};
use crate::Section;

/// Marks the open edits of `section`. `built` is the new file, and `line_offsets` places a reprinted section in it.
pub(crate) fn mark_origins(section: &mut Section, built: &[u8], line_offsets: Option<&[u32]>, map: &SourceMap) {
    let diff = section.diff(Whitespace::Compare);
    let open = diff
        .edits
        .iter()
        .enumerate()
        .filter(|(index, _)| section.marks.get(*index).is_some_and(|it| it.fold.is_none()));
    let offset_of = |(index, edit): (usize, &shipdiff_diff::Edit)| {
        let line = edit.new.start.min(diff.new.len().checked_sub(1)?);
        let rest = diff.new.slice(line..diff.new.len());
        let indent = rest.len() - rest.trim_ascii_start().len();
        let shared =
            diff.old.slice(edit.old.clone()).iter().zip(diff.new.get(line)).take_while(|(a, b)| a == b).count();
        let in_raw = diff.new.bytes(line..line).start + indent.max(shared);
        Some((line_offsets.map_or(Some(in_raw), |it| it.get(line).map(|it| *it as usize))?.min(built.len()), index))
    };
    let mut places: Vec<_> = open.filter_map(offset_of).collect();
    places.sort_unstable();

    let lines = Lines::new(built);
    let (mut counted, mut column) = (0, 0);
    let position = |(offset, _): &(usize, usize)| {
        let line = lines.index_at(*offset);
        let start = lines.bytes(line..line).start;
        if counted < start {
            (counted, column) = (start, 0);
        }
        column += built[counted..*offset].iter().map(utf16_units).sum::<u32>();
        counted = *offset;
        Position { line: line as u32, column }
    };
    let positions: Vec<_> = places.iter().map(position).collect();
    for ((_, index), original) in places.iter().zip(map.originals(&positions).unwrap_or_default()) {
        section.marks[*index].origin =
            original.map(|it| format!("{}:{}", map.sources[it.source].title(), it.position.line + 1));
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
