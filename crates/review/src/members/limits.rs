//! Shares out what may be inflated before any of it is, so that the order of threads decides nothing.

use foldhash::HashMap;
use shipdiff_archive::{ByteSize, File};
use shipdiff_diff::Change;

use super::{
    format_of, gzip,
    layer::{Error, Format},
    zip,
};

/// How many layers are opened. A `.tar.gz` has two.
pub(super) const MAX_DEPTH: usize = 4;
/// For one side of one member, with all its layers.
pub(super) const MAX_MEMBER_BYTES: u64 = 64 << 20;
/// For both sides of all members.
pub const MAX_TOTAL_BYTES: u64 = 512 << 20;
/// For one zip or tar.
pub(super) const MAX_FILES: u64 = 10_000;
/// For one side of one text inside.
pub const MAX_LINES: usize = 1_000_000;

/// Inner layers declare their sizes only once the outer one is open, so their room goes by the packed size.
const SPARE_PER_PACKED_BYTE: u64 = 16;
const MIN_SPARE_BYTES: u64 = 1 << 20;

/// What one side of a member asks to inflate.
#[derive(Clone, Copy, Default)]
struct Request {
    declared: u64,
    /// For inner layers, and for what a gzip stream's last four bytes do not count.
    spare: u64,
    may_nest: bool,
}

impl Request {
    fn of(file: &File) -> Option<Self> {
        let packed = &file.contents;
        let (declared, may_nest) = match format_of(file)? {
            Format::Gzip => (gzip::declared_size(packed), Format::sniff(&gzip::start(packed)).is_some()),
            Format::Zip => (zip::declared_size(packed).unwrap_or(0), true),
            Format::Tar => (packed.len() as u64, true),
        };
        let spare = (SPARE_PER_PACKED_BYTE * packed.len() as u64).max(if may_nest { MIN_SPARE_BYTES } else { 0 });
        Some(Self { declared, spare: spare.min(MAX_MEMBER_BYTES.saturating_sub(declared)), may_nest })
    }
}

/// How many bytes each side of a member may still inflate.
#[derive(Clone, Copy)]
pub(super) struct Rooms {
    pub old: u64,
    pub new: u64,
}

/// The room of each changed member, by its path.
pub(crate) struct Allowances<'a>(HashMap<&'a str, Result<Rooms, Error>>);

impl<'a> Allowances<'a> {
    pub fn new(changes: &[Change<'a>]) -> Self {
        let is_member =
            |change: &&Change| change.contents().0 != change.contents().1 && format_of(change.file()).is_some();
        let mut members: Vec<_> = changes.iter().filter(is_member).collect();
        members.sort_by_key(|change| change.path());

        let (mut allowances, mut granted, mut left) = (HashMap::default(), Vec::new(), MAX_TOTAL_BYTES);
        for change in members {
            let [mut old, new] =
                [change.old(), change.new()].map(|file| file.and_then(Request::of).unwrap_or_default());
            let largest = if change.new().is_some() { new.declared } else { old.declared };
            // An old side that cannot be opened must not hide the new one.
            if old.declared > MAX_MEMBER_BYTES {
                old = Request::default();
            }
            if largest > MAX_MEMBER_BYTES {
                allowances.insert(change.path(), Err(Error::DeclaresTooMuch(ByteSize(largest))));
            } else if old.declared + new.declared > left {
                allowances.insert(change.path(), Err(Error::OverTotal));
            } else {
                left -= old.declared + new.declared;
                granted.push((change.path(), old, new));
            }
        }
        // A plain gzip file hardly ever needs its spare room, so it comes last.
        granted.sort_by_key(|(_, old, new)| !old.may_nest && !new.may_nest);
        for (path, old, new) in granted {
            let [new, old] = [new, old].map(|request| {
                let spare = request.spare.min(left);
                left -= spare;
                request.declared + spare
            });
            allowances.insert(path, Ok(Rooms { old, new }));
        }
        Self(allowances)
    }

    /// `None` if the change is not one of a member's bytes.
    pub(super) fn of(&self, change: Change) -> Option<Result<Rooms, Error>> {
        self.0.get(change.path()).cloned()
    }
}

/// What comparing one side of a member can take, as far as can be told without inflating it.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// The most that is inflated.
    pub bytes: u64,
    /// Whether the review may keep that, which it does only with what differs.
    pub may_be_kept: bool,
}

impl Cost {
    /// `other` is the file at the same path on the other side. `None` if nothing is inflated.
    pub fn of(file: &File, other: Option<&File>) -> Option<Self> {
        let request = Request::of(file).filter(|request| request.declared <= MAX_MEMBER_BYTES)?;
        let is_restamped = other.is_some_and(|other| gzip::differ_only_in_stamp(&file.contents, &other.contents));
        Some(Self { bytes: request.declared + request.spare, may_be_kept: !is_restamped })
    }
}
