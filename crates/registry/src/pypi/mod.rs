//! The Simple API of PyPI and other Python indexes.

mod choice;
mod config;
mod file_name;
mod simple;

use std::str::FromStr;

use pep440_rs::Version;
use url::Url;

use crate::{Artifact, Error, Package, PackageId, Settings, http::Client, rules::Rules};

const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";

pub(crate) struct Versioning;

impl Rules for Versioning {
    fn is_same_version(&self, a: &str, b: &str) -> bool {
        matches!((Version::from_str(a), Version::from_str(b)), (Ok(a), Ok(b)) if a == b)
    }

    fn has_tags(&self) -> bool {
        false
    }

    fn compare(&self, a: &str, b: &str) -> std::cmp::Ordering {
        simple::Order::of(a).cmp(&simple::Order::of(b))
    }

    fn split_pick<'a>(&self, version: &'a str) -> (&'a str, Option<&'a str>) {
        version.split_once("__").map_or((version, None), |(version, pick)| (version, Some(pick)))
    }

    fn closest<'a>(&self, from: &[&'a Artifact], to: &[&'a Artifact]) -> (Option<&'a Artifact>, &'a Artifact) {
        choice::closest(from, to)
    }
}

pub(crate) struct Index {
    pub client: Client,
    main: Url,
    /// pip's `extra-index-url`s, whose files are equal candidates.
    extras: Vec<Url>,
}

impl Index {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let config::Config { main, extras, credentials, network } = config::load(settings)?;
        Ok(Self { client: Client::new(settings, extras.iter().chain([&main]), credentials, network), main, extras })
    }

    pub fn address(&self) -> String {
        self.all().map(Url::as_str).collect::<Vec<_>>().join(" ")
    }

    fn all(&self) -> impl Iterator<Item = &Url> {
        [&self.main].into_iter().chain(&self.extras)
    }

    /// `None` if it is unchanged since `etag`.
    pub async fn package(&self, id: &PackageId, etag: Option<&str>) -> Result<Option<Package>, Error> {
        let etag = etag.filter(|_| self.extras.is_empty());
        let mut replies = Vec::new();
        for index in self.all() {
            let mut url = index.clone();
            url.set_path(&format!("{}{}/", index.path(), id.name));
            match self.client.metadata(url, index.as_str(), ACCEPT, etag).await {
                Ok(reply) if reply.not_modified => return Ok(None),
                Err(error) if error.is_not_found() => {}
                reply => replies.push(reply?),
            }
        }
        if replies.is_empty() {
            return Err(Error::UnknownPackage { package: id.clone(), registry: self.address(), is_unpublished: false });
        }
        let id = id.clone();
        self.client.read_listings(replies, |replies| simple::parse(id, replies)).await.map(Some)
    }
}
