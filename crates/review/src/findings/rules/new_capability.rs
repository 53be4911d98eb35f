//! `new-capability`: a package that never needed processes, the network, `eval` or the whole environment rarely starts to.
//!
//! For example, a string formatter that gains `require("child_process")`.

use std::{collections::BTreeMap, hash::Hash};

use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_archive::File;

use crate::{
    effects::EffectKind,
    findings::{
        Context, Rule,
        context::ChangedCode,
        evidence::{Evidence, Place},
    },
    program::{
        Detail,
        behaviour::{Capability, Sighting},
    },
};

/// How many old files are looked at between two checks of whether any capability is still in question.
const LIKELY_BATCH: usize = 2;
const BATCH: usize = 256;

pub(super) struct NewCapability<'a> {
    capability: Capability,
    /// There is at least one.
    users: Vec<&'a ChangedCode<'a>>,
}

impl NewCapability<'_> {
    fn first_use(&self) -> &Sighting<String> {
        &self.users[0].new.program.behaviour.capabilities[&self.capability]
    }
}

impl Evidence for NewCapability<'_> {
    const RULE: Rule = Rule::NewCapability;

    fn identity(&self) -> impl Eq + Hash {
        self.capability
    }

    fn place(&self, _: &Context) -> Place {
        self.users[0].place(self.first_use().offset)
    }

    fn message(&self) -> String {
        let what = match self.capability {
            Capability::Processes => "starts processes",
            Capability::Network => "uses the network",
            Capability::Eval => "evaluates strings as code",
            Capability::Environment => "reads the whole environment",
        };
        let others: Vec<_> = self.users[1..].iter().map(|file| file.change.path()).collect();
        let also = if others.is_empty() { String::new() } else { format!("; also in {}", others.join(", ")) };
        format!("the package now {what} (`{}`), and did not before{also}", self.first_use().what)
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<NewCapability<'a>> {
    let mut users: BTreeMap<Capability, Vec<&ChangedCode>> = BTreeMap::new();
    let secret_reads = context
        .effects
        .sites
        .iter()
        .filter(|new| new.site.kind == EffectKind::SecretRead && new.site.detail.is_empty());
    let readers: HashSet<_> = secret_reads.flat_map(|new| new.also_in.iter().copied().chain([new.path])).collect();
    // A finding stands at its first file, and drops to `info` if that is a test.
    let (tests, others): (Vec<_>, Vec<_>) = context.code.iter().partition(|file| context.is_test(file.change.path()));
    for file in others.into_iter().chain(tests) {
        let capabilities = file.new.program.behaviour.capabilities.keys();
        // Keeping the environment in a variable, to take one value at a time from it, does not read the whole.
        for capability in capabilities
            .filter(|capability| **capability != Capability::Environment || readers.contains(file.change.path()))
        {
            users.entry(*capability).or_default().push(file);
        }
    }
    if users.is_empty() {
        return Vec::new();
    }
    // The old side of a small file that has it now is the cheapest proof that it is not new.
    let mut likeliest: Vec<&File> = users.values().flatten().filter_map(|file| file.change.old()).collect();
    likeliest.sort_by_key(|file| (file.contents.len(), &file.path));
    likeliest.dedup_by_key(|file| &file.path);
    let mut others: Vec<&File> = context.old.files.files().iter().collect();
    others.sort_by_key(|file| file.contents.len());
    for batch in likeliest.chunks(LIKELY_BATCH).chain(others.chunks(BATCH)) {
        let in_question: Vec<_> = users.keys().copied().collect();
        if in_question.is_empty() {
            break;
        }
        let had: Vec<_> = batch.par_iter().flat_map_iter(|file| capabilities_of(file, &in_question, context)).collect();
        users.retain(|capability, _| !had.contains(capability));
    }
    users.into_iter().map(|(capability, users)| NewCapability { capability, users }).collect()
}

fn capabilities_of(file: &File, in_question: &[Capability], context: &Context) -> Vec<Capability> {
    let holds = |hint: &&str| memchr::memmem::find(&file.contents, hint.as_bytes()).is_some();
    if !in_question.iter().any(|capability| hints(*capability).iter().any(holds)) {
        return Vec::new();
    }
    let code = context.facts.code(file, Detail::default()).ok().flatten();
    code.map(|code| code.program.behaviour.capabilities.keys().copied().collect()).unwrap_or_default()
}

/// An old file is parsed only if it holds one of these. Missing a disguised use there only raises the finding again.
fn hints(capability: Capability) -> &'static [&'static str] {
    match capability {
        Capability::Processes => {
            &["child_process", "cluster", "subprocess", "system", "popen", "exec", "spawn", "pty", "Deno", "Bun"]
        }
        Capability::Network => {
            &["http", "net", "tls", "dgram", "dns", "fetch", "XMLHttp", "ocket", "EventSource", "Beacon", "lib"]
        }
        Capability::Eval => &["eval", "Function(", "vm", "exec"],
        Capability::Environment => &["env"],
    }
}
