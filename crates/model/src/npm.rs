//! npm's package names and dependency specs.

use crate::NameError;

/// The endings of the archives that npm installs.
pub const ARCHIVE_SUFFIXES: &[&str] = &[".tgz", ".tar.gz", ".tar"];

/// The scripts that npm runs when it installs a package from a registry.
pub const INSTALL_HOOKS: [&str; 3] = ["preinstall", "install", "postinstall"];

const MAX_NAME_BYTES: usize = 214;

/// The name as the registry knows it, which is as it is written.
///
/// Old names hold capitals and marks that new ones may not, so this refuses only what cannot be in an address.
pub fn parse_name(name: &str) -> Result<String, NameError> {
    let parts = match name.strip_prefix('@') {
        Some(scoped) => {
            let (scope, bare) = scoped.split_once('/').ok_or(NameError::ScopeOnly)?;
            vec![scope, bare]
        }
        None => vec![name],
    };
    let has_unusable_part = parts.iter().any(|part| matches!(*part, "" | "." | ".."));
    if has_unusable_part || name.len() > MAX_NAME_BYTES || name.starts_with(['.', '_']) || name == "-" {
        return Err(NameError::NpmShape);
    }
    if !parts.concat().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~'!()*".contains(&byte)) {
        return Err(NameError::NpmCharacter);
    }
    Ok(name.to_owned())
}

/// Splits `name@rest`, where the name may have a scope.
pub fn split_name(text: &str) -> Option<(&str, &str)> {
    let (at, _) = text.match_indices('@').find(|(at, _)| *at > 0)?;
    Some((&text[..at], &text[at + 1..]))
}

/// The last name in a path of packages, such as `a/@scope/b`.
pub fn last_name(path: &str) -> &str {
    let start = path.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1);
    if path[start..].starts_with('@') { &path[start..] } else { path.rsplit('/').next().unwrap_or(path) }
}

/// `npm:name@spec`, which installs a package under another name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alias<'a> {
    /// The package's real name.
    pub name: &'a str,
    /// Empty if any version will do.
    pub spec: &'a str,
}

impl<'a> Alias<'a> {
    /// `None` if the text is another kind of spec.
    pub fn parse(text: &'a str) -> Option<Self> {
        let target = text.strip_prefix("npm:")?;
        let (name, spec) = split_name(target).unwrap_or((target, ""));
        Some(Self { name, spec })
    }
}

/// One entry of a manifest's `dependencies`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency<'a> {
    /// The package's real name, which for an alias is not the entry's key.
    pub name: &'a str,
    pub source: Source<'a>,
}

/// Where a dependency comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source<'a> {
    /// The registry, by a version, a range or a tag.
    Registry(&'a str),
    /// `workspace:`, another package of the same monorepo.
    Workspace,
    /// `catalog:`, a range that the monorepo states elsewhere.
    Catalog,
    /// git, a URL or a file.
    Elsewhere,
}

impl<'a> Dependency<'a> {
    /// Follows npm-package-arg: whatever is not a range, a tag or an alias is fetched from somewhere else.
    pub fn parse(key: &'a str, spec: &'a str) -> Self {
        let spec = spec.trim();
        match Alias::parse(spec) {
            Some(alias) => Self { name: alias.name, source: Source::parse(alias.spec) },
            None => Self { name: key, source: Source::parse(spec) },
        }
    }

    /// The version that the range starts with, if all three of its numbers are given.
    pub fn lowest_version(&self) -> Option<&'a str> {
        let Source::Registry(range) = self.source else { return None };
        let version = range.trim_start_matches(['^', '~', '=', '>', 'v', ' ']).split([' ', '|']).next()?;
        let numbers = version.splitn(3, '.').filter(|part| part.starts_with(|c: char| c.is_ascii_digit()));
        (numbers.count() == 3).then_some(version)
    }
}

impl<'a> Source<'a> {
    fn parse(spec: &'a str) -> Self {
        if spec.starts_with("workspace:") {
            Self::Workspace
        } else if spec.starts_with("catalog:") {
            Self::Catalog
        } else if spec.starts_with('.') || spec.contains([':', '/', '\\']) || is_archive_name(spec) {
            Self::Elsewhere
        } else {
            Self::Registry(spec)
        }
    }
}

fn is_archive_name(spec: &str) -> bool {
    let lowercase = spec.to_ascii_lowercase();
    ARCHIVE_SUFFIXES.iter().any(|suffix| lowercase.ends_with(suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_their_spelling_and_cannot_change_an_address() {
        for name in ["JSONStream", "@s/n", "a(b)!"] {
            assert_eq!(parse_name(name).as_deref(), Ok(name));
        }
        assert_eq!(parse_name("@s"), Err(NameError::ScopeOnly));
        for name in ["", "..", "@s/..", "_a", "-", &"a".repeat(215)] {
            assert_eq!(parse_name(name), Err(NameError::NpmShape), "{name}");
        }
        for name in ["a/b", "@s/a/b", "a?b", "a%2fb"] {
            assert_eq!(parse_name(name), Err(NameError::NpmCharacter), "{name}");
        }
    }

    #[test]
    fn tells_where_a_dependency_comes_from() {
        for (spec, name, source) in [
            (" ^1.2.3 ", "key", Source::Registry("^1.2.3")),
            ("latest", "key", Source::Registry("latest")),
            ("npm:@s/n@~1", "@s/n", Source::Registry("~1")),
            ("npm:@s/n", "@s/n", Source::Registry("")),
            ("npm:n@https://example.com/n@1.0.0", "n", Source::Elsewhere),
            ("workspace:*", "key", Source::Workspace),
            ("catalog:", "key", Source::Catalog),
            ("user/repo#main", "key", Source::Elsewhere),
            ("git+ssh://git@example.com/n", "key", Source::Elsewhere),
            ("..", "key", Source::Elsewhere),
            ("n.TGZ", "key", Source::Elsewhere),
        ] {
            assert_eq!(Dependency::parse("key", spec), Dependency { name, source }, "{spec}");
        }
    }

    #[test]
    fn the_lowest_version_is_a_whole_one() {
        let lowest = |spec| Dependency::parse("key", spec).lowest_version();
        assert_eq!(lowest(">= 1.2.3-rc.1 <2"), Some("1.2.3-rc.1"));
        assert_eq!(lowest("npm:n@^1.0.0||^2.0.0"), Some("1.0.0"));
        assert_eq!(["1.x", "<2.0.0", "next", "1.0.0.tgz"].map(lowest), [None; 4]);
    }
}
