//! Walks the two sides of a member layer by layer, and keeps only what differs.
//!
//! An archive has many places besides its files in which data can hide. So a comment, an extra field, a duplicate
//! entry, a stray byte, or another order, mode or owner of the entries gets a note, and any note keeps the file from
//! folding.

use bytes::Bytes;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};
use shipdiff_analysis::members::{self, Error, Format, Layer, MAX_DEPTH, member_format, quote};
use shipdiff_archive::{File, Mode};
use shipdiff_diff::{Change, Text, is_binary};
use shipdiff_syntax::language::Language;

use super::limits::{MAX_LINES, Rooms};
use crate::{pretty::reprint, view::Section};

/// Laying out can make a line of every byte.
const MAX_LAID_OUT_BYTES: usize = 4 << 20;
const MAX_LAYOUT_GROWTH: usize = 3;
/// With less changed text, other blanks are as quickly read as explained.
const MIN_REWRITTEN_BYTES: usize = 4096;
const MAX_NOTES: usize = 20;

/// How two sides of a member differ. With no section and no note, they hold the same and nothing else.
pub(super) struct Contents {
    pub sections: Vec<Section>,
    /// What there is besides the files.
    pub notes: Vec<String>,
    rooms: Rooms,
    /// Whether code names the member, and so could read its compressed bytes.
    is_named: bool,
}

impl Contents {
    pub fn of(change: Change, rooms: Rooms, is_named: bool) -> Result<Self, Error> {
        let mut contents = Self { sections: Vec::new(), notes: Vec::new(), rooms, is_named };
        contents.add_member(change, "", 1)?;
        Ok(contents)
    }

    /// `title` is empty for the package's own file.
    fn add_member(&mut self, change: Change, title: &str, depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let name = without_gz(change.path().rsplit('/').next().unwrap_or_default());
        let new = change.new().map(|file| Layer::open(file, &name, &mut self.rooms.new)).transpose()?;
        let old = match change.old().map(|file| Layer::open(file, &name, &mut self.rooms.old)).transpose() {
            Err(error) if new.is_some() => {
                self.note(title, &format!("is shown whole, since its old side cannot be opened: {error}"));
                None
            }
            old => old?,
        };
        let is_paired = old.is_some() && new.is_some();
        let (old, new, shown) = (old.unwrap_or_default(), new.unwrap_or_default(), self.sections.len());
        for doubt in &new.doubts {
            self.note(title, doubt);
        }
        if is_paired && new.doubts.is_empty() && !old.doubts.is_empty() {
            self.note(title, &format!("differs from its old side, which {}", old.doubts[0]));
        }

        let is_gzip = member_format(change.file()) == Some(Format::Gzip);
        for inner in shipdiff_diff::changes(&old.files, &new.files) {
            let inner_title = match title {
                "" => inner.path().to_owned(),
                _ if is_gzip => without_gz(title),
                _ => format!("{title}/{}", inner.path()),
            };
            // The files of a `.tar.gz` go by their own paths.
            let prefix = if is_gzip { title } else { &inner_title };
            self.add_file(inner, &inner_title, prefix, depth);
        }
        if is_paired {
            self.note_packing(change, [&old, &new], title, self.sections.len() == shown);
        }
        Ok(())
    }

    fn note_packing(&mut self, change: Change, [old, new]: [&Layer; 2], title: &str, holds_the_same: bool) {
        let (old_bytes, new_bytes) = change.contents();
        if Format::sniff(old_bytes) != Format::sniff(new_bytes) {
            return self.note(title, "changes its format");
        }
        if let (Some(old), Some(new)) = (members::stored_name(old_bytes), members::stored_name(new_bytes))
            && old != new
        {
            return self.note(title, &format!("changes its stored name from {} to {}", quote(&old), quote(&new)));
        }
        // The layout is unknown, or differs as it must where files come and go.
        let mut paths = [old, new].map(|layer| layer.files.files().iter().map(|file| &file.path));
        let [old_paths, new_paths] = &mut paths;
        if !old.doubts.is_empty() || !new.doubts.is_empty() || !old_paths.eq(new_paths) {
            return;
        }
        if old.packing.headers != new.packing.headers {
            return self.note(title, "changes the order, modes, owners or other headers of its entries");
        }
        if !holds_the_same {
            return;
        }
        let pairs = old.packing.streams.iter().zip(&new.packing.streams);
        let changed: Vec<_> = pairs.filter(|(old, new)| old != new).map(|(_, new)| new).collect();
        if self.is_named && !changed.is_empty() {
            self.note(title, "is compressed differently, which the code that names it could see");
        } else if !changed.iter().all(|stream| stream.is_empty() || members::is_ordinary(stream)) {
            self.note(title, "is compressed in an unusual way, which leaves room for other data");
        }
    }

