//! Gets a repository's refs and archives from GitHub and GitLab.
//!
//! A publisher's address only picks a configured forge and a path of plain names. Every request is built here.

mod address;
mod refs;
mod setting;

use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;
use shipdiff_archive::{ByteSize, Limit};
use url::Url;

pub use self::{
    address::Repository,
    refs::{Refs, is_commit_id, release_tag},
    setting::ForgeSetting,
};
use self::{
    address::{Access, Address},
    setting::Kind,
};
use crate::{
    Ambient, Error, Registries,
    http::{Client, Credentials, Network, Prefix, Request, basic, off_thread},
    settings::variable,
};

const MAX_REFS_SIZE: ByteSize = ByteSize(64 << 20);
/// GitHub's answer holds a patch too.
const MAX_HISTORY_SIZE: ByteSize = ByteSize(32 << 20);

/// Why a forge gives nothing. No variant holds a token.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ForgeError {
    #[error("the address of its repository is not one of a repository on a forge")]
    BadAddress,
    #[error("its repository is on {0}, which is not a known forge (--forge names one)")]
    UnknownForge(String),
    #[error("{0} is missing or private")]
    NotFound(String),
    #[error("{repository} is missing or private: the forge answered {status}{}", if *sent_token { ", and does not accept the token for it" } else { ", and was sent no token" })]
    Denied { repository: String, status: u16, sent_token: bool },
    #[error(
        "{0} is missing or private, and the forge's token is only for packages from a private registry and for the \
         owners that --forge lists with `;owner=`"
    )]
    TokenWithheld(String),
    #[error("the rate limit of {forge} is reached, and it asks to wait {} s", wait.as_secs().max(1))]
    RateLimited { forge: String, wait: Duration },
    #[error("the archive of {repository} is over the limit of {limit} (--max-packed raises it)")]
    TooLarge { repository: String, limit: Limit },
    #[error("{forge} cannot be reached: {cause}")]
    Unreachable { forge: String, cause: Box<Error> },
    /// Another repository's request found it unreachable, and that one's address is not for this reader.
    #[error("{0} could not be reached a moment ago, and is left alone for five minutes")]
    Paused(String),
    #[error("{repository} cannot be downloaded: {cause}")]
    Failed { repository: String, cause: Box<Error> },
}

impl ForgeError {
    /// Whether the forge is at fault, so that it says nothing of the repository.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::RateLimited { .. } | Self::Unreachable { .. } | Self::Paused(_) | Self::Failed { .. })
    }
}

/// The forges that may be contacted. Making this contacts none.
pub struct Forges {
    forges: Vec<Forge>,
    max_packed: ByteSize,
}

struct Forge {
    setting: ForgeSetting,
    /// Without credentials.
    client: Client,
    token: Option<String>,
}

impl Forge {
    fn access_to(&self, repository: &Repository) -> Access {
        match &self.token {
            None => Access::Anonymous,
            Some(_) if self.setting.lists_owner_of(&repository.path) => Access::ListedOwner,
            Some(_) => Access::Withheld,
        }
    }

    fn token_for(&self, repository: &Repository) -> Option<&str> {
        match repository.access {
            Access::Anonymous | Access::Withheld => None,
            Access::ListedOwner | Access::WholeForge => self.token.as_deref(),
        }
    }

    /// Where the API has a repository.
    fn api_address(&self, repository: &Repository) -> Url {
        let path = match self.setting.kind {
            Kind::GitHub => format!("repos/{}/", repository.path),
            Kind::GitLab => format!("projects/{}/", repository.path.replace('/', "%2F")),
        };
        below(&self.setting.api, &path)
    }

    /// git's own protocol takes a token as a password.
    fn git_client(&self, repository: &Repository) -> Result<Client, ForgeError> {
        let user = if self.setting.kind == Kind::GitHub { "x-access-token" } else { "oauth2" };
        let authorization = self.token_for(repository).map(|token| basic(user.as_bytes(), token.as_bytes()));
        let (owner, _) = repository.path.rsplit_once('/').unwrap_or_default();
        self.client_with(authorization, &below(&self.setting.server, owner), repository)
    }

    fn api_client(&self, repository: &Repository) -> Result<Client, ForgeError> {
        let authorization = self.token_for(repository).map(|token| format!("Bearer {token}"));
        self.client_with(authorization, &self.api_address(repository), repository)
    }

    /// For a listed owner, `authorization` is sent only below `home`: a repository that has moved redirects, maybe to
    /// an owner that is not listed.
    fn client_with(
        &self,
        authorization: Option<String>,
        home: &Url,
        repository: &Repository,
    ) -> Result<Client, ForgeError> {
        let mut credentials = Credentials::default();
        if let Some(authorization) = authorization {
            let prefix =
                if repository.access == Access::WholeForge { Prefix::origin_of(home) } else { Prefix::of(home) };
            credentials.add(prefix, &authorization).map_err(|error| explain(error, repository))?;
        }
        Ok(self.client.with_credentials(credentials))
    }
}

impl Forges {
    /// `named` come before the default forges, and so replace one of the same address.
    pub fn new(registries: &Registries, named: &[ForgeSetting]) -> Self {
        let settings = registries.settings();
        let mut forges = Vec::new();
        for (index, setting) in named.iter().cloned().chain(ForgeSetting::defaults()).enumerate() {
            // Only the user can vouch for a private address.
            let trusted = (index < named.len()).then_some(&setting.server);
            let client = Client::new(settings, trusted.into_iter(), Network::default()).for_forge();
            let token_variable = setting.token_variable.as_deref().filter(|_| settings.ambient != Ambient::Ignore);
            let token = token_variable.and_then(variable).map(|token| token.trim().to_owned());
            forges.push(Forge { setting, client, token });
        }
        Self { forges, max_packed: settings.limits.packed }
    }

