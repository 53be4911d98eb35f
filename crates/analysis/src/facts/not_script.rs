//! Proves that a text is no JavaScript, as for a style sheet or an image that a bundler imports.
//!
//! That our parser refuses a text is no proof: Node runs `if (0) f() = 1`. So this follows the tokens for as long as
//! they are beyond doubt, and looks for one that no engine accepts.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// A comment, blanks, a string, a word or a sign. Whatever else starts a token ends the proof, as `/` does.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let tokens = [
        r"(?://|#!)[^\r\n\u{2028}\u{2029}]*|/\*(?s-u:.)*?\*/|[ \t]+|[\r\n\u{feff}]",
        r#""[^"\\\r\n]*"|'[^'\\\r\n]*'"#,
        r"<!--|-->|[A-Za-z0-9_$]+|[-+*%=!<>&|^~?:;,.@#(){}\[\]]",
    ];
    Regex::new(&format!("^(?:{})", tokens.join("|"))).expect("the pattern is valid")
});

/// The words that can stand next to a name or before a brace, outside classes, imports and exports.
const KEYWORDS: &str = "async await break case catch const continue default delete do else finally function get in \
    instanceof let new of return set throw try typeof using var void yield";

pub(super) fn cannot_be_script(mut text: &[u8]) -> bool {
    let (mut is_first, mut follows_name) = (true, false);
    while let Some(found) = TOKEN.find(text) {
        let token = found.as_bytes();
        text = &text[token.len()..];
        match token {
            [b' ' | b'\t', ..] => {}
            [b'/' | b'\r' | b'\n' | 0xef, ..] | [b'#', b'!', ..] => follows_name = false,
            b"<!--" | b"-->" | b"class" | b"import" | b"export" => return false,
            b"@" | b"#" => return true,
            b"<" | b":" | b"*" if is_first => return true,
            b"." if is_first && !text.first().is_some_and(u8::is_ascii_digit) => return true,
            _ => {
                let is_name = token[0].is_ascii_alphabetic()
                    && KEYWORDS.split_ascii_whitespace().all(|keyword| keyword.as_bytes() != token)
                    // A name goes on through an escape or a letter that is not ASCII.
                    && text.first().is_none_or(|next| next.is_ascii() && *next != b'\\');
                if follows_name && (is_name || token == b"{") {
                    return true;
                }
                (is_first, follows_name) = (false, is_name);
            }
        }
    }
    false
}
