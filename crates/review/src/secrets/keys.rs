//! Private keys in PEM, OpenSSH and PGP armour, as a file or as strings in code.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Secret, SecretKind, looks_random};

/// The shortest keys have 32 bytes.
const MIN_KEY_CHARS: usize = 43;

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    let name = "(RSA |DSA |EC |OPENSSH |PGP )?PRIVATE KEY( BLOCK)?";
    compile(&format!(r"-----BEGIN {name}-----((\s|\\+[nr])+(Version|Comment): [^\n\\]{{0,200}})*"))
});
/// What stands between two lines of a key, and then a line.
static LINE: LazyLock<Regex> = LazyLock::new(|| compile(r#"^(?:\\+[nr]|[\s"'`,\\]|\+\s)*([A-Za-z0-9+/]+)=*"#));

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid")
}

pub(super) fn find(text: &[u8]) -> Vec<Secret> {
    let mut keys = Vec::new();
    for header in HEADER.find_iter(text) {
        let (mut at, mut pieces) = (header.end(), Vec::new());
        while let Some(found) = LINE.captures(&text[at..]) {
            let line = found.get(1).filter(|line| looks_random(line.as_bytes()));
            let next = at + found[0].len();
            pieces
                .extend(line.filter(|_| text.get(next) != Some(&b'(')).map(|line| at + line.start()..at + line.end()));
            at = next;
        }
        if pieces.iter().map(ExactSizeIterator::len).sum::<usize>() >= MIN_KEY_CHARS {
            keys.push(Secret { kind: SecretKind::PrivateKey, pieces });
        }
    }
    keys
}
