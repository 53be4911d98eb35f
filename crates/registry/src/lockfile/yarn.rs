//! `yarn.lock`: the classic format, which is not YAML, and the later one, which is.

use std::collections::{BTreeMap, HashMap};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use shipdiff_archive::Ecosystem;
use shipdiff_model::npm::{Alias, split_name};

use super::{
    Locked, Source,
    entry::{is_npm_version, shared},
    fields,
    folder::{depth_of, is_own_folder, is_own_folder_from, is_own_spec, path_of},
    is_among, yaml_with_key,
};
use crate::Checksum;

const CLASSIC_FIELDS: &str = "version resolved integrity name uid registry";
const CLASSIC_LISTS: &str = "dependencies optionalDependencies peerDependencies permissions";
/// YAML allows a key of 1,024 characters, unless it is marked with `?`.
const MAX_PLAIN_KEY_BYTES: usize = 1000;

#[derive(Default)]
struct ClassicEntry<'a> {
    patterns: &'a str,
    fields: HashMap<&'a str, &'a str>,
    is_in_list: bool,
    unknown_lines: Vec<&'a str>,
}

impl<'a> ClassicEntry<'a> {
    fn add_line(&mut self, line: &'a str) {
        if self.is_in_list && line.starts_with("    ") {
            return;
        }
        let (key, value) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let key = key.trim_matches(['"', ':']);
        self.is_in_list = value.is_empty() && is_among(key, CLASSIC_LISTS);
        match single_value(value.trim()) {
            Some(value) if is_among(key, CLASSIC_FIELDS) => drop(self.fields.insert(key, value)),
            _ if self.is_in_list => {}
            _ => self.unknown_lines.push(line),
        }
    }

    /// `None` for a folder of the project.
    fn locked(&self) -> Result<Option<Locked>, String> {
        let patterns = self.patterns.split(',').map(|pattern| pattern.trim().trim_matches('"'));
        let patterns: Vec<_> = patterns.map(|pattern| split_name(pattern).unwrap_or((pattern, ""))).collect();
        let (name, range) = patterns[0];
        let name = Alias::parse(range).map_or(name, |alias| alias.name);
        let version = self.fields.get("version").ok_or_else(|| format!("the entry of {name} has no version"))?;
        let (resolved, integrity) = (self.fields.get("resolved").copied(), self.fields.get("integrity").copied());
        if !self.unknown_lines.is_empty() {
            let contents = format!("{version} {resolved:?} {integrity:?} {:?}", self.unknown_lines);
            let what = format!("an entry with the unknown line {}", self.unknown_lines[0].trim());
            return Ok(Some(Locked::unknown(Ecosystem::Npm, name, &what, &contents)));
        }
        let is_local = |range: &str| is_own_spec(range) || range.starts_with('.') && is_own_folder(range);
        if resolved.is_none() && patterns.iter().all(|(_, range)| is_local(range)) {
            return Ok(None);
        }
        // Without `resolved`, yarn fetches what the pattern says.
        let is_address = |range: &&str| {
            Alias::parse(range).is_none() && (range.contains([':', '/']) || range.starts_with('.')) && !is_local(range)
        };
        let address = resolved.or_else(|| patterns.iter().map(|(_, range)| *range).find(is_address));
        let mut locked = Locked::npm(name, version, address, integrity)?;
        if locked.checksums.is_empty() && matches!(locked.source, Source::Registry(_)) {
            let fragment = resolved.and_then(|url| url.split_once('#')).filter(|(_, sha1)| !sha1.is_empty());
            locked.checksums.extend(fragment.and_then(|(_, sha1)| Checksum::from_hex("sha1", sha1)));
        }
        Ok(Some(locked))
    }
}

/// The text of one word or one string. yarn would read more on the line as further fields.
fn single_value(text: &str) -> Option<&str> {
    match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) => (!inner.contains(['"', '\\'])).then_some(inner),
        None => (!text.is_empty() && !text.contains([' ', '"', ','])).then_some(text),
    }
}

pub(super) fn parse_classic(text: &str) -> Result<Vec<Locked>, String> {
    let mut entries: Vec<ClassicEntry> = Vec::new();
    for (index, line) in text.lines().enumerate() {
        if line.trim().is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        match (line.starts_with([' ', '\t']), line.trim_end().strip_suffix(':'), entries.last_mut()) {
            (false, Some(patterns), _) => entries.push(ClassicEntry { patterns, ..ClassicEntry::default() }),
            (true, _, Some(entry)) => entry.add_line(line),
            _ => return Err(format!("line {} is not part of a yarn.lock entry", index + 1)),
        }
    }
    entries.iter().filter_map(|entry| entry.locked().transpose()).collect()
}

