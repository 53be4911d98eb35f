//! The tool that tells which release changed something.

use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::probe::{Detail, Probe};
use shipdiff_domain::log::EntryStatus;
use shipdiff_registry::Wanted;
use shipdiff_report::{log, style::Style};
use shipdiff_service::{
    history::{Range, usual_limit},
    listings::Freshness,
    service::Service,
};

use super::{
    paging::{Paging, answer},
    pair::target,
};

pub const NAME: &str = "history";
pub const DESCRIPTION: &str = "List the releases of an npm or PyPI package, the newest first, each against the one before it. \
    With paths, text or name, it finds the releases that changed a file, a text or a name of the API.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Arguments {
    /// `express`, `@scope/name` or `pypi:flask`.
    package: String,
    /// The releases after this one are listed, up to 100. Without it, the last 20 are.
    from: Option<String>,
    /// The newest release to list.
    to: Option<String>,
    /// Only releases that change these files, folders or patterns.
    #[serde(default)]
    paths: Vec<String>,
    /// Only releases that change how often a file holds this text, as `git log -S` finds.
    text: Option<String>,
    /// Only releases that change this module or dotted name.
    name: Option<String>,
    /// Also give each release's changes to those files.
    #[serde(default)]
    patch: bool,
    #[serde(default)]
    prereleases: bool,
    #[serde(flatten)]
    paging: Paging,
}

pub async fn call(service: &Service, arguments: Arguments) -> Result<String> {
    let Arguments { package, from, to, paths, text, name, patch, prereleases, paging } = arguments;
    let [from, to, text, name] = [from, to, text, name].map(|value| value.filter(|value| !value.is_empty()));
    let (window, newest) = (paging.window()?, target(&package, to.as_deref())?);
    let to = (to.is_some() || newest.version != Wanted::latest()).then_some(newest.version);
    let range = Range { from: from.as_deref().map(Wanted::from), to, has_prereleases: prereleases };
    let probe = Probe { paths, text, name, detail: if patch { Detail::Patch } else { Detail::Nothing } };
    let span = service.histories.span(&newest.package, &range, Freshness::Now).await?;
    let reader = service.histories.read(&span, &probe, usual_limit(&range));
    let page = reader.page(None, |to| format!("\"to\": \"{to}\"")).await?;

    let mut text = Vec::new();
    for entry in &page.releases {
        log::write_text(entry, 0, Style::Plain, &mut text)
            .map_err(|error| Error::internal("the log cannot be written", error))?;
    }
    let touching = page.releases.iter().filter(|entry| entry.status == EntryStatus::Compared).count();
    let (tally, way_on) = (log::tally(&page, probe.narrows().then_some(touching)), log::way_on(&page, false));
    answer(&format!("{}{tally} {}\n", String::from_utf8_lossy(&text), way_on.unwrap_or_default()), window)
}