    /// If it is a member itself, the titles of its files start with `prefix`.
    fn add_file(&mut self, change: Change, title: &str, prefix: &str, depth: usize) {
        let mut remarks = remarks(change);
        let (old, new) = change.contents();
        let mut section = Section::default();
        if old != new {
            let (is_paired, shown) = (change.old().is_some() && change.new().is_some(), self.sections.len());
            let opened = member_format(change.file()).map(|_| self.add_member(change, prefix, depth + 1));
            match opened {
                Some(Ok(())) if remarks.is_empty() && (is_paired || self.sections.len() > shown) => return,
                Some(Ok(())) if remarks.is_empty() => remarks.push(format!("It is {}.", change.status().as_str())),
                Some(Ok(())) => {}
                Some(Err(error)) => remarks.extend([format!("It is not opened: {error}."), hashes(change)]),
                None => section = text_section(change, &mut remarks),
            }
        }
        let note = (!remarks.is_empty()).then(|| remarks.join(" "));
        let is_removed = change.new().is_none() && !section.old.is_empty();
        if change.new().is_none() && !is_removed && member_format(change.file()).is_none() {
            section.note = Some("It is removed.".to_owned());
        }
        self.sections.push(Section {
            title: title.to_owned(),
            note: section.note.take().into_iter().chain(note).reduce(|own, more| format!("{own} {more}")),
            is_removed,
            ..section
        });
    }

    fn note(&mut self, title: &str, predicate: &str) {
        match self.notes.len() {
            MAX_NOTES => self.notes.push("There are further remarks on how it is packed.".to_owned()),
            count if count > MAX_NOTES => {}
            _ if title.is_empty() => self.notes.push(format!("It {predicate}.")),
            _ => self.notes.push(format!("Inside it, {title} {predicate}.")),
        }
    }
}

fn without_gz(name: &str) -> String {
    name.strip_suffix(".gz").filter(|stem| !stem.is_empty()).unwrap_or(name).to_owned()
}

/// What changes about an inner file besides its bytes.
fn remarks(change: Change) -> Vec<String> {
    let mut remarks = Vec::new();
    remarks.extend(change.old_path().map(|old| format!("It was at {old}.")));
    match (change.old().map(|file| file.mode), change.new().map(|file| file.mode)) {
        (Some(old), Some(new)) if old != new => remarks.push(format!("Mode {} → {}.", old.as_str(), new.as_str())),
        (_, Some(Mode::Link)) => remarks.push("It is a link.".to_owned()),
        (None, Some(Mode::Executable)) => remarks.push("It is executable.".to_owned()),
        (None, Some(_)) if change.file().contents.is_empty() => remarks.push("It is added, and empty.".to_owned()),
        _ => {}
    }
    remarks
}

fn hashes(change: Change) -> String {
    let describe = |side: &str, file: Option<&File>| {
        let contents = &file?.contents;
        Some(format!("{side}: {} bytes, sha256:{}.", contents.len(), hex::encode(Sha256::digest(contents))))
    };
    let sides: Vec<_> = [describe("Old", change.old()), describe("New", change.new())].into_iter().flatten().collect();
    sides.join(" ")
}

fn text_section(change: Change, remarks: &mut Vec<String>) -> Section {
    if change.is_binary() {
        remarks.push(format!("It is binary. {}", hashes(change)));
        return Section::default();
    }
    let (old, new) = change.texts();
    if has_too_many_lines(&old.bytes) || has_too_many_lines(&new.bytes) {
        remarks.push(format!("It is over the limit of {MAX_LINES} lines. {}", hashes(change)));
        return Section::default();
    }
    if change.old().is_some_and(|old| is_binary(&old.path, &old.contents)) {
        remarks.push("It was binary.".to_owned());
    }
    if old.encoding.is_some() || new.encoding.is_some() {
        let [old, new] = [&old, &new].map(|text| text.encoding.unwrap_or("UTF-8"));
        remarks.push(format!("It is decoded from {new}, and was from {old}. {}", hashes(change)));
    }
    // A slice would keep the whole of its archive in memory.
    let [old, new] = [old, new].map(|Text { bytes, .. }| Bytes::copy_from_slice(&bytes));
    let raw = Section::new("", old, new);
    laid_out(&raw).unwrap_or(raw)
}

/// One-line or reformatted JSON with a line for each value, if less of it is then changed.
fn laid_out(raw: &Section) -> Option<Section> {
    let sides = [&raw.old, &raw.new];
    let is_json =
        |text: &&Bytes| text.len() <= MAX_LAID_OUT_BYTES && serde_json::from_slice::<IgnoredAny>(text).is_ok();
    let is_rewritten = !raw.old.is_empty() && raw.changed_bytes() > MIN_REWRITTEN_BYTES.max(raw.new.len() / 4);
    if !(is_rewritten || reprint::is_wanted("inner.json", raw)) || !sides.iter().all(is_json) {
        return None;
    }
    let mut section = reprint::of_brackets(Language::Json, &raw.old, &raw.new).section;
    section.note = section.edits.is_empty().then(|| "Only blanks between its values change.".to_owned());
    let is_modest = section.old.len() + section.new.len() <= MAX_LAYOUT_GROWTH * (raw.old.len() + raw.new.len());
    let is_telling = is_rewritten || !section.edits.is_empty();
    (is_modest && is_telling && section.changed_bytes() < raw.changed_bytes()).then_some(section)
}

fn has_too_many_lines(text: &[u8]) -> bool {
    memchr::memchr_iter(b'\n', text).count() > MAX_LINES
}
