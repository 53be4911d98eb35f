//! `url-dependency`: what comes from git, a URL or a file is no published release, and can change without notice.
//!
//! For example, `"x": "someone/x#main"`, or a shrinkwrap entry that resolves to another host.

use std::{collections::BTreeSet, hash::Hash};

use shipdiff_analysis::manifest::Source;
use shipdiff_archive::Ecosystem;

use crate::findings::{
    context::{Context, Dependency, Side},
    evidence::{Evidence, new_since},
    finding::Rule,
    place::Place,
    shrinkwrap::{self, PATH},
};

pub(super) enum UrlDependency<'a> {
    Declared(&'a Dependency),
    Shrinkwrapped { address: String },
}

impl Evidence for UrlDependency<'_> {
    const RULE: Rule = Rule::UrlDependency;

    fn identity(&self) -> impl Eq + Hash {
        match self {
            Self::Declared(dependency) => (Some(&dependency.name), &dependency.entry.value),
            Self::Shrinkwrapped { address } => (None, address),
        }
    }

    fn place(&self, context: &Context) -> Place {
        match self {
            Self::Declared(dependency) => context.place_of_dependency(dependency),
            Self::Shrinkwrapped { address } => context.place_of(PATH, &[address]),
        }
    }

    fn message(&self) -> String {
        match self {
            Self::Declared(Dependency { name, entry }) => {
                format!("{name} comes from outside the registry: {}", entry.value)
            }
            Self::Shrinkwrapped { address } => format!("the shrinkwrap fetches {address}"),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<UrlDependency<'a>> {
    let mut found = new_since(&declared(&context.old), declared(&context.new));
    if context.ecosystem == Ecosystem::Npm && context.is_changed(PATH) {
        found.extend(foreign_addresses(context).into_iter().map(|address| UrlDependency::Shrinkwrapped { address }));
    }
    found
}

fn declared<'a>(release: &'a Side) -> Vec<UrlDependency<'a>> {
    let elsewhere = release.dependencies.iter().filter(|dependency| dependency.entry.source == Source::Elsewhere);
    elsewhere.map(UrlDependency::Declared).collect()
}

/// The shrinkwrap's new addresses that are on no registry known to serve this package.
fn foreign_addresses(context: &Context) -> Vec<String> {
    // One that cannot be read is `not-analysed`.
    let [old, new] =
        [context.old.files, context.new.files].map(|files| shrinkwrap::addresses(files).unwrap_or_default());
    let configured = context.new.published.registry_hosts.iter().chain(context.new.published.default_hosts);
    let mut hosts: BTreeSet<&str> = configured.map(String::as_str).collect();
    hosts.extend(old.iter().filter_map(|address| registry_host(address)));
    let is_foreign = |address: &&String| registry_host(address).is_none_or(|host| !hosts.contains(host));
    new.difference(&old).filter(is_foreign).cloned().collect()
}

/// The host of an address that has the shape of a registry's tarball.
fn registry_host(address: &str) -> Option<&str> {
    let (host, path) = address.strip_prefix("https://").or(address.strip_prefix("http://"))?.split_once('/')?;
    (path.contains("/-/") && path.ends_with(".tgz")).then_some(host)
}
