//! Tells text from binary. git's rule, any NUL, would let one byte hide a script from review.

use crate::encoding::decode_utf16;

/// How much of a file's start is judged, as in git.
const SAMPLE: usize = 8000;
/// Line offsets are 32 bits wide.
const MAX_TEXT_BYTES: usize = i32::MAX as usize;

/// Starts of executables and archives. No script can begin with one of them.
const MAGICS: &[&[u8]] = &[
    b"\x7fELF",
    b"\0asm",
    b"MZ\x90\0",
    b"MZx\0",
    b"\xcf\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
    b"\x1f\x8b",
    b"PK\x03\x04",
    b"\x89PNG",
];

const SCRIPT_EXTENSIONS: &[&str] = &[
    "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "json", "py", "pyw", "pyi", "pth", "sh", "bash", "zsh",
    "bat", "cmd", "ps1", "vbs", "rb", "pl", "php", "gyp", "html", "css",
];

/// What follows the last dot of a path's file name.
pub fn extension(path: &str) -> &str {
    let last_mark = path.bytes().rposition(|byte| matches!(byte, b'.' | b'/'));
    last_mark.and_then(|at| path[at..].strip_prefix('.')).unwrap_or_default()
}

pub(crate) fn is_script(path: &str, contents: &[u8]) -> bool {
    contents.starts_with(b"#!") || SCRIPT_EXTENSIONS.iter().any(|it| it.eq_ignore_ascii_case(extension(path)))
}

pub fn is_binary(path: &str, contents: &[u8]) -> bool {
    let sample = &contents[..contents.len().min(SAMPLE)];
    if contents.len() > MAX_TEXT_BYTES || MAGICS.iter().any(|magic| sample.starts_with(magic)) {
        return true;
    }
    if memchr::memchr(0, sample).is_none() || is_script(path, contents) || decode_utf16(path, contents).is_some() {
        return false;
    }
    let controls = sample.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
    let invalid: usize = sample.utf8_chunks().map(|it| it.invalid().len()).sum();
    (controls + invalid) * 10 > sample.len()
}
