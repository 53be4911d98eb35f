//! Remembers what a document of several archives has printed, so that a file or a hunk stands in it once.

use std::{collections::HashMap, ops::Range, sync::Arc};

use sha2::{Digest, Sha256};
use shipdiff_comparison::file::FileSummary;
use shipdiff_diff::{Row, extension};
use shipdiff_review::{
    set_aside::SetAside,
    view::{Section, View},
};

use crate::{
    page::Page,
    set_aside::Tally,
    style::{Colour, Style},
};

/// Bounds the memory. What comes after this many is not remembered, and so is printed each time.
const MAX_REMEMBERED: usize = 400_000;

/// Covers the exact text, the text as it is printed, the type of the file and whether it is code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub fn of_file(file: &FileSummary, view: &View, printed: &str) -> Self {
        let mut hash = Fields::new("file", file, printed);
        hash.add(file.status.as_str());
        hash.add(view.kind.as_str());
        for section in &view.sections {
            hash.add(&section.old);
            hash.add(&section.new);
        }
        hash.finish()
    }

    pub fn of_hunk<'a>(
        file: &FileSummary,
        section: &Section,
        class: Option<SetAside>,
        rows: impl Iterator<Item = Row<'a>>,
        printed: &str,
    ) -> Self {
        let mut hash = Fields::new("hunk", file, printed);
        hash.add(file_type(&section.title));
        hash.add(class.map_or("", SetAside::as_str));
        for row in rows {
            hash.add([row.op.as_char() as u8]);
            hash.add(row.text);
        }
        hash.finish()
    }
}

/// Hashes each field with its length, so that no two lists of fields run together into the same bytes.
struct Fields(Sha256);

impl Fields {
    fn new(what: &str, file: &FileSummary, printed: &str) -> Self {
        let mut fields = Self(Sha256::new());
        for field in [what, file_type(&file.path), file.set_aside.map_or("", SetAside::as_str), printed] {
            fields.add(field);
        }
        fields
    }

    fn add(&mut self, field: impl AsRef<[u8]>) {
        self.0.update((field.as_ref().len() as u64).to_le_bytes());
        self.0.update(field);
    }

    fn finish(self) -> Fingerprint {
        Fingerprint(self.0.finalize().into())
    }
}

/// The extension, or the name of a file that has none.
fn file_type(path: &str) -> &str {
    match extension(path) {
        "" => path.rsplit('/').next().unwrap_or(path),
        extension => extension,
    }
}

/// A file of the document.
pub(super) struct Origin {
    /// The heading of its archive.
    pub archive: Arc<str>,
    pub path: String,
}

struct Place {
    file: Arc<Origin>,
    /// The header of the hunk, or nothing for the whole file.
    hunk: String,
}

#[derive(Default)]
pub(super) struct Printed {
    archive: Arc<str>,
    places: HashMap<Fingerprint, Place>,
}

impl Printed {
    pub fn start_archive(&mut self, heading: &str) {
        self.archive = heading.into();
    }

    /// Where an earlier archive has this very file.
    pub fn origin_of(&self, file: &DrawnFile) -> Option<Arc<Origin>> {
        self.earlier(file.fingerprint?).map(|place| place.file.clone())
    }

    /// The text of a file that is about to be printed, with a reference for each hunk that an earlier archive has.
    pub fn abridge(&mut self, path: &str, file: DrawnFile, style: Style) -> String {
        let origin = Arc::new(Origin { archive: self.archive.clone(), path: path.to_owned() });
        let (mut page, mut done) = (Page::new(style), 0);
        for hunk in file.hunks {
            let Some(Place { file: first, hunk: header }) = self.earlier(hunk.fingerprint) else {
                self.remember(hunk.fingerprint, Place { file: origin.clone(), hunk: hunk.header });
                continue;
            };
            page.text += &file.text[done..hunk.body.start];
            page.line(Colour::Dim, &format!("# shown above: {}, {}, {header}", first.archive, first.path));
            done = hunk.body.end;
        }
        if let Some(fingerprint) = file.fingerprint {
            self.remember(fingerprint, Place { file: origin, hunk: String::new() });
        }
        page.text + &file.text[done..]
    }

    /// Within one archive the folds decide what is the same, and they know more than the text.
    fn earlier(&self, fingerprint: Fingerprint) -> Option<&Place> {
        self.places.get(&fingerprint).filter(|place| !Arc::ptr_eq(&place.file.archive, &self.archive))
    }

    fn remember(&mut self, fingerprint: Fingerprint, place: Place) {
        if self.places.len() < MAX_REMEMBERED {
            self.places.entry(fingerprint).or_insert(place);
        }
    }
}

pub struct DrawnFile {
    pub text: String,
    /// Set if the file may stand for one of another archive.
    pub fingerprint: Option<Fingerprint>,
    /// The hunks that may, in order.
    pub hunks: Vec<DrawnHunk>,
    /// The hunks that were left out.
    pub set_aside: Tally,
}

pub struct DrawnHunk {
    /// Where its lines are in the file's text, after its header and remarks.
    pub body: Range<usize>,
    pub header: String,
    pub fingerprint: Fingerprint,
}
