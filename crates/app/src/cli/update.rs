//! What `lock` and `accept` share: which lockfiles to compare, for which machines, and their review.

use std::sync::OnceLock;

use shipdiff_registry::{
    Ambient,
    platform::{Machines, Platform, Python},
};

use super::{
    block_on, checkout,
    lock_source::{LockSource, Pair, Side},
    progress, storage, terminal, warn,
};
use crate::{
    error::{Error, Result},
    policy::Policy,
    report::{printable, sarif::FileTexts},
    service::{LockfileChanges, Scope, Service, Update},
    settings::Settings,
};

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// A lockfile, or git:REV:PATH [default: each lockfile of this git repository that differs from --base]
    #[arg(requires = "new")]
    old: Option<String>,

    /// A lockfile, or git:REV:PATH
    new: Option<String>,

    /// With no lockfiles named, the revision to compare the working tree with [default: HEAD]
    #[arg(long, value_name = "REV", conflicts_with = "old")]
    base: Option<String>,

    /// Review only what is installed on these platforms, such as linux-x64, linux-arm64-musl or darwin-arm64
    #[arg(long, env = "SHIPDIFF_PLATFORM", value_delimiter = ',', value_name = "OS-CPU[-musl]")]
    platform: Vec<Platform>,

    /// Review only the files that these versions of CPython install
    #[arg(long, env = "SHIPDIFF_PYTHON", value_delimiter = ',', value_name = "X.Y")]
    python: Vec<Python>,

    /// Also check what each release adds against its repository. This contacts the forges that they name
    #[arg(long, env = "SHIPDIFF_SOURCE", value_parser = clap::builder::BoolishValueParser::new())]
    pub source: bool,

    #[arg(skip)]
    pairs: OnceLock<Result<Vec<Pair>>>,
}

impl UpdateArgs {
    pub fn machines(&self) -> Machines {
        Machines { platforms: self.platform.clone(), pythons: self.python.clone() }
    }

    /// The old and the new text of each lockfile. A side that an added or deleted one lacks is empty.
    pub fn texts(&self) -> Result<Vec<(String, String)>> {
        let text = |side: &Option<LockSource>| side.as_ref().map_or(Ok(String::new()), LockSource::text);
        self.pairs()?.iter().map(|pair| Ok((text(&pair.old)?, text(&pair.new)?))).collect()
    }

    /// Each new lockfile, with the text that it had before. A side that is not text is empty.
    pub fn new_files(&self) -> Result<Vec<FileTexts>> {
        let text = |side: &Option<LockSource>| side.as_ref().and_then(|source| source.text().ok()).unwrap_or_default();
        let pairs = self.pairs()?.iter().filter(|pair| pair.new.is_some());
        Ok(pairs
            .map(|pair| FileTexts { path: pair.path().into(), old: text(&pair.old), new: text(&pair.new) })
            .collect())
    }

    fn pairs(&self) -> Result<&[Pair]> {
        self.pairs.get_or_init(|| self.find_pairs()).as_deref().map_err(Error::clone)
    }

    fn find_pairs(&self) -> Result<Vec<Pair>> {
        if let (Some(old), Some(new)) = (&self.old, &self.new) {
            return Ok(vec![Pair { old: Some(LockSource::open(old)?), new: Some(LockSource::open(new)?) }]);
        }
        let pairs = checkout::changed_lockfiles(self.base.as_deref())?;
        let paths: Vec<_> = pairs.iter().map(Pair::path).collect();
        terminal::note(&printable(&match (&self.base, paths.is_empty()) {
            (None, true) => "No npm or Python lockfile differs from HEAD. For committed changes, give --base.".into(),
            (Some(base), true) => format!("No npm or Python lockfile differs from {base}."),
            (base, false) => format!("Changed since {}: {}", base.as_deref().unwrap_or("HEAD"), paths.join(", ")),
        }));
        Ok(pairs)
    }

    fn changes(&self, pair: &Pair, with_changes: bool) -> Result<LockfileChanges> {
        let machines = self.machines();
        let old = pair.old.as_ref().map_or_else(Side::empty, |source| source.parse(!machines.is_any()))?;
        let new = pair.new.as_ref().map_or_else(Side::empty, |source| source.parse(true))?;
        if let Some(source) = pair.new.as_ref().filter(|_| new.lockfile.entries.is_empty()) {
            let effect = if old.lockfile.entries.is_empty() { "" } else { ", so every package counts as removed" };
            warn(&format!("{} is empty or pins nothing{effect}; did the step that writes it fail?", source.name));
        }
        let known = Scope::known_in(&old.lockfile);
        let scope =
            Scope { machines, old: old.conditions, new: new.conditions, known, with_changes, with_source: self.source };
        let changes = scope.differences(old.lockfile, &new.lockfile).map_err(|error| match self.old {
            Some(_) => error,
            None => Error::bad_request(format!("{}: {}", pair.path(), error.message)),
        })?;
        Ok(LockfileChanges { path: pair.path().to_owned(), changes, scope })
    }

    /// Reviews the update under `policy`, and gives it to `then` while its comparisons can still be read.
    pub fn review<T>(
        &self,
        settings: &Settings,
        policy: &Policy,
        with_changes: bool,
        then: impl FnOnce(&Service, &Update) -> Result<T>,
    ) -> Result<T> {
        let lockfiles = self.pairs()?.iter().map(|pair| self.changes(pair, with_changes));
        let lockfiles = lockfiles.collect::<Result<Vec<_>>>()?;
        let total: usize = lockfiles.iter().map(|lockfile| lockfile.changes.len()).sum();
        let bar = progress::bar(Some(total as u64), "{pos}/{len} packages");
        // This runs on other people's pull requests, whose .npmrc must not decide where requests and tokens go.
        block_on(async {
            let service = Service::open(settings, Ambient::UserOnly).await?;
            let mut update = service.lock_reviews.review_all(lockfiles, &self.machines(), &|| bar.inc(1)).await;
            bar.finish_and_clear();
            update.report.apply(policy);
            // Tidying comes last, since it may remove the comparisons that are printed.
            let outcome = tokio::task::block_in_place(|| then(&service, &update));
            storage::tidy(&service.store, settings).await;
            outcome
        })
    }
}
