//! One entry of a lockfile, whatever the format.

use std::{collections::BTreeSet, fmt, sync::Arc};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use shipdiff_model::{Checksum, Digest, Ecosystem, PackageId, Version};
use url::Url;

use crate::{
    Commit, Patch, Source,
    commit::GIT_HOSTS,
    folder::{names_archive, path_of},
    source::without_credentials,
    tree::names,
    value::{fields, is_among},
};

/// The longest text that stands once in a lockfile and is copied into many entries.
const MAX_SHARED_BYTES: usize = 4096;

/// One package that a lockfile pins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Locked {
    pub package: PackageId,
    /// Empty if the lockfile gives none.
    pub version: String,
    pub source: Source,
    /// The package's folder within its repository or archive. Empty for the top.
    pub(crate) subdirectory: String,
    /// An archive must match one of them. Of several hashes of one archive, only the strongest kind is here.
    pub checksums: Vec<Checksum>,
    /// A hash that can only be compared with itself: of the tool's own repacking, or of an entry that is not understood.
    pub private_hash: Option<String>,
    /// What the lockfile calls the file with each hash, where the installer picks a file by that name.
    pub file_names: BTreeSet<(Checksum, String)>,
    pub patch: Option<Arc<Patch>>,
    pub(crate) claims: BTreeSet<Claim>,
    /// Where Python installs it. An empty marker holds everywhere, and `None` is a format that does not say.
    pub(crate) marker: Option<String>,
    /// Whether it only constrains the version, in case something else asks for the package.
    pub(crate) is_constraint: bool,
    pub(crate) extras: BTreeSet<String>,
}

/// What an installer acts on because the lockfile says so, without a look at the package's own manifest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    InstallScript,
    Shrinkwrap,
    Command { name: String, file: String },
}

impl Claim {
    /// The commands in the `bin` of a manifest, or of a lockfile's copy of it.
    pub fn commands(package: &str, bin: &Value) -> BTreeSet<Self> {
        let last_name = |path: &str| names(path).last().unwrap_or_default().to_owned();
        let command = |name: &str, file: &Value| {
            let file = file.as_str().map_or_else(|| file.to_string(), |file| Vec::from_iter(names(file)).join("/"));
            Self::Command { name: last_name(name), file }
        };
        match bin {
            Value::Null => BTreeSet::new(),
            Value::Object(commands) => commands.iter().map(|(name, file)| command(name, file)).collect(),
            Value::Array(files) => files.iter().map(|file| command(file.as_str().unwrap_or_default(), file)).collect(),
            file => BTreeSet::from([command(package, file)]),
        }
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InstallScript => f.write_str("`hasInstallScript`"),
            Self::Shrinkwrap => f.write_str("`hasShrinkwrap`"),
            Self::Command { name, file } => write!(f, "the command `{name:.100}`, which runs `{file:.100}`"),
        }
    }
}

/// What an installer picks a file of a Python release by: a wheel's tags, or `sdist`.
pub fn file_kind(file_name: &str) -> String {
    match file_name.to_ascii_lowercase().strip_suffix(".whl") {
        Some(wheel) => wheel.splitn(3, '-').nth(2).unwrap_or(wheel).to_owned(),
        None => "sdist".into(),
    }
}

/// A text for many entries to hold. A long one is replaced by its digest, which keeps memory linear.
pub(crate) fn shared(text: &str) -> String {
    if text.len() > MAX_SHARED_BYTES { Digest::of(text.as_bytes()).to_string() } else { text.to_owned() }
}

impl Locked {
    pub(crate) fn new(ecosystem: Ecosystem, name: &str, version: &str, source: Source) -> Result<Self, String> {
        if source.is_registry() {
            PackageId::new(ecosystem, name).map_err(|error| error.to_string())?;
        }
        Ok(Self::unversioned(ecosystem, name, source).at(version))
    }

    /// What has no registry's name cannot come from one, but is still worth reporting.
    pub(crate) fn unversioned(ecosystem: Ecosystem, name: &str, source: Source) -> Self {
        let package = PackageId::new(ecosystem, name)
            .unwrap_or_else(|_| PackageId::unchecked(ecosystem, without_credentials(name)));
        Self {
            package,
            version: String::new(),
            source,
            subdirectory: String::new(),
            checksums: Vec::new(),
            private_hash: None,
            file_names: BTreeSet::new(),
            patch: None,
            claims: BTreeSet::new(),
            marker: None,
            is_constraint: false,
            extras: BTreeSet::new(),
        }
    }

    /// It is dropped later if the folder turns out to be the project's own.
    pub(crate) fn folder(ecosystem: Ecosystem, name: &str, path: &str) -> Self {
        Self::unversioned(ecosystem, name, Source::Folder(path.to_owned()))
    }

    /// Something that is not understood. Any change of its `contents` is a change of the entry.
    pub(crate) fn unknown(ecosystem: Ecosystem, name: &str, what: &str, contents: &dyn fmt::Display) -> Self {
        let source = Source::Unreviewable(format!("{what:.200}"));
        Self::unversioned(ecosystem, name, source).identified_by(contents)
    }

