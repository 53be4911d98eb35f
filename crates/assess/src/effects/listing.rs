//! Makes one entry of a site that stands in several builds, and puts the riskiest first.

use bytes::Bytes;
use foldhash::HashMap;
use shipdiff_analysis::{
    commands,
    kinds::{EffectKind, When},
    sites::{Site, SiteKey, SiteRole},
    values::Marks,
};
use shipdiff_syntax::{
    quote::{is_in_long_line, quote},
    secrets::mask,
};

use super::{effect::Effect, step::Step, timeline::Stage, witness::Arrival};

const MAX_ALSO_IN: usize = 8;
/// How alike the contexts of one site in two builds are, in percent.
const MIN_LIKENESS: usize = 50;
/// How many earlier entries with its key a site is compared with.
const MAX_CANDIDATES: usize = 64;

/// A site that is new, in its most readable copy.
pub(crate) struct NewSite<'a> {
    pub site: Site,
    pub when: When,
    pub path: &'a str,
    /// That of the file, which the site's offsets are in.
    pub text: Bytes,
    pub also_in: Vec<&'a str>,
    /// If its own file has not changed, the one whose change makes it new.
    pub fed_by: Option<String>,
    /// Whether the old release has it too, and runs it later.
    pub is_old: bool,
    /// That of the copy that runs earliest.
    pub arrival: Option<Arrival>,
    pub reached_by: Vec<Step>,
}

impl NewSite<'_> {
    pub fn code(&self) -> String {
        quote(self.path, &self.text, self.site.span.start as usize..self.site.span.end as usize)
    }

    /// Whether it runs on install, or as the package is imported by its bare name.
    pub fn is_reached_by_name(&self) -> bool {
        self.arrival.is_some_and(|arrival| arrival.stage <= Stage::Name)
    }

    /// Whether nothing but importing a module by its path sets it running.
    pub fn is_reached_by_path(&self) -> bool {
        self.arrival.is_some_and(|arrival| matches!(arrival.stage, Stage::Changed | Stage::Importer))
    }

    /// Whether it waits for a caller, whose arguments are mixed with what it is said to be made from. In a large bundle
    /// nearly everything depends on everything.
    pub fn is_callers_own(&self) -> bool {
        self.when > When::Import && self.site.marks & (Marks::PARAMETER | Marks::DOWNLOADED) == Marks::PARAMETER
    }

    /// Whether it is an effect that a rule would care about, or an address.
    pub fn is_telling(&self) -> bool {
        self.when != When::Test && (self.site.kind.is_active() || self.site.kind == EffectKind::Address)
    }

    /// `line` is the one that the site starts on.
    pub fn to_effect(&self, line: usize) -> Effect {
        Effect {
            effect: self.site.kind,
            api: mask(&self.site.api).into_owned(),
            guessed: self.site.is_guess,
            when: self.when,
            path: self.path.to_owned(),
            line: Some(line),
            column: shipdiff_syntax::quote::column_in_long_line(&self.text, self.site.span.start as usize),
            code: self.code(),
            detail: self.site.detail.clone(),
            also_in: self.also_in.iter().take(MAX_ALSO_IN).map(|path| (*path).to_owned()).collect(),
            fed_by: self.fed_by.clone(),
            reached_by: self.reached_by.clone(),
            url: None,
        }
    }

    /// Less is riskier.
    fn rank(&self) -> impl Ord + use<> {
        let is_suspect = self.site.hidden.is_some() || self.site.marks.intersects(Marks::PAYLOAD | Marks::SECRET);
        let is_notable =
            matches!(&self.site.role, SiteRole::Starts(command) if commands::is_notable(command.as_bytes()));
        (!is_suspect, self.site.kind.rank(self.when), !is_notable)
    }
}

pub(super) fn merge(mut sites: Vec<NewSite<'_>>) -> Vec<NewSite<'_>> {
    sites.sort_by_cached_key(|new| {
        let is_dense = is_in_long_line(&new.text, new.site.span.start as usize);
        (new.when == When::Test, is_dense, new.text.len(), new.path, new.site.span.start)
    });
    // For each site, the index of the one that stands for it.
    let mut firsts: Vec<usize> = Vec::with_capacity(sites.len());
    let mut entries: HashMap<SiteKey, Vec<(usize, &str)>> = HashMap::default();
    for (index, new) in sites.iter().enumerate() {
        let earlier = entries.entry(new.site.key()).or_default();
        // An address or a variable is one fact, wherever it is named.
        let is_fact = matches!(new.site.kind, EffectKind::Address | EffectKind::Environment);
        let is_copy = |(first, last_path): &&mut (usize, &str)| {
            is_fact || (*last_path != new.path && sites[*first].site.likeness(&new.site) >= MIN_LIKENESS)
        };
        match earlier.iter_mut().take(MAX_CANDIDATES).find(is_copy) {
            Some((first, last_path)) => {
                firsts.push(*first);
                *last_path = new.path;
            }
            None => {
                earlier.push((index, new.path));
                firsts.push(index);
            }
        }
    }
    drop(entries);
    for (index, first) in firsts.iter().copied().enumerate().filter(|(index, first)| index != first) {
        let NewSite { path, when, arrival, .. } = sites[index];
        let entry = &mut sites[first];
        let stage = |arrival: Option<Arrival>| arrival.map(|arrival| arrival.stage);
        if (when, stage(arrival)) < (entry.when, stage(entry.arrival)) {
            (entry.when, entry.arrival) = (when, arrival);
        }
        if entry.path != path && entry.also_in.last() != Some(&path) {
            entry.also_in.push(path);
        }
    }
    let mut merged: Vec<_> =
        sites.into_iter().enumerate().filter(|(index, _)| firsts[*index] == *index).map(|(_, site)| site).collect();
    merged.sort_by_cached_key(|new| (new.rank(), new.path, new.site.span.start));
    merged
}
