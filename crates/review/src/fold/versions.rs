//! Decides whether a version at some place is the package speaking of itself.

use shipdiff_diff::{extension, words::is_word_byte};

use super::{
    Names,
    words::{Side, Word},
};
use crate::{
    program::tokens::{Class, Role},
    reading::Grammar,
};

/// How far back a URL's start or a key is looked for.
const REACH: usize = 2048;

/// Whether the word is where a running program can see it.
pub(super) fn is_in_code(side: &Side, word: &Word) -> bool {
    !matches!(side.grammar, Grammar::Prose(_) | Grammar::Style)
        && !matches!(side.exact_class(word), Class::Comment | Class::Docstring | Class::Type)
}

/// Whether the version only states which release this is.
pub(super) fn is_stamp(side: &Side, word: &Word, names: &Names) -> bool {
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
    !is_part && !may_be_number && !is_in_url(line) && !is_dependency(path, package, line)
}

fn is_in_url(line: &[u8]) -> bool {
    let word = line.rsplit(|byte| byte.is_ascii_whitespace() || b"\"'`".contains(byte)).next().unwrap_or_default();
    word.contains(&b'/')
        && (memchr::memmem::find(word, b"//").is_some_and(|at| at + 2 < word.len())
            || word.starts_with(b"/")
            || word.contains(&b':'))
        || word.ends_with(b"#")
}

/// `line` is what precedes the version on its line.
fn is_dependency(path: &str, package: &str, line: &[u8]) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    if ["lock", "shrinkwrap", "requirements", "requires.txt", "constraints"].iter().any(|it| name.contains(it))
        && !matches!(extension(name), "js" | "ts" | "py")
    {
        return true;
    }
    let is_version_key = |text: &[u8]| {
        let key = text.trim_ascii_end();
        let key = key.strip_suffix(b"\"").or(key.strip_suffix(b"'")).unwrap_or(key);
        let key = key
            .rsplit(|byte| !is_word_byte(*byte) && !b"-/@.".contains(byte))
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase();
        let is_plain = !key.contains(&b'/') && !key.contains(&b'-');
        (is_plain && (key.ends_with(b"version") || key.ends_with(b"version__")))
            || !key.iter().any(u8::is_ascii_alphabetic)
    };
    match line.trim_ascii_end() {
        [named @ .., b'@'] => named
            .strip_suffix(package.as_bytes())
            .is_none_or(|it| it.last().is_some_and(|it| is_word_byte(*it) || b"-/".contains(it))),
        [.., b'^' | b'~' | b'<'] | [.., b'=' | b'>' | b'<' | b'~' | b'!', b'='] => true,
        [.., b'>'] => !line.contains(&b'<'),
        [opened @ .., b'"' | b'\''] => match opened.trim_ascii_end() {
            [key @ .., b':'] if name == "package.json" => !key.trim_ascii_end().ends_with(b"\"version\""),
            [key @ .., b':'] => !is_version_key(key),
            [key @ .., b'='] if matches!(extension(name), "toml" | "cfg") => !is_version_key(key),
            _ => false,
        },
        _ => line.starts_with(b"Requires-"),
    }
}
