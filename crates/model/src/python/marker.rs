//! Decides whether an environment marker can hold when no extra is asked for.
//!
//! A comparison that needs an extra is false, and any other may be true somewhere:
//!
//! ```text
//! os_name == 'nt' and (extra == 'a' or extra == 'b')     python_version > '3' or extra == 'a'
//!      true       and (   false     or    false    )             true         or    false
//! false: it is installed only on request                 true: it is a plain dependency
//! ```
//!
//! `pep508_rs` reads each comparison, but `and`, `or` and brackets are read here. Its own trees recurse without a limit,
//! can be exponential in the marker's length, and stay in a global table until the process ends.

use pep508_rs::{ExtraOperator, MarkerExpression};

use super::is_name_char;

const MAX_DEPTH: usize = 32;

/// False for a marker that cannot be read, so that its requirement counts as a plain dependency.
pub(super) fn needs_extra(marker: &str) -> bool {
    let mut reader = Reader { rest: marker };
    reader.disjunction(0) == Some(false) && reader.peek().is_empty()
}

/// Each rule of the grammar gives whether its part can hold without an extra, or `None` if it cannot be read.
struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn disjunction(&mut self, depth: usize) -> Option<bool> {
        let mut can_hold = self.conjunction(depth)?;
        while self.eat("or") {
            can_hold |= self.conjunction(depth)?;
        }
        Some(can_hold)
    }

    fn conjunction(&mut self, depth: usize) -> Option<bool> {
        let mut can_hold = self.term(depth)?;
        while self.eat("and") {
            can_hold &= self.term(depth)?;
        }
        Some(can_hold)
    }

    fn term(&mut self, depth: usize) -> Option<bool> {
        if !self.eat("(") {
            return self.comparison();
        }
        if depth == MAX_DEPTH {
            return None;
        }
        let can_hold = self.disjunction(depth + 1)?;
        self.eat(")").then_some(can_hold)
    }

    fn comparison(&mut self) -> Option<bool> {
        let start = self.rest;
        while !matches!(self.peek(), "" | ")" | "and" | "or") {
            self.advance();
        }
        let text = &start[..start.len() - self.rest.len()];
        match MarkerExpression::from_str(text).ok()? {
            // Without an extra, pip compares with the empty string, which equals `''` and, read as `===`, also `'='`.
            Some(MarkerExpression::Extra { operator: ExtraOperator::Equal, name }) => {
                Some(!name.to_string().starts_with(|c: char| c.is_ascii_alphanumeric()))
            }
            _ => Some(true),
        }
    }

    /// The next quoted string, word or other character. It is empty at the end.
    fn peek(&self) -> &'a str {
        let text = self.rest.trim_start();
        let length = match text.chars().next() {
            None => 0,
            Some(quote @ ('\'' | '"')) => text[1..].find(quote).map_or(text.len(), |inside| inside + 2),
            Some(first) if is_name_char(first) => text.find(|c| !is_name_char(c)).unwrap_or(text.len()),
            Some(other) => other.len_utf8(),
        };
        &text[..length]
    }

    fn advance(&mut self) {
        self.rest = &self.rest.trim_start()[self.peek().len()..];
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.advance();
        }
        is_next
    }
}

#[cfg(test)]
mod tests {
    use super::needs_extra;

    #[test]
    fn an_extra_is_needed_only_if_every_alternative_needs_one() {
        for marker in [
            "extra == 'a'",
            "\"a\"==extra",
            "extra == 'a' or extra == 'b'",
            "(os_name == 'nt' or python_version < '3') and extra == 'a'",
            "(extra=='a')and(os.name not in 'x or y)')",
            "python_version >= 'three' and extra == 'a b'",
        ] {
            assert!(needs_extra(marker), "{marker}");
        }
        for marker in [
            "",
            "python_version>'3'or extra=='a'",
            "os_name == 'nt' or os_name == 'posix' and extra == 'a'",
            "extra == 'a' or 'b' == 'b'",
            "os_name != \"extra=='a'\"",
            "extra != 'a'",
            "extra in 'a'",
            "extra == ''",
            "extra == '='",
        ] {
            assert!(!needs_extra(marker), "{marker}");
        }
    }

    #[test]
    fn what_cannot_be_read_needs_no_extra() {
        let deep = format!("{}extra == 'a'{}", "(".repeat(100_000), ")".repeat(100_000));
        for marker in ["extra == 'a", "(extra == 'a'", "extra == 'a')", "extra == 'a' and", "é == 'é'", &deep] {
            assert!(!needs_extra(marker), "{marker:.40}");
        }
    }

    #[test]
    fn reads_a_marker_whose_decision_tree_is_exponential() {
        let terms: Vec<_> = (0..1000).map(|n| format!("(extra == 'a{n}' and extra == 'b{n}')")).collect();
        assert!(needs_extra(&terms.join(" or ")));
    }
}
