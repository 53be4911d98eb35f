//! One statement for either database. sqlx's own `Any` driver would not do: the job queues need the real connections.

use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use shipdiff_base::error::{Error, Result};
use shipdiff_registry::PackageId;
use sqlx::{
    Column, Decode, Postgres, Row as _, SqlSafeStr, SqlStr, Sqlite, Type, TypeInfo, postgres::PgRow, sqlite::SqliteRow,
};

use crate::{
    database::{Database, Transaction, in_time},
    failure::database_failed,
    json::from_word,
};

pub(super) struct Query {
    text: SqlStr,
    values: Vec<Value>,
}

/// A null has a type too, since PostgreSQL asks for it.
pub(super) enum Value {
    Text(Option<String>),
    Integer(Option<i64>),
    Boolean(Option<bool>),
}

pub(super) enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

/// What a statement runs on.
pub(super) enum On<'a> {
    Pool(&'a Database),
    Transaction(&'a mut Transaction),
}

/// A statement whose values are `$1`, `$2` and so on.
pub(super) fn sql(text: impl SqlSafeStr) -> Query {
    Query { text: text.into_sql_str(), values: Vec::new() }
}

/// Evaluates `$body` with sqlx's query and executor, and the maker of rows, for whichever database it is.
macro_rules! with_driver {
    ($this:expr, $on:expr, |$query:ident, $executor:ident, $row:pat_param| $body:expr) => {
        match $on {
            On::Pool(Database::Sqlite(it)) => with_driver!(@ $this, it, Row::Sqlite, $query, $executor, $row, $body),
            On::Pool(Database::Postgres(it)) => with_driver!(@ $this, it, Row::Postgres, $query, $executor, $row, $body),
            On::Transaction(Transaction::Sqlite(it, _)) => {
                with_driver!(@ $this, &mut **it, Row::Sqlite, $query, $executor, $row, $body)
            }
            On::Transaction(Transaction::Postgres(it, _)) => {
                with_driver!(@ $this, &mut **it, Row::Postgres, $query, $executor, $row, $body)
            }
        }
    };
    (@ $this:expr, $on:expr, $make_row:path, $query:ident, $executor:ident, $row:pat_param, $body:expr) => {{
        let $query = $this.values.into_iter().fold(sqlx::query($this.text), |query, value| match value {
            // PostgreSQL refuses a NUL, and a registry can put one in any text.
            Value::Text(it) => query.bind(it.map(|text| text.replace('\0', "\\0"))),
            Value::Integer(it) => query.bind(it),
            Value::Boolean(it) => query.bind(it),
        });
        let ($executor, $row) = ($on, $make_row);
        $body
    }};
}

impl Query {
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    /// Binds its ecosystem and then its name.
    pub fn package(self, package: &PackageId) -> Self {
        self.bind(package.ecosystem.as_str()).bind(&package.name)
    }

    /// Gives the number of rows changed.
    pub async fn run(self, on: impl Into<On<'_>>) -> Result<u64> {
        with_driver!(self, on.into(), |query, executor, _| Ok(in_time(query.execute(executor)).await?.rows_affected()))
    }

    /// The rows as they come, however long that takes.
    pub fn rows<'a>(self, on: impl Into<On<'a>>) -> BoxStream<'a, sqlx::Result<Row>> {
        with_driver!(self, on.into(), |query, executor, row| query.fetch(executor).map_ok(row).boxed())
    }

    pub async fn all<T>(self, on: impl Into<On<'_>>, read: fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        in_time(self.rows(on).try_collect::<Vec<_>>()).await?.iter().map(read).collect()
    }

    pub async fn optional<T>(self, on: impl Into<On<'_>>, read: fn(&Row) -> Result<T>) -> Result<Option<T>> {
        Ok(self.all(on, read).await?.pop())
    }

    pub async fn one<T>(self, on: impl Into<On<'_>>, read: fn(&Row) -> Result<T>) -> Result<T> {
        self.optional(on, read).await?.ok_or_else(|| database_failed(sqlx::Error::RowNotFound))
    }

    pub async fn exists(self, on: impl Into<On<'_>>) -> Result<bool> {
        Ok(self.optional(on, |_| Ok(())).await?.is_some())
    }
}

impl Row {
    pub fn get<T>(&self, column: &str) -> Result<T>
    where
        T: for<'r> Decode<'r, Sqlite> + for<'r> Decode<'r, Postgres> + Type<Sqlite> + Type<Postgres>,
    {
        let value = match self {
            Self::Sqlite(row) => row.try_get(column),
            Self::Postgres(row) => row.try_get(column),
        };
        value.map_err(|error| Error::internal("a stored record is invalid", error))
    }

    pub fn text(&self, column: &str) -> Result<String> {
        self.get(column)
    }

    /// From the columns `ecosystem` and `name`. A watch's name may be a pattern.
    pub fn package(&self) -> Result<PackageId> {
        Ok(PackageId::unchecked(from_word(&self.text("ecosystem")?)?, self.text("name")?))
    }

    /// Every column's name and value.
    pub fn values(&self) -> Result<Vec<(&str, Value)>> {
        let columns: Vec<_> = match self {
            Self::Sqlite(row) => row.columns().iter().map(|it| (it.name(), it.type_info().name())).collect(),
            Self::Postgres(row) => row.columns().iter().map(|it| (it.name(), it.type_info().name())).collect(),
        };
        let value = |name, r#type| match r#type {
            "INTEGER" | "INT8" => self.get(name).map(Value::Integer),
            "BOOLEAN" | "BOOL" => self.get(name).map(Value::Boolean),
            _ => self.get(name).map(Value::Text),
        };
        columns.into_iter().map(|(name, r#type)| Ok((name, value(name, r#type)?))).collect()
    }
}

impl On<'_> {
    /// Lets one statement run on it, and leaves it for the next.
    pub fn again(&mut self) -> On<'_> {
        match self {
            Self::Pool(database) => On::Pool(database),
            Self::Transaction(transaction) => On::Transaction(transaction),
        }
    }
}

impl<'a> From<&'a Database> for On<'a> {
    fn from(database: &'a Database) -> Self {
        Self::Pool(database)
    }
}

impl<'a> From<&'a mut Transaction> for On<'a> {
    fn from(transaction: &'a mut Transaction) -> Self {
        Self::Transaction(transaction)
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident($convert:expr)),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant($convert(value))
            }
        }
    )*};
}

value_from! {
    &str => Text(|it: &str| Some(it.to_owned())),
    &String => Text(|it: &String| Some(it.clone())),
    String => Text(Some),
    Option<String> => Text(Option::from),
    i64 => Integer(Some),
    Option<i64> => Integer(Option::from),
    bool => Boolean(Some)
}
