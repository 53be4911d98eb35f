//! OSV's API: `querybatch` gives the ids for each version, and `vulns` the record of each id.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use shipdiff_archive::ByteSize;
use url::Url;

use super::{
    CONCURRENT_REQUESTS, Matches, Query,
    record::{Record, ecosystem_name, without_build},
};
use crate::{
    Error, PackageId, Settings,
    http::{Client, Credentials, Network, Prefix, Request, off_thread, registry_url, shown, take_userinfo},
};

/// The API's own limit.
const MAX_BATCH: usize = 1000;
/// How long OSV may work on one batch. `--timeout` counts from then on.
const BATCH_WORK: Duration = Duration::from_secs(35);
const MAX_PAGES: usize = 50;
const MAX_IDS: usize = 100_000;
const MAX_RECORDS: usize = 5000;
const MAX_REPLY: ByteSize = ByteSize(16 << 20);

pub(super) struct Api {
    /// Without credentials.
    pub base: Url,
    client: Client,
}

/// What is known so far of one version.
struct Question<'a> {
    package: &'a PackageId,
    version: &'a str,
    ids: BTreeSet<String>,
    page_token: Option<String>,
}

#[derive(Deserialize)]
struct Batch {
    results: Vec<Page>,
}

#[derive(Deserialize)]
struct Page {
    vulns: Option<Vec<Listed>>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
}

impl Api {
    pub fn new(address: &str, settings: &Settings) -> Result<Self, Error> {
        let mut base = registry_url(address, "--advisories")?;
        if let Some(parent) = base.path().strip_suffix("/v1/").map(|parent| format!("{parent}/")) {
            base.set_path(&parent);
        }
        let mut credentials = Credentials::default();
        if let Some(authorization) = take_userinfo(&mut base) {
            credentials.add(Prefix::of(&base), &authorization)?;
        }
        let client = Client::new(settings, [&base].into_iter(), Network::default()).with_credentials(credentials);
        Ok(Self { base, client })
    }

    pub async fn search(&self, queries: &[Query]) -> Result<Vec<Matches>, Error> {
        let new = self.ids(queries.iter().map(|query| Question::new(&query.package, &query.to)).collect()).await?;
        // An old version matters only where the new one has advisories.
        let (mut places, mut questions) = (Vec::new(), Vec::new());
        for (place, query) in queries.iter().enumerate() {
            if let Some(from) = query.from.as_ref().filter(|_| !new[place].is_empty()) {
                places.push(place);
                questions.push(Question::new(&query.package, from));
            }
        }
        let mut old: HashMap<_, _> = places.into_iter().zip(self.ids(questions).await?).collect();
        let wanted: BTreeSet<_> = new.iter().flatten().cloned().collect();
        if wanted.len() > MAX_RECORDS {
            return Err(self.bad_reply(format!("it names over {MAX_RECORDS} advisories")));
        }
        let records = stream::iter(wanted).map(|id| self.record(id)).buffer_unordered(CONCURRENT_REQUESTS);
        let records: HashMap<_, _> = records.try_collect().await?;
        let matches = |(place, ids): (usize, &BTreeSet<String>)| Matches {
            old_ids: old.remove(&place).into_iter().flatten().collect(),
            new: ids.iter().map(|id| records[id].clone()).collect(),
        };
        Ok(new.iter().enumerate().map(matches).collect())
    }

    async fn ids(&self, mut questions: Vec<Question<'_>>) -> Result<Vec<BTreeSet<String>>, Error> {
        for batch in questions.chunks_mut(MAX_BATCH) {
            self.read_pages(batch.iter_mut().collect()).await?;
        }
        Ok(questions.into_iter().map(|question| question.ids).collect())
    }

