//! Undoes what copying does to text, and cuts it into words.

use std::sync::LazyLock;

use regex::Regex;
use shipdiff_syntax::invisible::is_invisible;

use super::page_address;

/// Stands between the old version and the new one, however that was written.
pub(super) const ARROW: &str = "->";

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are constants")
}

/// One line of plain characters, without the addresses of Markdown links.
pub(super) fn normalize(text: &str) -> String {
    static LINK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[([^\[\]]*)\]\(https?://[^) ]*\)"));
    let mut plain = String::new();
    for character in text.chars() {
        match character {
            '→' | '↔' | '⇒' | '⇨' | '⇢' | '↦' | '⟶' | '⟹' | '⭢' | '⮕' | '➔' | '➙'..='➾' | '–' | '—' => {
                plain += " -> "
            }
            '…' => plain += "..",
            '≥' => plain += ">=",
            '≤' => plain += "<=",
            '“' | '”' | '„' | '«' | '»' => plain.push('"'),
            '‘' | '’' => plain.push('\''),
            '‐' | '‑' | '−' => plain.push('-'),
            '`' | '\u{fe0f}' => {}
            // The lines of a dependency tree.
            '─'..='╿' => plain.push(' '),
            _ if character.is_whitespace() => plain.push(' '),
            _ if is_invisible(character) => {}
            _ => plain.push(character),
        }
    }
    let plain = LINK.replace_all(&plain, "$1");
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `a>= 1,<2..3` gives `a`, `>=1,`, `<2`, `->` and `3`.
pub(super) fn split(text: &str) -> Vec<String> {
    static ARROWS: LazyLock<Regex> = LazyLock::new(|| pattern(r"-+>|=+>|\.{2,}"));
    static OPERATOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"[<>~!=]=+|~>|[<>=]"));
    let mut spaced = String::new();
    for word in text.split(' ').map(unquoted) {
        let page = page_address::of_url(word);
        if page.is_none() && word.contains("://") {
            spaced += &format!(" {word}");
            continue;
        }
        for piece in ARROWS.replace_all(page.as_deref().unwrap_or(word), " -> ").split(' ') {
            spaced.push(' ');
            if piece == ARROW || is_purl(piece) {
                spaced += piece;
            } else {
                spaced += &OPERATOR.replace_all(piece, " $0");
            }
        }
    }

    let mut words: Vec<String> = Vec::new();
    for word in spaced.split(' ').map(unquoted).filter(|word| !matches!(*word, "" | "|" | "\\" | "{" | "}")) {
        match words.last_mut() {
            Some(last) if last.chars().all(|c| "<>~!=^".contains(c)) => *last += word,
            _ => words.push(word.to_owned()),
        }
    }
    words
}

pub(super) fn is_purl(word: &str) -> bool {
    word.get(..4).is_some_and(|scheme| scheme.eq_ignore_ascii_case("pkg:"))
}

/// A comma after the closing quote is that of a list.
pub(super) fn unquoted(word: &str) -> &str {
    const CLOSING: [char; 3] = ['"', '\'', ')'];
    let word = word.strip_suffix(',').filter(|rest| rest.ends_with(CLOSING)).unwrap_or(word);
    let word = word.strip_prefix("**").and_then(|rest| rest.strip_suffix("**")).unwrap_or(word);
    word.trim_start_matches(['"', '\'', '(']).trim_end_matches(CLOSING)
}
