//! What a publisher says of the releases in a range. These names are public.

mod sections;

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use shipdiff_analysis::release::Release;
use shipdiff_archive::{Ecosystem, File};
use shipdiff_diff::{LineDiff, Whitespace};
use shipdiff_model::Version;
use shipdiff_syntax::secrets::mask;
use utoipa::ToSchema;

use self::sections::{Section, sections};

const MAX_SECTION_BYTES: usize = 24 << 10;
const MAX_TOTAL_BYTES: usize = 96 << 10;

/// The patterns spell out ASCII classes, since compiling those of Unicode would add a tenth to a small review.
fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

static CHANGELOG: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)^(docs?/(source/)?|[[:word:]-]+/)?(change-?log|changes|history|news|releases|release[-_]?notes|whatsnew)(\.(md|markdown|rst|txt|adoc))?$",
    )
});
static BREAKS: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?im)(^|[^-[:word:]])breaking(?-u:\b)|backwards?[- ]incompat|^[^[:word:]\n]*(removed|major changes|removals)[^[:word:]\n]*$",
    )
});
static NOTES_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?im)^Project-URL: *(change ?log|changes|release ?notes|releases|history|news|what.?s new), *(https?://[!-~]+)",
    )
});
static REPOSITORY: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)github\.com[/:]([[:word:].-]+/[[:word:].-]+?)(\.git)?([/#\s]|$)|^(?:github:)?([[:word:].-]+/[[:word:].-]+)$",
    )
});

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct ReleaseNotes {
    /// Those that speak of breaking changes first, and otherwise as the changelog has them.
    pub sections: Vec<Note>,
    /// How many more there are, past the limit on their size.
    pub omitted: usize,
    /// The file that they are from.
    pub path: Option<String>,
    /// The archive that has the file, if that is not the one that was compared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
    /// Where the package says that its notes are.
    pub url: Option<String>,
}

/// A publisher's text, which may say anything.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Note {
    pub version: String,
    pub heading: String,
    pub text: String,
    pub is_markdown: bool,
    /// Whether it says that something breaks.
    pub breaking: bool,
    pub line: usize,
    /// Whether the text goes on in the file.
    pub is_cut: bool,
}

impl ReleaseNotes {
    pub fn between(old: &Release, new: &Release) -> Self {
        let mut files: Vec<_> = new.files.files().iter().filter(|file| CHANGELOG.is_match(&file.path)).collect();
        files.sort_by_key(|file| file.path.matches('/').count());
        files.extend(metadata(new));
        let by_heading = files.iter().find_map(|file| Self::of(file, in_range(file, old.version, new)));
        let by_addition = || {
            files
                .iter()
                .filter(|file| CHANGELOG.is_match(&file.path))
                .find_map(|file| Self::of(file, added_lines(file, old, new)))
        };
        Self { url: address(new), ..by_heading.or_else(by_addition).unwrap_or_default() }
    }

    /// With only those of its first sections that fit in `room` bytes, and the start of the very first in any case.
    pub fn within(mut self, mut room: usize) -> Self {
        let total = self.sections.len();
        if let Some(first) = self.sections.first_mut().filter(|first| first.text.len() > room) {
            first.text.truncate(first.text.floor_char_boundary(room));
            first.is_cut = true;
        }
        self.sections.retain(|note| room.checked_sub(note.text.len()).map(|left| room = left).is_some());
        Self { omitted: self.omitted + total - self.sections.len(), ..self }
    }

    /// `None` if there are no notes.
    pub fn source(&self) -> Option<String> {
        Some(self.path.clone()? + &self.artifact.as_ref().map(|name| format!(" of {name}")).unwrap_or_default())
    }

    fn of(file: &File, found: Vec<Section>) -> Option<Self> {
        let (mut notes, mut room) = (Self { path: Some(file.path.clone()), ..Self::default() }, MAX_TOTAL_BYTES);
        let is_markdown = file.path.ends_with(".md")
            || file.path.ends_with(".markdown")
            || memchr::memmem::find(&file.contents, b"Type: text/markdown").is_some();
        let mut found: Vec<_> = found.into_iter().map(|section| (BREAKS.is_match(&section.text), section)).collect();
        found.sort_by_key(|(breaking, _)| !breaking);
        for (breaking, Section { version, heading, text, line }) in found {
            let end = text.floor_char_boundary(MAX_SECTION_BYTES);
            let Some(left) = room.checked_sub(end + heading.len()) else {
                notes.omitted += 1;
                continue;
            };
            room = left;
            let (heading, is_cut) = (as_prose(&heading), end < text.len());
            notes.sections.push(Note {
                version,
                heading,
                text: as_prose(&text[..end]),
                is_markdown,
                breaking,
                line,
                is_cut,
            });
        }
        (!notes.sections.is_empty()).then_some(notes)
    }
}

