//! What differs between the old and the new lockfiles of an update, taken together.
//!
//! A package that only moves from one lockfile to another has not changed. One that takes the place of another version,
//! in its lockfile or for a workspace, has, even if some other part of the project had that version before.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use shipdiff_model::{PackageId, Version, platform::Machines};

use crate::{
    Change, Concern, LockStatus, Locked, Lockfile, Source,
    identity::{self, Bytes, Identity},
    lockfile::Tool,
    pairing::{self, Baselines, Pair},
    pinned::{ArchiveVersions, Key, Pinned, find},
    terms::{self, Widening},
};

/// The versions of one package, by the index of their lockfile.
type Holdings<'a> = BTreeMap<usize, Vec<Pinned<'a>>>;

/// `predecessors` gives for each new lockfile the index of the old one that it continues.
pub fn changes(old: &[Lockfile], new: &[Lockfile], predecessors: &[Option<usize>], machines: &Machines) -> Vec<Change> {
    let archives = ArchiveVersions::new(old.iter().chain(new));
    let mut packages: BTreeMap<&PackageId, [Holdings; 2]> = BTreeMap::new();
    for (side, lockfiles) in [old, new].into_iter().enumerate() {
        for (index, lockfile) in lockfiles.iter().enumerate() {
            for (package, versions) in Pinned::all(lockfile, &archives, machines) {
                packages.entry(package).or_default()[side].insert(index, versions);
            }
        }
    }
    let old_names = old.iter().flat_map(|lockfile| &lockfile.entries).map(|entry| &*entry.package.name).collect();
    let mut changes = Vec::new();
    for [old, new] in packages.values() {
        let mut comparison = Comparison::new(old, new, predecessors, &old_names, machines);
        for (index, versions) in new {
            comparison.compare_lockfile(predecessors[*index], versions);
        }
        changes.extend(comparison.finish(new.is_empty()));
    }
    changes
}

/// Of one package.
struct Comparison<'p, 'a> {
    old: &'p Holdings<'a>,
    /// Each old version, with its copy in every lockfile.
    known: BTreeMap<&'p Key<'a>, Vec<&'p Pinned<'a>>>,
    /// The old versions that their own lockfile has lost.
    moved_out: BTreeSet<&'p Key<'a>>,
    /// The old versions that no lockfile has any more.
    gone: Vec<&'p Pinned<'a>>,
    /// Those that something took the place of.
    replaced: BTreeSet<&'p Key<'a>>,
    old_aliases: BTreeSet<&'p String>,
    old_names: &'p BTreeSet<&'a str>,
    machines: &'p Machines,
    changes: Vec<Change>,
}

impl<'p, 'a> Comparison<'p, 'a> {
    fn new(
        old: &'p Holdings<'a>,
        new: &'p Holdings<'a>,
        predecessors: &[Option<usize>],
        old_names: &'p BTreeSet<&'a str>,
        machines: &'p Machines,
    ) -> Self {
        let successors: BTreeMap<_, _> =
            new.iter().filter_map(|(index, versions)| Some((predecessors[*index]?, versions))).collect();
        let (mut known, mut moved_out) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for (index, versions) in old {
            for pinned in versions {
                known.entry(&pinned.key).or_default().push(pinned);
                if successors.get(index).and_then(|versions| find(versions, &pinned.key)).is_none() {
                    moved_out.insert(&pinned.key);
                }
            }
        }
        let kept: BTreeSet<_> = new.values().flatten().map(|pinned| &pinned.key).collect();
        let gone = known.iter().filter(|(key, _)| !kept.contains(**key)).map(|(_, copies)| copies[0]).collect();
        let old_aliases = old.values().flatten().flat_map(|pinned| &pinned.role.aliases).collect();
        let (replaced, changes) = (BTreeSet::new(), Vec::new());
        Self { old, known, moved_out, gone, replaced, old_aliases, old_names, machines, changes }
    }

