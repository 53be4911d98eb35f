//! From the files of two revisions to the changes between them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use shipdiff_model::{Ecosystem, PackageId, platform::Machines};

use crate::{
    Change, Error, Fault, FileText, Input, Kind, LockStatus, Locked, Lockfile, Source,
    changes::changes,
    lockfile::Tool,
    manifest::{self, Missing},
    names::tool_of,
    tree::{self, folder_of},
};

/// All that some lockfiles change.
#[derive(Default)]
pub struct Update {
    pub changes: Vec<Change>,
    /// The packages that the old lockfiles take from a registry.
    pub known: BTreeSet<PackageId>,
    /// What the changes cannot tell, in words.
    pub gaps: Vec<String>,
    /// What suggests that a file is not the one that was meant, in words.
    pub warnings: Vec<String>,
    /// Whether an old lockfile could not be read, so that an upgrade passes for an addition.
    pub lacks_old: bool,
    /// The lockfiles that differ and can be read.
    pub files: Vec<ChangedFile>,
}

/// The texts of a lockfile, and then those of the files that it includes. An added or deleted one has none on one side.
pub struct ChangedFile {
    pub old: Vec<FileText>,
    pub new: Vec<FileText>,
}

/// A lockfile, and where it was read.
struct Read<'a> {
    input: &'a Input<'a>,
    lockfile: Lockfile,
}

impl Read<'_> {
    fn tool(&self) -> Option<Tool> {
        self.lockfile.tool.or_else(|| tool_of(&self.input.path))
    }

    fn missing(&self, tool: Tool) -> BTreeSet<Missing> {
        manifest::missing(&self.lockfile, tool, self.input)
    }
}

impl Update {
    /// Of two files that someone named. The error says which is not a lockfile, and why.
    pub fn between(old: &Input, new: &Input, machines: &Machines) -> Result<Self, String> {
        let refusal = |input: &Input, cause: Error| format!("{} cannot be read: {cause}", input.name);
        let mut update = Self::default();
        let before = match Lockfile::read(old) {
            Ok(lockfile) => lockfile,
            // The update may be the one that repairs it. Any other file was more likely named by mistake.
            Err(cause) if matches!(cause, Error::Conflict { .. } | Error::BunBinary) => update.without_old(old, &cause),
            Err(cause) if old.bytes.is_ok() && tool_of(&old.path).is_some() => update.without_old(old, &cause),
            Err(cause) => return Err(refusal(old, cause)),
        };
        let after = Lockfile::read(new).map_err(|cause| refusal(new, cause))?;
        if let (Some(before), Some(after)) = (before.tool.map(Tool::ecosystem), after.tool.map(Tool::ecosystem))
            && before != after
        {
            return Err(format!("the old lockfile is for {before} and the new one for {after}"));
        }
        let (old, new) = (Read { input: old, lockfile: before }, Read { input: new, lockfile: after });
        // A copy under another name need not belong to the manifest beside it.
        let is_empty = new.lockfile.entries.is_empty() && new.lockfile.own.is_empty();
        if (tool_of(&new.input.path).is_some() || is_empty)
            && let Some(tool) = new.tool().or(old.tool())
        {
            update.check_manifests(Some(&old), &new, tool, &[]);
        }
        if is_empty && update.changes.is_empty() {
            update.warn_of_empty(&old.lockfile, &new.input.name);
        }
        update.compare(vec![old.lockfile], vec![new.lockfile], &[Some(0)], machines);
        Ok(update)
    }

