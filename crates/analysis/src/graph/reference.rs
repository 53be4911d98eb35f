//! The names by which a file may reach others.

use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use shipdiff_syntax::{language::is_document_name, module::Loader, paths::MAX_NAME_BYTES};

use crate::words::{Use, command_words};

/// Stands in a name for the path of the file that holds it, as `__filename` does.
pub const OWN_PATH: &str = "\0";
/// Stands at the start of a name for the part of it that is not constant.
pub const UNKNOWN_START: &str = "\u{1}";

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    /// As much of the name's end as is constant.
    pub name: String,
    pub how: Use,
}

/// The references of one file.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileNames {
    /// Whose rules its imports follow, if a parser found the names. Otherwise they are mere words.
    pub parsed_for: Option<Loader>,
    /// In order.
    pub references: Arc<[Reference]>,
}

/// What a file may import, before that is resolved.
#[derive(Serialize, Deserialize)]
pub struct ImportNames {
    /// In order.
    pub modules: Vec<String>,
    /// Paths from its own folder, which it reads or starts.
    pub beside: Vec<String>,
}

/// Collects the references of one file.
#[derive(Default)]
pub struct References(HashSet<Reference>);

impl References {
    pub fn add(&mut self, name: &str, how: Use) {
        let known = name.trim_start_matches(UNKNOWN_START);
        if known.is_empty() || known.len() > MAX_NAME_BYTES {
            return;
        }
        self.0.insert(Reference { name: known.to_owned(), how });
        // The end of a file's own name counts too, unless it is a mere extension, which too many files share.
        if known.len() < name.len() && how != Use::Mentions && !known.starts_with('.') && !known.contains('/') {
            self.0.insert(Reference { name: name.to_owned(), how });
        }
    }

    /// Notes the words of a string that look like a file's name. It may be a command line.
    pub fn mention(&mut self, text: &str) {
        let text = text.trim_start_matches(UNKNOWN_START);
        if memchr::memchr3(b'.', b'/', b' ', text.as_bytes()).is_none() && !looks_like_file(text) {
            return;
        }
        for (word, how) in command_words(text) {
            if how != Use::Mentions || looks_like_file(word) {
                self.add(word, how);
            }
        }
        if looks_like_file(text) {
            self.add(text, Use::Mentions);
        }
    }

    /// Notes every word of a text that has no parser.
    pub fn add_words(&mut self, text: &str) {
        let words: HashSet<_> = command_words(text).collect();
        words.into_iter().for_each(|(word, how)| self.add(word, how));
    }

    /// In order.
    pub fn finish(self) -> Vec<Reference> {
        let mut references = Vec::from_iter(self.0);
        references.sort_unstable();
        references
    }
}

/// Whether it has an extension, is a path from the root or the current folder, or is a name such as `NOTICE`.
fn looks_like_file(text: &str) -> bool {
    let extension = text.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_extension = extension.starts_with(|c: char| c.is_ascii_alphabetic())
        && extension.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_extension
        || is_document_name(text.rsplit('/').next().unwrap_or_default())
        || text.trim_start_matches('.').strip_prefix('/').is_some_and(|rest| !rest.is_empty())
}
