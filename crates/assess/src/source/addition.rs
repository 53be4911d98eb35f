//! Tells a difference from the repository that a release adds from one that the release before it had too.

use foldhash::HashSet;
use shipdiff_archive::File;
use shipdiff_diff::{Change, LineDiff, Whitespace};

use crate::effects::listing::NewSite;

/// What a file has that neither the repository nor the earlier release has.
pub(crate) struct Addition<'a> {
    /// `None` if lines are only missing, or in another order.
    pub offset: Option<usize>,
    earlier_lines: HashSet<&'a [u8]>,
}

impl<'a> Addition<'a> {
    /// `None` if the earlier release differed from this repository in the same ways.
    pub fn find(change: Change<'a>, earlier: Option<&'a File>) -> Option<Self> {
        let (original, shipped) = change.contents();
        let lines = |text: &'a [u8]| text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
        let earlier_lines: HashSet<_> = earlier.iter().flat_map(|file| lines(&file.contents)).collect();
        let diff = LineDiff::new(original, shipped, Whitespace::Compare);
        let mut added = Vec::new();
        for edit in &diff.edits {
            // The line before an entry that is added to a list gains a comma, and is not what a reader is looking for.
            let removed: HashSet<_> = edit.old.clone().map(|index| without_comma(diff.old.get(index))).collect();
            let unseen =
                edit.new.clone().filter(|index| !earlier_lines.contains(diff.new.get(*index).trim_ascii_end()));
            added.extend(unseen.map(|index| (removed.contains(without_comma(diff.new.get(index))), index)));
        }
        let first = added.into_iter().min().map(|(_, index)| index);
        let offset = first.map(|index| (0..index).map(|before| diff.new.get(before).len()).sum());
        let Some(earlier) = earlier else { return Some(Self { offset, earlier_lines }) };
        if earlier.contents == shipped {
            return None;
        }
        let mut removed =
            diff.edits.iter().flat_map(|edit| edit.old.clone()).map(|index| diff.old.get(index).trim_ascii_end());
        let is_new = change.old().is_none()
            || change.is_binary()
            || offset.is_some()
            || removed.any(|line| earlier_lines.contains(line))
            || !has_added_lines_in_place(&diff, &earlier.contents);
        is_new.then_some(Self { offset, earlier_lines })
    }

    pub fn holds(&self, new: &NewSite) -> bool {
        let (start, text) = ((new.site.span.start as usize).min(new.text.len()), &new.text);
        let end = (new.site.span.end as usize).clamp(start, text.len());
        let from = memchr::memrchr(b'\n', &text[..start]).map_or(0, |at| at + 1);
        let to = memchr::memchr(b'\n', &text[end..]).map_or(text.len(), |at| end + at);
        text[from..to].split(|byte| *byte == b'\n').any(|line| !self.earlier_lines.contains(line.trim_ascii_end()))
    }
}

fn without_comma(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii();
    line.strip_suffix(b",").unwrap_or(line)
}

/// Whether the earlier release has each added line after the same line, and so not merely somewhere else.
fn has_added_lines_in_place(diff: &LineDiff, earlier: &[u8]) -> bool {
    let lines: Vec<_> =
        [&b""[..]].into_iter().chain(earlier.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end)).collect();
    let pairs: HashSet<_> = lines.windows(2).map(|pair| (pair[0], pair[1])).collect();
    let line = |index: Option<usize>| index.map_or(&b""[..], |index| diff.new.get(index).trim_ascii_end());
    let mut added = diff.edits.iter().flat_map(|edit| edit.new.clone());
    added.all(|index| pairs.contains(&(line(index.checked_sub(1)), line(Some(index)))))
}
