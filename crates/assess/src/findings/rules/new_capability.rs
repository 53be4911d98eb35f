//! `new-capability`: a package that never needed processes, the network, `eval` or the whole environment rarely starts to.
//!
//! For example, a string formatter that gains `require("child_process")`.

use std::{collections::BTreeMap, hash::Hash};

use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_analysis::{capabilities::Capability, kinds::EffectKind};
use shipdiff_syntax::module::{Dialect, Sighting};

use crate::effects::listing::NewSite;
use crate::findings::{
    context::{ChangedCode, Context},
    evidence::Evidence,
    finding::Rule,
    place::{Place, also_in},
};

/// Each is a file, with its first use.
type Users<'a> = Vec<(&'a ChangedCode<'a>, Sighting<String>)>;

pub(super) struct NewCapability<'a> {
    capability: Capability,
    /// There is at least one.
    users: Users<'a>,
    /// A call that uses it in the first of those files.
    call: Option<&'a NewSite<'a>>,
}

impl Evidence for NewCapability<'_> {
    const RULE: Rule = Rule::NewCapability;

    fn identity(&self) -> impl Eq + Hash {
        self.capability
    }

    fn place(&self, _: &Context) -> Place {
        let (file, first_use) = &self.users[0];
        self.call.map_or_else(|| file.place(first_use.offset), Place::of_site)
    }

    fn message(&self) -> String {
        let others: Vec<_> = self.users[1..].iter().map(|(file, _)| file.change.path()).collect();
        let also = also_in(&others);
        format!(
            "the package can now {} (`{}`), and could not before{also}",
            self.capability.verb(),
            self.users[0].1.what
        )
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<NewCapability<'a>> {
    if context.is_first_release() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (capability, mut users) in users_of_capabilities(context) {
        if was_there(capability, &users, context) {
            continue;
        }
        // A finding stands at its first file, and drops to `info` if nothing leads to that.
        users.sort_by_key(|(file, _)| context.is_stray(file.change.path()));
        let is_use = |new: &&NewSite| new.site.kind == capability.effect() && new.path == users[0].0.change.path();
        found.push(NewCapability { capability, call: context.effects.sites.iter().find(is_use), users });
    }
    found
}

pub(in crate::findings) fn users_of_capabilities<'a>(context: &'a Context) -> BTreeMap<Capability, Users<'a>> {
    let sites = context.effects.sites.iter();
    let secret_reads = sites.filter(|new| new.site.kind == EffectKind::SecretRead && new.site.detail.is_empty());
    let readers: HashSet<_> = secret_reads.flat_map(|new| new.also_in.iter().copied().chain([new.path])).collect();
    let mut files: Vec<_> = context.code.iter().filter(|file| file.new.dialect != Dialect::PythonStub).collect();
    files.sort_by_key(|file| context.is_test(file.change.path()));
    let capabilities_of = |file: &&ChangedCode| {
        let module = context.new.modules.id(file.change.path(), file.new.dialect.loader());
        module.map(|module| context.new.capabilities_of(module)).unwrap_or_default()
    };
    let found: Vec<_> = files.par_iter().map(capabilities_of).collect();

    let mut users: BTreeMap<Capability, Vec<_>> = BTreeMap::new();
    for (file, capabilities) in files.into_iter().zip(found) {
        for (capability, first_use) in capabilities.iter() {
            // Keeping the environment in a variable, to take one value at a time from it, does not read the whole.
            if *capability != Capability::Environment || readers.contains(file.change.path()) {
                users.entry(*capability).or_default().push((file, first_use.clone()));
            }
        }
    }
    users
}

fn was_there(capability: Capability, users: &Users, context: &Context) -> bool {
    // The old side of a small file that has it now is the cheapest proof.
    let mut files: Vec<_> = users.iter().map(|(file, _)| *file).collect();
    files.sort_by_key(|file| file.new.text.len());
    let mut old_sides = files
        .into_iter()
        .filter_map(|file| context.old.modules.id(&file.change.old()?.path, file.new.dialect.loader()));
    old_sides.any(|module| context.old.capabilities_of(module).contains_key(&capability))
        || context.old.has_capability(capability)
}
