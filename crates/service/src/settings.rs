use std::{net::SocketAddr, path::PathBuf, time::Duration};

use clap::{
    Args,
    builder::{FalseyValueParser, PathBufValueParser, TypedValueParser},
};
use shipdiff_archive::{ByteSize, Ecosystem, Limits};
use shipdiff_base::error::{Error, Result};
use shipdiff_registry::{Ambient, forge::ForgeSetting};
use shipdiff_store::location::{BlobsAt, DatabaseAt, Location};
use url::Url;

use crate::provenance::root::TrustRoot;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:8080";

/// The settings that every command shares. It has no `Debug`, because its addresses may hold passwords.
#[derive(Args, Clone)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// Where the database and the archives are kept [default: the user's data folder]
    #[arg(long, global = true, env = "SHIPDIFF_DATA_DIR", value_name = "FOLDER")]
    data_dir: Option<PathBuf>,

    /// postgres://… or sqlite:PATH [default: SQLite in the data folder]
    #[arg(long, global = true, env = "SHIPDIFF_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,

    /// s3://BUCKET/PREFIX, with the AWS_* variables, or file:PATH [default: in the data folder]
    #[arg(long, global = true, env = "SHIPDIFF_BLOB_URL", hide_env_values = true, value_name = "URL")]
    blob_url: Option<String>,

    /// The npm registry [default: the one npm, pnpm, yarn or Bun would use]
    #[arg(long, global = true, env = "SHIPDIFF_NPM_REGISTRY", hide_env_values = true, value_name = "URL")]
    npm_registry: Option<String>,

    /// The Python index [default: the ones pip or uv would use]
    #[arg(long, global = true, env = "SHIPDIFF_PYPI_INDEX", hide_env_values = true, value_name = "URL")]
    pypi_index: Option<String>,

    /// The npm registry's feed of changes, which watches with a pattern need
    #[arg(long, global = true, env = "SHIPDIFF_NPM_FEED", hide_env_values = true, value_name = "URL")]
    npm_feed: Option<String>,
    /// The Python index's XML-RPC journal, which watches with a pattern need
    #[arg(long, global = true, env = "SHIPDIFF_PYPI_FEED", hide_env_values = true, value_name = "URL")]
    pypi_feed: Option<String>,
    /// A project's .npmrc to read, in place of the current project's
    #[arg(long, global = true, env = "SHIPDIFF_NPMRC", value_name = "FILE")]
    npmrc: Option<PathBuf>,

    /// Let `lock` read the current project's registry settings, as the other commands do. Only for a checkout you trust
    #[arg(long, global = true, env = "SHIPDIFF_PROJECT_SETTINGS", value_parser = FalseyValueParser::new())]
    project_settings: bool,

    /// Origins, other than the registries and public HTTPS hosts, that archives may come from
    #[arg(long, global = true, env = "SHIPDIFF_ALLOW_ORIGINS", value_delimiter = ',', value_name = "URL,...")]
    allow_origins: Vec<String>,

    /// Your own GitHub or GitLab server: github=URL or gitlab=URL, then maybe ;token=VARIABLE and ;via=URL
    #[arg(
        long,
        global = true,
        env = "SHIPDIFF_FORGE",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "KIND=URL,..."
    )]
    forge: Vec<String>,

    /// Look up an update's advisories: at OSV, which is sent public packages' names, at a server with its API, or in a downloaded folder or zip
    #[arg(long, global = true, env = "SHIPDIFF_ADVISORIES", hide_env_values = true, value_name = "osv|URL|PATH")]
    pub advisories: Option<String>,

    /// A Sigstore trusted_root.json to verify provenance against [default: the one built in]
    #[arg(long, global = true, env = "SHIPDIFF_TRUST_ROOT", value_name = "FILE", value_parser = PathBufValueParser::new().try_map(TrustRoot::read))]
    trust_root: Option<TrustRoot>,

    /// The address at which people reach the service, for links
    #[arg(long, global = true, env = "SHIPDIFF_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<Url>,

    /// How long a registry may stay silent
    #[arg(long, global = true, env = "SHIPDIFF_TIMEOUT", default_value_t = 20, value_name = "SECONDS", value_parser = 1..=86_400)]
    timeout: i64,

    /// The largest archive
    #[arg(long, global = true, env = "SHIPDIFF_MAX_PACKED", default_value_t = Limits::default().packed, value_name = "SIZE")]
    max_packed: ByteSize,

    /// The most that one archive may unpack to
    #[arg(long, global = true, env = "SHIPDIFF_MAX_UNPACKED", default_value_t = Limits::default().unpacked, value_name = "SIZE")]
    max_unpacked: ByteSize,

    /// The most files in one archive
    #[arg(long, global = true, env = "SHIPDIFF_MAX_FILES", default_value_t = Limits::default().files, value_name = "COUNT")]
    max_files: u64,

    /// The most files of one release that a lockfile review or a watch reads
    #[arg(long, global = true, env = "SHIPDIFF_MAX_RELEASE_FILES", default_value_t = 200, value_name = "COUNT")]
    pub max_release_files: usize,

    /// The largest list of a package's versions
    #[arg(long, global = true, env = "SHIPDIFF_MAX_METADATA", default_value_t = ByteSize(256 << 20), value_name = "SIZE")]
    max_metadata: ByteSize,

    /// The most that stored archives and results may take, not counting the archives that watches keep
    #[arg(long, global = true, env = "SHIPDIFF_MAX_CACHE", default_value_t = ByteSize(10 << 30), value_name = "SIZE")]
    pub max_cache: ByteSize,

    /// The memory that the service, `lock` and `watch` plan their work within
    #[arg(long, global = true, env = "SHIPDIFF_MEMORY_BUDGET", default_value = "2GB", value_name = "SIZE")]
    pub memory_budget: ByteSize,

    /// The most uncached comparisons that clients may have waiting or running in the service
    #[arg(long, global = true, env = "SHIPDIFF_MAX_QUEUE", default_value_t = 64, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..))]
    pub max_queue: u16,
}

