//! What the other crates all speak of. Nothing here does I/O, and each thing is parsed in one place.

mod provenance;

pub use provenance::Provenance;
