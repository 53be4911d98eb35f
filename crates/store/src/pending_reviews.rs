//! Releases that a poll has seen and that have no event yet.

use shipdiff_base::{clock, error::Result};
use shipdiff_domain::known::Observation;
use shipdiff_registry::PackageId;

use crate::{
    database::Transaction,
    handle::Store,
    json::{from_json, to_json},
    query::{Row, sql},
};

fn observation_of(row: &Row) -> Result<Observation> {
    from_json(&row.text("observation")?)
}

/// Each stays until its event is stored.
pub(super) async fn add(transaction: &mut Transaction, observations: &[Observation]) -> Result<()> {
    for observation in observations.iter().filter(|observation| observation.release.is_some()) {
        let query =
            sql("INSERT INTO pending_reviews (uid, ecosystem, name, version, observed_at, has_hook, observation)
            VALUES ($1, $2, $3, $4, $5, $6, $7)");
        let query = query.bind(&observation.event.uid).package(&observation.event.package());
        let query = query.bind(&observation.event.version).bind(clock::now());
        query.bind(!observation.listed_hooks().is_empty()).bind(to_json(observation)?).run(&mut *transaction).await?;
    }
    Ok(())
}

impl Store {
    /// Those with a new install hook first, and then the oldest.
    pub async fn pending_reviews(&self, limit: i64) -> Result<Vec<Observation>> {
        let query = sql("SELECT observation FROM pending_reviews ORDER BY has_hook DESC, observed_at LIMIT $1");
        query.bind(limit).all(&self.database, observation_of).await
    }

    pub async fn count_pending_reviews(&self) -> Result<i64> {
        sql("SELECT count(*) AS found FROM pending_reviews").one(&self.database, |row| row.get("found")).await
    }

    pub async fn pending_review(&self, uid: &str) -> Result<Option<Observation>> {
        let query = sql("SELECT observation FROM pending_reviews WHERE uid = $1");
        query.bind(uid).optional(&self.database, observation_of).await
    }

    pub async fn has_pending_review(&self, package: &PackageId) -> Result<bool> {
        sql("SELECT 1 FROM pending_reviews WHERE ecosystem = $1 AND name = $2 LIMIT 1")
            .package(package)
            .exists(&self.database)
            .await
    }

    pub async fn pending_reviews_of(&self, package: &PackageId, version: &str) -> Result<Vec<Observation>> {
        let query = sql(
            "SELECT observation FROM pending_reviews WHERE ecosystem = $1 AND name = $2 AND version = $3 ORDER BY observed_at",
        );
        query.package(package).bind(version).all(&self.database, observation_of).await
    }
}
