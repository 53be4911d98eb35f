//! Ties a blob store to its database. Evicting by another database's list of evidence would destroy this one's.

use shipdiff_base::error::{Error, Result};

use crate::{handle::Store, query::sql};

impl Store {
    pub(super) async fn installation_id(&self) -> Result<String> {
        sql("SELECT id FROM installation").one(&self.database, |row| row.text("id")).await
    }

    /// Fails if the blobs are marked as another installation's than one of these.
    pub(super) async fn check_owner(&self, ids: &[&String]) -> Result<Option<String>> {
        match self.blobs.owner().await? {
            Some(owner) if !ids.contains(&&owner) => {
                Err(Error::bad_request("the blob store belongs to another database").with_hint(
                    "check --database-url and --blob-url; if that database is gone, delete the blob `installation`",
                ))
            }
            owner => Ok(owner),
        }
    }

    /// Marks the blobs as this database's, unless they are another's.
    pub(super) async fn claim_blobs(&self) -> Result<()> {
        let id = self.installation_id().await?;
        match self.check_owner(&[&id]).await? {
            Some(_) => Ok(()),
            // On a full disk this fails, and eviction must go on. The next one tries again.
            None => self.blobs.set_owner(id).await.or(Ok(())),
        }
    }
}
