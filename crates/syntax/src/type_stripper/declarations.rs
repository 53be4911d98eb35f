//! Flow's own statements. Those that only declare types are blanked, and those that run are respelled.

use super::{
    cursor::{Cursor, Parsed},
    types::Arrows,
};

impl Cursor<'_> {
    /// Whether a statement that leaves nothing at run time starts here.
    pub fn is_type_statement(&mut self) -> bool {
        match self.token {
            "type" | "interface" | "opaque" | "declare" => self.is_before_name(),
            "export" => self.ahead(|next| matches!(next.token, "type" | "interface" | "opaque" | "declare")),
            // `import type from "a"` and `import type, {b} from "a"` import a value.
            "import" => self.ahead(|next| {
                let names_value = |after: &mut Self| after.token == "," || (after.eat("from") && after.is_string());
                matches!(next.token, "type" | "typeof") && !next.ahead(names_value)
            }),
            _ => false,
        }
    }

    pub fn type_statement(&mut self) -> Parsed {
        if self.eat("import") {
            self.bump()?;
            self.module_clause()?;
        } else {
            self.eat("export");
            if self.eat("declare") { self.nested(Self::declared) } else { self.type_definition() }?;
        }
        self.eat(";");
        Some(())
    }

    fn type_definition(&mut self) -> Parsed {
        let is_interface = self.eat("interface");
        if !is_interface {
            self.eat("opaque");
            self.expect("type")?;
            if matches!(self.token, "{" | "*") {
                return self.module_clause();
            }
        }
        self.word()?;
        self.type_parameters()?;
        if is_interface {
            return self.heritage_and_body();
        }
        while self.eat(":") || self.eat("super") || self.eat("extends") {
            self.any_type()?;
        }
        if self.eat("=") {
            self.any_type()?;
        }
        self.is_at_statement_end().then_some(())
    }

    /// What follows `declare`.
    fn declared(&mut self) -> Parsed {
        let is_default = self.eat("export") && self.eat("default");
        let keyword = self.token;
        match keyword {
            "{" | "*" if !is_default => self.module_clause(),
            "var" | "let" | "const" => {
                self.bump()?;
                self.word()?;
                self.colon_and_type()
            }
            "function" | "hook" | "component" | "class" | "enum" => {
                self.bump()?;
                self.word()?;
                match keyword {
                    "component" => self.component_signature(),
                    "class" => self.type_parameters().and_then(|()| self.heritage_and_body()),
                    "enum" => self.enum_body(),
                    _ => self.signature().and_then(|()| self.return_type(Arrows::InType)),
                }
            }
            _ if is_default => self.any_type(),
            "module" | "namespace" => self.declared_module(),
            _ => self.type_definition(),
        }
    }

    fn declared_module(&mut self) -> Parsed {
        self.bump()?;
        if self.eat(".") {
            self.expect("exports")?;
            return self.colon_and_type();
        }
        self.name_or_string()?;
        self.expect("{")?;
        while !self.eat("}") {
            self.is_type_statement().then(|| self.type_statement())??;
        }
        Some(())
    }

    /// `enum E {…}` becomes `var E= {…}`.
    pub fn enum_declaration(&mut self, is_default_export: bool) -> Parsed {
        self.respell_as_variable(is_default_export)?;
        self.enum_body()?;
        self.cannot_continue_expression()
    }

    fn enum_body(&mut self) -> Parsed {
        if self.token == "of" {
            self.blank(|cursor| cursor.bump().and_then(|()| cursor.word()))?;
        }
        self.expect("{")?;
        self.list("}", |cursor| {
            if cursor.token == "..." {
                return cursor.blank(Self::bump);
            }
            cursor.word()?;
            if cursor.token != "=" {
                return Some(());
            }
            cursor.replace(":", Self::bump)?;
            cursor.eat("-");
            cursor.name_or_string()
        })
    }

    /// `hook useA(b): C {…}` becomes `var useA=(b)=> {…}`, since `function` does not fit.
    pub fn hook_declaration(&mut self, is_default_export: bool) -> Parsed {
        self.respell_as_variable(is_default_export)?;
        self.blank(Self::type_parameters)?;
        self.parenthesized()?;
        let close = self.last_end - 1;
        if self.token == ":" {
            self.blank(|cursor| cursor.return_type(Arrows::InType))?;
        }
        let has_room_before = self.at - close < 3 && self.source[..close].ends_with(' ');
        self.write(close - usize::from(has_room_before)..self.at, ")=>")?;
        self.block()?;
        self.cannot_continue_expression()
    }

    fn respell_as_variable(&mut self, is_default_export: bool) -> Parsed {
        let start = self.at;
        self.bump()?;
        let name = self.token;
        self.word()?;
        self.write(start..self.last_end, &format!("{}{name}=", if is_default_export { "" } else { "var " }))
    }

    /// A declaration needs no semicolon, and the expression that stands for it has no room for one.
    fn cannot_continue_expression(&self) -> Parsed {
        (!self.token.starts_with(['(', '[', '`', '/', '<', '+', '-'])).then_some(())
    }

    /// `component A('b-c' as d: T = 1) renders E {…}` becomes `function A(d = 1) {…}`.
    pub fn component_declaration(&mut self) -> Parsed {
        self.replace("function", Self::bump)?;
        self.word()?;
        self.blank(Self::type_parameters)?;
        self.expect("(")?;
        self.list(")", |cursor| {
            cursor.attempt(|cursor| cursor.blank(|cursor| cursor.name_or_string().and_then(|()| cursor.expect("as"))));
            cursor.parameter()
        })?;
        if self.token == "renders" {
            self.blank(Self::any_type)?;
        }
        self.block()
    }

    /// `match (a) { B if (c) => {…} }` becomes `if (a) { ; if (c) {…} }`.
    pub fn match_statement(&mut self) -> Parsed {
        self.replace("if", Self::bump)?;
        self.parenthesized()?;
        (!self.starts_line).then(|| self.expect("{"))??;
        while !self.eat("}") {
            self.replace(";", Self::pattern)?;
            if self.eat("if") {
                self.parenthesized()?;
            }
            self.blank(|cursor| cursor.expect("=>"))?;
            self.block()?;
            if self.token == "," {
                self.blank(Self::bump)?;
            }
        }
        Some(())
    }

    /// After its arguments, `match (a) { B if (c) => d }` becomes `match (a, (c), d)`.
    pub fn match_cases(&mut self) -> Parsed {
        self.write(self.last_end - 1..self.last_end, ",")?;
        self.blank(Self::bump)?;
        self.list("}", |cursor| {
            cursor.blank(Self::pattern)?;
            let has_guard = cursor.token == "if";
            if has_guard {
                cursor.blank(Self::bump)?;
                cursor.parenthesized()?;
            }
            cursor.replace(if has_guard { "," } else { "" }, |cursor| cursor.expect("=>"))?;
            cursor.assignment()
        })?;
        self.write(self.last_end - 1..self.last_end, ")")
    }

    /// Names, literals and brackets, in which nothing is called.
    fn pattern(&mut self) -> Parsed {
        let mut may_open_group = true;
        while !matches!(self.token, "=>" | "if") {
            let token = self.token;
            match token {
                "(" if may_open_group => self.bump(),
                ")" | "[" | "]" | "{" | "}" | "," | ":" | "." | "..." | "|" | "-" | "+" => self.bump(),
                _ => self.name_or_string(),
            }?;
            may_open_group = matches!(token, "(" | "[" | "," | ":" | "|");
        }
        Some(())
    }
}
