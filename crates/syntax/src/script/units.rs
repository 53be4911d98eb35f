//! Lists a script's top-level statements, and tells which of them could stand anywhere.
//!
//! A function declaration is hoisted, so its place never matters. A class, or a variable that is given a function or a
//! table, can be moved if making it runs nothing, and nothing that runs before it can get at it.

use crate::module::skeleton::Unit;

use foldhash::HashMap;
use oxc::{
    ast::{AstKind, ast::*},
    ast_visit::Visit,
    semantic::{Scoping, SymbolId},
    span::GetSpan,
};
use shipdiff_diff::{Lines, words::is_word_byte};

use super::shape;

#[derive(Clone, Copy, PartialEq)]
enum Making {
    Hoisted,
    /// It runs nothing.
    Quiet,
    Eager,
}

/// `is_own_scope` says that the top-level names are no globals.
pub(super) fn of(program: &Program, scoping: &Scoping, is_own_scope: bool) -> Vec<Unit> {
    if scoping.scope_flags(scoping.root_scope_id()).contains_direct_eval() {
        return Vec::new();
    }
    let declared: Vec<_> = program.body.iter().map(|statement| declared_by(statement, scoping, is_own_scope)).collect();
    let too_early = reached_too_early(program, scoping, &declared);
    let (source, mut units) = (program.source_text.as_bytes(), Vec::<Unit>::new());
    let (lines, mut follows_line_end) = (Lines::new(source), true);
    for (index, (statement, (symbol, making))) in program.body.iter().zip(&declared).enumerate() {
        let span = statement.span();
        let (first, last) = (lines.index_at(span.start as usize), lines.index_at(span.end as usize - 1));
        // Were the one before it moved away, `(a)` could continue a statement, and a string could become a directive.
        if let Some(previous) = units.last_mut().filter(|_| !is_word_byte(source[span.start as usize])) {
            previous.is_movable = false;
        }
        let line_end = lines.bytes(last..last + 1).end;
        let ends_line =
            source[line_end - 1] == b'\n' && source[span.end as usize..line_end].trim_ascii_start().is_empty();
        let starts_line =
            if index == 0 { lines.bytes(first..first).start == span.start as usize } else { follows_line_end };
        let imported = source_of(statement);
        let is_free =
            imported.is_some() || *making == Making::Hoisted || (*making == Making::Quiet && !too_early[index]);
        units.push(Unit {
            lines: units.last().map_or(first, |unit| unit.lines.end)..last + 1,
            line: first + 1,
            symbol: symbol.map(|symbol| symbol.index() as u32),
            source: imported.map(str::to_owned),
            is_movable: is_free && starts_line && ends_line,
        });
        follows_line_end = ends_line;
    }
    units
}

fn source_of<'a>(statement: &Statement<'a>) -> Option<&'a str> {
    match statement {
        Statement::ImportDeclaration(import) => Some(import.source.value.as_str()),
        Statement::ExportFromDeclaration(export) => Some(export.source.value.as_str()),
        Statement::ExportAllDeclaration(export) => Some(export.source.value.as_str()),
        _ => None,
    }
}

fn is_table(value: &Expression) -> bool {
    matches!(value, Expression::ObjectExpression(_) | Expression::ArrayExpression(_)) && shape::is_literal(value)
}

pub(super) fn is_constant(symbol: SymbolId, scoping: &Scoping) -> bool {
    scoping.symbol_redeclarations(symbol).is_empty() && !scoping.symbol_is_mutated(symbol)
}

fn declared_by(statement: &Statement, scoping: &Scoping, is_own_scope: bool) -> (Option<SymbolId>, Making) {
    let declaration = match statement {
        Statement::ExportDeclaration(export) => Some(&export.declaration),
        _ => statement.as_declaration(),
    };
    let (name, making) = match declaration {
        Some(Declaration::FunctionDeclaration(function)) => (function.id.as_ref(), Making::Hoisted),
        Some(Declaration::ClassDeclaration(class)) if is_own_scope && is_quiet(class, scoping) => {
            (class.id.as_ref(), Making::Quiet)
        }
        Some(Declaration::ClassDeclaration(class)) => (class.id.as_ref(), Making::Eager),
        Some(Declaration::VariableDeclaration(variables)) if variables.declarations.len() == 1 => {
            let VariableDeclarator { id, init, .. } = &variables.declarations[0];
            let is_quiet = is_own_scope
                && !variables.kind.is_using()
                && init.as_ref().is_some_and(|value| value.is_function() || is_table(value));
            (id.get_binding_identifier(), if is_quiet { Making::Quiet } else { Making::Eager })
        }
        _ => (None, Making::Eager),
    };
    let symbol = name.and_then(|name| name.symbol_id.get()).filter(|symbol| is_constant(*symbol, scoping));
    (symbol, if symbol.is_some() { making } else { Making::Eager })
}