    /// An entry with a field that may change what is installed, for all that we know.
    pub(crate) fn with_unknown_field(ecosystem: Ecosystem, name: &str, field: &str, entry: &Value) -> Self {
        let unknown = Self::unknown(ecosystem, name, &format!("an entry with the unknown field {field}"), entry);
        unknown.at(entry["version"].as_str().unwrap_or_default().trim_start_matches('='))
    }

    /// One for each section of a lockfile that is not among the `known` ones.
    pub(crate) fn unknown_sections(ecosystem: Ecosystem, lock: &Value, known: &str) -> Vec<Self> {
        let unknown = fields(lock).filter(|(key, _)| !is_among(key, known));
        unknown.map(|(key, value)| Self::unknown(ecosystem, &format!("({key})"), "an unknown section", value)).collect()
    }

    pub(crate) fn at(self, version: &str) -> Self {
        Self { version: version.to_owned(), ..self }
    }

    pub(crate) fn within(self, subdirectory: &str) -> Self {
        Self { subdirectory: Vec::from_iter(names(subdirectory)).join("/"), ..self }
    }

    pub(crate) fn identified_by(self, contents: &dyn fmt::Display) -> Self {
        Self { private_hash: Some(Digest::of(contents.to_string().as_bytes()).to_string()), ..self }
    }

    /// An npm package. `resolved` is where it is fetched from, if the lockfile says.
    pub(crate) fn npm(
        name: &str,
        version: &str,
        resolved: Option<&str>,
        integrity: Option<&str>,
    ) -> Result<Self, String> {
        let (version, source) = match resolved.filter(|url| !url.is_empty()) {
            Some(url) if is_registry_tarball(url, name, version) && is_npm_version(version) => {
                (version, Source::Registry(url.split('#').next().map(str::to_owned)))
            }
            Some(url) if is_npm_version(version) => (version, npm_source(url)),
            Some(url) => ("", npm_source(url)),
            None if is_npm_version(version) => (version, Source::Registry(None)),
            None if version.contains([':', '/']) => ("", npm_source(version)),
            None => ("", Source::Unreviewable(format!("{name}@{version}"))),
        };
        let integrity = integrity.unwrap_or_default();
        let Some(checksums) = Checksum::strongest_in_sri(integrity) else {
            let contents = format!("{version} {} {integrity}", resolved.unwrap_or_default());
            return Ok(Self::unknown(Ecosystem::Npm, name, "an entry with an unknown kind of hash", &contents));
        };
        Ok(Self { checksums, ..Self::new(Ecosystem::Npm, name, version, source)? })
    }

    /// The package whose release it says it is, if it comes from a registry.
    pub fn registry_id(&self) -> Option<PackageId> {
        match &self.source {
            Source::Registry(_) => Some(self.package.clone()),
            Source::NamedRegistry(name) => Some(self.package.in_named_registry(name)),
            _ => None,
        }
    }

    /// Whether the installer takes no bytes but those that have one of `checksums`.
    pub fn is_held_to_checksums(&self) -> bool {
        !self.checksums.is_empty() && (self.source.is_registry() || matches!(self.source, Source::Archive(_)))
    }

    /// Whether it may be a registry's release, which a mirror serves at an address of its own design.
    pub fn may_be_mirrored(&self) -> bool {
        let is_downloaded = matches!(&self.source, Source::Archive(address) if is_download(address));
        self.package.ecosystem == Ecosystem::Npm
            && is_downloaded
            && self.is_held_to_checksums()
            && !self.version.is_empty()
    }
}

/// What is not a registry's release.
fn npm_source(spec: &str) -> Source {
    if let Some(commit) = Commit::of_npm_spec(spec) {
        return Source::Git(commit);
    }
    match path_of(spec).or(spec.starts_with('.').then_some(spec)) {
        Some(path) if names_archive(path) => Source::Archive(spec.to_owned()),
        Some(path) => Source::Folder(path.to_owned()),
        None if is_download(spec) => Source::Archive(spec.to_owned()),
        None => Source::Elsewhere(spec.to_owned()),
    }
}

pub(crate) fn is_npm_version(version: &str) -> bool {
    version.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c))
        && !names_archive(version)
        && Version::parse(Ecosystem::Npm, version).is_valid()
}

/// Whether an installer downloads this address as an archive, and does not clone it.
fn is_download(address: &str) -> bool {
    let Ok(url) = Url::parse(address) else { return false };
    let host = url.host_str().unwrap_or_default().trim_start_matches("www.");
    let is_gitlab_package = host == "gitlab.com" && url.path().starts_with("/api/") && url.path().contains("/-/");
    let is_github_archive = host == "github.com"
        && matches!(url.path().split('/').nth(3), Some("releases" | "archive"))
        && names_archive(url.path());
    (address.starts_with("https://") || address.starts_with("http://"))
        && !address.contains(char::is_whitespace)
        && !url.path().ends_with(".git")
        && (!is_among(host, GIT_HOSTS) || is_gitlab_package || is_github_archive)
}

/// Whether the address has one of the layouts that registries and their mirrors use.
fn is_registry_tarball(address: &str, name: &str, version: &str) -> bool {
    let decoded = percent_decode_str(address).decode_utf8_lossy();
    let layouts = ["/-/".to_owned(), format!("/{name}/download/"), format!("/{name}/{version}")];
    is_download(address) && layouts.iter().any(|layout| decoded.contains(layout))
}
