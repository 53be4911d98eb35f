//! Masks the secrets of a text.

use std::{borrow::Cow, ops::Range};

use sha2::{Digest, Sha256};

use super::{env_files, keys, secret::Secret, tokens};

/// The mask of a value of this length ends in a hash, so that a reader can tell two apart. A shorter one could be guessed.
const MIN_HASHED_BYTES: usize = 24;
const HASH_BYTES: usize = 3;

/// The secrets in the file at `path`.
pub fn find(path: &str, text: &[u8]) -> Vec<Secret> {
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
pub fn masked(path: &str, text: &[u8]) -> Option<Vec<u8>> {
    cover(text, &maskable(path, text))
}

pub fn maskable(path: &str, text: &[u8]) -> Vec<Range<usize>> {
    find(path, text).into_iter().filter(|secret| !secret.may_be_code).flat_map(|secret| secret.pieces).collect()
}

pub fn cover(text: &[u8], pieces: &[Range<usize>]) -> Option<Vec<u8>> {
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
