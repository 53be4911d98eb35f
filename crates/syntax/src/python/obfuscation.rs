//! Finds names that are spelled to deceive.

use ruff_python_ast::token::{self, TokenKind};
use ruff_text_size::Ranged;

use crate::module::obfuscation::{MAX_SIGHTINGS, Obfuscation, Sighting};

pub(super) fn look_alike_names(source: &str, tokens: &token::Tokens) -> Vec<Sighting<Obfuscation>> {
    let is_look_alike = |letter: char| matches!(letter, '\u{ff21}'..='\u{ff5a}' | '\u{1d400}'..='\u{1d6a3}');
    let mut found = Vec::new();
    for name in tokens.iter().filter(|token| token.kind() == TokenKind::Name) {
        let spelling = &source[name.range()];
        if spelling.contains(is_look_alike) && found.len() < MAX_SIGHTINGS {
            found.push(Sighting {
                what: Obfuscation::LookAlikeName(spelling.to_owned()),
                offset: name.start().to_usize(),
            });
        }
    }
    found
}
