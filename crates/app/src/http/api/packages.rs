use std::collections::BTreeMap;

use axum::{
    Json,
    http::header,
    response::{IntoResponse, Response},
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use shipdiff_archive::Ecosystem;
use shipdiff_base::{blocking::off_thread, error::Result};
use shipdiff_domain::address::Address;
use shipdiff_registry::{Artifact, PackageId, Release};
use shipdiff_service::{listings::Freshness, request::Target, service::Service};
use utoipa::{IntoParams, ToSchema};

use super::extract::PackagePath;
use crate::http::{pages::card::image_type, query::parsed, resource::ReleasePin};

#[derive(Serialize, ToSchema)]
struct Versions {
    ecosystem: Ecosystem,
    name: String,
    /// Each tag's version.
    tags: BTreeMap<String, String>,
    /// From the lowest to the highest.
    versions: Vec<ListedVersion>,
}

#[derive(Serialize, ToSchema)]
struct ListedVersion {
    version: String,
    published: Option<String>,
    prerelease: bool,
    deprecated: Option<String>,
    /// Whether every one of its files is.
    yanked: bool,
    files: Vec<ListedArtifact>,
}

#[derive(Serialize, ToSchema)]
struct ListedArtifact {
    name: String,
    /// What picks it after `__` in a version.
    pick: Option<String>,
    size: Option<u64>,
    published: Option<String>,
    /// The strongest that the registry gives, as `algorithm:hex`.
    checksum: Option<String>,
    yanked: bool,
    yanked_reason: Option<String>,
}

impl From<&Release> for ListedVersion {
    fn from(release: &Release) -> Self {
        let file = |it: &Artifact| ListedArtifact {
            name: it.file_name.clone(),
            pick: it.pick.clone(),
            size: it.size,
            published: it.published.clone(),
            checksum: it.checksums.iter().max().map(ToString::to_string),
            yanked: it.yanked.is_some(),
            yanked_reason: it.yanked.clone().filter(|it| !it.is_empty()),
        };
        Self {
            version: release.version.clone(),
            published: release.published.clone(),
            prerelease: release.prerelease,
            deprecated: release.deprecated.clone(),
            yanked: release.yanked().is_some(),
            files: release.artifacts.iter().map(file).collect(),
        }
    }
}

/// A package's versions, tags and files
#[utoipa::path(get, path = "/api/v1/{ecosystem}/{name}", params(PackagePath), responses((status = 200, description = "The versions.", body = Versions)))]
pub(super) async fn versions(service: &Service, id: &PackageId) -> Result<Response> {
    let package = service.listings.get(id, Freshness::Now).await?;
    off_thread(move || {
        let versions = package.releases.iter().map(Into::into).collect();
        Json(Versions {
            ecosystem: package.id.ecosystem,
            name: package.id.name.clone(),
            tags: package.tags.clone(),
            versions,
        })
        .into_response()
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct RawQuery {
    #[param(example = "package.json")]
    path: String,
    /// `image` asks for an image's own media type. Only the pages need that, so the document leaves it out.
    #[serde(rename = "as", default, deserialize_with = "parsed")]
    #[param(ignore)]
    purpose: Option<String>,
}

/// One file of a release, as a download
#[utoipa::path(
    get,
    path = "/api/v1/{ecosystem}/{name}/-/{version}/raw",
    params(
        PackagePath,
        ("version" = String, Path, example = "1.0.0"),
        RawQuery,
        ReleasePin,
    ),
    responses((status = 200, description = "The file's bytes.", content_type = "application/octet-stream"))
)]
pub(super) async fn raw(service: &Service, target: &Target, query: RawQuery) -> Result<Response> {
    let path = query.path.as_str();
    let archive = service.releases.fetch(target).await?;
    let bytes = service.releases.file(&archive, path).await?;
    // The pages' `<img>` needs an SVG's true type. Opened by itself, it is still a download, in a sandbox.
    let media_type =
        image_type(path).filter(|_| query.purpose.as_deref() == Some("image")).unwrap_or("application/octet-stream");
    let name = path.rsplit('/').next().unwrap_or(path);
    let name = name
        .split('.')
        .map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string())
        .collect::<Vec<_>>()
        .join(".");
    let headers = [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox".to_owned()),
    ];
    // The bytes have no place to name the version that a range resolved to.
    let location =
        target.is_range().then(|| [(header::CONTENT_LOCATION, Address::raw(&archive.side(), path).to_string())]);
    Ok((location, headers, bytes).into_response())
}
