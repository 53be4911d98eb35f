//! `entry-point`: pointing an entry at another file changes what runs without changing any code.
//!
//! For example, `"main": "index.js"` becoming `"main": "test/stub.js"`.

use std::hash::Hash;

use crate::{
    findings::{
        Context, Rule,
        evidence::{Evidence, Place},
    },
    manifest::Field,
};

pub(super) struct EntryPoints<'a> {
    /// There is at least one.
    names: Vec<&'a str>,
}

impl Evidence for EntryPoints<'_> {
    const RULE: Rule = Rule::EntryPoint;

    fn identity(&self) -> impl Eq + Hash {
        &self.names
    }

    fn place(&self, context: &Context) -> Place {
        let first = self.names[0];
        let entry = [&context.new, &context.old].into_iter().find_map(|it| it.manifest.get(Field::EntryPoint, first));
        let words: Vec<_> = first.split(' ').collect();
        entry.map(|entry| context.place_of(&entry.path, &words)).unwrap_or_default()
    }

    fn message(&self) -> String {
        format!("entry points change: {}", self.names.join(", "))
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<EntryPoints<'a>> {
    let changed = context.manifest_changes.iter().filter(|change| change.field == Field::EntryPoint);
    let names: Vec<_> = changed.map(|change| change.name.as_str()).collect();
    if names.is_empty() { Vec::new() } else { vec![EntryPoints { names }] }
}
