//! Asks a forge for each thing once, and leaves alone one that is rate-limited or down.

use std::sync::Arc;

use bytes::Bytes;
use moka::sync::Cache;
use shipdiff_base::{
    blocking::off_thread,
    error::{ErrorKind, Result},
    metrics::METRICS,
};
use shipdiff_comparison::{package::Packed, pair::PackedPair};
use shipdiff_registry::{
    Digest,
    forge::{ForgeError, Forges, Refs, Repository, is_commit_id},
};
use shipdiff_store::{blobs::BlobKey, handle::Store};
use shipdiff_worker::job::Task;
use tokio::sync::Semaphore;

use super::answer::{ANSWER_LIFETIME, Failure, Gap, MAX_ANSWERS};
use crate::{budget::Budget, cache::sized_cache, flights::Flights, workers::Workers};

const CONCURRENT_REQUESTS: usize = 4;
const MAX_UNCHECKED: usize = 2;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Commit {
    repository: Repository,
    hash: String,
}

type Listed = Result<Arc<Refs>, ForgeError>;
/// `None` if the forge has no such commit. The error is a gap.
type Fetched = Result<Option<Digest>, Gap>;

pub(super) struct Downloads {
    forges: Arc<Forges>,
    store: Arc<Store>,
    workers: Arc<Workers>,
    turns: Semaphore,
    /// Bounds the archives that wait in memory to be checked, which the budget does not count.
    unchecked: Semaphore,
    /// Why a forge is not asked for now, by its address.
    pauses: Cache<String, ForgeError>,
    refs: Cache<Repository, Listed>,
    ref_flights: Flights<Repository, Listed>,
    own_commits: Cache<Commit, Option<bool>>,
    recent: Cache<Commit, Fetched>,
    /// What a whole hash names never changes, so these do not expire.
    stored: Cache<Commit, Digest>,
    archive_flights: Flights<Commit, Fetched>,
}

impl Downloads {
    pub fn new(forges: &Arc<Forges>, store: &Arc<Store>, workers: &Arc<Workers>, budget: &Budget) -> Self {
        let size_of = |listed: &Listed| listed.as_ref().map_or(0, |refs| refs.size());
        Self {
            forges: forges.clone(),
            store: store.clone(),
            workers: workers.clone(),
            turns: Semaphore::new(CONCURRENT_REQUESTS),
            unchecked: Semaphore::new(MAX_UNCHECKED),
            pauses: Cache::builder().time_to_live(ANSWER_LIFETIME).build(),
            refs: sized_cache(budget.cache_bytes / 2, size_of).time_to_live(ANSWER_LIFETIME).build(),
            ref_flights: Flights::default(),
            own_commits: Cache::builder().max_capacity(MAX_ANSWERS).time_to_live(ANSWER_LIFETIME).build(),
            recent: Cache::builder().max_capacity(MAX_ANSWERS).time_to_live(ANSWER_LIFETIME).build(),
            stored: Cache::new(MAX_ANSWERS),
            archive_flights: Flights::default(),
        }
    }

    pub async fn refs(self: &Arc<Self>, repository: &Repository) -> Result<Arc<Refs>, Failure> {
        let (this, wanted) = (self.clone(), repository.clone());
        let work = async move {
            if let Some(listed) = this.refs.get(&wanted) {
                return Ok(listed);
            }
            let listed = this.ask(&wanted, this.forges.refs(&wanted)).await.map(Arc::new);
            this.refs.insert(wanted, listed.clone());
            Ok(listed)
        };
        Ok(self.ref_flights.join(repository.clone(), work).await??)
    }

    /// Whether a commit is the repository's own, and not a fork's. `None` if the forge does not tell.
    pub async fn is_own_commit(self: &Arc<Self>, repository: &Repository, hash: &str) -> Option<bool> {
        let refs = self.refs(repository).await.ok()?;
        if refs.has_tip(hash) {
            return Some(true);
        }
        let commit = Commit { repository: repository.clone(), hash: hash.to_owned() };
        if let Some(answer) = self.own_commits.get(&commit) {
            return answer;
        }
        // This goes past `ask`: the API's quota is small, and its end must not pause the downloads, which need none.
        let _turn = self.turns.acquire().await;
        let answer = self.forges.has_in_history(repository, refs.commit("HEAD")?, hash).await;
        self.own_commits.insert(commit, answer);
        answer
    }

