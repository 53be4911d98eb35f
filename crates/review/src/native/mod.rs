//! What a native binary can do, as far as its tables and strings tell.
//!
//! Machine code is never read, so this is a lower bound: a system call needs no import.

mod addresses;
mod elf;
mod format;
mod imports;
mod macho;
mod names;
mod pe;
mod symbols;
mod wasm;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use shipdiff_diff::Change;

use self::imports::{Imports, Unreadable};
pub(crate) use self::{
    format::{Format, format_of},
    names::stable_name,
};
use crate::{
    Subject,
    effects::{Effect, EffectKind, When},
    facts::Facts,
};

/// The most telling are kept.
const MAX_EFFECTS: usize = 200;
const MAX_ALSO_IN: usize = 5;

/// An imported symbol, a linked library or an embedded address.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Site {
    pub effect: EffectKind,
    /// Without what a rebuild changes, such as a library's version.
    pub name: String,
}

/// Why a binary's sites say little about what it does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, thiserror::Error)]
pub(crate) enum Opacity {
    #[error("statically linked, so imports say nothing")]
    Static,
    #[error("built by Go, which calls the system without imports")]
    Go,
    #[error("{}, whose imports are not read", .0.describe())]
    Unsupported(Format),
    #[error("not parsed: {0}")]
    Unparsed(String),
}

pub(crate) struct Binary {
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

    /// Whether an address in it could be more than text.
    pub fn may_connect(&self) -> bool {
        let connects = |site: &Site| matches!(site.effect, EffectKind::Network | EffectKind::Process);
        self.opacity.is_some() || self.sites.iter().any(connects)
    }
}

/// The sites of the changed binaries that no binary of the old release has, the most telling first.
pub(crate) fn new_effects(subject: &Subject, changes: &[Change], facts: &Facts) -> Vec<Effect> {
    let changed = changes.par_iter().filter(|change| change.contents().0 != change.contents().1);
    let new: Vec<_> = changed.filter_map(|change| Some((change.path(), facts.binary(change.new()?)?))).collect();
    if new.is_empty() {
        return Vec::new();
    }
    let old: Vec<_> = subject.old.files().par_iter().filter_map(|file| facts.binary(file)).collect();
    let known: foldhash::HashSet<&Site> = old.iter().flat_map(|binary| &binary.sites).collect();
    let mut paths: BTreeMap<&Site, Vec<&str>> = BTreeMap::new();
    for (path, binary) in &new {
        for site in binary.sites.iter().filter(|site| !known.contains(site)) {
            paths.entry(site).or_default().push(path);
        }
    }
    paths.into_iter().take(MAX_EFFECTS).map(|(site, paths)| effect(site, &paths)).collect()
}

fn effect(site: &Site, paths: &[&str]) -> Effect {
    let is_address = site.effect == EffectKind::Address;
    Effect {
        effect: site.effect,
        api: if is_address { "string".to_owned() } else { site.name.clone() },
        when: When::Call,
        path: paths[0].to_owned(),
        line: None,
        code: String::new(),
        detail: if is_address { vec![site.name.clone()] } else { Vec::new() },
        also_in: paths[1..].iter().take(MAX_ALSO_IN).map(|&path| path.to_owned()).collect(),
    }
}

#[cfg(test)]
mod tests;