pub(super) fn parse_berry(text: &str) -> Result<Vec<Locked>, String> {
    let mut found = Vec::new();
    for document in yaml_with_key(&mark_long_keys(text), "__metadata")? {
        let cache_format = shared(document["__metadata"]["cacheKey"].to_string().trim_matches('"'));
        let mut resolutions: BTreeMap<String, Resolution> = BTreeMap::new();
        for (key, entry) in fields(&document).filter(|(key, _)| *key != "__metadata") {
            let locator = entry["resolution"].as_str().unwrap_or_default();
            let (_, reference) =
                split_name(locator).ok_or_else(|| format!("the entry {key:.100} has no resolution"))?;
            // What a patch applies to is fetched too, whether or not it has an entry.
            match reference.strip_prefix("patch:").and_then(|rest| rest.split_once('#')) {
                Some((target, patch)) => {
                    let resolution = resolutions.entry(decoded(target)).or_default();
                    resolution.patches.extend(own_patch(patch));
                }
                None => resolutions.entry(locator.to_owned()).or_default().entries.push(entry),
            }
        }
        for (locator, Resolution { mut entries, patches }) in resolutions {
            if entries.is_empty() {
                entries.push(&Value::Null);
            }
            let patch = (!patches.is_empty()).then(|| shared(&patches.join(" ")));
            for entry in entries {
                found.extend(berry_entry(&locator, entry, &cache_format)?.map(|base| base.patched(patch.as_deref())));
            }
        }
    }
    Ok(found)
}

#[derive(Default)]
struct Resolution<'a> {
    entries: Vec<&'a Value>,
    patches: Vec<String>,
}

/// Older releases of yarn write keys that are too long for YAML.
pub(super) fn mark_long_keys(text: &str) -> String {
    let mut marked = String::with_capacity(text.len());
    for line in text.lines() {
        match line.trim_end().strip_suffix(':') {
            Some(key) if key.len() > MAX_PLAIN_KEY_BYTES && !key.starts_with([' ', '#', '?']) => {
                marked.extend(["? ", key, "\n:\n"]);
            }
            _ => marked.extend([line, "\n"]),
        }
    }
    marked
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The paths and the hash in `PATHS::hash=…`, unless all are patches that come with yarn.
fn own_patch(text: &str) -> Option<String> {
    let (paths, parameters) = text.split_once("::").unwrap_or((text, ""));
    let paths = decoded(paths);
    let is_builtin = |path: &str| {
        path.trim_start_matches("optional!").trim_start_matches('~').starts_with("builtin<") && path.ends_with('>')
    };
    let hash = parameters.split('&').find(|parameter| parameter.starts_with("hash=")).unwrap_or_default();
    (!paths.split('&').all(is_builtin)).then(|| format!("{paths} {hash}"))
}

/// A reference is `PATH#PATH::locator=…`, where the path starts from the package that the locator names.
fn is_own_reference(reference: &str) -> bool {
    let Some(rest) = path_of(reference) else { return false };
    let (paths, parameters) = rest.split_once("::").unwrap_or((rest, ""));
    let parent = parameters.split('&').find_map(|parameter| parameter.strip_prefix("locator=")).map(decoded);
    let workspace = parent.as_deref().and_then(split_name).and_then(|(_, parent)| parent.strip_prefix("workspace:"));
    let depth = workspace.map_or(0, depth_of);
    paths.split('#').all(|path| is_own_folder_from(depth, path))
}

/// `None` for a folder of the project.
fn berry_entry(locator: &str, entry: &Value, cache_format: &str) -> Result<Option<Locked>, String> {
    let (name, reference) = split_name(locator).ok_or_else(|| format!("`{locator:.100}` names no package"))?;
    if is_own_reference(reference) {
        return Ok(None);
    }
    let release = reference.strip_prefix("npm:").map(|rest| rest.split_once("::__archiveUrl=").unwrap_or((rest, "")));
    let locked = match release {
        Some((version, archive)) if is_npm_version(version) && !archive.contains('&') => {
            Locked::npm(name, version, Some(&decoded(archive)), None)?
        }
        _ => {
            let version = entry["version"].as_str().unwrap_or_default();
            Locked::new(Ecosystem::Npm, name, version, Source::Elsewhere(reference.to_owned()))?
        }
    };
    // The hash changes with the cache's format, so that is made part of it.
    let with_format = |hash: &str| if hash.contains('/') { hash.to_owned() } else { format!("{cache_format}/{hash}") };
    // yarn does not hold a package that is only for some platforms to its checksum.
    let checksum = entry["checksum"].as_str().filter(|_| entry.get("conditions").is_none());
    Ok(Some(Locked { private_hash: checksum.map(with_format), ..locked }))
}
