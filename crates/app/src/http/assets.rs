//! The style sheets and scripts, which are part of the binary.

use std::sync::LazyLock;

use axum::{
    Extension,
    extract::Path,
    http::header,
    response::{IntoResponse, Response},
};
use rust_embed::Embed;
use shipdiff_base::error::Error;
use shipdiff_registry::Digest;

use super::{caching::CachePolicy, problem::Handled};

#[derive(Embed)]
#[folder = "web/static"]
struct Assets;

/// The folder that pages load assets from. It is named by their hash, so browsers can keep them for ever.
pub(super) static FOLDER: LazyLock<String> = LazyLock::new(|| {
    let hashes: Vec<_> =
        Assets::iter().filter_map(|name| Assets::get(&name)).flat_map(|it| it.metadata.sha256_hash()).collect();
    format!("/static/{}", &Digest::of(&hashes).hex()[..12])
});

pub(super) async fn serve(Path(path): Path<String>) -> Handled<Response> {
    let (hash, name) = path.split_once('/').unwrap_or(("-", &path));
    let asset = Assets::get(name).ok_or_else(|| Error::not_found("there is no such asset"))?;
    let media_type = match shipdiff_diff::extension(name) {
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    let policy = if FOLDER.rsplit('/').next() == Some(hash) { CachePolicy::Immutable } else { CachePolicy::Revalidate };
    Ok((Extension(policy), [(header::CONTENT_TYPE, media_type)], asset.data).into_response())
}
