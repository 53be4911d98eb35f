//! What a release says of the repository and the commit that it comes from.

use serde_json::Value;
use shipdiff_archive::{Ecosystem, Snapshot};
use shipdiff_comparison::package::is_wheel_metadata;
use shipdiff_comparison::{package::Package, source_report::Basis};
use shipdiff_registry::forge::{is_commit_id, release_tag};

use super::answer::Gap;

const MAX_ADDRESSES: usize = 32;
/// A Python project's address is its repository's if its label has only these words. A "Code of Conduct" is not.
const SOURCE_WORDS: [&str; 10] =
    ["source", "sources", "sourcecode", "code", "repo", "repository", "github", "gitlab", "git", "vcs"];
/// Failing that, a label with one of these often leads there, the likeliest first.
const OTHER_LABELS: [&str; 10] =
    ["home", "source", "repo", "github", "issue", "tracker", "bug", "download", "change", "release"];

/// A revision that may be the release's.
#[derive(Clone)]
pub enum Candidate {
    Revision(String, Basis),
    Tag,
}

#[derive(Clone)]
pub struct Clues {
    ecosystem: Ecosystem,
    name: String,
    version: String,
    /// Written by the publisher, the likeliest first. None is ever taken for a path.
    pub(super) addresses: Vec<String>,
    /// In the order in which they are tried.
    pub candidates: Vec<Candidate>,
}

impl Clues {
    pub fn of(release: &Package) -> Self {
        let (side, files) = (&release.side, &release.snapshot);
        let (mut addresses, mut claims) = (Vec::new(), Vec::new());
        match side.ecosystem {
            Ecosystem::Npm => {
                let listed = release.listing.as_ref().and_then(|listing| listing.manifest.as_deref());
                let shipped = files.file("package.json").map(|file| String::from_utf8_lossy(&file.contents));
                let [listed, shipped] = [listed, shipped.as_deref()].map(|text| {
                    let text = text.unwrap_or_default().trim_start_matches('\u{feff}');
                    serde_json::from_str::<Value>(text).unwrap_or_default()
                });
                addresses.extend(npm_address(&shipped["repository"]));
                claims.extend([listed, shipped].iter().filter_map(|json| json["gitHead"].as_str().map(str::to_owned)));
            }
            Ecosystem::Pypi => addresses = python_addresses(files),
        }
        let provenance = side.provenance.clone().unwrap_or_default();
        let is_verified = provenance.is_verified();
        if is_verified && let Some(repository) = provenance.repository {
            addresses = vec![repository];
        }
        let candidates = match provenance.commit.filter(|commit| is_commit_id(commit)) {
            // Were a tag to stand in for it, whoever can move the tag would choose what is compared.
            Some(commit) if is_verified => vec![Candidate::Revision(commit, Basis::Attested)],
            commit => {
                claims.extend(commit);
                claims.retain(|commit| is_commit_id(commit));
                claims.dedup();
                let claimed = claims.into_iter().map(|commit| Candidate::Revision(commit, Basis::Claimed));
                claimed.chain([Candidate::Tag]).collect()
            }
        };
        Self {
            ecosystem: side.ecosystem,
            name: side.name.clone(),
            version: side.version.clone(),
            addresses,
            candidates,
        }
    }

    /// The user's word replaces the publisher's.
    pub fn set_address(&mut self, address: &str) {
        self.addresses = vec![address.to_owned()];
    }

    pub fn set_revision(&mut self, revision: &str) {
        self.candidates = vec![Candidate::Revision(revision.to_owned(), Basis::Given)];
    }

    pub fn tag_among<'a>(&self, tags: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        release_tag(tags, self.ecosystem, &self.name, &self.version)
    }

    /// Says that `repository` has none of the candidates.
    pub fn none_in(&self, repository: &str) -> Gap {
        let describe = |candidate: &Candidate| match candidate {
            Candidate::Revision(commit, Basis::Attested) => format!("the attested commit {commit}"),
            Candidate::Revision(revision, Basis::Given) => format!("the revision {revision}"),
            Candidate::Revision(commit, _) => format!("the claimed commit {commit}"),
            Candidate::Tag if self.version.is_empty() => "a tag to go by, as the release states no version".to_owned(),
            Candidate::Tag => format!("a tag for version {:.100}", self.version),
        };
        let wanted = self.candidates.iter().map(describe).collect::<Vec<_>>().join(" and ");
        Gap::NoRevision { repository: repository.to_owned(), wanted }
    }
}

/// `repository` is a string or has one as its `url`. Old packages have a list of those.
fn npm_address(repository: &Value) -> Option<String> {
    let repository = repository.get(0).unwrap_or(repository);
    let address = repository.as_str().or_else(|| repository["url"].as_str())?;
    (!address.trim().is_empty()).then(|| address.to_owned())
}

/// The addresses in a wheel's or an sdist's metadata. If one is labelled as the source, no other stands in for it.
fn python_addresses(files: &Snapshot) -> Vec<String> {
    let metadata = files.file("PKG-INFO").or_else(|| files.files().iter().find(|file| is_wheel_metadata(&file.path)));
    let text = metadata.map(|file| String::from_utf8_lossy(&file.contents)).unwrap_or_default();
    let mut ranked = Vec::new();
    for (field, value) in text.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(':')) {
        let (label, address) = match field.to_ascii_lowercase().as_str() {
            "project-url" => value.split_once(',').unwrap_or_default(),
            "home-page" | "download-url" => (field, value),
            _ => continue,
        };
        if let Some(rank) = rank_of(label).filter(|_| address.contains("://")) {
            ranked.push((rank, address.trim()));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let names_source = ranked.first().is_some_and(|(rank, _)| *rank == 0);
    ranked.retain(|(rank, _)| *rank == 0 || !names_source);
    ranked.into_iter().take(MAX_ADDRESSES).map(|(_, address)| address.to_owned()).collect()
}

fn rank_of(label: &str) -> Option<usize> {
    let label = label.to_ascii_lowercase();
    let words: Vec<_> = label.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect();
    if !words.is_empty() && words.iter().all(|word| SOURCE_WORDS.contains(word)) {
        return Some(0);
    }
    OTHER_LABELS.iter().position(|sign| words.iter().any(|word| word.starts_with(sign))).map(|index| index + 1)
}
