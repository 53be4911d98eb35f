//! Finds the marks that an obfuscator leaves in a script.

use std::collections::BTreeSet;

use oxc::ast::{AstKind, ast::*};

use super::names::last_name;
use crate::module::obfuscation::{MAX_SIGHTINGS, Obfuscation, Sighting, digest, escaped_letters};

/// So many names like `_0x3f2a`, or needlessly escaped letters, are no accident.
const MIN_HEX_NAMES: usize = 3;
const MIN_NUMBERED_KEYS: usize = 4;
const MIN_ESCAPED_LETTERS: usize = 40;

#[derive(Default)]
pub(super) struct ObfuscationFinder<'a> {
    source: &'a str,
    found: Vec<Sighting<Obfuscation>>,
    hex_names: BTreeSet<&'a str>,
    escaped_strings: Vec<&'a str>,
    escaped_letters: usize,
    first_oddity: Option<usize>,
    /// Where a list is first rotated, and the numbers in keys of the form `name(12)`.
    rotation: Option<usize>,
    numbered_keys: Vec<&'a str>,
}

impl<'a> ObfuscationFinder<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, ..Self::default() }
    }

    #[inline]
    pub fn enter(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::BindingIdentifier(binding) if is_hex_name(&binding.name) => {
                self.hex_names.insert(binding.name.as_str());
                self.first_oddity.get_or_insert(binding.span.start as usize);
            }
            AstKind::StringLiteral(literal) => self.string(literal),
            AstKind::ComputedMemberExpression(member) => {
                if let Expression::CallExpression(key) = &member.expression
                    && let (Expression::Identifier(_), [Argument::NumericLiteral(number)]) =
                        (&key.callee, &key.arguments[..])
                {
                    self.numbered_keys.push(number.span.source_text(self.source));
                }
            }
            AstKind::CallExpression(call) => self.call(call),
            _ => {}
        }
    }

    pub fn finish(mut self) -> Vec<Sighting<Obfuscation>> {
        let first_oddity = self.first_oddity.unwrap_or(0);
        if self.hex_names.len() >= MIN_HEX_NAMES {
            let count = self.hex_names.len();
            let what = Obfuscation::HexNames { names: digest(self.hex_names), count };
            self.found.push(Sighting { what, offset: first_oddity });
        } else if let Some(offset) = self.rotation
            && self.numbered_keys.len() >= MIN_NUMBERED_KEYS
        {
            let count = self.numbered_keys.len();
            let what = Obfuscation::RotatedTable { lookups: digest(self.numbered_keys), count };
            self.found.push(Sighting { what, offset });
        } else if self.escaped_letters >= MIN_ESCAPED_LETTERS {
            let what =
                Obfuscation::EscapedLetters { strings: digest(self.escaped_strings), count: self.escaped_letters };
            self.found.push(Sighting { what, offset: first_oddity });
        }
        self.found
    }

    fn call(&mut self, call: &CallExpression) {
        let [Argument::CallExpression(inner)] = &call.arguments[..] else { return };
        let offset = call.span.start as usize;
        match last_name(&call.callee).as_deref() {
            Some("eval") if inner.callee.is_function() && self.found.len() < MAX_SIGHTINGS => {
                let packed = call.span.source_text(self.source);
                let what = Obfuscation::Packed { payload: digest([packed]), length: packed.len() };
                self.found.push(Sighting { what, offset });
            }
            Some("push") if last_name(&inner.callee).is_some_and(|name| name == "shift") => {
                self.rotation.get_or_insert(offset);
            }
            _ => {}
        }
    }

    fn string(&mut self, literal: &StringLiteral<'a>) {
        let raw = literal.raw.as_ref().map_or("", |raw| raw.as_str());
        // Binary data is escaped throughout, and has letters only by chance.
        let is_printable = || literal.value.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        if raw.len() <= literal.value.len() + 8 || !is_printable() {
            return;
        }
        let letters = escaped_letters(raw);
        if letters > 0 {
            self.escaped_letters += letters;
            self.escaped_strings.push(literal.value.as_str());
            self.first_oddity.get_or_insert(literal.span.start as usize);
        }
    }
}

fn is_hex_name(name: &str) -> bool {
    name.strip_prefix("_0x").is_some_and(|hex| hex.len() >= 3 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
