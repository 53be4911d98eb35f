//! `shipdiff watch`. It works on the database itself, so a running service sees its changes at once.

use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueEnum};
use shipdiff_archive::Ecosystem;
use shipdiff_base::{
    error::{Error, Result},
    plural::count,
};
use shipdiff_domain::{
    receiver::{NewReceiver, ReceiverKind},
    typed::{self, Meaning},
    watch::{BulkAction, ShownWatch, Watch, WatchChanges},
};
use shipdiff_registry::{Ambient, PackageId, Wanted};
use shipdiff_report::{json, style::printable};
use shipdiff_service::{service::Service, settings::Settings};
use shipdiff_store::handle::Store;
use shipdiff_watch::{
    feeds::check_feeds,
    import::packages_in,
    watcher::{WatchSettings, Watcher},
};
use shipdiff_worker::attempts;

use super::{
    disk,
    events::{self, Least},
    logging::LogArgs,
    runtime::block_on,
    serve, storage,
    terminal::{self, note, print_line, warn},
    watch_selection::Selection,
};

#[derive(Subcommand)]
pub enum Command {
    /// Watch a package, or all that match a pattern
    Add {
        /// name, pypi:name, the address of its page, or a pattern such as '@scope/*'
        package: String,
        #[command(flatten)]
        options: Options,
    },
    /// Watch every package of a lockfile, a package.json or a list with one name a line
    Import {
        file: PathBuf,
        /// Whose packages a list's bare names are [default: npm, or pypi for a requirements file]
        #[arg(long)]
        ecosystem: Option<Ecosystem>,
        #[command(flatten)]
        options: Options,
    },
    /// List the watches
    List {
        #[arg(long, value_enum, default_value_t = Format::Text)]
        format: Format,
        /// List the removed ones that can still be restored
        #[arg(long)]
        removed: bool,
    },
    /// Change watches. Naming any receiver replaces them all
    Edit {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        options: Options,
    },
    /// Stop polling for watches
    Pause(Selection),
    /// Poll again, catch up, and send the alerts that were held
    Resume(Selection),
    /// Remove watches. Their events stay
    Remove(Selection),
    /// Bring back watches that were removed in the last seven days
    Restore(Selection),
    /// List what the watches have seen, the newest first
    Events(events::List),
    /// Mark events as dealt with
    Resolve(events::Resolve),
    /// Open resolved events again
    Reopen {
        /// Their ids, from `shipdiff watch events`
        #[arg(required = true, value_name = "ID")]
        ids: Vec<i64>,
    },
    /// List the alerts that have failed or are held
    Deliveries {
        #[arg(long, value_enum, default_value_t = Format::Text)]
        format: Format,
    },
    /// Send failed or held alerts again
    #[command(group = clap::ArgGroup::new("which").required(true))]
    Redeliver {
        /// A delivery's id, from `shipdiff watch deliveries`
        #[arg(group = "which")]
        id: Option<i64>,
        /// All that are listed
        #[arg(long, group = "which")]
        all: bool,
        /// All those of one receiver
        #[arg(long, group = "which", value_name = "NAME")]
        receiver: Option<String>,
    },
    /// Give up an alert that has failed or is held
    Dismiss {
        /// A delivery's id, from `shipdiff watch deliveries`
        id: i64,
    },
    /// Poll, review and deliver, without serving pages
    Run {
        /// Poll every watch once, finish what is due and exit
        #[arg(long)]
        once: bool,
        #[command(flatten)]
        watching: WatchSettings,
        #[command(flatten)]
        logging: LogArgs,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Options {
    /// A duration, or a cron line in UTC [default: 5m]
    #[arg(long)]
    schedule: Option<String>,
    /// Send to this receiver, from `shipdiff receiver list`
    #[arg(long, value_name = "NAME")]
    receiver: Vec<String>,
    /// Send signed Standard Webhooks here
    #[arg(long, value_name = "URL")]
    webhook: Vec<String>,
    /// The webhooks' whsec_ secret [default: their receiver's, or a new one, shown once]
    #[arg(long, env = "SHIPDIFF_WEBHOOK_SECRET", hide_env_values = true)]
    secret: Option<String>,
    /// Post to this incoming webhook of Slack
    #[arg(long, value_name = "URL")]
    slack: Vec<String>,
    /// Post to this webhook of Discord
    #[arg(long, value_name = "URL")]
    discord: Vec<String>,
    /// Deliver only events with a finding this severe [default: any]
    #[arg(long, value_name = "SEVERITY")]
    min_severity: Option<Least>,
    /// Compare each new release with its repository too. This downloads the repository that it names
    #[arg(long, overrides_with = "no_source")]
    source: bool,
    /// Do not compare with the repository, which undoes --source
    #[arg(long)]
    no_source: bool,
}

impl From<Options> for WatchChanges {
    fn from(options: Options) -> Self {
        let kinds = [
            (ReceiverKind::Webhook, options.webhook),
            (ReceiverKind::Slack, options.slack),
            (ReceiverKind::Discord, options.discord),
        ];
        let receiver = |kind, url| NewReceiver {
            name: None,
            kind,
            url,
            secret: options.secret.clone().filter(|_| kind == ReceiverKind::Webhook),
        };
        let notify: Vec<_> =
            kinds.into_iter().flat_map(|(kind, urls)| urls.into_iter().map(move |url| receiver(kind, url))).collect();
        Self {
            schedule: options.schedule,
            notify: Some(notify).filter(|it| !it.is_empty()),
            min_severity: options.min_severity.map(Least::severity),
            source: (options.source || options.no_source).then_some(options.source),
            receivers: Some(options.receiver).filter(|names| !names.is_empty()),
            ..Self::default()
        }
    }
}

pub fn run(command: Command, settings: &Settings) -> Result<()> {
    block_on(async {
        let service = Service::open(settings, Ambient::All).await?;
        let store = &service.store;
        match command {
            Command::Add { package, options } => add(&service, &package, options).await,
            Command::Import { file, ecosystem, options } => import(&service, file, ecosystem, options).await,
            Command::List { format, removed } => list(store, format, removed).await,
            Command::Edit { selection, options } => edit(store, &selection, options).await,
            Command::Events(list) => events::list(&service, &list).await,
            Command::Resolve(resolve) => events::resolve(store, &resolve).await,
            Command::Reopen { ids } => events::reopen(store, &ids).await,
            Command::Pause(selection) => change_all(store, &selection, BulkAction::Pause).await,
            Command::Resume(selection) => change_all(store, &selection, BulkAction::Resume).await,
            Command::Remove(selection) => change_all(store, &selection, BulkAction::Remove).await,
            Command::Restore(selection) => change_all(store, &selection, BulkAction::Restore).await,
            Command::Deliveries { format } => deliveries(store, format).await,
            Command::Redeliver { id, receiver, .. } => redeliver(store, id, receiver.as_deref()).await,
            Command::Dismiss { id } => store.dismiss_delivery(id).await,
            Command::Run { once, watching, logging } => {
                let watcher = Watcher::new(service.clone(), watching, settings.link_base(None)?)?;
                if once {
                    watcher.run_once().await?.iter().for_each(|failure| warn(failure));
                    storage::tidy(store, settings).await;
                    attempts::check_uninterrupted()?;
                } else {
                    let _log = logging.start();
                    let _tasks = watcher.start();
                    serve::stop_requested().await;
                }
                Ok(())
            }
        }
    })
}

async fn add(service: &Service, text: &str, options: Options) -> Result<()> {
    let package = typed::pattern(text, None)?.map_or_else(|| without_version(text), Ok)?;
    warn_of_missing_feed(service, [&package]).await;
    let (watch, _) = service.store.add_watch(package, &options.into()).await?;
    print(&watch)
}

fn without_version(text: &str) -> Result<PackageId> {
    let Meaning { package, from, to } = typed::meaning(text, None)?;
    if from.is_some() || to.is_some_and(|version| version != Wanted::latest()) {
        return Err(Error::bad_request(format!("a watch covers every version, so name {} alone", package.name)));
    }
    Ok(package)
}

/// It is no error, since the service that has the feed may be started next.
async fn warn_of_missing_feed(service: &Service, watched: impl IntoIterator<Item = &PackageId>) {
    if let Err(error) = check_feeds(service, watched).await {
        warn(&error.message);
    }
}

async fn edit(store: &Store, selection: &Selection, options: Options) -> Result<()> {
    let ids = selection.ids(store, BulkAction::Change).await?;
    let (_, secrets) = store.edit_watches(&ids, &options.into()).await?;
    print_all(store, ids).await?;
    print_secrets(&secrets)
}

async fn print_all(store: &Store, ids: Vec<i64>) -> Result<()> {
    for id in ids {
        if let Some(watch) = store.watch(id).await? {
            print(&watch.shown())?;
        }
    }
    Ok(())
}

async fn import(service: &Service, file: PathBuf, ecosystem: Option<Ecosystem>, options: Options) -> Result<()> {
    let packages = packages_in(
        &disk::read_at_most(&file, shipdiff_lockfile::MAX_BYTES as u64)?,
        ecosystem.or(is_named_as_requirements(&file).then_some(Ecosystem::Pypi)),
    );
    let packages =
        packages.map_err(|cause| Error::bad_request(format!("{} cannot be imported: {cause}", file.display())))?;
    warn_of_missing_feed(service, &packages).await;
    let imported = service.store.import_watches(packages, &options.into()).await?;
    let packages = count(imported.packages, "package");
    let rest = if imported.added < imported.packages { "; the rest were watched already" } else { "" };
    print_line(&format!("Added {} of {packages}{rest}.", imported.added))?;
    if imported.attached > 0 {
        print_line(&format!("{} of those now also send to {}.", imported.attached, imported.receivers.join(", ")))?;
    }
    for (number, what) in [
        (imported.still_paused, "still paused"),
        (imported.other_threshold, "with another --min-severity"),
        (imported.other_schedule, "with another --schedule"),
    ] {
        if number > 0 {
            warn(&format!("a watch that was there keeps its settings, which leaves {number} {what}"));
        }
    }
    for name in &imported.disabled_receivers {
        warn(&format!("{name} is disabled, so its alerts are held until `shipdiff receiver enable`"));
    }
    print_secrets(&imported.generated_secrets)
}

/// A requirements file may hold only bare names, which would otherwise be sent to npm.
fn is_named_as_requirements(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_in_their_folder = file.parent().is_some_and(|folder| folder.ends_with("requirements"));
    is_in_their_folder || name.contains("requirements") || name.contains("constraints") || name.ends_with(".in")
}

async fn list(store: &Store, format: Format, removed: bool) -> Result<()> {
    let watches = if removed { store.removed_watches("").await? } else { store.watches("").await? };
    let watches: Vec<_> = watches.iter().map(Watch::shown).collect();
    terminal::plain(|out| match format {
        Format::Text => watches.iter().try_for_each(|it| writeln!(out, "{}", line(it))),
        Format::Json => json::write(&serde_json::json!({ "watches": watches }), out),
    })
}

async fn change_all(store: &Store, selection: &Selection, action: BulkAction) -> Result<()> {
    let ids = selection.ids(store, action).await?;
    let outcome = store.change_watches(&ids, action, None).await?;
    if action == BulkAction::Remove && !outcome.changed.is_empty() {
        let ids: Vec<_> = outcome.changed.iter().map(i64::to_string).collect();
        note(&format!("Removed {}. To undo it: shipdiff watch restore {}", ids.len(), ids.join(" ")));
    }
    print_all(store, ids).await?;
    for id in outcome.merged {
        note(&format!("The package of watch {id} is watched again already. That watch now has its receivers too."));
    }
    if outcome.resent > 0 {
        note(&format!("Queued {}.", count(outcome.resent, "held alert")));
    }
    Ok(())
}

async fn deliveries(store: &Store, format: Format) -> Result<()> {
    let deliveries = store.undelivered(0, i64::MAX).await?;
    if matches!(format, Format::Json) {
        return terminal::plain(|out| json::write(&serde_json::json!({ "deliveries": deliveries }), out));
    }
    let receivers = store.receivers().await?;
    for delivery in deliveries {
        let what = store.event(delivery.event_id).await?.map(|event| event.headline()).unwrap_or_default();
        let receiver = receivers.iter().find(|receiver| receiver.id == delivery.receiver);
        let name = receiver.map_or("a removed receiver", |receiver| &receiver.name);
        let cause = delivery.last_error.unwrap_or_default();
        let (what, name, cause) = (printable(&what), printable(name), printable(&cause));
        print_line(&format!("{}\t{what}\t{name}\t{}: {cause}", delivery.id, delivery.status))?;
    }
    Ok(())
}

async fn redeliver(store: &Store, id: Option<i64>, receiver: Option<&str>) -> Result<()> {
    let queued = match id {
        Some(id) => match store.redeliver(id).await?.last_error {
            Some(reason) => return Err(Error::bad_request(format!("delivery {id} cannot be sent: {reason}"))),
            None => 1,
        },
        None => {
            let outcome = store.redeliver_all(receiver).await?;
            if outcome.blocked > 0 {
                warn(&format!(
                    "{} cannot be sent; `shipdiff watch deliveries` says why",
                    count(outcome.blocked, "alert")
                ));
            }
            outcome.queued
        }
    };
    print_line(&format!("Queued {} for `serve` or `watch run` to send.", count(queued, "alert")))
}

/// `webhook "CI", slack "Team" (disabled)`.
fn receivers(watch: &ShownWatch) -> String {
    let mut names = Vec::new();
    for receiver in &watch.notify {
        let state = if receiver.disabled { " (disabled)" } else { "" };
        names.push(format!("{} \"{}\"{state}", receiver.kind, printable(&receiver.name)));
    }
    names.join(", ")
}

fn line(watch: &ShownWatch) -> String {
    let state = match (&watch.last_poll_at, &watch.last_error) {
        _ if watch.paused => "paused".to_owned(),
        (None, _) => "not polled yet".into(),
        (Some(at), None) => format!("polled {at}"),
        (Some(at), Some(error)) => format!("failed {at}: {}", printable(error)),
    };
    let least = watch.min_severity.map(|it| format!(" ({it} and above)")).unwrap_or_default();
    let source = if watch.source { " (with source)" } else { "" };
    format!(
        "{}\t{}:{}\t{}{source}\t{}{least}\t{state}",
        watch.id,
        watch.ecosystem,
        watch.name,
        watch.schedule,
        receivers(watch)
    )
}

fn print(watch: &ShownWatch) -> Result<()> {
    print_line(&line(watch))?;
    print_secrets(&watch.generated_secrets)
}

pub(super) fn print_secrets(secrets: &[String]) -> Result<()> {
    secrets.iter().try_for_each(|secret| print_line(&format!("Webhook secret, shown only now: {secret}")))
}
