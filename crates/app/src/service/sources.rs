//! Finds the repository that a release comes from, and keeps its forge's archive.

mod clues;
mod downloads;

use std::{sync::Arc, time::Duration};

use moka::sync::Cache;
use serde::Serialize;
use shipdiff_registry::{
    Digest, PackageId, Registries,
    forge::{ForgeError, Forges, Repository, is_commit_id},
};

pub use self::clues::{Candidate, Clues};
use self::downloads::Downloads;
use super::{Archive, Sides, budget::Budget, flights::Flights, unpack::Unpacker};
use crate::{
    blocking::off_thread,
    comparison::{Basis, Checkout, SourceOrigin},
    error::{Error, ErrorKind, Result},
    settings::Settings,
    store::Store,
};

/// How long a forge's answer is taken to hold, be it a gap.
const ANSWER_LIFETIME: Duration = Duration::from_secs(300);
const MAX_ANSWERS: u64 = 4096;
/// git shortens no hash further than this by itself.
const MIN_HASH_DIGITS: usize = 7;

/// A repository at one revision, whose archive is in the store.
#[derive(Clone, Serialize)]
pub struct StoredCheckout {
    pub origin: SourceOrigin,
    pub digest: Digest,
    /// For downloading it again, with no more right to the token than the first time.
    #[serde(skip)]
    repository: Repository,
}

/// The error is a gap: why there is no repository to compare with, in plain words.
type Answer = Result<StoredCheckout, String>;

pub struct Sources {
    forges: Arc<Forges>,
    registries: Arc<Registries>,
    downloads: Arc<Downloads>,
    unpacker: Arc<Unpacker>,
    /// By all that is known of a release.
    answers: Cache<Digest, Answer>,
    flights: Flights<Digest, Answer>,
}

impl Sources {
    pub(super) fn new(
        forges: Forges,
        registries: &Arc<Registries>,
        store: &Arc<Store>,
        unpacker: &Arc<Unpacker>,
        budget: &Arc<Budget>,
        settings: &Settings,
    ) -> Self {
        let forges = Arc::new(forges);
        Self {
            downloads: Arc::new(Downloads::new(&forges, store, budget, settings.limits())),
            forges,
            registries: registries.clone(),
            unpacker: unpacker.clone(),
            answers: Cache::builder().max_capacity(MAX_ANSWERS).time_to_live(ANSWER_LIFETIME).build(),
            flights: Flights::default(),
        }
    }

    /// The inner error is the gap. This waits for the comparisons' memory, so its caller must hold none of that.
    pub async fn find(self: &Arc<Self>, release: &Archive) -> Result<Result<StoredCheckout, String>> {
        // An attestation that arrives late changes the answer.
        let known = serde_json::to_vec(&(&release.choice.package, release.side(), release.listing()));
        let key = Digest::of(&known.map_err(|error| Error::internal("a release cannot be described", error))?);
        if let Some(answer) = self.answers.get(&key) {
            return Ok(answer);
        }
        let (this, sides) = (self.clone(), Sides { from: None, to: release.clone() });
        let work = {
            let key = key.clone();
            async move {
                let unpacked = this.unpacker.read_within_budget(&sides, |pair| pair.to.snapshot.size()).await?;
                let clues = off_thread(move || {
                    let whole = unpacked;
                    Clues::of(&whole.pair.to)
                });
                let answer = this.follow(&clues.await?, Some(&sides.to.choice.package)).await?;
                this.answers.insert(key, answer.clone());
                Ok(answer)
            }
        };
        self.flights.join(key, work).await
    }

