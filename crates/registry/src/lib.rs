//! Goes from a spec such as `express@4.19.2` to a release, and from there to its verified archive.
//!
//! Every request leaves through one guarded client, and no registry's reply is trusted to be well-formed.
//!
//! ```no_run
//! use shipdiff_registry::{Registries, Settings, Spec};
//!
//! # async fn example() -> Result<(), shipdiff_registry::Error> {
//! let spec: Spec = "express@4.19.2".parse()?;
//! let registries = Registries::new(Settings::default());
//! let package = registries.package(&spec.package, None).await?;
//! let (release, _) = package.find(&spec.version)?;
//! let archive = registries.download(&spec.package, &release.artifacts[0], &|_, _| {}).await?;
//! # Ok(())
//! # }
//! ```

pub mod advisories;
mod allowance;
mod environment;
mod error;
pub mod feed;
pub mod forge;
mod http;
mod locations;
mod namesakes;
mod npm;
mod package;
mod previous;
mod pypi;
mod range;
mod registries;
mod settings;
mod settings_file;
mod spec;

pub use allowance::{Allowance, Reservation};
pub use error::Error;
pub use http::{Posted, Poster, Progress, install_tls_provider};
pub use package::{Artifact, Edition, Package, Release, choose_artifacts};
pub use pypi::pick_files;
pub use registries::{LockedIndex, Registries, default_hosts};
pub use settings::{Ambient, Settings};
pub use shipdiff_model::{Checksum, Digest, PackageId, Provenance as Attestation};
pub use spec::{Spec, Wanted};
