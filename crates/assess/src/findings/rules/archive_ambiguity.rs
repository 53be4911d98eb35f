//! `archive-ambiguity`: tools that disagree on an archive's contents let a scanner see one package and the installer
//! another.
//!
//! For example, a file that stands after a single zero block, where most tar readers stop and npm reads on.

use std::hash::Hash;

use shipdiff_archive::{Oddity, Snapshot};

use crate::findings::{
    context::Context,
    evidence::Evidence,
    finding::{Rule, Severity},
    place::Place,
};

pub(super) struct ArchiveAmbiguity<'a> {
    oddity: &'a Oddity,
    /// The file that its entry is installed as.
    installed: Option<&'a str>,
}

impl Evidence for ArchiveAmbiguity<'_> {
    const RULE: Rule = Rule::ArchiveAmbiguity;

    fn identity(&self) -> impl Eq + Hash {
        (&self.oddity.path, &self.oddity.message)
    }

    fn severity(&self) -> Severity {
        if self.oddity.ambiguous { Severity::High } else { Severity::Info }
    }

    fn place(&self, _: &Context) -> Place {
        self.installed.map(Place::file).unwrap_or_default()
    }

    fn message(&self) -> String {
        match (&self.oddity.path, self.installed) {
            (Some(entry), None) => format!("{entry}: {}", self.oddity.message),
            _ => self.oddity.message.clone(),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<ArchiveAmbiguity<'a>> {
    let mut found = Vec::new();
    for oddity in context.new.files.oddities() {
        let installed = installed_path(oddity, context.new.files);
        // The same oddity can hide other bytes than it did before, unless its file is known to be unchanged.
        let may_hide_more = oddity.ambiguous && installed.is_none_or(|path| context.is_changed(path));
        if may_hide_more || !context.old.files.oddities().contains(oddity) {
            found.push(ArchiveAmbiguity { oddity, installed });
        }
    }
    found
}

/// An oddity names its entry as the archive does, which may be with the top folder.
fn installed_path<'a>(oddity: &'a Oddity, package: &Snapshot) -> Option<&'a str> {
    let entry = oddity.path.as_deref()?;
    let below_top = entry.split_once('/').map(|(_, rest)| rest);
    [Some(entry), below_top].into_iter().flatten().find(|path| package.file(path).is_some())
}
