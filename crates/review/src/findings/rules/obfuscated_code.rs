//! `obfuscated-code`: honest code has no reason to hide what it does from a reader.
//!
//! For example, `eval(atob("…"))`, or names such as `_0x3f2a`.

use std::{hash::Hash, sync::LazyLock};

use rayon::prelude::*;
use regex::bytes::Regex;
use shipdiff_archive::File;

use crate::{
    facts::{Code, is_among_tests},
    findings::{
        Context, Rule, Severity,
        context::ChangedCode,
        evidence::{Evidence, Place, new_since},
    },
    program::{
        Detail,
        behaviour::{Obfuscation, Sighting},
    },
};

static MAY_BE_OBFUSCATED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)_0x[0-9a-fA-F]{3}|shift\W*\(\)\)|\b(eval|exec|Function)\s*\(|(\\x[4-7][0-9a-fA-F]){4}")
        .expect("the pattern is valid")
});

pub(super) struct ObfuscatedCode<'a> {
    file: &'a ChangedCode<'a>,
    sighting: Sighting<Obfuscation>,
    /// Whether the old release had no obfuscated code at all.
    is_first: bool,
}

impl Evidence for ObfuscatedCode<'_> {
    const RULE: Rule = Rule::ObfuscatedCode;

    fn identity(&self) -> impl Eq + Hash {
        (self.file.change.path(), &self.sighting.what)
    }

    fn severity(&self) -> Severity {
        if self.is_first { Severity::High } else { Severity::Medium }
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
            Obfuscation::RotatedTable { count, .. } => {
                format!(
                    "it takes {count} member names by number from a table that it rotates, as an obfuscator's code does"
                )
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
    let found: Vec<_> = suspects.filter_map(first_new).collect();
    let is_first = !found.is_empty() && !had_any(context);
    found.into_iter().map(|sign| ObfuscatedCode { is_first, ..sign }).collect()
}

/// Missing a sign in the old release only makes a finding more severe.
fn had_any(context: &Context) -> bool {
    let is_obfuscated = |file: &File| {
        context
            .facts
            .code(file, Detail::default())
            .ok()
            .flatten()
            .is_some_and(|code| !code.program.behaviour.obfuscation.is_empty())
    };
    let likely = context.old.files.files().par_iter().filter(|file| MAY_BE_OBFUSCATED.is_match(&file.contents));
    likely.filter(|file| !is_among_tests(&file.path)).any(is_obfuscated)
}

fn signs<'a>(file: &'a ChangedCode<'a>, side: &Code) -> Vec<ObfuscatedCode<'a>> {
    let sightings = side.program.behaviour.obfuscation.iter().cloned();
    sightings.map(|sighting| ObfuscatedCode { file, sighting, is_first: false }).collect()
}
