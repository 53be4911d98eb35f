//! Finds events, and resolves them.
//!
//! The index of the table `inbox` has a run of ids for each state and severity. A search takes one page from each run
//! that it needs, and merges those, so that it never sorts more than a few pages.

use std::collections::BTreeSet;

use shipdiff_archive::Ecosystem;
use shipdiff_assess::findings::Severity;
use shipdiff_base::{clock, error::Result};
use shipdiff_domain::{
    event::Event,
    inbox::{EventFilter, EventState, StateChanges, checked_note},
};
use shipdiff_model::python::normalize_name;
use sqlx::AssertSqlSafe;

use crate::{
    database::{Database, Dialect},
    events::{SEVERITIES, event_of, select_events},
    handle::Store,
    query::sql,
};

/// Counting stops here, since it takes as long as there are events.
pub const MAX_COUNT: i64 = 10_000;

const FEW_NAMES: usize = 200;

/// How many events change in one transaction, which holds up every other writer.
const BATCH: usize = 1000;

/// The order of a list, and the id of the event that it continues from.
#[derive(Clone, Copy)]
pub enum Order {
    OldestFirst(Option<i64>),
    NewestFirst(Option<i64>),
    /// Within one severity, the newest first.
    WorstFirst(Option<(Severity, i64)>),
}

impl Order {
    /// The condition on the ids of one severity.
    fn bound(self, severity: Severity) -> String {
        match self {
            Self::OldestFirst(Some(id)) => format!("event_id > {id}"),
            Self::NewestFirst(Some(id)) => format!("event_id < {id}"),
            Self::WorstFirst(Some((last, id))) if severity == last => format!("event_id < {id}"),
            Self::WorstFirst(Some((last, _))) if severity > last => "FALSE".into(),
            _ => "TRUE".into(),
        }
    }

    fn clause(self) -> &'static str {
        match self {
            Self::OldestFirst(_) => "ORDER BY event_id",
            Self::NewestFirst(_) => "ORDER BY event_id DESC",
            Self::WorstFirst(_) => "ORDER BY severity DESC, event_id DESC",
        }
    }
}

/// What a filter asks beyond state and severity.
#[derive(Default)]
struct Conditions {
    clauses: String,
    values: Vec<String>,
}

impl Conditions {
    async fn of(filter: &EventFilter, database: &Database) -> Result<Self> {
        let mut this = Self::default();
        let name = filter.name.as_deref().map(str::trim);
        let prefixed = name.and_then(|name| name.split_once(':'));
        let (ecosystem, name) = match prefixed.map(|(prefix, name)| (prefix.parse::<Ecosystem>(), name)) {
            Some((Ok(ecosystem), name)) => (Some(ecosystem), Some(name)),
            _ => (filter.ecosystem, name),
        };
        if let Some(ecosystem) = ecosystem {
            this.clauses += &format!(" AND ecosystem = '{ecosystem}'");
        }
        if let Some(time) = filter.since_time()? {
            // An event's time has whole seconds.
            this.clauses += &format!(" AND noticed_at >= {}", time / 1000 * 1000);
        }
        match name {
            Some(pattern) if pattern.contains('*') => this.add_like(&as_like(pattern), database).await?,
            Some(name) => this.add_name(name),
            None => {}
        }
        if let Some(text) = &filter.search {
            // `_` stands for any one character, so it finds every spelling of a name's separators.
            this.add_like(&format!("%{}%", as_like(&text.trim().replace(['_', '.'], "-")).replace('-', "_")), database)
                .await?;
        }
        Ok(this)
    }

    fn place_of(&mut self, value: &str) -> String {
        self.values.push(value.to_owned());
        format!("${}", self.values.len())
    }

    fn add_name(&mut self, name: &str) {
        let (written, normalised) = (self.place_of(name), normalize_name(name));
        if normalised == name {
            self.clauses += &format!(" AND name = {written}");
        } else {
            let normalised = self.place_of(&normalised);
            self.clauses +=
                &format!(" AND name IN ({written}, {normalised}) AND (name = {written} OR ecosystem = 'pypi')");
        }
    }

    /// A few names are each looked up. Of many, going through the events in order soon fills a page.
    async fn add_like(&mut self, pattern: &str, database: &Database) -> Result<()> {
        let pattern = pattern.to_ascii_lowercase();
        let names = sql(r"SELECT name FROM inbox_names WHERE lower_case LIKE $1 ESCAPE '\' LIMIT $2").bind(&pattern);
        let names = names.bind(FEW_NAMES as i64 + 1).all(database, |row| row.text("name")).await?;
        let clause = if names.is_empty() {
            "FALSE".to_owned()
        } else if names.len() <= FEW_NAMES {
            format!("name IN ({})", names.iter().map(|name| self.place_of(name)).collect::<Vec<_>>().join(", "))
        } else {
            let name = match database.dialect() {
                Dialect::Sqlite => "name",
                Dialect::Postgres => "lower(name)",
            };
            format!(r"{name} LIKE {} ESCAPE '\'", self.place_of(&pattern))
        };
        self.clauses += &format!(" AND {clause}");
        Ok(())
    }
}

