//! `new-effect`: code that runs on install or import needs nobody to call it, and that is where an attack is put.
//!
//! For example, `execSync("id")` at the top of `index.js`, in a package that has always started processes.

use std::{collections::BTreeMap, hash::Hash};

use shipdiff_analysis::kinds::{EffectKind, When};

use crate::{
    effects::listing::NewSite,
    findings::{context::Context, evidence::Evidence, finding::Rule, place::Place},
};

/// The new sites of one kind. There is at least one, and the first is the riskiest.
pub(super) struct NewEffect<'a>(Vec<&'a NewSite<'a>>);

impl Evidence for NewEffect<'_> {
    const RULE: Rule = Rule::NewEffect;

    fn identity(&self) -> impl Eq + Hash {
        self.0[0].site.kind
    }

    fn place(&self, _: &Context) -> Place {
        Place::of_site(self.0[0])
    }

    fn message(&self) -> String {
        let NewSite { site, when, fed_by, .. } = self.0[0];
        let what = match site.kind {
            EffectKind::Process => "starts a process",
            EffectKind::Network => "uses the network",
            EffectKind::Eval => "evaluates a string as code",
            EffectKind::FileWrite => "changes a file",
            EffectKind::SecretRead => "reads secrets",
            EffectKind::GlobalPatch => "replaces a function that other code uses",
            _ => "loops without end",
        };
        let detail = site.detail.first().map(|detail| format!(": {detail}")).unwrap_or_default();
        let more =
            if self.0.len() > 1 { format!(", the first of {} such places", self.0.len()) } else { String::new() };
        let api = &site.api;
        match fed_by {
            Some(path) => {
                format!("on {when}, this code {what} (`{api}`{detail}) because of the change in {path}{more}")
            }
            None => format!("on {when}, new code {what} (`{api}`{detail}){more}"),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<NewEffect<'a>> {
    let mut by_kind: BTreeMap<EffectKind, Vec<&NewSite>> = BTreeMap::new();
    for new in context.effects.sites.iter().filter(|new| new.when <= When::Import && new.site.kind.is_active()) {
        by_kind.entry(new.site.kind).or_default().push(new);
    }
    by_kind.into_values().map(NewEffect).collect()
}
