//! Lists a module's literals and comments, and the names by which it reaches other files.

use foldhash::{HashMap, HashSet};
use ruff_python_ast::{
    AnyNodeRef, Decorator, Expr, ExprCall, InterpolatedStringElement, ModModule, Operator, Stmt, StringFlags,
    token::{self, TokenKind},
    visitor::source_order::{SourceOrderVisitor, TraversalSignal, walk_expr, walk_stmt},
};
use ruff_text_size::{Ranged, TextSize};

use super::examine::last_name;
use crate::{
    program::{
        references::{Loader, MAX_NAME_BYTES, MAX_NAME_DEPTH, OWN_PATH, Reference, References, Use, concatenate},
        tokens::{Class, Role, Token, Tokens},
    },
    script::Failure,
};

/// `from a.b import c, d` repeats `a.b` for each name. All such copies may take this much, beyond four times the source.
const MAX_COPIED_BYTES: usize = 256 << 10;

/// They take the file as an argument, or as the object that they are called on.
const READERS: [&str; 8] =
    ["open", "open_text", "open_binary", "read_text", "read_bytes", "read_binary", "get_data", "resource_string"];
const LOADERS: [&str; 5] = ["run_path", "spec_from_file_location", "SourceFileLoader", "load_source", "execfile"];
/// Their result ends as their last argument does, or without one as the object that they are called on.
const PATH_FUNCTIONS: [&str; 11] = [
    "join",
    "joinpath",
    "with_name",
    "Path",
    "abspath",
    "realpath",
    "normpath",
    "resolve",
    "absolute",
    "fspath",
    "str",
];

/// The standard library's decorators that at most copy a docstring. Any other may make a prompt, a help text or a grammar of it.
const PLAIN_DECORATORS: [&str; 22] = [
    "property",
    "setter",
    "getter",
    "deleter",
    "cached_property",
    "staticmethod",
    "classmethod",
    "abstractmethod",
    "overload",
    "override",
    "final",
    "runtime_checkable",
    "no_type_check",
    "deprecated",
    "contextmanager",
    "asynccontextmanager",
    "dataclass",
    "total_ordering",
    "unique",
    "wraps",
    "cache",
    "lru_cache",
];

/// The tree must have been found shallow enough to walk.
pub(super) fn outline(
    source: &str,
    module: &ModModule,
    tokens: &token::Tokens,
) -> Result<(Tokens, Vec<Reference>), Failure> {
    let mut outliner = Outliner { max_copied_bytes: 4 * source.len() + MAX_COPIED_BYTES, ..Outliner::default() };
    outliner.visit_body(&module.body);
    if outliner.copied_bytes > outliner.max_copied_bytes {
        return Err(Failure::Died("its imports have too many long names to be listed".into()));
    }
    Ok((outliner.tokens(source, tokens), outliner.references.finish()))
}

#[derive(Default)]
struct Outliner<'a> {
    references: References<'a>,
    /// By where it starts, each string that is more than an operand.
    strings: HashMap<TextSize, (Class, Role)>,
    /// Where the docstrings start that a decorator is given.
    handed_over: HashSet<TextSize>,
    copied_bytes: usize,
    max_copied_bytes: usize,
}

