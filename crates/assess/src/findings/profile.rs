//! What a release is and can do. A package that is added has no "before", so these are facts and no news.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use shipdiff_analysis::{capabilities::Capability, manifest::Field, native::format_of, sites::SiteRole};
use utoipa::ToSchema;

use super::{context::Context, rules::new_capability::users_of_capabilities};

const MAX_HOSTS: usize = 50;

/// These names are public.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Profile {
    pub files: usize,
    /// Unpacked.
    pub bytes: u64,
    /// As the manifest states them, with `none` for a package that states none.
    pub licenses: BTreeSet<String>,
    /// The names of its install hooks, and `setup.py` for an sdist that has one.
    pub hooks: BTreeSet<String>,
    /// What its code can do, without its tests.
    pub can: BTreeSet<Capability>,
    /// The hosts that its code sends requests to, fifty at most.
    pub hosts: BTreeSet<String>,
    /// How many of its files are compiled code.
    pub binaries: usize,
}

impl Profile {
    pub(super) fn of(context: &Context) -> Self {
        let (release, files) = (&context.new, context.new.files.files());
        let license = release.manifest().get(Field::License, "license").map_or("none", |entry| &entry.value);
        let hooks = release.folders_with_hooks().into_iter().flat_map(|folder| release.hooks(folder));
        let scripts = files.iter().filter(|file| !file.path.contains('/') && release.is_build_script(file));
        let sites = context.effects.sites.iter().filter(|new| !context.is_test(new.path));
        let hosts =
            sites.filter_map(|new| if let SiteRole::Contacts(host) = &new.site.role { Some(host) } else { None });
        let mut can = users_of_capabilities(context);
        can.retain(|_, users| users.iter().any(|(file, _)| !context.is_stray(file.change.path())));
        Self {
            files: files.len(),
            bytes: files.iter().map(|file| file.contents.len() as u64).sum(),
            licenses: [format!("{:.40}", license.lines().next().unwrap_or("none"))].into(),
            hooks: hooks.map(|hook| hook.name.to_owned()).chain(scripts.map(|file| file.path.clone())).collect(),
            can: can.into_keys().collect(),
            hosts: hosts.take(MAX_HOSTS).cloned().collect(),
            binaries: files.iter().filter(|file| format_of(&file.contents).is_some()).count(),
        }
    }

    /// Adds a package that is installed beside this one.
    pub fn add(&mut self, other: &Self) {
        self.absorb(other);
        self.files += other.files;
        self.bytes += other.bytes;
        self.binaries += other.binaries;
    }

    /// Adds what another archive of the same release can do. Only one of the two is installed.
    pub fn absorb(&mut self, other: &Self) {
        self.licenses.extend(other.licenses.iter().cloned());
        self.hooks.extend(other.hooks.iter().cloned());
        self.can.extend(&other.can);
        self.hosts.extend(other.hosts.iter().take(MAX_HOSTS.saturating_sub(self.hosts.len())).cloned());
    }

    /// Whether it can do more than compute.
    pub fn can_act(&self) -> bool {
        !self.hooks.is_empty() || !self.can.is_empty() || !self.hosts.is_empty() || self.binaries > 0
    }
}
