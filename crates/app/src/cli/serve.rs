use std::{io::IsTerminal, net::SocketAddr};

use shipdiff_registry::Ambient;
use tokio::net::TcpListener;

use super::block_on;
use crate::{
    error::{Error, Result},
    http::{self, Access},
    service::Service,
    settings::Settings,
};

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on. Any but a loopback one needs --read-token or --public
    #[arg(long, env = "SHIPDIFF_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDRESS")]
    listen: String,

    /// Readers must give this, as a bearer token or as a browser's password
    #[arg(long, env = "SHIPDIFF_READ_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    read_token: Option<String>,

    /// Serve anyone. npm's and pip's settings and all credentials are then ignored
    #[arg(long, env = "SHIPDIFF_PUBLIC", value_parser = clap::builder::BoolishValueParser::new())]
    public: bool,
}

pub fn run(args: Args, settings: &Settings) -> Result<()> {
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .init();
    let unusable = |error| {
        Error::bad_request(format!("cannot listen on {}: {error}", args.listen))
            .with_hint("choose another address with --listen")
    };
    block_on(async {
        let addresses: Vec<SocketAddr> = tokio::net::lookup_host(&args.listen).await.map_err(unusable)?.collect();
        let access = match args.read_token.clone().filter(|it| !it.is_empty()) {
            _ if args.public => Access::Public,
            Some(token) => Access::Token(token),
            None if addresses.iter().all(|it| it.ip().is_loopback()) => Access::Loopback,
            None => {
                let risk =
                    format!("on {}, others could read private packages with this machine's credentials", args.listen);
                return Err(Error::bad_request(risk)
                    .with_hint("set SHIPDIFF_READ_TOKEN, or pass --public to serve public packages only"));
            }
        };
        let service = Service::open(settings, if args.public { Ambient::Ignore } else { Ambient::All }).await?;
        let listener = TcpListener::bind(&addresses[..]).await.map_err(unusable)?;
        println!("shipdiff is listening on http://{}", listener.local_addr().map_err(unusable)?);
        let server = axum::serve(listener, http::router(service, access)).with_graceful_shutdown(stop_requested());
        // Requests in flight get a moment to finish, but a stalled client cannot hold up the exit.
        let deadline = async {
            stop_requested().await;
            tokio::time::sleep(std::time::Duration::from_secs(10)).await;
        };
        tokio::select! {
            served = server => served.map_err(|error| Error::internal("the server failed", error)),
            () = deadline => Ok(()),
        }
    })
}

async fn stop_requested() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        };
    }
    let _ = tokio::signal::ctrl_c().await;
}