impl<'a> SourceOrderVisitor<'a> for Outliner<'a> {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        match node {
            AnyNodeRef::StmtImport(import) => {
                import.names.iter().for_each(|alias| self.references.add(&alias.name, Use::Imports));
            }
            AnyNodeRef::StmtImportFrom(import) => {
                let module = ".".repeat(import.level as usize) + import.module.as_deref().unwrap_or_default();
                let dot = if import.module.is_some() { "." } else { "" };
                self.references.add(&module, Use::Imports);
                self.copied_bytes = self.copied_bytes.saturating_add(module.len().saturating_mul(import.names.len()));
                let has_room = module.len() <= MAX_NAME_BYTES && self.copied_bytes <= self.max_copied_bytes;
                for alias in import.names.iter().filter(|_| has_room) {
                    if let Some(bound) = alias.asname.as_ref().filter(|_| READERS.contains(&alias.name.as_str())) {
                        self.references.add_reader(bound.as_str());
                    }
                    self.references.add(&format!("{module}{dot}{}", alias.name), Use::Imports);
                }
            }
            AnyNodeRef::StmtFunctionDef(function) => self.decorate(&function.decorator_list, &function.body),
            AnyNodeRef::StmtClassDef(class) => self.decorate(&class.decorator_list, &class.body),
            AnyNodeRef::StmtAssign(assignment) => self.assign(&assignment.targets, &assignment.value),
            AnyNodeRef::StmtAnnAssign(assignment) => {
                assignment.value.iter().for_each(|value| self.assign(std::slice::from_ref(&assignment.target), value));
            }
            AnyNodeRef::StmtReturn(statement) => statement.value.iter().for_each(|value| self.is_value(value)),
            AnyNodeRef::ExprDict(dict) => dict.items.iter().for_each(|item| self.is_value(&item.value)),
            AnyNodeRef::Keyword(keyword) if keyword.arg.as_deref() == Some("version") => self.is_value(&keyword.value),
            AnyNodeRef::ExprCall(call) => self.call(call),
            AnyNodeRef::ExprList(list) => self.command(&list.elts),
            AnyNodeRef::ExprTuple(tuple) => self.command(&tuple.elts),
            _ => {}
        }
        TraversalSignal::Traverse
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        // A string that stands alone is documentation, wherever it is.
        match statement.as_expr_stmt().and_then(|statement| statement.value.as_string_literal_expr()) {
            Some(_) if self.handed_over.contains(&statement.start()) => {}
            Some(string) => {
                self.strings.extend(string.value.iter().map(|part| (part.start(), (Class::Docstring, Role::Other))))
            }
            None => walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        if let Expr::StringLiteral(_) | Expr::BytesLiteral(_) | Expr::FString(_) | Expr::BinOp(_) = expression
            && let Some(text) = self.end_of(expression, 0)
        {
            match expression.as_bin_op_expr().map(|operation| operation.op) {
                Some(Operator::Div) => self.references.add(&text, Use::Mentions),
                _ => self.references.mention(&text),
            }
        }
        walk_expr(self, expression);
    }
}

impl<'a> Outliner<'a> {
    fn decorate(&mut self, decorators: &[Decorator], body: &[Stmt]) {
        let is_plain = |Decorator { expression, .. }: &Decorator| {
            PLAIN_DECORATORS.contains(&last_name(expression.as_call_expr().map_or(expression, |call| &call.func)))
        };
        if !decorators.iter().all(is_plain) {
            self.handed_over.extend(body.first().map(Ranged::start));
        }
    }

    fn is_value(&mut self, value: &Expr) {
        if value.as_string_literal_expr().is_some_and(|string| !string.value.is_implicit_concatenated()) {
            self.strings.insert(value.start(), (Class::String, Role::Value));
        }
    }

    fn assign(&mut self, targets: &'a [Expr], value: &Expr) {
        self.is_value(value);
        for target in targets.iter().filter_map(Expr::as_name_expr) {
            self.references.assign(target.id.as_str(), self.end_of(value, 0));
            if READERS.contains(&last_name(value)) {
                self.references.add_reader(target.id.as_str());
            }
        }
    }

    fn call(&mut self, call: &ExprCall) {
        let how = match last_name(&call.func) {
            "import_module" | "__import__" => Use::Imports,
            name if READERS.contains(&name) || self.references.is_reader(name) => Use::Reads,
            name if LOADERS.contains(&name) => Use::Runs(Loader::Python),
            name if PATH_FUNCTIONS.contains(&name) => Use::Mentions,
            _ => return,
        };
        let object = call.func.as_attribute_expr().map(|method| &*method.value);
        let keywords = call.arguments.keywords.iter().map(|keyword| &keyword.value);
        // `spec_from_file_location` and its kin take the module's name first.
        let skipped = usize::from(
            matches!(how, Use::Runs(_)) && call.arguments.args.len() > 1 && last_name(&call.func) != "run_path",
        );
        for operand in
            call.arguments.args.iter().skip(skipped).chain(keywords.filter(|_| how == Use::Reads)).chain(object)
        {
            if let Some(name) = self.end_of(operand, 0) {
                self.references.add(&name, how);
            }
        }
    }

