//! A private package's name on the default registry, where anybody may have taken it.

use std::collections::HashSet;

use crate::{Error, Package};

/// What two registries list under one name.
pub(crate) struct Namesakes {
    pub public: Package,
    /// `None` if the name is reserved for a private registry, which has no such package.
    pub own: Option<Package>,
}

impl Namesakes {
    /// The public one, unless the two have a file in common, as they do on a mirror or if a team publishes to both.
    pub fn stranger(self) -> Option<Package> {
        let own = self.own.as_ref().map(checksums).unwrap_or_default();
        own.is_disjoint(&checksums(&self.public)).then_some(self.public)
    }
}

fn checksums(package: &Package) -> HashSet<String> {
    let files = package.releases.iter().flat_map(|release| &release.artifacts);
    files.flat_map(|file| &file.checksums).map(ToString::to_string).collect()
}

pub(crate) fn if_listed(listing: Result<Option<Package>, Error>) -> Result<Option<Package>, Error> {
    match listing {
        Err(Error::UnknownPackage { .. } | Error::Quarantined { .. }) => Ok(None),
        listing => listing,
    }
}