    fn compare_lockfile(&mut self, predecessor: Option<usize>, after: &'p [Pinned<'a>]) {
        let before = predecessor.and_then(|index| self.old.get(&index)).map_or(&[][..], Vec::as_slice);
        let mut arrived = Vec::new();
        for pinned in after {
            match find(before, &pinned.key).filter(|twin| twin.can_precede(pinned)) {
                Some(twin) => self.compare_copies(&[twin], pinned),
                None => arrived.push(pinned),
            }
        }

        // The project's own code meets a direct dependency, so that move counts even if the lockfile had both versions.
        let direct = pairing::by_dependent(before, after, |pinned| pinned.role.wanted_by.iter());
        self.replace(direct, &mut arrived);
        let mut indirect = pairing::by_dependent(before, after, |pinned| pinned.role.via.iter());
        // Dependents go by name alone. Where the old version stays, one of several may only seem to have moved.
        indirect.retain(|(old, new)| find(after, &old.key).is_none() || !self.known.contains_key(&new.key));
        let mut unpaired: BTreeSet<_> = arrived.iter().map(|pinned| &pinned.key).collect();
        // Of several that moved to one version, the nearest stands for all.
        indirect.sort_by(|(a, _), (b, _)| b.key.cmp(&a.key));
        indirect.retain(|(_, new)| unpaired.remove(&new.key));
        self.replace(indirect, &mut arrived);

        let has_left = |pinned: &&Pinned<'a>| find(after, &pinned.key).is_none();
        let left: Vec<_> = before.iter().filter(has_left).collect();
        match (before, after, &left[..], &arrived[..]) {
            // The only build gives way to another, as `2.2.0` to `2.2.0+cpu`.
            ([_], [_], &[old], &[new]) if old.can_precede(new) => self.replace(vec![(old, new)], &mut arrived),
            _ => {
                let left = self.not_replaced(left, after);
                self.replace(pairing::by_version(&left, &arrived), &mut arrived);
            }
        }

        arrived.retain(|pinned| !self.compare_with_other_lockfiles(pinned, predecessor.is_some()));
        let gone_elsewhere = self.gone.iter().copied().filter(|pinned| find(before, &pinned.key).is_none());
        self.replace(pairing::by_version(&Vec::from_iter(gone_elsewhere), &arrived), &mut arrived);
        if !arrived.is_empty() {
            let here = Baselines::new(before.iter());
            let anywhere = Baselines::new(self.known.values().map(|copies| copies[0]));
            for pinned in arrived {
                self.add(pinned, here.nearest(pinned).or_else(|| anywhere.nearest(pinned)));
            }
        }
    }

    /// Those of `left` that no change of this lockfile starts from yet.
    fn not_replaced(&self, mut left: Vec<&'p Pinned<'a>>, after: &[Pinned]) -> Vec<&'p Pinned<'a>> {
        let here = self.changes.iter().rev().take_while(|change| change.lockfile == after[0].lockfile.path);
        let taken: BTreeSet<_> = here.filter_map(|change| change.from.as_ref().map(Arc::as_ptr)).collect();
        left.retain(|pinned| !taken.contains(&Arc::as_ptr(pinned.entries[0])));
        left
    }

    /// Whether another of the old lockfiles has this version.
    fn compare_with_other_lockfiles(&mut self, new: &Pinned<'a>, has_predecessor: bool) -> bool {
        // A range or an option pins no bytes, so having it in one lockfile says nothing of what it does in another.
        let is_loose = matches!(new.key, Key::Unpublished(Bytes::Located { .. }));
        if is_loose && has_predecessor && !self.moved_out.contains(&new.key) {
            return false;
        }
        let copies = self.known.get(&new.key).into_iter().flatten();
        let copies: Vec<_> = copies.copied().filter(|old| old.can_precede(new)).collect();
        if !copies.is_empty() {
            self.compare_copies(&copies, new);
        }
        !copies.is_empty()
    }

    /// Reports each pair once, and takes its new version out of `arrived`.
    fn replace(&mut self, pairs: Vec<Pair<'p, 'a>>, arrived: &mut Vec<&'p Pinned<'a>>) {
        let pairs: BTreeMap<_, _> = pairs.into_iter().map(|(old, new)| ((&new.key, &old.key), (old, new))).collect();
        let paired: BTreeSet<_> = pairs.keys().map(|(new, _)| *new).collect();
        arrived.retain(|pinned| !paired.contains(&pinned.key));
        for (old, new) in pairs.into_values() {
            self.replaced.insert(&old.key);
            for entry in distinct(&new.entries).into_values() {
                let status = status_of(old.entries[0], entry);
                let mut change = self.change(status, Some((old, old.entries[0])), new, entry);
                change.claims = terms::gained_claims(&[old], new);
                self.changes.push(change);
            }
        }
    }

    fn add(&mut self, new: &Pinned<'a>, nearest: Option<&Pinned<'a>>) {
        for entry in distinct(&new.entries).into_values() {
            let mut change = self.change(LockStatus::Added, None, new, entry);
            change.nearest = nearest.map(|pinned| pinned.entries[0].clone());
            change.could_build = nearest.is_some_and(Pinned::may_build);
            change.claims = terms::gained_claims(&[], new);
            self.changes.push(change);
        }
    }

    /// Compares the copies of a version that both sides have.
    fn compare_copies(&mut self, old: &[&Pinned<'a>], new: &Pinned<'a>) {
        let widening = terms::widening(old, new, self.machines);
        if widening == Widening::AsIfAdded {
            self.add(new, None);
        }
        let old_entries: Vec<_> = old.iter().flat_map(|pinned| pinned.entries.iter().copied()).collect();
        let (before, after) = (distinct(&old_entries), distinct(&new.entries));
        let mut lost = before.iter().filter(|(identity, _)| !after.contains_key(identity)).map(|(_, entry)| *entry);
        let mut found = Vec::new();
        for (identity, entry) in &after {
            let twin = before.get(identity).copied().or_else(|| lost.next()).unwrap_or(old_entries[0]);
            if !self.installs_nothing_new(twin, entry) {
                found.push(self.change(LockStatus::Changed, Some((old[0], twin)), new, entry));
            }
        }

        let has_other_bytes = !found.is_empty();
        let mut change = found.pop().unwrap_or_else(|| {
            let (identity, entry) = after.first_key_value().expect("a version has an entry");
            let twin = before.get(identity).copied().unwrap_or(old_entries[0]);
            let mut change = self.change(LockStatus::Changed, Some((old[0], twin)), new, entry);
            change.concerns.retain(|concern| matches!(concern, Concern::StandsIn(_)));
            change
        });
        // npm acts on its lockfile alone, so between two of its lockfiles a gain is real, whatever the manifest says.
        let claims = terms::gained_claims(old, new);
        if new.lockfile.tool == Some(Tool::Npm) && old.iter().all(|pinned| pinned.lockfile.tool == Some(Tool::Npm)) {
            change.concerns.extend(claims.into_iter().map(Concern::Claimed));
        } else if new.entries[0].source.is_registry() {
            change.claims = claims;
        }
        if widening == Widening::MoreMachines {
            change.remarks.push("its marker widens, so more machines install it".into());
        }
        let extras = terms::gained_extras(old, new);
        change.remarks.extend(extras.iter().map(|extra| format!("it is now asked for with the extra `{extra}`")));
        let may_now_build = change.may_build && !change.could_build;
        let may_pick_another = may_now_build || terms::renames_a_file(old, new, self.machines);
        let has_news = !(change.concerns.is_empty() && change.claims.is_empty() && change.remarks.is_empty());
        if has_other_bytes || has_news || (may_pick_another && new.entries[0].source.is_registry()) {
            found.push(change);
        }
        self.changes.extend(found);
    }

    fn installs_nothing_new(&self, old: &Locked, new: &Locked) -> bool {
        if matches!(new.source, Source::Unread(_)) || !identity::has_same_patch(old, new) {
            return false;
        }
        if Bytes::of(old) == Bytes::of(new) {
            return identity::hash_concern(old, new).is_none();
        }
        // With fewer files to choose from, a machine may pick one that was skipped before.
        let picks_no_other = self.machines.is_any() && !identity::may_lose_pure_wheel(old, new);
        (identity::is_narrower(old, new) && picks_no_other) || identity::is_repacked(old, new)
    }

    fn change(
        &self,
        status: LockStatus,
        old: Option<(&Pinned, &Arc<Locked>)>,
        new: &Pinned,
        entry: &Arc<Locked>,
    ) -> Change {
        let from = old.map(|(_, entry)| entry);
        let mut concerns = identity::concerns(from.map(|entry| &**entry), entry, status == LockStatus::Changed);
        // An alias of its own, such as `name-cjs`, is ordinary.
        let stands_in = |name: &&String| self.old_names.contains(name.as_str()) && !self.old_aliases.contains(name);
        concerns.extend(new.role.aliases.iter().filter(stands_in).cloned().map(Concern::StandsIn));
        Change {
            from: from.cloned(),
            to: Some(entry.clone()),
            concerns,
            role: new.role.facts(),
            omission: new.omission,
            could_build: old.is_some_and(|(pinned, _)| pinned.may_build()),
            may_build: new.may_build(),
            is_index_set: matches!(new.lockfile.tool, Some(Tool::Pip | Tool::Poetry | Tool::Pipenv)),
            ..Change::new(status, &entry.package, &new.lockfile.path)
        }
    }

    fn finish(mut self, is_last: bool) -> Vec<Change> {
        for gone in self.gone.iter().filter(|pinned| !self.replaced.contains(&pinned.key)) {
            for pinned in &self.known[&gone.key] {
                let entry = pinned.entries[0];
                let change = Change::new(LockStatus::Removed, &entry.package, &pinned.lockfile.path);
                self.changes.push(Change { from: Some(entry.clone()), is_last, ..change });
            }
        }
        self.changes
    }
}

