//! Keeps what workers have found in each release's modules, so that its other archives and its next release can use that.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use shipdiff_analysis::notes::Notes;
use shipdiff_base::{error::Result, records::Records};
use shipdiff_comparison::pair::ANALYSER_VERSION;
use shipdiff_store::{blobs::BlobKey, handle::Store};
use shipdiff_worker::job::PairNotes;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use crate::{archive::Archive, request::Sides};

/// A wheel and an sdist often have their modules at different paths, so neither is worth waiting for.
const MIN_ARCHIVES_TO_WAIT: usize = 3;

/// Keeps the jobs on a release's other archives waiting until it is dropped.
pub(super) type Lead = Option<OwnedMutexGuard<()>>;

/// Of two jobs that add to one release's notes at once, the later wins. That only costs a third some work.
pub struct StoredNotes {
    store: Arc<Store>,
    leads: Mutex<HashMap<BlobKey, Weak<AsyncMutex<()>>>>,
}

impl StoredNotes {
    pub(super) fn new(store: &Arc<Store>) -> Self {
        Self { store: store.clone(), leads: Mutex::default() }
    }

    pub async fn load(&self, sides: &Sides<Archive>) -> Result<PairNotes> {
        let (from, to) = tokio::try_join!(self.load_one(sides.from.as_ref()), self.load_one(Some(&sides.to)))?;
        Ok(PairNotes { from, to })
    }

    pub async fn save(&self, sides: &Sides<Archive>, PairNotes { from, to }: PairNotes) -> Result<()> {
        for (archive, notes) in sides.from.iter().zip(from).chain(to.map(|notes| (&sides.to, notes))) {
            self.store.blobs.put_records(&key_of(archive), notes).await?;
        }
        Ok(())
    }

    /// The wheels of a release have mostly the same modules. So until it has notes, its archives are analysed one at a time.
    pub(super) async fn wait_for_lead(&self, archive: &Archive) -> Result<Lead> {
        if archive.choice.release.artifacts.len() < MIN_ARCHIVES_TO_WAIT {
            return Ok(None);
        }
        let key = key_of(archive);
        let lead = self.lock_of(&key).lock_owned().await;
        Ok(self.store.blobs.size(&key).await?.is_none().then_some(lead))
    }

    fn lock_of(&self, key: &BlobKey) -> Arc<AsyncMutex<()>> {
        let mut leads = self.leads.lock().unwrap_or_else(PoisonError::into_inner);
        leads.retain(|_, lock| lock.strong_count() > 0);
        let lock = leads.get(key).and_then(Weak::upgrade).unwrap_or_default();
        leads.insert(key.clone(), Arc::downgrade(&lock));
        lock
    }

    async fn load_one(&self, archive: Option<&Archive>) -> Result<Option<Records>> {
        let Some(archive) = archive else { return Ok(None) };
        self.store.blobs.get_records(&key_of(archive)).await
    }
}

/// It needs neither the registry nor the archive's digest, since a note serves only for the very bytes that it was made of.
fn key_of(archive: &Archive) -> BlobKey {
    let (package, version) = (&archive.choice.package, &archive.choice.release.version);
    BlobKey::derived(&("notes", ANALYSER_VERSION, env!("CARGO_PKG_VERSION"), Notes::hash_function(), package, version))
}
