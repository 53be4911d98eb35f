//! Cuts a large `package.json` down to what one specifier needs. The resolver goes through every key of `exports` or
//! `imports` for each specifier, which is quadratic for a package that has thousands of both.

use foldhash::HashMap;
use serde_json::{Map, Value};

const PLAIN_FIELDS: [&str; 6] = ["name", "type", "main", "module", "types", "typings"];
/// No path is longer, so a field that is cannot lead anywhere.
const MAX_FIELD_BYTES: usize = 4096;

pub(super) struct LargeManifest {
    plain: Map<String, Value>,
    exports: Option<Subpaths>,
    imports: Option<Subpaths>,
}

impl LargeManifest {
    pub fn new(manifest: &Value) -> Self {
        let field = |name: &str| {
            let text = manifest[name].as_str().filter(|text| text.len() <= MAX_FIELD_BYTES)?;
            Some((name.to_owned(), text.into()))
        };
        let exports = match &manifest["exports"] {
            Value::Null => None,
            Value::Object(map) if map.keys().any(|key| key.starts_with('.')) => Some(Subpaths::new(map)),
            main => Some(Subpaths::new(&Map::from_iter([(".".to_owned(), main.clone())]))),
        };
        let plain = PLAIN_FIELDS.into_iter().filter_map(field).collect();
        Self { plain, exports, imports: manifest["imports"].as_object().map(Subpaths::new) }
    }

    /// The manifest with only the keys that `specifier` can match.
    pub fn narrowed_to(&self, specifier: &str) -> Value {
        let mut manifest = self.plain.clone();
        let name_parts = if specifier.starts_with('@') { 2 } else { 1 };
        let subpath =
            specifier.splitn(name_parts + 1, '/').nth(name_parts).map_or(".".into(), |rest| format!("./{rest}"));
        if let Some(exports) = &self.exports {
            manifest.insert("exports".into(), exports.matching(&subpath).into());
        }
        if let Some(imports) = &self.imports {
            manifest.insert("imports".into(), imports.matching(specifier).into());
        }
        manifest.into()
    }
}

#[derive(Default)]
struct Subpaths {
    exact: HashMap<String, Value>,
    /// By what precedes the `*`, and then by what follows it.
    patterns: HashMap<String, HashMap<String, Value>>,
}

impl Subpaths {
    fn new(map: &Map<String, Value>) -> Self {
        let mut subpaths = Self::default();
        for (key, target) in map {
            match key.split_once('*') {
                Some((start, end)) => {
                    subpaths.patterns.entry(start.into()).or_default().insert(end.into(), target.clone())
                }
                None => subpaths.exact.insert(key.clone(), target.clone()),
            };
        }
        subpaths
    }

    /// An exact key wins, then the pattern with the longest start, and then the longest of those.
    fn matching(&self, subpath: &str) -> Map<String, Value> {
        if let Some(target) = self.exact.get(subpath) {
            return Map::from_iter([(subpath.to_owned(), target.clone())]);
        }
        let with_start = |(star, _): (usize, char)| {
            let (start, rest) = subpath.split_at(star);
            let by_end = self.patterns.get(start)?;
            let mut ends = rest.char_indices().skip(1).map(|(at, _)| &rest[at..]).chain([""]);
            ends.find_map(|end| Some((format!("{start}*{end}"), by_end.get(end)?.clone())))
        };
        subpath.char_indices().rev().find_map(with_start).into_iter().collect()
    }
}
