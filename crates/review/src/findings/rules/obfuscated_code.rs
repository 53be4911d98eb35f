//! `obfuscated-code`: honest code has no reason to hide what it does from a reader.
//!
//! For example, `eval(atob("…"))`, or names such as `_0x3f2a`.

use std::hash::Hash;

use rayon::prelude::*;

use crate::{
    facts::Code,
    findings::{
        Context, Rule,
        context::ChangedCode,
        evidence::{Evidence, Place, new_since},
    },
    program::{
        Detail,
        behaviour::{Obfuscation, Sighting},
    },
};

pub(super) struct ObfuscatedCode<'a> {
    file: &'a ChangedCode<'a>,
    sighting: Sighting<Obfuscation>,
}

impl Evidence for ObfuscatedCode<'_> {
    const RULE: Rule = Rule::ObfuscatedCode;

    fn identity(&self) -> impl Eq + Hash {
        (self.file.change.path(), &self.sighting.what)
    }

    fn place(&self, _: &Context) -> Place {
        self.file.place(self.sighting.offset)
    }

    fn message(&self) -> String {
        match &self.sighting.what {
            Obfuscation::EncodedEval { length, .. } => {
                format!("it decodes a literal of length {length} and evaluates it")
            }
            Obfuscation::Packed { length, .. } => format!("it evaluates {length} bytes of packed code"),
            Obfuscation::HexNames { count, .. } => {
                format!("it has {count} names of the form `_0x…`, as an obfuscator writes them")
            }
            Obfuscation::EscapedLetters { count, .. } => format!("its strings spell {count} plain letters as escapes"),
            Obfuscation::LookAlikeName(name) => format!("the name `{name}` is spelled in look-alike letters"),
        }
    }
}

/// The first new sign in each file.
pub(super) fn check<'a>(context: &'a Context) -> Vec<ObfuscatedCode<'a>> {
    let first_new = |file: &'a ChangedCode<'a>| {
        let old = file.change.old().and_then(|old| context.facts.code(old, Detail::default()).ok()?);
        let known = old.map(|old| signs(file, &old)).unwrap_or_default();
        new_since(&known, signs(file, &file.new)).into_iter().next()
    };
    let suspects = context.code.par_iter().filter(|file| !file.new.program.behaviour.obfuscation.is_empty());
    suspects.filter_map(first_new).collect()
}

fn signs<'a>(file: &'a ChangedCode<'a>, side: &Code) -> Vec<ObfuscatedCode<'a>> {
    let sightings = side.program.behaviour.obfuscation.iter().cloned();
    sightings.map(|sighting| ObfuscatedCode { file, sighting }).collect()
}
