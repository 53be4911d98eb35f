//! `Pipfile.lock`.

use std::collections::HashMap;

use serde_json::Value;
use shipdiff_model::{Checksum, Ecosystem, python::Requirement};

use super::python_source::{Origin, of_own_fields};
use crate::{
    Locked, Source,
    entry::shared,
    value::{fields, items, table, unknown_field},
};

const FIELDS: &str = "version hashes index markers extras editable path file git hg svn bzr ref subdirectory";

pub fn is_lock(json: &Value) -> bool {
    ["pipfile-spec", "sources", "requires"].iter().any(|key| json["_meta"].get(key).is_some())
}

pub fn parse(json: &Value) -> Result<Vec<Locked>, String> {
    let indexes = Indexes::of(json);
    let mut found = Vec::new();
    // Every other section is a category of packages: `default`, `develop`, or one that the project names.
    for (category, _) in fields(json).filter(|(key, _)| *key != "_meta") {
        for (name, entry) in fields(table(json, category)?) {
            found.push(locked(name, entry, &indexes)?);
        }
    }
    Ok(found)
}

struct Indexes<'a> {
    by_name: HashMap<&'a str, String>,
    /// For an entry that names none.
    all: Option<String>,
}

impl<'a> Indexes<'a> {
    fn of(json: &'a Value) -> Self {
        let (mut by_name, mut all) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for source in items(&json["_meta"]["sources"]) {
            let url = source["url"].as_str().unwrap_or_default();
            by_name.entry(source["name"].as_str().unwrap_or_default()).or_default().push(url);
            all.push(url);
        }
        Self {
            by_name: by_name.into_iter().map(|(name, urls)| (name, shared(&urls.join(" ")))).collect(),
            all: (!all.is_empty()).then(|| shared(&all.join(" "))),
        }
    }

    fn address(&self, entry: &Value) -> Option<String> {
        match entry["index"].as_str() {
            Some(url) if url.contains("://") => Some(url.to_owned()),
            name => name.and_then(|name| self.by_name.get(name)).or(self.all.as_ref()).cloned(),
        }
    }
}

fn locked(name: &str, entry: &Value, indexes: &Indexes) -> Result<Locked, String> {
    if let Some(field) = unknown_field(entry, FIELDS) {
        return Ok(Locked::with_unknown_field(Ecosystem::Pypi, name, field, entry));
    }
    let hashes = items(&entry["hashes"]).map(|hash| Checksum::from_prefixed(hash.as_str()?));
    // pipenv writes these fields into a requirements file for pip, where more than a marker could follow.
    let has_options = |text: &str| text.contains(char::is_control) || text.contains(" -") || !text.is_ascii();
    let mut texts = items(&entry["extras"]).chain([&entry["markers"]]).filter_map(Value::as_str);
    let Some(checksums) = hashes.collect::<Option<Vec<_>>>().filter(|_| !texts.any(has_options)) else {
        return Ok(Locked::unknown(Ecosystem::Pypi, name, "an entry with an unknown hash or marker", entry));
    };
    let spec = format!("{name}{}", entry["version"].as_str().or(entry.as_str()).unwrap_or_default());
    let version = Requirement::parse(&spec).ok().and_then(|requirement| requirement.pinned_version());
    let Origin { source, subdirectory } = of_own_fields(entry);
    let source = match source {
        Source::Registry(_) if version.is_some() && !has_options(&spec) => Source::Registry(indexes.address(entry)),
        Source::Registry(_) => Source::Unreviewable(spec.clone()),
        other => other,
    };
    let locked = Locked::new(Ecosystem::Pypi, name, version.unwrap_or_default(), source)?.within(&subdirectory);
    Ok(Locked { checksums, marker: Some(entry["markers"].as_str().unwrap_or_default().to_owned()), ..locked })
}

#[cfg(test)]
mod tests {
    use crate::testing::entries;

    #[test]
    fn reads_every_category() {
        let lock = r#"{"_meta": {"sources": [{"name": "own", "url": "https://example.com/simple"}]},
        "default": {"A_a": {"version": "==1.0", "hashes": ["sha256:ab"], "index": "own", "markers": "os_name == 'nt'"}, "me": {"path": "."}},
        "tools": {"b": {"git": "https://example.com/b.git", "ref": "COMMIT"}, "c": {"version": "==1", "markers": "x --pre"}}}"#;
        let expected = [
            "a-a 1.0 from https://example.com/simple sha256:ab ; os_name == 'nt'",
            "b from git example.com/b#COMMIT",
            "c from an entry with an unknown hash or marker",
        ];
        assert_eq!(entries(lock), expected);
    }
}
