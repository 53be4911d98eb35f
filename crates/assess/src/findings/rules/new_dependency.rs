//! `new-dependency`: a dependency is more code that gets installed, and that this comparison does not show.
//!
//! For example, `"x": "^1.0.0"` being added, or becoming `"x": "npm:y@1"`.

use std::hash::Hash;

use shipdiff_analysis::manifest::Source;

use crate::findings::{
    context::{Context, Dependency, Side},
    evidence::{Evidence, new_since},
    finding::{Rule, Severity},
    place::Place,
    topic::Topic,
};

pub(super) struct NewDependency<'a> {
    dependency: &'a Dependency,
    /// The package that is installed, which differs from the dependency's name for an alias.
    package: &'a str,
    /// For a first release, the names of all its dependencies.
    all: Vec<&'a str>,
}

impl Evidence for NewDependency<'_> {
    const RULE: Rule = Rule::NewDependency;

    fn identity(&self) -> impl Eq + Hash {
        (&self.dependency.name, self.package)
    }

    fn severity(&self) -> Severity {
        if self.all.is_empty() { Severity::Medium } else { Severity::Info }
    }

    fn place(&self, context: &Context) -> Place {
        context.place_of_dependency(self.dependency)
    }

    fn topic(&self) -> Option<Topic> {
        let is_plain = self.all.is_empty() && self.dependency.name == self.package;
        is_plain.then(|| Topic::Dependency { name: self.package.to_owned() })
    }

    fn message(&self) -> String {
        let Dependency { name, entry } = self.dependency;
        let range = if entry.value.is_empty() { "any version" } else { &entry.value };
        if !self.all.is_empty() {
            format!("it depends on {}", self.all.join(", "))
        } else if name == self.package {
            format!("{name} is a new dependency ({range})")
        } else {
            format!("{name} is now an alias of {} ({range})", self.package)
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<NewDependency<'a>> {
    let mut added = new_since(&from_registry(&context.old), from_registry(&context.new));
    // Against the empty package every dependency is new, which is one fact and not many.
    if context.is_first_release() && !added.is_empty() {
        let mut all: Vec<_> = added.iter().map(|added| added.dependency.name.as_str()).collect();
        all.dedup();
        return vec![NewDependency { all, ..added.swap_remove(0) }];
    }
    added
}

fn from_registry<'a>(release: &'a Side) -> Vec<NewDependency<'a>> {
    let mut found = Vec::new();
    for dependency in &release.dependencies {
        if let Source::Registry { name, .. } = &dependency.entry.source {
            found.push(NewDependency { dependency, package: name, all: Vec::new() });
        }
    }
    found
}
