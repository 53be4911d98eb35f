//! Opens one layer of a member.

use shipdiff_archive::{ByteSize, File, Limit, Limits, OddityKind, Snapshot, read_nested};

use super::{
    gzip,
    limits::MAX_FILES,
    parts::{Error, Format, Layer, Packing, member_format, quote},
    tar, zip,
};

const MAX_LISTED_ODDITIES: usize = 5;

impl Layer {
    /// Takes what it inflates out of `room`, even if it then fails.
    pub fn open(file: &File, inner_name: &str, room: &mut u64) -> Result<Self, Error> {
        match member_format(file).ok_or(Error::NoMember)? {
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
