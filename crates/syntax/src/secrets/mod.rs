//! Finds keys, tokens and passwords in text, and masks them.
//!
//! A mask has the length of its value, so offsets and lines stay true. It must never hide code, so outside a
//! `.env` it covers only a run that looks random, and in a file that can run only what cannot be code.

mod env_files;
mod keys;
pub(crate) mod masking;
mod secret;
mod tokens;

pub use self::{
    env_files::is_env_file,
    masking::{cover, find, mask, maskable},
    secret::{SecretKind, looks_random},
};
