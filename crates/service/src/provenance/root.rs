//! The authorities and logs that attestations are verified against.

use std::{fs::File, io::Read, path::PathBuf, sync::Arc};

use shipdiff_archive::ByteSize;
use shipdiff_registry::Digest;
use sigstore_verify::{
    Verifier,
    trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot},
};

const MAX_FILE_SIZE: ByteSize = ByteSize(4 << 20);
const MEDIA_TYPE: &str = "application/vnd.dev.sigstore.trustedroot";

#[derive(Clone)]
pub struct TrustRoot {
    pub(super) verifier: Arc<Verifier>,
    /// Tells one root from another in the keys of results.
    pub digest: Digest,
}

impl TrustRoot {
    /// That of Sigstore's public instance, as it was when the library was released.
    pub fn built_in() -> Result<Self, String> {
        Self::parse(SIGSTORE_PRODUCTION_TRUSTED_ROOT)
    }

    pub fn read(path: PathBuf) -> Result<Self, String> {
        let mut json = String::new();
        let read = File::open(path).and_then(|file| file.take(MAX_FILE_SIZE.0 + 1).read_to_string(&mut json));
        if read.map_err(|error| format!("the trust root cannot be read: {error}"))? as u64 > MAX_FILE_SIZE.0 {
            return Err(format!("the trust root is over the limit of {MAX_FILE_SIZE}"));
        }
        Self::parse(&json).map_err(|cause| format!("it is not a Sigstore trust root (trusted_root.json): {cause}"))
    }

    fn parse(json: &str) -> Result<Self, String> {
        let root = TrustedRoot::from_json(json).map_err(|error| error.to_string())?;
        if !root.media_type.starts_with(MEDIA_TYPE) {
            return Err(format!("its mediaType does not start with {MEDIA_TYPE}"));
        }
        let verifier = Verifier::new(&root).map_err(|error| error.to_string())?;
        Ok(Self { verifier: Arc::new(verifier), digest: Digest::of(json.as_bytes()) })
    }
}
