//! The files of one release.
//!
//! They are stored as a pack: the listing as JSON, then each file's bytes in turn.

use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use shipdiff_archive::Mode;

use super::{Held, Service, Target, healing};
use crate::{
    comparison::{ANALYSER_VERSION, Pair},
    error::{Error, Result},
    store::{BlobKey, Pack},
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
        self.hold(self.resolve_one(target).await?, &None).await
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
        if let Some(browsable) = self.browsable.get(&key) {
            return Ok(browsable);
        }
        let open = || async {
            let pack = self.derive(key.clone(), None, held, |_, pair| encode(pair)).await?;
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
            let read = browsable.pack.read(index + 1, |bytes| Some(bytes.into())).await;
            read.inspect_err(|_| self.browsable.invalidate(&browsable.pack.key))
        };
        healing(read).await
    }
}

fn encode(pair: &Pair) -> Result<Bytes> {
    let files = pair.to.snapshot.files();
    let listing: Vec<_> = files
        .iter()
        .map(|it| ListedFile { path: it.path.clone(), mode: it.mode, size: it.contents.len() as u64 })
        .collect();
    let listing =
        serde_json::to_vec(&listing).map_err(|error| Error::internal("the listing cannot be stored", error))?;
    Ok(Pack::encode(rayon::iter::once(Bytes::from(listing)).chain(files.par_iter().map(|it| it.contents.clone()))))
}
