//! The grammar of Flow's types. Nothing here accepts an expression, so nothing that it reads can run.

use super::cursor::{Cursor, Parsed};

/// Whether `A => B` is a type. After an arrow function's parameters, the arrow is the function's own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arrows {
    InType,
    EndType,
}

impl Cursor<'_> {
    /// Blanks `: Type`, if that is next.
    pub fn annotation(&mut self) -> Parsed {
        if self.token == ":" { self.blank(Self::colon_and_type) } else { Some(()) }
    }

    pub fn colon_and_type(&mut self) -> Parsed {
        self.expect(":")?;
        self.any_type()
    }

    pub fn any_type(&mut self) -> Parsed {
        self.type_with(Arrows::InType)
    }

    /// `: Type`, `: x is Type` or `: Type %checks`.
    pub fn return_type(&mut self, arrows: Arrows) -> Parsed {
        self.expect(":")?;
        if self.token != "%" {
            self.type_or_guard(arrows)?;
        }
        if self.eat("%") { self.expect("checks") } else { Some(()) }
    }

    fn type_or_guard(&mut self, arrows: Arrows) -> Parsed {
        if matches!(self.token, "implies" | "asserts") && self.is_before_name() {
            self.bump()?;
        }
        if self.is_word() && self.ahead(|next| next.token == "is" && !next.starts_line) {
            self.bump()?;
            self.bump()?;
        }
        self.type_with(arrows)
    }

    fn type_with(&mut self, arrows: Arrows) -> Parsed {
        self.nested(|cursor| {
            cursor.union(arrows)?;
            if cursor.token == "extends" {
                cursor.attempt(|cursor| {
                    cursor.bump()?;
                    cursor.union(arrows)?;
                    cursor.expect("?")?;
                    cursor.any_type()?;
                    cursor.expect(":")?;
                    cursor.type_with(arrows)
                });
            }
            Some(())
        })
    }

    fn union(&mut self, arrows: Arrows) -> Parsed {
        self.eat_type_operator();
        loop {
            while self.eat_sign("?") || self.eat_type_prefix() {}
            self.primary_type(arrows)?;
            while !self.starts_line && (self.eat("[") || self.eat_sign("?.[")) {
                self.list("]", Self::any_type)?;
            }
            if arrows == Arrows::InType && self.eat("=>") {
                self.type_or_guard(arrows)?;
            }
            if !self.eat_type_operator() {
                return Some(());
            }
        }
    }

    fn eat_type_operator(&mut self) -> bool {
        !self.rest().starts_with("|}") && (self.eat("|") || self.eat("&"))
    }

    fn eat_type_prefix(&mut self) -> bool {
        let is_operand = |next: &mut Self| {
            next.saw_call_shape |= next.token == "(";
            !next.starts_line && (next.is_word() || matches!(next.token, "(" | "{" | "[" | "?" | "*"))
        };
        if !matches!(self.token, "typeof" | "keyof" | "readonly" | "infer" | "renders") || !self.ahead(is_operand) {
            return false;
        }
        let is_renders = self.token == "renders";
        let moved = self.bump().is_some();
        if is_renders {
            self.eat("*");
        }
        moved
    }

    fn primary_type(&mut self, arrows: Arrows) -> Parsed {
        let token = self.token;
        match token {
            "'" | "\"" => self.string(),
            "{" => self.object_type(),
            "[" => {
                self.bump()?;
                self.list("]", Self::type_in_list)
            }
            "(" | "<" => self.function_or_group(arrows),
            "-" => {
                self.bump()?;
                self.token.starts_with(|c: char| c.is_ascii_digit()).then(|| self.bump())?
            }
            "*" | "*=" => self.eat_sign("*").then_some(()),
            "interface" => {
                self.bump()?;
                self.heritage_and_body()
            }
            "component" | "hook" if self.ahead(|next| matches!(next.token, "(" | "<") && !next.starts_line) => {
                self.saw_call_shape = true;
                let is_hook = self.token == "hook";
                self.bump()?;
                if is_hook { self.function_or_group(arrows) } else { self.component_signature() }
            }
            "function" | "class" | "new" | "await" | "yield" | "delete" | "import" => None,
            _ => self.named_type(),
        }
    }

    pub fn named_type(&mut self) -> Parsed {
        self.word()?;
        while self.eat(".") {
            self.word()?;
        }
        if matches!(self.token, "<" | "<<") && !self.starts_line { self.type_arguments() } else { Some(()) }
    }

    pub fn type_arguments(&mut self) -> Parsed {
        self.eat_sign("<").then_some(())?;
        self.list(">", Self::any_type)
    }

    /// `<+T: Bound = Default>`, if that is next.
    pub fn type_parameters(&mut self) -> Parsed {
        if !self.eat("<") {
            return Some(());
        }
        self.list(">", |cursor| {
            while matches!(cursor.token, "const" | "in" | "out") && cursor.is_before_name() {
                cursor.bump()?;
            }
            cursor.eat_variance();
            cursor.word()?;
            if cursor.eat(":") || cursor.eat("extends") {
                cursor.any_type()?;
            }
            if cursor.eat("=") { cursor.any_type() } else { Some(()) }
        })
    }

    fn eat_variance(&mut self) -> bool {
        self.eat("+") || self.eat("-")
    }

    fn function_or_group(&mut self, arrows: Arrows) -> Parsed {
        let is_group = self.token == "(" && self.ahead(|next| !matches!(next.token, ")" | "...") && !next.is_label());
        if is_group {
            self.bump()?;
            self.any_type()?;
            if self.eat(")") {
                return Some(());
            }
            self.expect(",")?;
            self.list(")", Self::type_in_list)?;
        } else {
            self.signature()?;
        }
        self.expect("=>")?;
        self.type_or_guard(arrows)
    }

    /// `<T>(a: A, B, ...c: C)`.
    pub fn signature(&mut self) -> Parsed {
        self.type_parameters()?;
        self.expect("(")?;
        self.list(")", Self::type_in_list)
    }

    pub fn component_signature(&mut self) -> Parsed {
        self.signature()?;
        if self.token == "renders" { self.any_type() } else { Some(()) }
    }

    fn is_label(&mut self) -> bool {
        let is_colon = |next: &mut Self| {
            next.eat("?");
            next.token == ":"
        };
        self.is_word() && self.ahead(is_colon)
    }

    /// A parameter, or an element of a tuple.
    fn type_in_list(&mut self) -> Parsed {
        if self.eat("...") && self.token == "]" {
            return Some(());
        }
        self.attempt(|cursor| {
            cursor.eat_variance();
            if cursor.is_string() { cursor.string() } else { cursor.word() }?;
            cursor.eat("?");
            cursor.expect(":")
        });
        self.any_type()
    }

    /// What follows the name of an interface or of a declared class.
    pub fn heritage_and_body(&mut self) -> Parsed {
        while self.eat("extends") || self.eat("mixins") || self.eat("implements") || self.eat(",") {
            self.named_type()?;
        }
        self.object_type()
    }

    fn object_type(&mut self) -> Parsed {
        let close = if self.eat_sign("{|") { "|}" } else { self.expect("{").map(|()| "}")? };
        while !self.eat_sign(close) {
            self.type_member()?;
            if !(self.eat(",") || self.eat(";") || self.starts_line || self.rest().starts_with(close)) {
                return None;
            }
        }
        Some(())
    }

    fn type_member(&mut self) -> Parsed {
        if self.eat("...") {
            let is_last = matches!(self.token, "," | ";" | "}") || self.rest().starts_with("|}");
            return if is_last { Some(()) } else { self.any_type() };
        }
        while matches!(self.token, "static" | "proto" | "get" | "set" | "readonly" | "writeonly")
            && self.ahead(|next| !matches!(next.token, ":" | "?" | "(" | "<"))
        {
            self.bump()?;
        }
        self.eat_variance();
        if self.eat("[") {
            if self.is_word() && self.ahead(|next| next.token == "in") {
                self.bump()?;
                self.bump()?;
            }
            self.type_in_list()?;
            self.expect("]")?;
            self.eat_variance();
        } else if self.is_string() {
            self.string()?;
        } else if !matches!(self.token, "(" | "<") {
            self.eat_sign("@@");
            self.word()?;
        }
        self.eat("?");
        if matches!(self.token, "(" | "<") {
            self.signature()?;
            return self.return_type(Arrows::InType);
        }
        self.colon_and_type()
    }
}
