//! Finds keys, tokens and passwords in text, and masks them.
//!
//! A mask has the length of its value, so offsets and lines stay true. It must never hide code, so outside a
//! `.env` it covers only a run that looks random, and in a file that can run only what [`Masks`] allows.

mod env_files;
mod keys;
mod places;
mod tokens;

use std::{borrow::Cow, ops::Range};

use bytes::Bytes;
pub use places::Masks;
use sha2::{Digest, Sha256};

use crate::{FileReview, Section, ViewKind};

/// The mask of a value of this length ends in a hash, so that a reader can tell two apart. A shorter one could be guessed.
const MIN_HASHED_BYTES: usize = 24;
const HASH_BYTES: usize = 3;

pub(crate) struct Secret {
    pub kind: SecretKind,
    /// The pieces of its value, in order. There is at least one.
    pub pieces: Vec<Range<usize>>,
    /// Such a value is reported, and is not masked.
    may_be_code: bool,
}

#[derive(Clone)]
pub(crate) enum SecretKind {
    PrivateKey,
    /// With its description, such as "an npm token".
    Token(&'static str),
    /// A variable of a `.env`, by name.
    Setting(String),
}

impl Secret {
    /// The same however the text around it is wrapped or quoted.
    pub fn value(&self, text: &[u8]) -> Vec<u8> {
        self.pieces.iter().flat_map(|piece| &text[piece.clone()]).copied().collect()
    }
}

/// The secrets in the file at `path`.
pub(crate) fn find(path: &str, text: &[u8]) -> Vec<Secret> {
    let mut secrets = keys::find(text);
    secrets.extend(tokens::find(text));
    if env_files::is_env_file(path) {
        secrets.extend(env_files::find(text));
    }
    secrets
}

/// The text with its private keys and tokens masked.
pub fn mask(text: &str) -> Cow<'_, str> {
    masked("", text.as_bytes()).map_or(Cow::Borrowed(text), |bytes| String::from_utf8_lossy(&bytes).into_owned().into())
}

/// `None` if the text of the file at `path` has no secret.
pub(crate) fn masked(path: &str, text: &[u8]) -> Option<Vec<u8>> {
    cover(text, &maskable(path, text))
}

fn maskable(path: &str, text: &[u8]) -> Vec<Range<usize>> {
    find(path, text).into_iter().filter(|secret| !secret.may_be_code).flat_map(|secret| secret.pieces).collect()
}

fn cover(text: &[u8], pieces: &[Range<usize>]) -> Option<Vec<u8>> {
    let mut masked = (!pieces.is_empty()).then(|| text.to_vec())?;
    for piece in pieces.iter().filter(|piece| !piece.is_empty() && piece.end <= text.len()) {
        masked[piece.clone()].fill(b'*');
        // Beside a slash, a star would seem to open or close a comment.
        if text[..piece.start].ends_with(b"/") {
            masked[piece.start] = b'x';
        }
        if text[piece.end..].starts_with(b"/") {
            masked[piece.end - 1] = b'x';
        }
        if piece.len() >= MIN_HASHED_BYTES {
            let hash = hex::encode(&Sha256::digest(&text[piece.clone()])[..HASH_BYTES]);
            masked[piece.end - hash.len()..piece.end].copy_from_slice(hash.as_bytes());
        }
    }
    Some(masked)
}

/// Masks every view but the raw one, which has to stay the file's own text.
pub(crate) fn mask_views(mut file: FileReview) -> FileReview {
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

/// Words, paths and placeholders seldom change between small letters, capitals and digits. Random text does all the time.
fn looks_random(value: &[u8]) -> bool {
    let class = |byte: u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase());
    let changes = value.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    let slashes = value.iter().filter(|byte| **byte == b'/').count();
    let is_sample = ["EXAMPLE", "example", "123456", "abcdefg", "ABCDEFG", "xxxxx", "XXXXX"]
        .iter()
        .any(|word| memchr::memmem::find(value, word.as_bytes()).is_some());
    value.len() >= 16 && changes * 5 >= value.len() && slashes * 6 <= value.len() + 6 && !is_sample
}
