//! What the other crates all speak of. Nothing here does I/O, and each thing is parsed in one place.
//!
//! ```
//! use shipdiff_model::python::Requirement;
//!
//! let requirement = Requirement::parse("Zope.Interface >= 5.0; extra == 'test'")?;
//! assert_eq!(requirement.name, "zope-interface");
//! assert_eq!(requirement.lowest_version(), Some("5.0"));
//! assert!(requirement.needs_extra());
//! # Ok::<(), shipdiff_model::python::RequirementError>(())
//! ```

mod checked_provenance;
mod checksum;
mod ecosystem;
pub mod npm;
mod package;
pub mod platform;
mod provenance;
mod publishing;
pub mod python;
mod version;

pub use checked_provenance::{CheckedProvenance, ProvenanceCause, ProvenanceStatus};
pub use checksum::{Checksum, Digest};
pub use ecosystem::Ecosystem;
pub use package::{InvalidName, NameError, PackageId};
pub use provenance::{Provenance, ProvenanceError};
pub use publishing::Publishing;
pub use version::{Range, Version};
