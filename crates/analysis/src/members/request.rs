//! What a member asks to inflate, as far as can be told without doing so.

use shipdiff_archive::File;

use super::{
    gzip,
    limits::MAX_MEMBER_BYTES,
    parts::{Format, member_format},
    zip,
};
/// Inner layers declare their sizes only once the outer one is open, so their room goes by the packed size.
const SPARE_PER_PACKED_BYTE: u64 = 16;

const MIN_SPARE_BYTES: u64 = 1 << 20;

/// What one side of a member asks to inflate.
#[derive(Clone, Copy, Default)]
pub struct Request {
    pub declared: u64,
    /// For inner layers, and for what a gzip stream's last four bytes do not count.
    pub spare: u64,
    pub may_nest: bool,
}

impl Request {
    pub fn of(file: &File) -> Option<Self> {
        let packed = &file.contents;
        let (declared, may_nest) = match member_format(file)? {
            Format::Gzip => (gzip::declared_size(packed), Format::sniff(&gzip::start(packed)).is_some()),
            Format::Zip => (zip::declared_size(packed).unwrap_or(0), true),
            Format::Tar => (packed.len() as u64, true),
        };
        let spare = (SPARE_PER_PACKED_BYTE * packed.len() as u64).max(if may_nest { MIN_SPARE_BYTES } else { 0 });
        Some(Self { declared, spare: spare.min(MAX_MEMBER_BYTES.saturating_sub(declared)), may_nest })
    }
}