    /// Of all the lockfiles of a repository at two revisions. One that cannot be read is a change, and no error.
    pub fn of_repository(old: &[Input], new: &[Input], machines: &Machines) -> Self {
        let mut update = Self::default();
        let old_inputs: BTreeMap<_, _> = old.iter().map(|input| (&input.path, input)).collect();
        let (mut before, mut after) = (BTreeMap::new(), Vec::new());
        for input in new {
            let old_input = old_inputs.get(&input.path).copied();
            let lockfile = match read_by_name(input) {
                Ok(lockfile) => lockfile,
                Err(_) if old_input.is_some_and(|old| fingerprint(old) == fingerprint(input)) => continue,
                Err(cause) => {
                    update.changes.push(unreadable(input, &cause, old_input.is_some()));
                    continue;
                }
            };
            after.push(Read { input, lockfile });
            if let Some(input) = old_input {
                let lockfile = read_by_name(input).unwrap_or_else(|cause| update.without_old(input, &cause));
                before.insert(&input.path, Read { input, lockfile });
            }
        }
        let new_paths: BTreeSet<_> = new.iter().map(|input| &input.path).collect();
        for input in old.iter().filter(|input| !new_paths.contains(&input.path)) {
            let lockfile = read_by_name(input).unwrap_or_else(|cause| update.without_old(input, &cause));
            before.insert(&input.path, Read { input, lockfile });
        }

        let mut before: Vec<_> = before.into_values().collect();
        let predecessors = predecessors(&before, &after);
        for (read, predecessor) in after.iter().zip(&predecessors) {
            let is_beside = |other: &&Read| {
                other.input.path != read.input.path && folder_of(&other.input.path) == folder_of(&read.input.path)
            };
            let siblings: Vec<_> = after.iter().filter(is_beside).collect();
            if let Some(tool) = read.tool() {
                update.check_manifests(predecessor.map(|index| &before[index]), read, tool, &siblings);
            }
        }

        // A lockfile that stays as it is has no part in the update, so nothing that it holds vouches for anything.
        let (mut old, mut new, mut continued) = (Vec::new(), Vec::new(), Vec::new());
        let continues: BTreeSet<_> = predecessors.iter().flatten().copied().collect();
        for (read, predecessor) in after.into_iter().zip(predecessors) {
            let earlier = predecessor.map(|index| std::mem::take(&mut before[index].lockfile));
            if !earlier.as_ref().is_some_and(|earlier| earlier.is_same_as(&read.lockfile)) {
                if let Some(earlier) = earlier.as_ref().filter(|_| read.lockfile.texts[0].text.trim().is_empty()) {
                    update.warn_of_empty(earlier, &read.input.name);
                }
                continued.push(earlier.is_some().then_some(old.len()));
                old.extend(earlier);
                new.push(read.lockfile);
            }
        }
        let deleted = before.into_iter().enumerate().filter(|(index, _)| !continues.contains(index));
        old.extend(deleted.map(|(_, read)| read.lockfile));
        update.compare(old, new, &continued, machines);
        update
    }

    /// Reports a deleted lockfile whose manifest stays in `now`, a file that is no longer there. Installers then take
    /// the newest releases.
    pub fn check_deleted(&mut self, now: &Input, remaining: &[Input]) {
        let Some(tool) = tool_of(&now.path).filter(|tool| !matches!(tool, Tool::Pip | Tool::Pylock)) else { return };
        let is_covered = remaining.iter().any(|other| {
            let folder = folder_of(&other.path);
            let is_above = folder.is_empty() || now.path.starts_with(&format!("{folder}/"));
            is_above && tool_of(&other.path).map(Tool::ecosystem) == Some(tool.ecosystem())
        });
        let missing = manifest::missing(&Lockfile::empty(&now.shown_path), tool, now);
        if let Some(first) = missing.first().filter(|_| !is_covered) {
            let fault = Fault::Empty { manifest: first.manifest.clone(), is_deleted: true };
            self.changes.push(faulty(now, tool.ecosystem(), fault, &listed(&missing).join("\n"), LockStatus::Changed));
            self.keep_what_is_asked_for(&now.shown_path);
        }
    }

    /// Where a lockfile is lost and its manifest stays, the project loses no package: an installer picks them anew.
    fn keep_what_is_asked_for(&mut self, lockfile: &str) {
        let is_fault = |change: &Change| change.to.as_ref().is_some_and(|to| matches!(to.source, Source::Fault(_)));
        if self.changes.iter().any(|change| change.lockfile == lockfile && is_fault(change)) {
            self.changes
                .iter_mut()
                .filter(|change| change.lockfile == lockfile)
                .for_each(|change| change.is_last = false);
        }
    }

