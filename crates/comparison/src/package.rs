//! One side of a comparison, before and after it is unpacked.

use std::sync::LazyLock;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use shipdiff_analysis::{facts::Facts, manifest::Manifest, release::Release};
use shipdiff_archive::{Ecosystem, Limits, Snapshot};
use shipdiff_assess::findings::Published;
use shipdiff_base::error::{Error, Result};
use shipdiff_model::Publishing;
use shipdiff_registry::Digest;

use crate::side::{SOURCE_SUFFIX, Side};

/// Larger than any honest manifest.
const MAX_MANIFEST_BYTES: usize = 4 << 20;

/// What the findings need to know of a registry's entry for a release, beyond what its [`Side`] says.
#[derive(Clone, Serialize, Deserialize)]
pub struct Listing {
    /// The registry's copy of the manifest, as JSON.
    pub manifest: Option<String>,
    pub registry_hosts: Vec<String>,
    pub publishing: Option<Publishing>,
}

/// A side that has not been looked into yet.
#[derive(Clone, Serialize, Deserialize)]
pub enum Packed {
    /// A release's archive, as its registry served it.
    Published { side: Box<Side>, listing: Listing, archive: Bytes },
    /// An archive of which only its name is known.
    Archive {
        /// What an error calls it.
        label: String,
        file_name: String,
        /// Whose rules apply. Without it, they are guessed.
        ecosystem: Option<Ecosystem>,
        /// Hashing an archive takes a tenth as long as comparing it, and a patch has no place for the hash.
        with_digest: bool,
        archive: Bytes,
    },
    /// Loose files, as of a folder with this name.
    Files { name: String, ecosystem: Ecosystem, files: Snapshot },
}

impl Packed {
    /// A forge's archive has the shape of an sdist: one top folder, with links and modes kept.
    pub fn from_forge(repository: &str, archive: Bytes) -> Self {
        Self::Archive {
            label: format!("the archive of {repository}"),
            file_name: "source.tar.gz".into(),
            ecosystem: Some(Ecosystem::Pypi),
            with_digest: false,
            archive,
        }
    }

    pub fn unpack(self, limits: Limits) -> Result<Package> {
        match self {
            Self::Published { side, listing, archive } => {
                let file_name = side.artifact.as_deref().unwrap_or_default();
                let files = shipdiff_archive::read(side.ecosystem, file_name, &archive, limits)
                    .map_err(|cause| Error::archive(file_name, &cause))?;
                Ok(Package { listing: Some(listing), ..Package::new(*side, files) })
            }
            Self::Archive { label, file_name, ecosystem, with_digest, archive } => {
                let read = match ecosystem {
                    Some(ecosystem) => {
                        shipdiff_archive::read(ecosystem, &file_name, &archive, limits).map(|files| (ecosystem, files))
                    }
                    None => shipdiff_archive::read_any(&file_name, &mut std::io::Cursor::new(&archive), limits),
                };
                let (ecosystem, files) = read.map_err(|cause| Error::archive(&label, &cause))?;
                let mut package = Package::named_by_manifest(file_name, ecosystem, files);
                package.side.digest = with_digest.then(|| Digest::of(&archive));
                Ok(package)
            }
            Self::Files { name, ecosystem, files } => Ok(Package::named_by_manifest(name, ecosystem, files)),
        }
    }
}

/// One side, read.
#[derive(Serialize, Deserialize)]
pub struct Package {
    pub side: Side,
    pub snapshot: Snapshot,
    /// `None` unless it comes from a registry.
    pub listing: Option<Listing>,
}

impl Package {
    pub(crate) fn new(side: Side, snapshot: Snapshot) -> Self {
        let side = Side {
            oddities: snapshot.oddities().to_vec(),
            files: snapshot.files().len(),
            size: snapshot.size(),
            ..side
        };
        Self { side, snapshot, listing: None }
    }

    /// The empty package, to compare `other` with.
    pub(crate) fn nothing(other: &Side) -> Self {
        Self::new(Side::new(other.ecosystem, &other.name, "none"), Snapshot::default())
    }

    fn named_by_manifest(file_name: String, ecosystem: Ecosystem, files: Snapshot) -> Self {
        let manifest = Manifest::of(ecosystem, &files);
        let name = manifest.name.as_ref().unwrap_or(&file_name);
        let side = Side::new(ecosystem, name, manifest.version.as_deref().unwrap_or_default());
        Self::new(Side { artifact: Some(file_name), ..side }, files)
    }

    /// The package with every file emptied but for its own manifest.
    pub fn outline(&self) -> Self {
        let mut files = self.snapshot.files().to_vec();
        for file in &mut files {
            if !is_own_manifest(&file.path) || file.contents.len() > MAX_MANIFEST_BYTES {
                file.contents = Bytes::new();
            }
        }
        Self { side: self.side.clone(), snapshot: Snapshot::new(files, Vec::new()), listing: self.listing.clone() }
    }

    /// Both sides are analysed under the name, and by the rules, of the `new` one.
    pub(crate) fn release<'a>(&'a self, new: &'a Side, facts: &'a Facts) -> Release<'a> {
        let version = self.side.version.trim_end_matches(SOURCE_SUFFIX);
        let listed = self.listing.as_ref().and_then(|listing| listing.manifest.as_deref());
        Release::new(new.ecosystem, &new.name, version, &self.snapshot, facts).listed_as(listed)
    }

    pub(crate) fn published(&self) -> Published<'_> {
        static DEFAULT_HOSTS: LazyLock<Vec<String>> = LazyLock::new(shipdiff_registry::default_hosts);
        let unlisted = Published { default_hosts: &DEFAULT_HOSTS, ..Published::default() };
        let Some(listing) = &self.listing else { return unlisted };
        Published {
            publisher: self.side.publisher.as_deref(),
            publishing: listing.publishing.as_ref(),
            provenance: self.side.provenance.as_ref(),
            registry_hosts: &listing.registry_hosts,
            ..unlisted
        }
    }
}

fn is_own_manifest(path: &str) -> bool {
    is_wheel_metadata(path) || matches!(path, "package.json" | "PKG-INFO")
}

/// Whether it is the wheel's own, and not that of a package which the wheel bundles.
pub fn is_wheel_metadata(path: &str) -> bool {
    path.strip_suffix(".dist-info/METADATA").is_some_and(|name| !name.contains('/'))
}
