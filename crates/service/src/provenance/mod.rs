//! Verifies a registry's attestations for one archive, offline. Sigstore's library decides what holds. This module
//! decides what a reply amounts to, and names the cause when it does not hold.

pub(crate) mod attestation;
mod certificate;
mod log_entry;
pub(crate) mod reply;
pub(crate) mod root;
mod verify;
