//! Applies migrations so that the line ends of a build's sources do not matter.
//!
//! sqlx records a hash of each migration's bytes, and refuses a database that has another. Sources with CRLF would thus
//! give a binary that opens no other build's database, and whose own database no other build opens.

use sqlx::{
    AssertSqlSafe, SqlSafeStr,
    migrate::{AppliedMigration, Migrate, MigrateError, Migration, Migrator},
};

use crate::database::Dialect;

pub(super) fn ours(dialect: Dialect) -> Migrator {
    match dialect {
        Dialect::Sqlite => sqlx::migrate!("migrations/sqlite"),
        Dialect::Postgres => sqlx::migrate!("migrations/postgres"),
    }
}

/// Applies those up to `last_version`, or all. Gives the version that it found, which a new database lacks.
/// The caller holds the lock.
pub(super) async fn apply(
    mut migrator: Migrator,
    connection: &mut impl Migrate,
    last_version: Option<i64>,
) -> Result<Option<i64>, MigrateError> {
    // The table of records may be in one of these.
    for schema in migrator.create_schemas.iter() {
        connection.create_schema_if_not_exists(schema).await?;
    }
    connection.ensure_migrations_table(&migrator.table_name).await?;
    let applied = connection.list_applied_migrations(&migrator.table_name).await?;
    migrator.migrations = migrator.iter().map(|migration| as_recorded(migration, &applied)).collect();
    migrator.set_locking(false);
    migrator.run_direct(last_version, connection, false).await?;
    Ok(applied.iter().map(|record| record.version).max())
}

/// The migration with LF, unless this database recorded it with CRLF. That record is left as it is, since the build
/// that wrote it may still be in use.
fn as_recorded(migration: &Migration, applied: &[AppliedMigration]) -> Migration {
    let with_crlf = with_line_ends(migration, "\r\n");
    if applied.iter().any(|record| record.version == migration.version && record.checksum == with_crlf.checksum) {
        with_crlf
    } else {
        with_line_ends(migration, "\n")
    }
}

fn with_line_ends(migration: &Migration, line_end: &str) -> Migration {
    let sql = migration.sql.as_str().replace("\r\n", "\n").replace('\n', line_end);
    let Migration { version, description, migration_type, no_tx, .. } = migration.clone();
    Migration::new(version, description, migration_type, AssertSqlSafe(sql).into_sql_str(), no_tx)
}

#[cfg(test)]
mod tests {
    use sqlx::{Connection, SqliteConnection};

    use super::*;

    /// The migrations that a build embeds from sources with these line ends.
    fn built_with(line_end: &str) -> Migrator {
        let sources = ours(Dialect::Sqlite);
        Migrator::with_migrations(sources.iter().map(|migration| with_line_ends(migration, line_end)).collect())
    }

    async fn empty_database() -> SqliteConnection {
        SqliteConnection::connect("sqlite::memory:").await.unwrap()
    }

    #[tokio::test]
    async fn every_build_opens_the_database_of_every_other() {
        for (maker, other) in [("\n", "\r\n"), ("\r\n", "\n")] {
            let mut database = empty_database().await;
            built_with(maker).run(&mut database).await.unwrap();
            assert!(built_with(other).run(&mut database).await.is_err(), "sqlx alone refuses it");

            apply(built_with(other), &mut database, None).await.unwrap();
            apply(built_with(maker), &mut database, None).await.unwrap();
            built_with(maker).run(&mut database).await.expect("its maker still opens it");
        }
    }

    #[tokio::test]
    async fn a_build_with_crlf_records_what_the_others_do() {
        let mut database = empty_database().await;
        apply(built_with("\r\n"), &mut database, None).await.unwrap();
        built_with("\n").run(&mut database).await.unwrap();
    }

    #[tokio::test]
    async fn a_migration_that_differs_in_more_is_refused() {
        let mut database = empty_database().await;
        built_with(" \n").run(&mut database).await.unwrap();
        let outcome = apply(built_with("\n"), &mut database, None).await;
        assert!(matches!(outcome, Err(MigrateError::VersionMismatch(1))));
    }
}