    /// Each question has its own pages, and is asked again for as long as it gets a token.
    async fn read_pages(&self, mut open: Vec<&mut Question<'_>>) -> Result<(), Error> {
        let client = self.client.allowing_work_of(BATCH_WORK);
        let mut id_count = 0;
        for _ in 0..MAX_PAGES {
            let body = json!({"queries": Vec::from_iter(open.iter().map(|question| question.to_json()))}).to_string();
            let Batch { results } = self.request(&client, &["querybatch"], Some(&body)).await?;
            if results.len() != open.len() {
                return Err(self.bad_reply(format!("it has {} results for {} queries", results.len(), open.len())));
            }
            for (question, page) in open.iter_mut().zip(results) {
                id_count += page.vulns.as_ref().map_or(0, Vec::len);
                question.ids.extend(page.vulns.into_iter().flatten().map(|listed| listed.id));
                question.page_token = page.next_page_token.filter(|token| !token.is_empty());
            }
            if id_count > MAX_IDS {
                return Err(self.bad_reply(format!("it lists over {MAX_IDS} advisories")));
            }
            open.retain(|question| question.page_token.is_some());
            if open.is_empty() {
                return Ok(());
            }
        }
        Err(self.bad_reply(format!("it goes on for over {MAX_PAGES} pages")))
    }

    /// The record keeps the id that it was listed under, by which the old version's are known too.
    async fn record(&self, id: String) -> Result<(String, Arc<Record>), Error> {
        let mut record: Record = self.request(&self.client, &["vulns", &id], None).await?;
        record.id.clone_from(&id);
        Ok((id, Arc::new(record)))
    }

    async fn request<T: DeserializeOwned + Send + 'static>(
        &self,
        client: &Client,
        path: &[&str],
        body: Option<&str>,
    ) -> Result<T, Error> {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        let (home, accept) = (self.base.as_str(), Some("application/json"));
        let body = body.map(|json| ("application/json", json));
        let request = Request { url, home, accept, known: None, body, limit: MAX_REPLY, progress: &|_, _| {} };
        let reply = client.get(&request).await?;
        off_thread(move || serde_json::from_slice(&reply.decoded()?).map_err(|error| reply.unreadable(error))).await
    }

    fn bad_reply(&self, cause: String) -> Error {
        Error::BadReply { url: shown(&self.base), cause }
    }
}

impl<'a> Question<'a> {
    fn new(package: &'a PackageId, version: &'a str) -> Self {
        Self { package, version: without_build(version), ids: BTreeSet::new(), page_token: None }
    }

    fn to_json(&self) -> serde_json::Value {
        let package = json!({"ecosystem": ecosystem_name(self.package.ecosystem), "name": self.package.name});
        let mut query = json!({"package": package, "version": self.version});
        if let Some(token) = &self.page_token {
            query["page_token"] = token.as_str().into();
        }
        query
    }
}

#[cfg(test)]
mod tests {
    use std::{
        io::{Read, Write},
        net::TcpListener,
    };

    use shipdiff_archive::Ecosystem;

    use super::*;

    /// A server that answers everything with a batch of one advisory.
    fn serve() -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let body = r#"{"results": [{"vulns": [{"id": "A-1"}]}]}"#;
            for mut stream in listener.incoming().flatten() {
                let _ = stream.read(&mut [0]);
                let _ = write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len()
                );
                let _ = stream.read_to_end(&mut Vec::new());
            }
        });
        address
    }

    /// No answer is within a timeout of zero, so nothing here has to be slow.
    #[test]
    fn a_batch_may_take_longer_than_the_timeout() {
        let api =
            Api::new(&serve(), &Settings { timeout: Duration::ZERO, attempts: 1, ..Settings::default() }).unwrap();
        let package = PackageId::new(Ecosystem::Npm, "demo").unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();

        let ids = runtime.block_on(api.ids(vec![Question::new(&package, "1.0.0")])).unwrap();
        assert!(ids[0].contains("A-1"));
        assert!(matches!(runtime.block_on(api.record("A-1".into())), Err(Error::Stalled { .. })));
    }
}
