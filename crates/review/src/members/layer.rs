//! Opens one layer of a member.

use bytes::Bytes;
use shipdiff_archive::{ByteSize, File, Limit, Limits, OddityKind, Snapshot, read_nested};

use super::{
    format_of, gzip,
    limits::{MAX_DEPTH, MAX_FILES, MAX_MEMBER_BYTES, MAX_TOTAL_BYTES},
    tar, zip,
};

const MAX_LISTED_ODDITIES: usize = 5;
const MAX_QUOTED_BYTES: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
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
pub(super) enum Error {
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
pub(super) struct Packing {
    /// Every byte but the files' data, the times, and what follows from those, such as sizes and checksums.
    pub headers: Vec<u8>,
    /// The deflate stream of each entry, or nothing for one that is stored.
    pub streams: Vec<Bytes>,
}

#[derive(Default)]
pub(super) struct Layer {
    pub files: Snapshot,
    pub packing: Packing,
    /// What could carry data besides the files, or make two readers disagree.
    pub doubts: Vec<String>,
}

impl Layer {
    /// Takes what it inflates out of `room`, even if it then fails.
    pub fn open(file: &File, inner_name: &str, room: &mut u64) -> Result<Self, Error> {
        match format_of(file).ok_or(Error::NoMember)? {
            Format::Gzip => gzip::open(&file.contents, inner_name, room),
            Format::Zip => {
                let files = read(&file.contents, *room, room, 0)?;
                Ok(Self::of_archive(files, zip::packing(&file.contents), zip::comment(&file.contents)))
            }
            Format::Tar => {
                // Its bytes are counted already. Only hard links make it hold more.
                let size = file.contents.len() as u64;
                let files = read(&file.contents, size + *room, room, size)?;
                Ok(Self::of_archive(files, tar::packing(&file.contents), &[]))
            }
        }
    }

    fn of_archive(files: Snapshot, packing: Option<Packing>, comment: &[u8]) -> Self {
        let mut doubts = Vec::new();
        let odd = files.oddities().iter().filter(|oddity| oddity.ambiguous || oddity.kind == OddityKind::Duplicate);
        for oddity in odd.take(MAX_LISTED_ODDITIES) {
            let entry = oddity.path.as_ref().map(|path| format!(" at {}", quote(path.as_bytes()))).unwrap_or_default();
            doubts.push(format!("has an oddity{entry}: {}", oddity.message));
        }
        if !comment.is_empty() {
            doubts.push(format!("has the comment {}", quote(comment)));
        }
        if packing.is_none() {
            doubts.push("has an unusual layout, or bytes that belong to none of its files".to_owned());
        }
        Self { files, packing: packing.unwrap_or_default(), doubts }
    }
}

fn read(archive: &[u8], max_bytes: u64, room: &mut u64, counted: u64) -> Result<Snapshot, Error> {
    let limits = Limits { unpacked: ByteSize(max_bytes), files: MAX_FILES, ..Limits::default() };
    let result = read_nested(archive, limits);
    let inflated = match &result {
        Err(shipdiff_archive::Error::OverLimit(Limit::Unpacked(_))) => return Err(Error::OverRoom(ByteSize(*room))),
        // Entries that a later one replaces are inflated too.
        Ok(files) => files.size().max(zip::declared_size(archive).unwrap_or(0)),
        Err(_) if counted > 0 => counted,
        Err(_) => zip::declared_size(archive).unwrap_or(max_bytes),
    };
    *room = room.saturating_sub(inflated.saturating_sub(counted));
    Ok(result?)
}

/// Untrusted bytes, made short and safe to print.
pub(super) fn quote(bytes: &[u8]) -> String {
    match bytes.get(..MAX_QUOTED_BYTES).filter(|start| start.len() < bytes.len()) {
        Some(start) => format!("\"{}…\" ({} bytes)", start.escape_ascii(), bytes.len()),
        None => format!("\"{}\"", bytes.escape_ascii()),
    }
}