    /// As [`Self::find`], for a release that has been read already. `package` is `None` for a local one.
    pub async fn follow(&self, clues: &Clues, package: Option<&PackageId>) -> Result<Result<StoredCheckout, String>> {
        let mut repository = match self.locate(clues) {
            Ok(repository) => repository,
            Err(gap) => return Ok(Err(gap)),
        };
        // If its registry cannot tell just now, the token stays withheld.
        if repository.is_token_withheld()
            && let Some(package) = package
            && self.registries.is_private(package).await.unwrap_or(false)
        {
            repository = repository.for_private_package();
        }
        for candidate in &clues.candidates {
            match self.try_candidate(&repository, candidate, clues).await {
                Ok(Some(stored)) => return Ok(Ok(stored)),
                Ok(None) => {}
                Err(Failure::Gap(gap)) => return Ok(Err(gap)),
                Err(Failure::Error(error)) => return Err(error),
            }
        }
        // A forge answers alike for a missing commit and a missing repository, and its refs tell them apart.
        match self.downloads.refs(&repository).await {
            Ok(_) => Ok(Err(clues.none_in(&repository.to_string()))),
            Err(Failure::Gap(gap)) => Ok(Err(gap)),
            Err(Failure::Error(error)) => Err(error),
        }
    }

    /// Unpacks the archive, which is downloaded again if it is gone. The caller reserves the memory.
    pub async fn read(self: &Arc<Self>, stored: &StoredCheckout) -> Result<Checkout> {
        let StoredCheckout { origin, digest, repository } = stored;
        let commit = origin.commit.as_ref().unwrap_or(&origin.revision);
        let Some(tree) = self.downloads.read(repository, commit, digest).await? else {
            self.answers.invalidate_all();
            let message =
                format!("the archive of {repository} is no longer stored, and its forge does not give it again");
            return Err(Error::new(ErrorKind::Damaged, message).with_hint("try again"));
        };
        Ok(Checkout { origin: origin.clone(), tree })
    }

    fn locate(&self, clues: &Clues) -> Result<Repository, String> {
        let mut first_error = None;
        for address in &clues.addresses {
            match self.forges.locate(address) {
                Ok(repository) => return Ok(repository),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.map_or_else(|| "it names no repository".to_owned(), |error| error.to_string()))
    }

    /// `None` if the repository lacks it.
    async fn try_candidate(
        &self,
        repository: &Repository,
        candidate: &Candidate,
        clues: &Clues,
    ) -> Result<Option<StoredCheckout>, Failure> {
        let (revision, commit, basis) = match candidate {
            Candidate::Revision(commit, basis) if is_commit_id(commit) => {
                (commit.clone(), Some(commit.to_ascii_lowercase()), *basis)
            }
            Candidate::Revision(name, basis) => {
                let commit = self.downloads.refs(repository).await?.commit(name).map(str::to_owned);
                let is_short_hash = name.len() >= MIN_HASH_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit());
                if commit.is_none() && !is_short_hash {
                    return Ok(None);
                }
                (name.clone(), commit, *basis)
            }
            Candidate::Tag => {
                let (refs, clues) = (self.downloads.refs(repository).await?, clues.clone());
                let find = move || {
                    let tag = clues.tag_among(refs.tags())?;
                    Some((tag.to_owned(), refs.commit(&format!("refs/tags/{tag}"))?.to_owned()))
                };
                let Some((tag, commit)) = off_thread(find).await? else { return Ok(None) };
                (tag, Some(commit), Basis::Tag)
            }
        };
        let mut may_be_of_a_fork = false;
        if basis == Basis::Claimed {
            match self.downloads.is_own_commit(repository, &revision).await {
                Some(true) => {}
                Some(false) => return Ok(None),
                None => may_be_of_a_fork = true,
            }
        }
        let digest = self.downloads.archive(repository, commit.as_ref().unwrap_or(&revision)).await?;
        let origin = SourceOrigin { repository: repository.to_string(), revision, commit, basis, may_be_of_a_fork };
        Ok(digest.map(|digest| StoredCheckout { origin, digest, repository: repository.clone() }))
    }
}

/// A gap is the forge's or the publisher's doing, and an error is ours.
enum Failure {
    Gap(String),
    Error(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<ForgeError> for Failure {
    fn from(error: ForgeError) -> Self {
        Self::Gap(error.to_string())
    }
}
