//! Where alerts go. A receiver has a name, and any number of watches share it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use shipdiff_base::{
    error::{Error, Result},
    secret::random,
};
use shipdiff_registry::Digest;
use url::Url;
use utoipa::ToSchema;

const MAX_NAME_CHARS: usize = 80;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReceiverKind {
    Webhook,
    Slack,
    Discord,
}

impl ReceiverKind {
    pub const ALL: [Self; 3] = [Self::Webhook, Self::Slack, Self::Discord];

    pub fn title(self) -> &'static str {
        match self {
            Self::Webhook => "Webhook",
            Self::Slack => "Slack",
            Self::Discord => "Discord",
        }
    }
}

impl std::fmt::Display for ReceiverKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// It has no `Debug`, because its address and its secret are never shown.
#[derive(Clone, PartialEq)]
pub struct Receiver {
    pub id: String,
    pub name: String,
    pub kind: ReceiverKind,
    pub url: Url,
    pub secret: Option<String>,
    /// Set once it has answered that it is gone.
    pub disabled: bool,
}

#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewReceiver {
    /// The default is its kind and a number.
    pub name: Option<String>,
    pub kind: ReceiverKind,
    pub url: String,
    /// For a webhook: `whsec_` and the base64 of 24 to 64 bytes. Without it one is made, and shown once.
    pub secret: Option<String>,
}

/// What is left out keeps its value.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReceiverChanges {
    pub name: Option<String>,
    pub kind: Option<ReceiverKind>,
    /// A new address also enables it.
    pub url: Option<String>,
    /// It replaces the secrets of all its watches.
    pub secret: Option<String>,
    /// Makes a new secret, which is shown once.
    #[serde(default)]
    pub new_secret: bool,
    /// The alerts of a disabled receiver are held.
    pub disabled: Option<bool>,
}

/// One of a watch's receivers, as anyone may see it.
#[derive(Serialize, ToSchema)]
#[schema(as = Receiver)]
pub struct ShownReceiver {
    pub id: String,
    pub name: String,
    pub kind: ReceiverKind,
    pub disabled: bool,
}

/// A receiver and its use, as anyone may see them.
#[derive(Serialize, ToSchema)]
pub struct ReceiverStatus {
    pub id: String,
    pub name: String,
    pub kind: ReceiverKind,
    pub disabled: bool,
    /// How many watches send to it.
    pub watches: i64,
    /// How many of them sign with a secret of their own.
    pub own_secrets: i64,
    /// For how many of them an older release disabled it.
    pub disabled_watches: i64,
    /// How many of its alerts have failed or are held.
    pub undelivered: i64,
}

/// What came of adding or changing a receiver.
#[derive(Serialize, ToSchema)]
pub struct SavedReceiver {
    #[serde(flatten)]
    pub receiver: ReceiverStatus,
    /// False if it was like this already.
    pub changed: bool,
    /// How many undelivered alerts are being sent again.
    pub resent: usize,
    /// Shown only here.
    pub generated_secret: Option<String>,
}

impl NewReceiver {
    /// The store gives it its id, and a name and a secret where it lacks them.
    pub fn checked(&self) -> Result<Receiver> {
        Ok(Receiver {
            id: String::new(),
            name: self.name.as_deref().map(checked_name).transpose()?.unwrap_or_default(),
            kind: self.kind,
            url: checked_url(&self.url)?,
            secret: self.secret.as_deref().map(checked_secret).transpose()?,
            disabled: false,
        })
    }
}

impl Receiver {
    /// The id of the first receiver with this address.
    pub fn address_id(&self) -> String {
        Digest::of(self.url.as_str().as_bytes()).hex()[..12].to_owned()
    }

    pub fn has_destination_of(&self, other: &Self) -> bool {
        self.kind == other.kind && self.url == other.url
    }

    /// Makes up a secret if it needs one and has none, and gives it.
    pub fn ensure_secret(&mut self) -> Result<Option<String>> {
        if self.kind != ReceiverKind::Webhook || self.secret.is_some() {
            return Ok(None);
        }
        self.secret = Some(format!("whsec_{}", BASE64_STANDARD.encode(random::<32>()?)));
        Ok(self.secret.clone())
    }

    /// Checks and makes the changes. Gives the secret that it had to make up.
    pub fn change(&mut self, changes: &ReceiverChanges) -> Result<Option<String>> {
        if let Some(name) = &changes.name {
            self.name = checked_name(name)?;
        }
        if let Some(url) = &changes.url {
            self.url = checked_url(url)?;
        }
        self.kind = changes.kind.unwrap_or(self.kind);
        if changes.secret.is_some() && changes.new_secret {
            return Err(Error::bad_request("either give a secret or have one made, not both"));
        }
        if changes.sets_secret() {
            if self.kind != ReceiverKind::Webhook {
                return Err(Error::bad_request(format!("a {} receiver has no secret", self.kind.title())));
            }
            self.secret = changes.secret.as_deref().map(checked_secret).transpose()?;
        }
        self.disabled = changes.disabled.unwrap_or(self.disabled && changes.url.is_none());
        self.ensure_secret()
    }

    pub fn shown(&self) -> ShownReceiver {
        ShownReceiver { id: self.id.clone(), name: self.name.clone(), kind: self.kind, disabled: self.disabled }
    }
}

impl ReceiverChanges {
    pub fn sets_secret(&self) -> bool {
        self.secret.is_some() || self.new_secret
    }

    pub fn enables(&self) -> bool {
        self.disabled.map_or(self.url.is_some(), |disabled| !disabled)
    }
}

fn checked_name(name: &str) -> Result<String> {
    let name = name.trim();
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) {
        return Err(Error::bad_request(format!("a receiver's name is one line of 1 to {MAX_NAME_CHARS} characters")));
    }
    if name.contains("://") {
        return Err(Error::bad_request("a receiver's name is shown to every reader, so it must not be an address"));
    }
    Ok(name.to_owned())
}

fn checked_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::bad_request("the receiver's address is not an http or https address"))
}

fn checked_secret(secret: &str) -> Result<String> {
    let secret = secret.trim();
    let key = secret.strip_prefix("whsec_").and_then(|key| BASE64_STANDARD.decode(key).ok());
    if key.is_none_or(|key| !(24..=64).contains(&key.len())) {
        return Err(Error::bad_request("the secret must be `whsec_` and the base64 of 24 to 64 bytes"));
    }
    Ok(secret.to_owned())
}
