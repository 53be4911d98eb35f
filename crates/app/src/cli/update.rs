//! What `lock` and `accept` share: which lockfiles to compare, for which machines, and their review.

use std::collections::{BTreeMap, BTreeSet};

use shipdiff_base::error::{Error, Result};
use shipdiff_domain::policy::Policy;
use shipdiff_lockfile::{Input, Tree, Update, decode, read_file};
use shipdiff_model::platform::{Machines, Platform, Python};
use shipdiff_registry::Ambient;
use shipdiff_report::{sarif::FileTexts, style::printable};
use shipdiff_service::{
    lockfiles::{Project, ReviewedUpdate, Scope},
    service::Service,
    settings::Settings,
};

use super::{
    checkout::Checkout,
    git,
    named_file::NamedFile,
    progress,
    runtime::block_on,
    storage,
    terminal::{self, warn},
};

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// A lockfile, or git:REV:PATH [default: each lockfile of this git repository that differs from --base]
    #[arg(requires = "new")]
    old: Option<String>,

    /// A lockfile, or git:REV:PATH
    new: Option<String>,

    /// The branch that yours will be merged into [default: HEAD]
    #[arg(long, value_name = "REV", conflicts_with = "old")]
    base: Option<String>,

    /// Review only what is installed on these platforms, such as linux-x64, linux-arm64-musl or darwin-arm64
    #[arg(long, env = "SHIPDIFF_PLATFORM", value_delimiter = ',', value_name = "OS-CPU[-musl]")]
    platform: Vec<Platform>,

    /// Review only the files that these versions of CPython install
    #[arg(long, env = "SHIPDIFF_PYTHON", value_delimiter = ',', value_name = "X.Y")]
    python: Vec<Python>,

    /// Also check what each release adds against its repository. This downloads the repositories that they name
    #[arg(long, env = "SHIPDIFF_SOURCE", value_parser = clap::builder::BoolishValueParser::new())]
    pub source: bool,
}

impl UpdateArgs {
    pub fn names_files(&self) -> bool {
        self.old.is_some()
    }

    pub fn machines(&self) -> Machines {
        Machines { platforms: self.platform.clone(), pythons: self.python.clone() }
    }

    /// What the lockfiles change, and the files from before the change.
    pub fn read(&self, policy: &Policy) -> Result<(Update, Box<dyn Tree>)> {
        let (update, old_tree): (_, Box<dyn Tree>) = match (&self.old, &self.new) {
            (Some(old), Some(new)) => {
                let (old, new) = (NamedFile::open(old)?, NamedFile::open(new)?);
                let update =
                    Update::between(&old.input(), &new.input(), &self.machines()).map_err(Error::bad_request)?;
                (update, old.tree)
            }
            _ => {
                let checkout = Checkout::open(self.base.as_deref(), policy)?;
                let update = checkout.update(&self.machines());
                self.note_lockfiles(&update);
                (update, Box::new(checkout.base))
            }
        };
        update.warnings.iter().for_each(|warning| warn(warning));
        Ok((update, old_tree))
    }

    /// All that the project locks now, as additions. One policy serves a whole checkout, whichever file is named.
    pub fn contents(&self, policy: &Policy) -> Result<Vec<Update>> {
        let mut contents = Vec::new();
        if let Some(new) = &self.new {
            let update = Update::between(&Input::alone("", b""), &NamedFile::open(new)?.input(), &Machines::default());
            contents.push(update.map_err(Error::bad_request)?);
        }
        if self.new.is_none() || git::root().is_ok() {
            contents.push(Checkout::open(None, policy)?.contents()?);
        }
        Ok(contents)
    }

    fn note_lockfiles(&self, update: &Update) {
        let files = update.files.iter().filter_map(|file| file.new.first().or(file.old.first()));
        let mut paths: BTreeSet<_> = files.map(|file| file.path.as_str()).collect();
        paths.extend(update.changes.iter().map(|change| change.lockfile.as_str()));
        let paths = Vec::from_iter(paths).join(", ");
        terminal::note(&printable(&match (&self.base, paths.is_empty()) {
            (None, true) => "No npm or Python lockfile differs from HEAD. For committed changes, give --base.".into(),
            (Some(base), true) => format!("No npm or Python lockfile differs from {base}."),
            (base, false) => format!("Changed since {}: {paths}", base.as_deref().unwrap_or("HEAD")),
        }));
    }

    /// Reviews the update under `policy`, and gives it to `then` while its comparisons can still be read.
    pub fn review<T>(
        &self,
        update: Update,
        settings: &Settings,
        policy: &Policy,
        with_changes: bool,
        project: Option<Project>,
        then: impl FnOnce(&Service, &ReviewedUpdate) -> Result<T>,
    ) -> Result<T> {
        let root = git::root().ok().or_else(|| std::env::current_dir().ok());
        let scope = Scope { machines: self.machines(), with_changes, with_source: self.source, root, project };
        let bar = progress::bar(Some(update.changes.len() as u64), "{pos}/{len} packages");
        // This runs on other people's pull requests, whose .npmrc must not decide where requests and tokens go.
        block_on(async {
            let service = Service::open(settings, Ambient::UserOnly).await?;
            let reviewed = service.lock_reviews.review(update, &scope, policy, &|| bar.inc(1)).await;
            bar.finish_and_clear();
            // Tidying comes last, since it may remove the comparisons that are printed.
            let outcome = tokio::task::block_in_place(|| then(&service, &reviewed));
            storage::tidy(&service.store, settings).await;
            outcome
        })
    }
}

/// Each new lockfile and each file that it includes, with the text that it had before.
pub fn texts_of(update: &Update, old_tree: &dyn Tree) -> Vec<FileTexts> {
    let mut texts = BTreeMap::new();
    for file in &update.files {
        for (index, new) in file.new.iter().enumerate() {
            let old = if index == 0 {
                file.old.first().map(|old| old.text.clone())
            } else {
                read_file(old_tree, &new.path).ok().and_then(|bytes| decode(&bytes).ok())
            };
            texts.insert(
                &new.path,
                FileTexts { path: new.path.clone(), old: old.unwrap_or_default(), new: new.text.clone() },
            );
        }
    }
    texts.into_values().collect()
}
