//! Errors as RFC 9457 problem documents.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use shipdiff_base::error::{Error, ErrorKind};
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub(super) struct Problem {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    detail: String,
    /// Versions or files that may have been meant.
    suggestions: Vec<String>,
}

pub(super) fn status(error: &Error) -> StatusCode {
    match error.kind {
        ErrorKind::BadRequest => StatusCode::BAD_REQUEST,
        ErrorKind::Unauthorized | ErrorKind::NotAdmin => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound | ErrorKind::Quarantined => StatusCode::NOT_FOUND,
        ErrorKind::TooSlow => StatusCode::REQUEST_TIMEOUT,
        ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::TooMany(_) => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::Unreadable => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorKind::Registry | ErrorKind::RegistryDenied => StatusCode::BAD_GATEWAY,
        ErrorKind::NotReady
        | ErrorKind::RegistryThrottled(_)
        | ErrorKind::QueueFull
        | ErrorKind::StoreUnavailable
        | ErrorKind::WorkerUnavailable
        | ErrorKind::Damaged => StatusCode::SERVICE_UNAVAILABLE,
        ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// Gives a body the status and headers of an error.
pub(super) fn respond(error: &Error, body: impl IntoResponse) -> Response {
    let mut response = (status(error), [(header::CACHE_CONTROL, "no-store")], body).into_response();
    if response.status().is_server_error() && error.kind != ErrorKind::NotReady {
        tracing::warn!(error = error.message, "request failed");
    }
    let headers = response.headers_mut();
    if let Some(wait) = error.kind.retry_after() {
        headers.insert(header::RETRY_AFTER, wait.as_secs().max(1).into());
    }
    let challenge = match error.kind {
        ErrorKind::Unauthorized => Some("Basic realm=\"shipdiff\""),
        ErrorKind::NotAdmin => Some("Bearer"),
        _ => None,
    };
    if let Some(challenge) = challenge {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static(challenge));
    }
    if error.kind == ErrorKind::NotReady {
        // Tells this 503 from one where asking again at once would not help.
        headers.insert("x-shipdiff-working", HeaderValue::from_static("true"));
    }
    response
}

/// What a handler gives.
pub(super) type Handled<T> = Result<T, Refusal>;

/// An error on its way to the client.
pub(super) struct Refusal(pub Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(error) = self;
        let status = status(&error);
        let title = status.canonical_reason().unwrap_or_default();
        let problem = Problem {
            r#type: "about:blank",
            title,
            status: status.as_u16(),
            detail: error.to_string(),
            suggestions: error.suggestions.clone(),
        };
        let mut response = respond(&error, ([(header::CONTENT_TYPE, "application/problem+json")], axum::Json(problem)));
        // For a person it is drawn again, as a page.
        response.extensions_mut().insert(error);
        response
    }
}