/// The character that gives a sign such as ⚠ its colours is invisible, and so would be printed as an escape.
fn as_prose(text: &str) -> String {
    mask(&text.replace('\u{fe0f}', "")).into_owned()
}

fn metadata<'a>(release: &Release<'a>) -> Option<&'a File> {
    let is_metadata = |file: &&File| {
        file.path == "PKG-INFO" || file.path.strip_suffix(".dist-info/METADATA").is_some_and(|name| !name.contains('/'))
    };
    release.files.files().iter().find(is_metadata).filter(|_| release.ecosystem == Ecosystem::Pypi)
}

fn in_range(file: &File, old_version: &str, new: &Release) -> Vec<Section> {
    let parse = |version: &str| Version::parse(new.ecosystem, version);
    let (after, up_to) = (parse(old_version), parse(new.version));
    let is_wanted = |section: &Section| {
        // A changelog says `1.2` for 1.2.0.
        let is_short = new.ecosystem == Ecosystem::Npm && section.version.matches('.').count() == 1;
        let version = parse(&format!("{}{}", section.version, if is_short { ".0" } else { "" }));
        version.is_valid() && if after.is_valid() { after < version && version <= up_to } else { version == up_to }
    };
    let mut found = sections(&String::from_utf8_lossy(&file.contents), new.version);
    found.retain(is_wanted);
    found
}

/// For a changelog whose headings name no version, or only "Unreleased".
fn added_lines(file: &File, old: &Release, new: &Release) -> Vec<Section> {
    let Some(before) = old.files.file(&file.path) else { return Vec::new() };
    let diff = LineDiff::new(&before.contents, &file.contents, Whitespace::Ignore);
    let parse = |version: &str| Version::parse(new.ecosystem, version);
    if parse(new.version) < parse(old.version) {
        return Vec::new();
    }
    // An old release's entry that is reworded is no news.
    let dated = sections(&String::from_utf8_lossy(&file.contents), new.version);
    let is_old = |line: usize| {
        let section = dated[..dated.partition_point(|section| section.line <= line + 1)].last();
        section.is_some_and(|section| {
            parse(&section.version) <= parse(old.version) && line <= section.line + section.text.lines().count() + 1
        })
    };
    let added: Vec<_> = diff.edits.iter().filter(|edit| !edit.new.is_empty() && !is_old(edit.new.start)).collect();
    let text: String = added.iter().map(|edit| String::from_utf8_lossy(diff.new.slice(edit.new.clone()))).collect();
    let section = |first: &&shipdiff_diff::Edit| Section {
        version: new.version.to_owned(),
        heading: "Added to the changelog".to_owned(),
        text: text.replace("\r\n", "\n").trim().to_owned(),
        line: first.new.start + 1,
    };
    added.first().filter(|_| !text.trim().is_empty()).map(section).into_iter().collect()
}

fn address(release: &Release) -> Option<String> {
    let manifest = release.package_json();
    let text = match metadata(release) {
        Some(file) => String::from_utf8_lossy(&file.contents)
            .lines()
            .take_while(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join("\n"),
        None => {
            manifest["repository"].as_str().or(manifest["repository"]["url"].as_str()).unwrap_or_default().to_owned()
        }
    };
    if let Some(found) = NOTES_ADDRESS.captures(&text) {
        return Some(found[2].to_owned());
    }
    let found = REPOSITORY
        .captures_iter(&text)
        .filter_map(|found| found.get(1).or(found.get(4)))
        .find(|name| !name.as_str().starts_with("sponsors/"));
    let homepage = manifest["homepage"]
        .as_str()
        .filter(|address| address.starts_with("https://") && address.bytes().all(|byte| byte.is_ascii_graphic()));
    found.map(|name| format!("https://github.com/{}/releases", name.as_str())).or(homepage.map(str::to_owned))
}