fn as_like(pattern: &str) -> String {
    pattern.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_").replace('*', "%")
}

impl Store {
    pub async fn find_events(&self, filter: &EventFilter, order: Order, limit: i64) -> Result<Vec<Event>> {
        let (ids, values) = self.select_ids(filter, order, limit).await?;
        let query = select_events(&format!("WHERE event_id IN ({ids}) {}", order.clause()));
        values.into_iter().fold(query, |query, value| query.bind(value)).all(&self.database, event_of).await
    }

    pub async fn find_event_ids(&self, filter: &EventFilter) -> Result<Vec<i64>> {
        let (ids, values) = self.select_ids(filter, Order::OldestFirst(None), i64::MAX).await?;
        let query = values.into_iter().fold(sql(AssertSqlSafe(ids)), |query, value| query.bind(value));
        query.all(&self.database, |row| row.get("event_id")).await
    }

    /// A statement and its values.
    async fn select_ids(&self, filter: &EventFilter, order: Order, limit: i64) -> Result<(String, Vec<String>)> {
        let Conditions { clauses, values } = Conditions::of(filter, &self.database).await?;
        let page = format!("{} LIMIT {limit}", order.clause());
        let mut runs = Vec::new();
        for severity in SEVERITIES.into_iter().filter(|severity| Some(*severity) >= filter.min_severity) {
            for state in [EventState::Open, EventState::Resolved] {
                if filter.state.is_none_or(|wanted| wanted == state) {
                    runs.push(format!(
                        "SELECT * FROM (SELECT event_id, severity FROM inbox
                            WHERE is_open = {} AND severity = {} AND {}{clauses} {page}) AS run",
                        state == EventState::Open,
                        severity as i64,
                        order.bound(severity),
                    ));
                }
            }
        }
        Ok((format!("SELECT event_id FROM ({}) AS runs {page}", runs.join(" UNION ALL ")), values))
    }

    /// At most one more than [`MAX_COUNT`].
    pub async fn count_open_events(&self, severity: Severity) -> Result<i64> {
        let query = format!(
            "SELECT count(*) AS found FROM (SELECT 1 FROM inbox WHERE is_open = TRUE AND severity = {} LIMIT {}) AS first",
            severity as i64,
            MAX_COUNT + 1
        );
        sql(AssertSqlSafe(query)).one(&self.database, |row| row.get("found")).await
    }

    /// One that is resolved already keeps its note.
    pub async fn resolve_events(&self, ids: &[i64], note: Option<&str>) -> Result<StateChanges> {
        self.change_events(ids, "is_open", checked_note(note)?, Some(clock::now())).await
    }

    /// One that never needed anything stays as it is.
    pub async fn reopen_events(&self, ids: &[i64]) -> Result<StateChanges> {
        self.change_events(ids, "resolved_at IS NOT NULL", None, None).await
    }

    async fn change_events(
        &self,
        ids: &[i64],
        condition: &str,
        note: Option<String>,
        resolved_at: Option<i64>,
    ) -> Result<StateChanges> {
        let mut changes = StateChanges::default();
        for batch in Vec::from_iter(BTreeSet::from_iter(ids.iter().copied())).chunks(BATCH) {
            let list = batch.iter().map(i64::to_string).collect::<Vec<_>>().join(", ");
            let mut transaction = self.database.begin().await?;
            let present = sql(AssertSqlSafe(format!("SELECT event_id FROM inbox WHERE event_id IN ({list})")));
            let present: Vec<i64> = present.all(&mut transaction, |row| row.get("event_id")).await?;
            let update = sql(AssertSqlSafe(format!(
                "UPDATE inbox SET is_open = $1, note = $2, resolved_at = $3 WHERE event_id IN ({list}) AND {condition} RETURNING event_id"
            )));
            let update = update.bind(resolved_at.is_none()).bind(note.clone()).bind(resolved_at);
            let changed: Vec<i64> = update.all(&mut transaction, |row| row.get("event_id")).await?;
            transaction.commit().await?;
            for id in batch {
                match (changed.contains(id), present.contains(id)) {
                    (true, _) => changes.changed.push(*id),
                    (false, true) => changes.unchanged.push(*id),
                    (false, false) => changes.missing.push(*id),
                }
            }
        }
        Ok(changes)
    }
}
