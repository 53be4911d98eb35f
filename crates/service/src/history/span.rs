//! Which releases a range of a package's history holds.

use std::sync::Arc;

use shipdiff_base::error::{Error, Result};
use shipdiff_model::Version;
use shipdiff_registry::{Artifact, Package, Release, Wanted, choose_artifacts};

use crate::request::{Choice, Sides};

/// The releases after `from`, up to and with `to`. An end that is left out is open.
#[derive(Clone, Default)]
pub struct Range {
    pub from: Option<Wanted>,
    pub to: Option<Wanted>,
    pub has_prereleases: bool,
}

pub struct Span {
    pub package: Arc<Package>,
    /// The versions of the range, the newest first, and then those that come before it.
    versions: Vec<String>,
    /// Where the package lists each. That of a removed one is past the end.
    places: Vec<usize>,
    /// How many of them are in the range.
    pub len: usize,
    /// Whether it goes up to the newest release.
    pub(super) is_open_ended: bool,
    /// Where a release has several files, the one that is most like this is taken.
    pub(super) like: Option<Artifact>,
}

impl Span {
    pub fn new(package: Arc<Package>, range: &Range) -> Result<Self> {
        let end = |wanted: &Option<Wanted>| match wanted {
            None | Some(Wanted::Nothing) => Ok(None),
            Some(wanted) => End::find(&package, wanted).map(Some),
        };
        let (from, to) = (end(&range.from)?, end(&range.to)?);
        let parse = |version: &str| Version::parse(package.id.ecosystem, version);
        if let (Some(from), Some(to)) = (&from, &to)
            && parse(&from.version) > parse(&to.version)
        {
            return Err(Error::bad_request(format!("{} comes after {}", from.version, to.version))
                .with_hint("name the older release first"));
        }
        let is_end = |version: &str| from.iter().chain(&to).any(|end| end.version == version);
        let has_prereleases = range.has_prereleases || package.releases.iter().all(|release| release.prerelease);
        let listed = package.releases.iter().map(|release| &release.version);
        let mut all: Vec<_> =
            listed.chain(package.removed.keys()).enumerate().map(|(place, text)| (parse(text), text, place)).collect();
        all.retain(|(version, text, _)| has_prereleases || !version.is_prerelease() || is_end(text));
        all.sort_by(|a, b| a.0.cmp(&b.0));

        let newest_first = all.into_iter().rev().map(|(_, text, place)| (text.clone(), place));
        let up_to = newest_first.skip_while(|(text, _)| to.as_ref().is_some_and(|to| to.version != *text));
        let (versions, places): (Vec<_>, Vec<_>) = up_to.unzip();
        let len = versions.iter().take_while(|text| from.as_ref().is_none_or(|from| from.version != **text)).count();
        let like = to.into_iter().chain(from).find_map(|end| end.file);
        Ok(Self { package, versions, places, len, is_open_ended: range.to.is_none(), like })
    }

    /// Those of the range, the newest first.
    pub fn versions(&self) -> &[String] {
        &self.versions[..self.len]
    }

    pub fn has_files(&self, index: usize) -> bool {
        self.listed(index).is_some_and(|release| !release.artifacts.is_empty())
    }

    fn listed(&self, index: usize) -> Option<&Release> {
        self.package.releases.get(self.places[index])
    }

    /// A removed one has no files.
    pub fn release(&self, index: usize) -> Release {
        let version = &self.versions[index];
        let removed = || Release {
            version: version.clone(),
            published: self.package.removed.get(version).cloned(),
            ..Release::default()
        };
        self.listed(index).cloned().unwrap_or_else(removed)
    }

    /// What names the release at `index` as the end of a range with the same kind of files.
    pub fn label(&self, index: usize) -> String {
        let version = &self.versions[index];
        match self.like.as_ref().and_then(|file| file.pick.as_ref()) {
            Some(pick) => format!("{version}__{pick}"),
            None => version.clone(),
        }
    }

    /// The releases that have files and come before the one at `index`, in the range or not, the newest first.
    pub(super) fn before(&self, index: usize) -> impl Iterator<Item = Release> {
        (index + 1..self.versions.len())
            .map(|index| self.release(index))
            .filter(|release| !release.artifacts.is_empty())
    }

    /// Both releases must have files.
    pub(super) fn sides(&self, old: Option<&Release>, new: &Release) -> Sides<Choice> {
        let id = &self.package.id;
        let old_files = old.map(|old| self.candidates(old)).unwrap_or_default();
        let (old_file, new_file) = choose_artifacts(id, &old_files, &self.candidates(new));
        Sides {
            from: old.zip(old_file).map(|(old, file)| Choice::new(id, old, file)),
            to: Choice::new(id, new, new_file),
        }
    }

    fn candidates<'a>(&self, release: &'a Release) -> Vec<&'a Artifact> {
        let files: Vec<_> = release.artifacts.iter().collect();
        let Some(like) = &self.like else { return files };
        let namesake = files.iter().find(|file| file.file_name == like.file_name);
        let closest = || {
            let closest = choose_artifacts(&self.package.id, &files, &[like]).0?;
            files.iter().find(|file| **file == closest)
        };
        namesake.or_else(closest).into_iter().copied().collect()
    }
}

struct End {
    version: String,
    /// Set if one is picked.
    file: Option<Artifact>,
}

impl End {
    fn find(package: &Package, wanted: &Wanted) -> Result<Self> {
        if let Wanted::Version(version) = wanted
            && package.removed.contains_key(version)
        {
            return Ok(Self { version: version.clone(), file: None });
        }
        let (release, pick) = package.find(wanted)?;
        let Some(pick) = pick else { return Ok(Self { version: release.version.clone(), file: None }) };
        // The pick is for the whole range, so this release need not have such a file.
        let in_any = || package.releases.iter().rev().find_map(|other| other.candidates(&package.id, Some(pick)).ok());
        let files = release.candidates(&package.id, Some(pick)).or_else(|error| in_any().ok_or(error))?;
        Ok(Self { version: release.version.clone(), file: files.first().copied().cloned() })
    }
}
