//! Tokens that their issuer marks with a prefix, or that stand after a setting's well-known name.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::secret::{Secret, SecretKind, looks_random};

/// The globals that can do anything have no longer names.
const MAX_NAME_BYTES: usize = 16;

/// Each pattern has one group, which is the secret part.
const TOKENS: [(&str, &str); 15] = [
    ("an npm token", r"npm_([A-Za-z0-9]{36,})"),
    ("a registry's credential", r#"_auth(?:Token)?=["']?([A-Za-z0-9+/_-]{20,})"#),
    ("a PyPI token", r"pypi-AgE([\w-]{50,})"),
    ("a GitHub token", r"gh[pousr]_([A-Za-z0-9]{36,})"),
    ("a GitHub token", r"github_pat_(\w{60,})"),
    ("a GitLab token", r"glpat-([\w-]{20,})"),
    ("a Slack token", r"xox[abprs]-(?:\d{1,16}-){1,3}([A-Za-z0-9]{24,})"),
    ("a Stripe key", r"[sr]k_live_([A-Za-z0-9]{24,})"),
    ("a model provider's key", r"sk-(?:ant|proj|svcacct|admin)-([\w-]{40,})"),
    ("a Hugging Face token", r"hf_([A-Za-z]{34})\b"),
    ("a SendGrid key", r"SG\.[\w-]{22}\.([\w-]{43})"),
    ("a Docker token", r"dckr_pat_([\w-]{27,})"),
    ("a Google client secret", r"GOCSPX-([\w-]{28})"),
    ("an Azure storage key", r"AccountKey=([A-Za-z0-9+/]{86})=="),
    (
        "an AWS secret key",
        r#"(?:ecret_access_key|ECRET_ACCESS_KEY|ecretAccessKey)\\?["']?[ \t]*[=:][ \t]*\\?["']?([A-Za-z0-9+/]{40})(?:[^\w+/]|$)"#,
    ),
];

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("(?-u){}", TOKENS.map(|(_, pattern)| pattern).join("|"))).expect("the pattern is valid")
});

pub(super) fn find(text: &[u8]) -> Vec<Secret> {
    let mut tokens = Vec::new();
    for found in PATTERN.captures_iter(text) {
        let mut groups = TOKENS.iter().zip(found.iter().skip(1));
        let Some((name, value)) = groups.find_map(|((name, _), group)| Some((*name, group?))) else { continue };
        // Any prefix turns up inside a long encoded literal.
        let before = &text[..found.get_match().start()];
        let is_inside_word = found[0].len() - value.len() < 8
            && before.last().is_some_and(u8::is_ascii_alphanumeric)
            && !matches!(before, [.., b'\\', b'n'] | [.., b'%', _, _]);
        // An `.npmrc` has this name after a registry's address or alone. Anywhere else it is a variable.
        let is_variable = found[0].starts_with(b"_auth") && !matches!(before, [] | [.., b'\n'] | [.., b'/', b':']);
        if looks_random(value.as_bytes()) && !is_inside_word && !is_variable {
            let piece = value.start()..value.end() - callee_length(value.as_bytes(), &text[value.end()..]);
            tokens.push(Secret { kind: SecretKind::Token(name), pieces: Vec::from([piece]), may_be_code: false });
        }
    }
    tokens
}

/// How much of a value's end could be a name that what follows makes use of, as in `glpat-a1B2…-eval (code)`.
fn callee_length(value: &[u8], rest: &[u8]) -> usize {
    let is_used = rest.trim_ascii_start().first().is_some_and(|next| b"([`.?/=".contains(next) || !next.is_ascii());
    let last_name = value.iter().rev().position(|byte| b"-+/".contains(byte));
    last_name.filter(|length| is_used && *length <= MAX_NAME_BYTES).unwrap_or(0)
}
