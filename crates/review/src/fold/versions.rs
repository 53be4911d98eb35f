//! Decides whether a version at some place is the package speaking of itself.

use std::sync::OnceLock;

use shipdiff_diff::{extension, words::is_word_byte};
use shipdiff_syntax::module::{Class, Role, Token};

use super::{
    names::Names,
    words::{Side, Word},
};
use crate::reading::Grammar;

/// How far back a URL's start or a key is looked for.
const REACH: usize = 2048;

/// Under a key that holds one of these, JSON speaks of other packages.
const DEPENDENCY_KEYS: [&str; 8] =
    ["dependenc", "overrides", "resolutions", "require", "engines", "catalog", "node_modules", "imports"];

/// Where the values start that may state the package's own version in one side of a JSON file. They are found once.
#[derive(Default)]
pub(super) struct JsonStamps(OnceLock<Vec<usize>>);

impl JsonStamps {
    fn contains(&self, side: &Side, word: &Word) -> bool {
        self.0.get_or_init(|| json_stamps(side)).binary_search(&word.start).is_ok()
    }
}

/// In a `package.json` that is the top-level `version`. Elsewhere it is any version key outside lists of dependencies.
fn json_stamps(side: &Side) -> Vec<usize> {
    let is_manifest = side.path.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case("package.json"));
    // For each open bracket, whether it lies within a list of dependencies.
    let mut open: Vec<bool> = Vec::new();
    let (mut stamps, mut key, mut done): (_, &[u8], _) = (Vec::new(), b"", 0);
    for range in side.tokens.literals.iter().map(Token::range) {
        let mut is_value = false;
        for byte in &side.text[done..range.start] {
            match byte {
                b'{' | b'[' => open.push(open.last() == Some(&true) || (is_value && names_dependencies(key))),
                b'}' | b']' => drop(open.pop()),
                b':' | b',' => {}
                _ => continue,
            }
            is_value = *byte == b':';
        }
        let is_own = || match is_manifest {
            true => open.len() == 1 && key == b"version",
            false => open.last() == Some(&false) && !key.contains(&b'\\') && is_version_key(key),
        };
        if is_value && is_own() {
            stamps.push(range.start);
        }
        (key, done) = (&side.text[range.clone()], range.end);
    }
    stamps
}

fn names_dependencies(key: &[u8]) -> bool {
    let key = String::from_utf8_lossy(key).to_ascii_lowercase();
    key.contains('\\') || DEPENDENCY_KEYS.iter().any(|word| key.contains(word))
}

/// Whether the word is where a running program can see it.
pub(super) fn is_in_code(side: &Side, word: &Word) -> bool {
    !matches!(side.grammar, Grammar::Prose(_) | Grammar::Style)
        && !matches!(side.exact_class(word), Class::Comment | Class::Docstring | Class::Type)
}

/// Whether the version only states which release this is.
pub(super) fn is_stamp(side: &Side, word: &Word, names: &Names, in_json: &JsonStamps) -> bool {
    if side.grammar == Grammar::Json && !in_json.contains(side, word) {
        return false;
    }
    if is_in_code(side, word) {
        let token = side.tokens.around(word.range());
        let is_whole_value = token.is_some_and(|token| token.role == Role::Value && token.range() == word.range());
        // The package's own manifest is where the version is declared.
        let is_declared = side.path == "package.json" || side.grammar == Grammar::Metadata;
        if !is_whole_value || (names.version_names_a_file && !is_declared) {
            return false;
        }
    }
    stands_alone(side, word, names.package)
}

/// Whether the version is whole, and outside URLs and dependency specs.
fn stands_alone(&Side { path, text, .. }: &Side, word: &Word, package: &str) -> bool {
    let range = word.range();
    let (before, after) = (&text[range.start.saturating_sub(REACH)..range.start], &text[range.end..]);
    let line = before.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    let is_part = matches!(before, [.., digit, b'.'] if digit.is_ascii_digit())
        || matches!(after, [b'.', digit, ..] if digit.is_ascii_digit());
    let may_be_number = word.class == Class::Code && text[range].iter().filter(|byte| **byte == b'.').count() < 2;
    !is_part && !may_be_number && !is_in_url(line) && !is_dependency(path, package, before, line)
}

fn is_in_url(line: &[u8]) -> bool {
    let word = line.rsplit(|byte| byte.is_ascii_whitespace() || b"\"'`".contains(byte)).next().unwrap_or_default();
    word.contains(&b'/')
        && (memchr::memmem::find(word, b"//").is_some_and(|at| at + 2 < word.len())
            || word.starts_with(b"/")
            || word.contains(&b':'))
        || word.ends_with(b"#")
}

/// Whether `text` ends in a key that states a version, or in none.
fn is_version_key(text: &[u8]) -> bool {
    let key = text.trim_ascii_end();
    let key = key.strip_suffix(b"\"").or(key.strip_suffix(b"'")).unwrap_or(key);
    let key = key.rsplit(|byte| !is_word_byte(*byte) && !b"-/@.".contains(byte)).next().unwrap_or_default();
    let key = key.to_ascii_lowercase();
    let is_plain = !key.contains(&b'/') && !key.contains(&b'-');
    (is_plain && (key.ends_with(b"version") || key.ends_with(b"version__"))) || !key.iter().any(u8::is_ascii_alphabetic)
}

/// `before` is what precedes the version, and `line` the part of that on its line.
fn is_dependency(path: &str, package: &str, before: &[u8], line: &[u8]) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    if ["lock", "shrinkwrap", "requirements", "requires.txt", "constraints"].iter().any(|it| name.contains(it))
        && !matches!(extension(name), "js" | "ts" | "py")
    {
        return true;
    }
    match line.trim_ascii_end() {
        [named @ .., b'@'] => named
            .strip_suffix(package.as_bytes())
            .is_none_or(|it| it.last().is_some_and(|it| is_word_byte(*it) || b"-/".contains(it))),
        [.., b'^' | b'~' | b'<'] | [.., b'=' | b'>' | b'<' | b'~' | b'!', b'='] => true,
        [.., b'>'] => !line.contains(&b'<'),
        // The key may be on an earlier line.
        [.., b'"' | b'\''] => match before[..before.trim_ascii_end().len() - 1].trim_ascii_end() {
            [key @ .., b':'] => !is_version_key(key),
            [key @ .., b'='] if matches!(extension(name), "toml" | "cfg") => !is_version_key(key),
            _ => false,
        },
        _ => line.starts_with(b"Requires-"),
    }
}
