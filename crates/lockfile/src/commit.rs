//! A repository and its commit, however a lockfile spells them.

use std::fmt;

use url::Url;

use crate::value::is_among;

/// npm clones an address on these hosts, and checks no hash of a clone.
pub const GIT_HOSTS: &str = "github.com gist.github.com gitlab.com bitbucket.org git.sr.ht";
const SHORTHANDS: [(&str, &str); 3] =
    [("github:", "github.com"), ("gitlab:", "gitlab.com"), ("bitbucket:", "bitbucket.org")];

/// git checks a commit's contents against its id, so the transport, the user and the port play no part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Commit {
    /// As `host/path`.
    pub repository: String,
    pub id: String,
}

impl Commit {
    /// `None` unless `id` is whole. A part of one could also be the name of a branch.
    pub(crate) fn new(address: &str, id: &str) -> Option<Self> {
        if !matches!(id.len(), 40 | 64) || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        Some(Self { repository: repository(address)?, id: id.to_ascii_lowercase() })
    }

    /// What an npm installer clones, or downloads from a forge in place of a clone.
    pub(crate) fn of_npm_spec(spec: &str) -> Option<Self> {
        let Some((address, id)) = spec.split_once('#') else { return Self::of_forge_archive(spec) };
        let commit = Self::new(address, id)?;
        // From any other host, a plain web address is a download, whatever follows its `#`.
        let host = commit.repository.split('/').next().unwrap_or_default();
        let is_hosted = is_among(host, GIT_HOSTS) && commit.repository.matches('/').count() <= 2;
        (!address.starts_with("http") || is_hosted).then_some(commit)
    }

    fn of_forge_archive(address: &str) -> Option<Self> {
        let parts: Vec<_> = address.strip_prefix("https://")?.split('/').collect();
        match parts[..] {
            ["codeload.github.com", owner, name, "tar.gz", id] => Self::new(&format!("github:{owner}/{name}"), id),
            ["bitbucket.org", owner, name, "get", file] => {
                Self::new(&format!("bitbucket:{owner}/{name}"), file.strip_suffix(".tar.gz")?)
            }
            ["gitlab.com", owner, name, "-", "archive", id, file] if file == format!("{name}-{id}.tar.gz") => {
                Self::new(&format!("gitlab:{owner}/{name}"), id)
            }
            ["gitlab.com", "api", "v4", "projects", project, "repository", file] => {
                let id = file.strip_prefix("archive.tar.gz?sha=")?;
                Self::new(&format!("gitlab:{}", project.replace("%2F", "/")), id)
            }
            _ => None,
        }
    }

    /// pip's `git+URL@COMMIT`, without what follows a `#`.
    pub(crate) fn of_pip_url(url: &str) -> Option<Self> {
        let (address, id) = url.strip_prefix("git+")?.rsplit_once('@')?;
        Self::new(address, id)
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "git {}#{}", self.repository, self.id)
    }
}

fn repository(address: &str) -> Option<String> {
    let address = address.strip_prefix("git+").unwrap_or(address);
    let shorthand = SHORTHANDS.iter().find_map(|(prefix, host)| Some((host, address.strip_prefix(prefix)?)));
    let url = match shorthand {
        Some((host, path)) => Url::parse(&format!("https://{host}/{path}")).ok()?,
        // ssh also takes a colon in place of the first slash.
        None => Url::parse(address).ok().filter(Url::has_host).or_else(|| {
            let (host, path) = address.strip_prefix("ssh://").unwrap_or(address).split_once(':')?;
            Url::parse(&format!("ssh://{host}/{path}")).ok().filter(|_| host.contains('@'))
        })?,
    };
    let is_plain = url.query().is_none() && url.fragment().is_none() && !address.contains(char::is_whitespace);
    if !is_plain || !is_among(url.scheme(), "https http ssh git") {
        return None;
    }
    let path = url.path().trim_matches('/').trim_end_matches(".git");
    Some(format!("{}/{path}", url.host_str()?).to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::Commit;

    #[test]
    fn every_transport_gives_one_commit() {
        let id = "a".repeat(40);
        let read = |spec: &str| Commit::of_npm_spec(&spec.replace("ID", &id)).map(|commit| commit.repository);
        for spec in [
            "git+ssh://git@github.com/Team/tool.git#ID",
            "git+ssh://git@github.com:team/tool.git#ID",
            "git@github.com:team/tool.git#ID",
            "git+https://user:secret@github.com/team/tool/#ID",
            "git://github.com/team/tool#ID",
            "https://github.com/team/tool#ID",
            "github:team/tool#ID",
            "https://codeload.github.com/team/tool/tar.gz/ID",
        ] {
            assert_eq!(read(spec).as_deref(), Some("github.com/team/tool"), "{spec}");
        }
        for spec in [
            "github:team/tool#main",
            "github:team/tool#aaaaaaa",
            "https://example.com/team/tool.git#ID",
            "https://github.com/team/tool/releases/download/1/a.tgz#ID",
            "git+file:///tool#ID",
            "ext::sh -c a@b#ID",
        ] {
            assert_eq!(read(spec), None, "{spec}");
        }
    }
}
