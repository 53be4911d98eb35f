//! Allows for what packing does to a file: line endings, the version, and npm's manifest.

use std::sync::LazyLock;

use bytes::Bytes;
use regex::bytes::Regex;
use serde::Serialize;
use serde_json::{Map, Serializer, Value, ser::PrettyFormatter};
use shipdiff_analysis::manifest::parse_json;
use shipdiff_archive::File;

use super::{
    search::Search,
    tree::plain_text,
    verdict::{Shipped, SourceStatus, Verdict},
};

/// Installers act on none of these in a dependency.
const INERT_FIELDS: [&str; 24] = [
    "author",
    "bugs",
    "contributors",
    "description",
    "devDependencies",
    "files",
    "funding",
    "gitHead",
    "homepage",
    "keywords",
    "license",
    "maintainers",
    "overrides",
    "packageManager",
    "pnpm",
    "private",
    "publishConfig",
    "readme",
    "readmeFilename",
    "repository",
    "resolutions",
    "stableVersion",
    "version",
    "workspaces",
];
const DEPENDENCY_FIELDS: [&str; 3] = ["dependencies", "optionalDependencies", "peerDependencies"];

/// What stands in a repository where a build writes the version.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)^(\d+\.\d+[\w.+-]*|[\w$%@{}<>:. -]*(version|placeholder|development)[\w$%@{}<>:. -]*)$")
        .expect("the pattern is valid")
});
static SAYS_VERSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i-u)version").expect("the pattern is valid"));
/// A range in the registry, as opposed to an alias, a path or an address.
static RANGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)^[\^~<>=*\d][\w\^~<>=*.+| -]*$").expect("the pattern is valid"));

pub(super) fn compare(release: Shipped, shipped: &File, source: &File) -> Verdict {
    let same = Verdict::new(SourceStatus::Same, Some(source));
    if shipped.contents == source.contents {
        return same;
    }
    let (ours, theirs) = (plain_text(shipped), plain_text(source));
    if ours == theirs {
        same.noting("but for line endings")
    } else if is_stamped(&ours, &theirs, release.version) {
        same.noting("but for the version")
    } else {
        Verdict::differs(source, source.contents.clone())
    }
}

/// Whether `shipped` is `source` with the version written over placeholders.
pub(super) fn is_stamped(shipped: &[u8], source: &[u8], version: &str) -> bool {
    let is_stamp = |ours: &[u8], theirs: &[u8]| {
        let Some(at) = memchr::memmem::find(ours, version.as_bytes()) else { return false };
        let (before, after) = (&ours[..at], &ours[at + version.len()..]);
        let replaced = theirs.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
        // A version that is compared, or is part of a path, decides what runs.
        let is_operand =
            [&b"=="[..], b"!=", b"require", b"import"].iter().any(|word| memchr::memmem::find(before, word).is_some());
        let is_in_string = b"\"'`".iter().any(|quote| before.iter().filter(|byte| *byte == quote).count() % 2 == 1);
        let is_in_comment =
            [&b"//"[..], b"/*", b"* ", b"#"].iter().any(|start| before.trim_ascii_start().starts_with(start));
        let is_placeholder = |replaced: &[u8]| {
            PLACEHOLDER.is_match(replaced)
                && (is_in_comment || replaced.starts_with(b"0.0.0-") || SAYS_VERSION.is_match(theirs))
        };
        !is_operand
            && !before.ends_with(b"/")
            && (is_in_string || is_in_comment)
            && replaced.is_some_and(is_placeholder)
    };
    let (mut ours, mut theirs) = (shipped.split(|byte| *byte == b'\n'), source.split(|byte| *byte == b'\n'));
    loop {
        match (ours.next(), theirs.next()) {
            (None, None) => return true,
            (Some(ours), Some(theirs)) if ours == theirs || is_stamp(ours, theirs) => {}
            _ => return false,
        }
    }
}

