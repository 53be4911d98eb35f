//! How a release got into npm's registry.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The safeguards that the registry records beside a publisher's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Publishing {
    /// Whether it was staged, and then approved by a person.
    pub is_approved: bool,
    /// The id of the configuration that let a CI job publish it without a token.
    pub trusted_publisher: Option<String>,
}

impl Publishing {
    /// Reads a version's `_npmUser`. `None` if there is none, as on some mirrors.
    pub fn from_npm_user(user: &Value) -> Option<Self> {
        if !user.is_object() {
            return None;
        }
        let trusted = &user["trustedPublisher"];
        Some(Self {
            is_approved: !matches!(user["approver"], Value::Null | Value::Bool(false)),
            trusted_publisher: trusted["oidcConfigId"].as_str().or(trusted["id"].as_str()).map(str::to_owned),
        })
    }
}
