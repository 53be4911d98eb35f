//! Undoes the encodings that the standard libraries offer.

use std::io::Read;

use data_encoding::{BASE32_NOPAD, HEXLOWER_PERMISSIVE};
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

/// No more of an inflated text is needed to tell what it is.
const MAX_INFLATED_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Base64,
    Base32,
    Hex,
    Rot13,
    Deflate,
    /// It is a cipher, or one that we do not undo.
    Opaque,
}

impl Encoding {
    /// By the name that `Buffer.from` or `codecs.decode` is given.
    pub fn named(name: &str) -> Option<Self> {
        Some(match &*name.to_ascii_lowercase().replace(['_', '-'], "").replace("codec", "") {
            "base64" | "base64url" => Self::Base64,
            "hex" => Self::Hex,
            "rot13" => Self::Rot13,
            "zlib" | "zip" => Self::Deflate,
            "bz2" | "uu" => Self::Opaque,
            _ => return None,
        })
    }

    /// By the last name of the function that undoes it.
    pub fn undone_by(function: &str) -> Option<Self> {
        Some(match function {
            "atob" | "fromBase64" | "b64decode" | "urlsafe_b64decode" | "standard_b64decode" | "decodebytes"
            | "decodestring" | "a2b_base64" => Self::Base64,
            "b32decode" => Self::Base32,
            "fromHex" | "fromhex" | "unhexlify" | "a2b_hex" | "b16decode" => Self::Hex,
            "inflate" | "inflateSync" | "inflateRaw" | "inflateRawSync" | "gunzip" | "gunzipSync" | "unzipSync"
            | "decompress" => Self::Deflate,
            "b85decode"
            | "a85decode"
            | "z85decode"
            | "b32hexdecode"
            | "brotliDecompressSync"
            | "zstdDecompressSync"
            | "decrypt"
            | "privateDecrypt"
            | "publicDecrypt"
            | "createDecipher"
            | "createDecipheriv"
            | "decryptor" => Self::Opaque,
            _ => return None,
        })
    }

    pub fn decode(self, bytes: &[u8]) -> Option<Vec<u8>> {
        let digits = || bytes.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
        match self {
            Self::Base64 => base64(bytes),
            Self::Base32 => BASE32_NOPAD.decode(&digits().collect::<Vec<_>>().to_ascii_uppercase()).ok(),
            Self::Hex => HEXLOWER_PERMISSIVE.decode(&digits().collect::<Vec<_>>()).ok(),
            Self::Rot13 => Some(bytes.iter().map(|byte| rotated(*byte)).collect()),
            Self::Deflate => inflated(MultiGzDecoder::new(bytes))
                .or_else(|| inflated(ZlibDecoder::new(bytes)))
                .or_else(|| inflated(DeflateDecoder::new(bytes))),
            Self::Opaque => None,
        }
    }
}

/// Node and Python both skip whatever is not a digit, which a publisher can use to keep a text from looking encoded.
fn base64(bytes: &[u8]) -> Option<Vec<u8>> {
    use base64::{
        Engine,
        alphabet::STANDARD,
        engine::{GeneralPurpose, general_purpose::NO_PAD},
    };
    const LENIENT: GeneralPurpose = GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let digit = |byte: &u8| match byte {
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        _ => (byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')).then_some(*byte),
    };
    LENIENT.decode(bytes.iter().filter_map(digit).collect::<Vec<_>>()).ok()
}

fn rotated(byte: u8) -> u8 {
    match byte {
        b'a'..=b'm' | b'A'..=b'M' => byte + 13,
        b'n'..=b'z' | b'N'..=b'Z' => byte - 13,
        _ => byte,
    }
}

fn inflated(reader: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_INFLATED_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

pub fn is_decoder(function: &str) -> bool {
    Encoding::undone_by(function).is_some()
}
