//! `shipdiff source`, and the options that say where a release's repository is.

use std::{path::Path, process::ExitCode};

use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::{
    package::Package,
    pair::PackedPair,
    source::{Checkout, Repository},
};
use shipdiff_registry::{Ambient, PackageId};
use shipdiff_service::{
    service::Service,
    settings::Settings,
    sources::{Clues, Gap},
};

use super::{clone, output::OutputArgs, runtime::block_on, sides, storage};

#[derive(clap::Args)]
pub struct Args {
    /// name@version, name@tag, name@range, pypi:name@version, or a local archive or folder
    release: String,

    #[command(flatten)]
    repository: RepositoryArgs,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(clap::Args)]
pub struct RepositoryArgs {
    /// The repository: its address on GitHub or GitLab, or a local clone [default: the one that the release names]
    #[arg(long, env = "SHIPDIFF_REPO", hide_env_values = true, value_name = "URL|PATH")]
    repo: Option<String>,

    /// The commit, tag or branch [default: the commit that the release names, else the version's tag]
    #[arg(long, env = "SHIPDIFF_REV")]
    rev: Option<String>,
}

impl RepositoryArgs {
    pub fn is_set(&self) -> bool {
        self.repo.is_some() || self.rev.is_some()
    }

    /// The inner error is a gap.
    pub fn checkout(&self, release: &Package, settings: &Settings) -> Result<Result<Checkout, Gap>> {
        let mut clues = Clues::of(release);
        if let Some(revision) = &self.rev {
            clues.set_revision(revision);
        }
        match &self.repo {
            Some(address) if is_address(address) => clues.set_address(address),
            Some(folder) => return clone::read(Path::new(folder), &clues, settings.limits()),
            None => {}
        }
        let package = match release.listing {
            Some(_) => Some(PackageId::new(release.side.ecosystem, &release.side.name)?),
            None => None,
        };
        block_on(async {
            let service = Service::open(settings, Ambient::All).await?;
            let checkout = match service.sources.follow(&clues, package.as_ref()).await? {
                Ok(stored) => Ok(service.sources.read(&stored).await?),
                Err(gap) => Err(gap),
            };
            storage::tidy(&service.store, settings).await;
            Ok(checkout)
        })
    }
}

/// `owner/name` is a path here, so that a mistyped folder is not sent to a forge.
fn is_address(text: &str) -> bool {
    text.contains("://") || ["git@", "github:", "gitlab:"].iter().any(|start| text.starts_with(start))
}

pub fn run(args: &Args, settings: &Settings) -> Result<ExitCode> {
    let output = args.output.prepare(settings)?;
    let (release, published) = sides::read_one(&args.release, output.reading(settings), settings)?;
    let outline = release.clone().unpack(settings.limits())?.outline();
    let checkout = args.repository.checkout(&outline, settings)?.map_err(|gap| {
        Error::not_found(format!("{} cannot be compared with its source: {gap}", outline.side.name))
            .with_hint("--repo names a local clone or another address, and --rev a revision")
    })?;
    let pair = PackedPair { from: None, to: release, repository: Some(Repository::Compare(checkout)) };
    output.show(pair, published, settings)
}
