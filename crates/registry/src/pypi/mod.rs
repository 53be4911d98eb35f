//! The Simple API of PyPI and other Python indexes.

mod choice;
mod config;
mod file_name;
mod flat;
mod simple;
mod wheels;

use std::sync::OnceLock;

use url::Url;

pub(crate) use self::choice::closest;
use self::config::{Indexes, Source};
pub use self::wheels::pick_files;
use crate::{
    Edition, Error, LockedIndex, Package, PackageId, Settings,
    advisories::Visibility,
    environment::Environment,
    feed::Feed,
    http::Client,
    namesakes::{Namesakes, if_listed},
};

const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";

pub(crate) struct Index {
    pub client: Client,
    indexes: Indexes,
    public: OnceLock<Option<Url>>,
}

impl Index {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let config::Config { indexes, credentials, network } =
            config::load(settings, &Environment::of_project(settings))?;
        let client = Client::new(settings, indexes.all().map(|source| &source.url), network);
        Ok(Self { client: client.with_credentials(credentials), indexes, public: OnceLock::new() })
    }

    /// The indexes that may have this package, separated by spaces.
    pub fn address(&self, name: &str) -> Result<String, Error> {
        let sources = self.indexes.for_package(name)?;
        Ok(sources.iter().map(|source| source.url.as_str()).collect::<Vec<_>>().join(" "))
    }

    fn public(&self, settings: &Settings) -> Option<&Url> {
        self.public.get_or_init(|| config::public_index(settings)).as_ref()
    }

    pub fn asks_only_the_public(&self, id: &PackageId, settings: &Settings) -> bool {
        let Ok([only]) = self.indexes.for_package(&id.name) else { return false };
        self.indexes.flat_for(&id.name).is_empty() && Some(&only.url) == self.public(settings)
    }

    /// Whether it is pinned to another index than the public one, is locked from one, or has one for its default.
    pub fn has_own_index(&self, id: &PackageId, locked: Option<LockedIndex>, settings: &Settings) -> bool {
        let is_locked = |url: &Url| {
            locked.is_some_and(|locked| {
                locked.addresses.split(' ').any(|it| it.trim_end_matches('/') == url.as_str().trim_end_matches('/'))
            })
        };
        let public = self.public(settings);
        if locked.is_some_and(|locked| locked.is_setting) && !public.is_some_and(is_locked) {
            return true;
        }
        let is_own = |source: &Source| {
            Some(&source.url) != public
                && (source.is_default || self.indexes.is_pinned(&id.name) || is_locked(&source.url))
        };
        self.indexes.for_package(&id.name).is_ok_and(|all| all.iter().any(is_own))
    }

    /// An extra index may mirror the default one, or share a name with a stranger's package there, so the default one
    /// must lack the name. It is asked only where an install would ask it too.
    pub async fn is_private(&self, id: &PackageId, settings: &Settings) -> Result<bool, Error> {
        let sources = self.indexes.for_package(&id.name)?;
        if self.indexes.is_pinned(&id.name) {
            let Some(public) = self.public(settings) else { return Ok(false) };
            return Ok(sources.iter().all(|source| source.url != *public));
        }
        let Some(default) = sources.iter().find(|source| source.is_default) else { return Ok(false) };
        if sources.iter().any(|source| source.hides_later)
            || self.visibility(id, settings).await? != Visibility::Private
        {
            return Ok(false);
        }
        match self.client.metadata(default.page_of(&id.name), default.url.as_str(), ACCEPT, None).await {
            Ok(_) => Ok(false),
            Err(error) if error.is_not_found() => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// A package that an extra index has is private, whatever the default one has under its name.
    pub async fn visibility(&self, id: &PackageId, settings: &Settings) -> Result<Visibility, Error> {
        let public = self.public(settings);
        let mut visibility = Visibility::Private;
        for source in self.indexes.for_package(&id.name)? {
            if Some(&source.url) == public {
                visibility = Visibility::Public;
            } else if source.is_default {
                if visibility != Visibility::Public {
                    visibility = Visibility::of_mirror(self.client.has_credentials(&source.url));
                }
            } else {
                match self.client.metadata(source.page_of(&id.name), source.url.as_str(), ACCEPT, None).await {
                    Ok(_) => return Ok(Visibility::Private),
                    Err(error) if error.is_not_found() || may_pass_over(source, &error) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(visibility)
    }

    /// `None` if it is unchanged since the `known` edition.
    pub async fn package(&self, id: &PackageId, known: &Edition) -> Result<Option<Package>, Error> {
        for index in self.indexes.flat_for(&id.name) {
            flat::check_lacks(index, id, &self.client).await?;
        }
        self.package_in(self.indexes.for_package(&id.name)?, id, known).await
    }

    /// `None` unless the package is pinned to an index of its own or is found in one, other than the feed's.
    pub async fn namesakes(&self, id: &PackageId, feed: &Feed) -> Result<Option<Namesakes>, Error> {
        let Some(default) = self.indexes.all().find(|source| source.is_default) else { return Ok(None) };
        let own = self.indexes.for_package(&id.name)?.iter().filter(|source| source.url != default.url);
        let own: Vec<_> = own.cloned().collect();
        let is_own_feed =
            own.iter().any(|source| feed.shares_origin_with(&source.url)) && !feed.shares_origin_with(&default.url);
        if own.is_empty() || is_own_feed {
            return Ok(None);
        }
        let any = Edition::default();
        let own = if_listed(self.package_in(&own, id, &any).await)?;
        if own.is_none() && !self.indexes.is_pinned(&id.name) {
            return Ok(None);
        }
        let public = if_listed(self.package_in(std::slice::from_ref(default), id, &any).await)?;
        Ok(public.map(|public| Namesakes { public, own }))
    }

    async fn package_in(&self, sources: &[Source], id: &PackageId, known: &Edition) -> Result<Option<Package>, Error> {
        let condition = (sources.len() == 1).then_some(known);
        let (mut replies, mut asked, mut denial) = (Vec::new(), Vec::new(), None);
        for source in sources {
            match self.client.metadata(source.page_of(&id.name), source.url.as_str(), ACCEPT, condition).await {
                Ok(reply) if reply.not_modified => return Ok(None),
                Ok(reply) => {
                    replies.push(reply);
                    if source.hides_later {
                        break;
                    }
                }
                Err(error) if error.is_not_found() => asked.push(format!("{} ({})", source.url, source.reason)),
                Err(error @ Error::Denied { status, sent_credentials, .. }) if may_pass_over(source, &error) => {
                    asked.push(format!("{} ({}; it answered {status})", source.url, source.reason));
                    // Expired credentials must not pass for a package that was removed.
                    if sent_credentials || source.is_default {
                        denial.get_or_insert(error);
                    }
                }
                Err(error) => return Err(error),
            }
        }
        if replies.is_empty() {
            let registry = asked.join(" or ");
            return Err(denial.unwrap_or(Error::UnknownPackage {
                package: id.clone(),
                registry,
                is_unpublished: false,
            }));
        }
        let id = id.clone();
        self.client.read_listings(replies, known, |replies| simple::parse(id, replies)).await
    }
}

/// An index on an object store answers 403 for a name that it lacks. But where an index that would hide the later ones
/// turns credentials down, going on could put a stranger's package in the place of a private one, and uv stops too.
fn may_pass_over(source: &Source, error: &Error) -> bool {
    let Error::Denied { status, sent_credentials, .. } = *error else { return false };
    let needs_credentials = sent_credentials || source.may_use_keyring;
    source.ignored_statuses.contains(&status) || (status == 403 && !(needs_credentials && source.hides_later))
}
