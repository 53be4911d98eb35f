//! `shipdiff backup`, `restore` and `cache clean`.

use std::path::Path;

use shipdiff_archive::ByteSize;
use shipdiff_base::{
    error::{Error, Result},
    plural::count,
};
use shipdiff_service::settings::Settings;
use shipdiff_store::{
    copy::Copied,
    handle::Store,
    location::{DatabaseAt, Location},
    opening::copy_sqlite_file,
    unfinished_backup::refuse_unfinished_backup,
};

use super::{
    runtime::block_on,
    terminal::{print_line, warn},
};

pub fn backup(folder: &Path, settings: &Settings) -> Result<()> {
    let from = settings.location()?;
    // Opening it would make an empty one, and a mistyped path would pass for a good backup.
    if let DatabaseAt::Sqlite(file) = &from.database {
        check_source(file, &Location::data_folder(folder))?;
    }
    block_on(async {
        let source = Store::open(&from).await?;
        let copied = source.back_up(folder).await;
        source.close().await;
        report(copied?)
    })
}

pub fn restore(folder: &Path, settings: &Settings) -> Result<()> {
    let (file, to) = (Location::database_in(folder), settings.location()?);
    refuse_unfinished_backup(folder)?;
    check_source(&file, &to)?;
    // Opening the database migrates it, and a backup must stay as it is.
    let scratch = tempfile::tempdir().map_err(|error| Error::internal("there is no temporary folder", error))?;
    let own_copy = Location::database_in(scratch.path());
    block_on(async {
        copy_sqlite_file(&file, &own_copy).await?;
        copy(&Location { database: DatabaseAt::Sqlite(own_copy), ..Location::data_folder(folder) }, &to).await
    })
}

fn check_source(file: &Path, to: &Location) -> Result<()> {
    let missing = |error| Error::bad_request(format!("there is nothing to copy at {}: {error}", file.display()));
    let file = file.canonicalize().map_err(missing)?;
    if matches!(&to.database, DatabaseAt::Sqlite(other) if other.canonicalize().is_ok_and(|it| it == file)) {
        return Err(Error::bad_request("the source and the destination are the same")
            .with_hint("this installation is the one that --data-dir, or --database-url and --blob-url, name"));
    }
    Ok(())
}

async fn copy(from: &Location, to: &Location) -> Result<()> {
    let (from, to) = (Store::open(from).await?, Store::open(to).await?);
    let copied = from.copy_into(&to).await;
    tokio::join!(from.close(), to.close());
    report(copied?)
}

fn report(Copied { watches, events, updates, archives, lost }: Copied) -> Result<()> {
    if archives == 0 && !lost.is_empty() {
        return Err(Error::bad_request("the watches and events were copied, but none of their archives was found")
            .with_hint("check that the source's blobs are where --blob-url says, or in its folder `blobs`"));
    }
    lost.iter()
        .for_each(|digest| warn(&format!("the archive {digest} is an event's evidence, and is gone or damaged")));
    let watches = if watches == 1 { "1 watch".into() } else { format!("{watches} watches") };
    let updates = if updates == 0 { String::new() } else { format!(", {}", count(updates, "update")) };
    print_line(&format!("Copied {watches}, {}{updates} and {}.", count(events, "event"), count(archives, "archive")))
}

pub fn clean(settings: &Settings) -> Result<()> {
    let freed = block_on(async { Store::open(&settings.location()?).await?.evict(ByteSize(0)).await })?;
    print_line(&format!("Freed {freed}."))
}

/// Ends a command's use of the cache. Its result stands even if this fails.
pub async fn tidy(store: &Store, settings: &Settings) {
    store.tidy(settings.max_cache).await.unwrap_or_else(|error| warn(&format!("the cache cannot be tidied: {error}")));
}
