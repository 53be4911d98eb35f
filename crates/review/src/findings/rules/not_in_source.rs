//! `not-in-source`: a stolen token publishes code that is in no commit, whatever that code does.
//!
//! For example, a shipped `lib/index.js` with one line more than the repository's.

use std::{cmp::Reverse, hash::Hash};

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use rayon::prelude::*;
use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::{Change, extension};

use crate::{
    effects::{EffectKind, NewSite, SiteRole, When, is_shell_script},
    findings::{
        Context, Rule, Severity,
        evidence::{Evidence, Place},
        installers,
    },
    manifest::Field,
    native::format_of,
    source::{Alignment, Excuse, SourceFile, SourceStatus},
    syntax::{Language, is_declarations},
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
            let (named, rest) = self.others.split_at(self.others.len().min(MAX_NAMED));
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            message += &format!("; see also {}{more}", named.join(", "));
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
        words_in(comparisons.repository, unlike_sites.iter().chain(&built_sites).filter_map(|new| word_of(new)));
    let is_unheard_of =
        |new: &NewSite| new.site.hidden.is_some() || word_of(new).is_some_and(|word| !spelled.contains(word));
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
        let earlier = comparisons.earlier.and_then(|earlier| earlier.file(change.path()));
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

/// What a file has that neither the repository nor the earlier release has.
struct Addition<'a> {
    /// `None` if lines are only missing, or in another order.
    offset: Option<usize>,
    earlier_lines: HashSet<&'a [u8]>,
}

impl<'a> Addition<'a> {
    /// `None` if the earlier release differed from this repository in the same ways.
    fn find(change: Change<'a>, earlier: Option<&'a File>) -> Option<Self> {
        let (original, shipped) = change.contents();
        let lines = |text: &'a [u8]| text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
        let earlier_lines: HashSet<_> = earlier.iter().flat_map(|file| lines(&file.contents)).collect();
        let diff = shipdiff_diff::LineDiff::new(original, shipped, shipdiff_diff::Whitespace::Compare);
        let mut added = diff.edits.iter().flat_map(|edit| edit.new.clone());
        let first = added.find(|index| !earlier_lines.contains(diff.new.get(*index).trim_ascii_end()));
        let offset = first.map(|index| (0..index).map(|before| diff.new.get(before).len()).sum());
        let Some(earlier) = earlier else { return Some(Self { offset, earlier_lines }) };
        if earlier.contents == shipped {
            return None;
        }
        let mut removed =
            diff.edits.iter().flat_map(|edit| edit.old.clone()).map(|index| diff.old.get(index).trim_ascii_end());
        let is_new = change.old().is_none()
            || change.is_binary()
            || offset.is_some()
            || removed.any(|line| earlier_lines.contains(line))
            || !has_added_lines_in_place(&diff, &earlier.contents);
        is_new.then_some(Self { offset, earlier_lines })
    }

    fn holds(&self, new: &NewSite) -> bool {
        let (start, text) = ((new.site.span.start as usize).min(new.text.len()), &new.text);
        let end = (new.site.span.end as usize).clamp(start, text.len());
        let from = memchr::memrchr(b'\n', &text[..start]).map_or(0, |at| at + 1);
        let to = memchr::memchr(b'\n', &text[end..]).map_or(text.len(), |at| end + at);
        text[from..to].split(|byte| *byte == b'\n').any(|line| !self.earlier_lines.contains(line.trim_ascii_end()))
    }
}

/// Whether the earlier release has each added line after the same line, and so not merely somewhere else.
fn has_added_lines_in_place(diff: &shipdiff_diff::LineDiff, earlier: &[u8]) -> bool {
    let lines: Vec<_> =
        [&b""[..]].into_iter().chain(earlier.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end)).collect();
    let pairs: HashSet<_> = lines.windows(2).map(|pair| (pair[0], pair[1])).collect();
    let line = |index: Option<usize>| index.map_or(&b""[..], |index| diff.new.get(index).trim_ascii_end());
    let mut added = diff.edits.iter().flat_map(|edit| edit.new.clone());
    added.all(|index| pairs.contains(&(line(index.checked_sub(1)), line(Some(index)))))
}

fn code_paths<'a>(context: &'a Context) -> impl Iterator<Item = &'a str> {
    let parsed = context.code.iter().filter(|file| !file.new.program.flow.nodes.is_empty());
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
        let known: Vec<_> =
            [&unlike.old, &built.old].iter().flat_map(|release| installers::hooks(release, "")).collect();
        let hooks = installers::hooks(&unlike.new, "");
        if let Some(hook) = hooks.iter().find(|hook| !known.iter().any(|known| known.is_same(hook))) {
            return Some(Sign::Hook(hook.name));
        }
    }
    let mut entries = unlike.new.manifest.entries.iter().filter(|(_, entry)| entry.path == path);
    entries.find_map(|((field, name), entry)| {
        let mut known = [&unlike.old, &built.old].into_iter().filter_map(|release| release.manifest.get(*field, name));
        let is_known = known.any(|known| known.value == entry.value);
        match field {
            _ if is_known => None,
            field if field.is_runtime() => Some(Sign::Dependency(name)),
            Field::EntryPoint => Some(Sign::Text),
            _ => None,
        }
    })
}

/// A word that any source of this site would have to spell: its host, or else its module or function.
fn word_of<'a>(new: &'a NewSite) -> Option<&'a str> {
    match &new.site.role {
        SiteRole::Contacts(host) => Some(host),
        // Bundlers add these themselves, to find the global object and to fill in built-ins.
        _ if matches!(new.site.kind, EffectKind::GlobalPatch | EffectKind::EndlessLoop)
            || new.site.api == "Function" =>
        {
            None
        }
        _ => new.site.api.rsplit('.').next(),
    }
}

fn words_in<'a>(repository: &Snapshot, words: impl Iterator<Item = &'a str>) -> HashSet<&'a str> {
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()).collect::<HashSet<_>>());
    let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(&words);
    let Some(finder) = finder.ok().filter(|_| !words.is_empty()) else { return HashSet::default() };
    let in_file = |file: &File| {
        finder.find_overlapping_iter(&file.contents).map(|found| words[found.pattern()]).collect::<HashSet<_>>()
    };
    repository.files().par_iter().flat_map_iter(in_file).collect()
}
