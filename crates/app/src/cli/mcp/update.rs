//! The tool that reviews two lockfiles.

use std::{path::Path, str::FromStr};

use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, Result},
};
use shipdiff_domain::policy::Policy;
use shipdiff_lockfile::Update;
use shipdiff_model::platform::Machines;
use shipdiff_report::{
    style::Style,
    update_brief::{self, Medium, Options},
};
use shipdiff_service::lockfiles::Scope;

use super::{
    Server,
    lockfiles::Side,
    paging::{Paging, answer},
};
use crate::cli::{gate::read_policy, project};

pub const NAME: &str = "review_update";
pub const DESCRIPTION: &str = "Review every npm or PyPI package that differs between two lockfiles. Gives a brief: a \
    verdict, each line of the project that the update breaks (with `new_path`), what there is to decide with its code, \
    new effects, and what was not checked. Give each side as a path or \
    as text. A first review can take minutes; a repeated call goes on from what was done.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Arguments {
    /// The old lockfile: a path in the project, or `git:REV:PATH` such as `git:HEAD:package-lock.json`.
    old_path: Option<String>,
    /// The new lockfile, named likewise.
    new_path: Option<String>,
    /// The old lockfile's text, in place of `old_path`. It may be empty.
    old: Option<String>,
    /// The new lockfile's text, in place of `new_path`.
    new: Option<String>,
    /// The TOML text of a policy of accepted findings.
    policy: Option<String>,
    /// Review only what is installed on these, such as `linux-x64` or `darwin-arm64`.
    #[serde(default)]
    platforms: Vec<String>,
    /// Review only what these versions of CPython install, such as `3.12`.
    #[serde(default)]
    pythons: Vec<String>,
    #[serde(flatten)]
    paging: Paging,
}

struct Plan {
    update: Update,
    scope: Scope,
    policy: Policy,
}

pub async fn call(server: &Server, arguments: Arguments, on_done: &(dyn Fn() + Sync)) -> Result<String> {
    let (window, service, owned) = (arguments.paging.window()?, &server.service, server.clone());
    let Plan { update, scope, policy } = off_thread(move || plan(&owned, &arguments)).await??;
    let report = service.lock_reviews.review(update, &scope, &policy, on_done).await.report;
    // The brief is written whole and read in parts, so that an agent can reach all of it.
    let has_links = service.settings.public_url.is_some();
    let options =
        Options { medium: Medium::Terminal(Style::Plain), max_bytes: usize::MAX / 2, max_uses: usize::MAX, has_links };
    answer(&update_brief::write(&report, options), window)
}

fn plan(server: &Server, arguments: &Arguments) -> Result<Plan> {
    let policy = match (&arguments.policy, &server.policy) {
        (Some(text), _) => Policy::parse(text.as_bytes())
            .map_err(|cause| Error::bad_request(format!("the policy cannot be read: {cause}")))?,
        (None, Some(path)) => read_policy(path)?.1,
        (None, None) => Policy::default(),
    };
    let machines = Machines { platforms: parse_all(&arguments.platforms)?, pythons: parse_all(&arguments.pythons)? };
    let old = side(&server.root, "old", &arguments.old, &arguments.old_path)?;
    let new = side(&server.root, "new", &arguments.new, &arguments.new_path)?;
    let update = Update::between(&old.input(), &new.input(), &machines).map_err(Error::bad_request)?;
    let project = arguments.new_path.as_ref().map(|_| project::read(&server.root, &project::ecosystems_of(&update)));
    Ok(Plan { update, scope: Scope { machines, project, root: Some(server.root.clone()), ..Scope::default() }, policy })
}

fn side(root: &Path, name: &str, text: &Option<String>, path: &Option<String>) -> Result<Side> {
    match (text, path) {
        (Some(text), None) => Side::from_text(name, text),
        (None, Some(path)) => Side::from_path(root, path),
        _ => Err(Error::bad_request(format!("give either `{name}` or `{name}_path`"))),
    }
}

fn parse_all<T: FromStr<Err: ToString>>(texts: &[String]) -> Result<Vec<T>> {
    texts.iter().map(|text| text.parse().map_err(|error: T::Err| Error::bad_request(error.to_string()))).collect()
}
