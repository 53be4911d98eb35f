//! The tools that tell of a package's API.

use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use shipdiff_base::error::Result;
use shipdiff_report::{
    api,
    style::{Style, printable},
};
use shipdiff_service::service::Service;

use super::{
    paging::{Paging, answer},
    pair::{Releases, target},
};

pub const CHANGES: &str = "api_changes";
pub const CHANGES_DESCRIPTION: &str = "List what changed in the API of an npm or PyPI package between two releases: \
    breaking changes first, with signatures, then deprecations, additions and the release notes.";
pub const DEFINITION: &str = "read_definition";
pub const DEFINITION_DESCRIPTION: &str = "Read the definition and documentation of one name in a release of an npm or PyPI package, wherever it is re-exported from.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct ChangesArguments {
    #[serde(flatten)]
    releases: Releases,
    /// Only these modules or dotted names, such as `Client` or `lodash/get`.
    #[serde(default)]
    names: Vec<String>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct DefinitionArguments {
    /// `express`, `@scope/name` or `pypi:flask`.
    package: String,
    /// A version, tag or range; `latest` by default.
    version: Option<String>,
    /// Dotted, with or without its module: `Client.get`, `httpx.Client` or `default`.
    name: String,
    #[serde(flatten)]
    paging: Paging,
}

pub async fn changes(service: &Service, arguments: ChangesArguments) -> Result<String> {
    let window = arguments.paging.window()?;
    let report = service.api_reports.get(&arguments.releases.request()?, arguments.names).await?;
    answer(&api::text::report(&report, Style::Plain), window)
}

pub async fn definition(service: &Service, arguments: DefinitionArguments) -> Result<String> {
    let window = arguments.paging.window()?;
    let archive = service.releases.fetch(&target(&arguments.package, arguments.version.as_deref())?).await?;
    let side = archive.side();
    let located = service.api_reports.definition(archive, arguments.name.clone()).await?;
    let mut lines =
        vec![format!("{} in the module {} of {} {}", arguments.name, located.module, side.name, side.label())];
    lines.extend(located.foreign.map(|name| format!("It is `{name}`, of another package.")));
    for definition in &located.definitions {
        lines.push(format!("=== {}", definition.path));
        lines.extend(definition.text.lines().zip(definition.line..).map(|(line, number)| format!("{number}: {line}")));
    }
    answer(&lines.iter().map(|line| format!("{}\n", printable(line))).collect::<String>(), window)
}
