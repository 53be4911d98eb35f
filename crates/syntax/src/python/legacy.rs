//! Rewrites Python 2 so that it parses, keeping every name and every offset.
//!
//! ```text
//! print "a", 0777 <> 10L      0,    "a", 1777 != 10
//! def f(a, (b, c)):           def f(a,  b, c ):
//! ```
//!
//! The tokens come from the parser's recovery. A recovered tree would not do: it can have lost the rest of a file to one
//! open bracket, where a rewritten text must parse to its end.

use std::ops::Range;

use ruff_python_ast::token::{Token, TokenKind, Tokens};
use ruff_text_size::Ranged;

pub(super) struct Rewritten {
    pub text: String,
    /// Where the first `exec` statement stood.
    pub exec: Option<usize>,
}

/// What an open bracket is part of.
#[derive(Clone, Copy, PartialEq)]
enum Bracket {
    Parameters,
    /// A tuple among parameters.
    Unpacking,
    /// A list comprehension, between its `for` and its `in`.
    Targets,
    /// A list comprehension, after its `in`.
    Iterable,
    Other,
}

struct Rewriter<'a> {
    source: &'a str,
    text: Vec<u8>,
    exec: Option<usize>,
    open: Vec<Bracket>,
    /// If a `lambda` has not reached its colon, how many brackets were open at it.
    lambda: Option<usize>,
}

pub(super) fn rewrite(source: &str, tokens: &Tokens) -> Rewritten {
    let tokens: Vec<_> = tokens.iter().filter(|token| !token.kind().is_trivia()).copied().collect();
    let mut rewriter = Rewriter { source, text: source.into(), exec: None, open: Vec::new(), lambda: None };
    let kind_at = |index: Option<usize>| index.and_then(|at| tokens.get(at)).map_or(TokenKind::Newline, Token::kind);
    for (index, token) in tokens.iter().enumerate() {
        let (before, after) = (kind_at(index.checked_sub(1)), kind_at(Some(index + 1)));
        rewriter.word(*token, before, after);
        rewriter.bracket(*token, before, after, kind_at(index.checked_sub(2)) == TokenKind::Def);
    }
    Rewritten { text: String::from_utf8_lossy(&rewriter.text).into_owned(), exec: rewriter.exec }
}

impl Rewriter<'_> {
    fn put(&mut self, at: usize, text: &str) {
        self.text[at..at + text.len()].copy_from_slice(text.as_bytes());
    }

    fn word(&mut self, token: Token, before: TokenKind, after: TokenKind) {
        use TokenKind::*;
        let Range { start, end } = token.range().into();
        let (word, rest) = (&self.source[start..end], &self.source[end..]);
        let starts_statement = matches!(before, Newline | Indent | Dedent | Semi | Colon);
        let has_operand =
            !matches!(after, Newline | Semi | Equal | Dot | Comma | Lpar | Rpar | Rsqb | Rbrace | RightShift);
        match (token.kind(), word) {
            (Name, "print") if starts_statement && has_operand => self.put(start, "0,   "),
            (Name, "exec") if starts_statement && has_operand => {
                self.put(start, "0,  ");
                self.exec.get_or_insert(start);
            }
            (Name, "L" | "l") if self.source[..start].ends_with(|c: char| c.is_ascii_hexdigit()) => {
                self.put(start, " ")
            }
            (Name, "ur" | "UR" | "Ur" | "uR") if rest.starts_with(['"', '\'']) => self.put(start, " "),
            (Less, _) if rest.starts_with('>') => self.put(start, "!="),
            (Unknown, "`") => self.put(start, " "),
            (Unknown, _) if word.starts_with('0') => self.put(start, "1"),
            (Async, _) if !matches!(after, Def | For | With) => self.put(start, "_"),
            (Await | Nonlocal, _) if !matches!(after, Name) => self.put(start, "_"),
            (String, _) => self.string(start..end),
            _ => {}
        }
    }

    /// Python 2's plain strings have no `\N` or `\u`, and its bytes may be any.
    fn string(&mut self, range: Range<usize>) {
        let (is_bytes, mut is_escaped) = (matches!(self.text[range.start], b'b' | b'B'), false);
        for at in range {
            if is_escaped && matches!(self.text[at], b'N' | b'u' | b'U') {
                self.text[at - 1] = b'/';
            } else if is_bytes && !self.text[at].is_ascii() {
                self.text[at] = b'?';
            }
            is_escaped = !is_escaped && self.text[at] == b'\\';
        }
    }

    fn bracket(&mut self, token: Token, before: TokenKind, after: TokenKind, follows_def: bool) {
        use TokenKind::*;
        let (at, depth) = (token.start().to_usize(), self.open.len());
        let in_parameters =
            self.lambda == Some(depth) || matches!(self.open.last(), Some(Bracket::Parameters | Bracket::Unpacking));
        match (token.kind(), self.open.last_mut()) {
            (Lpar, _) if follows_def => self.open.push(Bracket::Parameters),
            (Lpar, _) if in_parameters && matches!(before, Lpar | Comma | Lambda) => {
                self.open.push(Bracket::Unpacking);
                self.put(at, " ");
            }
            (Lpar | Lsqb | Lbrace, _) => self.open.push(Bracket::Other),
            (Rpar, Some(Bracket::Unpacking)) => {
                self.open.pop();
                self.put(at, " ");
            }
            (Rpar | Rsqb | Rbrace, _) => self.open.truncate(depth.saturating_sub(1)),
            (Lambda, _) => self.lambda = Some(depth),
            (Colon, _) if self.lambda == Some(depth) => self.lambda = Option::None,
            (For, Some(innermost)) => *innermost = Bracket::Targets,
            (In, Some(innermost @ Bracket::Targets)) => *innermost = Bracket::Iterable,
            (Comma, Some(Bracket::Iterable)) => self.put(at, if matches!(after, Rsqb | If | For) { " " } else { "+" }),
            (Comma, Some(Bracket::Unpacking)) if after == Rpar => self.put(at, " "),
            _ => {}
        }
    }
}

/// The text with each tab in an indentation reaching the next multiple of eight columns, as Python 2 counts them.
pub(super) fn expand_tabs(source: &str) -> String {
    let mut text = String::with_capacity(source.len());
    for line in source.split_inclusive('\n') {
        let code = line.trim_start_matches([' ', '\t']);
        let indent = line[..line.len() - code.len()].bytes();
        text.push_str(&" ".repeat(indent.fold(0, |at, byte| if byte == b'\t' { at / 8 * 8 + 8 } else { at + 1 })));
        text.push_str(code);
    }
    text
}
