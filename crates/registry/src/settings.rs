use std::{path::PathBuf, time::Duration};

use shipdiff_archive::{ByteSize, Limits};
use url::Url;

use crate::Allowance;

/// Where packages come from. It has no `Debug`, because its addresses may hold passwords.
#[derive(Clone)]
pub struct Settings {
    pub npm_registry: Option<Url>,
    pub pypi_index: Option<Url>,
    /// Origins that may be contacted although they are neither a registry nor public.
    pub allow_origins: Vec<Url>,
    pub ambient: Ambient,
    /// A project's `.npmrc` to read, in place of the one in the current project.
    pub npmrc: Option<PathBuf>,
    /// Where the project is, if not in the current folder.
    pub project: Option<PathBuf>,
    /// How long a registry may stay silent.
    pub timeout: Duration,
    /// How often a request that fails in passing is made.
    pub attempts: u32,
    pub limits: Limits,
    pub max_metadata: ByteSize,
    /// The memory for downloads. An archive keeps its part until its bytes are dropped.
    pub download_memory: Allowance,
    /// The memory for reading listings.
    pub listing_memory: Allowance,
    /// Where to remember the address that pip reports as its default.
    pub pip_default_file: Option<PathBuf>,
}

/// Which of the package managers' own settings apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ambient {
    All,
    /// For work in a checkout that someone else may have written.
    UserOnly,
    /// None of them, and no credentials at all.
    Ignore,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            npm_registry: None,
            pypi_index: None,
            allow_origins: Vec::new(),
            ambient: Ambient::All,
            npmrc: None,
            project: None,
            timeout: Duration::from_secs(20),
            attempts: 3,
            limits: Limits::default(),
            max_metadata: ByteSize(256 << 20),
            download_memory: Allowance::unlimited(),
            listing_memory: Allowance::unlimited(),
            pip_default_file: None,
        }
    }
}

/// A variable's value, unless it is unset or empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|it| !it.is_empty())
}
