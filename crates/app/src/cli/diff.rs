use std::process::ExitCode;

use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::source::Repository;
use shipdiff_service::settings::Settings;

use super::{output::OutputArgs, sides, source::RepositoryArgs};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shipdiff diff express@4.18.2 4.19.2
  shipdiff diff express@latest                  against the release before it
  shipdiff diff express@latest --depth code     only what can run
  shipdiff diff pypi:dstack@0.19.10 0.19.11
  shipdiff diff 'Bump express from 4.18.2 to 4.19.2'
  shipdiff diff pypi:six@1.16.0__sdist 1.16.0   the sdist against the wheel
  shipdiff diff lodash@4.17.21 ./node_modules/lodash -- fp")]
pub struct Args {
    /// name@version, name@tag, name@range, pypi:name@version, a purl, a local archive or folder, or a pasted title, command or line
    from: String,

    /// Another side, or a version, tag or range of the same package. Without it, FROM is compared with the release before it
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
