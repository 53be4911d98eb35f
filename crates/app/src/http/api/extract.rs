//! Extractors whose refusals are problem documents.

use axum::{
    Json,
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::request::Parts,
};
use serde::de::DeserializeOwned;
use shipdiff_base::error::Error;
use utoipa::IntoParams;

use crate::http::problem::{Handled, Refusal};

/// A JSON body. Requiring that media type is also what keeps another site's form from posting here.
pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync + Send> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Handled<Self> {
        Json::from_request(request, state)
            .await
            .map(|Json(body)| Self(body))
            .map_err(|it| Error::bad_request(it.body_text()).into())
    }
}

pub(super) struct Id<T = i64>(pub T);

impl<T: DeserializeOwned + Send, S: Sync + Send> FromRequestParts<S> for Id<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Handled<Self> {
        Path::from_request_parts(parts, state)
            .await
            .map(|Path(id)| Self(id))
            .map_err(|_| Error::not_found("there is nothing with that id").into())
    }
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes what `Resource` reads")]
pub struct PackagePath {
    #[param(inline)]
    ecosystem: shipdiff_archive::Ecosystem,
    /// A scoped name may be written `@s/n`, `@s%2fn` or `%40s%2Fn`.
    #[param(example = "demo")]
    name: String,
}
