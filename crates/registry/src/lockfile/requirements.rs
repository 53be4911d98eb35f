//! `requirements.txt`.

use shipdiff_archive::Ecosystem;
use shipdiff_model::python::Requirement;

use super::{Locked, Source, prefixed_hash};

pub(super) fn parse(text: &str) -> Result<Vec<Locked>, String> {
    let (mut found, mut index) = (Vec::new(), None);
    for (number, line) in logical_lines(text) {
        let (option, value) =
            line.split_once([' ', '\t', '=']).map_or((&*line, ""), |(option, value)| (option, value.trim()));
        let locked = match option {
            "-i" | "--index-url" => {
                index = Some(value.to_owned());
                continue;
            }
            "-e" | "--editable" if !value.contains("://") || value.starts_with("file:") => continue,
            // These bring in packages that this file does not show.
            "-e" | "--editable" | "-r" | "--requirement" | "--extra-index-url" | "-f" | "--find-links" => {
                unpinned(option, &line)
            }
            _ if line.starts_with(['-', '.']) && !line.starts_with("- ") && !line.starts_with("---") => continue,
            _ => requirement(&line),
        };
        found.push(locked.map_err(|cause| {
            format!("it is in no known lockfile format, and line {number} is not a requirement: {cause}")
        })?);
    }
    for locked in found.iter_mut().filter(|locked| locked.source == Source::Registry(None)) {
        locked.source = Source::Registry(index.clone());
    }
    Ok(found)
}

/// Lines without their comments and with continuations joined, each with the number of its first line.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let (mut lines, mut continues): (Vec<(usize, String)>, _) = (Vec::new(), false);
    for (index, line) in text.lines().enumerate() {
        let comment = line
            .match_indices('#')
            .map(|(at, _)| at)
            .find(|at| line[..*at].chars().next_back().is_none_or(char::is_whitespace));
        let code = line[..comment.unwrap_or(line.len())].trim();
        match lines.last_mut().filter(|_| continues) {
            Some((_, joined)) => *joined += &format!(" {}", code.trim_end_matches('\\')),
            None if code.is_empty() => {}
            None => lines.push((index + 1, code.trim_end_matches('\\').to_owned())),
        }
        continues = code.ends_with('\\');
    }
    lines
}

fn unpinned(name: &str, line: &str) -> Result<Locked, String> {
    Locked::new(Ecosystem::Pypi, name, "", Source::Elsewhere(line.trim().to_owned()))
}

fn requirement(line: &str) -> Result<Locked, String> {
    let (spec, options) = line.split_at(line.find(" --").or(line.find("\t--")).unwrap_or(line.len()));
    let requirement = match Requirement::parse(spec) {
        Ok(requirement) => requirement,
        Err(_) if is_address(spec) => return unpinned("(an address)", spec),
        Err(_) => return Err(format!("`{spec:.60}`")),
    };
    let Some(version) = requirement.pinned_version() else { return unpinned(&requirement.name, spec) };
    let checksums = options.split([' ', '\t', '=']).filter_map(prefixed_hash).collect();
    Ok(Locked { checksums, ..Locked::new(Ecosystem::Pypi, &requirement.name, version, Source::Registry(None))? })
}

/// Whether it is a URL or an archive's path, which pip takes without a name, and with extras or a marker.
fn is_address(spec: &str) -> bool {
    let address = spec.split([';', '[']).next().unwrap_or_default().trim();
    !address.contains(' ') && (address.contains("://") || Ecosystem::of_archive_name(address).is_some())
}
