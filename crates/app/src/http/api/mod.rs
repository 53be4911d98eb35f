//! `/api/v1`. Its OpenAPI document is generated from the handlers and the types that they return.

mod comparisons;
mod deliveries;
mod events;
mod extract;
pub(super) mod history;
mod lockfiles;
mod packages;
mod receivers;
mod updates;
mod watches;

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    extract::State,
    http::Uri,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use shipdiff_service::{service::Service, updates::Updates};
use shipdiff_watch::watcher::Watcher;
use utoipa::{
    OpenApi,
    openapi::{
        self, ContentBuilder, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::{
    access::Caller,
    patience::{PATIENCE, within},
    problem::{Handled, Problem},
    query::Query,
    resource::{Resource, cache_policy, unknown},
};

pub(super) fn package_routes() -> Router<Arc<Service>> {
    Router::new()
        .route("/api/openapi.json", get(openapi))
        .route("/api/v1/lockfiles", post(lockfiles::lockfiles))
        .route("/api/{*resource}", get(read))
}

pub(super) fn update_routes() -> Router<Arc<Updates>> {
    Router::new()
        .route("/api/v1/updates", post(updates::create_update))
        .route("/api/v1/updates/{id}", get(updates::show_update))
}

pub(super) fn watch_routes() -> Router<Arc<Watcher>> {
    Router::new()
        .route("/api/v1/watches", get(watches::list).post(watches::add))
        .route("/api/v1/watches/import", post(watches::import))
        .route("/api/v1/watches/bulk", post(watches::bulk))
        .route("/api/v1/watches/{id}", get(watches::show).patch(watches::change).delete(watches::remove))
        .route("/api/v1/watches/{id}/test", post(watches::test))
        .route("/api/v1/events", get(events::events))
        .route("/api/v1/events/resolve", post(events::resolve_many))
        .route("/api/v1/events/reopen", post(events::reopen_many))
        .route("/api/v1/events/{id}", get(events::show_event))
        .route("/api/v1/events/{id}/resolve", post(events::resolve))
        .route("/api/v1/events/{id}/reopen", post(events::reopen))
        .route("/api/v1/receivers", get(receivers::list_receivers).post(receivers::add_receiver))
        .route(
            "/api/v1/receivers/{id}",
            get(receivers::show_receiver).patch(receivers::change_receiver).delete(receivers::remove_receiver),
        )
        .route("/api/v1/receivers/{id}/test", post(receivers::test_receiver))
        .route("/api/v1/deliveries", get(deliveries::deliveries))
        .route("/api/v1/deliveries/redeliver", post(deliveries::redeliver_all))
        .route("/api/v1/deliveries/{id}", get(deliveries::show_delivery).delete(deliveries::dismiss_delivery))
        .route("/api/v1/deliveries/{id}/redeliver", post(deliveries::redeliver))
}

async fn read(
    State(service): State<Arc<Service>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
) -> Handled<Response> {
    let query = Query::of(&uri);
    let answer = async {
        match Resource::parse(uri.path().strip_prefix("/api/v1/").ok_or_else(unknown)?, &query)? {
            Resource::Package(id) => packages::versions(&service, &id).await,
            Resource::Release(target, below) if below.as_deref() == Some("raw") => {
                Ok((Extension(cache_policy(&[&target])), packages::raw(&service, &target, query.parse()?).await?)
                    .into_response())
            }
            Resource::Release(target, None) if target.version == "log".into() => {
                history::log(&service, &target.package, query.parse()?, caller).await
            }
            Resource::Release(..) => Err(unknown()),
            Resource::Comparison(request, Some(below)) if below == "origin" => {
                history::origin(&service, &request, query.parse()?, caller).await
            }
            Resource::Comparison(request, below) => {
                let response = match below.as_deref() {
                    None => comparisons::comparison(&service, &request, query.parse()?).await,
                    Some("file") => comparisons::file(&service, &request, query.parse()?).await,
                    Some("api") => comparisons::api(&service, &request, query.parse()?).await,
                    Some("patch") => comparisons::patch(&service, &request).await,
                    Some("review") => comparisons::review(&service, &request, query.parse()?).await,
                    Some(_) => Err(unknown()),
                };
                Ok((Extension(cache_policy(&[&request.from, &request.to])), response?).into_response())
            }
        }
    };
    Ok(within(PATIENCE, answer).await?)
}

#[derive(OpenApi)]
#[openapi(
    info(
        title = "shipdiff",
        description = "What changed between two published versions of a package. Objects may gain fields, and every enum may grow."
    ),
    paths(
        packages::versions,
        packages::raw,
        history::log,
        history::origin,
        comparisons::comparison,
        comparisons::file,
        comparisons::api,
        comparisons::patch,
        comparisons::review,
        lockfiles::lockfiles,
        updates::create_update,
        updates::show_update,
        watches::list,
        watches::add,
        watches::import,
        watches::show,
        watches::change,
        watches::remove,
        watches::test,
        watches::bulk,
        events::events,
        events::show_event,
        events::resolve,
        events::reopen,
        events::resolve_many,
        events::reopen_many,
        receivers::list_receivers,
        receivers::add_receiver,
        receivers::show_receiver,
        receivers::change_receiver,
        receivers::remove_receiver,
        receivers::test_receiver,
        deliveries::deliveries,
        deliveries::show_delivery,
        deliveries::dismiss_delivery,
        deliveries::redeliver,
        deliveries::redeliver_all,
    ),
    components(schemas(Problem))
)]
struct Document;

const PROBLEMS: [(&str, &str); 10] = [
    ("400", "The request is malformed."),
    ("401", "The token is missing or wrong."),
    ("403", "The service does not answer to this `Host`."),
    ("404", "There is no such package, version, file, update, watch, event, receiver or delivery."),
    ("408", "The request's body arrives too slowly."),
    ("413", "The request's body is over its limit."),
    ("422", "An archive is broken or past a limit."),
    ("429", "The client is over its rate. `Retry-After` says how long to wait."),
    ("502", "The registry failed, or an archive does not match its checksum."),
    (
        "503",
        "The result is not ready, the service is busy, a store is away, or the registry asked for a pause. `Retry-After` says how long to wait.",
    ),
];

async fn openapi() -> Json<openapi::OpenApi> {
    let mut document = Document::openapi();
    for operation in document
        .paths
        .paths
        .values_mut()
        .flat_map(|it| [&mut it.get, &mut it.post, &mut it.patch, &mut it.delete])
        .flatten()
    {
        for (status, description) in PROBLEMS {
            let content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
            let response = ResponseBuilder::new().description(description).content("application/problem+json", content);
            operation.responses.responses.insert(status.into(), response.build().into());
        }
    }
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("admin", bearer);
    Json(document)
}
