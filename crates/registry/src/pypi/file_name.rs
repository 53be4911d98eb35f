//! What a distribution's file name says. It is the only place where the Simple API gives a file's version.

use shipdiff_archive::Ecosystem;
use shipdiff_model::python::normalize_name;

pub(super) struct FileName<'a> {
    pub version: &'a str,
    /// For a wheel, everything after the version. For an sdist, `sdist`.
    pub pick: &'a str,
    pub suffix: &'static str,
}

/// `None` for a file that pip would not install as the package called `name`.
pub(super) fn parse<'a>(name: &str, file_name: &'a str) -> Option<FileName<'a>> {
    let lowercase = file_name.to_ascii_lowercase();
    let suffix = *Ecosystem::Pypi.archive_suffixes().iter().find(|suffix| lowercase.ends_with(**suffix))?;
    let rest = after_name(name, file_name)?;
    let (version, pick) = match suffix {
        ".whl" => rest.split_once('-').filter(|(_, tags)| Tags::of_pick(tags).is_some())?,
        _ => (&rest[..rest.len().checked_sub(suffix.len())?], "sdist"),
    };
    (!version.is_empty()).then_some(FileName { version, pick, suffix })
}

/// Old names keep their dashes, so the version starts wherever the package's name ends.
fn after_name<'a>(name: &str, file_name: &'a str) -> Option<&'a str> {
    let mut dashes = file_name.match_indices('-').take(name.len());
    let (dash, _) = dashes.find(|(at, _)| normalize_name(&file_name[..*at]) == name)?;
    Some(&file_name[dash + 1..])
}

/// What the version may be in a name such as `a-1.0-py2.7.egg` or `a-1.0.win32.exe`, the longest first.
pub(super) fn possible_versions<'a>(name: &str, file_name: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    const MAX_PARTS: usize = 8;
    let rest = after_name(name, file_name).unwrap_or_default();
    let ends: Vec<_> = rest.match_indices(['-', '.']).take(MAX_PARTS).collect();
    ends.into_iter().rev().map(move |(end, _)| &rest[..end])
}

#[derive(Clone, Copy)]
pub(crate) struct Tags<'a> {
    pub build: &'a str,
    pub python: &'a str,
    pub abi: &'a str,
    pub platform: &'a str,
}

impl<'a> Tags<'a> {
    /// `None` for an sdist.
    pub fn of_pick(pick: &'a str) -> Option<Self> {
        match pick.strip_suffix(".whl")?.split('-').collect::<Vec<_>>()[..] {
            [python, abi, platform] => Some(Self { build: "", python, abi, platform }),
            [build, python, abi, platform] => Some(Self { build, python, abi, platform }),
            _ => None,
        }
    }
}
