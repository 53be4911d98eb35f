//! Reads addresses. A scoped name may take one segment or two, which a router's patterns cannot express.

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::summary::Summary;
use shipdiff_registry::{Digest, PackageId, Wanted};
use shipdiff_review::view::ViewKind;
use shipdiff_service::{
    comparisons::ViewIndex,
    request::{Request, Target},
};
use utoipa::IntoParams;

use super::{
    caching::CachePolicy,
    query::{Query, parsed},
};

/// What every address of a comparison may say about its sides.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ComparisonPins {
    /// The package of the old side, if it is another.
    #[serde(default, deserialize_with = "parsed")]
    from_name: Option<String>,
    /// Pins the old archive.
    #[serde(default, deserialize_with = "parsed")]
    #[param(value_type = Option<String>, pattern = "^sha256:[0-9a-f]{64}$")]
    from_digest: Option<Digest>,
    /// Pins the new archive.
    #[serde(default, deserialize_with = "parsed")]
    #[param(value_type = Option<String>, pattern = "^sha256:[0-9a-f]{64}$")]
    to_digest: Option<Digest>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ReleasePin {
    /// Pins the archive.
    #[serde(default, deserialize_with = "parsed")]
    #[param(value_type = Option<String>, pattern = "^sha256:[0-9a-f]{64}$")]
    digest: Option<Digest>,
}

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
            path.trim_matches('/').split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
        let segments: Vec<&str> = segments.iter().map(AsRef::as_ref).collect();
        let (ecosystem, name, rest) = match &segments[..] {
            [ecosystem, scope, name, rest @ ..] if scope.starts_with('@') && !scope.contains('/') => {
                (ecosystem, format!("{scope}/{name}"), rest)
            }
            [ecosystem, name, rest @ ..] => (ecosystem, (*name).to_owned(), rest),
            _ => return Err(unknown()),
        };
        let package = PackageId::new(ecosystem.parse().map_err(Error::not_found)?, &name)?;
        let below = rest.get(2).map(|segment| (*segment).to_owned());
        match *rest {
            [] => Ok(Self::Package(package)),
            ["-", version] | ["-", version, _] => {
                let ReleasePin { digest } = query.parse()?;
                Ok(Self::Release(Target { package, version: version.into(), digest }, below))
            }
            [from, to] | [from, to, _] => {
                let pins: ComparisonPins = query.parse()?;
                let old_package = match &pins.from_name {
                    Some(name) => PackageId::new(package.ecosystem, name)?,
                    None => package.clone(),
                };
                let from = Target { package: old_package, version: from.into(), digest: pins.from_digest };
                let to = Target { package, version: to.into(), digest: pins.to_digest };
                Ok(Self::Comparison(Box::new(Request { from, to }), below))
            }
            _ => Err(unknown().with_hint("a diff is at /ECOSYSTEM/NAME/FROM/TO")),
        }
    }
}

pub(super) fn cache_policy(targets: &[&Target]) -> CachePolicy {
    let is_pinned =
        |target: &&Target| (target.digest.is_some() && !target.is_range()) || target.version == Wanted::Nothing;
    if targets.iter().all(is_pinned) { CachePolicy::Immutable } else { CachePolicy::Revalidate }
}

/// The view named `wanted`, which may be `best`, of the changed file at `path`.
pub(super) fn find_view(summary: &Summary, path: &str, wanted: &str) -> Result<ViewIndex> {
    let Some(index) = summary.position(path) else {
        return Err(Error::not_found(format!("{path} is not among the changed files")));
    };
    let file = &summary.files[index];
    if let Some(view) = file.views.iter().position(|kind| wanted == "best" || kind.as_str() == wanted) {
        return Ok(ViewIndex { file: index, view });
    }

    let mut message = format!("{path} has no {wanted} view");
    for failure in file.view_errors.iter().filter(|failure| failure.view.as_str() == wanted) {
        message += &format!(": {}", failure.reason);
    }
    let is_known = [
        ViewKind::Pretty,
        ViewKind::Sources,
        ViewKind::Mappings,
        ViewKind::Lines,
        ViewKind::Aligned,
        ViewKind::Contents,
    ]
    .iter()
    .any(|kind| kind.as_str() == wanted);
    let error = if is_known { Error::not_found(message) } else { Error::bad_request(message) };
    let names: Vec<_> = file.views.iter().map(|kind| kind.as_str()).collect();
    Err(error.with_hint(format!("its views are {}", names.join(", "))))
}
