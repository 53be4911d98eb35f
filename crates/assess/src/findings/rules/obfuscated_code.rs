//! `obfuscated-code`: honest code has no reason to hide what it does from a reader.
//!
//! For example, `eval(atob("…"))`, or names such as `_0x3f2a`.

use std::hash::Hash;

use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_syntax::module::{Obfuscation, Sighting};

use crate::{
    effects::listing::NewSite,
    findings::{
        context::{ChangedCode, Context},
        evidence::Evidence,
        finding::{Rule, Severity},
        place::{Place, also_in},
    },
};

pub(super) struct ObfuscatedCode<'a> {
    sign: Sign<'a>,
    /// Whether the old release had no obfuscated code at all.
    is_first: bool,
}

enum Sign<'a> {
    InSyntax(&'a ChangedCode<'a>, &'a Sighting<Obfuscation>),
    /// A literal of this length is decoded and evaluated.
    EncodedEval(&'a NewSite<'a>, usize),
}

impl Evidence for ObfuscatedCode<'_> {
    const RULE: Rule = Rule::ObfuscatedCode;

    /// The first sign stands for its file.
    fn identity(&self) -> impl Eq + Hash {
        match self.sign {
            Sign::InSyntax(file, _) => file.change.path(),
            Sign::EncodedEval(new, _) => new.path,
        }
    }

    fn severity(&self) -> Severity {
        if self.is_first { Severity::High } else { Severity::Medium }
    }

    fn place(&self, _: &Context) -> Place {
        match self.sign {
            Sign::InSyntax(file, sighting) => file.place(sighting.offset),
            Sign::EncodedEval(new, _) => Place::at(new.path, &new.text, new.site.span.start as usize),
        }
    }

    fn message(&self) -> String {
        let sighting = match self.sign {
            Sign::InSyntax(_, sighting) => sighting,
            Sign::EncodedEval(new, length) => {
                return format!("it decodes a literal of length {length} and evaluates it{}", also_in(&new.also_in));
            }
        };
        match &sighting.what {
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

pub(super) fn check<'a>(context: &'a Context) -> Vec<ObfuscatedCode<'a>> {
    let sites = context.effects.sites.iter().filter(|new| !(context.is_first_release() && new.is_callers_own()));
    let encoded = sites.filter_map(|new| Some(Sign::EncodedEval(new, new.site.payload?.0)));
    let mut signs: Vec<_> = encoded.collect();
    signs.par_extend(context.code.par_iter().filter_map(|file| first_new_in_syntax(file, context)));
    let is_first = !signs.is_empty() && !context.old.has_obfuscation();
    signs.into_iter().map(|sign| ObfuscatedCode { sign, is_first }).collect()
}

fn first_new_in_syntax<'a>(file: &'a ChangedCode<'a>, context: &Context) -> Option<Sign<'a>> {
    let sightings = &file.new.module.obfuscation;
    if sightings.is_empty() {
        return None;
    }
    let old = file.change.old().and_then(|old| context.facts.code(old).ok()?);
    let known: HashSet<_> = old.iter().flat_map(|old| &old.module.obfuscation).map(|sighting| &sighting.what).collect();
    sightings.iter().find(|sighting| !known.contains(&sighting.what)).map(|sighting| Sign::InSyntax(file, sighting))
}
