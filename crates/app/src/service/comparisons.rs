//! Comparisons, computed once and kept.
//!
//! One is stored as a pack: the summary as JSON, then every view of every file in turn.

use std::{io, sync::Arc};

use bytes::Bytes;
use rayon::prelude::*;
use serde::Serialize;
use shipdiff_archive::ByteSize;
use shipdiff_diff::{Whitespace, patch};
use shipdiff_registry::Wanted;
use shipdiff_review::{View, findings::Finding};
use url::Url;

use super::{Held, Progress, Request, Service, Target, derivation::Recipe, healing, off_thread};
use crate::{
    comparison::{ANALYSER_VERSION, Comparison, Pair, PathFilter, Summary},
    error::{Error, ErrorKind, Result},
    isolation::Workers,
    report,
    store::{BlobKey, Pack, Records},
};

pub struct Stored {
    pub summary: Summary,
    /// The summary, ready to send.
    pub json: Bytes,
    from: Option<Held>,
    to: Held,
    pack: Arc<Pack>,
    /// For each file, the record of its best view.
    first_records: Vec<usize>,
}

impl Stored {
    /// Differs whenever anything in the comparison could.
    pub fn id(&self) -> &str {
        self.pack.key.name()
    }
}

/// A whole comparison as one text.
#[derive(Clone, Copy, Serialize)]
pub enum Rendering {
    Patch,
    Review,
    Markdown,
}

impl Service {
    pub async fn compare(self: &Arc<Self>, request: &Request) -> Result<Arc<Stored>> {
        if let Some(stored) = self.answers.get(request) {
            return Ok(stored);
        }
        let (this, key) = (self.clone(), request.clone());
        let work = async move {
            let (stages, request) = (this.stages.clone(), key.clone());
            let progress: Progress = Some(Arc::new(move |name: &str, received, _| {
                stages.insert(request.clone(), format!("Downloading {name}: {}", ByteSize(received)));
            }));
            let (from, to) = this.resolve(&key).await?;
            let place = this.enqueue_downloads([from.as_ref(), Some(&to)]).await?;
            let (from, to) = this.hold_pair((from, to), &progress).await?;
            drop(place);
            this.stages.insert(key.clone(), "Comparing and reviewing the files".into());
            let stored = this.compare_held(from.as_ref(), &to).await?;
            let is_exact = |target: &Target, version: &str| match &target.version {
                Wanted::Version(text) => target.package.split_pick(text).0 == version,
                other => *other == Wanted::Nothing,
            };
            if is_exact(&key.from, &stored.summary.from.version) && is_exact(&key.to, &stored.summary.to.version) {
                this.answers.insert(key, stored.clone());
            }
            Ok(stored)
        };
        self.answer_flights.join(request.clone(), work).await
    }

    pub async fn compare_held(self: &Arc<Self>, from: Option<&Held>, to: &Held) -> Result<Arc<Stored>> {
        let key = key_of("comparison", from, to);
        self.store.blobs.touch(&key);
        if let Some(stored) = self.comparisons.get(&key) {
            return Ok(stored);
        }
        let open = || async {
            let make = |pair: &Pair, workers: &Workers| encode(&review(pair, workers));
            let recipe = Recipe { key: key.clone(), is_queued: true, footprint: Pair::review_footprint, make };
            let pack = self.derive(from, to, recipe).await?;
            let decode = |json: Vec<u8>| Some((serde_json::from_slice::<Summary>(&json).ok()?, Bytes::from(json)));
            Ok((pack.read(0, decode).await?, pack))
        };
        let ((summary, json), pack) = healing(open).await?;
        let first_records = summary
            .files
            .iter()
            .scan(1, |next, file| Some(std::mem::replace(next, *next + file.views.len())))
            .collect();
        let stored = Arc::new(Stored { summary, json, from: from.cloned(), to: to.clone(), pack, first_records });
        self.comparisons.insert(key, stored.clone());
        Ok(stored)
    }

    pub async fn findings(self: &Arc<Self>, from: Option<&Held>, to: &Held) -> Result<Vec<Finding>> {
        let make = |pair: &Pair, workers: &Workers| Records::json(&pair.assess(workers).findings);
        let read = || async {
            let recipe =
                Recipe { key: key_of("findings", from, to), is_queued: false, footprint: Pair::review_footprint, make };
            self.derive(from, to, recipe).await?.read(0, |it| serde_json::from_slice(&it).ok()).await
        };
        healing(read).await
    }

