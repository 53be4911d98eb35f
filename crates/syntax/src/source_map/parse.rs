use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    error::InvalidMap,
    json::{self, Object},
    map::{Part, Source, SourceMap},
    position::Position,
};

/// Real maps never nest index maps; the standard's tests do it once.
const MAX_NESTING: usize = 4;
/// How many times their own size the names of sources may take with `sourceRoot` before each.
const MAX_ROOT_GROWTH: usize = 32;

impl<'a> SourceMap<'a> {
    /// Reads a map and checks all of it. The error says what is invalid.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, InvalidMap> {
        let map = Self::parse_fields(bytes)?;
        map.check_mappings()?;
        Ok(map)
    }

    /// Reads a map without decoding its mappings.
    pub fn parse_fields(bytes: &'a [u8]) -> Result<Self, InvalidMap> {
        let mut text = str::from_utf8(bytes).map_err(|_| InvalidMap::NotUtf8)?.trim_start_matches('\u{feff}');
        let mut map = Self::default();
        if let Some((guard, rest)) = text.starts_with(")]}'").then(|| text.split_once('\n')).flatten() {
            map.fields.push(("(first line)".into(), guard));
            text = rest;
        }
        let object = serde_json::from_str(text).map_err(|error| InvalidMap::NotAnObject(brief(&error)))?;
        map.read(object, "", Position::default(), 0)?;
        Ok(map)
    }

    fn read(&mut self, mut object: Object<'a>, prefix: &str, offset: Position, depth: usize) -> Result<(), InvalidMap> {
        if typed::<f64>(object.take("version"), "version", "3")? != Some(3.0) {
            return Err(InvalidMap::WrongValue { field: "version", expected: "3" });
        }
        optional_string(&object, "file")?;
        match typed::<Vec<Object>>(object.take("sections"), "sections", "a list of objects")? {
            Some(_) if object.get("mappings").is_some() => return Err(InvalidMap::SectionsAndMappings),
            Some(_) if depth == MAX_NESTING => return Err(InvalidMap::TooDeep),
            Some(sections) => self.read_sections(sections, prefix, offset, depth)?,
            None => self.read_plain(&mut object, offset)?,
        }
        self.keep_fields(object, prefix);
        Ok(())
    }

    fn keep_fields(&mut self, object: Object<'a>, prefix: &str) {
        self.fields
            .extend(object.0.into_iter().map(|(key, value)| (format!("{prefix}{}", key.escape_debug()), value.get())));
    }

    fn read_sections(
        &mut self,
        sections: Vec<Object<'a>>,
        prefix: &str,
        base: Position,
        depth: usize,
    ) -> Result<(), InvalidMap> {
        let prefix = format!("{prefix}sections[].");
        let mut previous = None;
        for mut section in sections {
            let mut offset: Object = required(section.take("offset"), "offset", "an object")?;
            let line = required(offset.take("line"), "offset.line", "a whole number")?;
            let position =
                Position { line, column: required(offset.take("column"), "offset.column", "a whole number")? };
            if previous.replace(position).is_some_and(|it| it >= position) {
                return Err(InvalidMap::SectionsOutOfOrder);
            }
            let map = required(section.take("map"), "map", "an object")?;
            self.read(map, &format!("{prefix}map."), position.after(base), depth + 1)?;
            self.keep_fields(offset, &format!("{prefix}offset."));
            self.keep_fields(section, &prefix);
        }
        Ok(())
    }

    fn read_plain(&mut self, object: &mut Object<'a>, offset: Position) -> Result<(), InvalidMap> {
        const STRINGS_OR_NULL: &str = "a list of strings and nulls";
        let root = optional_string(object, "sourceRoot")?.filter(|it| !it.is_empty());
        let root = root.map_or_else(String::new, |it| if it.ends_with('/') { it } else { it + "/" });
        let mappings = object.take("mappings").filter(|it| json::is_string(it)).ok_or(InvalidMap::NoMappings)?;
        let sources: Vec<Option<&RawValue>> = required(object.take("sources"), "sources", STRINGS_OR_NULL)?;
        let contents: Vec<Option<&RawValue>> =
            typed(object.take("sourcesContent"), "sourcesContent", STRINGS_OR_NULL)?.unwrap_or_default();
        let names: Vec<&RawValue> = typed(object.take("names"), "names", "a list of strings")?.unwrap_or_default();
        if !sources.iter().chain(&contents).flatten().chain(&names).all(|it| json::is_string(it)) {
            return Err(InvalidMap::NotStrings);
        }
        // Each name is given the root, so a long root over many sources would multiply.
        let own_bytes: usize = sources.iter().map(|name| name.map_or(4, |name| name.get().len())).sum();
        if root.len().saturating_mul(sources.len().saturating_sub(1)) > MAX_ROOT_GROWTH * own_bytes {
            return Err(InvalidMap::RootTooLong);
        }

        let first = self.sources.len();
        // Contents past the end of `sources` belong to no name, and are kept so that they are seen.
        self.sources.extend((0..sources.len().max(contents.len())).map(|index| Source {
            name: sources.get(index).copied().flatten().and_then(json::string).map(|name| format!("{root}{name}")),
            content: contents.get(index).copied().flatten(),
            is_ignored: false,
        }));
        let ignored = object.take("ignoreList").or_else(|| object.take("x_google_ignoreList"));
        for index in typed::<Vec<usize>>(ignored, "ignoreList", "a list of indices")?.unwrap_or_default() {
            let source = self.sources[first..first + sources.len()].get_mut(index);
            source.ok_or(InvalidMap::IgnoresUnknownSource)?.is_ignored = true;
        }
        let quoted = mappings.get();
        let escaped = || json::string(mappings).unwrap_or_default().into();
        let mappings = if quoted.contains('\\') { escaped() } else { Cow::Borrowed(&quoted[1..quoted.len() - 1]) };
        let first_name = self.names.len();
        self.names.extend(names);
        let (sources, names) = (first..first + sources.len(), first_name..self.names.len());
        self.parts.push(Part { offset, mappings, sources, names });
        Ok(())
    }
}

/// A field's value. Absent and null are the same.
fn typed<'a, T: Deserialize<'a>>(
    value: Option<&'a RawValue>,
    field: &'static str,
    expected: &'static str,
) -> Result<Option<T>, InvalidMap> {
    value.map_or(Ok(None), |it| serde_json::from_str(it.get())).map_err(|_| InvalidMap::WrongValue { field, expected })
}

fn required<'a, T: Deserialize<'a>>(
    value: Option<&'a RawValue>,
    field: &'static str,
    expected: &'static str,
) -> Result<T, InvalidMap> {
    typed(value, field, expected)?.ok_or(InvalidMap::Missing { field })
}

fn optional_string(object: &Object, name: &'static str) -> Result<Option<String>, InvalidMap> {
    typed(object.get(name), name, "a string")
}

/// serde's messages quote the input, which may be megabytes.
fn brief(error: &serde_json::Error) -> String {
    error.to_string().chars().take(120).collect()
}
