//! Randomness for tokens and signing keys.

use crate::error::{Error, Result};

/// Bytes from the system's generator, fit for secrets.
pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| Error::internal("there is no source of randomness", error))?;
    Ok(bytes)
}
