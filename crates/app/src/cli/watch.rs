//! `shipdiff watch`. It works on the database itself, so a running service sees its changes at once.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};
use shipdiff_archive::Ecosystem;
use shipdiff_registry::{Ambient, Spec, Wanted, lockfile};
use shipdiff_review::findings::Severity;

use super::{block_on, local, logging::LogArgs, serve, storage, terminal::print_line, warn};
use crate::{
    domain::{NewReceiver, ReceiverKind, ShownWatch, Watch, WatchChanges},
    error::{Error, Result},
    isolation,
    plural::count,
    report::{self, printable},
    service::Service,
    settings::Settings,
    store::Store,
    watch::{WatchSettings, Watcher, packages_in},
};

#[derive(Subcommand)]
pub enum Command {
    /// Watch a package
    Add {
        /// name, pypi:name or a purl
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
    },
    /// Change a watch. Naming any receiver replaces them all
    Edit {
        /// Its id or its package
        watch: String,
        #[command(flatten)]
        options: Options,
    },
    /// Stop polling for a watch
    Pause { watch: String },
    /// Poll again, and catch up
    Resume { watch: String },
    /// Remove a watch. Its events stay
    Remove { watch: String },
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

#[derive(Clone, Copy, ValueEnum)]
enum Least {
    Any,
    Medium,
    High,
}

#[derive(clap::Args)]
pub struct Options {
    /// A duration, or a cron line in UTC [default: 5m]
    #[arg(long)]
    schedule: Option<String>,
    /// Send signed Standard Webhooks here
    #[arg(long, value_name = "URL")]
    webhook: Vec<String>,
    /// The webhooks' whsec_ secret [default: a new one, shown once]
    #[arg(long, env = "SHIPDIFF_WEBHOOK_SECRET", hide_env_values = true)]
    secret: Option<String>,
    #[arg(long, value_name = "URL")]
    slack: Vec<String>,
    #[arg(long, value_name = "URL")]
    discord: Vec<String>,
    /// Deliver only events with a finding this severe [default: any]
    #[arg(long, value_name = "SEVERITY")]
    min_severity: Option<Least>,
}

impl From<Options> for WatchChanges {
    fn from(options: Options) -> Self {
        let kinds = [
            (ReceiverKind::Webhook, options.webhook),
            (ReceiverKind::Slack, options.slack),
            (ReceiverKind::Discord, options.discord),
        ];
        let receiver = |kind, url| NewReceiver {
            kind,
            url,
            secret: options.secret.clone().filter(|_| kind == ReceiverKind::Webhook),
        };
        let notify: Vec<_> =
            kinds.into_iter().flat_map(|(kind, urls)| urls.into_iter().map(move |url| receiver(kind, url))).collect();
        let severity = |least| match least {
            Least::Any => None,
            Least::Medium => Some(Severity::Medium),
            Least::High => Some(Severity::High),
        };
        Self {
            schedule: options.schedule,
            notify: Some(notify).filter(|it| !it.is_empty()),
            min_severity: options.min_severity.map(severity),
            paused: None,
        }
    }
}

pub fn run(command: Command, settings: &Settings) -> Result<()> {
    block_on(async {
        let service = Service::open(settings, Ambient::All).await?;
        let store = &service.store;
        let pause = |paused| WatchChanges { paused: Some(paused), ..WatchChanges::default() };
        match command {
            Command::Add { package, options } => add(store, &package, options).await,
            Command::Import { file, ecosystem, options } => import(store, file, ecosystem, options).await,
            Command::List { format } => list(store, format).await,
            Command::Edit { watch, options } => change(store, &watch, options.into()).await,
            Command::Pause { watch } => change(store, &watch, pause(true)).await,
            Command::Resume { watch } => change(store, &watch, pause(false)).await,
            Command::Remove { watch } => store.remove_watch(find(store, &watch).await?).await,
            Command::Run { once, watching, logging } => {
                let watcher = Watcher::new(service.clone(), watching, settings.link_base(None)?)?;
                if once {
                    watcher
                        .run_once()
                        .await?
                        .iter()
                        .for_each(|(package, error)| warn(&format!("{}: {error}", package.name)));
                    storage::tidy(store, settings).await;
                    isolation::check_uninterrupted()?;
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

async fn add(store: &Store, package: &str, options: Options) -> Result<()> {
    let spec: Spec = package.parse()?;
    if spec.version != Wanted::latest() {
        return Err(Error::bad_request(format!("a watch covers every version, so name {} alone", spec.package.name)));
    }
    let mut watch = Watch::new(spec.package);
    let secrets = watch.change(options.into())?;
    let (watch, is_new) = store.add_watch(watch).await?;
    print(&ShownWatch { generated_secrets: if is_new { secrets } else { Vec::new() }, ..watch.shown() })
}

async fn import(store: &Store, file: PathBuf, ecosystem: Option<Ecosystem>, options: Options) -> Result<()> {
    let is_requirements = file.file_name().is_some_and(|it| it.to_string_lossy().contains("requirements"));
    let packages = packages_in(
        &local::read_at_most(&file, lockfile::MAX_BYTES as u64)?,
        ecosystem.or(is_requirements.then_some(Ecosystem::Pypi)),
    );
    let packages =
        packages.map_err(|cause| Error::bad_request(format!("{} cannot be imported: {cause}", file.display())))?;
    let imported = store.import_watches(packages, options.into()).await?;
    let packages = count(imported.packages, "package");
    print_line(&format!("Added {} of {packages}; the rest were watched already.", imported.added))?;
    print_secrets(&imported.generated_secrets)
}

async fn list(store: &Store, format: Format) -> Result<()> {
    let watches: Vec<_> = store.watches().await?.iter().map(Watch::shown).collect();
    super::terminal::plain(|out| match format {
        Format::Text => watches.iter().try_for_each(|it| writeln!(out, "{}", line(it))),
        Format::Json => report::json::write(&serde_json::json!({ "watches": watches }), out),
    })
}

async fn change(store: &Store, watch: &str, changes: WatchChanges) -> Result<()> {
    print(&store.change_watch(find(store, watch).await?, |it| it.change(changes)).await?)
}

async fn find(store: &Store, text: &str) -> Result<i64> {
    if let Ok(id) = text.parse() {
        return Ok(id);
    }
    let package = text.parse::<Spec>()?.package;
    let watches = store.find_watches(&package.name, 0, i64::MAX).await?;
    match watches.iter().filter(|it| it.package == package).collect::<Vec<_>>()[..] {
        [watch] => Ok(watch.id),
        [] => Err(Error::not_found(format!("{text} is not watched"))),
        _ => Err(Error::bad_request(format!("{text} has several watches"))
            .with_hint("name one by its id, from `shipdiff watch list`")),
    }
}

fn line(watch: &ShownWatch) -> String {
    let state = match (&watch.last_poll_at, &watch.last_error) {
        _ if watch.paused => "paused".to_owned(),
        (None, _) => "not polled yet".into(),
        (Some(at), None) => format!("polled {at}"),
        (Some(at), Some(error)) => format!("failed {at}: {}", printable(error)),
    };
    let least = watch.min_severity.map(|it| format!(" ({it} and above)")).unwrap_or_default();
    format!(
        "{}\t{}:{}\t{}\t{}{least}\t{state}",
        watch.id,
        watch.ecosystem,
        watch.name,
        watch.schedule,
        watch.receivers()
    )
}

fn print(watch: &ShownWatch) -> Result<()> {
    print_line(&line(watch))?;
    print_secrets(&watch.generated_secrets)
}

fn print_secrets(secrets: &[String]) -> Result<()> {
    secrets.iter().try_for_each(|secret| print_line(&format!("Webhook secret, shown only now: {secret}")))
}
