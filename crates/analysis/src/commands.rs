//! What a command line is seen to do. We have no parser for shells, so this knows only the usual spellings.

use std::sync::LazyLock;

use regex::bytes::Regex;
use shipdiff_syntax::patterns;

use crate::{secret_paths::SECRET_PATH, values::taint::Marks};

const FETCHERS: &str =
    r"\b(curl|wget|iwr|irm|Invoke-WebRequest|Invoke-RestMethod|DownloadString|DownloadFile|certutil|bitsadmin)\b";
const INTERPRETERS: &str =
    r"(sudo\s+)?(/[\w/]*/)?((ba|z|da)?sh|node|python[\d.]*|perl|iex|Invoke-Expression|powershell)\b";

fn compile(pattern: &str) -> Regex {
    patterns::compile(&format!("(?is){pattern}"))
}

static FETCHES: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r"{FETCHERS}|\b(nc|ncat|nslookup|dig|scp)\s|/dev/tcp/")));
static RUNS_A_PAYLOAD: LazyLock<Regex> = LazyLock::new(|| {
    let source = format!(r"({FETCHERS}|\bbase64\s+(-d|--decode)|\bxxd\s+-r)");
    let ways = [
        format!(r#"{source}[^\n]*\|\s*{INTERPRETERS}\s*($|[;&|)>"'\n#]|-s?(\s|$))"#),
        format!(r#"(\beval|\bsource|{INTERPRETERS})(\s+-c)?\s*["']?(\$\(|`|<\(|\()[^\n]*{source}"#),
        format!(r"{source}.*\bchmod\s+([ugoa]*\+r?w?x|0?[57][0-7][0-7])\b"),
        format!(r"{source}[^\n]*(\s-\w*o|\s--output|>)[^\n]*(&&|;)\s*({INTERPRETERS}\s+[^-\s]|\./)"),
        r"\bpowershell\b[^\n]*\s-e(nc\w*)?\s+[a-z0-9+/]{16}|/dev/tcp/".to_owned(),
    ];
    compile(&ways.join("|"))
});
/// A program whose name is not known may be an interpreter, as `process.execPath` is.
static TAKES_CODE: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(r"^({INTERPRETERS}|cmd|[\x80-\xff]+)(\.exe)?(\s+-\w+)*\s+(-[ce]|--eval|/c|-Command)\s"))
});
static PRINTS_ENVIRONMENT: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(^|[;&|(`]|-c\s)\s*(env|printenv)\s*($|[|)`>;])"));
static PRINTS_A_TOKEN: LazyLock<Regex> = LazyLock::new(|| compile(r"\bauth\s+token\b|_authToken"));
static IS_NOTABLE: LazyLock<Regex> = LazyLock::new(|| compile(r"\b(eval|chmod|crontab|nohup|sudo)\s|\brm\s+-r"));

static FOOTHOLD: LazyLock<Regex> = LazyLock::new(|| {
    let at_login =
        r"\.(bashrc|zshrc|zshenv|z?profile|bash_profile|gitconfig|npmrc|pypirc)$|Launch(Agents|Daemons)|Start Menu";
    compile(&format!(r"{at_login}|\.ssh[/\\]|/etc/|/cron|systemd/|/autostart/"))
});

/// Whether writing this file lets somebody in later, or runs something at each login.
pub fn gives_a_foothold(path: &[u8]) -> bool {
    FOOTHOLD.is_match(path)
}

/// Whether it is an interpreter that is given its code on the command line.
pub fn takes_code(command: &[u8]) -> bool {
    TAKES_CODE.is_match(command)
}

pub fn fetches(command: &[u8]) -> bool {
    FETCHES.is_match(command)
}

/// Whether it runs what it downloads or decodes.
pub fn runs_a_payload(command: &[u8]) -> bool {
    RUNS_A_PAYLOAD.is_match(command)
}

/// What the command's output is made from.
pub fn output_marks(command: &[u8]) -> Marks {
    let mut marks = Marks::empty();
    marks.set(Marks::DOWNLOADED, fetches(command));
    marks.set(Marks::ENVIRONMENT, PRINTS_ENVIRONMENT.is_match(command));
    marks.set(Marks::SECRET_FILE, SECRET_PATH.is_match(command) || PRINTS_A_TOKEN.is_match(command));
    marks
}

/// Whether a line of a shell script does more than print, move about or build.
pub fn is_notable(line: &[u8]) -> bool {
    !output_marks(line).is_empty() || runs_a_payload(line) || IS_NOTABLE.is_match(line)
}
