//! Reads addresses. A scoped name may take one segment or two, which a router's patterns cannot express.

use std::str::FromStr;

use axum::http::Uri;
use percent_encoding::percent_decode_str;
use shipdiff_diff::{Options, Whitespace};
use shipdiff_registry::{Digest, PackageId, Wanted};
use shipdiff_review::ViewKind;

use super::caching::CachePolicy;
use crate::{
    comparison::Summary,
    error::{Error, Result},
    service::{Request, Target},
};

pub(super) enum Resource {
    Package(PackageId),
    /// With the segment after it, if any.
    Release(Target, Option<String>),
    Comparison(Box<Request>, Option<String>),
}

pub(super) fn unknown() -> Error {
    Error::not_found("there is nothing at this address")
}

impl Resource {
    pub fn parse(path: &str, query: &Query) -> Result<Self> {
        let segments: Vec<_> =
            path.trim_matches('/').split('/').map(|it| percent_decode_str(it).decode_utf8_lossy()).collect();
        let segments: Vec<&str> = segments.iter().map(AsRef::as_ref).collect();
        let (ecosystem, name, rest) = match &segments[..] {
            [ecosystem, scope, name, rest @ ..] if scope.starts_with('@') && !scope.contains('/') => {
                (ecosystem, format!("{scope}/{name}"), rest)
            }
            [ecosystem, name, rest @ ..] => (ecosystem, (*name).to_owned(), rest),
            _ => return Err(unknown()),
        };
        let package = PackageId::new(ecosystem.parse().map_err(Error::not_found)?, &name)?;
        let target = |package: &PackageId, version: &str, pin| {
            Ok::<_, Error>(Target { package: package.clone(), version: version.into(), digest: query.digest(pin)? })
        };
        let below = rest.get(2).map(|it| (*it).to_owned());
        match rest {
            [] => Ok(Self::Package(package)),
            ["-", version] | ["-", version, _] => Ok(Self::Release(target(&package, version, "digest")?, below)),
            [from, to] | [from, to, _] => {
                let other = query.get("from_name").map(|name| PackageId::new(package.ecosystem, name)).transpose()?;
                let (from, to) = (
                    target(other.as_ref().unwrap_or(&package), from, "from_digest")?,
                    target(&package, to, "to_digest")?,
                );
                Ok(Self::Comparison(Box::new(Request { from, to }), below))
            }
            _ => Err(unknown().with_hint("a diff is at /ECOSYSTEM/NAME/FROM/TO")),
        }
    }
}

pub(super) fn cache_policy(targets: &[&Target]) -> CachePolicy {
    let is_pinned = |target: &&Target| target.digest.is_some() || target.version == Wanted::Nothing;
    if targets.iter().all(is_pinned) { CachePolicy::Immutable } else { CachePolicy::Revalidate }
}

#[derive(Clone)]
pub(super) struct Query(Vec<(String, String)>);

impl Query {
    pub fn of(uri: &Uri) -> Self {
        Self::parse(uri.query().unwrap_or_default())
    }

    pub fn parse(text: &str) -> Self {
        Self(url::form_urlencoded::parse(text.as_bytes()).into_owned().collect())
    }

    /// The last value, unless it is empty.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str()).filter(|it| !it.is_empty())
    }

    pub fn required(&self, key: &str) -> Result<&str> {
        self.get(key).ok_or_else(|| Error::bad_request(format!("`{key}` is missing")))
    }

    pub fn parsed<T: FromStr<Err: std::fmt::Display>>(&self, key: &str) -> Result<Option<T>> {
        self.get(key)
            .map(str::parse)
            .transpose()
            .map_err(|cause| Error::bad_request(format!("`{key}` is not valid: {cause}")))
    }

    /// An empty one is refused: a bot whose variable is unset must not get an unpinned answer.
    fn digest(&self, key: &str) -> Result<Option<Digest>> {
        let given = self.0.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.parse());
        given.transpose().map_err(|cause| Error::bad_request(format!("`{key}` is not valid: {cause}")))
    }

    /// Where a page starts. A whole `next` address is taken for the cursor in it.
    pub fn cursor(&self) -> Result<usize> {
        let inner = self.get("cursor").and_then(|it| it.split_once('?')).map(|(_, query)| Self::parse(query));
        Ok(inner.as_ref().unwrap_or(self).parsed("cursor")?.unwrap_or(0))
    }

    pub fn options(&self) -> Result<Options> {
        let whitespace = match self.get("whitespace") {
            None | Some("compare") => Whitespace::Compare,
            Some("ignore") => Whitespace::Ignore,
            Some(_) => return Err(Error::bad_request("`whitespace` is `compare` or `ignore`")),
        };
        Ok(Options { context: self.parsed("context")?.unwrap_or(Options::default().context), whitespace })
    }

    /// The indices of the file that `path` names, and of its view that `view` names.
    pub fn file_and_view(&self, summary: &Summary, default_view: &str) -> Result<(usize, usize)> {
        let path = self.required("path")?;
        let file =
            summary.position(path).ok_or_else(|| Error::not_found(format!("{path} is not among the changed files")))?;
        let (wanted, views) = (self.get("view").unwrap_or(default_view), &summary.files[file].views);
        if let Some(view) = views.iter().position(|it| wanted == "best" || it.as_str() == wanted) {
            return Ok((file, view));
        }
        let is_known = [ViewKind::Pretty, ViewKind::Sources, ViewKind::Mappings].iter().any(|it| it.as_str() == wanted);
        let reason: String = summary.files[file]
            .view_errors
            .iter()
            .filter(|it| it.view.as_str() == wanted)
            .map(|it| format!(": {}", it.reason))
            .collect();
        let message = format!("{path} has no {wanted} view{reason}");
        let names = views.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(", ");
        Err(if is_known { Error::not_found(message) } else { Error::bad_request(message) }
            .with_hint(format!("its views are {names}")))
    }
}