/// Whether the class has nothing to work out, and at most extends an earlier one of the same script.
fn is_quiet(class: &Class, scoping: &Scoping) -> bool {
    let is_earlier_class = |parent: &Expression| {
        let reference = parent.get_identifier_reference().and_then(|name| name.reference_id.get());
        reference.and_then(|id| scoping.get_reference(id).symbol_id()).is_some_and(|symbol| {
            scoping.symbol_flags(symbol).is_class()
                && is_constant(symbol, scoping)
                && scoping.symbol_span(symbol).end < class.span.start
        })
    };
    let is_lazy = |member: &ClassElement| match member {
        ClassElement::MethodDefinition(method) => !method.computed && method.decorators.is_empty(),
        ClassElement::PropertyDefinition(field) => !field.computed && !field.r#static && field.decorators.is_empty(),
        _ => false,
    };
    class.decorators.is_empty()
        && class.heritage_expression().is_none_or(is_earlier_class)
        && class.body.body.iter().all(is_lazy)
}

/// For each statement, whether one that runs before it leads to its name, however indirectly.
fn reached_too_early(program: &Program, scoping: &Scoping, declared: &[(Option<SymbolId>, Making)]) -> Vec<bool> {
    let places: HashMap<SymbolId, usize> =
        declared.iter().enumerate().filter_map(|(index, (symbol, _))| Some(((*symbol)?, index))).collect();
    let uses: Vec<Uses> = program.body.iter().map(|statement| Uses::of(statement, scoping, &places)).collect();
    let (mut is_reached, mut too_early) = (vec![false; declared.len()], vec![false; declared.len()]);
    // A function that is declared twice, or is assigned to, is hoisted too. An import can lead back to any export.
    let is_hoisted = |statement: &Statement| match statement {
        Statement::ExportDeclaration(export) => matches!(export.declaration, Declaration::FunctionDeclaration(_)),
        Statement::ExportDefaultDeclaration(export) => {
            matches!(export.declaration, ExportDefaultDeclarationKind::FunctionDeclaration(_))
        }
        _ => matches!(statement, Statement::FunctionDeclaration(_)),
    };
    // A module of the package that imports this one can have put anything within reach of a global.
    let may_be_in_cycle = program.body.iter().filter_map(source_of).any(|source| source.starts_with('.'));
    let mut exports = Some((0..declared.len()).filter(|index| program.body[*index].is_module_declaration()));
    let mut pending: Vec<_> =
        (0..declared.len()).filter(|index| declared[*index].0.is_none() && is_hoisted(&program.body[*index])).collect();
    for (index, (_, making)) in declared.iter().enumerate() {
        too_early[index] = is_reached[index];
        pending.extend((*making == Making::Eager).then_some(index));
        while let Some(next) = pending.pop() {
            if !std::mem::replace(&mut is_reached[next], true) {
                pending.extend(&uses[next].statements);
                let leaves = uses[next].imports || (may_be_in_cycle && uses[next].has_globals);
                pending.extend(exports.take_if(|_| leaves).into_iter().flatten());
            }
        }
    }
    too_early
}

/// The top-level statements whose names one statement uses.
struct Uses<'s> {
    scoping: &'s Scoping,
    places: &'s HashMap<SymbolId, usize>,
    statements: Vec<usize>,
    imports: bool,
    has_globals: bool,
}

impl<'s> Uses<'s> {
    fn of(statement: &Statement, scoping: &'s Scoping, places: &'s HashMap<SymbolId, usize>) -> Self {
        let mut uses = Self { scoping, places, statements: Vec::new(), imports: false, has_globals: false };
        uses.visit_statement(statement);
        uses
    }
}

impl<'a> Visit<'a> for Uses<'_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        if let AstKind::IdentifierReference(name) = kind
            && let Some(symbol) = name.reference_id.get().and_then(|id| self.scoping.get_reference(id).symbol_id())
        {
            self.statements.extend(self.places.get(&symbol));
            self.imports |= self.scoping.symbol_flags(symbol).is_import();
        } else {
            self.has_globals |= matches!(kind, AstKind::IdentifierReference(_));
        }
    }
}
