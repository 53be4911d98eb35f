//! Fetches, compares and caches. The command line, the API and the pages all go through here.
//!
//! Each part owns its caches and its flights, and is given only the parts that it needs:
//!
//! | Part | Holds | Uses |
//! |---|---|---|
//! | [`Listings`] | packages' releases | |
//! | [`Archives`] | downloads, and their attestations | |
//! | [`Resolver`] | | listings, archives |
//! | [`Workers`] | idle workers | archives |
//! | [`StoredNotes`] | what is known of each release's modules | |
//! | [`Sources`] | forges' answers and archives | registries, workers |
//! | [`Packs`] | the making of stored results | workers, notes, sources |
//! | [`Comparisons`] | summaries, and how far each has come | resolver, archives, packs |
//! | [`Views`] | decoded views and pages of hunks | comparisons |
//! | [`Texts`] | | comparisons, releases, packs |
//! | [`Releases`] | the lists of releases' files | resolver, archives, packs |
//! | [`Histories`] | | listings, resolver, archives, packs |
//! | [`Reprints`] | | packs |
//! | [`LockReviews`] | the reviews of uploaded lockfiles | resolver, archives, workers, comparisons |

pub mod api_reports;
pub mod archive;
pub mod archives;
mod attestations;
mod budget;
mod cache;
mod checked_archives;
pub mod comparisons;
mod flights;
pub mod history;
pub mod listings;
pub mod lockfiles;
mod notes;
mod packs;
mod provenance;
pub mod release_files;
pub mod releases;
pub mod reprints;
pub mod request;
mod resolve;
pub mod result_key;
pub mod service;
pub mod settings;
pub mod sources;
pub mod texts;
pub mod updates;
mod views;
mod workers;
