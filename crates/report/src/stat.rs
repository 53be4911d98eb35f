use std::io::{self, Write};

use rayon::prelude::*;
use shipdiff_base::plural::count;
use shipdiff_diff::{Change, LineDiff, Whitespace, display_path};

use crate::style::{Colour, Style, printable};

const MAX_NAME_WIDTH: usize = 70;
const MAX_BAR_WIDTH: usize = 30;

/// A line for each file with its counts and a bar, then the totals, as in `git diff --stat`.
pub fn write(changes: &[Change], whitespace: Whitespace, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let counts = |change: &Change| {
        let (old, new) = change.texts();
        let diff = LineDiff::new(&old.bytes, &new.bytes, whitespace);
        (diff.additions(), diff.deletions())
    };
    let counts: Vec<_> = changes.par_iter().with_max_len(1).map(counts).collect();
    let names: Vec<_> =
        changes.iter().map(|it| printable(&display_path(it.old_path(), it.path())).into_owned()).collect();
    let width = names.iter().map(|it| it.chars().count()).max().unwrap_or(0).min(MAX_NAME_WIDTH);
    let most = counts.iter().map(|(added, removed)| added + removed).max().unwrap_or(0).max(MAX_BAR_WIDTH);

    for ((change, name), (added, removed)) in changes.iter().zip(names).zip(&counts) {
        let bar = |mark: &str, lines: usize, colour| {
            style.paint(colour, &mark.repeat((lines * MAX_BAR_WIDTH).div_ceil(most))).into_owned()
        };
        let (old, new) = change.contents();
        let mut line = match change.is_binary() && old != new {
            true => format!("   Bin {} -> {} bytes", old.len(), new.len()),
            false => {
                format!("{:>6} {}{}", added + removed, bar("+", *added, Colour::Green), bar("-", *removed, Colour::Red))
            }
        };
        if let Some((old, new)) = change.old().zip(change.new()).filter(|(old, new)| old.mode != new.mode) {
            line += &format!(" (mode {} → {})", old.mode.as_str(), new.mode.as_str());
        }
        writeln!(out, " {name:<width$} | {}", line.trim_end())?;
    }
    let (added, removed) = counts.iter().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    writeln!(
        out,
        " {} changed, {}(+), {}(-)",
        count(changes.len(), "file"),
        count(added, "insertion"),
        count(removed, "deletion")
    )
}
