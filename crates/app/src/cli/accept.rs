//! Writes what a team has looked at into its policy.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{gate::read_policy, terminal, update::UpdateArgs, warn};
use crate::{
    domain::{AdvisoryCheck, Decisions, LockedPackage},
    error::{Error, Result},
    plural::count,
    policy::Policy,
    report::printable,
    settings::Settings,
};

#[derive(clap::Args)]
#[command(after_help = "Example:
  shipdiff accept git:main:uv.lock uv.lock --policy shipdiff.toml --reason 'Read in pull request 12' --standing")]
pub struct Args {
    #[command(flatten)]
    update: UpdateArgs,

    /// The TOML file to add to. It is made if it is not there
    #[arg(long, env = "SHIPDIFF_POLICY", value_name = "FILE")]
    policy: PathBuf,

    /// Why these findings are accepted
    #[arg(long, value_name = "TEXT")]
    reason: String,

    /// Also accept later versions with the same evidence, where that can recur: rebuilt binaries, and a hook's files
    #[arg(long)]
    standing: bool,

    /// Accept only the findings of these packages
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
}

pub fn run(args: &Args, settings: &Settings) -> Result<()> {
    if args.reason.trim().is_empty() {
        return Err(Error::bad_request("--reason is empty").with_hint("say why, for whoever reads the policy later"));
    }
    let (text, policy) = if args.policy.exists() { read_policy(&args.policy)? } else { Default::default() };
    let report = args.update.review(settings, &policy, false, |_, update| Ok(update.report.clone()))?;
    if let Some(name) = args.only.iter().find(|name| !report.packages.iter().any(|package| package.is_called(name))) {
        return Err(Error::bad_request(format!("--only names {name}, which is not among the changed packages")));
    }
    let is_chosen =
        |package: &&LockedPackage| args.only.is_empty() || args.only.iter().any(|name| package.is_called(name));
    let decisions = Decisions::new(report.packages.iter().filter(is_chosen), args.standing, &policy);
    for obstacle in &decisions.obstacles {
        warn(obstacle);
    }
    if report.advisories == AdvisoryCheck::Failed {
        warn("the update stays incomplete, since its advisories could not be checked; `shipdiff lock` says why");
    }
    let entries = decisions.describe();
    if entries.is_empty() {
        return terminal::plain(|out| {
            writeln!(out, "Nothing was left to accept, so {} is unchanged.", args.policy.display())
        });
    }
    let extended = extend(&text, &decisions.to_toml(&args.reason));
    Policy::parse(extended.as_bytes()).map_err(|cause| {
        Error::bad_request(format!("the policy {} cannot be added to: {cause}", args.policy.display()))
            .with_hint("write its entries as [[accept]] and [[expect]] tables, not as inline lists")
    })?;
    replace(&args.policy, &extended).map_err(|error| {
        Error::bad_request(format!("the policy {} cannot be written: {error}", args.policy.display()))
    })?;
    terminal::plain(|out| {
        writeln!(out, "Added {} to {}:", count(entries.len(), "decision"), args.policy.display())?;
        entries.iter().try_for_each(|entry| writeln!(out, "  {}", printable(entry)))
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
