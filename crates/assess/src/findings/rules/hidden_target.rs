//! `hidden-target`: honest code has no reason to keep a reader from seeing where it connects or what it loads and starts.
//!
//! For example, `fetch(atob("aHR0cHM6Ly9leGFtcGxlLmNvbQ=="))`.

use std::hash::Hash;

use shipdiff_analysis::kinds::EffectKind;

use crate::{
    effects::listing::NewSite,
    findings::{context::Context, evidence::Evidence, finding::Rule, place::Place},
};

pub(super) struct HiddenTarget<'a> {
    new: &'a NewSite<'a>,
    /// Empty if it could not be decoded.
    target: &'a str,
}

impl Evidence for HiddenTarget<'_> {
    const RULE: Rule = Rule::HiddenTarget;

    fn identity(&self) -> impl Eq + Hash {
        (self.new.path, self.target)
    }

    fn place(&self, _: &Context) -> Place {
        Place::of_site(self.new)
    }

    fn message(&self) -> String {
        let (api, kind) = (&self.new.site.api, self.new.site.kind);
        match self.target {
            "" => format!("something that is stored encoded, and that could not be decoded, reaches `{api}` ({kind})"),
            target => format!("`{target}` is stored encoded, and reaches `{api}` ({kind})"),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<HiddenTarget<'a>> {
    let effects = context.effects.sites.iter().filter(|new| new.site.kind != EffectKind::Address);
    effects.filter_map(|new| Some(HiddenTarget { new, target: new.site.hidden.as_ref()? })).collect()
}
