//! Accepts connections. axum's own loop has no limit on how many there are, or on how slow they may be.

use std::{net::IpAddr, pin::pin, sync::Arc, time::Duration};

use axum::{Router, extract::Request};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::{GracefulShutdown, Watcher},
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
};
use tower::ServiceExt;

use super::{clients::Clients, pace::Paced, patience::PATIENCE};

/// Any more wait in the system's backlog.
const MAX_CONNECTIONS: u64 = 4096;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// Long enough for every request in flight to have its answer, and within the 30 s that supervisors often allow.
const DRAIN_WITHIN: Duration = PATIENCE.saturating_add(Duration::from_secs(2));
const FORGET_CLIENTS_EVERY: Duration = Duration::from_secs(60);

/// Serves until `stop`. New connections are then refused, and the requests in flight are finished.
pub async fn serve(listener: TcpListener, router: Router, clients: Arc<Clients>, stop: impl Future<Output = ()>) {
    // Half of the files that may be open are left for everything else.
    let files = rlimit::increase_nofile_limit(2 * MAX_CONNECTIONS).unwrap_or(1024);
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS.min(files / 2) as usize));
    let (shutdown, mut stop, mut tidy) =
        (GracefulShutdown::new(), pin!(stop), tokio::time::interval(FORGET_CLIENTS_EVERY));
    loop {
        let accept = async { (slots.clone().acquire_owned().await, listener.accept().await) };
        tokio::select! {
            () = &mut stop => break,
            _ = tidy.tick() => clients.forget_idle(),
            (slot, accepted) = accept => match accepted {
                Ok((stream, peer)) => {
                    let talk = talk(stream, peer.ip().to_canonical(), router.clone(), clients.clone(), shutdown.watcher());
                    tokio::spawn(async move { (talk.await, slot) });
                }
                Err(error) => {
                    tracing::warn!(%error, "a connection cannot be accepted");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    tracing::info!("stopping");
    if tokio::time::timeout(DRAIN_WITHIN, shutdown.shutdown()).await.is_err() {
        tracing::warn!("some requests were cut off");
    }
}

async fn talk(stream: TcpStream, peer: IpAddr, router: Router, clients: Arc<Clients>, shutdown: Watcher) {
    let Some(_counted) = clients.connect(peer) else { return };
    // This fails only if the client has gone already.
    let _ = stream.set_nodelay(true);
    let stream = TokioIo::new(Paced::new(stream, clients.timeout));
    let answer = service_fn(|mut request: Request<Incoming>| {
        let address = clients.address(peer, request.headers());
        request.extensions_mut().insert(address);
        router.clone().oneshot(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(clients.timeout).max_buf_size(MAX_HEAD_BYTES);
    if let Err(error) = shutdown.watch(builder.serve_connection(stream, answer)).await {
        tracing::debug!(%error, %peer, "a connection ended");
    }
}
