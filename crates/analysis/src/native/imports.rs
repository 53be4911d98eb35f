//! Collects what a binary asks of its loader, within limits.

use std::collections::BTreeSet;

use super::{names, site::Site, symbols};
use crate::kinds::EffectKind;

/// Tables can overlap and names can be shared, so the file's size bounds neither.
const MAX_STEPS: usize = 4_000_000;
const MAX_NAME_BYTES_IN_ALL: usize = 256 << 20;
const MAX_SITES: usize = 2000;
const MAX_NAME_BYTES: usize = 200;

/// Why a binary could not be read to its end.
pub(super) struct Unreadable(pub String);

pub(super) type Result<T = ()> = std::result::Result<T, Unreadable>;

impl From<&str> for Unreadable {
    fn from(reason: &str) -> Self {
        Self(reason.to_owned())
    }
}

impl From<object::Error> for Unreadable {
    fn from(error: object::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<wasmparser::BinaryReaderError> for Unreadable {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        Self(error.message().lines().next().unwrap_or_default().to_owned())
    }
}

#[derive(Default)]
pub(super) struct Imports {
    sites: BTreeSet<Site>,
    has_symbols: bool,
    steps: usize,
    name_bytes: usize,
}

impl Imports {
    /// Counts one entry of a table, and the name that was read for it.
    pub fn step(&mut self, name: &[u8]) -> Result {
        self.steps += 1;
        self.name_bytes += name.len();
        if self.steps > MAX_STEPS || self.name_bytes > MAX_NAME_BYTES_IN_ALL || self.sites.len() > MAX_SITES {
            return Err("its tables are too large".into());
        }
        Ok(())
    }

    pub fn symbol(&mut self, name: &[u8]) -> Result {
        self.has_symbols |= !name.is_empty();
        if let Some((effect, name)) = str::from_utf8(name).ok().and_then(symbols::classify) {
            self.add(effect, name);
        }
        self.step(name)
    }

    pub fn library(&mut self, path: &[u8]) -> Result {
        let text = String::from_utf8_lossy(&path[path.len().saturating_sub(MAX_NAME_BYTES)..]);
        if let Some((effect, name)) = names::library(&text) {
            self.add(effect, &name);
        }
        self.step(path)
    }

    pub fn add(&mut self, effect: EffectKind, name: &str) {
        self.sites.insert(Site { effect, name: name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned() });
    }

    pub fn is_empty(&self) -> bool {
        !self.has_symbols
    }

    pub fn into_sites(self) -> BTreeSet<Site> {
        self.sites
    }
}
