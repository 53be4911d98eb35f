//! One entry of a lockfile, whatever the format.

use std::fmt;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use shipdiff_archive::Ecosystem;
use url::Url;

use super::{fields, is_among};
use crate::{Checksum, Digest, PackageId};

/// npm clones an address on these hosts, and checks no hash of a clone.
const GIT_HOSTS: &str = "github.com gist.github.com gitlab.com bitbucket.org git.sr.ht";
/// The longest text that stands once in a lockfile and is copied into many entries.
const MAX_SHARED_BYTES: usize = 4096;

/// One package that a lockfile pins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Locked {
    pub package: PackageId,
    /// Empty if the lockfile gives none.
    pub version: String,
    pub source: Source,
    /// An archive must match one of them. Of several hashes of one archive, only the strongest kind is here.
    pub checksums: Vec<Checksum>,
    /// A hash of the tool's own repacking, which can only be compared with itself.
    pub private_hash: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// With the addresses of the archives or the indexes, separated by blanks, if the lockfile gives any.
    Registry(Option<String>),
    /// git, a URL or a file. There is no published release to review.
    Elsewhere(String),
    /// The registry that pnpm's settings know by this name.
    NamedRegistry(String),
    /// Another source, and the path or hash of the patch that the project applies to it.
    Patched { origin: Box<Source>, patch: String },
    /// No package, but the address of an index that a requirements file adds.
    Index(String),
    /// No package, but a file of the project that is included and could not be read. It may have changed unseen.
    Unread(String),
    /// A requirement that pins no version, an option, or anything that is not understood.
    Unreviewable(String),
}

impl Source {
    /// Where it is fetched from, before any patch.
    pub fn origin(&self) -> &Self {
        match self {
            Self::Patched { origin, .. } => origin.origin(),
            other => other,
        }
    }

    pub(super) fn patch(&self) -> Option<&str> {
        match self {
            Self::Patched { patch, .. } => Some(patch),
            _ => None,
        }
    }
}

/// Without any password that an address holds.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry(None) => f.write_str("the registry"),
            Self::NamedRegistry(name) => write!(f, "the registry `{name}`"),
            Self::Patched { origin, .. } => origin.fmt(f),
            Self::Registry(Some(text))
            | Self::Elsewhere(text)
            | Self::Index(text)
            | Self::Unread(text)
            | Self::Unreviewable(text) => f.write_str(&without_credentials(text)),
        }
    }
}

/// Addresses stand inside other text here, and may hold `${VAR}`, so a URL parser would miss some.
pub(super) fn without_credentials(text: &str) -> String {
    let mut parts = text.split("://");
    let mut shown = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(['/', ' ']).next().unwrap_or_default();
        shown.push_str("://");
        shown.push_str(&part[authority.rfind('@').map_or(0, |at| at + 1)..]);
    }
    shown
}

/// A text for many entries to hold. A long one is replaced by its digest, which keeps memory linear.
pub(super) fn shared(text: &str) -> String {
    if text.len() > MAX_SHARED_BYTES { Digest::of(text.as_bytes()).to_string() } else { text.to_owned() }
}

impl Locked {
    pub(super) fn new(ecosystem: Ecosystem, name: &str, version: &str, source: Source) -> Result<Self, String> {
        if matches!(source, Source::Registry(_) | Source::NamedRegistry(_)) {
            PackageId::new(ecosystem, name).map_err(|error| error.to_string())?;
        }
        Ok(Self { version: version.to_owned(), ..Self::unversioned(ecosystem, name, source) })
    }

    /// What has no registry's name cannot come from one, but is still worth reporting.
    pub(super) fn unversioned(ecosystem: Ecosystem, name: &str, source: Source) -> Self {
        let package = PackageId::new(ecosystem, name)
            .unwrap_or_else(|_| PackageId::unchecked(ecosystem, without_credentials(name)));
        Self { package, version: String::new(), source, checksums: Vec::new(), private_hash: None }
    }

    /// Something that is not understood. Any change of its `contents` is a change of the entry.
    pub(super) fn unknown(ecosystem: Ecosystem, name: &str, what: &str, contents: &dyn fmt::Display) -> Self {
        let source = Source::Unreviewable(format!("{what:.200}"));
        Self::unversioned(ecosystem, name, source).identified_by(contents)
    }

    /// An entry with a field that may change what is installed, for all that we know.
    pub(super) fn with_unknown_field(ecosystem: Ecosystem, name: &str, field: &str, entry: &Value) -> Self {
        Self::unknown(ecosystem, name, &format!("an entry with the unknown field {field}"), entry)
    }

