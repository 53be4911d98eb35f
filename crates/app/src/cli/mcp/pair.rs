//! The tool that reviews two releases of a package.

use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::depth::Depth;
use shipdiff_registry::{Spec, Wanted};
use shipdiff_service::{
    request::{Request, Target},
    service::Service,
};

use super::paging::{Paging, answer};

pub const NAME: &str = "review_pair";
pub const DESCRIPTION: &str = "Review what changed between two releases of an npm or PyPI package: findings, new \
    effects and the diff, with noise folded away. Use it where a brief gives a `shipdiff diff` command.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Arguments {
    #[serde(flatten)]
    releases: Releases,
    /// `brief` for findings and effects, `code` (the default) for every change to what can run, `full` for everything.
    // Some clients refuse every tool if one `enum` holds null, so this is optional only by being left out.
    #[schemars(with = "Option<String>", extend("type" = "string", "enum" = ["brief", "code", "full"]))]
    depth: Option<Depth>,
    /// Only this file, folder or pattern.
    path: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Releases {
    /// `express`, `@scope/name` or `pypi:flask`.
    package: String,
    /// The old version, tag or range. `prev`, the default, is the release before; `none` is the empty package.
    from: Option<String>,
    /// The new version, tag or range; `latest` by default.
    to: Option<String>,
}

impl Releases {
    pub fn request(&self) -> Result<Request> {
        let to = target(&self.package, self.to.as_deref())?;
        let from = Target::new(to.package.clone(), self.from.as_deref().map_or(Wanted::Previous, Wanted::from));
        Ok(Request { from, to })
    }
}

/// Only ever a published release, never a path on this machine.
pub fn target(package: &str, version: Option<&str>) -> Result<Target> {
    let spec: Spec = package.parse()?;
    if version.is_some() && spec.version != Wanted::latest() {
        return Err(Error::bad_request("`package` names a version, and so does another argument"));
    }
    Ok(Target::new(spec.package, version.map_or(spec.version, Wanted::from)))
}

pub async fn call(service: &Service, arguments: Arguments) -> Result<String> {
    let window = arguments.paging.window()?;
    let stored = service.comparisons.get(&arguments.releases.request()?).await?;
    let review =
        service.texts.review(&stored, arguments.depth.unwrap_or(Depth::Code), arguments.path.as_deref()).await?;
    answer(&String::from_utf8_lossy(&review.text), window)
}
