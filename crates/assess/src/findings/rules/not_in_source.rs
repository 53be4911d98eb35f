//! `not-in-source`: a stolen token publishes code that is in no commit, whatever that code does.
//!
//! For example, a shipped `lib/index.js` with one line more than the repository's.

use std::{cmp::Reverse, hash::Hash};

use foldhash::HashSet;
use shipdiff_analysis::{kinds::When, manifest::Field, modules::is_shell_script, native::format_of, sites::SiteRole};
use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::extension;
use shipdiff_syntax::language::{Language, is_declarations};

use super::first_of;
use crate::{
    effects::listing::NewSite,
    findings::{
        context::Context,
        evidence::Evidence,
        finding::{Rule, Severity},
        place::Place,
    },
    source::{
        addition::Addition,
        alignment::Alignment,
        shadows::was_displaced,
        spelling::{words_in, words_of},
        verdict::{Excuse, SourceFile, SourceStatus},
    },
};

/// What can run or be compiled, beside the scripts that we parse.
const CODE_EXTENSIONS: [&str; 17] = [
    "pth", "pyc", "pyx", "gyp", "gypi", "c", "cc", "cpp", "h", "hpp", "rs", "bat", "cmd", "ps1", "html", "vue",
    "svelte",
];
const MAX_NAMED: usize = 4;

pub(in crate::findings) struct Comparisons<'a> {
    /// The release against its counterpart.
    pub unlike: &'a Context<'a>,
    /// Its built files against the earlier release, or against nothing.
    pub built: &'a Context<'a>,
    pub alignment: &'a Alignment,
    pub repository: &'a Snapshot,
    pub earlier: Option<&'a Snapshot>,
}

pub(in crate::findings) struct NotInSource<'a> {
    file: &'a SourceFile,
    /// Of the first line that the repository lacks.
    offset: Option<usize>,
    sign: Sign<'a>,
    severity: Severity,
    /// The files that this finding stands for too. Each has a finding of its own at `info`.
    others: Vec<&'a str>,
}

enum Sign<'a> {
    Text,
    Site(&'a NewSite<'a>),
    Hook(&'static str),
    Dependency(&'a str),
}

impl Evidence for NotInSource<'_> {
    const RULE: Rule = Rule::NotInSource;

    fn identity(&self) -> impl Eq + Hash {
        &self.file.path
    }

    fn severity(&self) -> Severity {
        self.severity
    }

    fn place(&self, context: &Context) -> Place {
        let path = &self.file.path;
        match (&self.sign, self.offset, context.new.files.file(path)) {
            (Sign::Site(new), ..) => Place::of_site(new),
            (Sign::Hook(name), ..) => context.place_of(path, &["\"scripts\"", &format!("\"{name}\"")]),
            (_, Some(offset), Some(file)) => Place::at(path, &file.contents, offset),
            _ => Place::file(path),
        }
    }

    fn message(&self) -> String {
        let SourceFile { path, status, note, .. } = self.file;
        let mut message = match status {
            SourceStatus::Absent => format!("{path} is not in the repository"),
            SourceStatus::Built => format!("{path} seems to be built"),
            _ => format!("{path} differs from the repository"),
        };
        message += &match &self.sign {
            Sign::Text => note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default(),
            Sign::Site(NewSite { site, .. }) => {
                let host =
                    if let SiteRole::Contacts(host) = &site.role { format!(" to {host}") } else { String::new() };
                format!(", and has an effect that the repository lacks: {}, `{}`{host}", site.kind, site.api)
            }
            Sign::Hook(name) => format!(", which does not have this {name} hook"),
            Sign::Dependency(name) => format!(", which does not declare the dependency {name} in this way"),
        };
        if !self.others.is_empty() {
            message += &format!("; see also {}", first_of(&self.others, MAX_NAMED));
        }
        message
    }
}

