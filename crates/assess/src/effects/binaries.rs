//! The effects that changed binaries gain.

use std::collections::BTreeMap;

use rayon::prelude::*;
use shipdiff_analysis::{
    kinds::{EffectKind, When},
    native::Site,
    release::Release,
};
use shipdiff_diff::Change;

use super::effect::Effect;

/// The most telling are kept.
const MAX_EFFECTS: usize = 200;

const MAX_ALSO_IN: usize = 5;

/// The sites of the changed binaries that no binary of the old release has, the most telling first.
pub fn effects_of_binaries(old: &Release, changes: &[Change]) -> Vec<Effect> {
    let changed = changes.par_iter().filter(|change| change.contents().0 != change.contents().1);
    let new: Vec<_> = changed.filter_map(|change| Some((change.path(), old.facts.binary(change.new()?)?))).collect();
    if new.is_empty() {
        return Vec::new();
    }
    let old: Vec<_> = old.files.files().par_iter().filter_map(|file| old.facts.binary(file)).collect();
    let known: foldhash::HashSet<&Site> = old.iter().flat_map(|binary| &binary.sites).collect();
    let was_opaque = !old.is_empty()
        && old.iter().all(|binary| binary.opacity.is_some())
        && new.iter().all(|(_, binary)| binary.opacity.is_none());
    let has_equivalent =
        |site: &Site| site.effect != EffectKind::Address && (was_opaque || old.iter().any(|binary| binary.has(site)));
    let mut paths: BTreeMap<&Site, Vec<&str>> = BTreeMap::new();
    for (path, binary) in &new {
        for site in binary.sites.iter().filter(|site| !known.contains(site) && !has_equivalent(site)) {
            paths.entry(site).or_default().push(path);
        }
    }
    paths.into_iter().take(MAX_EFFECTS).map(|(site, paths)| effect(site, &paths)).collect()
}

pub fn effect(site: &Site, paths: &[&str]) -> Effect {
    let is_address = site.effect == EffectKind::Address;
    Effect {
        effect: site.effect,
        api: if is_address { "string".to_owned() } else { site.name.clone() },
        guessed: false,
        when: When::Call,
        path: paths[0].to_owned(),
        line: None,
        column: None,
        code: String::new(),
        detail: if is_address { vec![site.name.clone()] } else { Vec::new() },
        also_in: paths[1..].iter().take(MAX_ALSO_IN).map(|&path| path.to_owned()).collect(),
        fed_by: None,
        reached_by: Vec::new(),
        url: None,
    }
}
