//! Follows JavaScript's statements and classes, only as closely as it takes to know where a type can stand.

use super::{
    cursor::{Cursor, Parsed},
    types::Arrows,
};

impl Cursor<'_> {
    pub fn program(&mut self) -> Parsed {
        while !self.token.is_empty() {
            self.statement()?;
        }
        Some(())
    }

    pub fn block(&mut self) -> Parsed {
        self.expect("{")?;
        while !self.eat("}") {
            self.statement()?;
        }
        Some(())
    }

    /// The body of an `if` or a loop is read as the next statement, since only its own shape matters.
    fn statement(&mut self) -> Parsed {
        let token = self.token;
        self.nested(|cursor| match token {
            _ if cursor.is_type_statement() => cursor.replace(";", Self::type_statement),
            "{" => cursor.block(),
            ";" | "else" | "do" | "try" | "finally" => cursor.bump(),
            "if" | "while" | "with" | "switch" | "catch" => {
                cursor.bump()?;
                if cursor.token == "(" { cursor.parenthesized() } else { Some(()) }
            }
            "for" => cursor.for_header(),
            "case" => {
                cursor.bump()?;
                cursor.before_colon()
            }
            "return" | "throw" | "break" | "continue" | "debugger" => {
                cursor.bump()?;
                if cursor.is_at_statement_end() { Some(()) } else { cursor.expression_statement() }
            }
            "import" if cursor.ahead(|next| !matches!(next.token, "(" | ".")) => {
                cursor.bump()?;
                cursor.module_clause()
            }
            "export" => cursor.export(),
            "match" if cursor.attempt(Self::match_statement) => Some(()),
            _ if cursor.is_word() && cursor.ahead(|next| next.token == ":") => {
                cursor.bump()?;
                cursor.bump()
            }
            _ => cursor.declaration_or_expression(false),
        })
    }

    fn declaration_or_expression(&mut self, is_default_export: bool) -> Parsed {
        if self.token == "async" && self.ahead(|next| next.token == "function" && !next.starts_line) {
            self.bump()?;
        }
        let token = self.token;
        match token {
            "function" => self.function(),
            "class" | "@" => self.class(),
            "enum" => self.enum_declaration(is_default_export),
            "component" if self.is_before_name() => self.component_declaration(),
            "hook" if self.is_before_name() => self.hook_declaration(is_default_export),
            _ if self.is_variables() => self.variables(),
            _ => self.expression_statement(),
        }
    }

    fn expression_statement(&mut self) -> Parsed {
        self.expression()?;
        self.is_at_statement_end().then_some(())
    }

    pub fn is_at_statement_end(&self) -> bool {
        self.starts_line || matches!(self.token, ";" | "}" | "")
    }

    fn is_variables(&mut self) -> bool {
        match self.token {
            "var" | "const" => true,
            "let" => self.ahead(|next| next.is_word() || matches!(next.token, "[" | "{")),
            _ => false,
        }
    }

    fn variables(&mut self) -> Parsed {
        loop {
            self.bump()?;
            if self.is_word() { self.bump() } else { self.object_or_array() }?;
            self.annotation()?;
            self.initializer()?;
            if self.token != "," {
                return Some(());
            }
        }
    }

    pub fn initializer(&mut self) -> Parsed {
        if self.eat("=") { self.assignment() } else { Some(()) }
    }

    fn for_header(&mut self) -> Parsed {
        self.bump()?;
        self.eat("await");
        self.expect("(")?;
        if self.is_variables() {
            self.variables()?;
        } else if self.token != ";" {
            self.expression()?;
        }
        while self.eat(";") || self.eat("of") || self.eat("in") {
            if !matches!(self.token, ";" | ")") {
                self.expression()?;
            }
        }
        self.expect(")")
    }

    fn export(&mut self) -> Parsed {
        self.bump()?;
        if matches!(self.token, "{" | "*") {
            return self.module_clause();
        }
        let is_default = self.eat("default");
        self.declaration_or_expression(is_default)
    }

    /// What follows `import` or `export`: the names, and where they come from.
    pub fn module_clause(&mut self) -> Parsed {
        while !self.is_string() {
            if self.eat("{") {
                self.specifiers()?;
                if self.token != "from" {
                    return Some(());
                }
            }
            if !(self.eat("*") || self.eat(",")) {
                self.word()?;
            }
        }
        self.string()?;
        if !self.starts_line && (self.eat("with") || self.eat("assert")) { self.object_or_array() } else { Some(()) }
    }

    fn specifiers(&mut self) -> Parsed {
        while !self.eat("}") {
            let (start, first, literals) = (self.at, self.token, self.literals.len());
            let mut words = 0;
            while !matches!(self.token, "," | "}") {
                self.name_or_string()?;
                words += 1;
            }
            self.eat(",");
            // `type` and `type as b` name a value, and `type A` and `type A as B` a type.
            if matches!(first, "type" | "typeof") && words % 2 == 0 {
                self.literals.truncate(literals);
                self.write(start..self.last_end, "")?;
            }
        }
        Some(())
    }

    pub fn name_or_string(&mut self) -> Parsed {
        if self.is_string() { self.string() } else { self.word() }
    }

    pub fn function(&mut self) -> Parsed {
        self.expect("function")?;
        self.eat("*");
        if self.is_word() {
            self.bump()?;
        }
        self.parameters_and_body()
    }

    pub fn parameters_and_body(&mut self) -> Parsed {
        self.blank(Self::type_parameters)?;
        self.expect("(")?;
        if self.token == "this" {
            self.blank(|cursor| {
                cursor.bump()?;
                cursor.colon_and_type()?;
                cursor.eat(",");
                Some(())
            })?;
        }
        self.list(")", Self::parameter)?;
        if self.token == ":" {
            self.blank(|cursor| cursor.return_type(Arrows::InType))?;
        }
        self.block()
    }

    pub fn class(&mut self) -> Parsed {
        self.decorators()?;
        self.eat("export");
        self.eat("default");
        self.expect("class")?;
        if self.is_word() && !matches!(self.token, "extends" | "implements") {
            self.bump()?;
        }
        self.blank(Self::type_parameters)?;
        if self.eat("extends") {
            self.value_with_suffixes()?;
            if self.token == "<" {
                self.blank(Self::type_arguments)?;
            }
        }
        while matches!(self.token, "implements" | ",") {
            self.blank(|cursor| cursor.bump().and_then(|()| cursor.named_type()))?;
        }
        self.expect("{")?;
        while !self.eat("}") {
            if !self.eat(";") {
                self.class_member()?;
            }
        }
        Some(())
    }

    fn decorators(&mut self) -> Parsed {
        while self.eat("@") {
            self.value_with_suffixes()?;
        }
        Some(())
    }

    fn class_member(&mut self) -> Parsed {
        self.decorators()?;
        self.modifiers()?;
        if self.token == "{" {
            return self.block();
        }
        if matches!(self.token, "+" | "-") {
            self.blank(Self::bump)?;
        }
        self.key()?;
        if matches!(self.token, "(" | "<") {
            return self.parameters_and_body();
        }
        if self.token == "?" {
            self.blank(Self::bump)?;
        }
        self.annotation()?;
        self.initializer()
    }

    pub fn modifiers(&mut self) -> Parsed {
        while matches!(self.token, "static" | "async" | "get" | "set" | "accessor" | "declare" | "readonly")
            && self.ahead(|next| !matches!(next.token, "(" | "<" | "=" | ":" | "?" | ";" | "," | "}"))
        {
            if matches!(self.token, "declare" | "readonly") { self.blank(Self::bump) } else { self.bump() }?;
        }
        self.eat("*");
        Some(())
    }

    pub fn key(&mut self) -> Parsed {
        if !self.eat("[") {
            return self.name_or_string();
        }
        self.assignment()?;
        self.expect("]")
    }
}