    fn without_old(&mut self, old: &Input, cause: &Error) -> Lockfile {
        let name = if old.shown_path.is_empty() { "lockfile" } else { &old.shown_path };
        let note = format!("old {name} cannot be read, so all that takes its place is reviewed as added: {cause}");
        self.warnings.push(format!("the {note}"));
        self.gaps.push(format!("The {note}."));
        self.lacks_old = true;
        Lockfile::empty(&old.shown_path)
    }

    /// Reports what the manifests newly ask for and `new` does not lock, unless a lockfile beside it does.
    fn check_manifests(&mut self, old: Option<&Read>, new: &Read, tool: Tool, siblings: &[&Read]) {
        let is_empty = new.lockfile.entries.is_empty();
        let mut missing = new.missing(tool);
        if !missing.is_empty() {
            // An old lockfile that cannot be read excuses nothing.
            let old = old.filter(|old| !old.lockfile.texts.is_empty());
            let was_missing = old.map(|old| old.missing(old.tool().unwrap_or(tool))).unwrap_or_default();
            let excused: BTreeSet<_> = was_missing.into_iter().map(|missing| missing.dependency).collect();
            missing.retain(|missing| !excused.contains(&missing.dependency));
        }
        for sibling in siblings.iter().filter(|_| !is_empty) {
            let is_alike =
                |other: &Tool| other.ecosystem() == tool.ecosystem() && !matches!(other, Tool::Pip | Tool::Pylock);
            if !missing.is_empty() && sibling.tool().filter(is_alike).is_some() {
                missing = &missing & &sibling.missing(tool);
            }
        }
        let Some(first) = missing.first() else { return };
        let (manifest, dependencies) = (first.manifest.clone(), listed(&missing));
        let fingerprint = dependencies.join("\n");
        let fault = if is_empty {
            Fault::Empty { manifest, is_deleted: false }
        } else {
            Fault::OutOfDate { manifest, missing: dependencies }
        };
        self.changes.push(faulty(new.input, tool.ecosystem(), fault, &fingerprint, LockStatus::Changed));
    }

    fn warn_of_empty(&mut self, old: &Lockfile, name: &str) {
        let effect = if old.entries.is_empty() { "" } else { ", so every package counts as removed" };
        self.warnings.push(format!("{name} is empty or pins nothing{effect}; did the step that writes it fail?"));
    }

    fn compare(
        &mut self,
        mut old: Vec<Lockfile>,
        new: Vec<Lockfile>,
        predecessors: &[Option<usize>],
        machines: &Machines,
    ) {
        // An old side that was copied out of its checkout cannot know the project's own folders.
        let own: BTreeSet<_> = new.iter().flat_map(|lockfile| &lockfile.own).map(|entry| &entry.source).collect();
        old.iter_mut().for_each(|lockfile| lockfile.entries.retain(|entry| !own.contains(&entry.source)));
        self.known =
            old.iter().flat_map(|lockfile| &lockfile.entries).filter_map(|entry| entry.registry_id()).collect();
        self.changes.extend(changes(&old, &new, predecessors, machines));

        for blank in new.iter().filter(|lockfile| lockfile.texts.iter().all(|file| file.text.trim().is_empty())) {
            self.keep_what_is_asked_for(&blank.path);
        }
        let installing: BTreeSet<_> =
            self.changes.iter().filter(|change| change.to.is_some()).map(|change| change.lockfile.clone()).collect();
        for (lockfile, predecessor) in new.into_iter().zip(predecessors) {
            if lockfile.is_open_ended() && installing.contains(&lockfile.path) {
                let name = if lockfile.path.is_empty() { "the requirements file" } else { &lockfile.path };
                self.gaps
                    .push(format!("Indirect dependencies that {name} does not list. It has no hashes, so pip may install more packages."));
            }
            let old = predecessor.map(|index| std::mem::take(&mut old[index].texts)).unwrap_or_default();
            self.files.push(ChangedFile { old, new: lockfile.texts });
        }
        let deleted = old.into_iter().filter(|lockfile| !lockfile.texts.is_empty());
        self.files.extend(deleted.map(|lockfile| ChangedFile { old: lockfile.texts, new: Vec::new() }));
    }
}

