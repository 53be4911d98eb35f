//! Collects the changes, and lists each once.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::{
    bump::Bump,
    report::{ApiChange, ApiChanges, Breaking, Change, NameKind, Status},
};

const MAX_CHANGES: usize = 30_000;
const MAX_GAPS: usize = 20;
const MAX_ALSO_IN: usize = 50;

#[derive(Default)]
pub(super) struct Listing {
    found: Vec<Found>,
    pub gaps: BTreeSet<String>,
    /// Whether the names of any module were in sight.
    pub has_compared: bool,
    pub imported_as: Vec<String>,
}

struct Found {
    change: ApiChange,
    is_inherited: bool,
}

impl ApiChange {
    pub(super) fn of_module(module: &str, change: Change, breaking: Breaking, detail: impl Into<String>) -> Self {
        Self {
            change,
            breaking,
            module: module.to_owned(),
            name: None,
            kind: NameKind::Module,
            detail: detail.into(),
            before: None,
            after: None,
            path: None,
            line: None,
            also_in: Vec::new(),
            same_as: None,
        }
    }
}

impl Listing {
    pub fn is_full(&self) -> bool {
        self.found.len() >= MAX_CHANGES
    }

    pub fn add(&mut self, change: ApiChange) {
        self.add_member(change, false);
    }

    pub fn add_member(&mut self, change: ApiChange, is_inherited: bool) {
        if self.is_full() {
            self.gaps.insert(format!("there are more than {MAX_CHANGES} changes, and the rest are not listed"));
        } else {
            self.found.push(Found { change, is_inherited });
        }
    }

    pub fn finish(self, old_version: &str, new_version: &str) -> ApiChanges {
        let mut changes = merge(self.found);
        changes.sort_by_cached_key(|change| {
            let name = change.name.clone().unwrap_or_default();
            let is_type = matches!(change.kind, NameKind::Interface | NameKind::Type);
            (change.section(), rank(&change.module), change.change, is_type, name.matches('.').count(), name)
        });
        let mut unchecked: Vec<_> = self.gaps.iter().take(MAX_GAPS).cloned().collect();
        if self.gaps.len() > MAX_GAPS {
            unchecked.push(format!("and {} more like these", self.gaps.len() - MAX_GAPS));
        }
        let status = match (self.has_compared, unchecked.is_empty()) {
            (true, true) => Status::Compared,
            (true, false) => Status::Partial,
            (false, _) => Status::Unavailable,
        };
        if status == Status::Unavailable && unchecked.is_empty() {
            unchecked.push("no module that can be imported is in both releases".to_owned());
        }
        ApiChanges {
            status,
            unchecked,
            bump: Bump::new(old_version, new_version, &changes),
            imported_as: self.imported_as,
            changes,
        }
    }
}

/// The shortest module comes first.
fn rank(module: &str) -> (usize, usize, String) {
    (module.matches(['.', '/']).count(), module.len(), module.to_owned())
}

/// A name stands under its shortest module, and a change under the name that it is written for.
fn merge(mut found: Vec<Found>) -> Vec<ApiChange> {
    found.sort_by_cached_key(|Found { change, is_inherited }| {
        (*is_inherited, rank(&change.module), change.title().matches('.').count(), change.breaking)
    });
    let (mut changes, mut by_name, mut by_definition) =
        (Vec::<ApiChange>::new(), HashMap::default(), HashMap::default());
    for Found { mut change, .. } in found {
        // Builds for `import` and for `require` hold one name in two files.
        let name = (
            change.title().to_owned(),
            change.change,
            change.before.clone(),
            change.after.clone(),
            change.name.is_none().then(|| change.detail.clone()),
        );
        if let Some(&index) = by_name.get(&name) {
            let first: &mut ApiChange = &mut changes[index];
            if first.module != change.module
                && !first.also_in.contains(&change.module)
                && first.also_in.len() < MAX_ALSO_IN
            {
                first.also_in.push(change.module);
            }
            continue;
        }
        if change.line.is_some() {
            let own_name = change.title().rsplit('.').next().unwrap_or_default().to_owned();
            let definition =
                (change.path.clone(), change.line, own_name, change.change, change.breaking, change.after.clone());
            let first: &String = by_definition.entry(definition).or_insert_with(|| change.title().to_owned());
            change.same_as = (first != change.title()).then(|| first.clone());
        }
        by_name.insert(name, changes.len());
        changes.push(change);
    }
    changes
}
