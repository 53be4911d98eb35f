//! Follows a release's clues to a revision.

use std::sync::Arc;

use moka::sync::Cache;
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, ErrorKind, Result},
};
use shipdiff_comparison::{
    package::Packed,
    source::Checkout,
    source_report::{Basis, SourceOrigin},
};
use shipdiff_registry::{
    Digest, PackageId, Registries,
    forge::{Forges, Repository, is_commit_id},
};
use shipdiff_store::handle::Store;

use super::{
    answer::{ANSWER_LIFETIME, Failure, Gap, MAX_ANSWERS, StoredCheckout},
    clues::{Candidate, Clues},
    downloads::Downloads,
};
use crate::{archive::Archive, budget::Budget, flights::Flights, workers::Workers};

/// git shortens no hash further than this by itself.
const MIN_HASH_DIGITS: usize = 7;

type Answer = Result<StoredCheckout, Gap>;

pub struct Sources {
    forges: Arc<Forges>,
    registries: Arc<Registries>,
    downloads: Arc<Downloads>,
    workers: Arc<Workers>,
    /// By all that is known of a release.
    answers: Cache<Digest, Answer>,
    flights: Flights<Digest, Answer>,
}

impl Sources {
    pub(crate) fn new(
        forges: Forges,
        registries: &Arc<Registries>,
        store: &Arc<Store>,
        workers: &Arc<Workers>,
        budget: &Arc<Budget>,
    ) -> Self {
        let forges = Arc::new(forges);
        Self {
            downloads: Arc::new(Downloads::new(&forges, store, workers, budget)),
            forges,
            registries: registries.clone(),
            workers: workers.clone(),
            answers: Cache::builder().max_capacity(MAX_ANSWERS).time_to_live(ANSWER_LIFETIME).build(),
            flights: Flights::default(),
        }
    }

    /// The inner error is the gap. This waits for the comparisons' memory, so its caller must hold none of that.
    pub async fn find(self: &Arc<Self>, release: &Archive) -> Result<Result<StoredCheckout, Gap>> {
        // An attestation that arrives late changes the answer.
        let known = serde_json::to_vec(&(&release.choice.package, release.side(), release.listing()));
        let key = Digest::of(&known.map_err(|error| Error::internal("a release cannot be described", error))?);
        if let Some(answer) = self.answers.get(&key) {
            return Ok(answer);
        }
        let (this, release) = (self.clone(), release.clone());
        let work = {
            let key = key.clone();
            async move {
                let outline = this.workers.outline(&release).await?;
                let clues = off_thread(move || Clues::of(&outline)).await?;
                let answer = this.follow(&clues, Some(&release.choice.package)).await?;
                this.answers.insert(key, answer.clone());
                Ok(answer)
            }
        };
        self.flights.join(key, work).await
    }

    /// As [`Self::find`], for a release that has been read already. `package` is `None` for a local one.
    pub async fn follow(&self, clues: &Clues, package: Option<&PackageId>) -> Result<Result<StoredCheckout, Gap>> {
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

    /// Reads the archive, which is downloaded again if it is gone. The caller reserves the memory.
    pub async fn read(self: &Arc<Self>, stored: &StoredCheckout) -> Result<Checkout> {
        let StoredCheckout { origin, digest, repository } = stored;
        let commit = origin.commit.as_ref().unwrap_or(&origin.revision);
        let Some(archive) = self.downloads.read(repository, commit, digest).await? else {
            self.answers.invalidate_all();
            let message =
                format!("the archive of {repository} is no longer stored, and its forge does not give it again");
            return Err(Error::new(ErrorKind::Damaged, message).with_hint("try again"));
        };
        Ok(Checkout { origin: origin.clone(), tree: Packed::from_forge(&repository.to_string(), archive) })
    }

    fn locate(&self, clues: &Clues) -> Result<Repository, Gap> {
        let mut first_error = None;
        for address in &clues.addresses {
            match self.forges.locate(address) {
                Ok(repository) => return Ok(repository),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.map_or(Gap::NoRepository, Gap::Forge))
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
