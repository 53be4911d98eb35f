//! Where an entry's files come from.

use std::{fmt, sync::LazyLock};

use regex::Regex;

use crate::Commit;

const MAX_NAMED_DEPENDENCIES: usize = 5;

static SECRET_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)([?&][\w-]*(?:token|key|secret|pass|sig|auth|cred)[\w-]*=)[^&#\s]+|(--proxy[ =]+)\S*@\S*")
        .expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// With the addresses of the archives or the indexes, separated by blanks, if the lockfile gives any.
    Registry(Option<String>),
    /// The registry that pnpm's settings know by this name.
    NamedRegistry(String),
    Git(Commit),
    /// An archive at an address or a path, which the installer holds to the entry's hashes if it has any.
    Archive(String),
    /// A folder that is not the project's own, by its path from the lockfile.
    Folder(String),
    /// Any other place that is no registry, such as a branch.
    Elsewhere(String),
    /// No package, but the address of an index that a requirements file adds.
    Index(String),
    /// No package, but a file of the project that is included and could not be read. It may have changed unseen.
    Unread(String),
    /// A requirement that pins no version, an option, or anything that is not understood.
    Unreviewable(String),
    /// No package, but the lockfile as a whole.
    Fault(Fault),
}

/// Why a lockfile does not say what will be installed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// With the cause.
    Unreadable(String),
    /// It pins nothing, or is deleted, while a manifest has dependencies.
    Empty { manifest: String, is_deleted: bool },
    /// With the dependencies that it does not lock.
    OutOfDate { manifest: String, missing: Vec<String> },
}

impl Source {
    pub fn is_registry(&self) -> bool {
        matches!(self, Self::Registry(_) | Self::NamedRegistry(_))
    }

    /// Whether it is understood, and is code from outside the registry.
    pub fn is_foreign(&self) -> bool {
        matches!(self, Self::Git(_) | Self::Archive(_) | Self::Folder(_) | Self::Elsewhere(_) | Self::Index(_))
    }

    /// Why there is no release to review.
    pub fn obstacle(&self) -> String {
        match self {
            Self::Index(_) => format!("`{self}` is not an index that the settings name"),
            Self::Unread(_) => format!("an included file was not read, and may have changed: {self}"),
            Self::Fault(Fault::Unreadable(cause)) => {
                format!(
                    "it cannot be read: {cause}. If it is no lockfile of this project, list it under `ignore` in the policy"
                )
            }
            Self::Fault(Fault::Empty { manifest, is_deleted: true }) => {
                format!(
                    "the lockfile is deleted while {manifest} has dependencies, so nothing says what gets installed"
                )
            }
            Self::Fault(Fault::Empty { manifest, is_deleted: false }) => {
                format!("the lockfile is empty while {manifest} has dependencies; did the step that writes it fail?")
            }
            Self::Fault(Fault::OutOfDate { manifest, missing }) => {
                let (named, rest) = missing.split_at(missing.len().min(MAX_NAMED_DEPENDENCIES));
                let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
                let wanted = without_credentials(&named.join(", "));
                format!("the lockfile is out of date: {manifest} asks for {wanted}{more}, which it does not lock")
            }
            _ => format!("`{self}` is not one release of a registry, so it was not reviewed"),
        }
    }
}

/// Without any password that an address holds.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry(None) => f.write_str("the registry"),
            Self::NamedRegistry(name) => write!(f, "the registry `{name}`"),
            Self::Git(commit) => commit.fmt(f),
            Self::Fault(Fault::Unreadable(_)) => f.write_str("(unreadable)"),
            Self::Fault(Fault::Empty { is_deleted: true, .. }) => f.write_str("(deleted)"),
            Self::Fault(Fault::Empty { is_deleted: false, .. }) => f.write_str("(empty)"),
            Self::Fault(Fault::OutOfDate { .. }) => f.write_str("(out of date)"),
            Self::Registry(Some(text))
            | Self::Archive(text)
            | Self::Folder(text)
            | Self::Elsewhere(text)
            | Self::Index(text)
            | Self::Unread(text)
            | Self::Unreviewable(text) => f.write_str(&without_credentials(text)),
        }
    }
}

/// Addresses stand inside other text here, and may hold `${VAR}`, so a URL parser would miss some.
pub(crate) fn without_credentials(text: &str) -> String {
    let mut parts = text.split("://");
    let mut shown = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        shown.push_str("://");
        let authority = part.split(['/', '?', '#', '\\', ' ']).next().unwrap_or_default();
        let word = part.split(' ').next().unwrap_or_default();
        let is_no_port = |(_, port): (&str, &str)| !port.bytes().all(|byte| byte.is_ascii_digit() || byte == b']');
        match (authority.rfind('@'), word.find('@')) {
            (Some(at), _) => shown.push_str(&part[at + 1..]),
            // The password has one of the marks that end a host, so installers disagree on which host this is.
            (None, Some(at)) if authority.rsplit_once(':').is_some_and(is_no_port) => {
                shown.extend(["***", &part[at..]]);
            }
            _ => shown.push_str(part),
        }
    }
    SECRET_VALUE.replace_all(&shown, "$1$2***").into_owned()
}

#[cfg(test)]
mod tests {
    use super::without_credentials;

    #[test]
    fn an_address_loses_its_secrets_and_keeps_its_host() {
        for (written, shown) in [
            ("-i https://u:p@w@example.com/a@b", "-i https://example.com/a@b"),
            ("https://other.example.com?@example.com/", "https://other.example.com?@example.com/"),
            ("https://example.com:8443/@s/a", "https://example.com:8443/@s/a"),
            ("https://u:pa/s#s@example.com/a", "https://***@example.com/a"),
            ("https://example.com/a?v=1&api_token=abc#egg=a", "https://example.com/a?v=1&api_token=***#egg=a"),
            ("--proxy u:pass@example.com:80", "--proxy ***"),
        ] {
            assert_eq!(without_credentials(written), shown);
        }
    }
}
