//! How the failures of either store are reported.

use std::{fmt::Display, path::Path, time::Duration};

use shipdiff_base::error::{Error, ErrorKind, Result};

pub(super) async fn answers<T>(what: &str, within: Duration, check: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(within, check).await.unwrap_or_else(|_| Err(unavailable(what, "it does not answer")))
}

pub(super) fn unavailable(what: &str, cause: impl Display) -> Error {
    Error::new(ErrorKind::StoreUnavailable, format!("{what} failed: {cause}"))
}

pub(super) fn unusable_folder(folder: &Path, cause: impl Display) -> Error {
    Error::internal(&format!("the data folder {} cannot be used", folder.display()), cause)
        .with_hint("choose another with --data-dir or SHIPDIFF_DATA_DIR")
}

pub(super) fn database_failed(error: sqlx::Error) -> Error {
    match error {
        sqlx::Error::PoolTimedOut => unavailable("the database", "it cannot be reached, or is too busy"),
        error => unavailable("the database", error),
    }
}
