//! Follows JavaScript's expressions. Precedence does not matter here, and patterns are read as expressions.

use super::{
    cursor::{Cursor, Parsed},
    types::Arrows,
};

/// Whether a colon must follow, as in `a ? (b) : c => d`, where `: c` would otherwise be a return type.
#[derive(Clone, Copy, PartialEq)]
enum Colon {
    Follows,
    Unknown,
}

#[derive(PartialEq)]
enum Operand {
    Value,
    /// Its body took all that could follow.
    ArrowFunction,
}

fn is_binary_operator(token: &str) -> bool {
    match token {
        "=>" | "++" | "--" | "!" | "?" | "?." => false,
        "in" | "instanceof" => true,
        _ => token.starts_with(['+', '-', '*', '/', '%', '&', '|', '^', '<', '>', '=', '!', '?']),
    }
}

impl Cursor<'_> {
    pub fn expression(&mut self) -> Parsed {
        self.assignment()?;
        while self.eat(",") {
            self.assignment()?;
        }
        Some(())
    }

    pub fn assignment(&mut self) -> Parsed {
        self.nested(|cursor| cursor.operands(Colon::Unknown))
    }

    /// An expression, and the colon after it.
    pub fn before_colon(&mut self) -> Parsed {
        self.nested(|cursor| cursor.operands(Colon::Follows))?;
        self.expect(":")
    }

    fn operands(&mut self, colon: Colon) -> Parsed {
        while self.operand(colon)? == Operand::Value {
            while self.token == "as" && !self.starts_line {
                self.blank(|cursor| cursor.bump().and_then(|()| cursor.any_type()))?;
            }
            if is_binary_operator(self.token) {
                self.bump()?;
            } else if self.token == "?" && !self.ahead(|next| matches!(next.token, ":" | "," | ")" | "=")) {
                self.bump()?;
                self.before_colon()?;
            } else {
                break;
            }
        }
        Some(())
    }

    fn operand(&mut self, colon: Colon) -> Option<Operand> {
        loop {
            let token = self.token;
            match token {
                "!" | "~" | "+" | "-" | "++" | "--" | "..." | "typeof" | "void" | "delete" => self.bump()?,
                "new" if self.ahead(|next| next.token != ".") => self.bump()?,
                "async" if self.is_before_name() || self.ahead(|next| matches!(next.token, "(" | "<")) => {
                    self.bump()?
                }
                "await" | "yield" => {
                    let is_yield = self.token == "yield";
                    self.bump()?;
                    self.eat("*");
                    if matches!(self.token, ")" | "]" | "}" | "," | ";" | ":" | "") || (is_yield && self.starts_line) {
                        return Some(Operand::Value);
                    }
                }
                _ => break,
            }
        }
        let is_generic_arrow = self.token == "<"
            && self.attempt(|cursor| {
                cursor.blank(Self::type_parameters)?;
                cursor.parenthesized()?;
                cursor.arrow_return_type()
            });
        let has_parentheses = self.token == "(";
        if !is_generic_arrow {
            self.value()?;
        }
        if has_parentheses && self.token == ":" {
            let is_arrow = self.attempt(|cursor| {
                cursor.arrow_return_type()?;
                cursor.arrow_body(colon)?;
                (colon == Colon::Unknown || cursor.token == ":").then_some(())
            });
            return Some(if is_arrow { Operand::ArrowFunction } else { Operand::Value });
        }
        if self.token == "=>" {
            return self.arrow_body(colon).map(|()| Operand::ArrowFunction);
        }
        self.suffixes().map(|()| Operand::Value)
    }

    /// No line may end before an arrow, so the closing bracket moves to the end of the type.
    fn arrow_return_type(&mut self) -> Parsed {
        if self.token == ":" {
            let close = self.last_end - 1;
            self.blank(|cursor| cursor.return_type(Arrows::EndType))?;
            self.write(close..self.last_end, "")?;
            self.write(self.last_end - 1..self.last_end, ")")?;
        }
        (self.token == "=>").then_some(())
    }

    fn arrow_body(&mut self, colon: Colon) -> Parsed {
        self.expect("=>")?;
        if self.token == "{" { self.block() } else { self.nested(|cursor| cursor.operands(colon)) }
    }

    pub fn value_with_suffixes(&mut self) -> Parsed {
        self.nested(Self::value)?;
        self.suffixes()
    }

    fn value(&mut self) -> Parsed {
        let token = self.token;
        match token {
            "(" => self.parenthesized(),
            "[" | "{" => self.object_or_array(),
            "`" => self.template(),
            "/" | "/=" => self.regular_expression(),
            "<" => self.element(),
            "function" => self.function(),
            "class" | "@" => self.class(),
            "match" if self.ahead(|next| next.token == "(") => {
                self.bump()?;
                self.parenthesized()?;
                if self.token == "{" && !self.starts_line { self.match_cases() } else { Some(()) }
            }
            _ => self.name_or_string(),
        }
    }

    fn suffixes(&mut self) -> Parsed {
        loop {
            let token = self.token;
            match token {
                "." | "?." => {
                    self.bump()?;
                    if self.is_word() {
                        self.bump()?;
                    }
                }
                "(" => self.parenthesized()?,
                "[" => self.object_or_array()?,
                "`" => self.template()?,
                "++" | "--" if !self.starts_line => self.bump()?,
                "<" if self.attempt(Self::type_arguments_of_call) => {}
                _ => return Some(()),
            }
        }
    }

    /// Without Flow, `f<A>(b)` is two comparisons, so it is blanked only if that reading would call nothing either.
    fn type_arguments_of_call(&mut self) -> Parsed {
        self.saw_call_shape = false;
        self.blank(Self::type_arguments)?;
        (matches!(self.token, "(" | "`" | ";") && !self.saw_call_shape).then_some(())
    }

    /// A group, a cast, arguments or parameters.
    pub fn parenthesized(&mut self) -> Parsed {
        self.expect("(")?;
        self.list(")", Self::parameter)
    }

    pub fn parameter(&mut self) -> Parsed {
        self.assignment()?;
        if self.token == "?" {
            self.blank(Self::bump)?;
        }
        self.annotation()?;
        self.initializer()
    }

    pub fn object_or_array(&mut self) -> Parsed {
        if self.eat("[") {
            return self.list("]", |cursor| if cursor.token == "," { Some(()) } else { cursor.parameter() });
        }
        self.expect("{")?;
        self.list("}", Self::property)
    }

    fn property(&mut self) -> Parsed {
        if self.token == "..." {
            return self.assignment();
        }
        self.modifiers()?;
        self.key()?;
        match self.token {
            "(" | "<" => self.parameters_and_body(),
            ":" => self.bump().and_then(|()| self.assignment()),
            _ => self.initializer(),
        }
    }

    fn template(&mut self) -> Parsed {
        self.literals.push(self.at);
        loop {
            let end = self.find_unescaped(self.at + 1, |rest| rest[0] == b'`' || rest.starts_with(b"${"))?;
            if self.source[end..].starts_with('`') {
                return self.move_to(end + 1);
            }
            self.move_to(end + 2)?;
            self.expression()?;
            (self.token == "}").then_some(())?;
        }
    }

    fn regular_expression(&mut self) -> Parsed {
        self.literals.push(self.at);
        let mut is_in_set = false;
        let end = self.find_unescaped(self.at + 1, |rest| {
            is_in_set = rest[0] == b'[' || (is_in_set && rest[0] != b']');
            rest[0] == b'/' && !is_in_set
        })?;
        let flags = self.source[end + 1..].bytes().take_while(u8::is_ascii_alphabetic).count();
        self.move_to(end + 1 + flags)
    }
}
