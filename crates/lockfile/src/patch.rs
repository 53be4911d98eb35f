//! A patch that the project has its installer apply to a package.

use std::fmt;

use shipdiff_model::Digest;

use crate::tree::Project;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Patch {
    /// From the lockfile's folder. pnpm's lockfiles may give none.
    paths: Vec<String>,
    /// As the lockfile states it. Bun's states none.
    hash: String,
    /// Of the files' contents, where they could be read.
    digest: Option<String>,
    /// Their text, if it looks like a patch. A lockfile can name any file of the project, also one with secrets.
    pub text: Option<String>,
}

impl Patch {
    pub(crate) fn read(paths: Vec<String>, hash: &str, project: Project) -> Self {
        let files: Option<Vec<_>> = paths.iter().map(|path| project.bytes(path)).collect();
        let mut patch = Self { paths, hash: hash.to_owned(), digest: None, text: None };
        let Some(files) = files.filter(|files| !files.is_empty()) else { return patch };
        // git may check a patch out with other line ends than it stores.
        let texts: Vec<_> = files.iter().map(|bytes| String::from_utf8_lossy(bytes).replace("\r\n", "\n")).collect();
        let lines = files.iter().flat_map(|bytes| bytes.split(|byte| *byte == b'\n'));
        let lines: Vec<_> = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect();
        patch.digest = Some(Digest::of(&lines.join(&b'\n')).to_string());
        if texts.iter().all(|text| text.contains("\n@@ ") || text.starts_with("diff --git ")) {
            patch.text = Some(texts.concat());
        }
        patch
    }

    /// Each tool has a hash of its own, so the contents decide unless two hashes of one kind differ.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        if self.hash.len() == other.hash.len() && self.hash != other.hash {
            return false;
        }
        match (&self.digest, &other.digest) {
            (Some(own), Some(others)) => own == others,
            _ => self.hash == other.hash && (!self.hash.is_empty() || self.paths == other.paths),
        }
    }

    /// What tells it from any other, as well as that is known.
    pub(crate) fn fingerprint(&self) -> String {
        self.digest.clone().unwrap_or_else(|| format!("{} {}", self.paths.join(" "), self.hash))
    }
}

impl fmt::Display for Patch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.paths.is_empty() { self.hash.clone() } else { self.paths.join(", ") };
        write!(f, "{name:.200}")
    }
}
