//! Finds the modules that a script loads, the files that it reads and the file names that it holds.

use oxc::{
    ast::{AstKind, ast::*},
    span::{GetSpan, Span},
};

use super::examine::last_name;
use crate::program::references::{
    Loader, MAX_NAME_DEPTH, OWN_PATH, Reference, References, UNKNOWN_START, Use, concatenate,
};

const READERS: [&str; 7] = ["readFile", "readFileSync", "readTextFile", "createReadStream", "open", "openSync", "file"];
/// Functions whose result ends as their first argument does.
const CONVERTERS: [&str; 7] =
    ["URL", "fileURLToPath", "pathToFileURL", "normalize", "realpathSync", "basename", "String"];

/// The argument of a call that loads a module. Bundlers and `createRequire` give `require` other names.
pub(super) fn loaded_module<'c, 'a>(call: &'c CallExpression<'a>) -> Option<&'c Expression<'a>> {
    let argument = call.arguments.first()?.as_expression()?;
    let is_loader = |name: &str| name.contains("equire") || name == "_load";
    let is_made_loader = matches!(&call.callee, Expression::CallExpression(maker)
        if last_name(&maker.callee).is_some_and(|name| name == "createRequire"));
    (is_made_loader || last_name(&call.callee).is_some_and(|name| is_loader(&name))).then_some(argument)
}

#[derive(Default)]
pub(super) struct ReferenceCollector<'a> {
    references: References<'a>,
    /// The left operand of the last sum, which is only the start of a name.
    partial_sum: Span,
    /// The module of the last `import type`, which is never loaded.
    type_source: Span,
    /// How many functions with their own `arguments` are open.
    functions: usize,
}

