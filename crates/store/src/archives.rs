//! Which archives are held, and whose they are.

use shipdiff_base::{
    clock,
    error::{Error, Result},
};
use shipdiff_registry::{Artifact, Digest, PackageId, Release};

use crate::{
    handle::Store,
    json::{from_json, to_json},
    query::{Row, sql},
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

fn archive_of(row: &Row) -> Result<StoredArchive> {
    Ok(StoredArchive {
        release: from_json(&row.text("release")?)?,
        file_name: row.get("file_name")?,
        digest: row.text("digest")?.parse().map_err(|error| Error::internal("a stored digest is invalid", error))?,
        identity: row.get("identity")?,
    })
}

impl Store {
    /// The archives held of a version that came from `registry`, the latest first.
    ///
    /// There is no look-up by hash alone: knowing a hash must not be enough to read a package from another registry.
    pub async fn archives(&self, registry: &str, package: &PackageId, version: &str) -> Result<Vec<StoredArchive>> {
        let query = sql("SELECT release, file_name, digest, identity FROM archives
             WHERE ecosystem = $1 AND name = $2 AND registry = $3 AND version = $4 ORDER BY fetched_at DESC");
        query.package(package).bind(registry).bind(version).all(&self.database, archive_of).await
    }

    /// As [`Self::archives`], for one of the version's files. Each row holds the whole release, which may have hundreds.
    pub async fn archives_named(
        &self,
        registry: &str,
        package: &PackageId,
        version: &str,
        file_name: &str,
    ) -> Result<Vec<StoredArchive>> {
        let query = sql("SELECT release, file_name, digest, identity FROM archives
             WHERE ecosystem = $1 AND name = $2 AND registry = $3 AND version = $4 AND file_name = $5
             ORDER BY fetched_at DESC");
        query.package(package).bind(registry).bind(version).bind(file_name).all(&self.database, archive_of).await
    }

    /// Exempts an archive from eviction until then, or for longer if it is already.
    pub async fn keep_as_evidence(&self, digest: &Digest, until: i64) -> Result<()> {
        // In a transaction, so that it waits for an eviction that has already chosen this archive.
        let mut transaction = self.database.begin().await?;
        let query = sql("INSERT INTO evidence VALUES ($1, $2)
             ON CONFLICT (digest) DO UPDATE SET keep_until = $2 WHERE evidence.keep_until < $2");
        query.bind(digest.to_string()).bind(until).run(&mut transaction).await?;
        transaction.commit().await
    }

    pub async fn remember_archive(&self, registry: &str, package: &PackageId, archive: &StoredArchive) -> Result<()> {
        sql("INSERT INTO archives (ecosystem, name, registry, version, file_name, digest, identity, release, fetched_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (ecosystem, registry, name, version, file_name, digest)
             DO UPDATE SET identity = $7, release = $8, fetched_at = $9")
        .package(package)
        .bind(registry)
        .bind(&archive.release.version)
        .bind(&archive.file_name)
        .bind(archive.digest.to_string())
        .bind(&archive.identity)
        .bind(to_json(&archive.release)?)
        .bind(clock::now())
        .run(&self.database)
        .await
        .map(drop)
    }
}
