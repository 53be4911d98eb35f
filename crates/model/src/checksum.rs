use std::{fmt, str::FromStr};

use aws_lc_rs::digest::{self, digest};
use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use md5::Digest as _;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An archive's identity: `sha256:` and the hash of its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Checksum::of(Algorithm::Sha256, bytes).to_string())
    }

    /// As [`Self::of`], for bytes that [`Checksum::verify`] has held against `checksums`, which can spare hashing them again.
    pub fn of_verified(bytes: &[u8], checksums: &[Checksum]) -> Self {
        match &Checksum::strongest(checksums.to_vec())[..] {
            [only] if only.algorithm == Algorithm::Sha256 => Self(only.to_string()),
            _ => Self::of(bytes),
        }
    }

    pub fn hex(&self) -> &str {
        &self.0["sha256:".len()..]
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Digest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let hex =
            text.strip_prefix("sha256:").filter(|it| it.len() == 64 && it.bytes().all(|byte| byte.is_ascii_hexdigit()));
        hex.map(|_| Self(text.to_ascii_lowercase()))
            .ok_or_else(|| "a digest is `sha256:` and 64 hexadecimal digits".into())
    }
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Algorithm {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

const ALGORITHMS: [(Algorithm, &str); 6] = [
    (Algorithm::Md5, "md5"),
    (Algorithm::Sha1, "sha1"),
    (Algorithm::Sha224, "sha224"),
    (Algorithm::Sha256, "sha256"),
    (Algorithm::Sha384, "sha384"),
    (Algorithm::Sha512, "sha512"),
];

/// A hash that a registry or a lockfile gives for an archive. A malformed one is kept, and matches nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Checksum {
    algorithm: Algorithm,
    hex: String,
}

impl Checksum {
    fn of(algorithm: Algorithm, bytes: &[u8]) -> Self {
        let hex = match algorithm {
            Algorithm::Md5 => hex::encode(md5::Md5::digest(bytes)),
            Algorithm::Sha1 => hex::encode(digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, bytes)),
            Algorithm::Sha224 => hex::encode(digest(&digest::SHA224, bytes)),
            Algorithm::Sha256 => hex::encode(digest(&digest::SHA256, bytes)),
            Algorithm::Sha384 => hex::encode(digest(&digest::SHA384, bytes)),
            Algorithm::Sha512 => hex::encode(digest(&digest::SHA512, bytes)),
        };
        Self { algorithm, hex }
    }

    /// `None` if the algorithm is unknown.
    pub fn from_hex(algorithm: &str, hex: &str) -> Option<Self> {
        let (algorithm, _) = ALGORITHMS.into_iter().find(|(_, name)| name.eq_ignore_ascii_case(algorithm))?;
        Some(Self { algorithm, hex: hex.trim().to_ascii_lowercase() })
    }

    /// The hashes in a Subresource Integrity string.
    pub fn from_sri(text: &str) -> Vec<Self> {
        let parse = |item: &str| {
            let (algorithm, value) = item.split_once('-')?;
            let value = value.split('?').next()?.trim_end_matches('=');
            Self::from_hex(
                algorithm,
                &BASE64_STANDARD_NO_PAD.decode(value).map_or_else(|_| value.to_owned(), hex::encode),
            )
        };
        text.split_whitespace().filter_map(parse).collect()
    }

    /// Reads `sha256:<hex>`.
    pub fn from_prefixed(text: &str) -> Option<Self> {
        text.split_once(':').and_then(|(algorithm, hex)| Self::from_hex(algorithm, hex))
    }

    /// The hashes in a Subresource Integrity string that npm checks: those of the strongest kind.
    ///
    /// `None` if one is not plainly written, since npm might then pick another kind than we do.
    pub fn strongest_in_sri(text: &str) -> Option<Vec<Self>> {
        let is_plain = |item: &str| {
            let (algorithm, value) = item.split_once('-').unwrap_or_default();
            ALGORITHMS.iter().any(|(_, name)| *name == algorithm)
                && !value.is_empty()
                && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
        };
        text.split_ascii_whitespace().all(is_plain).then(|| Self::strongest(Self::from_sri(text)))
    }

    /// Those of the strongest kind.
    fn strongest(mut hashes: Vec<Self>) -> Vec<Self> {
        let strongest = hashes.iter().map(|hash| hash.algorithm).max();
        hashes.retain(|hash| Some(hash.algorithm) == strongest);
        hashes
    }

    /// The hash of `bytes` by each algorithm that `models` use.
    pub fn like(models: &[Self], bytes: &[u8]) -> Vec<Self> {
        let algorithms = ALGORITHMS.into_iter().map(|(algorithm, _)| algorithm);
        let used = algorithms.filter(|algorithm| models.iter().any(|model| model.algorithm == *algorithm));
        used.map(|algorithm| Self::of(algorithm, bytes)).collect()
    }

    pub fn is_well_formed(&self) -> bool {
        self.hex.len() == Self::of(self.algorithm, b"").hex.len()
            && self.hex.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    /// Whether nobody can make two archives that both have it.
    pub fn is_strong(&self) -> bool {
        self.algorithm > Algorithm::Sha1
    }

    pub fn is_same_algorithm(&self, other: &Self) -> bool {
        self.algorithm == other.algorithm
    }

    /// Checks `bytes` against the strongest kind of hash in `expected`. The error is that hash and the real one.
    pub fn verify(expected: &[Self], bytes: &[u8]) -> Result<(), (Self, Self)> {
        let Some(strongest) = expected.iter().max() else { return Ok(()) };
        let actual = Self::of(strongest.algorithm, bytes);
        if expected.contains(&actual) { Ok(()) } else { Err((strongest.clone(), actual)) }
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", ALGORITHMS[self.algorithm as usize].1, self.hex)
    }
}
