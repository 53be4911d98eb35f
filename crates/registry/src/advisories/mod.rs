//! Known vulnerabilities and malware, from OSV's API or a downloaded copy of its data.

mod api;
mod copy;
mod record;

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use self::{api::Api, record::Record};
use crate::{Error, PackageId, Registries, http::off_thread};

const OSV_API: &str = "https://api.osv.dev/";
const CONCURRENT_REQUESTS: usize = 8;

/// One flaw of a release. Records that are aliases of each other are one advisory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Advisory {
    pub id: String,
    pub aliases: Vec<String>,
    pub summary: String,
    /// Null if no record rates it.
    pub severity: Option<Rating>,
    pub malware: bool,
    /// The lowest later version that fixes it.
    pub fixed: Option<String>,
    /// Whether the update brings it in: the old version did not have it.
    pub introduced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = AdvisoryRating)]
pub enum Rating {
    Low,
    Moderate,
    High,
    Critical,
}

impl std::fmt::Display for Rating {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A change of version to ask about.
#[derive(Clone)]
pub struct Query {
    pub package: PackageId,
    pub from: Option<String>,
    pub to: String,
    /// Whether its registry lists the package. A name that it lacks may be that of a private one.
    pub is_listed: bool,
}

pub enum Answer {
    /// Those of the new version, the worst first.
    Found(Vec<Advisory>),
    /// It is a private package, so its name was not sent.
    Private,
    /// Its registry may serve both public and private packages, so its name was not sent.
    MaybePrivate,
}

/// Who can know a package's name, going by where it comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    Public,
    /// A registry that takes the place of the public one, and needs no credentials.
    OpenMirror,
    /// One that gets credentials.
    ClosedMirror,
    Private,
}

impl Visibility {
    pub fn of_mirror(has_credentials: bool) -> Self {
        if has_credentials { Self::ClosedMirror } else { Self::OpenMirror }
    }
}

/// The records that affect each side of a query.
#[derive(Default)]
struct Matches {
    old_ids: HashSet<String>,
    new: Vec<Arc<Record>>,
}

pub struct Advisories {
    registries: Arc<Registries>,
    source: Source,
}

enum Source {
    Api { api: Api, is_public: bool },
    Copy(PathBuf),
}

impl Advisories {
    /// `source` is `osv`, the address of a server with OSV's API, or a folder or zip of OSV's JSON records.
    pub fn new(source: &str, registries: &Arc<Registries>) -> Result<Self, Error> {
        let address = if source == "osv" { OSV_API } else { source };
        let source = if address.contains("://") {
            let api = Api::new(address, registries.settings())?;
            let is_public = Url::parse(OSV_API).is_ok_and(|public| public.host() == api.base.host());
            Source::Api { api, is_public }
        } else if PathBuf::from(source).exists() {
            Source::Copy(source.into())
        } else {
            return Err(Error::Settings(
                "--advisories is not `osv`, an address, or a folder or zip that exists".into(),
            ));
        };
        Ok(Self { registries: registries.clone(), source })
    }

    /// An answer for each query, in their order.
    pub async fn look_up(&self, queries: Vec<Query>) -> Result<Vec<Answer>, Error> {
        match &self.source {
            Source::Api { api, is_public } => self.ask(api, *is_public, queries).await,
            Source::Copy(path) => {
                let path = path.clone();
                off_thread(move || Ok(copy::search(&path, &queries)?.into_iter().zip(&queries).map(found).collect()))
                    .await
            }
        }
    }

    async fn ask(&self, api: &Api, is_public: bool, queries: Vec<Query>) -> Result<Vec<Answer>, Error> {
        let visibilities = stream::iter(queries.clone()).map(|query| self.visibility(query));
        let visibilities: Vec<_> = visibilities.buffered(CONCURRENT_REQUESTS).try_collect().await?;
        let (mut answers, mut places, mut sent) = (Vec::new(), Vec::new(), Vec::new());
        for (query, visibility) in queries.into_iter().zip(visibilities) {
            // What anyone who reaches the mirror can list may go to a server that the user chose, but no further.
            if visibility == Visibility::Public || visibility == Visibility::OpenMirror && !is_public {
                places.push(answers.len());
                sent.push(query);
            }
            answers.push(if visibility == Visibility::Private { Answer::Private } else { Answer::MaybePrivate });
        }
        for (place, matches) in places.into_iter().zip(api.search(&sent).await?.into_iter().zip(&sent)) {
            answers[place] = found(matches);
        }
        Ok(answers)
    }

    async fn visibility(&self, query: Query) -> Result<Visibility, Error> {
        if query.is_listed { self.registries.visibility(&query.package).await } else { Ok(Visibility::Private) }
    }
}

fn found((Matches { old_ids, new }, query): (Matches, &Query)) -> Answer {
    let mut records: Vec<_> =
        new.iter().filter(|record| record.withdrawn.is_none()).map(|record| record.advisory(query)).collect();
    records
        .sort_by_cached_key(|advisory| (std::cmp::Reverse((advisory.malware, advisory.severity)), advisory.id.clone()));
    let (mut advisories, mut seen) = (Vec::new(), HashSet::new());
    for mut advisory in records {
        let names: Vec<_> = advisory.aliases.iter().chain([&advisory.id]).cloned().collect();
        // Databases disagree on ranges. It is new if any of them says so, and the worst record speaks for the rest.
        advisory.introduced = !old_ids.contains(&advisory.id);
        let is_told = names.iter().any(|name| seen.contains(&(name.clone(), advisory.introduced)));
        seen.extend(names.into_iter().map(|name| (name, advisory.introduced)));
        if !is_told {
            advisories.push(advisory);
        }
    }
    Answer::Found(advisories)
}