    /// Reads an address in any of the forms that manifests use. The token is for listed owners alone, until
    /// [`Repository::for_private_package`] says otherwise.
    pub fn locate(&self, address: &str) -> Result<Repository, ForgeError> {
        let address = Address::parse(address).ok_or(ForgeError::BadAddress)?;
        let mut error = ForgeError::UnknownForge(address.host.clone());
        for (index, forge) in self.forges.iter().enumerate() {
            if address.is_on(&forge.setting) {
                match address.repository(index, &forge.setting) {
                    Some(mut repository) => {
                        repository.access = forge.access_to(&repository);
                        return Ok(repository);
                    }
                    None => error = ForgeError::BadAddress,
                }
            }
        }
        Err(error)
    }

    /// One request gives every tag with its commit, and counts against no API's quota.
    pub async fn refs(&self, repository: &Repository) -> Result<Refs, ForgeError> {
        let forge = &self.forges[repository.forge_index];
        let mut url = below(&forge.setting.server, &format!("{}.git/info/refs", repository.path));
        url.set_query(Some("service=git-upload-pack"));
        let reply = forge.git_client(repository)?.get(&request(url, Some("*/*"), MAX_REFS_SIZE)).await;
        let reply = reply.map_err(|error| match explain(error, repository) {
            ForgeError::NotFound(_) | ForgeError::Denied { .. } if repository.is_token_withheld() => {
                ForgeError::TokenWithheld(repository.to_string())
            }
            error => error,
        })?;
        let parse = move || Refs::parse(&reply.decoded()?).ok_or_else(|| reply.unreadable("it is no list of git refs"));
        off_thread(parse).await.map_err(|error| explain(error, repository))
    }

    /// Whether a commit is in the repository's own history. A forge also serves those of forks and pull requests under
    /// its address, and anyone can make one. `None` if the forge does not tell.
    ///
    /// GitHub is asked only about the default branch, whose commit is `head`.
    pub async fn has_in_history(&self, repository: &Repository, head: &str, commit: &str) -> Option<bool> {
        if !is_commit_id(head) || !is_commit_id(commit) {
            return None;
        }
        let forge = &self.forges[repository.forge_index];
        let path = match forge.setting.kind {
            Kind::GitHub => format!("compare/{head}...{commit}"),
            Kind::GitLab => format!("repository/commits/{commit}/refs"),
        };
        let mut url = below(&forge.api_address(repository), &path);
        url.set_query(Some("per_page=1"));
        let client = forge.api_client(repository).ok()?;
        let reply = client.get(&request(url, Some("application/json"), MAX_HISTORY_SIZE)).await.ok()?;
        let json: Value = off_thread(move || serde_json::from_slice(&reply.decoded().ok()?).ok()).await?;
        match forge.setting.kind {
            Kind::GitHub => Some(matches!(json["status"].as_str()?, "behind" | "identical")),
            Kind::GitLab => Some(!json.as_array()?.is_empty()),
        }
    }

    /// The tree at `commit`, which is a whole or shortened hash, as a gzipped tar with one top folder.
    pub async fn archive(&self, repository: &Repository, commit: &str) -> Result<Bytes, ForgeError> {
        if !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(ForgeError::BadAddress);
        }
        let (forge, path) = (&self.forges[repository.forge_index], &repository.path);
        let project = forge.api_address(repository);
        let url = match forge.setting.kind {
            // Without a token, GitHub's API allows only 60 requests an hour.
            Kind::GitHub if forge.token_for(repository).is_none() => {
                below(&forge.setting.server, &format!("{path}/archive/{commit}.tar.gz"))
            }
            Kind::GitHub => below(&project, &format!("tarball/{commit}")),
            Kind::GitLab => {
                let mut url = below(&project, "repository/archive.tar.gz");
                url.set_query(Some(&format!("sha={commit}")));
                url
            }
        };
        match forge.api_client(repository)?.get(&request(url, None, self.max_packed)).await {
            Ok(reply) => Ok(reply.body),
            Err(Error::TooLarge { limit, .. }) => {
                Err(ForgeError::TooLarge { repository: repository.to_string(), limit: Limit::Packed(limit) })
            }
            Err(error) => Err(explain(error, repository)),
        }
    }
}

fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path()));
    url
}

fn request(url: Url, accept: Option<&'static str>, limit: ByteSize) -> Request<'static> {
    Request { url, home: "", accept, known: None, body: None, limit, progress: &|_, _| {} }
}

fn explain(error: Error, repository: &Repository) -> ForgeError {
    let (forge, repository) = (repository.forge().to_owned(), repository.to_string());
    match error {
        _ if error.is_not_found() => ForgeError::NotFound(repository),
        Error::Denied { status, sent_credentials, .. } => {
            ForgeError::Denied { repository, status, sent_token: sent_credentials }
        }
        Error::RateLimited { retry_after, .. } => {
            ForgeError::RateLimited { forge, wait: retry_after.unwrap_or_default() }
        }
        Error::Network { .. } | Error::Stalled { .. } => ForgeError::Unreachable { forge, cause: error.into() },
        _ => ForgeError::Failed { repository, cause: error.into() },
    }
}
