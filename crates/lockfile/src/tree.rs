//! The other files of a project. A pull request decides which of them a lockfile names, so no path leads out of it.

use shipdiff_model::Digest;

const MAX_LINKS: usize = 32;
/// Each name of a path costs a look at the tree.
const MAX_PATH_BYTES: usize = 4096;

/// A project's files, on disk or in a revision. Paths start from its root, and lead through no link.
pub trait Tree {
    fn kind(&self, path: &str) -> Kind;

    /// The contents of a [`Kind::File`], of which a little over [`MAX_BYTES`](crate::MAX_BYTES) is enough.
    fn read(&self, path: &str) -> Result<Vec<u8>, String>;

    /// What tells apart two files that are too large to read, such as git's id for them.
    fn id(&self, _path: &str) -> Option<String> {
        None
    }

    /// The paths of its files, as far as they are known.
    fn paths(&self) -> &[String];
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Missing,
    File,
    Folder,
    /// With its target.
    Link(String),
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is outside the project")]
    Outside,
    #[error("{0}")]
    Unreadable(String),
}

/// For a lockfile of which only the text is given.
pub(crate) struct NoTree;

impl Tree for NoTree {
    fn kind(&self, _: &str) -> Kind {
        Kind::Missing
    }

    fn read(&self, _: &str) -> Result<Vec<u8>, String> {
        Err("only one file's text was given".into())
    }

    fn paths(&self) -> &[String] {
        &[]
    }
}

/// The contents at a path from the root, which may lead through links and `..`.
pub fn read_file(tree: &dyn Tree, path: &str) -> Result<Vec<u8>, ReadError> {
    let path = resolve(tree, path)?;
    if tree.kind(&path) == Kind::Folder {
        return Err(ReadError::Unreadable("it is a folder".into()));
    }
    tree.read(&path).map_err(ReadError::Unreadable)
}

/// The same for the same file, whatever its line ends. `contents` is what was read at `path`.
pub(crate) fn fingerprint(tree: &dyn Tree, path: &str, contents: &[u8]) -> String {
    if contents.len() > crate::MAX_BYTES
        && let Some(id) = resolve(tree, path).ok().and_then(|path| tree.id(&path))
    {
        return id;
    }
    let mut bytes = contents.to_vec();
    if !bytes.contains(&0) {
        bytes.retain(|byte| *byte != b'\r');
    }
    Digest::of(&bytes).to_string()
}

/// The folder that holds a file. It is empty for the root.
pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || is_absolute(path) { path.to_owned() } else { format!("{folder}/{path}") }
}

pub(crate) fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|name| !matches!(*name, "" | "."))
}

/// Or one that an installer may make absolute.
fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\', '~']) || path.contains(':') || path.contains("${")
}

/// Where a path leads, without links and `..`.
pub(crate) fn resolve(tree: &dyn Tree, path: &str) -> Result<String, ReadError> {
    let mut walk = Walk { tree, reached: Vec::new(), links: 0 };
    walk.follow(path)?;
    Ok(walk.reached.join("/"))
}

struct Walk<'a> {
    tree: &'a dyn Tree,
    reached: Vec<String>,
    links: usize,
}

impl Walk<'_> {
    fn follow(&mut self, path: &str) -> Result<(), ReadError> {
        if is_absolute(path) || path.contains(char::is_control) || path.len() > MAX_PATH_BYTES {
            return Err(ReadError::Outside);
        }
        let links_before = self.links;
        for name in names(path) {
            if name == ".." {
                self.go_up(self.links > links_before)?;
            } else {
                self.go_down(name)?;
            }
        }
        Ok(())
    }

    /// After a link, some installers go up from where it stands and others from where it leads.
    fn go_up(&mut self, is_after_link: bool) -> Result<(), ReadError> {
        if is_after_link || (!self.reached.is_empty() && self.kind() != Kind::Folder) {
            return Err(ReadError::Unreadable("a `..` in its path follows a name that is no folder".into()));
        }
        self.reached.pop().map(drop).ok_or(ReadError::Outside)
    }

    fn go_down(&mut self, name: &str) -> Result<(), ReadError> {
        // A checkout's `.git` may hold a token.
        if name.eq_ignore_ascii_case(".git") {
            return Err(ReadError::Outside);
        }
        self.reached.push(name.to_owned());
        let Kind::Link(target) = self.kind() else { return Ok(()) };
        self.reached.pop();
        self.links += 1;
        if self.links > MAX_LINKS {
            return Err(ReadError::Unreadable("its links lead in a circle".into()));
        }
        self.follow(&target)
    }

    fn kind(&self) -> Kind {
        self.tree.kind(&self.reached.join("/"))
    }
}

/// A tree, as seen from one lockfile.
#[derive(Clone, Copy)]
pub(crate) struct Project<'a> {
    pub tree: &'a dyn Tree,
    /// The lockfile's folder.
    pub folder: &'a str,
}

impl Project<'_> {
    pub fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        read_file(self.tree, &join(self.folder, path)).ok().filter(|bytes| bytes.len() <= crate::MAX_BYTES)
    }

    pub fn text(&self, path: &str) -> Option<String> {
        crate::decode(&self.bytes(path)?).ok()
    }

    /// What a file of settings or a manifest says. It is null if the file is missing or cannot be read.
    pub fn parsed(&self, path: &str) -> serde_json::Value {
        let parse = |text: String| match path.rsplit('.').next() {
            Some("json") => serde_json::from_str(&text).ok(),
            Some("yaml") => crate::document::yaml(&text).ok()?.pop(),
            _ => crate::from_toml(&text).ok(),
        };
        self.text(path).and_then(parse).unwrap_or_default()
    }
}