/// One entry for each identity.
fn distinct<'a>(entries: &[&'a Arc<Locked>]) -> BTreeMap<Identity<'a>, &'a Arc<Locked>> {
    entries.iter().rev().map(|entry| (Identity::of(entry), *entry)).collect()
}

fn status_of(old: &Locked, new: &Locked) -> LockStatus {
    if old.version.is_empty() || new.version.is_empty() {
        return LockStatus::Changed;
    }
    let ecosystem = new.package.ecosystem;
    match Version::parse(ecosystem, &old.version).cmp(&Version::parse(ecosystem, &new.version)) {
        std::cmp::Ordering::Less => LockStatus::Upgraded,
        std::cmp::Ordering::Equal => LockStatus::Changed,
        std::cmp::Ordering::Greater => LockStatus::Downgraded,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use shipdiff_model::platform::Machines;

    use crate::{
        Omission,
        testing::{Files, between, rows, update},
    };

    fn npm(packages: Value) -> String {
        json!({"lockfileVersion": 3, "packages": packages}).to_string()
    }

    fn changed(old: &str, new: &str) -> Vec<String> {
        rows(&between(old, new, &Machines::default()))
    }

    fn linux() -> Machines {
        Machines { platforms: vec!["linux-x64".parse().unwrap()], pythons: vec!["3.11".parse().unwrap()] }
    }

    #[test]
    fn a_direct_dependency_moves_although_both_versions_stay() {
        let lock = |direct: &str, nested: &str| {
            npm(json!({"": {"dependencies": {"a": "*", "b": "*", "c": "*"}}, "node_modules/a": {"version": direct},
            "node_modules/b": {"version": "1.0.0", "dependencies": {"a": "5"}}, "node_modules/b/node_modules/a": {"version": "5.0.1"},
            "node_modules/c": {"version": "1.0.0", "dependencies": {"a": "7"}}, "node_modules/c/node_modules/a": {"version": nested}}))
        };
        assert_eq!(changed(&lock("5.0.1", "7.0.6"), &lock("7.0.6", "7.0.6")), ["a 5.0.1 → 7.0.6 upgraded"]);
        assert_eq!(changed(&lock("5.0.1", "7.0.7"), &lock("7.0.6", "7.0.7")), ["a 5.0.1 → 7.0.6 upgraded"]);
        assert_eq!(
            changed(&lock("5.0.1", "7.0.7"), &lock("7.0.6", "7.0.6")),
            ["a 5.0.1 → 7.0.6 upgraded", "a 7.0.7 → - removed"]
        );

        let yarn = |five: &str, seven: &str| {
            format!(
                "a@^5.0.0{five}:\n  version \"5.0.1\"\na@^7.0.0{seven}:\n  version \"7.0.6\"\nb@1:\n  version \"1.0.0\"\n  dependencies:\n    a \"^5.0.0\"\n\
                 c@1:\n  version \"1.0.0\"\n  dependencies:\n    a \"^7.0.0\"\n"
            )
        };
        assert_eq!(changed(&yarn(", a@5", ""), &yarn("", ", a@7")), ["a 5.0.1 → 7.0.6 upgraded"]);
    }

    #[test]
    fn builds_pair_by_their_platform() {
        let lock = |version: &str, systems: &[&str]| {
            let build = |os: &&str| {
                (
                    format!("node_modules/{os}"),
                    json!({"name": "a", "version": format!("{version}-{os}-x64"), "optional": true, "os": [os]}),
                )
            };
            npm(systems.iter().map(build).collect())
        };
        let (old, new) = (lock("1.0.0", &["darwin", "linux"]), lock("1.1.0", &["linux", "win32"]));
        let expected = [
            "a 1.0.0-linux-x64 → 1.1.0-linux-x64 upgraded",
            "a - → 1.1.0-win32-x64 added",
            "a 1.0.0-darwin-x64 → - removed",
        ];
        assert_eq!(changed(&old, &new), expected);
        let omissions: Vec<_> = between(&old, &new, &linux()).iter().map(|change| change.omission).collect();
        assert_eq!(omissions, [Omission::No, Omission::Yes, Omission::No]);

        let expected = ["a 2.2.0+cpu → 2.3.0+cpu upgraded", "a 2.2.0 → - removed"];
        assert_eq!(changed("a==2.2.0; os_name == 'nt'\na==2.2.0+cpu; os_name != 'nt'", "a==2.3.0+cpu"), expected);
        assert_eq!(changed("a==2.2.0", "a==2.2.0+cpu"), ["a 2.2.0 → 2.2.0+cpu upgraded"]);
    }

    #[test]
    fn what_the_machines_never_installed_vouches_for_nothing() {
        let on_linux = |old, new| rows(&between(old, new, &linux()));
        assert_eq!(on_linux("a==1; os_name == 'nt'", "a==1"), ["a - → 1 added"]);
        assert_eq!(on_linux("a==1; os_name == 'nt'", "a==2"), ["a - → 2 added", "a 1 → - removed"]);
        assert_eq!(on_linux("a==1; python_version < '3.12'", "a==1; python_version < '3.13'"), [""; 0]);
        // Another file may be picked now, which the registry's listing shows.
        assert_eq!(on_linux("a==1 --hash=sha256:aa --hash=sha256:bb", "a==1 --hash=sha256:aa"), ["a 1 → 1 changed"]);
        assert_eq!(on_linux("a==1", "--no-binary a\na==1"), ["a 1 → 1 changed"]);
    }

    #[test]
    fn an_sdist_that_comes_to_be_built_is_a_change() {
        assert_eq!(changed("a-a==1\nb==1", "--no-binary=c,A_a\na-a==1\nb==1"), ["a-a 1 → 1 changed"]);
        assert_eq!(changed("a==1\nb==1", "--no-b\\\ninary :all:\na==1\nb==1").len(), 2);
        let uv = |wheel: &str| {
            let wheels =
                if wheel.is_empty() { String::new() } else { format!("{{filename = '{wheel}', hash = 'sha256:aa'}}") };
            format!(
                "version = 1\nrequires-python = '>=3'\n[[package]]\nname = 'a'\nversion = '1'\nsdist = {{hash = 'sha256:bb'}}\nwheels = [{wheels}]"
            )
        };
        assert_eq!(changed(&uv("a-1-py3-none-any.whl"), &uv("")), ["a 1 → 1 changed"]);
        assert_eq!(changed(&uv("a-1-cp39-cp39-win32.whl"), &uv("")), [""; 0]);
    }

    #[test]
    fn an_alias_that_takes_a_locked_name_is_seen_in_every_format() {
        for (lock, honest) in [
            ("a@1:\n  version \"1.0.0\"\nb@1:\n  version \"1.0.0\"\n\"ALIAS@npm:a@1\":\n  version \"1.0.0\"\n", "x"),
            (
                "__metadata: {}\n'a@npm:1, ALIAS@npm:2': {resolution: 'a@npm:1.0.0'}\n'b@npm:1': {resolution: 'b@npm:1.0.0'}\n",
                "x",
            ),
            (
                "lockfileVersion: '9.0'\npackages: {a@1.0.0: {}, b@1.0.0: {}}\nsnapshots: {a@1.0.0: {}, b@1.0.0: {dependencies: {ALIAS: a@1.0.0}}}\n",
                "x",
            ),
            (
                r#"{"lockfileVersion": 1, "workspaces": {}, "packages": {"b": ["b@1.0.0"], "@s/c/ALIAS": ["a@1.0.0"]}}"#,
                "@s/b",
            ),
            (
                r#"{"lockfileVersion": 1, "dependencies": {"b": {"version": "1.0.0", "dependencies": {"ALIAS": {"version": "npm:a@1.0.0"}}}}}"#,
                "x",
            ),
            (r#"{"version": "5", "npm": {"a@1.0.0": {}, "b@1.0.0": {"dependencies": ["ALIAS@npm:a@1.0.0"]}}}"#, "x"),
        ] {
            let [plain, own, taken] = ["a", honest, "b"].map(|alias| lock.replace("ALIAS", alias));
            assert_eq!(changed(&plain, &own), [""; 0], "{lock}");
            assert_eq!(
                changed(&plain, &taken),
                ["a 1.0.0 → 1.0.0 changed; it is now installed in place of b"],
                "{lock}"
            );
            assert_eq!(changed(&taken, &taken), [""; 0], "{lock}");
        }
    }

    #[test]
    fn only_the_lockfiles_that_change_are_taken_together() {
        let project = |main: &str, dev: &str| Files::new(&[("requirements.txt", main), ("requirements-dev.txt", dev)]);
        let changed = |old, new| rows(&update(&old, &new).changes);
        assert_eq!(changed(project("a==1\nb==1", "c==1"), project("a==1", "b==1\nc==1")), [""; 0]);
        assert_eq!(changed(project("a==1\nb==1", "c==1"), project("a==1", "b==2\nc==1")), ["b 1 → 2 upgraded"]);
        assert_eq!(changed(project("a==1", "b==1"), project("a==1\nb==1", "b==1")), ["b - → 1 added"]);
        assert_eq!(
            changed(project("a==1", "a==2\nb==1"), project("a==2", "a==2")),
            ["a 1 → 2 upgraded", "b 1 → - removed"]
        );
        assert_eq!(changed(project("", "a>1\nb==1"), project("a>1", "a>1")), ["a - →  added", "b 1 → - removed"]);
    }
}
