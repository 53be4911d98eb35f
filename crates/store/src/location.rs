use std::path::{Path, PathBuf};

use shipdiff_base::error::{Error, Result};
use sqlx::postgres::PgConnectOptions;
use url::Url;

/// Where an installation's database and blobs are. It has no `Debug`, because it may hold a password.
pub struct Location {
    pub database: DatabaseAt,
    pub blobs: BlobsAt,
}

pub enum DatabaseAt {
    Sqlite(PathBuf),
    Postgres(Box<PgConnectOptions>),
}

pub enum BlobsAt {
    Folder(PathBuf),
    S3 { bucket: String, prefix: String },
}

impl Location {
    pub fn data_folder(folder: &Path) -> Self {
        Self { database: DatabaseAt::Sqlite(Self::database_in(folder)), blobs: BlobsAt::Folder(folder.join("blobs")) }
    }

    pub fn database_in(data_folder: &Path) -> PathBuf {
        data_folder.join("shipdiff.db")
    }
}

impl DatabaseAt {
    pub fn parse(text: &str) -> Result<Self> {
        // The parser's own message could quote the password.
        let refusal = || {
            Error::bad_request("--database-url is not valid").with_hint(
                "write postgres://USER:PASSWORD@HOST/DATABASE with the password percent-encoded, or sqlite:PATH",
            )
        };
        match text.split_once(':') {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(Box::new(text.parse().map_err(|_| refusal())?))),
            Some(("sqlite", rest)) => {
                let path = rest.strip_prefix("//").unwrap_or(rest).split('?').next().unwrap_or_default();
                (!matches!(path, "" | ":memory:")).then(|| Self::Sqlite(path.into())).ok_or_else(refusal)
            }
            _ => Err(refusal()),
        }
    }
}

impl BlobsAt {
    pub fn parse(text: &str) -> Result<Self> {
        let read = |url: Url| match url.scheme() {
            // A URL would take `file:blobs` for `/blobs`.
            "file" if !text.starts_with("file:/") => Some(Self::Folder(text.get("file:".len()..)?.into())),
            "file" => url.to_file_path().ok().map(Self::Folder),
            "s3" if url.username().is_empty() && url.port().is_none() => {
                Some(Self::S3 { bucket: url.host_str()?.into(), prefix: url.path().trim_matches('/').into() })
            }
            _ => None,
        };
        Url::parse(text).ok().and_then(read).ok_or_else(|| {
            Error::bad_request("--blob-url is not valid").with_hint(
                "write file:PATH, or s3://BUCKET/PREFIX with the keys and the endpoint in the AWS_* variables",
            )
        })
    }
}
