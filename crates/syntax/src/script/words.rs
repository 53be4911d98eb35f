//! Lists the words that a minifier cannot have made up: globals, properties and the words in strings.

use foldhash::HashSet;
use oxc::{
    ast::{
        AstKind,
        ast::{AssignmentExpression, ExportSpecifier, Expression, IdentifierReference, Program},
    },
    ast_visit::{Visit, walk},
    semantic::Scoping,
    span::Span,
};
use shipdiff_diff::words::is_word_byte;

use crate::module::obfuscation::Sighting;

/// A minifier makes up shorter names.
pub const MIN_WORD_LETTERS: usize = 4;

pub(super) fn words(program: &Program, scoping: &Scoping) -> Vec<Sighting<String>> {
    let mut collector = Collector { scoping, seen: HashSet::default(), words: Vec::new() };
    collector.visit_program(program);
    collector.words
}

struct Collector<'a, 's> {
    scoping: &'s Scoping,
    seen: HashSet<&'a str>,
    words: Vec<Sighting<String>>,
}

impl<'a> Collector<'a, '_> {
    fn is_global(&self, name: &IdentifierReference) -> bool {
        name.reference_id.get().and_then(|id| self.scoping.get_reference(id).symbol_id()).is_none()
    }

    fn word(&mut self, word: &'a str, span: Span) {
        let is_wordy = || word.bytes().filter(u8::is_ascii_alphabetic).count() >= MIN_WORD_LETTERS;
        if word.len() >= MIN_WORD_LETTERS && self.seen.insert(word) && is_wordy() {
            self.words.push(Sighting { what: word.to_owned(), offset: span.start as usize });
        }
    }

    fn string(&mut self, text: &'a str, span: Span) {
        for word in text.split(|c: char| c.is_ascii() && !is_word_byte(c as u8)) {
            self.word(word, span);
        }
    }
}

/// A bundler writes `exports.b = a` for a source that only exports things again, and leaves that source out of the map.
fn is_export_alias(assignment: &AssignmentExpression) -> bool {
    let member = assignment.left.as_member_expression().filter(|member| !member.is_computed());
    member.is_some_and(|member| member.object().is_specific_id("exports"))
        && matches!(assignment.right, Expression::Identifier(_))
}

impl<'a> Visit<'a> for Collector<'a, '_> {
    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        if is_export_alias(assignment) {
            self.visit_expression(&assignment.right);
        } else {
            walk::walk_assignment_expression(self, assignment);
        }
    }

    fn visit_export_specifier(&mut self, _: &ExportSpecifier<'a>) {}

    fn enter_node(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::IdentifierReference(name) if self.is_global(name) => self.word(name.name.as_str(), name.span),
            AstKind::IdentifierName(name) => self.word(name.name.as_str(), name.span),
            AstKind::StringLiteral(string) => self.string(string.value.as_str(), string.span),
            AstKind::TemplateElement(text) => {
                self.string(text.value.cooked.as_ref().unwrap_or(&text.value.raw).as_str(), text.span);
            }
            _ => {}
        }
    }
}
