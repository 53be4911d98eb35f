//! One lockfile, read.

use std::{collections::BTreeSet, sync::Arc};

use shipdiff_model::{Checksum, Digest, Ecosystem};

use crate::{
    Error, Locked, Source, Tree,
    conditions::Conditions,
    decode,
    document::{Document, damaged_start},
    folder::{Place, path_of},
    readers::{bun, deno, npm, pipenv, pnpm, python, requirements, yarn},
    roles::Roles,
    tree::{NoTree, Project, folder_of},
};

/// A lockfile to read.
pub struct Input<'a> {
    /// What a message calls it.
    pub name: String,
    /// What a report calls it. It is empty if only a text was given.
    pub shown_path: String,
    /// Its place in `tree`.
    pub path: String,
    pub tree: &'a dyn Tree,
    /// Its contents, or why they cannot be had.
    pub bytes: Result<Vec<u8>, String>,
}

impl Input<'_> {
    /// A lockfile without its project, whose other files so cannot be read.
    pub fn alone(name: &str, bytes: &[u8]) -> Self {
        Self {
            name: name.into(),
            shown_path: String::new(),
            path: String::new(),
            tree: &NoTree,
            bytes: Ok(bytes.into()),
        }
    }

    pub(crate) fn project(&self) -> Project<'_> {
        Project { tree: self.tree, folder: folder_of(&self.path) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Npm,
    /// Version 1 of npm's lockfile.
    Npm6,
    Pnpm,
    Yarn,
    Bun,
    Deno,
    Uv,
    Poetry,
    Pdm,
    Pylock,
    Pipenv,
    Pip,
}

impl Tool {
    pub fn ecosystem(self) -> Ecosystem {
        match self {
            Self::Npm | Self::Npm6 | Self::Pnpm | Self::Yarn | Self::Bun | Self::Deno => Ecosystem::Npm,
            Self::Uv | Self::Poetry | Self::Pdm | Self::Pylock | Self::Pipenv | Self::Pip => Ecosystem::Pypi,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileText {
    pub path: String,
    pub text: String,
}

#[derive(Default)]
pub struct Lockfile {
    /// As a report shows it.
    pub path: String,
    /// Sorted, and without the project's own folders.
    pub entries: Vec<Arc<Locked>>,
    /// Its own text, and then that of each file that it includes.
    pub texts: Vec<FileText>,
    /// `None` for a file that says nothing.
    pub(crate) tool: Option<Tool>,
    /// The entries of the project's own folders.
    pub(crate) own: Vec<Locked>,
    /// A marker for the machines that all of it is for.
    pub(crate) environments: String,
    pub(crate) conditions: Conditions,
    pub(crate) roles: Roles,
}

impl Lockfile {
    pub fn read(input: &Input) -> Result<Self, Error> {
        let bytes = input.bytes.as_ref().map_err(|cause| Error::Malformed(cause.clone()))?;
        let text = decode(bytes)?;
        let read = Self::parse(input, bytes, &text);
        let mut lockfile = read.map_err(|cause| damaged_start(&text).unwrap_or(cause))?;
        lockfile.texts.insert(0, FileText { path: input.shown_path.clone(), text });
        Ok(lockfile)
    }

    fn parse(input: &Input, bytes: &[u8], text: &str) -> Result<Self, String> {
        let (document, project) = (Document::parse(text)?, input.project());
        let mut lockfile = Self { path: input.shown_path.clone(), ..Self::default() };
        let (tool, entries) = match &document {
            Document::Npm(lock) if lock["packages"].is_null() => (Tool::Npm6, npm::parse(lock, project)?),
            Document::Npm(lock) => (Tool::Npm, npm::parse(lock, project)?),
            Document::Bun(lock) => (Tool::Bun, bun::parse(lock, project)?),
            Document::Deno(lock) => (Tool::Deno, deno::parse(lock)?),
            Document::Pipenv(lock) => (Tool::Pipenv, pipenv::parse(lock)?),
            Document::Pnpm(documents) => (Tool::Pnpm, pnpm::parse(documents, project)?),
            Document::Berry(documents) => (Tool::Yarn, yarn::parse_berry(documents, project)?),
            Document::ClassicYarn => (Tool::Yarn, yarn::parse_classic(text, project)?),
            Document::Toml(lock) => {
                lockfile.environments = python::environments(lock);
                python::parse(lock)?
            }
            Document::Requirements => {
                let (entries, included) = requirements::parse(bytes, text, &input.path, project)?;
                lockfile.texts = included;
                (Tool::Pip, entries)
            }
        };
        if tool != Tool::Pip || !entries.is_empty() {
            lockfile.tool = Some(tool);
        }
        for text in lockfile.texts.iter().map(|file| file.text.as_str()).chain([text]) {
            lockfile.conditions.read(&document, text);
            lockfile.roles.read(&document, text, project);
        }
        lockfile.take(entries, project);
        Ok(lockfile)
    }

    fn take(&mut self, entries: Vec<Locked>, project: Project) {
        for mut entry in BTreeSet::from_iter(entries) {
            match &entry.source {
                Source::Folder(path) if project.place_of(path) != Place::Foreign => {
                    self.own.push(entry);
                    continue;
                }
                // Without a hash, the file can change while the lockfile stays the same.
                Source::Archive(place) if entry.checksums.is_empty() => {
                    let digest = project.bytes(path_of(place).unwrap_or(place)).map(|bytes| Digest::of(&bytes));
                    entry.checksums.extend(digest.and_then(|digest| Checksum::from_hex("sha256", digest.hex())));
                }
                _ => {}
            }
            entry.checksums.sort();
            entry.checksums.dedup();
            self.entries.push(Arc::new(entry));
        }
    }

    /// A lockfile that says nothing.
    pub(crate) fn empty(path: &str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    /// Whether it has the same texts, and what it reads of the project's other files is the same too.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.texts == other.texts && self.entries == other.entries
    }

    /// The names that its packages are installed under in place of their own.
    pub(crate) fn aliases(&self) -> BTreeSet<String> {
        self.entries.iter().filter_map(|entry| self.roles.get(entry)).flat_map(|role| role.aliases.clone()).collect()
    }

    /// Whether pip is free to install packages that it does not name, as it is without hashes. A file that a resolver
    /// wrote names them all.
    pub(crate) fn is_open_ended(&self) -> bool {
        let is_compiled = self.texts.iter().any(|file| file.text.contains("# via"));
        self.tool == Some(Tool::Pip) && !is_compiled && self.entries.iter().all(|entry| entry.checksums.is_empty())
    }
}
