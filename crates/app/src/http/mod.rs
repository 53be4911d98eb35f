//! The JSON API and the pages.

mod access;
mod api;
mod assets;
mod bodies;
mod caching;
mod clients;
mod listen;
mod operations;
mod pace;
mod pages;
mod patience;
mod problem;
mod query;
mod resource;
mod session;

pub use self::{
    access::Access,
    clients::{ClientSettings, Clients},
    listen::serve,
};

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, Method, header},
    middleware,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use shipdiff_base::error::{Error, ErrorKind};
use shipdiff_service::updates::Updates;
use shipdiff_watch::watcher::Watcher;
use tower_http::{
    CompressionLevel,
    catch_panic::CatchPanicLayer,
    compression::CompressionLayer,
    cors::{Any, CorsLayer},
};

use self::{
    pages::{go, inbox, sign_in, timeline, update, watches},
    problem::Refusal,
    session::Sessions,
};

const MAX_SIGN_IN_BYTES: usize = 64 << 10;

/// Every page but the first starts downloads and analyses.
const ROBOTS: &str = "User-agent: *\nAllow: /$\nDisallow: /\n";
/// Deny first. A package's bytes get a stricter one of their own.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn router(watcher: Arc<Watcher>, updates: Arc<Updates>, access: Access, clients: &Arc<Clients>) -> Router {
    let (is_public, service, access) = (access.is_public, watcher.service.clone(), Arc::new(access));
    // Inside the checks of access, so that no stranger's body is read.
    let bodies =
        (middleware::from_fn_with_state((service.clone(), clients.clone()), bodies::read), DefaultBodyLimit::disable());
    let mut api = api::package_routes().merge(api::update_routes().with_state(updates.clone())).layer(bodies.clone());
    if is_public {
        let cors =
            CorsLayer::new().allow_origin(Any).allow_methods([Method::GET]).allow_headers([header::IF_NONE_MATCH]);
        api = api.layer(cors.expose_headers([header::ETAG, header::RETRY_AFTER]));
    }
    let update_pages = Router::new()
        .route("/updates/{id}", get(update::page))
        .route("/updates/{id}/policy.toml", get(update::policy))
        .route("/updates/{id}/ticks", post(update::tick))
        .route("/updates/{id}/retry", post(update::retry))
        .layer(bodies.clone())
        .layer(access.own_forms_only())
        .with_state(updates);
    let sessions = Arc::new(Sessions { access: access.clone(), service: service.clone() });
    let sign_in = Router::new()
        .route("/sign-in", get(sign_in::page).post(sign_in::sign_in))
        .route("/sign-out", post(sign_in::sign_out))
        .layer(DefaultBodyLimit::max(MAX_SIGN_IN_BYTES))
        .layer(middleware::from_fn(bodies::in_time))
        .layer(access.own_forms_only())
        .with_state(sessions.clone());
    let private = api::watch_routes()
        .layer(bodies)
        .route("/watches", get(inbox::inbox))
        .route("/watches/packages", get(watches::packages))
        .route("/watches/receivers", get(watches::receivers))
        .route("/events/{uid}", get(timeline::event))
        .route("/feed.atom", get(timeline::feed))
        .with_state(watcher)
        .route("/metrics", get(operations::metrics))
        .route_layer(middleware::from_fn_with_state(access.clone(), access::private));
    Router::new()
        .route("/", get(pages::start))
        .route("/go", get(go::go))
        .route("/{*resource}", get(pages::read))
        .merge(api)
        .merge(update_pages)
        .layer(middleware::from_fn_with_state(access.clone(), access::packages))
        .merge(private)
        .merge(sign_in)
        .layer(middleware::from_fn_with_state(sessions, access::identify))
        .layer(middleware::from_fn_with_state(clients.clone(), clients::limit_rate))
        .layer(middleware::from_fn_with_state(access, sign_in::explain_refusals))
        .route("/static/{*name}", get(assets::serve))
        .route("/robots.txt", get(ROBOTS))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(operations::ready))
        .layer(middleware::from_fn_with_state(is_public, caching::revalidate))
        .layer(CatchPanicLayer::custom(|_| {
            Refusal(Error::new(ErrorKind::Internal, "the request failed unexpectedly")).into_response()
        }))
        .layer(middleware::map_response(harden))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .layer(middleware::from_fn(operations::observe))
        .with_state(service)
}

async fn harden(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // With `no-referrer`, browsers would withhold the `Origin` that tells our forms from forged ones.
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}
