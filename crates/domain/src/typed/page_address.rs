//! A package's page on a registry's site, a mirror or this service, known by the shape of its path and never by its host.

use percent_encoding::percent_decode_str;
use shipdiff_archive::Ecosystem;
use shipdiff_model::npm;
use url::Url;

use super::versions::is_version;

/// What the page shows, as `registry:name` and its versions.
pub(super) fn of_url(word: &str) -> Option<String> {
    let word = word.trim_start_matches('<').trim_end_matches('>');
    let url = Url::parse(word).ok().filter(Url::has_host).or_else(|| {
        let (host, _) = word.split_once('/')?;
        let is_host = (host.contains('.') || host.starts_with("localhost")) && !host.contains('@');
        Url::parse(&format!("https://{word}")).ok().filter(|_| is_host)
    })?;
    let page = Page::of(url.path())?;
    match (url.query_pairs().find(|(key, _)| key == "from_name"), &page.versions[..]) {
        (Some((_, old)), [from, to]) => Some(format!("{}:{old}@{from} {}@{to}", page.ecosystem, page.name)),
        _ => Some(page.text()),
    }
}

pub(super) fn of_short_path(path: &str) -> Option<String> {
    Page::of(path).filter(|page| page.is_short).map(|page| page.text())
}

struct Page {
    ecosystem: Ecosystem,
    /// It may end in `@version`.
    name: String,
    versions: Vec<String>,
    /// Whether the path has no more than a name and a version.
    is_short: bool,
}

impl Page {
    fn of(path: &str) -> Option<Self> {
        let path = path.replace("%2F", "/").replace("%2f", "/");
        let segments: Vec<_> = path.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
        let segments: Vec<&str> = segments.iter().map(AsRef::as_ref).filter(|text: &&str| !text.is_empty()).collect();
        let is_name = |segment: &str| !is_version(segment) && !matches!(segment, "-" | "prev" | "none");
        let (ecosystem, rest) = match &segments[..] {
            ["npm", "package", name, ..] if is_name(name) => (Ecosystem::Npm, &segments[2..]),
            ["pypi", "package", name, ..] if is_name(name) => (Ecosystem::Pypi, &segments[2..]),
            ["package" | "npm", rest @ ..] => (Ecosystem::Npm, rest),
            ["project" | "p" | "simple" | "pypi", rest @ ..] => (Ecosystem::Pypi, rest),
            // A registry's tarball, or a file on a CDN.
            [_, "-", file] | [_, _, "-", file] if file.ends_with(".tgz") => (Ecosystem::Npm, &segments[..]),
            [name, ..] if npm::split_name(name).is_some() => (Ecosystem::Npm, &segments[..]),
            [scope, name, ..] if scope.starts_with('@') && name.contains('@') => (Ecosystem::Npm, &segments[..]),
            _ => return None,
        };
        let (name, rest) = rest.split_at_checked(1 + usize::from(rest.first()?.starts_with('@')))?;
        let tarball_prefix = format!("{}-", name.last()?);
        let name = name.join("/");
        let rest: Vec<_> = rest.iter().copied().filter(|segment| !matches!(*segment, "v" | "-")).collect();
        let has_version = npm::split_name(&name).is_some();

        // Only this service's own paths have tags. On other sites such a word names a part of the page.
        let has_tags = matches!(segments[0], "npm" | "pypi") && segments[1] != "package";
        let mut versions = Vec::new();
        for segment in rest.iter().filter(|_| !has_version) {
            let tarball = segment.strip_prefix(&tarball_prefix).and_then(|rest| rest.strip_suffix(".tgz"));
            let version = tarball.unwrap_or(segment);
            if versions.len() < 2 && (is_version(version) || (has_tags && version != "json")) {
                versions.push(version.to_owned());
            }
        }
        Some(Self { ecosystem, name, is_short: rest.len() <= usize::from(!has_version), versions })
    }

    fn text(&self) -> String {
        format!("{}:{} {}", self.ecosystem, self.name, self.versions.join(" -> "))
    }
}