    /// `[sys.executable, "-u", "a.txt"]`, or `["sh", "a.txt"]`.
    fn command(&mut self, words: &[Expr]) {
        let [program, arguments @ ..] = words else { return };
        let loader = match program.as_string_literal_expr() {
            Some(name) => Loader::of_command(name.value.to_str()),
            None => (last_name(program) == "executable").then_some(Loader::Python),
        };
        let Some(loader) = loader else { return };
        for argument in arguments {
            match self.end_of(argument, 0) {
                Some(option) if option == "-m" || option == "-c" => return,
                Some(option) if option.starts_with('-') => {}
                Some(script) => return self.references.add(&script, Use::Runs(loader)),
                None => return,
            }
        }
    }

    /// As much of the end of a string or a path as is constant: `a.txt` for `Path(root) / (name + ".txt")`, where
    /// `name` was given `"a"`.
    fn end_of(&self, expression: &Expr, depth: usize) -> Option<String> {
        let depth = Some(depth + 1).filter(|depth| *depth <= MAX_NAME_DEPTH)?;
        match expression {
            Expr::StringLiteral(string) if string.value.len() <= 255 => Some(string.value.to_str().to_owned()),
            Expr::BytesLiteral(bytes) if bytes.value.len() <= 255 => {
                String::from_utf8(bytes.value.bytes().collect()).ok()
            }
            Expr::FString(template) => {
                let mut end = Some(String::new());
                for element in template.value.elements() {
                    let text = match element {
                        InterpolatedStringElement::Literal(text) => Some(text.value.to_string()),
                        InterpolatedStringElement::Interpolation(field) => self.end_of(&field.expression, depth),
                    };
                    end = text.map(|text| concatenate(end, &text));
                }
                end
            }
            Expr::BinOp(operation) if operation.op == Operator::Div => self.end_of(&operation.right, depth),
            Expr::BinOp(operation) if operation.op == Operator::Add => {
                let right = self.end_of(&operation.right, depth)?;
                Some(concatenate(self.end_of(&operation.left, depth), &right))
            }
            Expr::Name(name) if name.id == "__file__" => Some(OWN_PATH.to_owned()),
            Expr::Name(name) => self.references.value_of(&name.id),
            Expr::Call(call) if PATH_FUNCTIONS.contains(&last_name(&call.func)) => {
                let object = || call.func.as_attribute_expr().map(|method| &*method.value);
                self.end_of(call.arguments.args.last().or_else(object)?, depth)
            }
            _ => None,
        }
    }

    fn tokens(&self, source: &str, parsed: &token::Tokens) -> Tokens {
        let mut tokens = Tokens::default();
        let second_line_end = source.match_indices('\n').nth(1).map_or(source.len(), |(at, _)| at);
        let (mut brackets, mut templates, mut loose_since) = (0_usize, 0_usize, None);
        for token in parsed.iter() {
            let range: std::ops::Range<usize> = token.range().into();
            match token.kind() {
                // The system obeys a shebang, and Python a coding line.
                TokenKind::Comment if range.start < second_line_end && is_directive(&source[range.clone()]) => {}
                TokenKind::Comment => tokens.literals.push(Token::new(range, Class::Comment)),
                TokenKind::String => {
                    let flags = token.unwrap_string_flags();
                    let text = range.start + flags.opener_len().to_usize()
                        ..range.end.saturating_sub(flags.closer_len().to_usize());
                    let (class, role) =
                        self.strings.get(&token.start()).copied().unwrap_or((Class::String, Role::Other));
                    tokens.literals.push(Token {
                        role,
                        ..Token::new(if class == Class::Docstring { range } else { text }, class)
                    });
                }
                TokenKind::FStringMiddle | TokenKind::TStringMiddle => {
                    tokens.literals.push(Token { role: Role::Piece, ..Token::new(range, Class::String) });
                }
                TokenKind::FStringStart | TokenKind::TStringStart => templates += 1,
                TokenKind::FStringEnd | TokenKind::TStringEnd => templates = templates.saturating_sub(1),
                TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace => brackets += 1,
                TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace => brackets = brackets.saturating_sub(1),
                _ => {}
            }
            // `f"{a = }"` prints its own blanks.
            match (brackets > 0 && templates == 0, loose_since) {
                (true, None) => loose_since = Some(token.end().to_u32()),
                (false, Some(start)) => {
                    tokens.brackets.push(start..token.start().to_u32());
                    loose_since = None;
                }
                _ => {}
            }
        }
        tokens
    }
}

fn is_directive(comment: &str) -> bool {
    comment.starts_with("#!") || comment.contains("coding")
}
