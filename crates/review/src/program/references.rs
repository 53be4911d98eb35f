//! The names by which a piece of code may reach other files.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::syntax::is_document_name;

/// Stands in a name for the path of the file that holds it, as `__filename` does.
pub(crate) const OWN_PATH: &str = "\0";
/// Stands at the start of a name for the part of it that is not constant.
pub(crate) const UNKNOWN_START: &str = "\u{1}";
/// No file system has longer names, and only the end of a path is compared.
pub(crate) const MAX_NAME_BYTES: usize = 1024;
/// How many operands or calls deep a name is put together.
pub(crate) const MAX_NAME_DEPTH: usize = 32;

/// How code uses a name, from the use that can observe the least of a file to the one that can observe the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Use {
    /// A string has the shape of a file's name. What becomes of it is not known.
    Mentions,
    /// It is a module's specifier, or in Python its dotted name.
    Imports,
    /// It is a path that is given to an interpreter.
    Runs(Loader),
    /// It is given to a function that reads bytes.
    Reads,
}

/// What runs a file decides its language, whatever it is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Loader {
    Node,
    Python,
    Shell,
}

impl Loader {
    pub const ALL: [Self; 3] = [Self::Node, Self::Python, Self::Shell];

    pub fn of_command(command: &str) -> Option<Self> {
        let name = command.bytes().rposition(|byte| byte == b'/').map_or(command, |slash| &command[slash + 1..]);
        Some(match name {
            "node" | "nodejs" | "bun" => Self::Node,
            "python" | "python3" => Self::Python,
            "sh" | "bash" | "dash" | "zsh" | "source" => Self::Shell,
            _ => return None,
        })
    }
}

const PYTHON_OPTIONS: &str = "bBcdEhiImOPqQRsStuUvVWxX";

/// The words of what may be a command line. In `sh -e <a.txt`, the shell runs `a.txt`.
pub(crate) fn command_words(text: &str) -> impl Iterator<Item = (&str, Use)> {
    let is_separator = |c: char| {
        c.is_ascii_whitespace() || matches!(c, '"' | '\'' | '`' | ';' | '&' | '|' | '(' | ')' | '<' | '>' | '=' | ',')
    };
    let mut interpreter = None;
    text.split(is_separator).filter(|word| !word.is_empty()).filter_map(move |word| {
        let Some(option) = word.strip_prefix('-') else {
            let loader = std::mem::replace(&mut interpreter, Loader::of_command(word));
            return Some((word, loader.map_or(Use::Mentions, Use::Runs)));
        };
        // Python refuses an option that it lacks. So in `tool -p python -o a.txt` it is only named.
        let is_refused = option.starts_with(|c: char| c.is_ascii_alphabetic() && !PYTHON_OPTIONS.contains(c));
        interpreter.take_if(|loader| *loader == Loader::Python && is_refused);
        None
    })
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Reference {
    /// As much of the name's end as is constant.
    pub name: String,
    pub how: Use,
}

/// Collects references as a tree is walked.
#[derive(Default)]
pub(crate) struct References<'a> {
    found: BTreeSet<Reference>,
    /// The constant end of what each variable was last given. Scopes are ignored.
    variables: HashMap<&'a str, String>,
    readers: HashSet<&'a str>,
}

impl<'a> References<'a> {
    pub fn add(&mut self, name: &str, how: Use) {
        let known = name.trim_start_matches(UNKNOWN_START);
        if known.is_empty() || known.len() > MAX_NAME_BYTES {
            return;
        }
        self.found.insert(Reference { name: known.to_owned(), how });
        // The end of a file's own name counts too, unless it is a mere extension, which too many files share.
        if known.len() < name.len() && how != Use::Mentions && !known.starts_with('.') && !known.contains('/') {
            self.found.insert(Reference { name: name.to_owned(), how });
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

    /// Notes that `alias` is another name for a function that reads files.
    pub fn add_reader(&mut self, alias: &'a str) {
        self.readers.insert(alias);
    }

    pub fn is_reader(&self, name: &str) -> bool {
        self.readers.contains(name)
    }

    pub fn assign(&mut self, variable: &'a str, value: Option<String>) {
        if let Some(value) = value.filter(|value| value.len() <= MAX_NAME_BYTES) {
            self.variables.insert(variable, value);
        }
    }

    pub fn value_of(&self, variable: &str) -> Option<String> {
        self.variables.get(variable).cloned()
    }

    pub fn finish(self) -> Vec<Reference> {
        self.found.into_iter().collect()
    }
}

/// The constant end of `left + right`, from the constant ends of each.
pub(crate) fn concatenate(left: Option<String>, right: &str) -> String {
    if right.starts_with(UNKNOWN_START) {
        return right.to_owned();
    }
    left.filter(|left| left.len() <= MAX_NAME_BYTES).unwrap_or_else(|| UNKNOWN_START.to_owned()) + right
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_runs_nothing_after_an_option_that_it_lacks() {
        let is_run = |line| command_words(line).last().unwrap().1 == Use::Runs(Loader::Python);
        assert_eq!(["python3 -u -OO a.txt", "tool -p bin/python3 -o a.txt"].map(is_run), [true, false]);
    }
}
