use std::process::ExitCode;

use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::source::Repository;
use shipdiff_service::settings::Settings;

use super::{output::OutputArgs, sides, source::RepositoryArgs};

#[derive(clap::Args)]
pub struct Args {
    /// The old release: name@version or pypi:name@version, a local archive or folder, or a pull request's title
    from: String,

    /// The new release, or just its version. Without it, FROM is compared with the release before it
    to: Vec<String>,

    #[command(flatten)]
    output: OutputArgs,

    /// Also check what the new release adds against its repository
    #[arg(long, env = "SHIPDIFF_SOURCE", value_parser = clap::builder::BoolishValueParser::new())]
    source: bool,

    #[command(flatten)]
    repository: RepositoryArgs,
}

pub fn run(args: &Args, settings: &Settings) -> Result<ExitCode> {
    if args.repository.is_set() && !args.source {
        return Err(Error::bad_request("--repo and --rev go with --source").with_hint("add --source"));
    }
    let output = args.output.prepare(settings)?;
    let (mut pair, published) = sides::read(&args.from, &args.to, output.reading(settings), settings)?;
    if args.source {
        let outline = pair.to.clone().unpack(settings.limits())?.outline();
        let checkout = args.repository.checkout(&outline, settings)?;
        pair.repository = Some(checkout.map_or_else(|gap| Repository::Gap(gap.to_string()), Repository::Check));
    }
    output.show(pair, published, settings)
}
