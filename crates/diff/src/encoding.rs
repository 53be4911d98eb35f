//! Decodes text in other encodings for reading. A decoding is used only if it loses nothing.

use bytes::Bytes;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use crate::content::{extension, is_script};

/// With fewer bytes outside ASCII, a guess says more about the detector than about the file.
const MIN_EVIDENCE: usize = 8;
const DETECTOR_SAMPLE: usize = 64 << 10;

/// A file's text, ready to be split into lines. Where it could not be decoded, it holds bytes that are not UTF-8.
#[derive(Clone, Debug, Default)]
pub struct Text {
    pub bytes: Bytes,
    /// What it was decoded from.
    pub encoding: Option<&'static str>,
}

impl Text {
    /// Decodes both sides together, so that one guess serves both and equal lines stay equal.
    pub fn decode_pair(path: &str, old: Bytes, new: Bytes) -> (Self, Self) {
        let is_utf8 = |bytes: &[u8]| Encoding::utf8_valid_up_to(bytes) == bytes.len();
        let sides = [old, new].map(|bytes| (is_utf8(&bytes), bytes));
        let foreign: Vec<&[u8]> = sides.iter().filter(|(is_utf8, _)| !is_utf8).map(|(_, bytes)| &bytes[..]).collect();
        let guess = guess(path, &foreign);
        let [old, new] = sides.map(|(is_utf8, bytes)| {
            let decoded = || {
                let declared = declared_encoding(&bytes).filter(|_| may_be_foreign(path, &bytes));
                let encoding = declared.map_or(guess, encoding_named);
                decode_utf16(path, &bytes).or_else(|| decode_losslessly(encoding?, &bytes))
            };
            (!is_utf8).then(decoded).flatten().unwrap_or(Self { bytes, encoding: None })
        });
        (old, new)
    }
}

/// Node and shells read bytes whatever a file declares, and a double-byte decoding could swallow a backslash.
fn may_be_foreign(path: &str, bytes: &[u8]) -> bool {
    let first_line = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
    !is_script(path, bytes)
        || matches!(extension(path), "py" | "pyi" | "pyw" | "html" | "css" | "bat")
        || memchr::memmem::find(first_line, b"python").is_some() && bytes.starts_with(b"#!")
}

fn guess(path: &str, sides: &[&[u8]]) -> Option<&'static Encoding> {
    let mut detector = None;
    let mut evidence = 0;
    for side in sides.iter().filter(|it| Encoding::for_bom(it).is_none()) {
        let invalid: usize = side.utf8_chunks().map(|it| it.invalid().len()).sum();
        let outside_ascii = side.iter().filter(|byte| !byte.is_ascii()).count();
        // Mostly valid UTF-8 is UTF-8 with a few bad bytes.
        if !may_be_foreign(path, side) || invalid * 4 < outside_ascii {
            return None;
        }
        evidence += outside_ascii;
        let sample = &side[Encoding::ascii_valid_up_to(side).saturating_sub(16)..];
        let detector = detector.get_or_insert_with(|| EncodingDetector::new(Iso2022JpDetection::Deny));
        detector.feed(&sample[..sample.len().min(DETECTOR_SAMPLE)], false);
    }
    detector.filter(|_| evidence >= MIN_EVIDENCE).map(|it| it.guess(None, Utf8Detection::Deny))
}

fn decode_losslessly(encoding: &'static Encoding, bytes: &[u8]) -> Option<Text> {
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
    (encoding.encode(&text).0 == bytes)
        .then(|| Text { bytes: text.into_owned().into(), encoding: Some(encoding.name()) })
}

pub(crate) fn decode_utf16(path: &str, bytes: &[u8]) -> Option<Text> {
    let (encoding, mark) = Encoding::for_bom(bytes).filter(|(encoding, _)| *encoding != UTF_8)?;
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..])?;
    // Plain ASCII behind a false mark would decode to ideographs, which would hide it.
    let is_plausible = !is_script(path, bytes) || text.bytes().filter(u8::is_ascii).count() * 4 >= text.len();
    (is_plausible && !text.contains('\0'))
        .then(|| Text { bytes: text.into_owned().into(), encoding: Some(encoding.name()) })
}

/// The codec that a `coding:` comment in the first two lines names (PEP 263).
pub fn declared_encoding(bytes: &[u8]) -> Option<&str> {
    let (first, rest) = split_line(bytes);
    let lines = [first, split_line(rest).0].into_iter().map(<[u8]>::trim_ascii_start);
    lines.take_while(|line| line.is_empty() || line.starts_with(b"#")).find_map(|line| {
        memchr::memmem::find_iter(line, b"coding").find_map(|at| {
            let [b':' | b'=', value @ ..] = &line[at + "coding".len()..] else { return None };
            let value = value.trim_ascii_start();
            let length = value.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte)).count();
            str::from_utf8(&value[..length]).ok().filter(|name| !name.is_empty())
        })
    })
}

/// Python ends a line at LF, at CRLF and at a lone CR.
fn split_line(bytes: &[u8]) -> (&[u8], &[u8]) {
    let (line, rest) = bytes.split_at(memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len()));
    (line, rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or_default())
}

/// The ASCII-compatible encoding that Python knows by this name.
pub fn encoding_named(name: &str) -> Option<&'static Encoding> {
    let name = name.to_ascii_lowercase().replace('_', "-");
    let label = match name.as_str() {
        "cp936" | "ms936" => "gbk",
        "cp932" | "shiftjis" => "shift_jis",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "latin" => "latin1",
        name if name.starts_with("utf-8-") => "utf-8",
        name => name,
    };
    let found =
        [label.to_owned(), label.replace('-', "")].into_iter().find_map(|it| Encoding::for_label(it.as_bytes()));
    found.filter(|it| it.is_ascii_compatible())
}
