//! `shipdiff lock --open`: puts an update on a page, and opens that in the browser.

use std::{
    env, io,
    net::Ipv4Addr,
    process::{Command, Stdio},
    time::Duration,
};

use clap::{Args, FromArgMatches};
use reqwest::{StatusCode, header, redirect};
use serde::Deserialize;
use shipdiff::http::{self, Access, ClientSettings, Clients};
use shipdiff_base::{
    error::{Error, Result},
    secret::random,
};
use shipdiff_domain::{
    address::{Address, absolute},
    update::UpdateRequest,
};
use shipdiff_lockfile::{ChangedFile, FileText, Source, Update};
use shipdiff_registry::Ambient;
use shipdiff_service::{
    lockfiles::{Owner, Project},
    service::Service,
    settings::Settings,
    updates::{UpdateSettings, Updates},
};
use shipdiff_watch::watcher::{WatchSettings, Watcher};
use tokio::net::TcpListener;
use url::{Host, Url};

use super::{
    runtime::block_on,
    serve::stop_requested,
    storage,
    terminal::{self, warn},
    update::UpdateArgs,
    variables::without_empty_variables,
};

const CONNECT_WITHIN: Duration = Duration::from_secs(4);
const ANSWER_WITHIN: Duration = Duration::from_secs(60);
const USUAL_OPENER: &str = if cfg!(target_os = "macos") {
    "open"
} else if cfg!(windows) {
    "explorer"
} else {
    "xdg-open"
};

/// The settings of `serve` that the service in this process needs. They come from the variables alone.
#[derive(Args)]
struct ServiceSettings {
    #[command(flatten)]
    updates: UpdateSettings,
    #[command(flatten)]
    watching: WatchSettings,
    #[command(flatten)]
    clients: ClientSettings,
}

/// A new update, or a problem document.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    id: Option<String>,
    warnings: Vec<String>,
    detail: Option<String>,
}

enum Failure {
    /// Nothing there takes updates, for this reason.
    NoService(String),
    Refused(Error),
}

/// Each pair of lockfiles gets a page.
pub fn run(
    args: &UpdateArgs,
    update: Update,
    policy: String,
    project: Option<Project>,
    settings: &Settings,
) -> Result<()> {
    let machines = args.machines();
    // A page is about two texts, so it has no place for what is wrong with a file as a whole.
    for entry in update.changes.iter().filter_map(|change| change.to.as_ref()) {
        if matches!(entry.source, Source::Fault(_)) {
            warn(&format!("{}: {}", entry.package.name, entry.source.obstacle()));
        }
    }
    let text = |files: Vec<FileText>| files.into_iter().next().map(|file| file.text).unwrap_or_default();
    let request = |ChangedFile { old, new }| UpdateRequest {
        name: new.first().or(old.first()).map(|file| file.path.clone()),
        old: text(old),
        new: text(new),
        policy: (!policy.is_empty()).then(|| policy.clone()),
        source: args.source,
        platforms: Some(machines.platforms.iter().map(ToString::to_string).collect()),
        pythons: Some(machines.pythons.iter().map(ToString::to_string).collect()),
    };
    let with_project = |file: ChangedFile| {
        let mut project = project.clone();
        if let Some(project) = project.as_mut().filter(|project| project.owner == Owner::ByPath) {
            project.owner = Owner::Lockfile(
                file.new.first().or(file.old.first()).map(|text| text.path.clone()).unwrap_or_default(),
            );
        }
        (request(file), project)
    };
    let mut requests: Vec<_> = update.files.into_iter().map(with_project).collect();
    if requests.is_empty() {
        return terminal::print_line("No lockfile has changed, so there is nothing to open.");
    }
    block_on(async {
        // Another service gets the lockfiles, and nothing of the project.
        while let Some((base, (request, _))) = settings.public_url.as_ref().zip(requests.first()) {
            match post(base, request).await {
                Ok((id, warnings)) => show(base, &id, &warnings)?,
                Err(Failure::Refused(error)) => return Err(error),
                Err(Failure::NoService(cause)) => {
                    warn(&format!("the service at --public-url is not used, since {cause}"));
                    break;
                }
            }
            requests.remove(0);
        }
        if requests.is_empty() { Ok(()) } else { serve_here(requests, settings).await }
    })
}

