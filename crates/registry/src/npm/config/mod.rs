//! The settings of npm, pnpm, yarn and Bun, each put into `.npmrc`'s keys.
//!
//! What npm cannot say has keys of ours:
//!
//! | Key | Meaning |
//! |---|---|
//! | `//host/path/:@scope:_authToken` | credentials for one scope at that registry, as pnpm writes them |
//! | `own:@scope:_authToken` | credentials for wherever these settings send that scope |
//! | `own:default:_authToken`, `own:any:_authToken` | likewise for the default registry, and for every registry |
//! | `named:NAME` | a named registry of pnpm |
//! | `host:GLOB:certfile` | yarn's `networkSettings` |

mod berry;
mod bun;
mod classic;
mod npmrc;
mod pnpm;
mod project;
mod values;

use std::path::Path;

use url::{Position, Url};

use self::project::Project;
pub(super) use self::values::{Config, Entry};
use crate::{Ambient, Error, Settings, environment::Environment};

const AUTH_FIELDS: [&str; 4] = ["_authToken", "_auth", "username", "_password"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manager {
    Npm,
    Pnpm,
    YarnBerry,
    YarnClassic,
    Bun,
}

/// What one package manager would see.
pub(super) struct Profile {
    pub manager: Manager,
    /// Whether the current project is known to use this package manager.
    pub is_projects: bool,
    pub config: Config,
}

struct Sources<'a> {
    environment: &'a Environment,
    /// `None` where the project's files may not be read.
    project: Option<&'a Project>,
    /// Stands in for the project's `.npmrc`.
    npmrc: Option<&'a Path>,
}

/// At least one profile, the project's own first.
pub(super) fn load(settings: &Settings, environment: &Environment) -> Result<Vec<Profile>, Error> {
    use Manager::*;
    if settings.ambient == Ambient::Ignore {
        return Ok(vec![Profile { manager: Npm, is_projects: false, config: Config::default() }]);
    }
    if let Some(path) = settings.npmrc.as_ref().filter(|path| !path.exists()) {
        return Err(Error::Settings(format!("{} does not exist", path.display())));
    }
    let project = if settings.ambient == Ambient::All { Project::find(environment) } else { None };
    let sources = Sources { environment, project: project.as_ref(), npmrc: settings.npmrc.as_deref() };
    // Whoever names an `.npmrc` wants it heeded, and newer yarns would not.
    let used = sources.project.and_then(|project| project.manager);
    let used = used.filter(|manager| *manager != YarnBerry || sources.npmrc.is_none());
    let mut profiles = Vec::new();
    for manager in [Npm, Pnpm, YarnBerry, YarnClassic, Bun] {
        let config = match manager {
            Npm => npmrc::load(&sources),
            Pnpm => pnpm::load(&sources),
            YarnBerry => berry::load(&sources),
            YarnClassic => classic::load(&sources),
            Bun => bun::load(&sources),
        };
        match config {
            Ok(config) => profiles.push(Profile { manager, is_projects: used == Some(manager), config }),
            // A broken file of another package manager would not stop this project's installs either.
            Err(_) if used.is_some_and(|used| used != manager) => {}
            Err(error) => return Err(error),
        }
    }
    profiles.sort_by_key(|profile| !profile.is_projects);
    Ok(profiles)
}

/// The `//host/path/` that starts the keys of a registry's credentials. Yarn lets the scheme be left out.
fn address_key(address: &str) -> Option<String> {
    if address.starts_with("//") {
        return Some(format!("{}/", address.trim_end_matches('/')));
    }
    let url = Url::parse(address).ok().filter(Url::has_host)?;
    Some(format!("//{}/", url[Position::BeforeHost..Position::AfterPath].trim_end_matches('/')))
}

/// The key of a scope's registry. The scope may lack its `@`.
fn scope_key(scope: &str) -> String {
    format!("@{}:registry", scope.trim_start_matches('@'))
}
