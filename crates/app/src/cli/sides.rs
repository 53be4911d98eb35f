//! Works out what the two arguments of `diff` mean, and reads them.

use std::path::{Path, PathBuf};

use shipdiff_archive::Ecosystem;
use shipdiff_registry::{Ambient, Artifact, PackageId, Spec, Wanted, choose_artifacts};

use super::{
    block_on,
    local::{self, Reading},
    progress::Downloads,
    storage,
    terminal::note,
};
use crate::{
    comparison::{Package, Pair, Side},
    error::{Error, Result},
    report::printable,
    service::{Choice, Freshness, Request, Service, Sides, Target},
    settings::Settings,
};

enum Argument {
    Local(PathBuf),
    Published(Target),
    Nothing,
}

pub fn read(from: &str, to: Option<&str>, reading: Reading, settings: &Settings) -> Result<Pair> {
    let ecosystem = reading.ecosystem;
    let (from, to) = match parse(from, to, ecosystem)? {
        (Argument::Published(from), Argument::Published(to)) => return fetch(Request { from, to }, settings),
        (Argument::Local(from), Argument::Local(to)) => {
            let (from, to) = rayon::join(|| local::read(&from, reading), || local::read(&to, reading));
            return Ok(Pair { from: from?, to: to? });
        }
        (Argument::Published(Target { package, version: Wanted::Previous, .. }), Argument::Local(path)) => {
            let to = local::read(&path, Reading { ecosystem: ecosystem.or(Some(package.ecosystem)), ..reading })?;
            return Ok(Pair { from: fetch_release_before(&package, &to.side, settings)?, to });
        }
        mixed => mixed,
    };
    // A local side is read by the rules of the published one it is compared with.
    let published = [&from, &to]
        .into_iter()
        .find_map(|it| if let Argument::Published(it) = it { Some(it.package.ecosystem) } else { None });
    let read = |argument| match argument {
        Argument::Local(path) => {
            local::read(&path, Reading { ecosystem: ecosystem.or(published), ..reading }).map(Some)
        }
        Argument::Published(to) => {
            fetch(Request { from: Target::new(to.package.clone(), Wanted::Nothing), to }, settings)
                .map(|it| Some(it.to))
        }
        Argument::Nothing => Ok(None),
    };
    let (from, to) = (
        read(from)?,
        read(to)?.ok_or_else(|| Error::bad_request("`none` can only be the side that is compared from"))?,
    );
    Ok(Pair { from: from.unwrap_or_else(|| Package::nothing(&to.side)), to })
}

fn fetch(request: Request, settings: &Settings) -> Result<Pair> {
    let downloads = Downloads::new();
    block_on(async {
        let service = Service::open(settings, Ambient::All).await?;
        let choices = service.resolver.resolve(&request).await?;
        for (target, choice) in [(&request.from, choices.from.as_ref()), (&request.to, Some(&choices.to))] {
            if let Some(choice) = choice.filter(|_| target.is_range()) {
                let (name, version) = (&target.package.name, &choice.release.version);
                note(&printable(&format!("note: {name}@{} resolves to {version}", target.version)));
            }
        }
        let archives = service.archives.fetch_both(choices, &downloads.progress()).await?;
        let pair = service.unpacker.read_pair(&archives).await;
        storage::tidy(&service.store, settings).await;
        pair
    })
}

/// The published release that comes before a local package, or else the empty package.
fn fetch_release_before(package: &PackageId, local: &Side, settings: &Settings) -> Result<Package> {
    let file_name = local.artifact.as_deref().unwrap_or_default();
    if !package.is_valid_version(&local.version) {
        return Err(Error::bad_request(format!("{file_name} states no valid version, so no release comes before it"))
            .with_hint(format!("name the release to compare with, as in {}@latest", package.name)));
    }
    let downloads = Downloads::new();
    block_on(async {
        let service = Service::open(settings, Ambient::All).await?;
        let listing = service.listings.get(package, Freshness::Now).await?;
        let Some(release) = listing.release_before(&local.version) else { return Ok(Package::nothing(local)) };
        let like = Artifact { file_name: file_name.to_owned(), pick: pick_of(file_name), ..Artifact::default() };
        let files = release.candidates(package, None)?;
        let closest = choose_artifacts(package, &files, &[&like]).0.unwrap_or(files[0]);
        let archive = service.archives.fetch(Choice::new(package, release, closest), &downloads.progress()).await?;
        let pair = service.unpacker.read_pair(&Sides { from: None, to: archive }).await;
        storage::tidy(&service.store, settings).await;
        Ok(pair?.to)
    })
}

/// What would pick a local file, were it published: a wheel's tags, and otherwise `sdist`.
fn pick_of(file_name: &str) -> Option<String> {
    if file_name.ends_with(".whl") { file_name.splitn(3, '-').nth(2).map(str::to_owned) } else { Some("sdist".into()) }
}

fn parse(from: &str, to: Option<&str>, ecosystem: Option<Ecosystem>) -> Result<(Argument, Argument)> {
    let side = |text: &str| -> Result<Argument> {
        if is_local(text) {
            return Ok(Argument::Local(text.into()));
        }
        let Spec { package, version } = Spec::parse_in(ecosystem.unwrap_or(Ecosystem::Npm), text)?;
        Ok(if version == Wanted::Nothing && to.is_some_and(is_local) {
            Argument::Nothing
        } else {
            Argument::Published(Target::new(package, version))
        })
    };
    let is_bare = |text: &str| !is_local(text) && !names_package(text);
    Ok(match (to, side(from)?) {
        (None, Argument::Published(to)) => {
            (Argument::Published(Target::new(to.package.clone(), Wanted::Previous)), Argument::Published(to))
        }
        (None, local) => (Argument::Nothing, local),
        (Some(to), _) if from == "none" && is_local(to) => (Argument::Nothing, side(to)?),
        (Some(to), first) if !is_bare(to) => (first, side(to)?),
        (Some(to), Argument::Published(first))
            if from.rfind(['@', '=', '<', '>']).is_some_and(|at| at > 0 && !from[at..].contains('/')) =>
        {
            let second = Target::new(first.package.clone(), to.into());
            (Argument::Published(first), Argument::Published(second))
        }
        (Some(to), Argument::Published(_)) => {
            return Err(Error::bad_request(format!("`{from}` names no version to compare with {to}"))
                .with_hint(format!("write {from}@VERSION {to}, or {from}@{to} alone")));
        }
        (Some(to), _) => {
            return Err(Error::bad_request(format!("`{to}` names no package"))
                .with_hint(format!("write NAME@{to}, or ./{to} for a folder")));
        }
    })
}

fn names_package(text: &str) -> bool {
    text.contains('@')
        || text.split_once(':').is_some_and(|(prefix, _)| prefix == "pkg" || prefix.parse::<Ecosystem>().is_ok())
}

fn is_local(text: &str) -> bool {
    // `1.0__py3-none-any.whl` picks a file of a release, unless there is such a file here.
    let is_archive = Ecosystem::of_archive_name(text).is_some() && (!text.contains("__") || Path::new(text).exists());
    text.starts_with(['.', '/']) || is_archive || is_windows_path(text)
}

/// No spec has a backslash or a prefix of one letter, so these mean a path on every system.
fn is_windows_path(text: &str) -> bool {
    text.contains('\\') || matches!(text.as_bytes(), [drive, b':', ..] if drive.is_ascii_alphabetic())
}
