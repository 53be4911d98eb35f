//! The files of one release.
//!
//! They are stored as a pack: the listing as JSON, then each file's bytes in turn.

use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use shipdiff_archive::Mode;

use super::{Held, Service, Target, derivation::Recipe, healing};
use crate::{
    comparison::{ANALYSER_VERSION, Pair},
    error::{Error, Result},
    isolation::Workers,
    store::{BlobKey, Pack, Records},
};

pub struct Browsable {
    /// By path.
    pub files: Vec<ListedFile>,
    pack: Arc<Pack>,
}

#[derive(Serialize, Deserialize)]
pub struct ListedFile {
    pub path: String,
    pub mode: Mode,
    pub size: u64,
}

impl Service {
    pub async fn hold_release(self: &Arc<Self>, target: &Target) -> Result<Held> {
        let choice = self.resolve_one(target).await?;
        let _place = self.enqueue_downloads([None, Some(&choice)]).await?;
        self.hold(choice, &None).await
    }

    pub async fn browse(self: &Arc<Self>, held: &Held) -> Result<Arc<Browsable>> {
        let choice = &held.choice;
        let key = BlobKey::derived(&(
            "files",
            ANALYSER_VERSION,
            choice.package.ecosystem,
            &choice.artifact.file_name,
            &held.digest,
        ));
        self.store.blobs.touch(&key);
        if let Some(browsable) = self.browsable.get(&key) {
            return Ok(browsable);
        }
        let open = || async {
            let recipe = Recipe { key: key.clone(), is_queued: true, footprint: Pair::copying_footprint, make: encode };
            let pack = self.derive(None, held, recipe).await?;
            Ok(Arc::new(Browsable { files: pack.read(0, |json| serde_json::from_slice(&json).ok()).await?, pack }))
        };
        let browsable = healing(open).await?;
        self.browsable.insert(key, browsable.clone());
        Ok(browsable)
    }

    pub async fn file(self: &Arc<Self>, held: &Held, path: &str) -> Result<Bytes> {
        let read = || async {
            let browsable = self.browse(held).await?;
            let missing = |_| Error::not_found(format!("{} has no file {path}", held.choice.artifact.file_name));
            let index = browsable.files.binary_search_by(|it| it.path.as_str().cmp(path)).map_err(missing)?;
            let read = self.for_client(&browsable.pack, index + 1).await;
            read.inspect_err(|_| self.browsable.invalidate(&browsable.pack.key))
        };
        healing(read).await
    }
}

fn encode(pair: &Pair, _: &Workers) -> Result<Records> {
    let files = pair.to.snapshot.files();
    let listing: Vec<_> = files
        .iter()
        .map(|it| ListedFile { path: it.path.clone(), mode: it.mode, size: it.contents.len() as u64 })
        .collect();
    let listing =
        serde_json::to_vec(&listing).map_err(|error| Error::internal("the listing cannot be stored", error))?;
    Ok(Records::new(rayon::iter::once(Bytes::from(listing)).chain(files.par_iter().map(|it| it.contents.clone()))))
}