pub(in crate::findings) fn check<'a>(comparisons: &Comparisons<'a>) -> Vec<NotInSource<'a>> {
    let Comparisons { unlike, built, alignment, .. } = *comparisons;
    let is_telling = |new: &&NewSite| new.site.kind.is_active() && new.when != When::Test;
    let [unlike_sites, built_sites] =
        [unlike, built].map(|context| context.effects.sites.iter().filter(is_telling).collect::<Vec<_>>());
    let spelled =
        words_in(comparisons.repository, unlike_sites.iter().chain(&built_sites).flat_map(|new| words_of(new)));
    let is_unheard_of =
        |new: &NewSite| new.site.hidden.is_some() || words_of(new).iter().any(|word| !spelled.contains(word));
    let code: HashSet<_> = code_paths(unlike).collect();
    let mut sites_by_path = foldhash::HashMap::<_, Vec<_>>::default();
    for new in unlike_sites {
        for path in new.also_in.iter().chain([&new.path]) {
            sites_by_path.entry(*path).or_default().push(new);
        }
    }

    let mut found = Vec::new();
    for &change in unlike.changes {
        let (Some(index), Some(shipped)) = (alignment.index_of(change.path()), change.new()) else { continue };
        let earlier = comparisons.earlier.filter(|earlier| !was_displaced(change.path(), earlier, unlike.new.files));
        let earlier = earlier.and_then(|earlier| earlier.file(change.path()));
        let Some(addition) = Addition::find(change, earlier) else { continue };
        let (file, excuse) = (&alignment.files[index], alignment.excuses[index]);
        let mut sites = sites_by_path.get(change.path()).into_iter().flatten().copied();
        let site = sites.find(|new| {
            let counts = match excuse {
                Some(Excuse::Foreign) => false,
                Some(Excuse::AmongBuilds) => is_unheard_of(new),
                Some(Excuse::VersionFile) | None => true,
            };
            counts && new.path == change.path() && addition.holds(new)
        });
        let (sign, severity) = match (site, manifest_sign(change.path(), comparisons)) {
            (Some(site), _) => (Sign::Site(site), Severity::High),
            (_, Some(sign @ Sign::Hook(_))) => (sign, Severity::High),
            (_, Some(sign)) => (sign, Severity::Medium),
            _ if excuse == Some(Excuse::VersionFile) => continue,
            _ if unlike.is_test(change.path()) => (Sign::Text, Severity::Info),
            _ if code.contains(change.path()) || is_other_code(shipped, file) => (Sign::Text, Severity::Medium),
            _ => continue,
        };
        let offset = addition.offset.filter(|_| !change.is_binary() && !is_map(file));
        found.push(NotInSource { file, offset, sign, severity, others: Vec::new() });
    }
    // A bundle holds its dependencies' effects too, so one that the repository never spells is only worth a look.
    let mut seen: HashSet<_> = found.iter().map(|found| found.file.path.as_str()).collect();
    for new in built_sites.into_iter().filter(|new| is_unheard_of(new) && seen.insert(new.path)) {
        let Some(index) = alignment.index_of(new.path) else { continue };
        let file = &alignment.files[index];
        found.push(NotInSource {
            file,
            offset: None,
            sign: Sign::Site(new),
            severity: Severity::Medium,
            others: Vec::new(),
        });
    }
    join_mediums(&mut found);
    found
}

/// A build that we cannot follow leaves many such files, which are one decision. An edit of a file that the repository
/// has is the likeliest to matter, and leads.
fn join_mediums(found: &mut [NotInSource]) {
    found.sort_by_key(|found| {
        let is_plain = matches!(found.sign, Sign::Text);
        (Reverse(found.severity), is_map(found.file), found.file.status != SourceStatus::Differs, is_plain)
    });
    let mut mediums = found.iter_mut().filter(|found| found.severity == Severity::Medium);
    let Some(first) = mediums.next() else { return };
    for other in mediums {
        other.severity = Severity::Info;
        first.others.push(&other.file.path);
    }
}

fn code_paths<'a>(context: &'a Context) -> impl Iterator<Item = &'a str> {
    let parsed = context.code.iter().filter(|file| !file.new.module.flow.nodes.is_empty());
    parsed.map(|file| file.change.path()).chain(context.unparsed.iter().map(|(path, _)| *path))
}

fn is_map(file: &SourceFile) -> bool {
    file.path.ends_with(".map")
}

fn is_other_code(shipped: &File, file: &SourceFile) -> bool {
    let is_build_setting = matches!(file.path.as_str(), "pyproject.toml" | "setup.cfg" | "npm-shrinkwrap.json");
    // Code may read any other file, and a manifest says what is loaded.
    let is_inert =
        Language::of(&file.path) == Language::Prose || is_declarations(&file.path) || file.path.ends_with(".pyi");
    (file.status == SourceStatus::Differs && !is_inert)
        || is_build_setting
        || is_shell_script(shipped)
        || format_of(&shipped.contents).is_some()
        || CODE_EXTENSIONS.contains(&extension(&shipped.path))
}

/// A hook or a dependency that a manifest has, and that neither the repository's nor the earlier release's has.
fn manifest_sign<'a>(path: &str, comparisons: &Comparisons<'a>) -> Option<Sign<'a>> {
    let Comparisons { unlike, built, .. } = *comparisons;
    if path == "package.json" {
        let known: Vec<_> = [&unlike.old, &built.old].iter().flat_map(|release| release.hooks("")).collect();
        let hooks = unlike.new.hooks("");
        if let Some(hook) = hooks.iter().find(|hook| !known.iter().any(|known| known.is_same(hook))) {
            return Some(Sign::Hook(hook.name));
        }
    }
    let mut entries = unlike.new.manifest().entries.iter().filter(|(_, entry)| entry.path == path);
    entries.find_map(|((field, name), entry)| {
        let mut known =
            [&unlike.old, &built.old].into_iter().filter_map(|release| release.manifest().get(*field, name));
        let is_known = known.any(|known| known.value == entry.value);
        match field {
            _ if is_known => None,
            field if field.is_runtime() => Some(Sign::Dependency(name)),
            Field::EntryPoint => Some(Sign::Text),
            _ => None,
        }
    })
}
