//! Works out what the arguments of `diff` mean, and reads them.

use std::path::{Path, PathBuf};

use shipdiff_archive::Ecosystem;
use shipdiff_base::error::{Error, ErrorKind, RegistryFault, Result};
use shipdiff_comparison::{package::Packed, pair::PackedPair, side::Side};
use shipdiff_domain::typed::{self, Clue, Meaning, Typed, meaning};
use shipdiff_registry::{Artifact, PackageId, Wanted, choose_artifacts};
use shipdiff_report::style::printable;
use shipdiff_service::{
    archive::Archive,
    listings::Freshness,
    request::{Choice, Request, Sides, Target},
    settings::Settings,
};

use super::{
    local::{self, Reading},
    locked::Locks,
    open_service::OpenService,
    progress::Downloads,
    terminal::note,
};

/// The archives of a comparison whose new side comes from a registry.
pub struct Published {
    pub open: OpenService,
    /// `from` is `None` for a local side too.
    pub archives: Sides<Archive>,
    /// Whether the user picked the new side's file, as with `1.0__sdist`.
    pub is_picked: bool,
}

enum Argument {
    Local(PathBuf),
    Published(Target),
    Nothing,
}

/// Also gives the archives, unless the new side is local.
pub fn read(
    first: &str,
    rest: &[String],
    reading: Reading,
    settings: &Settings,
) -> Result<(PackedPair, Option<Published>)> {
    read_sides(first, rest, reading, settings).map_err(|error| with_other_form(error, first, reading))
}

/// Says how to name the other registry's package, where the text left the registry open.
///
/// That registry is never asked: the name may be a private one, and its namesake a stranger's.
fn with_other_form(error: Error, text: &str, reading: Reading) -> Error {
    if error.kind != ErrorKind::NotFound || reading.ecosystem.is_some() || is_local(text) {
        return error;
    }
    let Ok(typed) = Typed::parse(text) else { return error };
    match typed.clue {
        Clue::Likely(Ecosystem::Pypi) => {
            error.with_hint(format!("for npm's package, write {}@VERSION or add --ecosystem npm", typed.name))
        }
        Clue::Likely(Ecosystem::Npm) | Clue::None if error.fault == Some(RegistryFault::UnknownPackage) => {
            error.with_hint(format!("for the Python package, write pypi:{}", typed.name))
        }
        _ => error,
    }
}

/// Reads the one release, archive or folder that `text` names.
pub fn read_one(text: &str, reading: Reading, settings: &Settings) -> Result<(Packed, Option<Published>)> {
    if is_local(text) {
        return Ok((local::read(Path::new(text), reading)?, None));
    }
    let Meaning { from: None, package, to } = meaning(text, reading.ecosystem)? else {
        return Err(
            Error::bad_request(format!("`{text}` names two releases")).with_hint("name one, or use diff --source")
        );
    };
    let to = Target::new(package.clone(), to.unwrap_or_else(Wanted::latest));
    let fetched = fetch(Request { from: Target::new(package, Wanted::Nothing), to }, settings);
    let (pair, published) = fetched.map_err(|error| with_other_form(error, text, reading))?;
    Ok((pair.to, Some(published)))
}

fn read_sides(
    first: &str,
    rest: &[String],
    reading: Reading,
    settings: &Settings,
) -> Result<(PackedPair, Option<Published>)> {
    let ecosystem = reading.ecosystem;
    let (from, to) = match parse(first, rest, ecosystem)? {
        (Argument::Published(from), Argument::Published(to)) => {
            let (pair, published) = fetch(Request { from, to }, settings)?;
            return Ok((pair, Some(published)));
        }
        (Argument::Local(from), Argument::Local(to)) => {
            let (from, to) = rayon::join(|| local::read(&from, reading), || local::read(&to, reading));
            return Ok((PackedPair { from: Some(from?), to: to?, repository: None }, None));
        }
        (Argument::Published(Target { package, version: Wanted::Previous, .. }), Argument::Local(path)) => {
            let to = local::read(&path, Reading { ecosystem: ecosystem.or(Some(package.ecosystem)), ..reading })?;
            let from = fetch_release_before(&package, &to.clone().unpack(reading.limits)?.side, settings)?;
            return Ok((PackedPair { from, to, repository: None }, None));
        }
        mixed => mixed,
    };
    // A local side is read by the rules of the published one it is compared with.
    let published = [&from, &to]
        .into_iter()
        .find_map(|it| if let Argument::Published(it) = it { Some(it.package.ecosystem) } else { None });
    let read = |argument| match argument {
        Argument::Local(path) => local::read(&path, Reading { ecosystem: ecosystem.or(published), ..reading })
            .map(|package| Some((package, None))),
        Argument::Published(to) => {
            fetch(Request { from: Target::new(to.package.clone(), Wanted::Nothing), to }, settings)
                .map(|(pair, published)| Some((pair.to, Some(published))))
        }
        Argument::Nothing => Ok(None),
    };
    let (from, (to, published)) = (
        read(from)?,
        read(to)?.ok_or_else(|| Error::bad_request("`none` can only be the side that is compared from"))?,
    );
    Ok((PackedPair { from: from.map(|(package, _)| package), to, repository: None }, published))
}

