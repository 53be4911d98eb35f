//! The lines of a policy that accept the packages which are ticked off.

use askama::Template;
use shipdiff_base::error::{Error, Result};
use shipdiff_domain::{decisions::Decisions, policy::Policy, update::StoredUpdate};
use shipdiff_report::style::printable;

use super::numbers;
use crate::http::{pages::filters, query::Query};

/// Stands in the lines that are shown until a reason is typed.
const NO_REASON: &str = "…";

#[derive(Template)]
#[template(path = "update/policy.html")]
pub(super) struct Lines<'a> {
    id: &'a str,
    /// Those that the lines are for. The form sends them, since someone else may tick another meanwhile.
    packages: String,
    exact: String,
    /// With the entries for later versions, if there can be any.
    standing: Option<String>,
}

impl<'a> Lines<'a> {
    pub fn new(update: &'a StoredUpdate) -> Self {
        let ticked = Vec::from_iter(update.ticked.iter().copied());
        let [exact, standing] = [false, true].map(|is_standing| lines(update, &ticked, is_standing, NO_REASON));
        let packages = update.report.as_ref().map_or(&[][..], |report| &report.packages);
        let flagged = ticked
            .iter()
            .filter(|index| packages.get(**index).is_some_and(|it| !it.raises_nothing() || it.lacks_advisories));
        Self {
            id: &update.id,
            packages: flagged.map(usize::to_string).collect::<Vec<_>>().join(","),
            standing: (standing != exact).then_some(standing),
            exact,
        }
    }
}

/// It can be appended to the policy as it is.
pub(super) fn download(update: &StoredUpdate, query: &Query) -> Result<String> {
    let no_reason =
        || Error::bad_request("no reason was given").with_hint("say why, for whoever reads the policy later");
    let reason = query.get("reason").filter(|reason| !reason.trim().is_empty()).ok_or_else(no_reason)?;
    if update.report.is_none() {
        return Err(Error::bad_request("this update has no report"));
    }
    let packages = query.get("packages").map_or_else(|| Ok(update.ticked.iter().copied().collect()), numbers)?;
    // The policy may lack its last newline.
    Ok(format!("\n{}", lines(update, &packages, query.get("standing").is_some(), reason)))
}

/// What `shipdiff accept --only` would add for these packages.
fn lines(update: &StoredUpdate, packages: &[usize], is_standing: bool, reason: &str) -> String {
    // It only spares lines that it has already, and an update may be stored with one that is refused today.
    let policy = Policy::parse(update.policy.as_bytes()).unwrap_or_default();
    let chosen = packages.iter().filter_map(|index| update.report.as_ref()?.packages.get(*index));
    let decisions = Decisions::new(chosen, is_standing, &policy);
    let warning = |text: &String| format!("# {}\n", printable(&text.replace(['\r', '\n'], " ")));
    decisions.warnings.iter().map(warning).collect::<String>() + &decisions.to_toml(reason, None)
}
