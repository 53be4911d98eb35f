//! `secret-sent`: most attacks on packages are after credentials, and have to send them somewhere.
//!
//! For example, `fetch(url, { method: "POST", body: JSON.stringify(process.env) })`.

use std::hash::Hash;

use shipdiff_analysis::{kinds::EffectKind, values::Marks};

use crate::{
    effects::listing::NewSite,
    findings::{
        context::Context,
        evidence::Evidence,
        finding::{Rule, Severity},
        place::Place,
    },
};

pub(super) struct SecretSent<'a> {
    sender: &'a NewSite<'a>,
    is_a_guess: bool,
}

impl Evidence for SecretSent<'_> {
    const RULE: Rule = Rule::SecretSent;

    fn identity(&self) -> impl Eq + Hash {
        (self.sender.path, self.sender.site.span.start)
    }

    fn severity(&self) -> Severity {
        if self.is_a_guess { Severity::Medium } else { Severity::High }
    }

    fn place(&self, _: &Context) -> Place {
        Place::of_site(self.sender)
    }

    fn message(&self) -> String {
        let site = &self.sender.site;
        let file = site.secret.as_ref().map_or("a file of secrets".to_owned(), |path| format!("the file `{path}`"));
        let what = match site.marks & Marks::SECRET {
            Marks::ENVIRONMENT => "the whole environment".to_owned(),
            Marks::SECRET_FILE => file,
            _ => format!("the whole environment, with {file},"),
        };
        let way = if site.kind == EffectKind::Process { "a command line" } else { "the network" };
        let reaches = if self.is_a_guess { "may reach" } else { "reaches" };
        format!("{what} {reaches} {way} through `{}`", site.api)
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<SecretSent<'a>> {
    let is_sent = |new: &&NewSite| {
        matches!(new.site.kind, EffectKind::Network | EffectKind::Process) && new.site.marks.intersects(Marks::SECRET)
    };
    let found = |sender: &'a NewSite<'a>| {
        let is_a_guess =
            context.is_first_release() && sender.site.kind == EffectKind::Process && sender.is_callers_own();
        SecretSent { sender, is_a_guess }
    };
    context.effects.sites.iter().filter(is_sent).map(found).collect()
}
