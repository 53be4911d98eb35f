use std::{fs, io::Write, net::SocketAddr, path::Path};

use shipdiff::http::{self, Access, ClientSettings, Clients};
use shipdiff_base::{
    error::{Error, Result},
    secret::random,
};
use shipdiff_registry::Ambient;
use shipdiff_service::{
    service::Service,
    settings::{DEFAULT_LISTEN, Settings, given},
    updates::{UpdateSettings, Updates},
};
use shipdiff_store::{location::DatabaseAt, private_files::create_private_file};
use shipdiff_watch::watcher::{WatchSettings, Watcher};
use shipdiff_worker::process;
use tokio::net::TcpListener;

use super::{logging::LogArgs, runtime::block_on, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on. Any but a loopback one needs --read-token or --public
    #[arg(long, env = "SHIPDIFF_LISTEN", default_value = DEFAULT_LISTEN, value_name = "ADDRESS")]
    listen: String,

    /// Readers must give this, as a bearer token or on the sign-in page
    #[arg(long, env = "SHIPDIFF_READ_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    read_token: Option<String>,

    /// Serve anyone. npm's and pip's settings and all credentials are then ignored
    #[arg(long, env = "SHIPDIFF_PUBLIC", value_parser = clap::builder::BoolishValueParser::new())]
    public: bool,

    /// Changing watches needs this [default, on SQLite only: one that is made at the first start, and kept in the data folder]
    #[arg(long, env = "SHIPDIFF_ADMIN_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    admin_token: Option<String>,

    #[command(flatten)]
    watching: WatchSettings,

    #[command(flatten)]
    updates: UpdateSettings,

    #[command(flatten)]
    clients: ClientSettings,

    #[command(flatten)]
    logging: LogArgs,
}

pub fn run(args: Args, settings: &Settings) -> Result<()> {
    let _log = args.logging.start();
    #[cfg(target_os = "linux")]
    put_answers_before_comparisons();
    let unusable = |error| {
        Error::bad_request(format!("cannot listen on {}: {error}", args.listen))
            .with_hint("choose another address with --listen")
    };
    block_on(async {
        let addresses: Vec<SocketAddr> = tokio::net::lookup_host(&args.listen).await.map_err(unusable)?.collect();
        let read_token = given(&args.read_token).map(str::to_owned);
        let is_local = addresses.iter().all(|it| it.ip().is_loopback());
        if !args.public && read_token.is_none() && !is_local {
            let risk =
                format!("on {}, others could read private packages with this machine's credentials", args.listen);
            return Err(Error::bad_request(risk)
                .with_hint("set SHIPDIFF_READ_TOKEN, or pass --public to serve public packages only"));
        }
        if given(&args.admin_token).is_none() && matches!(settings.location()?.database, DatabaseAt::Postgres(_)) {
            return Err(Error::bad_request("on PostgreSQL the nodes share no folder to keep an admin token in")
                .with_hint("set SHIPDIFF_ADMIN_TOKEN, to the same on every node"));
        }
        let service = Service::open(settings, if args.public { Ambient::Ignore } else { Ambient::All }).await?;
        service.store.check_readable().await?;
        let listener = TcpListener::bind(&addresses[..]).await.map_err(unusable)?;
        let address = listener.local_addr().map_err(unusable)?;
        let admin_token =
            given(&args.admin_token).map_or_else(|| kept_admin_token(&settings.data_dir()?), |it| Ok(it.into()))?;
        let access =
            Access { is_public: args.public, read_token, admin_token, public_url: settings.public_url.clone() };
        let updates = Updates::new(service.clone(), args.updates.clone());
        let watcher = Watcher::new(service, args.watching.clone(), settings.link_base(Some(address))?)?;
        let (_tasks, stop) = ([watcher.start(), updates.start()], stop_requested());
        let clients = Clients::new(&args.clients, args.public || !is_local);
        terminal::print_line(&format!("shipdiff is listening on http://{address}"))?;
        http::serve(listener, http::router(watcher, updates, access, &clients), clients, stop).await;
        Ok(())
    })
}

/// Lowers the priority of the workers, and of the threads that draw. Only Linux keeps one for each thread.
#[cfg(target_os = "linux")]
fn put_answers_before_comparisons() {
    process::run_workers_in_background();
    // If either fails, they run at the usual priority.
    let _ = rayon::ThreadPoolBuilder::new().start_handler(|_| _ = rustix::process::nice(5)).build_global();
}

fn kept_admin_token(folder: &Path) -> Result<String> {
    let path = folder.join("admin-token");
    if let Some(token) = fs::read_to_string(&path).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()) {
        return Ok(token);
    }
    let token = hex::encode(random::<24>()?);
    let written = fs::create_dir_all(folder).and_then(|()| writeln!(create_private_file(&path)?, "{token}"));
    written.map_err(|error| Error::internal(&format!("{} cannot be written", path.display()), error))?;
    terminal::note(&format!("The admin token, shown only now and kept in {}: {token}", path.display()));
    Ok(token)
}

/// Listens from when it is called, so that a signal that comes before it is awaited is not fatal.
#[cfg(unix)]
pub(super) fn stop_requested() -> impl Future<Output = ()> {
    use tokio::signal::unix::{SignalKind, signal};
    let signals = [SignalKind::terminate(), SignalKind::interrupt()].map(signal);
    async {
        // Where one cannot be caught, it ends the process by itself.
        let [Ok(mut terminate), Ok(mut interrupt)] = signals else { return std::future::pending().await };
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

#[cfg(not(unix))]
pub(super) async fn stop_requested() {
    let _ = tokio::signal::ctrl_c().await;
}
