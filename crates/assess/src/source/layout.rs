//! Finds where a package lies in its repository.
//!
//! A monorepo's `package.json` says so by its name. Otherwise each shipped path votes for the folders in which the
//! repository has it, which also finds Python's `src/`.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use shipdiff_analysis::{graph::is_among_tests, manifest::parse_json};
use shipdiff_archive::Ecosystem;
use shipdiff_syntax::paths::{file_name, folder_of};

use super::{
    manifests::{is_manifest, normalised},
    tree::Tree,
    verdict::Shipped,
};

/// How much more a file counts if its contents match too.
const WEIGHT_OF_A_COPY: usize = 4;

pub(super) struct Layout<'a> {
    pub folder: &'a str,
    /// For a top-level folder or module of a Python package, the folder that holds it.
    homes: HashMap<&'a str, &'a str>,
}

type Votes<'a> = HashMap<&'a str, usize>;

impl<'a> Layout<'a> {
    pub fn new(release: Shipped<'a>, tree: &Tree<'a>) -> Self {
        let (mut votes, mut votes_by_top) = (Votes::default(), HashMap::<&str, Votes>::default());
        for file in tree.snapshot.files() {
            for start in [0].into_iter().chain(file.path.match_indices('/').map(|(at, _)| at + 1)) {
                let (folder, rest) = file.path.split_at(start);
                let Some(shipped) = release.files.file(rest) else { continue };
                let weight = if shipped.contents == file.contents { WEIGHT_OF_A_COPY } else { 1 };
                *votes.entry(folder).or_default() += weight;
                *votes_by_top.entry(top_of(&shipped.path)).or_default().entry(folder).or_default() += weight;
            }
        }
        if release.ecosystem == Ecosystem::Npm {
            let named = folders_named(release.name, tree).map(|folder| (folder, votes.get(folder).map_or(0, |n| *n)));
            let folder = winner(&named.collect()).or_else(|| winner(&votes)).unwrap_or_default();
            return Self { folder, homes: HashMap::default() };
        }
        // The publisher chooses which files vote, so an old copy in the repository must not outvote the project's own.
        let projects: HashSet<_> = project_folders(release.name, tree).collect();
        let is_usual = |folder: &&str| {
            let parent = ["src/", "lib/", "python/", ""].into_iter().filter_map(|ending| folder.strip_suffix(ending));
            parent.into_iter().any(|parent| projects.contains(parent))
        };
        let winner = |votes: &Votes<'a>| {
            let usual = votes.iter().filter(|(folder, _)| is_usual(folder)).map(|(folder, count)| (*folder, *count));
            winner(&usual.collect()).or_else(|| winner(votes))
        };
        let folder = winner(&votes).unwrap_or_default();
        let mut homes = HashMap::default();
        for (top, votes) in votes_by_top {
            // A single file has too few votes to be taken from just anywhere.
            let is_near = |home: &&str| top.ends_with('/') || folder.starts_with(home) || home.starts_with(folder);
            let own = votes.contains_key(folder).then_some(folder);
            homes.extend(own.or(winner(&votes).filter(is_near)).map(|home| (top, home)));
        }
        Self { folder, homes }
    }

    /// Where the repository would have a shipped file.
    pub fn source_path(&self, path: &str) -> String {
        format!("{}{path}", self.homes.get(top_of(path)).unwrap_or(&self.folder))
    }
}

/// A path's first segment, with its slash if it is a folder.
pub(super) fn top_of(path: &str) -> &str {
    path.find('/').map_or(path, |at| &path[..=at])
}

fn folders_named<'a>(name: &str, tree: &Tree<'a>) -> impl Iterator<Item = &'a str> {
    let manifests = tree.snapshot.files().iter().filter(|file| file_name(&file.path) == "package.json");
    let named = manifests.filter(move |file| {
        !file.path.contains("node_modules/") && parse_json(&file.contents).is_ok_and(|json| json["name"] == name)
    });
    named.map(|file| folder_of(&file.path))
}

/// Those with a Python manifest that sets this name.
fn project_folders<'a>(name: &str, tree: &Tree<'a>) -> impl Iterator<Item = &'a str> {
    let setting = format!("name={}", normalised(name));
    let sets_name = move |line: &str| normalised(line).replace([' ', '"', '\'', ','], "") == setting;
    let manifests = tree.snapshot.files().iter().filter(|file| is_manifest(&file.path));
    let named = manifests.filter(move |file| String::from_utf8_lossy(&file.contents).lines().any(&sets_name));
    named.map(|file| folder_of(&file.path))
}

/// A copy among tests wins only if nothing else stands, and a tie goes to the shortest path.
fn winner<'a>(votes: &Votes<'a>) -> Option<&'a str> {
    let rank = |(folder, count): &(&&'a str, &usize)| {
        (!is_among_tests(&format!("{folder}file")), **count, Reverse((folder.len(), **folder)))
    };
    votes.iter().max_by_key(rank).map(|(folder, _)| *folder)
}