fn fetch(mut request: Request, settings: &Settings) -> Result<(PackedPair, Published)> {
    for target in [&mut request.from, &mut request.to] {
        target.version = Locks::resolve(target.version.clone(), &target.package)?;
    }
    let (downloads, open) = (Downloads::new(), OpenService::open(settings)?);
    let service = &open.service;
    let (pair, archives) = open.runtime.block_on(async {
        let choices = service.resolver.resolve(&request).await?;
        for (target, choice) in [(&request.from, choices.from.as_ref()), (&request.to, Some(&choices.to))] {
            if let Some(meaning) = choice.and_then(|choice| target.explain_range(&choice.release.version)) {
                note(&printable(&format!("note: {}@{meaning}", target.package.name)));
            }
        }
        let archives = service.archives.fetch_both(choices, &downloads.progress()).await?;
        Ok::<_, Error>((service.workers.load_both(&archives).await?, archives))
    })?;
    Ok((pair, Published { open, archives, is_picked: request.to.picks_a_file() }))
}

/// The published release that comes before a local package, if there is one.
fn fetch_release_before(package: &PackageId, local: &Side, settings: &Settings) -> Result<Option<Packed>> {
    let file_name = local.artifact.as_deref().unwrap_or_default();
    if !package.is_valid_version(&local.version) {
        return Err(Error::bad_request(format!("{file_name} states no valid version, so no release comes before it"))
            .with_hint(format!("name the release to compare with, as in {}@latest", package.name)));
    }
    let (downloads, open) = (Downloads::new(), OpenService::open(settings)?);
    let service = &open.service;
    open.runtime.block_on(async {
        let listing = service.listings.get(package, Freshness::Now).await?;
        let Some(release) = listing.release_before(&local.version) else { return Ok(None) };
        let like = Artifact { file_name: file_name.to_owned(), pick: pick_of(file_name), ..Artifact::default() };
        let files = release.candidates(package, None)?;
        let closest = choose_artifacts(package, &files, &[&like]).0.unwrap_or(files[0]);
        let archive = service.archives.fetch(Choice::new(package, release, closest), &downloads.progress()).await?;
        service.workers.load(&archive).await.map(Some)
    })
}

/// What would pick a local file, were it published: a wheel's tags, and otherwise `sdist`.
fn pick_of(file_name: &str) -> Option<String> {
    if file_name.ends_with(".whl") { file_name.splitn(3, '-').nth(2).map(str::to_owned) } else { Some("sdist".into()) }
}

fn parse(first: &str, rest: &[String], ecosystem: Option<Ecosystem>) -> Result<(Argument, Argument)> {
    let text = match rest {
        [] if is_local(first) => return Ok((Argument::Nothing, Argument::Local(first.into()))),
        [] => first.to_owned(),
        [to] if is_local(first) || is_local(to) || !to.contains("..") => return parse_two(first, to, ecosystem),
        _ if is_local(first) || rest.iter().any(|word| is_local(word) && word != "..") => {
            return Err(
                Error::bad_request("there are more than two sides").with_hint("put the paths to show after `--`")
            );
        }
        _ => format!("{first} {}", rest.join(" ")),
    };
    let Meaning { package, from, to } = meaning(&text, ecosystem)?;
    let from =
        from.map_or(Target::new(package.clone(), Wanted::Previous), |from| Target::new(from.package, from.version));
    Ok((Argument::Published(from), Argument::Published(Target::new(package, to.unwrap_or_else(Wanted::latest)))))
}

/// Each argument is one side.
fn parse_two(from: &str, to: &str, ecosystem: Option<Ecosystem>) -> Result<(Argument, Argument)> {
    let published = |text: &str| match meaning(text, ecosystem)? {
        Meaning { from: None, package, to } => Ok((package, to)),
        _ => Err(Error::bad_request(format!("`{text}` names both sides, so it must stand alone"))),
    };
    let side = |text: &str| -> Result<Argument> {
        if is_local(text) {
            return Ok(Argument::Local(text.into()));
        }
        Ok(match published(text)? {
            (_, Some(Wanted::Nothing)) if is_local(to) => Argument::Nothing,
            (package, version) => Argument::Published(Target::new(package, version.unwrap_or_else(Wanted::latest))),
        })
    };
    if from == "none" && is_local(to) {
        return Ok((Argument::Nothing, side(to)?));
    }
    if is_local(to) || typed::names_package(to) {
        return Ok((side(from)?, side(to)?));
    }
    if is_local(from) {
        return Err(Error::bad_request(format!("`{to}` names no package"))
            .with_hint(format!("write NAME@{to}, or ./{to} for a folder")));
    }
    // After a name alone, the version is compared with the release before it.
    let (package, version) = published(from)?;
    let version = version.unwrap_or(Wanted::Previous);
    let second = Target::new(package.clone(), typed::wanted(package.ecosystem, to));
    Ok((Argument::Published(Target::new(package, version)), Argument::Published(second)))
}

pub fn is_local(text: &str) -> bool {
    // An address may end as an archive's name does, and a pinned requirement may go on after a backslash.
    if (text.contains("://") || text.contains("==") && text.contains(" \\")) && !Path::new(text).exists() {
        return false;
    }
    // `1.0__py3-none-any.whl` picks a file of a release, unless there is such a file here.
    let is_archive = Ecosystem::of_archive_name(text).is_some() && (!text.contains("__") || Path::new(text).exists());
    text.starts_with(['.', '/']) || is_archive || is_windows_path(text)
}

/// No spec has a backslash or a prefix of one letter, so these mean a path on every system.
fn is_windows_path(text: &str) -> bool {
    text.contains('\\') || matches!(text.as_bytes(), [drive, b':', ..] if drive.is_ascii_alphabetic())
}
