//! Keeps what registries attest of an archive, and verifies that once for each trust root.

use std::sync::Arc;

use futures_util::future::{BoxFuture, Shared};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use shipdiff_archive::Ecosystem;
use shipdiff_base::{blocking::off_thread, error::Result, records::Records};
use shipdiff_comparison::pair::ANALYSER_VERSION;
use shipdiff_model::{CheckedProvenance, Provenance, ProvenanceCause as Cause, ProvenanceStatus};
use shipdiff_registry::{Digest, Registries};
use shipdiff_store::{blobs::BlobKey, handle::Store};

use crate::{
    archive::Archive,
    flights::Flights,
    provenance::{attestation::ArchiveHashes, reply, root::TrustRoot},
};

/// Further replies for one archive are verified but not kept, so that none can push out the evidence.
const MAX_KEPT_REPLIES: usize = 8;

/// An archive's SHA-512 in hex. Its bytes are read only if this is awaited.
pub(crate) type LazyHash = Shared<BoxFuture<'static, Result<String>>>;

/// An archive's attestations as they are stored.
#[derive(Default, Serialize, Deserialize)]
struct Kept {
    /// All that earlier releases stored. It answers while there is no reply.
    #[serde(flatten)]
    decoded: Provenance,
    /// The oldest first.
    #[serde(default)]
    replies: Vec<Reply>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Reply {
    /// A hash of the registry, package and file that it was served for. Anyone can publish the same bytes elsewhere,
    /// and what is attested there says nothing here.
    served_for: Digest,
    /// Byte for byte.
    body: String,
}

pub(super) struct Attestations {
    registries: Arc<Registries>,
    store: Arc<Store>,
    root: TrustRoot,
    flights: Flights<BlobKey, CheckedProvenance>,
}

impl Attestations {
    pub fn new(registries: &Arc<Registries>, store: &Arc<Store>, root: TrustRoot) -> Arc<Self> {
        let (registries, store) = (registries.clone(), store.clone());
        Arc::new(Self { registries, store, root, flights: Flights::default() })
    }

    /// `None` if the registry lists no attestation.
    pub async fn provenance(
        self: &Arc<Self>,
        archive: &Archive,
        namespace: &str,
        sha512: LazyHash,
    ) -> Result<Option<CheckedProvenance>> {
        let (package, version) = (&archive.choice.package, &archive.choice.release.version);
        let Some(url) = &archive.choice.artifact.provenance_url else { return Ok(None) };
        let place = format!("{:?}", [namespace, &package.name, version, archive.file_name()]);
        let served_for = Digest::of(place.as_bytes());

        let kept = self.kept(archive).await?;
        // Earlier releases stored an attestation that was not served as an empty one.
        let is_only_decoded = kept.replies.is_empty() && kept.decoded != Provenance::default();
        let known = match kept.replies.into_iter().rfind(|reply| reply.served_for == served_for) {
            Some(reply) => self.check(archive, sha512.clone(), reply.body).await?,
            None if is_only_decoded => CheckedProvenance::not_verified(Cause::OnlyDecoded, kept.decoded),
            None => CheckedProvenance::not_verified(Cause::NotServed, Provenance::default()),
        };
        if known.status != ProvenanceStatus::Unknown && !is_only_decoded {
            return Ok(Some(known));
        }
        // An outage, or a registry that lists it before it serves it, leaves it as it is for now. It is part of a
        // result's key, so that result is not used once more is known.
        let Some(body) = self.download(archive, url).await? else { return Ok(Some(known)) };
        self.keep(archive, Reply { served_for, body: body.clone() }).await?;
        self.check(archive, sha512, body).await.map(Some)
    }

    async fn download(&self, archive: &Archive, url: &str) -> Result<Option<String>> {
        let package = &archive.choice.package;
        let Ok(Some(bytes)) = self.registries.raw_attestations(package, url).await else { return Ok(None) };
        let ecosystem = package.ecosystem;
        off_thread(move || String::from_utf8(bytes.into()).ok().filter(|body| reply::has_attestations(ecosystem, body)))
            .await
    }

    async fn kept(&self, archive: &Archive) -> Result<Kept> {
        Ok(self.read(BlobKey::attestation(&archive.digest)).await?.unwrap_or_default())
    }

    async fn keep(&self, archive: &Archive, reply: Reply) -> Result<()> {
        // It is read again, since the download took a while.
        let mut kept = self.kept(archive).await?;
        if kept.replies.contains(&reply) || kept.replies.len() >= MAX_KEPT_REPLIES {
            return Ok(());
        }
        kept.replies.push(reply);
        let key = BlobKey::attestation(&archive.digest);
        self.store.blobs.put_records(&key, off_thread(move || Records::json(&kept)).await??).await
    }

    async fn check(self: &Arc<Self>, archive: &Archive, sha512: LazyHash, body: String) -> Result<CheckedProvenance> {
        let inputs =
            (archive.choice.package.ecosystem, &archive.digest, Digest::of(body.as_bytes()), &self.root.digest);
        let key = BlobKey::derived(&("provenance", ANALYSER_VERSION, env!("CARGO_PKG_VERSION"), inputs));
        if let Some(checked) = self.read(key.clone()).await? {
            return Ok(checked);
        }
        self.flights.join(key.clone(), self.clone().verify_and_store(archive.clone(), sha512, body, key)).await
    }

    async fn verify_and_store(
        self: Arc<Self>,
        archive: Archive,
        sha512: LazyHash,
        body: String,
        key: BlobKey,
    ) -> Result<CheckedProvenance> {
        let (ecosystem, root) = (archive.choice.package.ecosystem, self.root.clone());
        let sha512 = match ecosystem {
            Ecosystem::Npm => Some(sha512.await?),
            Ecosystem::Pypi => None,
        };
        let hashes = ArchiveHashes { sha256: archive.digest.hex().to_owned(), sha512 };
        let checked = off_thread(move || reply::check(ecosystem, &body, &hashes, &root)).await?;
        // That one cause passes by itself.
        if checked.cause != Some(Cause::SignedInFuture) {
            self.store.blobs.put_records(&key, Records::json(&checked)?).await?;
        }
        Ok(checked)
    }

    /// `None` if it is missing or damaged.
    async fn read<T: DeserializeOwned + Send + 'static>(&self, key: BlobKey) -> Result<Option<T>> {
        let Some(records) = self.store.blobs.get_records(&key).await? else { return Ok(None) };
        off_thread(move || records.parse()).await
    }
}
