//! `new-host`: whatever is stolen has to be sent somewhere, and a payload has to come from somewhere.
//!
//! For example, `"https://collect.example.com/"` in a package that never named that host.

use std::{hash::Hash, sync::LazyLock};

use foldhash::HashMap;
use regex::bytes::Regex;
use shipdiff_analysis::{addresses::AddressKind, graph::is_among_tests, kinds::When, sites::SiteRole};

use crate::{
    effects::listing::NewSite,
    findings::{
        context::Context,
        evidence::Evidence,
        finding::{Rule, Severity},
        place::Place,
    },
};

/// How far before an e-mail address the word stands that says what it is for.
const LABEL_BYTES: usize = 40;
static IS_A_CREDIT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)author|maintainer|contact|__email__|placeholder|example\w*\W*$").expect("the pattern is valid")
});

pub(super) struct NewHost<'a> {
    name: &'a str,
    /// The string, or the request that it reaches.
    new: &'a NewSite<'a>,
    usage: Usage,
}

#[derive(Clone, Copy, PartialEq)]
enum Usage {
    Named,
    Contacted,
    Encoded,
    Mailbox,
    Wallet,
}

impl Evidence for NewHost<'_> {
    const RULE: Rule = Rule::NewHost;

    fn identity(&self) -> impl Eq + Hash {
        self.name
    }

    fn severity(&self) -> Severity {
        if self.usage == Usage::Named { Severity::Info } else { Severity::Medium }
    }

    fn place(&self, _: &Context) -> Place {
        Place::of_site(self.new)
    }

    fn message(&self) -> String {
        let name = self.name;
        match self.usage {
            Usage::Named => format!("code names the host {name}"),
            Usage::Contacted => format!("`{}` contacts {name}, which the old release never names", self.new.site.api),
            Usage::Encoded => format!("the address {name} is stored encoded"),
            Usage::Mailbox => format!("code gains the e-mail address {name}"),
            Usage::Wallet => format!("code gains the wallet address {name}"),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<NewHost<'a>> {
    let (sites, mut requests) = (&context.effects.sites, HashMap::default());
    for new in sites.iter().rev().filter(|new| new.when != When::Test) {
        if let SiteRole::Contacts(host) = &new.site.role {
            requests.insert(host, new);
        }
    }
    let mut found = Vec::new();
    for new in sites {
        let SiteRole::Names(kind, name) = &new.site.role else { continue };
        let (new, usage) = match (kind, requests.get(name)) {
            // That is a hidden target.
            (_, Some(request)) if request.site.hidden.is_some() => continue,
            (_, Some(request)) => (*request, Usage::Contacted),
            _ if new.site.hidden.is_some() => (new, Usage::Encoded),
            (AddressKind::Mail, _) if is_among_tests(new.path) && context.is_stray(new.path) => continue,
            (AddressKind::Mail, _) if !is_credit(new) => (new, Usage::Mailbox),
            (AddressKind::Wallet, _) => (new, Usage::Wallet),
            (AddressKind::Url, _) => (new, Usage::Named),
            _ => continue,
        };
        found.push(NewHost { name, new, usage });
    }
    if context.is_first_release() {
        found.retain(|host| host.usage == Usage::Encoded);
    }
    // A host that is only named is no news if a document or a comment named it before.
    let named: Vec<_> = found.iter().filter(|host| host.usage == Usage::Named).map(|host| host.name).collect();
    let mentioned = context.old.spelled_among(&named);
    found.retain(|host| host.usage != Usage::Named || !mentioned.contains(host.name));
    found
}

fn is_credit(new: &NewSite) -> bool {
    let start = (new.site.span.start as usize).min(new.text.len());
    let label = &new.text[start.saturating_sub(LABEL_BYTES)..start];
    IS_A_CREDIT.is_match(label.rsplit(|byte| *byte == b'\n').next().unwrap_or_default())
}
