//! What `lock` and `accept` share: which lockfiles to compare, for which machines, and their review.

use shipdiff_registry::{
    Ambient,
    platform::{Machines, Platform, Python},
};

use super::{block_on, lock_source::read, progress, storage, warn};
use crate::{
    error::Result,
    policy::Policy,
    service::{Scope, Service, Update},
    settings::Settings,
};

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// A lockfile, or git:REV:PATH
    old: String,

    /// A lockfile, or git:REV:PATH
    new: String,

    /// Review only what is installed on these platforms, such as linux-x64, linux-arm64-musl or darwin-arm64
    #[arg(long, env = "SHIPDIFF_PLATFORM", value_delimiter = ',', value_name = "OS-CPU[-musl]")]
    platform: Vec<Platform>,

    /// Review only the files that these versions of CPython install
    #[arg(long, env = "SHIPDIFF_PYTHON", value_delimiter = ',', value_name = "X.Y")]
    python: Vec<Python>,
}

impl UpdateArgs {
    /// Reviews the update under `policy`, and gives it to `then` while its comparisons can still be read.
    pub fn review<T>(
        &self,
        settings: &Settings,
        policy: &Policy,
        with_changes: bool,
        then: impl FnOnce(&Service, &Update) -> Result<T>,
    ) -> Result<T> {
        let machines = Machines { platforms: self.platform.clone(), pythons: self.python.clone() };
        let (old, new) = (read(&self.old, !machines.is_any())?, read(&self.new, true)?);
        if new.lockfile.entries.is_empty() {
            let effect = if old.lockfile.entries.is_empty() { "" } else { ", so every package counts as removed" };
            warn(&format!("{} is empty or pins nothing{effect}; did the step that writes it fail?", self.new));
        }
        let known = Scope::known_in(&old.lockfile);
        let scope = Scope { machines, old: old.conditions, new: new.conditions, known, with_changes };
        let changes = scope.differences(old.lockfile, &new.lockfile)?;
        let bar = progress::bar(Some(changes.len() as u64), "{pos}/{len} packages");
        // This runs on other people's pull requests, whose .npmrc must not decide where requests and tokens go.
        block_on(async {
            let service = Service::open(settings, Ambient::UserOnly).await?;
            let mut update = service.lock_reviews.review(changes, &scope, &|| bar.inc(1)).await;
            bar.finish_and_clear();
            update.report.apply(policy);
            // Tidying comes last, since it may remove the comparisons that are printed.
            let outcome = tokio::task::block_in_place(|| then(&service, &update));
            storage::tidy(&service.store, settings).await;
            outcome
        })
    }
}
