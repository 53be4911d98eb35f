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
mod name;
pub mod npm;
mod provenance;
mod publishing;
pub mod python;

pub use checked_provenance::{CheckedProvenance, ProvenanceCause, ProvenanceStatus};
pub use name::NameError;
pub use provenance::{Provenance, ProvenanceError};
pub use publishing::Publishing;
