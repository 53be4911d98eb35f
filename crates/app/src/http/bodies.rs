//! Reads a request's body within its limits of size, time and memory.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{BodyDataStream, HttpBody},
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use futures_util::StreamExt;
use shipdiff_archive::ByteSize;
use shipdiff_base::error::{Error, ErrorKind};
use shipdiff_service::service::Service;
use tokio::time::{Instant, error::Elapsed, timeout};

use super::{
    clients::Clients,
    pace::Credit,
    patience::{PATIENCE, within},
    problem::Handled,
};

const MAX_SIZE: ByteSize = ByteSize(32 << 20);
/// A body takes no part of the budget until this much has really come, so that announcing one costs the service nothing.
const FREE_BYTES: usize = 128 << 10;
/// A client that is still sending when the connection closes may never see the refusal.
const LINGER: Duration = Duration::from_secs(2);

pub(super) async fn read(
    State((service, clients)): State<(Arc<Service>, Arc<Clients>)>,
    request: Request,
    next: Next,
) -> Handled<Response> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let (parts, body) = request.into_parts();
    let (stated, mut chunks) = (body.size_hint().exact(), body.into_data_stream());
    if stated > Some(MAX_SIZE.0) {
        return Err(refuse_as_too_large(chunks).into());
    }
    let (mut bytes, mut reservation, mut credit) = (Vec::new(), None, Credit::new(clients.timeout));
    loop {
        let asked_at = Instant::now();
        let Some(chunk) = timeout(credit.left, chunks.next()).await.map_err(too_slow)? else { break };
        let chunk = chunk.map_err(|error| Error::bad_request(format!("the body cannot be read: {error}")))?;
        credit.settle(asked_at.elapsed(), chunk.len());
        bytes.extend_from_slice(&chunk);
        if bytes.len() as u64 > MAX_SIZE.0 {
            return Err(refuse_as_too_large(chunks).into());
        }
        if bytes.len() > FREE_BYTES && reservation.is_none() {
            // Once for the body, and once for its strings.
            let reserve = service.budget.uploads.reserve((2 * stated.unwrap_or(MAX_SIZE.0)).max(1 << 20));
            reservation = Some(within(PATIENCE, async { Ok(reserve.await) }).await?);
        }
    }
    Ok(next.run(Request::from_parts(parts, bytes.into())).await)
}

/// For a small form that any stranger may send: it takes nothing from the budget, and cannot be dragged out.
pub(super) async fn in_time(request: Request, next: Next) -> Handled<Response> {
    Ok(timeout(PATIENCE, next.run(request)).await.map_err(too_slow)?)
}

fn too_slow(_: Elapsed) -> Error {
    Error::new(ErrorKind::TooSlow, "the request's body arrives too slowly")
}

fn refuse_as_too_large(rest: BodyDataStream) -> Error {
    tokio::spawn(timeout(LINGER, rest.all(async |chunk| chunk.is_ok())));
    Error::new(ErrorKind::TooLarge, format!("the body is over the limit of {MAX_SIZE}"))
}
