//! `new-host`: whatever is stolen has to be sent somewhere, and a payload has to come from somewhere.
//!
//! For example, `"https://collect.example.com/"` in a package that never named that host.

use std::hash::Hash;

use foldhash::HashSet;
use memchr::memmem::Finder;
use rayon::prelude::*;

use crate::findings::{
    Context, Rule,
    context::ChangedCode,
    evidence::{Evidence, Place},
};

/// Each is searched for in the whole old package.
const MAX_CANDIDATES: usize = 100;

pub(super) struct NewHost<'a> {
    host: &'a str,
    file: &'a ChangedCode<'a>,
    offset: usize,
}

impl Evidence for NewHost<'_> {
    const RULE: Rule = Rule::NewHost;

    fn identity(&self) -> impl Eq + Hash {
        self.host
    }

    fn place(&self, _: &Context) -> Place {
        self.file.place(self.offset)
    }

    fn message(&self) -> String {
        format!("code names the host {}", self.host)
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<NewHost<'a>> {
    let (mut seen, mut candidates) = (HashSet::default(), Vec::new());
    for file in &context.code {
        for sighting in &file.new.program.behaviour.hosts {
            let host = sighting.what.as_str();
            let is_new_to_file = || memchr::memmem::find(file.change.contents().0, host.as_bytes()).is_none();
            if candidates.len() < MAX_CANDIDATES && seen.insert(host) && is_new_to_file() {
                candidates.push(NewHost { host, file, offset: sighting.offset });
            }
        }
    }
    candidates.retain(|candidate| {
        let finder = Finder::new(candidate.host);
        !context.old.files.files().par_iter().any(|file| finder.find(&file.contents).is_some())
    });
    candidates
}
