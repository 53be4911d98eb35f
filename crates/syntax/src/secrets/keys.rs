//! Private keys in PEM, OpenSSH and PGP armour, as a file or as strings in code.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::secret::{Secret, SecretKind, looks_random};
use crate::patterns::compile;

/// The shortest keys have 32 bytes.
const MIN_KEY_CHARS: usize = 43;

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    let name = "(RSA |DSA |EC |OPENSSH |PGP )?PRIVATE KEY( BLOCK)?";
    compile(&format!(r"-----BEGIN {name}-----((\s|\\+[nr])+(Version|Comment): [^\n\\]{{0,200}})*"))
});
/// What may stand between two lines of a key. With no bracket, backtick or `=`, the lines can neither call nor assign.
const GAP: &str = r#"(?:\\+[nr]|[\s"',\\]|\+\s)*"#;
static LINE: LazyLock<Regex> = LazyLock::new(|| compile(&format!("^{GAP}([A-Za-z0-9+/]+)")));
/// Padding, PGP's checksum and the footer, or the end of a quote that was cut.
static ENDING: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(r"^=*{GAP}(=[\w+/]{{4}}{GAP}b?{GAP})?(b?{GAP}-----END |-{{0,5}}E?N?D?(?u:…)?$)"))
});

pub(super) fn find(text: &[u8]) -> Vec<Secret> {
    let mut keys = Vec::new();
    // Few packages have one, and the others are spared compiling the patterns.
    if memchr::memmem::find(text, b"PRIVATE KEY").is_none() {
        return keys;
    }
    for header in HEADER.find_iter(text) {
        let (mut at, mut pieces) = (header.end(), Vec::new());
        while let Some(line) = LINE.captures(&text[at..]).and_then(|found| found.get(1)) {
            if looks_random(line.as_bytes()) {
                pieces.push(at + line.start()..at + line.end());
            }
            at += line.end();
        }
        if pieces.iter().map(ExactSizeIterator::len).sum::<usize>() >= MIN_KEY_CHARS && ENDING.is_match(&text[at..]) {
            keys.push(Secret { kind: SecretKind::PrivateKey, pieces, may_be_code: false });
        }
    }
    keys
}
