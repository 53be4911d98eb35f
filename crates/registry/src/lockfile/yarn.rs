//! `yarn.lock`: the classic format, which is not YAML, and the later one, which is.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use shipdiff_model::npm::{Alias, split_name};

use super::{Locked, yaml};
use crate::Checksum;

pub(super) fn parse_classic(text: &str) -> Result<Vec<Locked>, String> {
    let mut entries: Vec<(&str, HashMap<&str, &str>)> = Vec::new();
    for (index, line) in
        text.lines().enumerate().filter(|(_, it)| !it.trim().is_empty() && !it.trim_start().starts_with('#'))
    {
        let indent = line.len() - line.trim_start().len();
        match (line.trim_end().strip_suffix(':').filter(|_| indent == 0), entries.last_mut()) {
            (Some(patterns), _) => entries.push((patterns, HashMap::new())),
            (None, Some(_)) if indent > 2 => {}
            (None, Some((_, fields))) if indent > 0 => {
                fields.extend(
                    line.trim()
                        .split_once(' ')
                        .map(|(key, value)| (key.trim_matches(['"', ':']), value.trim().trim_matches('"'))),
                );
            }
            _ => return Err(format!("line {} is not part of a yarn.lock entry", index + 1)),
        }
    }
    let locked = |(patterns, fields): &(&str, HashMap<&str, &str>)| {
        let first = patterns.split(',').next().unwrap_or_default().trim_matches('"');
        let (name, range) = split_name(first).unwrap_or((first, ""));
        let name = Alias::parse(range).map_or(name, |alias| alias.name);
        let Some(version) = fields.get("version") else {
            return Some(Err(format!("the entry {first} has no version")));
        };
        let resolved = fields.get("resolved").copied();
        if resolved.is_none() && (range.starts_with("link:") || range.starts_with("file:")) {
            return None;
        }
        Some(Locked::npm(name, version, resolved, fields.get("integrity").copied()).map(|mut it| {
            let fragment = resolved.and_then(|it| it.split_once('#')).filter(|_| it.checksums.is_empty());
            it.checksums.extend(fragment.and_then(|(_, sha1)| Checksum::from_hex("sha1", sha1)));
            it
        }))
    };
    entries.iter().filter_map(locked).collect()
}

pub(super) fn parse_berry(text: &str) -> Result<Vec<Locked>, String> {
    let mut found = Vec::new();
    for document in yaml(text)? {
        for (key, entry) in document.as_object().into_iter().flatten().filter(|(key, _)| *key != "__metadata") {
            let (name, reference) = entry["resolution"]
                .as_str()
                .and_then(split_name)
                .ok_or_else(|| format!("the entry {key} has no resolution"))?;
            let locked = match reference.split_once(':') {
                // A patch is the project's own, and the package that it patches has an entry too.
                Some(("workspace" | "link" | "portal" | "patch", _)) => continue,
                Some(("npm", rest)) => {
                    let (version, archive) =
                        rest.split_once("::__archiveUrl=").map_or((rest, None), |(version, url)| (version, Some(url)));
                    Locked::npm(
                        name,
                        version,
                        archive.map(|it| percent_decode_str(it).decode_utf8_lossy()).as_deref(),
                        None,
                    )
                }
                _ => Locked::npm(
                    name,
                    entry["version"].as_str().unwrap_or_default(),
                    Some(&format!("from {reference}")),
                    None,
                ),
            };
            // The hash changes with the cache's format, so that is made part of it.
            let format = document["__metadata"]["cacheKey"].to_string().replace('"', "");
            let hash = entry["checksum"]
                .as_str()
                .map(|it| if it.contains('/') { it.to_owned() } else { format!("{format}/{it}") });
            found.push(Locked { private_hash: hash, ..locked? });
        }
    }
    Ok(found)
}
