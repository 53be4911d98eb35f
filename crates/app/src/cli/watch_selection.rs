//! The watches that a command is about.

use shipdiff_base::error::{Error, Result};
use shipdiff_domain::{
    typed,
    watch::{BulkAction, Watch},
};
use shipdiff_store::handle::Store;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Selection {
    /// Their ids or their packages
    #[arg(value_name = "WATCH")]
    watches: Vec<String>,
    /// Every watch
    #[arg(long)]
    all: bool,
    /// Every watch whose name holds this text
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    filter: Option<String>,
}

impl Selection {
    /// Fails if any that is named cannot be found, so that a slip changes nothing.
    pub async fn ids(&self, store: &Store, action: BulkAction) -> Result<Vec<i64>> {
        let filter = self.filter.as_deref().unwrap_or_default();
        let is_restoring = action == BulkAction::Restore;
        let candidates =
            if is_restoring { store.removed_watches(filter).await? } else { store.watches(filter).await? };
        if self.watches.is_empty() && candidates.is_empty() {
            return Err(Error::not_found(if is_restoring { "no removed watch matches" } else { "no watch matches" }));
        }
        if self.watches.is_empty() {
            return Ok(candidates.iter().map(|watch| watch.id).collect());
        }
        let ids: Result<_> = self.watches.iter().map(|text| find(&candidates, text)).collect();
        ids.map_err(|error| match is_restoring {
            true => Error::new(error.kind, format!("among the removed watches, {}", error.message))
                .with_hint("see `shipdiff watch list --removed`"),
            false => error,
        })
    }
}

/// The id of the watch that `text` names, by its id or its package.
fn find(watches: &[Watch], text: &str) -> Result<i64> {
    if let Ok(id) = text.parse() {
        let is_known = watches.iter().any(|watch| watch.id == id);
        return if is_known { Ok(id) } else { Err(Error::not_found(format!("there is no watch {id}"))) };
    }
    let package = typed::watched(text, None)?;
    match watches.iter().filter(|watch| watch.package == package).collect::<Vec<_>>()[..] {
        [watch] => Ok(watch.id),
        [] => Err(Error::not_found(format!("{text} is not watched"))),
        _ => Err(Error::bad_request(format!("{text} has several watches"))
            .with_hint("name one by its id, from `shipdiff watch list`")),
    }
}
