//! A place in a Flow file, and the edits that were noted up to it.

use std::ops::Range;

const MAX_DEPTH: usize = 400;
/// Some syntax is known only by trying it, so text is read more than once.
const MAX_READINGS: usize = 16;

/// The longest first.
const LONG_SIGNS: [&str; 33] = [
    ">>>=", "...", "===", "!==", "**=", "<<=", ">>=", ">>>", "&&=", "||=", "??=", "=>", "==", "!=", "<=", ">=", "&&",
    "||", "??", "?.", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<", ">>", "**",
];

/// `None` if the text does not fit the grammar.
pub(super) type Parsed = Option<()>;

/// Blanks a range, and writes a text at its start.
struct Edit {
    range: Range<usize>,
    text: String,
}

pub(super) struct Cursor<'a> {
    pub source: &'a str,
    /// The next token. It is empty at the end, and only the opening quote of a literal.
    pub token: &'a str,
    /// Where it starts.
    pub at: usize,
    /// Where the token before it ends.
    pub last_end: usize,
    pub starts_line: bool,
    pub furthest: usize,
    /// Where the strings, templates, regular expressions and elements that stay start, in order.
    pub literals: Vec<usize>,
    /// Set by a type that could be read as a call, such as `component(a)`.
    pub saw_call_shape: bool,
    edits: Vec<Edit>,
    depth: usize,
    /// How many more bytes may be read.
    fuel: usize,
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '#' | '\\') || (!c.is_ascii() && !is_blank(c))
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

fn ends_line(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{2028}' | '\u{2029}')
}

fn without_trivia(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_blank);
        if text.starts_with("//") {
            text = text.trim_start_matches(|c| !ends_line(c));
        } else if let Some(comment) = text.strip_prefix("/*") {
            text = comment.split_once("*/").map_or("", |(_, rest)| rest);
        } else {
            return text;
        }
    }
}

fn first_token(text: &str) -> &str {
    let rest = match text.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => text.trim_start_matches(|c| is_word_char(c) || c == '.'),
        _ if text.starts_with(is_word_char) => text.trim_start_matches(is_word_char),
        [] => text,
        [b'?', b'.', b'0'..=b'9', ..] | [b'(' | b')' | b'{' | b'}' | b',' | b';' | b':', ..] => &text[1..],
        _ => LONG_SIGNS.iter().find_map(|sign| text.strip_prefix(sign)).unwrap_or(&text[text.ceil_char_boundary(1)..]),
    };
    &text[..text.len() - rest.len()]
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut cursor = Self {
            source,
            token: "",
            at: 0,
            last_end: 0,
            starts_line: true,
            furthest: 0,
            literals: Vec::new(),
            saw_call_shape: false,
            edits: Vec::new(),
            depth: 0,
            fuel: source.len().saturating_add(1024).saturating_mul(MAX_READINGS),
        };
        cursor.move_to(if source.starts_with("#!") { source.find(ends_line).unwrap_or(source.len()) } else { 0 });
        cursor
    }

    /// Goes to the first token at or after `end`.
    pub fn move_to(&mut self, end: usize) -> Parsed {
        let rest = without_trivia(self.source.get(end..).filter(|_| self.fuel > 0)?);
        let at = self.source.len() - rest.len();
        self.token = first_token(rest);
        self.spend(at.saturating_sub(self.at) + self.token.len());
        (self.at, self.last_end) = (at, end);
        self.starts_line = self.source[end..at].contains(ends_line);
        self.furthest = self.furthest.max(at);
        Some(())
    }

    pub fn spend(&mut self, bytes: usize) {
        self.fuel = self.fuel.saturating_sub(bytes);
    }

    pub fn bump(&mut self) -> Parsed {
        if self.token.is_empty() { None } else { self.move_to(self.at + self.token.len()) }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.token == token && self.bump().is_some()
    }

    pub fn expect(&mut self, token: &str) -> Parsed {
        self.eat(token).then_some(())
    }

    /// Takes a sign even from the start of a longer one, as `>` from `>=`.
    pub fn eat_sign(&mut self, sign: &str) -> bool {
        self.rest().starts_with(sign) && self.move_to(self.at + sign.len()).is_some()
    }

    pub fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    /// A name, a keyword or a number.
    pub fn is_word(&self) -> bool {
        self.token.starts_with(is_word_char) || (self.token.starts_with('.') && self.token.ends_with(is_word_char))
    }

    pub fn word(&mut self) -> Parsed {
        if self.is_word() { self.bump() } else { None }
    }

    pub fn is_string(&self) -> bool {
        matches!(self.token, "'" | "\"")
    }

    /// What `look` says at the token after this one.
    pub fn ahead(&mut self, look: impl FnOnce(&mut Self) -> bool) -> bool {
        let mut answer = false;
        self.attempt(|cursor| {
            answer = cursor.bump().is_some() && look(cursor);
            None
        });
        answer
    }

    /// Whether this word starts a declaration, as `type` does before a name on its own line.
    pub fn is_before_name(&mut self) -> bool {
        self.ahead(|next| {
            next.is_word() && !next.starts_line && !matches!(next.token, "in" | "instanceof" | "as" | "of")
        })
    }

    /// Undoes `parse` if it fails.
    pub fn attempt(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> bool {
        let place = (self.token, self.at, self.last_end, self.starts_line);
        let (edits, literals) = (self.edits.len(), self.literals.len());
        let fits = parse(self).is_some();
        if !fits {
            (self.token, self.at, self.last_end, self.starts_line) = place;
            self.edits.truncate(edits);
            self.literals.truncate(literals);
        }
        fits
    }

    pub fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.depth += 1;
        let parsed = if self.depth > MAX_DEPTH { None } else { parse(self) };
        self.depth -= 1;
        parsed
    }

    /// Items with commas between them, and then `close`.
    pub fn list(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        while !self.eat_sign(close) {
            item(self)?;
            if !self.eat(",") && !self.rest().starts_with(close) {
                return None;
            }
        }
        Some(())
    }

    pub fn string(&mut self) -> Parsed {
        let quote = self.token.bytes().next().filter(|_| self.is_string())?;
        self.literals.push(self.at);
        let end = self.find_unescaped(self.at + 1, |rest| rest[0] == quote)?;
        self.move_to(end + 1)
    }

    /// The first offset from `from` on at which `is_end` holds for the rest of the text.
    pub fn find_unescaped(&mut self, from: usize, mut is_end: impl FnMut(&[u8]) -> bool) -> Option<usize> {
        let (bytes, mut at) = (self.source.as_bytes(), from);
        while at < bytes.len() && !is_end(&bytes[at..]) {
            at += if bytes[at] == b'\\' { 2 } else { 1 };
        }
        self.spend(at - from);
        (at < bytes.len()).then_some(at)
    }

    /// Blanks what `parse` reads.
    pub fn blank(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.replace("", parse)
    }

    /// Blanks what `parse` reads, and writes `text` at its start.
    pub fn replace(&mut self, text: &str, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let (start, literals) = (self.at, self.literals.len());
        parse(self)?;
        self.literals.truncate(literals);
        self.write(start..self.last_end.max(start), text)
    }

    pub fn write(&mut self, range: Range<usize>, text: &str) -> Parsed {
        (text.len() <= range.len()).then(|| self.edits.push(Edit { range, text: text.to_owned() }))
    }

    pub fn rewritten(&self) -> String {
        let mut bytes = self.source.as_bytes().to_vec();
        for Edit { range, text } in &self.edits {
            bytes[range.clone()].fill(b' ');
            bytes[range.start..range.start + text.len()].copy_from_slice(text.as_bytes());
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
