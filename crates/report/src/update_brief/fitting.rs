//! Fits the sections into the bytes that are allowed.

use shipdiff_base::plural::count;
use shipdiff_domain::lock_report::LockReport;

use super::{
    markup::{Line, words},
    parts::{Options, Parts},
};

pub const DEFAULT_MAX_BYTES: usize = 40_000;
/// The verdict and the closing lines need this much.
pub const MIN_BYTES: usize = 1000;
/// Kept free for the line that says what did not fit.
const CLOSING_BYTES: usize = 400;

/// Blocks under one heading, the riskiest first. Each is printed whole or not at all.
struct Section {
    heading: &'static str,
    /// What one block is called, where some do not fit.
    unit: &'static str,
    /// Sections get their room in this order, whatever their place.
    priority: u8,
    blocks: Vec<Vec<Line>>,
}

pub fn write(report: &LockReport, options: Options) -> String {
    let (medium, parts) = (options.medium, Parts { report, options });
    let section = |heading, unit, priority, blocks| Section { heading, unit, priority, blocks };
    let sections = [
        section("To decide", "decision", 0, parts.groups()),
        section("Not reviewed", "unreviewed package", 1, parts.errors()),
        section("New effects", "package with new effects", 3, parts.effects()),
        section("Added packages", "added package", 4, parts.added()),
        section("Accepted by the policy", "accepted finding", 6, parts.accepted()),
        section("Changes of a few lines", "small change", 8, parts.small_changes()),
        section("Quiet packages", "line of quiet packages", 5, parts.quiet()),
        section("Remarks", "remark", 7, parts.remarks()),
        section("Not checked", "gap", 2, parts.unchecked()),
    ];
    let (mut text, ending) = (medium.write(&parts.verdict()), medium.write(&parts.ending()));
    let mut room = options.max_bytes.saturating_sub(text.len() + CLOSING_BYTES);
    let mut order: Vec<_> = (0..sections.len()).collect();
    order.sort_by_key(|index| sections[*index].priority);
    let (mut written, mut dropped) = (vec![String::new(); sections.len()], Vec::new());
    for index in order {
        let Section { heading, unit, blocks, .. } = &sections[index];
        let mut taken = 0;
        // Nothing is shown in place of something riskier.
        for block in blocks.iter().take_while(|_| dropped.is_empty()) {
            let heading =
                if taken == 0 { medium.write(&[Line::Heading((*heading).to_owned())]) } else { String::new() };
            let block = heading + &medium.write(block);
            let Some(left) = room.checked_sub(block.len()) else { break };
            (room, taken) = (left, taken + 1);
            written[index] += &block;
        }
        if taken < blocks.len() {
            dropped.push(count_of(blocks.len() - taken, unit));
        }
    }
    text.extend(written);
    if !dropped.is_empty() {
        let note = format!(
            "Cut short, the least risky first: {}. Raise --max-bytes, or use --format json.",
            dropped.join(", ")
        );
        text += &medium.write(&[Line::Paragraph(Vec::new()), Line::Paragraph(vec![words(note)])]);
    } else if ending.len() <= room + CLOSING_BYTES {
        text += &ending;
    }
    text
}

/// `2 packages with new effects`: the plural goes on the noun before "with" or "of".
fn count_of(number: usize, unit: &str) -> String {
    let end = [" with ", " of "].iter().find_map(|word| unit.find(word)).unwrap_or(unit.len());
    count(number, &unit[..end]) + &unit[end..]
}
