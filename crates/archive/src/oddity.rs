use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Something in an archive that an ordinary packer does not write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Oddity {
    pub kind: OddityKind,
    /// The entry concerned, if it is about one.
    pub path: Option<String>,
    pub message: String,
    /// Whether two tools could find different files in the archive because of it.
    pub ambiguous: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OddityKind {
    Compression,
    TrailingData,
    ZeroBlock,
    MissingEnd,
    InvalidHeader,
    ExtendedHeader,
    DroppedEntry,
    UnusualPath,
    Duplicate,
    PathConflict,
    Link,
    InstallerEdit,
    ZipStructure,
    Overflow,
}

/// Collects oddities. A hostile archive can hold millions, so past a point they are only counted.
#[derive(Default)]
pub(crate) struct Oddities {
    listed: Vec<Oddity>,
    unlisted: usize,
    unlisted_ambiguous: bool,
}

const MAX_LISTED: usize = 1000;

impl Oddities {
    pub fn harmless(&mut self, kind: OddityKind, path: Option<&str>, message: impl Into<String>) {
        self.record(kind, path, message, false);
    }

    pub fn ambiguous(&mut self, kind: OddityKind, path: Option<&str>, message: impl Into<String>) {
        self.record(kind, path, message, true);
    }

    pub fn record(&mut self, kind: OddityKind, path: Option<&str>, message: impl Into<String>, ambiguous: bool) {
        if self.listed.len() < MAX_LISTED {
            self.listed.push(Oddity { kind, path: path.map(str::to_owned), message: message.into(), ambiguous });
        } else {
            self.unlisted += 1;
            self.unlisted_ambiguous |= ambiguous;
        }
    }

    pub fn finish(mut self) -> Vec<Oddity> {
        if self.unlisted > 0 {
            let message = format!("{} more oddities are not listed", self.unlisted);
            self.listed.push(Oddity {
                kind: OddityKind::Overflow,
                path: None,
                message,
                ambiguous: self.unlisted_ambiguous,
            });
        }
        self.listed
    }
}
