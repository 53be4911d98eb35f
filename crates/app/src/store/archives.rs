//! Which archives are held, and whose they are.

use shipdiff_registry::{Artifact, Digest, PackageId, Release};

use super::{Store, from_json, to_json};
use crate::{
    clock,
    error::{Error, Result},
};

pub struct StoredArchive {
    pub release: Release,
    file_name: String,
    pub digest: Digest,
    identity: String,
}

impl StoredArchive {
    pub fn new(release: Release, artifact: &Artifact, digest: Digest) -> Self {
        Self { release, file_name: artifact.file_name.clone(), digest, identity: identity(artifact) }
    }

    /// Whether these are the bytes that the registry now describes as `artifact`.
    pub fn is(&self, artifact: &Artifact) -> bool {
        self.file_name == artifact.file_name && self.identity == identity(artifact)
    }
}

fn identity(artifact: &Artifact) -> String {
    artifact.checksums.iter().max().map_or_else(|| artifact.url.clone(), ToString::to_string)
}

impl Store {
    /// The archives held of a version that came from `registry`, the latest first.
    ///
    /// There is no look-up by hash alone: knowing a hash must not be enough to read a package from another registry.
    pub async fn archives(&self, registry: &str, package: &PackageId, version: &str) -> Result<Vec<StoredArchive>> {
        let query = sqlx::query_as(
            "SELECT release, file_name, digest, identity FROM archives
             WHERE ecosystem = $1 AND registry = $2 AND name = $3 AND version = $4 ORDER BY fetched_at DESC",
        );
        let query = query.bind(package.ecosystem.as_str()).bind(registry).bind(&package.name).bind(version);
        let rows: Vec<(String, String, String, String)> = query.fetch_all(&self.database).await?;
        let read = |(release, file_name, digest, identity): (String, String, String, String)| {
            let release = from_json(&release)?;
            let digest = digest.parse().map_err(|error| Error::internal("a stored digest is invalid", error))?;
            Ok(StoredArchive { release, file_name, digest, identity })
        };
        rows.into_iter().map(read).collect()
    }

    /// Exempts an archive from cleaning until then, or for longer if it is already.
    pub async fn keep_as_evidence(&self, digest: &Digest, until: i64) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO evidence VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET keep_until = $2 WHERE evidence.keep_until < $2",
        );
        query.bind(digest.to_string()).bind(until).execute(&self.database).await?;
        Ok(())
    }

    /// Removes every result, and every archive that is not evidence. Gives the bytes freed.
    pub async fn clean(&self) -> Result<u64> {
        // The lock is held throughout, so that nothing becomes evidence between being listed and being removed.
        let mut transaction = self.begin().await?;
        sqlx::query("DELETE FROM evidence WHERE keep_until <= $1")
            .bind(clock::now())
            .execute(&mut *transaction)
            .await?;
        sqlx::query("DELETE FROM archives WHERE digest NOT IN (SELECT digest FROM evidence)")
            .execute(&mut *transaction)
            .await?;
        let kept: Vec<String> = sqlx::query_scalar("SELECT digest FROM evidence").fetch_all(&mut *transaction).await?;
        let freed =
            self.blobs.remove_all_but(&kept.iter().filter_map(|it| it.parse().ok()).collect::<Vec<_>>()).await?;
        transaction.commit().await?;
        Ok(freed)
    }

    pub async fn remember_archive(&self, registry: &str, package: &PackageId, archive: &StoredArchive) -> Result<()> {
        let release = to_json(&archive.release)?;
        sqlx::query(
            "INSERT INTO archives (ecosystem, registry, name, version, file_name, digest, identity, release, fetched_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (ecosystem, registry, name, version, file_name, digest)
             DO UPDATE SET identity = $7, release = $8, fetched_at = $9",
        )
        .bind(package.ecosystem.as_str())
        .bind(registry)
        .bind(&package.name)
        .bind(&archive.release.version)
        .bind(&archive.file_name)
        .bind(archive.digest.to_string())
        .bind(&archive.identity)
        .bind(release)
        .bind(clock::now())
        .execute(&self.database)
        .await?;
        Ok(())
    }
}
