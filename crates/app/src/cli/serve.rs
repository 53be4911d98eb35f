use std::{
    fs,
    io::{self, IsTerminal, Write},
    net::SocketAddr,
    path::Path,
};

use shipdiff_registry::Ambient;
use tokio::net::TcpListener;

use super::block_on;
use crate::{
    error::{Error, Result},
    http::{self, Access},
    service::Service,
    settings::{DEFAULT_LISTEN, Settings},
    watch::{WatchSettings, Watcher, random},
};

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on. Any but a loopback one needs --read-token or --public
    #[arg(long, env = "SHIPDIFF_LISTEN", default_value = DEFAULT_LISTEN, value_name = "ADDRESS")]
    listen: String,

    /// Readers must give this, as a bearer token or as a browser's password
    #[arg(long, env = "SHIPDIFF_READ_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    read_token: Option<String>,

    /// Serve anyone. npm's and pip's settings and all credentials are then ignored
    #[arg(long, env = "SHIPDIFF_PUBLIC", value_parser = clap::builder::BoolishValueParser::new())]
    public: bool,

    /// Changing watches needs this [default: one that is made at the first start, and kept in the data folder]
    #[arg(long, env = "SHIPDIFF_ADMIN_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    admin_token: Option<String>,

    #[command(flatten)]
    watching: WatchSettings,
}

pub fn run(args: Args, settings: &Settings) -> Result<()> {
    start_logging();
    let unusable = |error| {
        Error::bad_request(format!("cannot listen on {}: {error}", args.listen))
            .with_hint("choose another address with --listen")
    };
    block_on(async {
        let addresses: Vec<SocketAddr> = tokio::net::lookup_host(&args.listen).await.map_err(unusable)?.collect();
        let read_token = args.read_token.clone().filter(|it| !it.is_empty());
        if !args.public && read_token.is_none() && !addresses.iter().all(|it| it.ip().is_loopback()) {
            let risk =
                format!("on {}, others could read private packages with this machine's credentials", args.listen);
            return Err(Error::bad_request(risk)
                .with_hint("set SHIPDIFF_READ_TOKEN, or pass --public to serve public packages only"));
        }
        let service = Service::open(settings, if args.public { Ambient::Ignore } else { Ambient::All }).await?;
        let listener = TcpListener::bind(&addresses[..]).await.map_err(unusable)?;
        let address = listener.local_addr().map_err(unusable)?;
        let admin_token = args
            .admin_token
            .clone()
            .filter(|it| !it.is_empty())
            .map_or_else(|| kept_admin_token(&settings.data_dir()?), Ok)?;
        let host = settings.public_url.as_ref().and_then(|it| it.host_str()).map(str::to_owned);
        let access = Access { is_public: args.public, read_token, admin_token, host };
        let watcher = Watcher::new(service, args.watching.clone(), settings.link_base(Some(address))?)?;
        let _tasks = watcher.start();
        println!("shipdiff is listening on http://{address}");
        let server = axum::serve(listener, http::router(watcher, access)).with_graceful_shutdown(stop_requested());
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

pub(super) fn start_logging() {
    tracing_subscriber::fmt().with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).with_target(false).init();
}

fn kept_admin_token(folder: &Path) -> Result<String> {
    let path = folder.join("admin-token");
    if let Some(token) = fs::read_to_string(&path).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()) {
        return Ok(token);
    }
    let (token, mut options) = (hex::encode(random::<24>()?), fs::File::options());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let written =
        options.write(true).create(true).truncate(true).open(&path).and_then(|mut file| writeln!(file, "{token}"));
    written.map_err(|error| Error::internal(&format!("{} cannot be written", path.display()), error))?;
    eprintln!("The admin token, shown only now and kept in {}: {token}", path.display());
    Ok(token)
}

pub(super) async fn stop_requested() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        };
    }
    let _ = tokio::signal::ctrl_c().await;
}
