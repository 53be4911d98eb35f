//! `new-capability`: a package that never needed processes, the network, `eval` or the whole environment rarely starts to.
//!
//! For example, a string formatter that gains `require("child_process")`.

use std::{collections::BTreeMap, hash::Hash};

use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_analysis::{capabilities::Capability, kinds::EffectKind};
use shipdiff_syntax::module::Sighting;

use crate::findings::{
    context::{ChangedCode, Context},
    evidence::Evidence,
    finding::Rule,
    place::{Place, also_in},
};

pub(super) struct NewCapability<'a> {
    capability: Capability,
    /// There is at least one. Each is a file, with its first use.
    users: Vec<(&'a ChangedCode<'a>, Sighting<String>)>,
}

impl Evidence for NewCapability<'_> {
    const RULE: Rule = Rule::NewCapability;

    fn identity(&self) -> impl Eq + Hash {
        self.capability
    }

    fn place(&self, _: &Context) -> Place {
        let (file, first_use) = &self.users[0];
        file.place(first_use.offset)
    }

    fn message(&self) -> String {
        let what = match self.capability {
            Capability::Processes => "starts processes",
            Capability::Network => "uses the network",
            Capability::Eval => "evaluates strings as code",
            Capability::Environment => "reads the whole environment",
        };
        let others: Vec<_> = self.users[1..].iter().map(|(file, _)| file.change.path()).collect();
        let also = also_in(&others);
        format!("the package now {what} (`{}`), and did not before{also}", self.users[0].1.what)
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<NewCapability<'a>> {
    let sites = context.effects.sites.iter();
    let secret_reads = sites.filter(|new| new.site.kind == EffectKind::SecretRead && new.site.detail.is_empty());
    let readers: HashSet<_> = secret_reads.flat_map(|new| new.also_in.iter().copied().chain([new.path])).collect();
    // A finding stands at its first file, and drops to `info` if that is a test.
    let mut files: Vec<_> = context.code.iter().collect();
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
    let found = users.into_iter().map(|(capability, users)| NewCapability { capability, users });
    found.filter(|new| !was_there(new, context)).collect()
}

fn was_there(NewCapability { capability, users }: &NewCapability, context: &Context) -> bool {
    // The old side of a small file that has it now is the cheapest proof.
    let mut files: Vec<_> = users.iter().map(|(file, _)| *file).collect();
    files.sort_by_key(|file| file.new.text.len());
    let mut old_sides = files
        .into_iter()
        .filter_map(|file| context.old.modules.id(&file.change.old()?.path, file.new.dialect.loader()));
    old_sides.any(|module| context.old.capabilities_of(module).contains_key(capability))
        || context.old.has_capability(*capability)
}
