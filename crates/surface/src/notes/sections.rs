//! Cuts a changelog into its versions, by headings of Markdown, reStructuredText or plain text.

use std::sync::LazyLock;

use regex::Regex;

use super::compile;

const MAX_HEADING_CHARS: usize = 200;

/// A heading's version stands first, or after a word or two such as "Version" or the package's name.
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)^(?:<[^>]*>|[#\[*_`(= ])*(?:[0-9]{4}-[0-9][0-9]-[0-9][0-9][^[:word:]\n]+)?(?:[@a-z][[:word:]/.'-]*[ @:]+[\[`]?){0,3}?v?([0-9]+\.[0-9]+(?:\.[0-9]+)*(?:[-.]?(?:alpha|beta|preview|pre|rc|a|b|dev|post|next|canary)[.-]?[0-9]*(?-u:\b))?)",
    )
});
/// A description may hold the notes of its own release under such a heading.
static OWN_NOTES: LazyLock<Regex> = LazyLock::new(|| compile(r"(?i)^#* *release information$"));
static LINK: LazyLock<Regex> = LazyLock::new(|| compile(r"\]\([^)]*\)|<[^>]*>|[\[\]`]"));

pub(super) struct Section {
    pub version: String,
    pub heading: String,
    pub text: String,
    /// Of its heading, from one.
    pub line: usize,
}

struct Heading<'t> {
    index: usize,
    /// The index of the first line after it.
    end: usize,
    /// Less is higher.
    level: usize,
    version: Option<&'t str>,
}

pub(super) fn sections(text: &str, own_version: &str) -> Vec<Section> {
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
    let mut all = marked_headings(&lines);
    if all.iter().all(|heading| heading.version.is_none()) {
        match all.iter_mut().find(|heading| OWN_NOTES.is_match(lines[heading.index])) {
            Some(own) => own.version = Some(own_version),
            None => all = bare_headings(&lines),
        }
    }
    let mut sections = Vec::new();
    for (position, heading) in all.iter().enumerate() {
        let Some(version) = heading.version else { continue };
        let later = &all[position + 1..];
        // After the last version a description goes on with other matters, at the same level.
        let end = later.iter().position(|next| next.version.is_some());
        let is_outer = |next: &&Heading| next.level < heading.level || (end.is_none() && next.level == heading.level);
        let mut outer = later[..end.unwrap_or(later.len())].iter().filter(is_outer);
        let next = outer.find(|next| is_an_end(lines[next.index], heading, next)).or(end.map(|end| &later[end]));
        let title = LINK.replace_all(lines[heading.index].trim_matches(['#', ' ']), "");
        sections.push(Section {
            version: version.to_owned(),
            heading: title.chars().take(MAX_HEADING_CHARS).collect(),
            text: lines[heading.end..next.map_or(lines.len(), |next| next.index)]
                .join("\n")
                .trim_matches('\n')
                .trim_end()
                .to_owned(),
            line: heading.index + 1,
        });
    }
    sections
}

/// Some tools give a patch's heading the level of the headings within it.
fn is_an_end(line: &str, heading: &Heading, next: &Heading) -> bool {
    let is_a_part = ["fix", "feature", "breaking", "change", "added", "removed", "perf", "revert"]
        .iter()
        .any(|word| line.to_lowercase().contains(word));
    !is_a_part || next.level + 1 < heading.level
}

fn version_in(line: &str) -> Option<&str> {
    Some(VERSION.captures(line)?.get(1)?.as_str())
}

fn marked_headings<'t>(lines: &[&'t str]) -> Vec<Heading<'t>> {
    let (mut headings, mut fence, mut underlines) = (Vec::new(), None, Vec::new());
    for (index, line) in lines.iter().enumerate() {
        let follows_text = index > 0 && !lines[index - 1].trim().is_empty();
        fence = fence_after(line, fence, follows_text);
        let hashes = line.len() - line.trim_start_matches('#').len();
        let underlined = lines
            .get(index + 1)
            .and_then(|next| underline(next))
            .filter(|_| !line.trim().is_empty() && underline(line).is_none());
        let (level, end) = match underlined {
            _ if fence.is_some() => continue,
            _ if hashes > 0 && line[hashes..].starts_with(' ') => (hashes, index + 1),
            // Levels follow the order in which their underlines first appear.
            Some(sign) => {
                underlines.extend((!underlines.contains(&sign)).then_some(sign));
                (underlines.iter().position(|known| *known == sign).unwrap_or(0) + 1, index + 2)
            }
            None => continue,
        };
        headings.push(Heading { index, end, level, version: version_in(line) });
    }
    // "Drop Python 3.7" heads a part of a release, and no release.
    let mut within = None;
    for heading in &mut headings {
        let is_worded = !lines[heading.index]
            .trim_start_matches(['#', ' ', '[', '*', 'v'])
            .starts_with(|first: char| first.is_ascii_digit());
        let is_a_phrase = heading.version.is_some_and(|version| {
            let rest = lines[heading.index].split_once(version).unwrap_or_default().1;
            version.matches('.').count() == 1 && rest.trim_start().starts_with(char::is_lowercase)
        });
        if (is_worded || is_a_phrase) && within.is_some_and(|level| heading.level > level) {
            heading.version = None;
        }
        within = heading.version.map(|_| heading.level).or(within);
    }
    headings
}

/// The marks that opened the block of code that is open after this line. A row of marks under text may underline it.
fn fence_after<'t>(line: &'t str, open: Option<&'t str>, follows_text: bool) -> Option<&'t str> {
    let line = line.trim();
    let sign = if line.starts_with('~') { '~' } else { '`' };
    let (marks, rest) = line.split_at(line.len() - line.trim_start_matches(sign).len());
    match open {
        Some(open) if marks.starts_with(open) && rest.is_empty() => None,
        Some(open) => Some(open),
        None if marks.len() < 3 || rest.contains('`') => None,
        None if rest.is_empty() && (marks.len() > 4 || (follows_text && sign == '~')) => None,
        None => Some(marks),
    }
}

fn underline(line: &str) -> Option<u8> {
    let line = line.trim_end().as_bytes();
    line.first()
        .copied()
        .filter(|first| line.len() >= 3 && b"=-~^+*#".contains(first) && line.iter().all(|byte| byte == first))
}

/// Lines that start with a version, at the margin.
fn bare_headings<'t>(lines: &[&'t str]) -> Vec<Heading<'t>> {
    let is_bare = |line: &str| {
        line.trim_start_matches(['*', '[', 'v'])
            .trim_start_matches("Version ")
            .starts_with(|first: char| first.is_ascii_digit())
    };
    let heading = |(index, line): (usize, &&'t str)| {
        Some(Heading { index, end: index + 1, level: 1, version: Some(version_in(line).filter(|_| is_bare(line))?) })
    };
    lines.iter().enumerate().filter_map(heading).collect()
}
