//! `new-binary`: native code cannot be read in a diff, and can do anything.
//!
//! For example, a Windows library that is shipped as `logo.png`, or an add-on that comes to import `connect`.

use std::{cell::LazyCell, collections::BTreeMap, hash::Hash, sync::Arc};

use foldhash::HashMap;
use rayon::prelude::*;
use shipdiff_analysis::{
    kinds::EffectKind,
    native::{Binary, Format, Opacity, Site, format_of, stable_name},
};
use shipdiff_diff::Change;

use crate::findings::{
    context::Context,
    evidence::Evidence,
    finding::{Rule, Severity},
    place::Place,
    topic::Topic,
};

const MAX_NAMED: usize = 8;

/// The binaries of an archive of which the same is to be said.
pub(super) struct NewBinary<'a> {
    /// There is at least one.
    paths: Vec<&'a str>,
    news: News,
}

#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
enum News {
    /// It replaces no binary of the old release.
    First {
        format: Format,
        sites: Vec<Site>,
        opacity: Option<Opacity>,
        may_connect: bool,
        /// Whether it is the first of its package to have an import or an address, or the package's first binary.
        is_news: bool,
    },
    /// It replaces one that lacked these sites.
    Extended {
        gains: Vec<Site>,
        opacity: Option<Opacity>,
    },
    /// It replaces one of which more could be told, or cannot be parsed at all.
    Obscured(Opacity),
    /// It replaces one of its kind, and what it gained cannot be told.
    Opaque(Opacity),
    Rebuilt,
}

impl Evidence for NewBinary<'_> {
    const RULE: Rule = Rule::NewBinary;

    fn identity(&self) -> impl Eq + Hash {
        &self.news
    }

    fn severity(&self) -> Severity {
        match self.news {
            // Most releases of a package with binaries rebuild them, and nobody can read the result.
            News::First { is_news: false, .. } | News::Opaque(_) | News::Rebuilt => Severity::Info,
            News::First { .. } | News::Extended { .. } | News::Obscured(_) => Severity::Medium,
        }
    }

    fn place(&self, _: &Context) -> Place {
        Place::file(self.paths[0])
    }

    fn topic(&self) -> Option<Topic> {
        let count = self.paths.len();
        Some(match &self.news {
            News::First { may_connect, .. } => Topic::FirstBinaries { count, offline: !may_connect },
            News::Extended { gains, .. } => {
                Topic::ExtendedBinaries { count, gains: gains.iter().map(|site| site.name.clone()).collect() }
            }
            News::Obscured(_) => return None,
            News::Opaque(_) => Topic::OpaqueBinaries { count },
            News::Rebuilt => Topic::RebuiltBinaries { count },
        })
    }

    fn message(&self) -> String {
        let others = self.paths.len() - 1;
        let rebuilt = match others {
            0 => "this binary is rebuilt".to_owned(),
            _ => format!("this binary and {others} more are rebuilt"),
        };
        let caveat = |opacity: &Option<Opacity>| opacity.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
        match &self.news {
            News::First { format, sites, opacity, .. } => {
                let alike = if others > 0 { format!(", with {others} more like it") } else { String::new() };
                let uses = if sites.is_empty() { String::new() } else { format!("; it has {}", list(sites)) };
                format!("{} is added{alike}{}{uses}", format.describe(), caveat(opacity))
            }
            News::Extended { gains, opacity } => format!("{rebuilt}{}, and gained {}", caveat(opacity), list(gains)),
            News::Opaque(why) | News::Obscured(why) => {
                format!("{rebuilt}, and its imports cannot tell what it gained ({why})")
            }
            News::Rebuilt => {
                format!(
                    "{rebuilt}, with no new system function that starts processes, connects, writes files or loads code"
                )
            }
        }
    }
}

/// `process (execve, fork), network (connect)`.
fn list(sites: &[Site]) -> String {
    let mut groups = Vec::new();
    for group in sites.chunk_by(|a, b| a.effect == b.effect) {
        let limit = if group.len() == sites.len() { MAX_NAMED } else { MAX_NAMED / 2 };
        let mut names: Vec<_> = group.iter().take(limit).map(|site| format!("`{}`", site.name)).collect();
        if group.len() > limit {
            names.push(format!("{} more", group.len() - limit));
        }
        groups.push(format!("{} ({})", group[0].effect, names.join(", ")));
    }
    groups.join(", ")
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<NewBinary<'a>> {
    // Each fact is worked out here, in parallel, and is only looked up below.
    let read = |change: &Change<'a>| {
        let (old, new) = change.contents();
        let binary = context.facts.binary(change.new().filter(|_| old != new)?)?;
        Some((*change, change.old().and_then(|old| context.facts.binary(old)), binary))
    };
    let changed: Vec<_> = context.changes.par_iter().filter_map(read).collect();
    let mut removed = HashMap::<_, Vec<_>>::default();
    for old in context.changes.iter().rev().filter(|change| change.new().is_none()).filter_map(|change| change.old()) {
        if let Some(format) = format_of(&old.contents) {
            removed.entry((format.family(), stable_name(&old.path))).or_default().push(old);
        }
    }
    let earlier = LazyCell::new(|| -> Vec<_> {
        context.old.files.files().iter().filter_map(|file| context.facts.binary(file)).collect()
    });
    let mut groups: BTreeMap<News, Vec<&str>> = BTreeMap::new();
    for (change, old, new) in changed {
        let family = new.format.family();
        let renamed = || context.facts.binary(removed.get_mut(&(family, stable_name(change.path())))?.pop()?);
        let old = old.filter(|old| old.format.family() == family).or_else(renamed);
        let is_news = |sites: &[Site]| {
            if context.is_first_release() {
                return new.may_connect();
            }
            let is_known = |site: &Site| earlier.iter().any(|binary| binary.has(site));
            earlier.is_empty() || new.opacity.is_some() || !sites.iter().all(is_known)
        };
        groups.entry(news(old, &new, is_news)).or_default().push(change.path());
    }
    groups.into_iter().map(|(news, paths)| NewBinary { paths, news }).collect()
}

/// `is_news` is asked about the sites of a binary that replaces none.
fn news(old: Option<Arc<Binary>>, new: &Binary, is_news: impl Fn(&[Site]) -> bool) -> News {
    let may_connect = new.may_connect();
    let matters = |site: &&Site| match site.effect {
        EffectKind::Environment => false,
        EffectKind::Address => may_connect,
        _ => true,
    };
    let (sites, opacity) = (new.sites.iter().filter(matters), new.opacity.clone());
    let Some(old) = old else {
        let sites: Vec<_> = sites.cloned().collect();
        return News::First { format: new.format, is_news: is_news(&sites), sites, opacity, may_connect };
    };
    // What an opaque binary did without imports is not gained by one that has them.
    let is_clearer = old.opacity.is_some() && opacity.is_none();
    let is_gained = |site: &&Site| !old.has(site) && (!is_clearer || site.effect == EffectKind::Address);
    let gains: Vec<_> = sites.filter(is_gained).cloned().collect();
    match opacity {
        _ if !gains.is_empty() => News::Extended { gains, opacity },
        Some(why) if matches!(why, Opacity::Unparsed(_)) || old.opacity.as_ref() != Some(&why) => News::Obscured(why),
        Some(why) => News::Opaque(why),
        None => old.opacity.clone().map_or(News::Rebuilt, News::Opaque),
    }
}
