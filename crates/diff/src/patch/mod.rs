//! The patch that `git apply` accepts. It keeps the files' bytes, whatever their encoding.

mod binary;
mod quoting;

use std::io::{self, Write};

use rayon::prelude::*;
use shipdiff_archive::{File, Mode};

use self::quoting::quoted;
use crate::{Change, LineDiff, pairing::percent_alike};

/// Files are diffed in parallel in batches of about this many bytes, and each batch is written before the next.
const BATCH_BYTES: usize = 6 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub hunks: crate::Options,
    pub binaries: Binaries,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binaries {
    /// Only say that they differ. git cannot apply such a patch.
    #[default]
    Mention,
    Include,
}

pub fn write(mut changes: &[Change], options: Options, out: &mut dyn Write) -> io::Result<()> {
    while !changes.is_empty() {
        let mut bytes = 0;
        let is_full = |change: &Change| {
            bytes += change.contents().0.len() + change.contents().1.len();
            bytes > BATCH_BYTES
        };
        let full = changes.iter().position(is_full).map_or(changes.len(), |last| last + 1);
        let (batch, rest) = changes.split_at(full.max(2 * rayon::current_num_threads()).min(changes.len()));
        let sections: Vec<_> = batch.par_iter().with_max_len(1).map(|it| section(*it, options)).collect();
        sections.into_iter().try_for_each(|section| out.write_all(&section?))?;
        changes = rest;
    }
    Ok(())
}

/// Whether git refuses to apply a patch that touches this path.
pub fn git_refuses(path: &str) -> bool {
    let is_git =
        |name: &str| [".git", "git~1"].iter().any(|it| it.eq_ignore_ascii_case(name.trim_end_matches(['.', ' '])));
    path.split(['/', '\\']).any(is_git)
}

fn section(change: Change, options: Options) -> io::Result<Vec<u8>> {
    if let Change::Paired { old, new } = change
        && (old.mode == Mode::Link) != (new.mode == Mode::Link)
    {
        // git has no header for a link that becomes a file.
        return Ok([section(Change::Removed(old), options)?, section(Change::Added(new), options)?].concat());
    }
    let mut out = Vec::new();
    let has_headers = write_headers(change, &mut out)?;
    let (old, new) = change.contents();
    if old == new {
        return Ok(out);
    }
    let name =
        |prefix, file: Option<&File>| file.map_or_else(|| "/dev/null".into(), |it| quoted(prefix, it.path_bytes()));
    let (old_name, new_name) = (name("a/", change.old()), name("b/", change.new()));
    if change.is_binary() {
        match options.binaries {
            Binaries::Mention => writeln!(out, "Binary files {old_name} and {new_name} differ")?,
            Binaries::Include => binary::write(change, &mut out)?,
        }
        return Ok(out);
    }
    let diff = LineDiff::new(old, new, options.hunks.whitespace);
    if diff.edits.is_empty() {
        return Ok(if has_headers { out } else { Vec::new() });
    }
    for (marker, name) in [("---", old_name), ("+++", new_name)] {
        writeln!(out, "{marker} {name}{}", if name.contains(' ') { "\t" } else { "" })?;
    }
    out.reserve(
        diff.edits
            .iter()
            .map(|it| {
                diff.old.slice(it.old.clone()).len()
                    + diff.new.slice(it.new.clone()).len()
                    + it.old.len()
                    + it.new.len()
            })
            .sum::<usize>()
            + 256,
    );
    write_hunks(&diff, options.hunks.context, &mut out);
    Ok(out)
}

/// Tells whether the headers say anything beyond the file's name.
fn write_headers(change: Change, out: &mut Vec<u8>) -> io::Result<bool> {
    let (old_path, new_path) = (change.old().unwrap_or(change.file()).path_bytes(), change.file().path_bytes());
    writeln!(out, "diff --git {} {}", quoted("a/", old_path), quoted("b/", new_path))?;
    let bare = out.len();
    match change {
        Change::Added(file) => writeln!(out, "new file mode {}", file.mode.as_str())?,
        Change::Removed(file) => writeln!(out, "deleted file mode {}", file.mode.as_str())?,
        Change::Paired { old, new } => {
            if old.mode != new.mode {
                writeln!(out, "old mode {}\nnew mode {}", old.mode.as_str(), new.mode.as_str())?;
            }
            if old_path != new_path {
                writeln!(out, "similarity index {}%", percent_alike(&old.contents, &new.contents))?;
                writeln!(out, "rename from {}\nrename to {}", quoted("", old_path), quoted("", new_path))?;
            }
        }
    }
    Ok(out.len() > bare)
}

fn write_hunks(diff: &LineDiff, context: usize, out: &mut Vec<u8>) {
    for hunk in diff.hunks(context) {
        out.extend_from_slice(hunk.header().as_bytes());
        if !hunk.function.is_empty() {
            out.push(b' ');
            out.extend_from_slice(hunk.function);
        }
        out.push(b'\n');
        diff.rows(&hunk).for_each(|row| {
            out.push(row.op.as_char() as u8);
            out.extend_from_slice(row.text);
            if !row.text.ends_with(b"\n") {
                out.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        });
    }
}
