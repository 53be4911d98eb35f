//! What one binary imports and names.

use std::collections::BTreeSet;

use super::{
    addresses, elf,
    format::Format,
    imports::{Imports, Unreadable},
    macho, pe,
    site::Site,
    symbols::are_equivalent,
    wasm,
};
use crate::kinds::EffectKind;

/// Why a binary's sites say little about what it does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, thiserror::Error)]
pub enum Opacity {
    #[error("statically linked, so imports say nothing")]
    Static,
    #[error("built by Go, which calls the system without imports")]
    Go,
    #[error("{}, whose imports are not read", .0.describe())]
    Unsupported(Format),
    #[error("not parsed: {0}")]
    Unparsed(String),
}

pub struct Binary {
    pub format: Format,
    pub sites: BTreeSet<Site>,
    pub opacity: Option<Opacity>,
}

impl Binary {
    pub fn read(format: Format, bytes: &[u8]) -> Self {
        let mut imports = Imports::default();
        let outcome = match format {
            Format::Elf => Some(elf::read(bytes, &mut imports)),
            Format::MachO => Some(macho::read(bytes, &mut imports)),
            Format::UniversalMachO => Some(macho::read_universal(bytes, &mut imports)),
            Format::Pe => Some(pe::read(bytes, &mut imports)),
            Format::Wasm => Some(wasm::read(bytes, &mut imports)),
            Format::JavaClass | Format::StaticLibrary | Format::CompiledPython => None,
        };
        let is_go = || memchr::memmem::find(bytes, b"\xff Go buildinf:").is_some();
        let is_static = imports.is_empty();
        let mut sites = imports.into_sites();
        let opacity = match outcome.map(|outcome| outcome.and(addresses::collect(bytes, &mut sites))) {
            None => Some(Opacity::Unsupported(format)),
            Some(Err(Unreadable(reason))) => Some(Opacity::Unparsed(reason)),
            // A module has no way to the world but its imports.
            Some(Ok(())) if format == Format::Wasm => None,
            Some(Ok(())) if is_static => Some(Opacity::Static),
            Some(Ok(())) => (format == Format::Elf && is_go()).then_some(Opacity::Go),
        };
        Self { format, sites, opacity }
    }

    /// Whether it has this site, or imports a function that does the same.
    pub fn has(&self, site: &Site) -> bool {
        let is_equivalent = |own: &Site| own.effect == site.effect && are_equivalent(&own.name, &site.name);
        self.sites.contains(site) || (site.effect != EffectKind::Address && self.sites.iter().any(is_equivalent))
    }

    /// Whether an address in it could be more than text.
    pub fn may_connect(&self) -> bool {
        let connects = |site: &Site| matches!(site.effect, EffectKind::Network | EffectKind::Process);
        self.opacity.is_some() || self.sites.iter().any(connects)
    }
}
