//! For any dependency tree: another spelling, another format or other files change nothing, and any change of what is
//! fetched or run is reported.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{
    Files,
    formats::{Format, NPM, Origin, PYTHON, Package, Writer},
    rows, update,
};
use crate::LockStatus;

const SEEDS: u64 = 600;

/// Hashes are even, so that an odd one is new.
fn tree(random: &mut Rng, is_npm: bool, is_patched: bool) -> Vec<Package> {
    let mut tree: Vec<Package> = Vec::new();
    for index in 0..random.u8(2..9) {
        // Only npm can install several versions of a name.
        let name = if is_npm {
            format!("{}n{}", ["", "@s/"][usize::from(index % 2)], random.u8(..2))
        } else {
            format!("n-{index}")
        };
        let origin = match random.u8(..6) {
            0 => Origin::Git { repository: format!("team/{index}"), commit: index * 8 },
            1 => Origin::Archive(index * 8),
            _ => Origin::Registry(
                (0..if is_npm { 1 } else { random.u8(1..4) }).map(|file| index * 8 + file * 2).collect(),
            ),
        };
        let is_free = |dependent: &Package| {
            dependent.name != name && dependent.needs.iter().all(|other| tree[*other].name != name)
        };
        let dependents: Vec<_> =
            (0..tree.len()).filter(|other| is_free(&tree[*other]) && random.u8(..3) == 0).collect();
        let can_be_direct = !tree.iter().any(|other| other.is_direct && other.name == name);
        if dependents.is_empty() && !can_be_direct {
            continue;
        }
        let (place, is_direct) = (tree.len(), can_be_direct && (dependents.is_empty() || random.bool()));
        dependents.into_iter().for_each(|dependent| tree[dependent].needs.push(place));
        tree.push(Package {
            name,
            version: format!("{}.{index}.0", random.u8(1..3)),
            origin,
            is_direct,
            needs: Vec::new(),
            patch: (is_patched && random.u8(..3) == 0)
                .then(|| format!("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+{index}\n")),
            below_python: (!is_npm && random.u8(..3) == 0).then(|| random.u8(10..13)),
        });
    }
    tree
}

/// The tree in so many lockfiles, each with some direct dependencies and all that those need.
fn project(tree: &[Package], file_count: usize, formats: &[&Format], random: &mut Rng) -> Files {
    let mut roots = vec![Vec::new(); file_count];
    for index in (0..tree.len()).filter(|index| tree[*index].is_direct) {
        roots[random.usize(..file_count)].push(index);
    }
    let mut files = Vec::new();
    for (number, mut pending) in roots.into_iter().enumerate().filter(|(_, roots)| !roots.is_empty()) {
        let mut part = tree.to_vec();
        part.iter_mut().enumerate().for_each(|(index, package)| package.is_direct = pending.contains(&index));
        let mut held = BTreeSet::new();
        while let Some(index) = pending.pop() {
            held.insert(index);
            pending.extend(&tree[index].needs);
        }
        let (folder, format) = (["", "web/", "api/"][number], formats[random.usize(..formats.len())]);
        let mut text = (format.write)(&mut Writer { tree: &part, held: held.into_iter().collect(), random });
        if random.bool() {
            text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        }
        files.push((format!("{folder}{}", format.file_name), text));
        files.extend(
            tree.iter().filter_map(|package| Some((folder.to_owned() + &package.patch_path(), package.patch.clone()?))),
        );
    }
    Files::new(&files)
}

/// Changes one thing that an installer would fetch or run.
fn alter(package: &mut Package, is_npm: bool, can_patch: bool, random: &mut Rng) {
    match (&mut package.origin, random.u8(..6)) {
        (_, 0) if can_patch => {
            package.patch = Some(package.patch.clone().unwrap_or_default() + "\n@@ -2 +2 @@\n+run()\n")
        }
        (_, 0) if package.below_python.is_some() => package.below_python = random.bool().then_some(13),
        (Origin::Registry(_), 1) => package.version = package.version.replace(".0.0", ".0.1").replacen('.', "0.", 1),
        (Origin::Registry(hashes), 2) if !is_npm => hashes.push(255),
        (Origin::Registry(_) | Origin::Archive(_), 3) => {
            package.origin = Origin::Git { repository: "fork/x".into(), commit: 255 }
        }
        (Origin::Registry(hashes), _) => hashes[0] += 1,
        (Origin::Git { repository, .. }, 1 | 2) => *repository = "fork/x".into(),
        (Origin::Git { commit: hash, .. } | Origin::Archive(hash), _) => *hash += 1,
    }
}

struct Case {
    random: Rng,
    tree: Vec<Package>,
    formats: Vec<&'static Format>,
    is_npm: bool,
    is_patched: bool,
    /// How many lockfiles each side has. One of them has a single one.
    file_counts: [usize; 2],
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let is_npm = random.bool();
        let is_patched = is_npm && random.bool();
        let formats =
            if is_npm { &NPM } else { &PYTHON }.iter().filter(|format| format.says_all || !is_patched).collect();
        let mut file_counts = [1, random.usize(1..=3)];
        random.shuffle(&mut file_counts);
        Self { tree: tree(&mut random, is_npm, is_patched), random, formats, is_npm, is_patched, file_counts }
    }

    fn side(&mut self, side: usize) -> Files {
        project(&self.tree, self.file_counts[side], &self.formats, &mut self.random)
    }
}

#[test]
fn respelling_splitting_or_another_format_changes_nothing() {
    for seed in 0..SEEDS {
        let mut case = Case::new(seed);
        let (old, new) = (case.side(0), case.side(1));
        let mut changes = update(&old, &new).changes;
        // Only the registry can say that yarn's own checksum and an archive's hash mean the same.
        let has_own_checksum = |files: &Files| files.texts.values().any(|text| text.contains("__metadata"));
        if has_own_checksum(&old) || has_own_checksum(&new) {
            changes.retain(|change| !change.may_be_respelling());
        }
        assert_eq!(rows(&changes), [""; 0], "seed {seed}: {:#?} {:#?}", old.texts, new.texts);
    }
}

#[test]
fn any_change_of_what_is_fetched_or_run_is_reported() {
    for seed in 0..SEEDS {
        let mut case = Case::new(seed);
        let old = case.side(0);
        let index = case.random.usize(..case.tree.len());
        alter(&mut case.tree[index], case.is_npm, case.is_patched, &mut case.random);
        let (new, altered) = (case.side(1), &case.tree[index]);
        let changes = update(&old, &new).changes;
        let mut of_package = changes.iter().filter(|change| change.package.name == altered.name);
        assert!(
            of_package.any(|change| change.status != LockStatus::Removed),
            "seed {seed}: {altered:?} {:#?} {:#?}",
            old.texts,
            new.texts
        );
    }
}