impl<'a> ReferenceCollector<'a> {
    #[inline]
    pub fn enter(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::ImportDeclaration(import) if import.import_kind.is_type() => self.type_source = import.source.span,
            AstKind::ExportAllDeclaration(export) if export.export_kind.is_type() => {
                self.type_source = export.source.span
            }
            AstKind::ExportFromDeclaration(export) if export.export_kind.is_type() => {
                self.type_source = export.source.span
            }
            AstKind::StringLiteral(string) if string.span != self.type_source => self.references.mention(&string.value),
            AstKind::TemplateLiteral(template) => self.mention(self.template_end(template, 0)),
            AstKind::BinaryExpression(sum) if sum.operator == BinaryOperator::Addition => {
                let is_whole = self.partial_sum != sum.span;
                self.partial_sum = sum.left.span();
                self.mention(is_whole.then(|| self.sum_end(sum, 0)).flatten());
            }
            AstKind::VariableDeclarator(declarator) => {
                if let (Some(name), Some(value)) = (declarator.id.get_binding_identifier(), &declarator.init) {
                    self.references.assign(name.name.as_str(), self.end_of(value, 0));
                    if names_a_reader(value) {
                        self.references.add_reader(name.name.as_str());
                    }
                }
            }
            AstKind::AssignmentExpression(assignment) => {
                if let Some(name) = assignment.left.get_identifier_name() {
                    self.references.assign(name, self.end_of(&assignment.right, 0));
                }
            }
            AstKind::BindingProperty(property)
                if property.key.static_name().is_some_and(|key| READERS.contains(&&*key)) =>
            {
                property
                    .value
                    .get_identifier_name()
                    .into_iter()
                    .for_each(|name| self.references.add_reader(name.as_str()));
            }
            AstKind::ImportSpecifier(import) if READERS.contains(&import.imported.name().as_str()) => {
                self.references.add_reader(import.local.name.as_str());
            }
            AstKind::Function(_) => self.functions += 1,
            // CommonJS wraps a module in a function, whose source `arguments.callee` gives.
            AstKind::IdentifierReference(name) if self.functions == 0 && name.name == "arguments" => {
                self.references.add(OWN_PATH, Use::Reads);
            }
            AstKind::CallExpression(call) => self.call(call),
            AstKind::ImportExpression(import) => self.add(&import.source, Use::Imports),
            AstKind::ImportDeclaration(import) => self.references.add(&import.source.value, Use::Imports),
            AstKind::ExportAllDeclaration(export) => self.references.add(&export.source.value, Use::Imports),
            AstKind::ExportFromDeclaration(export) => self.references.add(&export.source.value, Use::Imports),
            AstKind::TSExternalModuleReference(import) => self.references.add(&import.expression.value, Use::Imports),
            _ => {}
        }
    }

    #[inline]
    pub fn leave(&mut self, kind: AstKind) {
        self.functions -= usize::from(matches!(kind, AstKind::Function(_)));
    }

    pub fn finish(self) -> Vec<Reference> {
        self.references.finish()
    }

    fn call(&mut self, call: &CallExpression) {
        if let Some(module) = loaded_module(call) {
            self.add(module, Use::Imports);
        } else if let Some(path) = call.arguments.first().and_then(Argument::as_expression) {
            match last_name(&call.callee).as_deref() {
                Some(name) if READERS.contains(&name) || self.references.is_reader(name) => self.add(path, Use::Reads),
                Some("fork") => self.add(path, Use::Runs(Loader::Node)),
                Some("spawn" | "spawnSync" | "execFile" | "execFileSync") => self.command(path, call.arguments.get(1)),
                Some("join" | "resolve") => {
                    if let Some(name) = self.call_end(&call.callee, &call.arguments, 0) {
                        self.references.add(&name, Use::Mentions);
                    }
                }
                _ => {}
            }
        }
    }

    /// `spawn("sh", ["a.txt"])`.
    fn command(&mut self, program: &Expression, arguments: Option<&Argument>) {
        let is_node = last_name(program).is_some_and(|name| name == "execPath");
        let named = || Loader::of_command(self.end_of(program, 0)?.trim_start_matches(UNKNOWN_START));
        let Some(loader) = is_node.then_some(Loader::Node).or_else(named) else { return };
        let Some(Argument::ArrayExpression(list)) = arguments else { return };
        for argument in list.elements.iter().filter_map(ArrayExpressionElement::as_expression) {
            self.add(argument, Use::Runs(loader));
            // What follows Node's own script is that script's business.
            if is_node && !self.end_of(argument, 0).is_some_and(|word| word.starts_with('-')) {
                break;
            }
        }
    }

    fn add(&mut self, name: &Expression, how: Use) {
        if let Some(name) = self.end_of(name, 0) {
            self.references.add(&name, how);
        }
    }

    fn mention(&mut self, text: Option<String>) {
        self.references.mention(&text.unwrap_or_default());
    }

    /// As much of the end of a string as is constant: `/data/a.txt` for `path.join(root, "data", name + ".txt")`,
    /// where `name` was given `"a"`.
    fn end_of(&self, expression: &Expression, depth: usize) -> Option<String> {
        let depth = Some(depth + 1).filter(|depth| *depth <= MAX_NAME_DEPTH)?;
        match expression.get_inner_expression() {
            Expression::StringLiteral(string) => short(&string.value).map(str::to_owned),
            Expression::TemplateLiteral(template) => self.template_end(template, depth),
            Expression::BinaryExpression(sum) if sum.operator == BinaryOperator::Addition => self.sum_end(sum, depth),
            Expression::Identifier(name) if name.name == "__filename" => Some(OWN_PATH.to_owned()),
            Expression::Identifier(name) => self.references.value_of(&name.name),
            Expression::StaticMemberExpression(member) => {
                let names_itself =
                    matches!(member.object, Expression::ImportMeta(_)) || member.object.is_specific_id("module");
                match member.property.name.as_str() {
                    "url" | "filename" if names_itself => Some(OWN_PATH.to_owned()),
                    "href" | "pathname" => self.end_of(&member.object, depth),
                    _ => None,
                }
            }
            Expression::CallExpression(call) => self.call_end(&call.callee, &call.arguments, depth),
            Expression::NewExpression(call) => self.call_end(&call.callee, &call.arguments, depth),
            _ => None,
        }
    }

    fn sum_end(&self, sum: &BinaryExpression, depth: usize) -> Option<String> {
        let right = self.end_of(&sum.right, depth)?;
        Some(concatenate(self.end_of(&sum.left, depth), &right))
    }

    fn template_end(&self, template: &TemplateLiteral, depth: usize) -> Option<String> {
        let mut end = Some(String::new());
        for (index, piece) in template.quasis.iter().enumerate() {
            end = Some(concatenate(end, short(piece.value.cooked.as_deref()?)?));
            if let Some(expression) = template.expressions.get(index) {
                end = self.end_of(expression, depth + MAX_NAME_DEPTH / 4).map(|value| concatenate(end, &value));
            }
        }
        end
    }

    fn call_end(&self, callee: &Expression, arguments: &[Argument], depth: usize) -> Option<String> {
        let argument = |argument: Option<&Argument>| self.end_of(argument?.as_expression()?, depth);
        match &*last_name(callee)? {
            "join" | "resolve" => argument(arguments.last()),
            name if CONVERTERS.contains(&name) => argument(arguments.first()),
            _ => None,
        }
    }
}

/// `fs.readFile`, or `promisify(fs.readFile)`.
fn names_a_reader(value: &Expression) -> bool {
    let wrapped = match value {
        Expression::CallExpression(call) => call.arguments.first().and_then(Argument::as_expression),
        _ => None,
    };
    last_name(wrapped.unwrap_or(value)).is_some_and(|name| name.starts_with("read") && READERS.contains(&&*name))
}

/// A longer string is no part of a name, and is not worth copying.
fn short(text: &str) -> Option<&str> {
    (text.len() <= 255).then_some(text)
}
