//! `shipdiff receiver`. Like `watch`, it works on the database itself.

use clap::{Subcommand, ValueEnum};
use shipdiff_base::{
    error::{Error, Result},
    plural::count,
};
use shipdiff_domain::{
    receiver::{NewReceiver, ReceiverChanges, ReceiverKind, ReceiverStatus, SavedReceiver},
    watch::BulkAction,
};
use shipdiff_report::{json, style::printable};
use shipdiff_service::settings::Settings;
use shipdiff_store::handle::Store;
use shipdiff_watch::sender::Sender;

use super::{
    runtime::block_on,
    terminal::{plain, print_line, warn},
    watch::{Format, print_secrets},
    watch_selection::Selection,
};

#[derive(Subcommand)]
pub enum Command {
    /// Add a receiver
    Add {
        name: String,
        /// Where its alerts are posted
        #[arg(long)]
        url: String,
        #[arg(long, value_enum, default_value_t = Kind::Webhook)]
        kind: Kind,
        /// A webhook's whsec_ secret [default: a new one, shown once]
        #[arg(long, env = "SHIPDIFF_WEBHOOK_SECRET", hide_env_values = true)]
        secret: Option<String>,
    },
    /// List the receivers
    List {
        #[arg(long, value_enum, default_value_t = Format::Text)]
        format: Format,
    },
    /// Change a receiver for all its watches. Its undelivered alerts follow
    Edit {
        /// Its name or its id
        receiver: String,
        #[command(flatten)]
        changes: Changes,
    },
    /// Send a test event
    Test { receiver: String },
    /// Enable a receiver again, and send the alerts that were held
    Enable { receiver: String },
    /// Hold a receiver's alerts until it is enabled
    Disable { receiver: String },
    /// Have watches send to a receiver too
    #[command(override_usage = "shipdiff receiver attach <RECEIVER> <WATCH...|--all|--filter <TEXT>>")]
    Attach {
        receiver: String,
        #[command(flatten)]
        watches: Selection,
    },
    /// Take a receiver off watches
    #[command(override_usage = "shipdiff receiver detach <RECEIVER> <WATCH...|--all|--filter <TEXT>>")]
    Detach {
        receiver: String,
        #[command(flatten)]
        watches: Selection,
    },
    /// Remove a receiver for good
    Remove {
        receiver: String,
        /// Even if watches send to it
        #[arg(long)]
        force: bool,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    Webhook,
    Slack,
    Discord,
}

impl From<Kind> for ReceiverKind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Webhook => Self::Webhook,
            Kind::Slack => Self::Slack,
            Kind::Discord => Self::Discord,
        }
    }
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Changes {
    /// Its new name
    #[arg(long)]
    name: Option<String>,
    /// A new address, which also enables it
    #[arg(long)]
    url: Option<String>,
    #[arg(long, value_enum)]
    kind: Option<Kind>,
    /// A whsec_ secret for all its watches
    #[arg(long)]
    secret: Option<String>,
    /// Make a new secret for all its watches, and show it once
    #[arg(long, conflicts_with = "secret")]
    new_secret: bool,
}

pub fn run(command: Command, settings: &Settings) -> Result<()> {
    block_on(async {
        let store = &Store::open(&settings.location()?).await?;
        let disabling = |disabled| ReceiverChanges { disabled: Some(disabled), ..ReceiverChanges::default() };
        match command {
            Command::Add { name, url, kind, secret } => {
                let secret = secret.filter(|_| kind == Kind::Webhook);
                print(store.add_receiver(&NewReceiver { name: Some(name), kind: kind.into(), url, secret }).await?)
            }
            Command::List { format } => list(store, format).await,
            Command::Edit { receiver, changes: Changes { name, url, kind, secret, new_secret } } => {
                let changes =
                    ReceiverChanges { name, kind: kind.map(Into::into), url, secret, new_secret, disabled: None };
                print(store.change_receiver(&receiver, &changes).await?)
            }
            Command::Test { receiver } => test(store, &receiver, settings).await,
            Command::Enable { receiver } => print(store.change_receiver(&receiver, &disabling(false)).await?),
            Command::Disable { receiver } => print(store.change_receiver(&receiver, &disabling(true)).await?),
            Command::Attach { receiver, watches } => {
                change_watches(store, &receiver, &watches, BulkAction::Attach).await
            }
            Command::Detach { receiver, watches } => {
                change_watches(store, &receiver, &watches, BulkAction::Detach).await
            }
            Command::Remove { receiver, force } => remove(store, &receiver, force).await,
        }
    })
}

async fn list(store: &Store, format: Format) -> Result<()> {
    let receivers = store.receivers().await?;
    plain(|out| match format {
        Format::Text => receivers.iter().try_for_each(|receiver| writeln!(out, "{}", line(receiver))),
        Format::Json => json::write(&serde_json::json!({ "receivers": receivers }), out),
    })
}

async fn test(store: &Store, receiver: &str, settings: &Settings) -> Result<()> {
    let result = Sender::new(settings.link_base(None)?).test_receiver(store, receiver).await?;
    if let Some(cause) = result.error {
        return Err(Error::bad_request(format!("the test did not reach {}: {cause}", result.name)));
    }
    if result.disabled {
        warn("it is disabled, so its alerts are held until `shipdiff receiver enable`");
    }
    print_line(&format!("The test reached {}.", printable(&result.name)))
}

async fn change_watches(store: &Store, receiver: &str, watches: &Selection, action: BulkAction) -> Result<()> {
    let ids = watches.ids(store, action).await?;
    let outcome = store.change_watches(&ids, action, Some(receiver)).await?;
    let verb = if action == BulkAction::Attach { "Attached it to" } else { "Took it off" };
    print_line(&format!("{verb} {} of {}.", outcome.changed.len(), watch_count(ids.len() as i64)))?;
    print_resent(outcome.resent)
}

fn print_resent(resent: usize) -> Result<()> {
    if resent == 0 {
        return Ok(());
    }
    print_line(&format!("Queued {} for `serve` or `watch run` to send.", count(resent, "undelivered alert")))
}

async fn remove(store: &Store, receiver: &str, force: bool) -> Result<()> {
    let status = store.receiver_status(receiver).await?;
    if status.watches > 0 && !force {
        return Err(Error::bad_request(format!("{} is used by {}", status.name, watch_count(status.watches)))
            .with_hint("remove it anyway with --force"));
    }
    store.remove_receiver(&status.id).await
}

fn watch_count(number: i64) -> String {
    if number == 1 { "1 watch".into() } else { format!("{number} watches") }
}

fn line(receiver: &ReceiverStatus) -> String {
    let mut state = match (receiver.disabled, receiver.disabled_watches) {
        (true, _) => "disabled".to_owned(),
        (false, 0) => "enabled".to_owned(),
        (false, some) => format!("disabled for {}", watch_count(some)),
    };
    if receiver.undelivered > 0 {
        state += &format!(", {} undelivered", receiver.undelivered);
    }
    if receiver.own_secrets > 0 {
        state += &format!(", a separate secret for {}", watch_count(receiver.own_secrets));
    }
    let (name, watches) = (printable(&receiver.name), watch_count(receiver.watches));
    format!("{}\t{name}\t{}\t{watches}\t{state}", receiver.id, receiver.kind)
}

fn print(saved: SavedReceiver) -> Result<()> {
    print_line(&line(&saved.receiver))?;
    if !saved.changed {
        print_line("Nothing changed: it was like this already.")?;
    }
    print_resent(saved.resent)?;
    print_secrets(saved.generated_secret.as_slice())
}
