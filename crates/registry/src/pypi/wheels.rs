//! Which of a release's files pip would pick, by the priority of wheels' tags.
//!
//! The version of the C library or of macOS is not known, so every wheel that wins on some version is picked.

use std::{cmp::Reverse, collections::BTreeSet, str::FromStr};

use pep440_rs::{Version, VersionSpecifiers};
use shipdiff_model::platform::{Machines, Platform, Python};

use super::file_name::Tags;
use crate::Artifact;

/// A release with more files than this, or a wheel with a longer name, is not narrowed.
const MAX_FILES: usize = 1000;
const MAX_PICK_BYTES: usize = 255;
/// Stands for every patch release of Python but the first.
const LATE_PATCH: u64 = 999;

/// Of the C library, or of macOS.
type SystemVersion = (u32, u32);

/// The files that an installer may pick on any of the machines, out of those of one Python release.
/// `may_build` says that it may have been told to take the sdist even if a wheel fits.
pub fn pick_files<'a>(machines: &Machines, files: &[&'a Artifact], may_build: bool) -> Vec<&'a Artifact> {
    let is_odd = |file: &&Artifact| file.pick.as_ref().is_none_or(|pick| pick.len() > MAX_PICK_BYTES);
    if machines.is_any() || files.len() > MAX_FILES || files.iter().any(is_odd) {
        return files.to_vec();
    }
    let mut picked = BTreeSet::new();
    for system in or_unknown(machines.platforms.iter().map(|platform| System::of(*platform))) {
        for python in or_unknown(machines.pythons.iter().copied().map(Some)) {
            // Installers differ on whether they pass over a doubtful file, so both ways are tried.
            let undoubted: Vec<_> = files.iter().copied().filter(|file| !is_doubtful(file, python)).collect();
            for candidates in [files, &undoubted] {
                let choice = Machine { system, python }.choose(candidates);
                picked.extend(choice.wheels);
                if choice.may_need_sdist || may_build {
                    picked.extend(candidates.iter().filter(|file| tags(file).is_none()).map(|file| &*file.file_name));
                }
            }
        }
    }
    files.iter().copied().filter(|file| picked.contains(file.file_name.as_str())).collect()
}

fn or_unknown<T>(values: impl Iterator<Item = Option<T>>) -> Vec<Option<T>> {
    let values: Vec<_> = values.collect();
    if values.is_empty() { vec![None] } else { values }
}

fn tags(file: &Artifact) -> Option<Tags<'_>> {
    Tags::of_pick(file.pick.as_deref()?)
}

/// Whether it is yanked, or the index does not clearly allow it for this Python.
fn is_doubtful(file: &Artifact, python: Option<Python>) -> bool {
    let allows = |text: &str| match (VersionSpecifiers::from_str(text), python) {
        (Ok(range), Some(python)) => {
            [0, LATE_PATCH].iter().all(|patch| range.contains(&Version::new([3, python.minor.into(), *patch])))
        }
        _ => false,
    };
    file.yanked.is_some() || file.requires_python.as_deref().is_some_and(|text| python.is_some() && !allows(text))
}

/// A platform, as wheels name it.
#[derive(Clone, Copy)]
enum System {
    Glibc(&'static str),
    Musl(&'static str),
    /// With the binary formats that it runs, the preferred first.
    Mac(&'static [&'static str]),
    Windows(&'static str),
}

/// How well a platform tag fits. The greater is preferred.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct PlatformFit {
    needs: SystemVersion,
    format: Reverse<usize>,
}

impl System {
    /// `None` if its tags are not known here.
    fn of(platform: Platform) -> Option<Self> {
        let linux = if platform.is_musl { Self::Musl } else { Self::Glibc };
        Some(match (platform.os, platform.cpu) {
            ("linux", "x64") => linux("x86_64"),
            ("linux", "arm64") => linux("aarch64"),
            ("linux", "ia32") => linux("i686"),
            ("linux", "s390x" | "riscv64") => linux(platform.cpu),
            ("darwin", "x64") => Self::Mac(&["x86_64", "intel", "fat64", "fat3", "fat32", "universal2", "universal"]),
            ("darwin", "arm64") => Self::Mac(&["arm64", "universal2"]),
            ("win32", "x64") => Self::Windows("win_amd64"),
            ("win32", "arm64") => Self::Windows("win_arm64"),
            ("win32", "ia32") => Self::Windows("win32"),
            _ => return None,
        })
    }

