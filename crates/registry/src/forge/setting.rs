//! Which forges there are, and where each answers.

use url::Url;

use super::address::is_plain;
use crate::{
    Error,
    http::{registry_url, take_userinfo},
};

pub(super) const GITHUB: &str = "https://github.com/";
pub(super) const GITLAB: &str = "https://gitlab.com/";
const GITHUB_API: &str = "https://api.github.com/";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    GitHub,
    GitLab,
}

/// One forge. Its addresses end in a slash.
#[derive(Clone)]
pub struct ForgeSetting {
    pub(super) kind: Kind,
    /// What packages call it.
    pub(super) address: Url,
    /// Where it is asked, which is the same unless a mirror stands in for it.
    pub(super) server: Url,
    pub(super) api: Url,
    pub(super) token_variable: Option<String>,
    /// Whose repositories the token may read for any package, in lower case.
    owners: Vec<String>,
}

impl ForgeSetting {
    /// Reads `KIND=URL[;via=URL][;token=VARIABLE][;owner=NAME]...`. An error never repeats the text, which may hold a
    /// misplaced token.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let malformed = || {
            Error::Settings(
                "--forge is not of the form github|gitlab=URL[;via=URL][;token=VARIABLE][;owner=NAME]...".into(),
            )
        };
        let mut parts = text.split(';').map(|part| part.trim().split_once('='));
        let (kind, address) = match parts.next().flatten() {
            Some(("github", address)) => (Kind::GitHub, forge_url(address)?),
            Some(("gitlab", address)) => (Kind::GitLab, forge_url(address)?),
            _ => return Err(malformed()),
        };
        let (mut server, mut token_variable) = (address.clone(), None);
        let mut owners = Vec::new();
        for part in parts {
            match part {
                Some(("via", url)) => server = forge_url(url)?,
                Some(("owner", name)) if name.split('/').all(is_plain) => owners.push(name.to_ascii_lowercase()),
                Some(("token", name)) if is_variable_name(name) => token_variable = Some(name.to_owned()),
                Some(("token", _)) => {
                    return Err(Error::Settings("`token=` in --forge takes a variable's name, in capitals".into()));
                }
                _ => return Err(malformed()),
            }
        }
        if !owners.is_empty() && token_variable.is_none() {
            return Err(Error::Settings("`owner=` in --forge has no effect without `token=`".into()));
        }
        let api = match kind {
            Kind::GitHub if server.as_str() == GITHUB => forge_url(GITHUB_API)?,
            Kind::GitHub => super::below(&server, "api/v3/"),
            Kind::GitLab => super::below(&server, "api/v4/"),
        };
        Ok(Self { kind, address, server, api, token_variable, owners })
    }

    /// `path` is a repository's. An owner on GitLab may be a subgroup.
    pub(super) fn lists_owner_of(&self, path: &str) -> bool {
        let path = path.to_ascii_lowercase();
        self.owners.iter().any(|owner| path.strip_prefix(owner).is_some_and(|rest| rest.starts_with('/')))
    }

    pub(super) fn defaults() -> [Self; 2] {
        [format!("github={GITHUB};token=SHIPDIFF_GITHUB_TOKEN"), format!("gitlab={GITLAB};token=SHIPDIFF_GITLAB_TOKEN")]
            .map(|text| Self::parse(&text).expect("the default forges are well-formed"))
    }
}

fn forge_url(text: &str) -> Result<Url, Error> {
    let mut url = registry_url(text, "an address in --forge")?;
    match take_userinfo(&mut url) {
        Some(_) => Err(Error::Settings("an address in --forge holds credentials: use `;token=VARIABLE`".into())),
        None => Ok(url),
    }
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}
