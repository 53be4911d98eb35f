//! The names of files that hold keys, tokens and wallets.

use regex::bytes::Regex;
use std::sync::LazyLock;
pub static SECRET_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"\.(npmrc|yarnrc(\.yml)?|pypirc|netrc|git-credentials|ssh|aws|kube|docker|azure|gnupg|env(\.\w+)?|ethereum|bitcoin|electrum|(bash|zsh)_history)|id_(rsa|dsa|ecdsa|ed25519)|wallet\.dat|keystore|gh/hosts\.yml|gcloud|solana/id\.json|etc/(passwd|shadow)|proc/self/environ|Login Data";
    Regex::new(&format!(r#"(?-u)(^|[/\\ "'@<=\x80-\xff])({names})($|[/\\ "';|)])"#)).expect("the pattern is valid")
});

pub fn is_secret_path(text: &[u8]) -> bool {
    (4..300).contains(&text.len())
        && text.iter().filter(|byte| **byte == b' ').count() < 3
        && SECRET_PATH.is_match(text)
}
