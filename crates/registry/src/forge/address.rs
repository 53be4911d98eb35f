//! Reduces an address that a publisher wrote to a forge and a path of plain names.

use std::fmt;

use url::Url;

use super::setting::{ForgeSetting, GITHUB, GITLAB, Kind};

const MAX_ADDRESS_BYTES: usize = 1024;
/// The first segments of GitHub's own pages, which look like owners.
const GITHUB_PAGES: [&str; 6] = ["sponsors", "orgs", "users", "apps", "marketplace", "topics"];
/// What ends a project's path on GitLab. Older addresses lack the `-`.
const GITLAB_PAGES: [&str; 7] = ["-", "tree", "blob", "raw", "issues", "wikis", "merge_requests"];

/// A repository on a known forge. It is displayed as its address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Repository {
    pub(super) forge_index: usize,
    forge: String,
    /// `owner/name`, with any subgroups between them.
    pub(super) path: String,
    /// It is part of the identity, so that no cache hands what a token read to a package that may not use it.
    pub(super) access: Access,
}

/// How far the forge's token goes in the requests for a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Access {
    /// There is no token.
    Anonymous,
    /// Any publisher can name any repository, and would get its lines into a report.
    Withheld,
    /// The settings list the owner. The token follows no redirect to another.
    ListedOwner,
    /// Only insiders can publish the package that names it.
    WholeForge,
}

impl Repository {
    pub fn is_token_withheld(&self) -> bool {
        self.access == Access::Withheld
    }

    /// The same repository, as a package from a private registry names it.
    pub fn for_private_package(self) -> Self {
        if self.is_token_withheld() { Self { access: Access::WholeForge, ..self } } else { self }
    }

    /// The address of its forge.
    pub fn forge(&self) -> &str {
        &self.forge
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.forge, self.path)
    }
}

pub(super) struct Address {
    pub host: String,
    /// False for SSH and git's own protocol, whose ports say nothing of the web server's.
    is_web: bool,
    port: Option<u16>,
    path: String,
}

impl Address {
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_ADDRESS_BYTES {
            return None;
        }
        let text = text.trim().split(['#', '?']).next()?;
        let url = Url::parse(&as_url(text.strip_prefix("git+").unwrap_or(text))?).ok()?;
        let host = url.host_str()?.to_ascii_lowercase();
        let is_web = matches!(url.scheme(), "http" | "https");
        // A host is repeated in messages.
        let is_plain_host = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_[]:".contains(&byte));
        (is_plain_host && (is_web || matches!(url.scheme(), "git" | "ssh"))).then(|| Self {
            host,
            is_web,
            port: url.port(),
            path: url.path().to_owned(),
        })
    }

    pub fn is_on(&self, forge: &ForgeSetting) -> bool {
        let hosts = [Some(self.host.as_str()), self.host.strip_prefix("www.")];
        hosts.contains(&forge.address.host_str()) && (!self.is_web || self.port == forge.address.port())
    }

    pub fn repository(&self, forge_index: usize, forge: &ForgeSetting) -> Option<Repository> {
        let path = self.path.strip_prefix(forge.address.path()).or((!self.is_web).then_some(&self.path))?;
        let mut names: Vec<_> = path.split('/').filter(|name| !name.is_empty()).collect();
        let end = match forge.kind {
            Kind::GitHub if GITHUB_PAGES.contains(names.first()?) => return None,
            Kind::GitHub => 2,
            Kind::GitLab => 2 + names.iter().skip(2).take_while(|name| !GITLAB_PAGES.contains(name)).count(),
        };
        let names = names.get_mut(..end)?;
        names[end - 1] = names[end - 1].strip_suffix(".git").unwrap_or(names[end - 1]);
        names.iter().all(|name| is_plain(name)).then(|| Repository {
            forge_index,
            forge: forge.address.as_str().trim_end_matches('/').to_owned(),
            path: names.join("/"),
            access: Access::Anonymous,
        })
    }
}

/// Spells out npm's shorthands and scp's `user@host:path`.
fn as_url(text: &str) -> Option<String> {
    if let Some((scheme, rest)) = text.split_once("://") {
        // npm also takes `ssh://git@host:owner/name`.
        let (authority, path) = rest.split_once('/')?;
        return Some(match authority.rsplit('@').next()?.split_once(':') {
            Some((host, owner)) if !host.starts_with('[') && owner.parse::<u16>().is_err() => {
                format!("{scheme}://{host}/{owner}/{path}")
            }
            _ => text.to_owned(),
        });
    }
    match text.split_once(':') {
        Some(("github", path)) => Some(format!("{GITHUB}{path}")),
        Some(("gitlab", path)) => Some(format!("{GITLAB}{path}")),
        Some((host, path)) => Some(format!("ssh://{host}/{path}")),
        None if text.starts_with(['.', '/', '~']) => None,
        None if text.split_once('/')?.0.contains('.') => Some(format!("https://{text}")),
        None => Some(format!("{GITHUB}{text}")),
    }
}

pub(super) fn is_plain(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        && !matches!(name, "" | "." | ".." | "-")
}

#[cfg(test)]
mod tests {
    use crate::{Registries, Settings, forge::Forges};

    fn locate(address: &str) -> Option<String> {
        let named = [super::ForgeSetting::parse("gitlab=https://example.com:8443/git").unwrap()];
        let forges = Forges::new(&Registries::new(Settings::default()), &named);
        forges.locate(address).ok().map(|repository| repository.to_string())
    }

    #[test]
    fn reads_every_usual_form() {
        let forms = "o/r github:o/r#main github.com/o/r git@github.com:o/r.git git+ssh://git@github.com:o/r.git \
            git://github.com/o/r git+https://user:secret@GitHub.com/o/r.git http://www.github.com/o/r/tree/main/a?b \
            ssh://git@github.com:22/o/r/";
        for form in forms.split(' ') {
            assert_eq!(locate(form).as_deref(), Some("https://github.com/o/r"), "{form}");
        }
        for form in ["gitlab:g/s/r", "https://gitlab.com/g/s/r/-/tree/main", "git@gitlab.com:g/s/r.git"] {
            assert_eq!(locate(form).as_deref(), Some("https://gitlab.com/g/s/r"), "{form}");
        }
        for form in ["https://example.com:8443/git/g/r", "git@example.com:g/r.git"] {
            assert_eq!(locate(form).as_deref(), Some("https://example.com:8443/git/g/r"), "{form}");
        }
    }

    #[test]
    fn refuses_all_else() {
        let forms = "../r /o/r file:///o/r ext::sh/x o https://github.com/o https://github.com/o/..git \
            https://github.com/o/r%2F.. https://github.com@example.org/o/r https://github.com.example.org/o/r \
            https://github.com:444/o/r https://github.com/sponsors/o https://example.com/git/g/r \
            https://example.com:8443/g/r bitbucket:o/r ftp://github.com/o/r";
        for form in forms.split(' ') {
            assert_eq!(locate(form), None, "{form}");
        }
    }
}