    /// One for each section of a lockfile that is not among the `known` ones.
    pub(super) fn unknown_sections(ecosystem: Ecosystem, lock: &Value, known: &str) -> Vec<Self> {
        let unknown = fields(lock).filter(|(key, _)| !is_among(key, known));
        unknown.map(|(key, value)| Self::unknown(ecosystem, &format!("({key})"), "an unknown section", value)).collect()
    }

    pub(super) fn identified_by(self, contents: &dyn fmt::Display) -> Self {
        Self { private_hash: Some(Digest::of(contents.to_string().as_bytes()).to_string()), ..self }
    }

    pub(super) fn patched(self, patch: Option<&str>) -> Self {
        let Some(patch) = patch else { return self };
        Self { source: Source::Patched { origin: Box::new(self.source), patch: shared(patch) }, ..self }
    }

    /// A copy of bounded size. It vouches for no more than the whole entry does.
    pub(super) fn abridged(&self) -> Self {
        let cut = |text: &String| format!("{text:.MAX_SHARED_BYTES$}");
        let source = match self.source.origin() {
            Source::Registry(addresses) => Source::Registry(addresses.as_ref().map(cut)),
            Source::NamedRegistry(name) => Source::NamedRegistry(cut(name)),
            Source::Elsewhere(text) => Source::Elsewhere(cut(text)),
            _ => Source::Unreviewable("another entry".into()),
        };
        Self {
            package: self.package.clone(),
            version: cut(&self.version),
            source,
            checksums: self.checksums.iter().take(1).cloned().collect(),
            private_hash: self.private_hash.as_ref().map(cut),
        }
    }

    /// An npm package. `resolved` is where it is fetched from, if the lockfile says.
    pub(super) fn npm(
        name: &str,
        version: &str,
        resolved: Option<&str>,
        integrity: Option<&str>,
    ) -> Result<Self, String> {
        let source = match resolved.filter(|url| !url.is_empty()) {
            Some(url) if !is_registry_tarball(url, name, version) => Source::Elsewhere(url.to_owned()),
            Some(url) if !is_npm_version(version) => Source::Elsewhere(url.to_owned()),
            None if version.contains([':', '/']) => Source::Elsewhere(version.to_owned()),
            None if !is_npm_version(version) => Source::Unreviewable(format!("{name}@{version}")),
            url => Source::Registry(url.and_then(|url| url.split('#').next()).map(str::to_owned)),
        };
        let integrity = integrity.unwrap_or_default();
        let Some(checksums) = Checksum::strongest_in_sri(integrity) else {
            let contents = format!("{version} {source:?} {integrity}");
            return Ok(Self::unknown(Ecosystem::Npm, name, "an entry with an unknown kind of hash", &contents));
        };
        Ok(Self { checksums, ..Self::new(Ecosystem::Npm, name, version, source)? })
    }

    /// Whether the installer takes no bytes but those that have one of `checksums`.
    pub fn is_held_to_checksums(&self) -> bool {
        !self.checksums.is_empty()
            && match self.source.origin() {
                Source::Registry(_) | Source::NamedRegistry(_) => true,
                Source::Elsewhere(url) => self.package.ecosystem == Ecosystem::Npm && is_download(url),
                _ => false,
            }
    }
}

pub(super) fn is_npm_version(version: &str) -> bool {
    version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c))
        && !is_archive(version)
        && nodejs_semver::Version::parse(version).is_ok()
}

pub(super) fn is_archive(path: &str) -> bool {
    Ecosystem::of_archive_name(path).is_some()
}

/// Whether an installer downloads this address as an archive, and does not clone it.
fn is_download(address: &str) -> bool {
    let Ok(url) = Url::parse(address) else { return false };
    let host = url.host_str().unwrap_or_default().trim_start_matches("www.");
    let is_gitlab_package = host == "gitlab.com" && url.path().starts_with("/api/") && url.path().contains("/-/");
    (address.starts_with("https://") || address.starts_with("http://"))
        && !address.contains(char::is_whitespace)
        && !url.path().ends_with(".git")
        && (!is_among(host, GIT_HOSTS) || is_gitlab_package)
}

/// Whether the address has one of the layouts that registries and their mirrors use.
fn is_registry_tarball(address: &str, name: &str, version: &str) -> bool {
    let decoded = percent_decode_str(address).decode_utf8_lossy();
    let layouts = ["/-/".to_owned(), format!("/{name}/download/"), format!("/{name}/{version}")];
    is_download(address) && layouts.iter().any(|layout| decoded.contains(layout))
}