/// A file's name says which installer reads it, so contents that are another ecosystem's would be misread.
fn read_by_name(input: &Input) -> Result<Lockfile, Error> {
    let lockfile = Lockfile::read(input)?;
    match (tool_of(&input.path).map(Tool::ecosystem), lockfile.tool.map(Tool::ecosystem)) {
        (Some(named), Some(found)) if named != found => {
            Err(format!("its name is that of a lockfile for {named}, but its contents are for {found}").into())
        }
        _ => Ok(lockfile),
    }
}

fn fingerprint(input: &Input) -> String {
    let contents = input.bytes.as_deref().unwrap_or_default();
    // A link that is not followed is told by its target.
    let target = if let Kind::Link(target) = input.tree.kind(&input.path) { target } else { String::new() };
    format!("{} {target}", tree::fingerprint(input.tree, &input.path, contents))
}

fn unreadable(input: &Input, cause: &Error, existed: bool) -> Change {
    let ecosystem = tool_of(&input.path).map_or(Ecosystem::Pypi, Tool::ecosystem);
    let status = if existed { LockStatus::Changed } else { LockStatus::Added };
    faulty(input, ecosystem, Fault::Unreadable(cause.to_string()), &fingerprint(input), status)
}

/// A change that stands for a whole lockfile, and goes by its path.
fn faulty(input: &Input, ecosystem: Ecosystem, fault: Fault, fingerprint: &str, status: LockStatus) -> Change {
    let kind = match fault {
        Fault::Unreadable(_) => "unreadable",
        Fault::Empty { is_deleted: true, .. } => "deleted",
        Fault::Empty { is_deleted: false, .. } => "empty",
        Fault::OutOfDate { .. } => "behind",
    };
    let package = PackageId::unchecked(ecosystem, input.shown_path.clone());
    let entry = Locked { package, ..Locked::unversioned(ecosystem, "", Source::Fault(fault)) };
    let change = Change::new(status, &entry.package, &input.shown_path);
    Change { to: Some(Arc::new(entry.identified_by(&format!("{kind} {fingerprint}")))), ..change }
}

fn listed(missing: &BTreeSet<Missing>) -> Vec<String> {
    let mut dependencies: Vec<_> = missing.iter().map(|missing| missing.dependency.clone()).collect();
    dependencies.dedup();
    dependencies
}

/// For each new lockfile, the index of the old one that it continues. That is the one at its path, or else the deleted
/// one with which it shares the most packages, whatever their formats. In another folder, that must be half of its own.
fn predecessors(old: &[Read], new: &[Read]) -> Vec<Option<usize>> {
    let mut unclaimed: BTreeMap<_, _> = old.iter().enumerate().map(|(index, read)| (&read.input.path, index)).collect();
    let mut found: Vec<_> = new.iter().map(|read| unclaimed.remove(&read.input.path)).collect();
    let mut holders: BTreeMap<&PackageId, BTreeSet<usize>> = BTreeMap::new();
    for index in unclaimed.values() {
        for entry in &old[*index].lockfile.entries {
            holders.entry(&entry.package).or_default().insert(*index);
        }
    }
    for (read, predecessor) in new.iter().zip(&mut found).filter(|(_, predecessor)| predecessor.is_none()) {
        let packages: BTreeSet<_> = read.lockfile.entries.iter().map(|entry| &entry.package).collect();
        let mut shared: BTreeMap<usize, usize> = BTreeMap::new();
        for index in packages.iter().filter_map(|package| holders.get(package)).flatten() {
            *shared.entry(*index).or_default() += 1;
        }
        let likeness = |(index, count): (usize, usize)| {
            let path = &old[index].input.path;
            let is_beside = folder_of(path) == folder_of(&read.input.path);
            let is_alike = is_beside || count * 2 >= packages.len();
            (is_alike && unclaimed.contains_key(path)).then_some((is_beside, count, index))
        };
        *predecessor = shared.into_iter().filter_map(likeness).max().map(|(_, _, index)| index);
        if let Some(index) = predecessor {
            unclaimed.remove(&old[*index].input.path);
        }
    }
    found
}
