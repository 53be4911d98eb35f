//! Decides which secrets of a file that can run may be masked, since what looks like one can be code.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use shipdiff_archive::File;
use shipdiff_diff::{extension, words::is_word_byte};

use super::{env_files::is_env_file, looks_random, maskable};
use crate::{
    Section,
    facts::Edge,
    program::{
        references::Loader,
        tokens::{Class, Role, Tokens},
    },
    reading::{Grammar, Reading, could_run},
};

/// Files of keys and of settings, in which nothing is called.
const INERT_EXTENSIONS: [&str; 12] =
    ["pem", "key", "asc", "crt", "txt", "md", "ini", "cfg", "toml", "yml", "yaml", "properties"];
const INERT_NAMES: [&str; 6] = [".npmrc", ".pypirc", "credentials", "id_rsa", "id_ecdsa", "id_ed25519"];

/// The bytes to mask on each side of a section.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Masks {
    pub old: Vec<Range<usize>>,
    pub new: Vec<Range<usize>>,
}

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
