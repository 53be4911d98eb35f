//! `shipdiff backup`, `restore` and `cache clean`.

use std::path::Path;

use shipdiff_archive::ByteSize;

use super::{block_on, warn};
use crate::{
    error::{Error, Result},
    report::count,
    settings::Settings,
    store::{Copied, DatabaseAt, Location, Store},
};

pub fn backup(folder: &Path, settings: &Settings) -> Result<()> {
    copy(&settings.location()?, &Location::data_folder(folder))
}

pub fn restore(folder: &Path, settings: &Settings) -> Result<()> {
    copy(&Location::data_folder(folder), &settings.location()?)
}

fn copy(from: &Location, to: &Location) -> Result<()> {
    // Opening it would make an empty one, and a mistyped path would pass for a good backup.
    if let DatabaseAt::Sqlite(file) = &from.database
        && !file.is_file()
    {
        return Err(Error::bad_request(format!("there is nothing to copy: {} does not exist", file.display())));
    }
    if let (DatabaseAt::Sqlite(from), DatabaseAt::Sqlite(to)) = (&from.database, &to.database)
        && from.canonicalize().ok() == to.canonicalize().ok()
    {
        return Err(Error::bad_request("the source and the destination are the same")
            .with_hint("this installation is the one that --data-dir, or --database-url and --blob-url, name"));
    }
    let Copied { watches, events, archives, damaged } = block_on(async {
        let (from, to) = (Store::open(from).await?, Store::open(to).await?);
        let copied = from.copy_into(&to).await;
        tokio::join!(from.close(), to.close());
        copied
    })?;
    damaged.iter().for_each(|digest| warn(&format!("the archive {digest} is damaged, and was left out")));
    let watches = if watches == 1 { "1 watch".into() } else { format!("{watches} watches") };
    println!("Copied {watches}, {} and {}.", count(events, "event"), count(archives, "archive"));
    Ok(())
}

pub fn clean(settings: &Settings) -> Result<()> {
    let freed = block_on(async { Store::open(&settings.location()?).await?.evict(ByteSize(0)).await })?;
    println!("Freed {freed}.");
    Ok(())
}

/// Ends a command's use of the cache. Its result stands even if this fails.
pub async fn tidy(store: &Store, settings: &Settings) {
    store.tidy(settings.max_cache).await.unwrap_or_else(|error| warn(&format!("the cache cannot be tidied: {error}")));
}
