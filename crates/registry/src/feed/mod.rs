//! A registry's log of changes. An entry says only that a package has changed, and its listing says how.

mod npm;
mod pypi;

use shipdiff_archive::{ByteSize, Ecosystem};
use url::Url;

use crate::{
    Error, PackageId, Settings,
    http::{Client, Credentials, Network, Prefix, Reply, Request, registry_url, shown, take_userinfo},
};

/// PyPI's 50,000 rows take about 15 MB.
const MAX_REPLY: ByteSize = ByteSize(64 << 20);

pub struct Feed {
    pub ecosystem: Ecosystem,
    /// Without credentials, and with a slash at its end.
    url: Url,
    client: Client,
}

pub struct Change {
    /// Its place in the log. The numbers rise, with gaps.
    pub serial: i64,
    pub package: PackageId,
}

pub struct Changes {
    /// In the order of their serials, without the entries that name no package.
    pub changes: Vec<Change>,
    /// The highest serial that the reply covers.
    pub last_serial: Option<i64>,
    /// Whether the reply was as long as one can be, so that more may be waiting.
    pub is_full: bool,
}

impl Changes {
    fn new(ecosystem: Ecosystem, mut entries: Vec<(i64, String)>, page_size: usize) -> Self {
        entries.sort_unstable();
        let (last_serial, is_full) = (entries.last().map(|(serial, _)| *serial), entries.len() >= page_size);
        let change =
            |(serial, name): (i64, String)| Some(Change { serial, package: PackageId::new(ecosystem, &name).ok()? });
        Self { changes: entries.into_iter().filter_map(change).collect(), last_serial, is_full }
    }
}

impl Feed {
    /// An address without a path gets the one that the public registry uses.
    pub fn new(ecosystem: Ecosystem, address: &str, settings: &Settings) -> Result<Self, Error> {
        let mut url = registry_url(address, &format!("--{ecosystem}-feed"))?;
        let path = match (ecosystem, url.path()) {
            (Ecosystem::Npm, "/") => "/registry/",
            (Ecosystem::Pypi, "/") => "/pypi/",
            (_, path) => path.strip_suffix("_changes/").unwrap_or(path),
        };
        let path = path.to_owned();
        url.set_path(&path);
        let mut credentials = Credentials::default();
        if let Some(authorization) = take_userinfo(&mut url) {
            credentials.add(Prefix::origin_of(&url), &authorization)?;
        }
        let client = Client::new(settings, [&url].into_iter(), Network::default()).with_credentials(credentials);
        Ok(Self { ecosystem, url, client })
    }

    pub fn address(&self) -> String {
        shown(&self.url)
    }

    pub(crate) fn shares_origin_with(&self, registry: &Url) -> bool {
        self.url.origin() == registry.origin()
    }

    /// The serial of the latest change.
    pub async fn head(&self) -> Result<i64, Error> {
        match self.ecosystem {
            Ecosystem::Npm => npm::head(self).await,
            Ecosystem::Pypi => pypi::head(self).await,
        }
    }

    /// One page of the changes after `serial`.
    pub async fn changes_after(&self, serial: i64) -> Result<Changes, Error> {
        match self.ecosystem {
            Ecosystem::Npm => npm::changes_after(self, serial).await,
            Ecosystem::Pypi => pypi::changes_after(self, serial).await,
        }
    }

    fn url_without_slash(&self) -> Url {
        let mut url = self.url.clone();
        url.set_path(self.url.path().trim_end_matches('/'));
        url
    }

    async fn ask(&self, url: Url, media_type: &'static str, body: Option<&str>) -> Result<Reply, Error> {
        let (home, accept, body) = (self.url.as_str(), Some(media_type), body.map(|text| (media_type, text)));
        self.client.get(&Request { url, home, accept, known: None, body, limit: MAX_REPLY, progress: &|_, _| {} }).await
    }
}
