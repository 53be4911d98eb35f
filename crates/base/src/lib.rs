//! What every layer of the application needs: its error, its clock, its metrics and the format of its packs.
pub mod blocking;
pub mod clock;
pub mod error;
pub mod metrics;
pub mod plural;
pub mod records;
pub mod secret;
