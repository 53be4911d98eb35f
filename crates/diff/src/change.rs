use serde::{Deserialize, Serialize};
use shipdiff_archive::File;
use utoipa::ToSchema;

use crate::{Text, is_binary};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Added,
    Removed,
    Modified,
    Renamed,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Modified => "modified",
            Self::Renamed => "renamed",
        }
    }
}

/// A file that differs between two snapshots, in its contents, mode or path.
#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    Added(&'a File),
    Removed(&'a File),
    Paired { old: &'a File, new: &'a File },
}

impl<'a> Change<'a> {
    pub fn old(self) -> Option<&'a File> {
        match self {
            Self::Added(_) => None,
            Self::Removed(old) | Self::Paired { old, .. } => Some(old),
        }
    }

    #[expect(clippy::new_ret_no_self, reason = "the counterpart of `old`")]
    pub fn new(self) -> Option<&'a File> {
        match self {
            Self::Removed(_) => None,
            Self::Added(new) | Self::Paired { new, .. } => Some(new),
        }
    }

    /// The new file, or the old one if it was removed.
    pub fn file(self) -> &'a File {
        match self {
            Self::Added(file) | Self::Removed(file) | Self::Paired { new: file, .. } => file,
        }
    }

    pub fn path(self) -> &'a str {
        &self.file().path
    }

    /// The path it was renamed from.
    pub fn old_path(self) -> Option<&'a str> {
        self.old().map(|it| it.path.as_str()).filter(|old| *old != self.path())
    }

    pub fn status(self) -> Status {
        match self {
            Self::Added(_) => Status::Added,
            Self::Removed(_) => Status::Removed,
            Self::Paired { old, new } if old.path == new.path => Status::Modified,
            Self::Paired { .. } => Status::Renamed,
        }
    }

    /// The old and the new bytes. A missing side is empty.
    pub fn contents(self) -> (&'a [u8], &'a [u8]) {
        let bytes = |file: Option<&'a File>| file.map_or(&[][..], |it| &it.contents);
        (bytes(self.old()), bytes(self.new()))
    }

    /// Whether there are no lines to compare. A binary that became text is not: that text must be read.
    pub fn is_binary(self) -> bool {
        is_binary(self.path(), &self.file().contents)
    }

    /// The old and the new text, decoded for reading. A missing or binary side is empty.
    pub fn texts(self) -> (Text, Text) {
        let readable = |file: Option<&File>| {
            file.filter(|it| !self.is_binary() && !is_binary(&it.path, &it.contents))
                .map(|it| it.contents.clone())
                .unwrap_or_default()
        };
        Text::decode_pair(self.path(), readable(self.old()), readable(self.new()))
    }
}

/// A path as it is listed: `lib/{old → new}/rest` for a rename.
pub fn display_path(old: Option<&str>, new: &str) -> String {
    let Some(old) = old else { return new.to_owned() };
    let (old, new): (Vec<_>, Vec<_>) = (old.split('/').collect(), new.split('/').collect());
    let head = old.iter().zip(&new).take(old.len().min(new.len()) - 1).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let middle = format!("{} → {}", old[head..old.len() - tail].join("/"), new[head..new.len() - tail].join("/"));
    if head + tail == 0 {
        return middle;
    }
    [&new[..head], &[format!("{{{middle}}}").as_str()], &new[new.len() - tail..]].concat().join("/")
}