    /// The oldest version that is considered at all.
    fn oldest(self) -> SystemVersion {
        match self {
            Self::Glibc(_) => (2, 17),
            Self::Musl(_) => (1, 2),
            Self::Mac(["arm64", ..]) => (11, 0),
            Self::Mac(_) => (10, 13),
            Self::Windows(_) => (0, 0),
        }
    }

    /// The oldest version in common use. If no wheel fits it, the sdist is built there.
    fn usual(self) -> SystemVersion {
        match self {
            Self::Glibc(_) => (2, 28),
            Self::Musl(_) => (1, 2),
            Self::Mac(_) => (14, 0),
            Self::Windows(_) => (0, 0),
        }
    }

    fn fit(self, tag: &str) -> Option<PlatformFit> {
        let versioned = |prefix: &str| {
            let (major, rest) = tag.strip_prefix(prefix)?.split_once('_')?;
            let (minor, processor) = rest.split_once('_')?;
            Some(((number(major)?, number(minor)?), processor))
        };
        let ((needs, processor), formats) = match &self {
            Self::Windows(name) => return (tag == *name).then(PlatformFit::default),
            Self::Glibc(processor) => {
                let found = match tag.split_once('_')? {
                    ("manylinux1", processor) => ((2, 5), processor),
                    ("manylinux2010", processor) => ((2, 12), processor),
                    ("manylinux2014", processor) => ((2, 17), processor),
                    _ => versioned("manylinux_")?,
                };
                (found, std::slice::from_ref(processor))
            }
            Self::Musl(processor) => (versioned("musllinux_")?, std::slice::from_ref(processor)),
            Self::Mac(formats) => (versioned("macosx_")?, *formats),
        };
        Some(PlatformFit { needs, format: Reverse(formats.iter().position(|format| *format == processor)?) })
    }

    /// Installers list only the versions that have existed, so a wheel for any other must not stand in for the rest.
    fn is_listed(self, fit: PlatformFit) -> bool {
        match (self, fit.needs) {
            (Self::Glibc("x86_64" | "i686"), needs) => needs >= (2, 5),
            (Self::Glibc(_), needs) => needs >= (2, 17),
            (Self::Musl(_), (major, _)) => major == 1,
            (Self::Mac(["arm64", ..]), (10, minor)) => fit.format.0 > 0 && (4..=16).contains(&minor),
            (Self::Mac(_), (10, minor)) => (4..=16).contains(&minor) && !(2..=4).contains(&fit.format.0),
            (Self::Mac(_), (major, minor)) => major > 10 && minor == 0 && !(2..=4).contains(&fit.format.0),
            (Self::Windows(_), _) => true,
        }
    }

    /// Installers rank a wheel that was built for one Linux machine differently.
    fn is_native(self, tag: &str) -> bool {
        matches!(self, Self::Glibc(processor) | Self::Musl(processor) if tag.strip_prefix("linux_") == Some(processor))
    }
}

/// pip compares tags as text, so `017` is not 17.
fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|number: &u32| number.to_string() == text)
}

/// How well an interpreter and ABI tag fit, from the least preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PythonFit {
    OlderGeneric(u32),
    AnyPython3,
    Generic,
    OlderStableAbi(u32),
    NoAbi,
    StableAbi,
    OwnAbi,
}

fn python_fit(python: Python, interpreter: &str, abi: &str) -> Option<PythonFit> {
    let own = u32::from(python.minor);
    if let Some(minor) = interpreter.strip_prefix("py3").filter(|_| abi == "none") {
        return match number(minor) {
            Some(minor) if minor == own => Some(PythonFit::Generic),
            Some(minor) if minor < own => Some(PythonFit::OlderGeneric(minor)),
            _ => minor.is_empty().then_some(PythonFit::AnyPython3),
        };
    }
    let minor = number(interpreter.strip_prefix("cp3")?)?;
    match abi {
        "abi3" if (2..own).contains(&minor) => Some(PythonFit::OlderStableAbi(minor)),
        _ if minor != own => None,
        "abi3" => Some(PythonFit::StableAbi),
        "none" => Some(PythonFit::NoAbi),
        _ => (abi.strip_prefix(interpreter)? == if own < 8 { "m" } else { "" }).then_some(PythonFit::OwnAbi),
    }
}

