//! What opening a member gives, or why it gives nothing.

use bytes::Bytes;
use shipdiff_archive::{ByteSize, File, Mode, Snapshot};
use shipdiff_syntax::module::Dialect;

use super::limits::{MAX_DEPTH, MAX_MEMBER_BYTES, MAX_TOTAL_BYTES};

const MAX_QUOTED_BYTES: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Gzip,
    Zip,
    Tar,
}

impl Format {
    pub fn sniff(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'P', b'K', 3, 4, ..] => Some(Self::Zip),
            _ => (bytes.get(257..262)? == b"ustar").then_some(Self::Tar),
        }
    }
}

/// Why a member is not opened.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("it declares {0}, which is over the limit of {max} for one compressed file", max = ByteSize(MAX_MEMBER_BYTES))]
    DeclaresTooMuch(ByteSize),
    #[error("the compressed files of this comparison are over the limit of {} together", ByteSize(MAX_TOTAL_BYTES))]
    OverTotal,
    #[error("it unpacks to more than the limit of {0} that is left for it")]
    OverRoom(ByteSize),
    #[error("it is nested deeper than the limit of {MAX_DEPTH} layers")]
    TooDeep,
    #[error("it is not a gzip, zip or tar file")]
    NoMember,
    #[error(transparent)]
    Unreadable(#[from] shipdiff_archive::Error),
}

/// How the files of a layer are packed.
#[derive(Default)]
pub struct Packing {
    /// Every byte but the files' data, the times, and what follows from those, such as sizes and checksums.
    pub headers: Vec<u8>,
    /// The deflate stream of each entry, or nothing for one that is stored.
    pub streams: Vec<Bytes>,
}

/// Untrusted bytes, made short and safe to print.
pub fn quote(bytes: &[u8]) -> String {
    match bytes.get(..MAX_QUOTED_BYTES).filter(|start| start.len() < bytes.len()) {
        Some(start) => format!("\"{}…\" ({} bytes)", start.escape_ascii(), bytes.len()),
        None => format!("\"{}\"", bytes.escape_ascii()),
    }
}

#[derive(Default)]
pub struct Layer {
    pub files: Snapshot,
    pub packing: Packing,
    /// What could carry data besides the files, or make two readers disagree.
    pub doubts: Vec<String>,
}

/// The format of a file that is compared by its contents.
pub fn member_format(file: &File) -> Option<Format> {
    let format = Format::sniff(&file.contents).filter(|_| file.mode != Mode::Link)?;
    // A tar starts with a name of the publisher's choice, so it alone can also be a program.
    let is_program = || file.contents.starts_with(b"#!") || Dialect::of(file).is_some();
    (format != Format::Tar || !is_program()).then_some(format)
}