impl Settings {
    pub fn limits(&self) -> Limits {
        Limits { packed: self.max_packed, unpacked: self.max_unpacked, files: self.max_files }
    }

    pub fn trust_root(&self) -> Result<TrustRoot> {
        let root = self.trust_root.clone().map_or_else(TrustRoot::built_in, Ok);
        root.map_err(|cause| Error::internal("the built-in trust root cannot be used", cause))
    }

    pub fn data_dir(&self) -> Result<PathBuf> {
        let folder = self.data_dir.clone().or_else(|| Some(dirs::data_local_dir()?.join("shipdiff")));
        folder.ok_or_else(|| {
            Error::bad_request("there is no home folder to keep data in")
                .with_hint("set --data-dir or SHIPDIFF_DATA_DIR")
        })
    }

    pub fn location(&self) -> Result<Location> {
        let usual = || self.data_dir().map(|it| Location::data_folder(&it));
        let database = given(&self.database_url).map_or_else(|| Ok(usual()?.database), DatabaseAt::parse)?;
        let blobs = given(&self.blob_url).map_or_else(|| Ok(usual()?.blobs), BlobsAt::parse)?;
        Ok(Location { database, blobs })
    }

    /// Where links lead: the public URL, or else the service on this machine.
    pub fn link_base(&self, listening_on: Option<SocketAddr>) -> Result<Url> {
        let local = || {
            Url::parse(&format!(
                "http://{}",
                listening_on.map_or_else(|| DEFAULT_LISTEN.to_owned(), |it| it.to_string())
            ))
        };
        self.public_url
            .clone()
            .map_or_else(local, Ok)
            .map_err(|error| Error::internal("there is no address for links", error))
    }

    pub fn feed(&self, ecosystem: Ecosystem) -> Option<&str> {
        match ecosystem {
            Ecosystem::Npm => given(&self.npm_feed),
            Ecosystem::Pypi => given(&self.pypi_feed),
        }
    }

    pub fn forges(&self) -> Result<Vec<ForgeSetting>> {
        let named = self.forge.iter().filter(|text| !text.trim().is_empty());
        named.map(|text| ForgeSetting::parse(text).map_err(|error| Error::bad_request(error.to_string()))).collect()
    }

    pub fn registries(&self, ambient: Ambient) -> Result<shipdiff_registry::Settings> {
        // Parsed here, because clap would print a malformed address, password and all.
        let url = |flag: &str, text: &str| {
            let url = Url::parse(text.trim()).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
            url.ok_or_else(|| Error::bad_request(format!("--{flag} is not an http or https address")))
        };
        let optional = |flag, text| given(text).map(|it| url(flag, it)).transpose();
        let origins = self.allow_origins.iter().flat_map(|it| it.split_whitespace());
        Ok(shipdiff_registry::Settings {
            npm_registry: optional("npm-registry", &self.npm_registry)?,
            pypi_index: optional("pypi-index", &self.pypi_index)?,
            allow_origins: origins.map(|it| url("allow-origins", it)).collect::<Result<_>>()?,
            ambient: if self.project_settings && ambient == Ambient::UserOnly { Ambient::All } else { ambient },
            npmrc: self.npmrc.clone(),
            timeout: Duration::from_secs(self.timeout.unsigned_abs()),
            limits: self.limits(),
            max_metadata: self.max_metadata,
            pip_default_file: self.data_dir().ok().map(|it| it.join("pip-default-index")),
            ..Default::default()
        })
    }
}

/// An empty value counts as none.
pub fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|it| !it.is_empty())
}
