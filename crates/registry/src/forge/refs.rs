//! A repository's refs, and which of its tags is a release's.

use std::collections::BTreeMap;

use pep440_rs::Version;
use shipdiff_archive::Ecosystem;

const MAX_REF_BYTES: usize = 300;
const BARE_PREFIXES: [&str; 7] = ["", "release", "releases", "rel", "version", "ver", "r"];
const SEPARATORS: [&str; 6] = ["@", "==", "-", "/", "_", ""];

/// The commits of a repository's tags and branches.
#[derive(Debug, Default)]
pub struct Refs(BTreeMap<String, String>);

impl Refs {
    /// Reads the advertisement of git's HTTP protocol: packets of four hex digits of length, a hash and a name.
    pub(super) fn parse(mut body: &[u8]) -> Option<Self> {
        let mut refs = BTreeMap::new();
        body.get(4..)?.starts_with(b"# service=git-upload-pack").then_some(())?;
        while !body.is_empty() {
            let length = usize::from_str_radix(str::from_utf8(body.get(..4)?).ok()?, 16).ok()?;
            let (packet, rest) = body.split_at_checked(length.max(4))?;
            body = rest;
            let line = packet[4..].split(|byte| matches!(byte, 0 | b'\n')).next()?;
            let Some((commit, name)) = str::from_utf8(line).ok().and_then(|line| line.split_once(' ')) else {
                continue;
            };
            let is_wanted = name == "HEAD" || name.starts_with("refs/tags/") || name.starts_with("refs/heads/");
            if is_wanted && is_commit_id(commit) && name.len() <= MAX_REF_BYTES {
                // An annotated tag is followed by the commit that it points to.
                refs.insert(name.trim_end_matches("^{}").to_owned(), commit.to_ascii_lowercase());
            }
        }
        Some(Self(refs))
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.0.keys().filter_map(|name| name.strip_prefix("refs/tags/"))
    }

    /// As in git, a tag comes before a branch of the same name.
    pub fn commit(&self, name: &str) -> Option<&str> {
        let find = |prefix: &&str| self.0.get(&format!("{prefix}{name}"));
        ["", "refs/tags/", "refs/heads/"].iter().find_map(find).map(String::as_str)
    }

    /// Whether a tag or a branch points at this very commit.
    pub fn has_tip(&self, commit: &str) -> bool {
        self.0.values().any(|tip| tip.eq_ignore_ascii_case(commit))
    }

    /// About how much memory it takes.
    pub fn size(&self) -> usize {
        self.0.keys().map(|name| name.len() + 128).sum()
    }
}

/// Whether this is a whole SHA-1 or SHA-256 hash.
pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The tag of a release. One with the package's name comes first, since in a monorepo a bare one may be another's.
pub fn release_tag<'a>(
    tags: impl IntoIterator<Item = &'a str>,
    ecosystem: Ecosystem,
    name: &str,
    version: &str,
) -> Option<&'a str> {
    if version.is_empty() || version.len().max(name.len()) > MAX_REF_BYTES {
        return None;
    }
    let name = fold(name);
    let without_at = name.trim_start_matches('@');
    let unscoped = name.rsplit('/').next().unwrap_or(&name);
    let names = [&name, without_at, &without_at.replace('/', "-"), unscoped];
    let version = Spellings::new(ecosystem, version);
    let rank = |tag: &str| {
        let folded = fold(tag);
        let after = |start: usize, prefix: &str| {
            folded[start..].starts_with(prefix).then(|| version.distance(&tag[start + prefix.len()..]))?
        };
        // A tag may start with the package's folder, as in `packages/name/v1.0.0`.
        let in_folder = || after(folded.rfind(&format!("/{unscoped}/"))? + 1, unscoped);
        if let Some(own) = names.iter().enumerate().find_map(|(tier, name)| Some((tier, after(0, name)?, 0))) {
            return Some(own);
        }
        let bare = |(index, prefix): (usize, &&str)| Some((names.len() + 1, after(0, prefix)?, index));
        let in_folder = in_folder().map(|distance| (names.len(), distance, 0));
        in_folder.or_else(|| BARE_PREFIXES.iter().enumerate().find_map(bare))
    };
    // Of `v1.0.0` and `1.0.0`, the first is the more usual.
    let ranked = tags.into_iter().filter_map(|tag| Some((rank(tag)?, !tag.starts_with('v'), tag)));
    ranked.min().map(|(_, _, tag)| tag)
}

/// Names are compared without regard to case and to which punctuation joins their words. This keeps the length.
fn fold(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}

/// The ways to write one version.
struct Spellings {
    /// The closest first.
    literal: [String; 3],
    python: Option<Version>,
}

impl Spellings {
    fn new(ecosystem: Ecosystem, version: &str) -> Self {
        Self {
            literal: [version.to_owned(), version.replace('.', "_"), version.replace('.', "-")],
            python: version.parse().ok().filter(|_| ecosystem == Ecosystem::Pypi),
        }
    }

    /// How far from the version itself the `rest` of a tag is, if it means that version.
    fn distance(&self, rest: &str) -> Option<usize> {
        let rest = SEPARATORS.iter().find_map(|separator| rest.strip_prefix(separator))?;
        let rest = ["v.", "v", "V", ""].iter().find_map(|mark| rest.strip_prefix(mark))?;
        if let Some(distance) = self.literal.iter().position(|spelling| spelling.eq_ignore_ascii_case(rest)) {
            return Some(distance);
        }
        let wanted = self.python.as_ref()?;
        let found: Version = rest.parse().or_else(|_| rest.replace('_', ".").parse()).ok()?;
        // `v1` equals 1.0.0, but such a tag follows the newest 1.x.
        (found == *wanted && found.release().len() > 1).then_some(self.literal.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_spelling_wins() {
        let npm = "@s/a@1.2.3 s-a-v1.2.3 a/v1.2.3 packages/a/v1.2.3 v1.2.3 1.2.3 release-1.2.3 rel_1_2_3";
        let python = "My_Pkg==1.2.0rc1 my.pkg-1.2.0-rc.1 1.2.0rc1 rel_1_2_0rc1 v1.2-rc1";
        for (ecosystem, name, version, tags) in
            [(Ecosystem::Npm, "@s/a", "1.2.3", npm), (Ecosystem::Pypi, "my-pkg", "1.2.0rc1", python)]
        {
            let tags: Vec<_> = tags.split(' ').collect();
            for best in 0..tags.len() {
                assert_eq!(release_tag(tags[best..].iter().rev().copied(), ecosystem, name, version), Some(tags[best]));
            }
        }
    }

    #[test]
    fn no_other_package_or_version_is_taken() {
        let tags = "v1 b@1.0.0 a-b-1.0.0 @t/a@1.0.0 v1.0.0-rc.1 v11.0.0 a2-1.0.0 1.0.0.post1 é1.0.0";
        for ecosystem in Ecosystem::ALL {
            assert_eq!(release_tag(tags.split(' '), ecosystem, "a", "1.0.0"), None);
        }
    }
}
