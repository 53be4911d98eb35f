//! `shipdiff watch events`, `resolve` and `reopen`.

use clap::ValueEnum;
use shipdiff_assess::findings::Severity;
use shipdiff_base::{
    error::{Error, Result},
    plural::count,
};
use shipdiff_domain::{
    event::Event,
    inbox::{EventFilter, EventState, StateChanges},
};
use shipdiff_report::{json, style::printable};
use shipdiff_service::service::Service;
use shipdiff_store::{handle::Store, inbox::Order};

use super::{
    terminal::{self, note, print_line},
    watch::Format,
};

#[derive(clap::Args)]
pub struct List {
    #[arg(long)]
    state: Option<State>,
    #[command(flatten)]
    filter: Filter,
    /// List this many
    #[arg(short = 'n', long, default_value_t = 50, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    limit: u16,
    /// Only events older than the one with this id
    #[arg(long, value_name = "ID")]
    before: Option<i64>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Resolve {
    /// Their ids, from `shipdiff watch events`
    #[arg(value_name = "ID", required_unless_present_any = ["all", "Filter"], conflicts_with_all = ["all", "Filter"])]
    ids: Vec<i64>,
    /// Every open event
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    filter: Filter,
    /// Why, for everyone who reads the events
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

#[derive(clap::Args)]
struct Filter {
    /// Only events this severe, or worse
    #[arg(long, value_name = "SEVERITY")]
    min_severity: Option<Least>,
    /// Only those of this package or pattern
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Only those whose package's name holds this text
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    search: Option<String>,
    /// Only those since this date or time, or as recent as this, such as 7d
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum State {
    Open,
    Resolved,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Least {
    Any,
    Medium,
    High,
}

impl Least {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Any => None,
            Self::Medium => Some(Severity::Medium),
            Self::High => Some(Severity::High),
        }
    }
}

impl Filter {
    fn with_state(&self, state: Option<State>) -> EventFilter {
        EventFilter {
            min_severity: self.min_severity.and_then(Least::severity),
            state: state.map(|state| match state {
                State::Open => EventState::Open,
                State::Resolved => EventState::Resolved,
            }),
            ecosystem: None,
            name: self.name.clone(),
            search: self.search.clone(),
            since: self.since.clone(),
        }
    }
}

pub async fn list(service: &Service, list: &List) -> Result<()> {
    let (filter, limit) = (list.filter.with_state(list.state), usize::from(list.limit));
    let mut events = service.store.find_events(&filter, Order::NewestFirst(list.before), limit as i64 + 1).await?;
    let has_more = events.len() > limit;
    events.truncate(limit);
    let base = service.settings.link_base(None)?;
    let events: Vec<_> = events.into_iter().map(|event| event.with_base(&base)).collect();
    terminal::plain(|out| match list.format {
        Format::Text => events.iter().try_for_each(|event| writeln!(out, "{}", line(event))),
        Format::Json => json::write(&serde_json::json!({ "events": events }), out),
    })?;
    match events.last() {
        Some(last) if has_more => note(&format!("There are older ones. Add --before {} to list them.", last.id)),
        Some(_) => {}
        None => note("No event matches."),
    }
    Ok(())
}

fn line(event: &Event) -> String {
    let state = match (event.state, &event.resolved_at) {
        (EventState::Open, _) => "open",
        (EventState::Resolved, Some(_)) => "resolved",
        (EventState::Resolved, None) => "-",
    };
    let mut line = format!("{}\t{}\t{state}\t{}", event.id, event.timestamp, printable(&event.title()));
    let worst = event.findings.first().filter(|finding| finding.is_open());
    if let Some(detail) = event.note.as_ref().or(worst.map(|finding| &finding.message)) {
        line += &format!("\t{}", printable(detail));
    }
    line
}

pub async fn resolve(store: &Store, resolve: &Resolve) -> Result<()> {
    let ids = if resolve.ids.is_empty() {
        store.find_event_ids(&resolve.filter.with_state(Some(State::Open))).await?
    } else {
        check_exist(store, &resolve.ids).await?;
        resolve.ids.clone()
    };
    report("Resolved", "not open", &store.resolve_events(&ids, resolve.note.as_deref()).await?)
}

pub async fn reopen(store: &Store, ids: &[i64]) -> Result<()> {
    check_exist(store, ids).await?;
    report("Reopened", "open already, or never needed anything", &store.reopen_events(ids).await?)
}

/// So that a slip changes nothing.
async fn check_exist(store: &Store, ids: &[i64]) -> Result<()> {
    for id in ids {
        store.event(*id).await?.ok_or_else(|| Error::not_found(format!("there is no event {id}")))?;
    }
    Ok(())
}

fn report(done: &str, reason: &str, changes: &StateChanges) -> Result<()> {
    print_line(&format!("{done} {}.", count(changes.changed.len(), "event")))?;
    for id in &changes.unchanged {
        note(&format!("Event {id} was {reason}."));
    }
    Ok(())
}
