//! `ETag` and `Cache-Control`, for every route alike.

use axum::{
    body::{Body, to_bytes},
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::Response,
};
use shipdiff_base::blocking::off_thread;
use shipdiff_registry::Digest;

use super::problem::Handled;

/// A larger body is hashed off the async threads.
const SMALL_BYTES: usize = 256 << 10;

/// A response's extension. Without one, it is revalidated each time.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum CachePolicy {
    #[default]
    Revalidate,
    /// The address pins the archives, or names the hash of an asset.
    Immutable,
    /// Not even the browser's history may keep it.
    Never,
}

pub(super) fn tag(id: &str) -> [(header::HeaderName, String); 1] {
    // Weak, because compression changes the bytes.
    [(header::ETAG, format!("W/\"{}\"", &id[..id.len().min(32)]))]
}

pub(super) async fn revalidate(State(is_public): State<bool>, request: Request, next: Next) -> Handled<Response> {
    let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
    let known = request.headers().get(header::IF_NONE_MATCH).cloned();
    let response = next.run(request).await;
    if !is_read || response.status() != StatusCode::OK {
        return Ok(response);
    }
    let (mut parts, mut body) = response.into_parts();
    if !parts.headers.contains_key(header::ETAG) {
        // Every body here is in memory already, so this cannot fail.
        let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
        body = bytes.clone().into();
        let digest =
            if bytes.len() < SMALL_BYTES { Digest::of(&bytes) } else { off_thread(move || Digest::of(&bytes)).await? };
        parts.headers.extend(
            tag(digest.hex()).into_iter().filter_map(|(name, value)| Some((name, HeaderValue::try_from(value).ok()?))),
        );
    }
    let control = match (parts.extensions.get().copied().unwrap_or_default(), is_public) {
        (CachePolicy::Immutable, true) => "public, max-age=31536000, immutable",
        (CachePolicy::Immutable, false) => "private, max-age=31536000, immutable",
        (CachePolicy::Revalidate, _) => "private, no-cache",
        (CachePolicy::Never, _) => "private, no-store",
    };
    parts.headers.insert(header::CACHE_CONTROL, HeaderValue::from_static(control));

    fn text(value: Option<&HeaderValue>) -> &str {
        value.and_then(|it| it.to_str().ok()).unwrap_or_default()
    }
    let own = text(parts.headers.get(header::ETAG)).trim_start_matches("W/");
    if text(known.as_ref()).split(',').any(|it| [own, "*"].contains(&it.trim().trim_start_matches("W/"))) {
        (parts.status, body) = (StatusCode::NOT_MODIFIED, Body::empty());
        parts.headers.remove(header::CONTENT_LENGTH);
    }
    Ok(Response::from_parts(parts, body))
}
