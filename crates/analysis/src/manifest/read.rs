//! Picks the reader of a package's ecosystem.

use shipdiff_archive::{Ecosystem, Snapshot};

use super::{entries::Manifest, npm, python};

impl Manifest {
    pub fn of(ecosystem: Ecosystem, package: &Snapshot) -> Self {
        match ecosystem {
            Ecosystem::Npm => npm::read(package),
            Ecosystem::Pypi => python::read(package),
        }
    }
}