    /// The digest of a stored archive that is known to be readable. `None` if the forge has no such commit.
    pub async fn archive(self: &Arc<Self>, repository: &Repository, hash: &str) -> Result<Option<Digest>, Failure> {
        let commit = Commit { repository: repository.clone(), hash: hash.to_owned() };
        let (this, key) = (self.clone(), commit.clone());
        let work = async move {
            if let Some(digest) = this.stored.get(&commit) {
                this.store.blobs.touch(&BlobKey::archive(&digest));
                return Ok(Ok(Some(digest)));
            }
            if let Some(fetched) = this.recent.get(&commit) {
                return Ok(fetched);
            }
            let fetched = this.download(&commit).await?;
            match &fetched {
                Ok(Some(digest)) if is_commit_id(&commit.hash) => this.stored.insert(commit, digest.clone()),
                _ => this.recent.insert(commit, fetched.clone()),
            }
            Ok(fetched)
        };
        self.archive_flights.join(key, work).await?.map_err(Failure::Gap)
    }

    /// `None` if these bytes are gone from the store and from the forge. They are then forgotten.
    pub async fn read(&self, repository: &Repository, hash: &str, digest: &Digest) -> Result<Option<Bytes>> {
        let key = BlobKey::archive(digest);
        let mut bytes = if_intact(self.store.blobs.get(&key).await?, digest).await?;
        if bytes.is_none() {
            bytes = if_intact(self.ask(repository, self.forges.archive(repository, hash)).await.ok(), digest).await?;
            if let Some(bytes) = &bytes {
                self.store.blobs.put(&key, bytes.clone()).await?;
            }
        }
        if bytes.is_none() {
            let commit = Commit { repository: repository.clone(), hash: hash.to_owned() };
            self.stored.invalidate(&commit);
            self.recent.invalidate(&commit);
        }
        Ok(bytes)
    }

    async fn download(&self, Commit { repository, hash }: &Commit) -> Result<Fetched> {
        let _place = self.unchecked.acquire().await;
        let bytes = match self.ask(repository, self.forges.archive(repository, hash)).await {
            Ok(bytes) => bytes,
            Err(ForgeError::NotFound(_)) => return Ok(Ok(None)),
            Err(gap) => return Ok(Err(gap.into())),
        };
        METRICS.downloads.inc();
        METRICS.downloaded_bytes.inc_by(bytes.len() as u64);
        // The copy gives the downloads' memory back. Work that holds the comparisons' may be waiting for that.
        let (digest, bytes) = off_thread(move || (Digest::of(&bytes), Bytes::copy_from_slice(&bytes))).await?;
        match self.check(repository, &bytes).await {
            Err(error) if error.kind == ErrorKind::Unreadable => return Ok(Err(Gap::Unreadable(Box::new(error)))),
            checked => checked?,
        }
        self.store.blobs.put(&BlobKey::archive(&digest), bytes).await?;
        Ok(Ok(Some(digest)))
    }

    /// Has an archive unpacked, only to learn whether it can be.
    async fn check(&self, repository: &Repository, bytes: &Bytes) -> Result<()> {
        let name = repository.to_string();
        let load = || async { Ok((PackedPair::alone(Packed::from_forge(&name, bytes.clone())), None)) };
        self.workers.run(Task::Outline, bytes.len() as u64, load).await.map(drop)
    }

    async fn ask<T>(
        &self,
        repository: &Repository,
        request: impl Future<Output = Result<T, ForgeError>>,
    ) -> Result<T, ForgeError> {
        let _turn = self.turns.acquire().await;
        if let Some(reason) = self.pauses.get(repository.forge()) {
            return Err(reason);
        }
        let outcome = request.await;
        let pause = match &outcome {
            Err(reason @ ForgeError::RateLimited { .. }) => reason.clone(),
            Err(ForgeError::Unreachable { forge, .. }) => ForgeError::Paused(forge.clone()),
            _ => return outcome,
        };
        self.pauses.insert(repository.forge().to_owned(), pause);
        outcome
    }
}

async fn if_intact(bytes: Option<Bytes>, digest: &Digest) -> Result<Option<Bytes>> {
    let digest = digest.clone();
    off_thread(move || bytes.filter(|bytes| Digest::of(bytes) == digest)).await
}