/// Compares `package.json` by meaning. The counterpart is the repository's with what packing may change taken from the
/// shipped one, so that the diff shows only the rest.
pub(super) fn manifest(search: &Search, shipped: &File, source: &File) -> Verdict {
    let (Ok(Value::Object(ours)), Ok(Value::Object(mut theirs))) =
        (parse_json(&shipped.contents), parse_json(&source.contents))
    else {
        return compare(search.release, shipped, source);
    };
    if shipped.contents == source.contents {
        return Verdict::new(SourceStatus::Same, Some(source));
    }
    // pnpm and Yarn move these to the top, and npm does not.
    for (key, value) in theirs.get("publishConfig").and_then(Value::as_object).cloned().unwrap_or_default() {
        if ours.get(&key) == Some(&value) {
            theirs.insert(key, value);
        }
    }
    let mut expected = Map::new();
    for (key, value) in &ours {
        let original = match (key.as_str(), theirs.get(key)) {
            (key, _) if INERT_FIELDS.contains(&key) || is_npm_note(key) => Some(value.clone()),
            ("scripts", Some(scripts)) => Some(common_entries(value, scripts, |_, _| false)),
            (key, Some(specs)) if DEPENDENCY_FIELDS.contains(&key) => {
                Some(common_entries(value, specs, |ours, theirs| is_resolved(ours, theirs, search.release.version)))
            }
            (_, original) => original.cloned(),
        };
        expected.extend(original.map(|original| (key.clone(), original)));
    }
    // Without one of these, another file is loaded.
    for key in ["main", "exports", "imports", "browser", "type"] {
        if let Some(value) = theirs.get(key).filter(|_| !ours.contains_key(key)) {
            expected.insert(key.into(), value.clone());
        }
    }
    // The order of `exports` matters, and the equality of objects ignores it.
    if serde_json::to_string(&expected).ok() == serde_json::to_string(&ours).ok() {
        return Verdict::new(SourceStatus::Same, Some(source)).noting("but for what packing changes");
    }
    Verdict::differs(source, indented_like(&expected, &shipped.contents)).noting("what packing changes is left out")
}

/// `_id` and the like. Some fields of that form are settings of other tools, such as `_moduleAliases`.
fn is_npm_note(key: &str) -> bool {
    matches!(key, "_id" | "_from" | "_resolved" | "_integrity" | "_nodeVersion" | "_npmVersion")
}

/// The repository's values for the shipped keys, or the shipped value where `is_allowed` says so.
fn common_entries(shipped: &Value, source: &Value, is_allowed: impl Fn(&str, &str) -> bool) -> Value {
    let Some(shipped) = shipped.as_object() else { return source.clone() };
    let entry = |(key, ours): (&String, &Value)| {
        let theirs = source.get(key)?;
        let is_allowed = ours.as_str().zip(theirs.as_str()).is_some_and(|(ours, theirs)| is_allowed(ours, theirs));
        Some((key.clone(), if is_allowed { ours } else { theirs }.clone()))
    };
    shipped.iter().filter_map(entry).collect::<Map<_, _>>().into()
}

/// Whether packing turns the repository's spec into the shipped one, as it does for another package of a monorepo.
fn is_resolved(shipped: &str, source: &str, version: &str) -> bool {
    let is_local = ["workspace:", "catalog:", "file:", "link:", "portal:", "patch:", "condition:"]
        .iter()
        .any(|scheme| source.starts_with(scheme));
    let is_placeholder = matches!(source, "*" | "0.0.0") || source.starts_with("0.0.0-");
    let is_released_along = shipped.trim_start_matches(['^', '~']) == version && RANGE.is_match(source.as_bytes());
    let is_archive = [".tgz", ".tar"].iter().any(|ending| shipped.to_ascii_lowercase().contains(ending));
    RANGE.is_match(shipped.as_bytes()) && !is_archive && (is_local || is_placeholder || is_released_along)
}

fn indented_like(json: &Map<String, Value>, shipped: &[u8]) -> Bytes {
    let second_line = shipped.split(|byte| *byte == b'\n').nth(1).unwrap_or_default();
    let indent = &second_line[..second_line.iter().take(8).take_while(|byte| b" \t".contains(byte)).count()];
    let mut text = Vec::new();
    // Writing JSON values to memory cannot fail.
    let _ = json.serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(indent)));
    text.extend(shipped.ends_with(b"\n").then_some(b'\n'));
    text.into()
}
