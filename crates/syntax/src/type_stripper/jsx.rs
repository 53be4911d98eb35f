//! Follows JSX, whose text is no code and whose strings have no escapes.

use super::cursor::{Cursor, Parsed};

impl Cursor<'_> {
    pub fn element(&mut self) -> Parsed {
        self.nested(|cursor| {
            cursor.literals.push(cursor.at);
            cursor.expect("<")?;
            if cursor.is_word() {
                cursor.markup_name()?;
            }
            if cursor.token == "<" {
                cursor.blank(Self::type_arguments)?;
            }
            while !cursor.token.starts_with(['/', '>']) {
                cursor.attribute()?;
            }
            if !cursor.eat_sign("/") {
                cursor.children()?;
            }
            cursor.eat_sign(">").then_some(())
        })
    }

    fn markup_name(&mut self) -> Parsed {
        self.word()?;
        while self.eat_sign("-") || self.eat(":") || self.eat(".") {
            if self.is_word() {
                self.bump()?;
            }
        }
        Some(())
    }

    fn attribute(&mut self) -> Parsed {
        if self.token != "{" {
            self.markup_name()?;
            if !self.eat_sign("=") {
                return Some(());
            }
        }
        match self.token {
            "<" => self.element(),
            "{" => self.embedded().and_then(|()| self.bump()),
            quote @ ("'" | "\"") => {
                self.literals.push(self.at);
                let end = self.find_any(self.at + 1, &[quote.chars().next()?])?;
                self.move_to(end + 1)
            }
            _ => None,
        }
    }

    /// From `{` up to its `}`.
    fn embedded(&mut self) -> Parsed {
        self.expect("{")?;
        if self.token != "}" {
            self.expression()?;
        }
        (self.token == "}").then_some(())
    }

    /// From the `>` of the opening tag up to that of the closing one.
    fn children(&mut self) -> Parsed {
        let mut text = self.at + 1;
        loop {
            let next = self.find_any(text, &['<', '{'])?;
            self.move_to(next)?;
            if self.token == "{" {
                self.embedded()?;
                text = self.at + 1;
            } else if self.ahead(|next| next.token == "/") {
                self.bump()?;
                self.bump()?;
                return if self.is_word() { self.markup_name() } else { Some(()) };
            } else {
                self.element()?;
                text = self.last_end;
            }
        }
    }

    fn find_any(&mut self, from: usize, ends: &[char]) -> Option<usize> {
        let length = self.source.get(from..)?.find(ends);
        self.spend(length.unwrap_or(self.source.len() - from));
        Some(from + length?)
    }
}
