//! Decides which secrets of a file that can run may be masked, since what looks like one can be code.

use crate::view::Masks;
use std::ops::Range;

use bytes::Bytes;
use shipdiff_analysis::graph::Edge;
use shipdiff_archive::File;
use shipdiff_diff::{extension, words::is_word_byte};
use shipdiff_syntax::{
    module::{Class, Loader, Role, Tokens},
    secrets::{cover, is_env_file, looks_random, maskable},
};

use crate::{
    file::FileReview,
    reading::{Grammar, Reading, could_run},
    view::{Section, ViewKind},
};

/// Files of keys and of settings, in which nothing is called.
const INERT_EXTENSIONS: [&str; 12] =
    ["pem", "key", "asc", "crt", "txt", "md", "ini", "cfg", "toml", "yml", "yaml", "properties"];
const INERT_NAMES: [&str; 6] = [".npmrc", ".pypirc", "credentials", "id_rsa", "id_ecdsa", "id_ed25519"];

impl Masks {
    /// `None` if nothing in the file is code, so that whatever looks like a secret may be masked.
    pub(crate) fn of(section: &Section, reading: Option<&Reading>, file: &File, edge: Option<Edge>) -> Option<Self> {
        let path = &file.path;
        let Some(reading) = reading else {
            return (!is_inert(file, edge))
                .then(|| Self { old: random_words(path, &section.old), new: random_words(path, &section.new) });
        };
        let is_code = reading.is_parsed() && !matches!(reading.grammar, Grammar::Json | Grammar::Metadata);
        is_code.then(|| Self {
            old: within_literals(path, &section.old, &reading.old),
            new: within_literals(path, &section.new, &reading.new),
        })
    }
}

fn is_inert(file: &File, edge: Option<Edge>) -> bool {
    let name = file.path.rsplit('/').next().unwrap_or_default();
    let is_known = INERT_EXTENSIONS.contains(&extension(name)) || INERT_NAMES.contains(&name);
    match edge.filter(|edge| edge.is_run()) {
        _ if file.contents.starts_with(b"#!") => false,
        // A `.env` is checked as a shell reads it.
        Some(edge) => is_env_file(name) && edge.is_run_by(Loader::Shell),
        None => is_known || is_env_file(name) || !could_run(file, edge),
    }
}

fn within_literals(path: &str, text: &[u8], tokens: &Tokens) -> Vec<Range<usize>> {
    let is_text = |piece: &Range<usize>| {
        tokens.around(piece.clone()).is_some_and(|token| token.class != Class::Regex && token.role != Role::Specifier)
    };
    maskable(path, text).into_iter().filter(is_text).collect()
}

/// Without a parser, every sign stays, and so does a word that is ordinary or that what follows could make use of.
fn random_words(path: &str, text: &[u8]) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    for piece in maskable(path, text) {
        let mut start = piece.start;
        for word in text[piece].split(|byte| !is_word_byte(*byte)) {
            let end = start + word.len();
            let next = text[end..].trim_ascii_start();
            let is_used = next.first().is_some_and(|byte| b"([`.?".contains(byte) || !byte.is_ascii());
            if looks_random(word) && !is_used {
                words.push(start..end);
            }
            start = end + 1;
        }
    }
    words
}

/// Masks every view but the raw one, which has to stay the file's own text.
pub fn mask_views(mut file: FileReview) -> FileReview {
    let views = file.views.iter_mut().filter(|view| view.kind != ViewKind::Raw);
    for section in views.flat_map(|view| &mut view.sections) {
        if let Some(masked) = section.masked(&file.path) {
            *section = masked;
        }
    }
    file
}

impl Section {
    /// The same edits between texts whose secrets are masked, if there are any. `path` is that of the file.
    pub fn masked(&self, path: &str) -> Option<Self> {
        let path = if self.is_own_text || self.title.is_empty() { path } else { &self.title };
        let by_text = || Masks { old: maskable(path, &self.old), new: maskable(path, &self.new) };
        let masks = self.masks.clone().unwrap_or_else(by_text);
        let (old, new) = (cover(&self.old, &masks.old), cover(&self.new, &masks.new));
        if old.is_none() && new.is_none() {
            return None;
        }
        let or_same = |masked: Option<Vec<u8>>, text: &Bytes| masked.map_or_else(|| text.clone(), Bytes::from);
        Some(Self { old: or_same(old, &self.old), new: or_same(new, &self.new), ..self.clone() })
    }
}
