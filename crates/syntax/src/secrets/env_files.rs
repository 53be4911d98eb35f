//! The passwords and keys in a `.env` file.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::secret::{Secret, SecretKind, looks_random};
use crate::{language::Language, patterns::compile};

const TEMPLATES: [&str; 8] = ["example", "sample", "template", "tpl", "dist", "defaults", "schema", "vault"];

/// A file of nothing but comments and settings. Any other can be run by a shell or by Node, and make use of a value.
static ONLY_SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    let values = r#""(?:[^"`$]|\$[^"`(])*\$?"|'[^']*'|[^\s"'`()|;<>]*(?: [\w.-]+)*"#;
    compile(&format!(r"^(?:[ \t]*(?:(?:export )?[\w.-]+[ \t]*=[ \t]*(?:{values})[ \t]*)?(?:#.*)?\r?(?:\n|$))*$"))
});
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let values = r#""([^"\r\n]+)"|'([^'\r\n]+)'|([^\s"']+)"#;
    compile(&format!(r"(?m)^[ \t#]*(?:export[ \t]+)?([\w.-]{{1,100}})[ \t]*=[ \t]*(?:{values})[ \t]*(?:#.*)?\r?$"))
});
static PASSWORD_IN_URL: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"(?m)^[ \t#]*(?:export[ \t]+)?([\w.-]{1,100})[ \t]*=[ \t]*["']?[\w+:]+://[\w.%-]*:([^\s@/"'`()|;&<>]+)@"#)
});
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)(secret|token|pass(word|wd|phrase)?|pwd|key(_base)?|credentials?|auth|salt|mnemonic|dsn|_pat|webhook(_url)?)(_?\d+)?$|secret",
    )
});
static PUBLIC_NAME: LazyLock<Regex> = LazyLock::new(|| compile("(?i)public|publishable|_(file|path|name|id)$"));
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)^(\$.*|\{.*|\[.*|%.*%|\.{0,2}/[a-z./_-]*|true|false|null|none|todo|test|secret|password|[x*.]+|\d{1,4}|.{0,3}|encrypted:.*)$|your|change.?(me|this)|replace|example|placeholder|dummy|.here$",
    )
});

/// `.env`, `.env.production` or `prod.env`, but no template of one.
pub fn is_env_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_code = Language::of(name) != Language::Unknown;
    (name.starts_with(".env") || name.ends_with(".env"))
        && !is_code
        && !name.split(['.', '-', '_']).any(|part| TEMPLATES.contains(&part))
}

pub fn find(text: &[u8]) -> Vec<Secret> {
    let is_secret = |name: &[u8]| SECRET_NAME.is_match(name) && !PUBLIC_NAME.is_match(name);
    let named = SETTING.captures_iter(text).filter(|found| is_secret(&found[1]));
    let (mut secrets, may_run) = (Vec::new(), !ONLY_SETTINGS.is_match(text));
    for found in named.chain(PASSWORD_IN_URL.captures_iter(text)) {
        if let Some(value) = found.iter().skip(2).flatten().find(|value| !PLACEHOLDER.is_match(value.as_bytes())) {
            let kind = SecretKind::Setting(String::from_utf8_lossy(&found[1]).into_owned());
            let is_one_word = value.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            let may_be_code = may_run && !(is_one_word && looks_random(value.as_bytes()));
            secrets.push(Secret { kind, pieces: Vec::from([value.range()]), may_be_code });
        }
    }
    secrets
}
