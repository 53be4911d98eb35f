use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

use crate::Error;

/// How large one side of a comparison may be.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub packed: ByteSize,
    pub unpacked: ByteSize,
    pub files: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { packed: ByteSize(256 << 20), unpacked: ByteSize(768 << 20), files: 200_000 }
    }
}

impl Limits {
    pub fn check_packed(&self, bytes: u64) -> Result<(), Error> {
        within(bytes, self.packed.0, Limit::Packed(self.packed))
    }

    pub fn check_unpacked(&self, bytes: u64) -> Result<(), Error> {
        within(bytes, self.unpacked.0, Limit::Unpacked(self.unpacked))
    }

    pub fn check_files(&self, count: usize) -> Result<(), Error> {
        within(count as u64, self.files, Limit::Files(self.files))
    }
}

fn within(value: u64, most: u64, limit: Limit) -> Result<(), Error> {
    if value > most { Err(Error::OverLimit(limit)) } else { Ok(()) }
}

/// The limit that an archive went over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Packed(ByteSize),
    Unpacked(ByteSize),
    Files(u64),
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Packed(size) => write!(f, "{size} packed"),
            Self::Unpacked(size) => write!(f, "{size} unpacked"),
            Self::Files(count) => write!(f, "{count} files"),
        }
    }
}

/// A number of bytes, written as `1024`, `64KiB` or `2 GB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ByteSize(pub u64);

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")].into_iter().find(|(unit, _)| self.0 >= *unit) {
            Some((unit, name)) if self.0.is_multiple_of(unit) => write!(f, "{} {name}", self.0 / unit),
            Some((unit, name)) => write!(f, "{:.1} {name}", self.0 as f64 / unit as f64),
            None => write!(f, "{} B", self.0),
        }
    }
}

impl FromStr for ByteSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let unit: Option<u64> = match unit.trim().to_ascii_lowercase().as_str() {
            "" | "b" => Some(1),
            "k" | "kib" => Some(1 << 10),
            "m" | "mib" => Some(1 << 20),
            "g" | "gib" => Some(1 << 30),
            "kb" => Some(1_000),
            "mb" => Some(1_000_000),
            "gb" => Some(1_000_000_000),
            _ => None,
        };
        let bytes = unit.and_then(|unit| unit.checked_mul(digits.parse().ok()?));
        bytes.map(Self).ok_or_else(|| format!("`{text}` is not a size such as 1048576, 512KiB or 2GiB"))
    }
}
