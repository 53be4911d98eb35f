//! `build-script`: installing an sdist runs its build, so a change to the build is a change to code that runs at once.
//!
//! For example, an edit in `setup.py`, or another `build-backend` in `pyproject.toml`.

use std::{borrow::Cow, hash::Hash, sync::LazyLock};

use foldhash::HashSet;
use regex::bytes::{Captures, Regex};
use shipdiff_analysis::manifest::Field;
use shipdiff_diff::{Change, LineDiff, Lines, Whitespace};
use shipdiff_model::python::Requirement;
use shipdiff_syntax::secrets::mask;

use crate::{
    findings::{
        context::Context,
        evidence::Evidence,
        finding::{Rule, Severity},
        place::Place,
    },
    manifests::changes::ManifestChange,
};

const PROJECT: &str = "pyproject.toml";
const MAX_QUOTED_CHARS: usize = 200;

/// A version as the whole value of a name that says so. One in a test or in a path can decide what runs.
static STATED_VERSION: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?i:version_*(?:_info_*)?)["']?[ \t]*(?::[ \t]*str[ \t]*)?[=:][ \t]*"#;
    let pattern =
        format!(r#"(?-u){name}(?:["']([\w.+!-]+)["']|\(([\d, ]+)\))|download_url[ \t]*=[ \t]*["'][\w.+:/-]+["']"#);
    Regex::new(&pattern).expect("the pattern is valid")
});

pub(super) enum BuildScript<'a> {
    Setting(&'a ManifestChange),
    Script { path: &'a str, quote: Quote },
}

/// A script's changed lines, in short.
pub(super) struct Quote {
    line: usize,
    added: usize,
    removed: usize,
    /// The added lines, or the removed ones if none is added.
    text: String,
}

impl Evidence for BuildScript<'_> {
    const RULE: Rule = Rule::BuildScript;

    fn identity(&self) -> impl Eq + Hash {
        match self {
            Self::Setting(setting) => (PROJECT, Some(&setting.name)),
            Self::Script { path, .. } => (*path, None),
        }
    }

    fn severity(&self) -> Severity {
        match self {
            Self::Setting(setting) if setting.name == "requires" && adds_no_package(setting) => Severity::Info,
            _ => Severity::Medium,
        }
    }

    fn place(&self, context: &Context) -> Place {
        match self {
            Self::Setting(setting) => context.place_of(PROJECT, &["build-system", &setting.name]),
            Self::Script { path, quote } => Place { line: Some(quote.line), ..Place::file(path) },
        }
    }

    fn message(&self) -> String {
        let what = match self {
            Self::Setting(setting) => format!("`{}` changes ({})", setting.name, setting.describe()),
            Self::Script { quote: Quote { added, removed, text, .. }, .. } => {
                let verb = if *added > 0 { "gains" } else { "loses" };
                format!("this build script {verb} `{text}` (+{added} −{removed} lines)")
            }
        };
        format!("{what}, and pip runs the build if it installs from source")
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<BuildScript<'a>> {
    // Installing a wheel runs nothing, whatever it holds.
    let is_built = |path: &str| context.new.files.file(path).is_some_and(|file| file.installed_path.is_none());
    let settings = context.manifest_changes.iter().filter(|change| change.field == Field::Build && is_built(PROJECT));
    let mut found: Vec<_> = settings.map(BuildScript::Setting).collect();
    for &change in context.changes {
        let path = change.path();
        if change.new().is_some_and(|file| context.new.is_build_script(file)) {
            found.extend(quote(change, context).map(|quote| BuildScript::Script { path, quote }));
        }
    }
    found
}

/// Whether the build needs only packages of the index that it needed before, in whatever versions.
fn adds_no_package(requires: &ManifestChange) -> bool {
    let names = |list: &Option<String>| -> Option<HashSet<_>> {
        let list: toml::Value = list.as_deref()?.parse().ok()?;
        let requirements = list.as_array()?.iter().map(|line| Requirement::parse(line.as_str()?).ok());
        let from_index = requirements.map(|requirement| requirement.filter(|requirement| !requirement.is_url()));
        from_index.map(|requirement| requirement.map(|requirement| (requirement.extras(), requirement.name))).collect()
    };
    names(&requires.new).zip(names(&requires.old)).is_some_and(|(new, old)| new.is_subset(&old))
}

/// `None` if nothing changes but the package's own version.
fn quote(change: Change, context: &Context) -> Option<Quote> {
    let (old, new) =
        (context.old.files.file(change.path()).map_or(&[][..], |file| &file.contents), change.contents().1);
    let (before, after) = (without_version(old, context.old.version), without_version(new, context.new.version));
    let edits = LineDiff::new(&before, &after, Whitespace::Compare).edits;
    let first = edits.iter().find(|edit| !edit.new.is_empty()).or(edits.first()).filter(|_| old != new)?;
    let (added, removed) =
        (edits.iter().flat_map(|edit| edit.new.clone()), edits.iter().flat_map(|edit| edit.old.clone()));
    let text = if first.new.is_empty() { excerpt(old, removed.clone()) } else { excerpt(new, added.clone()) };
    Some(Quote { line: first.new.start + 1, added: added.count(), removed: removed.count(), text })
}

/// These lines on one, with comments last so that they cannot crowd out the code.
fn excerpt(text: &[u8], indices: impl Iterator<Item = usize>) -> String {
    let text = String::from_utf8_lossy(text);
    let text = mask(&text);
    let lines = Lines::new(text.as_bytes());
    let mut chosen: Vec<_> =
        indices.map(|index| lines.get(index).trim_ascii()).filter(|line| !line.is_empty()).collect();
    chosen.sort_by_key(|line| line.starts_with(b"#"));
    let mut excerpt = String::from_utf8_lossy(&chosen.join(" ⏎ ".as_bytes())).into_owned();
    if let Some((end, _)) = excerpt.char_indices().nth(MAX_QUOTED_CHARS) {
        excerpt.replace_range(end.., "…");
    }
    excerpt
}

/// The text with a NUL, which Python refuses in a script, wherever it states `version`.
fn without_version<'t>(text: &'t [u8], version: &str) -> Cow<'t, [u8]> {
    STATED_VERSION.replace_all(text, |found: &Captures| {
        let stated = String::from_utf8_lossy(&found[0]);
        let value = found.get(1).or(found.get(2)).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let spelling = match &value {
            Some(value) if value.replace(' ', "").replace(',', ".") == version => value,
            None if !version.is_empty() => version,
            _ => return found[0].to_vec(),
        };
        stated.replace(spelling, "\0").into_bytes()
    })
}