/// One way in which a wheel fits. The fields are compared in this order, and the greatest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Priority<'a> {
    is_for_platform: bool,
    python: PythonFit,
    platform: PlatformFit,
    build: Option<(u64, &'a str)>,
}

/// `None` for what is not known.
#[derive(Clone, Copy)]
struct Machine {
    system: Option<System>,
    python: Option<Python>,
}

struct Choice<'a> {
    wheels: Vec<&'a str>,
    may_need_sdist: bool,
}

struct Ranked<'a> {
    priority: Priority<'a>,
    file_name: &'a str,
}

impl Machine {
    fn choose<'a>(self, files: &[&'a Artifact]) -> Choice<'a> {
        let mut choice = Choice { wheels: Vec::new(), may_need_sdist: true };
        let mut ranked = Vec::new();
        for file in files {
            let Some(tags) = tags(file) else { continue };
            let file_name = file.file_name.as_str();
            // Installers differ on tags in capitals.
            if [tags.python, tags.abi, tags.platform].iter().any(|tag| tag.contains(char::is_uppercase)) {
                choice.wheels.push(file_name);
                continue;
            }
            for platform in tags.platform.split('.') {
                let is_for_platform = platform != "any";
                let Some(python) = self.python_fit(tags, is_for_platform) else { continue };
                let fit = match self.system {
                    _ if !is_for_platform => Some(PlatformFit::default()),
                    None => None,
                    Some(system) if system.is_native(platform) => None,
                    Some(system) => match system.fit(platform) {
                        Some(fit) => system.is_listed(fit).then_some(fit),
                        None => continue,
                    },
                };
                match (python, fit, build_number(tags.build)) {
                    (Some(python), Some(platform), Ok(build)) => {
                        ranked.push(Ranked {
                            priority: Priority { is_for_platform, python, platform, build },
                            file_name,
                        });
                    }
                    _ => choice.wheels.push(file_name),
                }
            }
        }
        let usual = self.system.map_or((0, 0), System::usual);
        choice.may_need_sdist = !ranked.iter().any(|wheel| wheel.priority.platform.needs <= usual);
        choice.wheels.extend(self.winners(ranked));
        choice
    }

    /// `None` if it does not fit, and `Some(None)` if it may.
    fn python_fit(self, tags: Tags, is_for_platform: bool) -> Option<Option<PythonFit>> {
        let abis = || tags.abi.split('.').filter(|abi| is_for_platform || *abi == "none");
        let Some(python) = self.python else {
            let fits_all = tags.python.split('.').any(|tag| tag == "py3") && abis().any(|abi| abi == "none");
            return Some(fits_all.then_some(PythonFit::AnyPython3));
        };
        let fits = tags
            .python
            .split('.')
            .flat_map(|interpreter| abis().filter_map(move |abi| python_fit(python, interpreter, abi)));
        fits.max().map(Some)
    }

    /// The best wheel, and each next best for as long as the system may be too old for all that are better.
    fn winners(self, mut ranked: Vec<Ranked<'_>>) -> Vec<&str> {
        let oldest = self.system.map_or((0, 0), System::oldest);
        ranked.sort_by_key(|wheel| Reverse(wheel.priority));
        let mut winners = Vec::new();
        let mut least_needed = None;
        for equals in ranked.chunk_by(|a, b| a.priority == b.priority) {
            let needs = equals[0].priority.platform.needs.max(oldest);
            if least_needed.is_none_or(|least| needs < least) {
                winners.extend(equals.iter().map(|wheel| wheel.file_name));
                least_needed = Some(needs);
            }
        }
        winners
    }
}

fn build_number(tag: &str) -> Result<Option<(u64, &str)>, std::num::ParseIntError> {
    if tag.is_empty() {
        return Ok(None);
    }
    let (digits, rest) = tag.split_at(tag.find(|c: char| !c.is_ascii_digit()).unwrap_or(tag.len()));
    Ok(Some((digits.parse()?, rest)))
}