/// Gives the update's id and warnings.
async fn post(base: &Url, request: &UpdateRequest) -> Result<(String, Vec<String>), Failure> {
    let unusable =
        |error: &dyn std::fmt::Display| Failure::Refused(Error::internal("the update cannot be sent", error));
    shipdiff_registry::install_tls_provider();
    let mut client = reqwest::Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_WITHIN);
    if is_loopback(base) {
        client = client.no_proxy();
    }
    let client = client.timeout(ANSWER_WITHIN).build().map_err(|error| unusable(&error))?;
    let body = serde_json::to_vec(request).map_err(|error| unusable(&error))?;
    let mut post =
        client.post(absolute(Some(base), "/api/v1/updates")).header(header::CONTENT_TYPE, "application/json");
    if let Some(token) = env::var("SHIPDIFF_READ_TOKEN").ok().filter(|token| !token.is_empty()) {
        post = post.bearer_auth(token);
    }
    let silent = |_| Failure::NoService("it does not answer".to_owned());
    let response = post.body(body).send().await.map_err(silent)?;
    let status = response.status();
    let answer: Answer = serde_json::from_slice(&response.bytes().await.map_err(silent)?).unwrap_or_default();
    match (answer.id, answer.detail) {
        (Some(id), _) if status.is_success() => Ok((id, answer.warnings)),
        _ if status == StatusCode::UNAUTHORIZED => Err(Failure::Refused(
            Error::bad_request("the service at --public-url needs its read token").with_hint("set SHIPDIFF_READ_TOKEN"),
        )),
        (_, Some(detail)) if status != StatusCode::NOT_FOUND => {
            Err(Failure::Refused(Error::bad_request(format!("the service at --public-url refused it: {detail}"))))
        }
        _ => Err(Failure::NoService(format!("it answers {status}"))),
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// Serves until Ctrl-C. It runs no watches, and reviews no updates but its own.
async fn serve_here(requests: Vec<(UpdateRequest, Option<Project>)>, settings: &Settings) -> Result<()> {
    let command = without_empty_variables(ServiceSettings::augment_args(clap::Command::new("shipdiff")));
    let ServiceSettings { updates, watching, clients } =
        ServiceSettings::from_arg_matches(&command.get_matches_from(["shipdiff"])).unwrap_or_else(|error| error.exit());
    let mut settings = settings.clone();
    settings.public_url = None;
    // As in `lock`, a pull request's .npmrc must not decide where requests and tokens go.
    let service = Service::open(&settings, Ambient::UserOnly).await?;
    let unusable = |error| Error::internal("no port on this machine can be listened on", error);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(unusable)?;
    let base = settings.link_base(Some(listener.local_addr().map_err(unusable)?))?;
    let (updates, stop) = (Updates::new(service.clone(), updates), stop_requested());
    service.store.forget_expired_updates().await?;
    let _reviews = updates.start_own_reviews();
    let mut created = Vec::new();
    for (request, project) in requests {
        created.push(updates.create(request, project).await?);
    }
    for update in created {
        show(&base, &update.id, &update.warnings)?;
    }
    terminal::note("This command serves the page. Press Ctrl-C when you are done.");
    let access =
        Access { is_public: false, read_token: None, admin_token: hex::encode(random::<24>()?), public_url: None };
    let (watcher, clients) = (Watcher::new(service.clone(), watching, base)?, Clients::new(&clients, false));
    http::serve(listener, http::router(watcher, updates, access, &clients), clients, stop).await;
    storage::tidy(&service.store, &settings).await;
    Ok(())
}

/// The address is made here, so that no answer decides what the browser is started with.
fn show(base: &Url, id: &str, warnings: &[String]) -> Result<()> {
    warnings.iter().for_each(|warning| warn(warning));
    let url = absolute(Some(base), Address::update(id));
    terminal::print_line(&url)?;
    if let Err(error) = open_browser(&url) {
        warn(&format!("no browser could be started ({error}); open the address yourself, or set BROWSER"));
    }
    Ok(())
}

/// `BROWSER` lists commands as `PATH` lists folders, and the first that starts is used. `%s` stands for the address.
fn open_browser(url: &str) -> io::Result<()> {
    let commands = env::var_os("BROWSER").filter(|list| !list.is_empty()).unwrap_or_else(|| USUAL_OPENER.into());
    let mut outcome = Err(io::ErrorKind::NotFound.into());
    for entry in env::split_paths(&commands) {
        let text = entry.to_string_lossy();
        // A program's path may have spaces.
        let words: Vec<_> = if entry.is_file() { vec![&*text] } else { text.split_whitespace().collect() };
        let Some((program, arguments)) = words.split_first() else { continue };
        let mut command = Command::new(program);
        command.args(arguments.iter().map(|word| word.replace("%s", url))).args((!text.contains("%s")).then_some(url));
        outcome = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}