    /// What `look` finds in each file's views, for the files where it finds anything. It reads the whole comparison.
    pub async fn scan<T: Send + 'static>(
        self: &Arc<Self>,
        stored: Arc<Stored>,
        look: impl Fn(usize, &View) -> Vec<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let reservation = self.budget.views.reserve(3 * stored.pack.size()).await;
        let records = match stored.pack.load().await {
            Err(error) if error.kind == ErrorKind::Damaged => self.remake(&stored).await?.pack.load().await?,
            loaded => loaded?,
        };
        let in_file = move |(file, first): (usize, &usize), views: usize| {
            let views = (*first..first + views).filter_map(|record| postcard::from_bytes(&records.get(record)?).ok());
            views.map(|view| look(file, &view)).find(|it| !it.is_empty()).unwrap_or_default()
        };
        off_thread(move || {
            let _reservation = reservation;
            stored
                .first_records
                .par_iter()
                .enumerate()
                .flat_map_iter(|it| in_file(it, stored.summary.files[it.0].views.len()))
                .collect()
        })
        .await
    }

    /// How far the work on a request has come, in words.
    pub fn stage(&self, request: &Request) -> String {
        self.stages.get(request).unwrap_or_else(|| "Asking the registry".into())
    }

    /// The view with index `view` of the file with index `file`.
    pub async fn view(self: &Arc<Self>, stored: &Stored, file: usize, view: usize) -> Result<Arc<View>> {
        let record = stored.first_records[file] + view;
        let key = (stored.pack.key.clone(), record);
        if let Some(view) = self.views.get(&key) {
            return Ok(view);
        }
        let _reservation = self.budget.views.reserve(2 * stored.pack.reading_size(record)).await;
        let decode = |bytes: Vec<u8>| postcard::from_bytes(&bytes).ok().map(Arc::new);
        let view: Arc<View> = match stored.pack.read(record, decode).await {
            Err(error) if error.kind == ErrorKind::Damaged => {
                self.remake(stored).await?.pack.read(record, decode).await?
            }
            read => read?,
        };
        self.views.insert(key, view.clone());
        Ok(view)
    }

    pub async fn render(self: &Arc<Self>, stored: &Stored, rendering: Rendering) -> Result<Bytes> {
        let key = BlobKey::derived(&(rendering, stored.id(), &self.settings.public_url));
        let write = |base: Option<Url>| {
            move |pair: &Pair, workers: &Workers| {
                let text = rendering.write(pair, workers, base.as_ref());
                text.map(Records::one).map_err(|error| Error::internal("the text cannot be written", error))
            }
        };
        let read = || async {
            let make = write(self.settings.public_url.clone());
            let recipe = Recipe { key: key.clone(), is_queued: true, footprint: Pair::review_footprint, make };
            self.for_client(&*self.derive(stored.from.as_ref(), &stored.to, recipe).await?, 0).await
        };
        healing(read).await
    }

    /// A record's bytes, which count against the budget until they have been sent.
    pub(super) async fn for_client(&self, pack: &Pack, record: usize) -> Result<Bytes> {
        let reservation = self.budget.responses.reserve(pack.reading_size(record)).await;
        Ok(reservation.attach(pack.read(record, Some).await?))
    }

    async fn remake(self: &Arc<Self>, damaged: &Stored) -> Result<Arc<Stored>> {
        self.comparisons.invalidate(&damaged.pack.key);
        self.answers.invalidate_all();
        self.compare_held(damaged.from.as_ref(), &damaged.to).await
    }
}

impl Rendering {
    fn write(self, pair: &Pair, workers: &Workers, base: Option<&Url>) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        match self {
            Self::Patch => {
                let options = patch::Options { binaries: patch::Binaries::Include, ..patch::Options::default() };
                patch::write(&pair.changes(&PathFilter::default()), options, &mut text)?;
            }
            Self::Markdown => {
                text = report::markdown::comparison(&review(pair, workers), Default::default(), base).into()
            }
            Self::Review => {
                report::review::write(&review(pair, workers), Default::default(), report::Style::Plain, &mut text)?
            }
        }
        Ok(text)
    }
}

fn review(pair: &Pair, workers: &Workers) -> Comparison {
    pair.review(&PathFilter::default(), Whitespace::Compare, workers)
}

fn key_of(what: &str, from: Option<&Held>, to: &Held) -> BlobKey {
    let inputs = |held: &Held| (held.side(), held.listing());
    BlobKey::derived(&(what, ANALYSER_VERSION, env!("CARGO_PKG_VERSION"), from.map(inputs), inputs(to)))
}

fn encode(Comparison { summary, files }: &Comparison) -> Result<Records> {
    let summary =
        serde_json::to_vec(summary).map_err(|error| Error::internal("the comparison cannot be stored", error))?;
    let views: Vec<_> = files.iter().flat_map(|it| &it.views).collect();
    // Writing plain data to memory cannot fail, and an empty record would be caught when it is read.
    let views = views.into_par_iter().map(|view| postcard::to_stdvec(view).unwrap_or_default());
    Ok(Records::new(rayon::iter::once(summary).chain(views)))
}
