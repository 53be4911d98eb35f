use foldhash::HashSet;
use memchr::memmem::Finder;
use rayon::prelude::*;

use super::{Case, Code, Finding, Rule};

/// Each is searched for in the whole old package.
const MOST_CANDIDATES: usize = 100;

pub(super) fn check(case: &Case, code: &[Code]) -> Vec<Finding> {
    let mut seen = HashSet::default();
    let named = code.iter().flat_map(|file| file.new.behaviour.hosts.iter().map(move |host| (file, host)));
    let new_to_file = named.filter(|(file, host)| {
        seen.insert(&host.text) && memchr::memmem::find(file.change.contents().0, host.text.as_bytes()).is_none()
    });
    let new_to_package = new_to_file.take(MOST_CANDIDATES).filter(|(_, host)| {
        let finder = Finder::new(&host.text);
        !case.old.files.files().par_iter().any(|it| finder.find(&it.contents).is_some())
    });
    new_to_package
        .map(|(file, host)| file.finding(Rule::NewHost, format!("code names the host {}", host.text), host.offset))
        .collect()
}
