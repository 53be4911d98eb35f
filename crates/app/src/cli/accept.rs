//! Writes what a team has looked at into its policy.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use chrono::{NaiveDate, Utc};
use shipdiff_base::{
    error::{Error, Result},
    plural::count,
};
use shipdiff_domain::{
    decisions::Decisions,
    locked_package::LockedPackage,
    policy::{Policy, Pruned, Subject, without_unused_entries},
};
use shipdiff_lockfile::{Fault, Locked, Source};
use shipdiff_report::style::printable;
use shipdiff_service::settings::Settings;
use shipdiff_worker::attempts;

use super::{
    gate::read_policy,
    terminal::{self, warn},
    update::UpdateArgs,
};

const WRITE_TABLES: &str = "write its entries as [[accept]] and [[expect]] tables, not as inline lists";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    update: UpdateArgs,

    /// The TOML file to add to. It is made if it is not there
    #[arg(long, env = "SHIPDIFF_POLICY", value_name = "FILE")]
    policy: PathBuf,

    /// Why this is accepted
    #[arg(long, value_name = "TEXT", required_unless_present = "prune")]
    reason: Option<String>,

    /// The last day on which the new entries hold
    #[arg(long, value_name = "YYYY-MM-DD", requires = "reason")]
    until: Option<NaiveDate>,

    /// Also accept later versions, if they only rebuild a binary, or edit an install script without giving it a new effect
    #[arg(long, requires = "reason")]
    standing: bool,

    /// Accept only these packages
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "reason")]
    only: Vec<String>,

    /// Remove the entries that match nothing in the current lockfiles
    #[arg(long)]
    prune: bool,
}

pub fn run(args: &Args, settings: &Settings) -> Result<()> {
    let path = args.policy.display();
    if args.policy.to_string_lossy().starts_with("git:") {
        return Err(Error::bad_request(format!("{path} is in a revision, which cannot be written to"))
            .with_hint("name the policy's file in the working tree"));
    }
    if args.reason.as_ref().is_some_and(|reason| reason.trim().is_empty()) {
        return Err(Error::bad_request("--reason is empty").with_hint("say why, for whoever reads the policy later"));
    }
    if let Some(day) = args.until.filter(|day| *day < Utc::now().date_naive()) {
        return Err(Error::bad_request(format!("--until is {day}, which has passed")));
    }
    let is_new = args.reason.is_some() && !args.policy.exists();
    let (original, mut policy) = if is_new { Default::default() } else { read_policy(&args.policy)? };
    let (mut text, mut lines) = (original.clone(), Vec::new());
    if args.prune {
        let Pruned { text: kept, removed } = prune(args, &text, &policy)?;
        text = kept;
        policy =
            Policy::parse(text.as_bytes()).map_err(|cause| Error::internal("a pruned policy is invalid", cause))?;
        lines.push(match removed.len() {
            0 => format!("Every entry of {path} still matches something."),
            number => format!("Removed {} from {path}:", count(number, "decision")),
        });
        lines.extend(removed.iter().map(|entry| format!("  {entry}")));
    }
    if let Some(reason) = &args.reason {
        let decisions = decide(args, &policy, settings)?;
        let added = decisions.describe();
        if added.is_empty() {
            lines.push(format!("Nothing was left to accept, so nothing is added to {path}."));
        } else {
            text = extend(&text, &decisions.to_toml(reason, args.until));
            lines.push(format!("Added {} to {path}:", count(added.len(), "decision")));
            lines.extend(added.iter().map(|entry| format!("  {entry}")));
        }
    }
    if text != original {
        Policy::parse(text.as_bytes()).map_err(|cause| {
            Error::bad_request(format!("the policy {path} cannot be added to: {cause}")).with_hint(WRITE_TABLES)
        })?;
        replace(&args.policy, &text)
            .map_err(|error| Error::bad_request(format!("the policy {path} cannot be written: {error}")))?;
    }
    terminal::plain(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line))))
}

fn decide(args: &Args, policy: &Policy, settings: &Settings) -> Result<Decisions> {
    let (update, _) = args.update.read(policy)?;
    let report = args.update.review(update, settings, policy, false, None, |_, update| Ok(update.report.clone()))?;
    // What failed only because a worker was killed is nothing to put on record.
    attempts::check_uninterrupted()?;
    if let Some(name) = args.only.iter().find(|name| !report.packages.iter().any(|package| package.is_called(name))) {
        return Err(Error::bad_request(format!("--only names {name}, which is not among the changed packages")));
    }
    let is_chosen =
        |package: &&LockedPackage| args.only.is_empty() || args.only.iter().any(|name| package.is_called(name));
    let decisions = Decisions::new(report.packages.iter().filter(is_chosen), args.standing, policy);
    decisions.warnings.iter().for_each(|warning| warn(warning));
    Ok(decisions)
}

fn prune(args: &Args, text: &str, policy: &Policy) -> Result<Pruned> {
    let contents = args.update.contents(policy)?;
    let changes = contents.iter().flat_map(|update| &update.changes);
    let locked: Vec<&Locked> = changes.filter_map(|change| change.to.as_deref()).collect();
    // An entry may be for a package in a lockfile that is broken just now.
    for entry in &locked {
        let Locked { package, .. } = entry;
        let subject =
            Subject { ecosystem: package.ecosystem, name: &package.name, version: "", digests: &entry.pins() };
        if matches!(entry.source, Source::Fault(Fault::Unreadable(_) | Fault::Empty { .. }) | Source::Unread(_))
            && policy.accepts_unreviewed(&subject).is_none()
        {
            return Err(Error::bad_request(format!(
                "nothing is pruned because of {}: {}",
                package.name,
                entry.source.obstacle()
            )));
        }
    }
    without_unused_entries(text, policy, &locked).map_err(|cause| {
        Error::bad_request(format!("the policy {} cannot be pruned: {cause}", args.policy.display()))
            .with_hint(WRITE_TABLES)
    })
}

/// Adding at the end keeps every comment and the order.
fn extend(text: &str, entries: &str) -> String {
    let gap = if text.trim().is_empty() {
        ""
    } else if text.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    let added = format!("{gap}{entries}");
    text.to_owned() + &if text.contains("\r\n") { added.replace('\n', "\r\n") } else { added }
}

/// A policy that is there is never left half written.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let Ok(path) = path.canonicalize() else { return fs::write(path, text) };
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
