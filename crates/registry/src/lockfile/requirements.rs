//! `requirements.txt`, and the files that it includes.

use std::{collections::BTreeMap, path::Path};

use shipdiff_archive::Ecosystem;
use shipdiff_model::python::Requirement;

use super::{
    Locked, Lockfile, MAX_BYTES, Source, decode,
    entry::{is_archive, shared, without_credentials},
    folder::is_own_folder,
    pip_syntax::{self, Kind, Line, PipOption},
    terms::{ReleaseKey, Term, Terms},
};
use crate::{Checksum, PackageId};

const MAX_INCLUDES: usize = 256;
const MAX_INCLUDE_DEPTH: usize = 16;
const ADDRESS: &str = "(an address)";

/// Reads an included file. It is given the including file's folder joined with the name, which may hold `..`.
pub type Includes<'a> = &'a dyn Fn(&Path) -> Result<Vec<u8>, IncludeError>;

#[derive(Debug, thiserror::Error)]
pub enum IncludeError {
    #[error("it is outside the project")]
    Outside,
    #[error("{0}")]
    Unreadable(String),
}

pub(super) fn parse(bytes: &[u8], text: &str, path: &Path, includes: Includes) -> Result<Lockfile, String> {
    let mut reader = Reader {
        includes,
        included_files: 0,
        included_bytes: 0,
        found: Vec::new(),
        ranges: Vec::new(),
        pinned: BTreeMap::new(),
        is_in_constraints: false,
        wanted: Vec::new(),
        terms: Terms::default(),
        index: None,
        extra_indexes: Vec::new(),
    };
    reader.read_file(bytes, text, path, 0).map_err(|Line { number, text }| {
        let text = without_credentials(&text);
        format!("it is in no known lockfile format, and line {number} is not a requirement: `{text:.60}`")
    })?;
    Ok(reader.finish())
}

struct Reader<'a> {
    includes: Includes<'a>,
    included_files: usize,
    included_bytes: usize,
    found: Vec<Locked>,
    /// Requirements that allow several versions. A pin elsewhere, as in a constraints file, settles them.
    ranges: Vec<Locked>,
    /// The packages that are pinned on every platform.
    pinned: BTreeMap<PackageId, ReleaseKey>,
    /// Whether the file in hand was named by `-c`, so that its lines install nothing by themselves.
    is_in_constraints: bool,
    /// What the ranges ask for, which holds for the pin that settles them.
    wanted: Vec<(PackageId, Term)>,
    terms: Terms,
    index: Option<String>,
    extra_indexes: Vec<String>,
}

impl Reader<'_> {
    /// The error is the line that shows this to be no requirements file.
    fn read_file(&mut self, bytes: &[u8], text: &str, path: &Path, depth: usize) -> Result<(), Line> {
        // pip looks for the declaration before it decodes, when a lone CR ends no line.
        let codec = pip_syntax::foreign_codec(&String::from_utf8_lossy(bytes));
        if let Some(codec) = codec.or_else(|| pip_syntax::foreign_codec(text)) {
            let what = format!("a file that pip decodes as {codec}");
            self.found.push(Locked::unknown(Ecosystem::Pypi, "(an encoding)", &what, &text));
        }
        for line in pip_syntax::lines(text) {
            let (spec, options) = line.split();
            let is_yaml = line.text.starts_with("- ") || line.text.starts_with("---");
            let is_understood = match pip_syntax::options(options) {
                _ if is_yaml => false,
                Some(options) if spec.is_empty() => {
                    self.read_options(options, path, depth);
                    true
                }
                Some(options) => self.read_requirement(spec, &options),
                None => {
                    self.report("(an option)", Source::Unreviewable(line.text.clone()));
                    spec.is_empty() || self.read_requirement(spec, &[])
                }
            };
            if !is_understood {
                return Err(line);
            }
        }
        Ok(())
    }

    fn report(&mut self, name: &str, source: Source) {
        self.found.push(Locked::unversioned(Ecosystem::Pypi, name, source));
    }

    fn report_option(&mut self, option: &PipOption) {
        self.report(option.definition.name, Source::Unreviewable(option.to_string()));
    }

    fn read_options(&mut self, mut options: Vec<PipOption>, path: &Path, depth: usize) {
        // pip acts on one `-e`, `-r` or `-c` and ignores the rest of its line, which other installers may not.
        let stands_alone = |option: &PipOption| matches!(option.definition.kind, Kind::Include | Kind::Editable);
        if options.len() > 1 && options.iter().any(stands_alone) {
            let line: Vec<_> = options.iter().map(PipOption::to_string).collect();
            self.report("(an option)", Source::Unreviewable(line.join(" ")));
            options.retain(stands_alone);
        }
        // Within a line, the extra indexes come after the main one.
        options.sort_by_key(|option| option.definition.kind != Kind::Index);
        for option in options {
            match option.definition.kind {
                Kind::Index if !option.value.is_empty() => self.set_index(option.value),
                Kind::ExtraIndex => self.extra_indexes.push(option.value),
                Kind::Include => self.include(&option, path, depth),
                Kind::Editable if is_own_editable(&option.value) => {}
                Kind::Editable | Kind::FindLinks => {
                    self.report(option.definition.name, Source::Elsewhere(option.to_string()));
                }
                // A variable is expanded before the line is split, so it can hold further options.
                Kind::Harmless if !option.value.contains("${") => {}
                Kind::Harmless | Kind::Index | Kind::Hash | Kind::Other => self.report_option(&option),
            }
        }
    }

    /// pip forgets the extra indexes before it, and uv does not.
    fn set_index(&mut self, url: String) {
        for extra in std::mem::take(&mut self.extra_indexes) {
            let entry = Locked::unversioned(Ecosystem::Pypi, "--extra-index-url", Source::Index(extra));
            self.found.push(entry.identified_by(&"before --index-url"));
        }
        self.index = Some(url);
    }

    fn include(&mut self, option: &PipOption, including: &Path, depth: usize) {
        let name = option.definition.name;
        let was_in_constraints = std::mem::replace(&mut self.is_in_constraints, name == "--constraint");
        let outcome = self.read_included(&option.value, including, depth + 1);
        self.is_in_constraints = was_in_constraints;
        match outcome {
            Ok(()) => {}
            Err(cause @ IncludeError::Outside) => self.report(name, Source::Unreviewable(format!("{option}: {cause}"))),
            Err(cause) => self.report(name, Source::Unread(format!("{option}: {cause}"))),
        }
    }

    fn read_included(&mut self, target: &str, including: &Path, depth: usize) -> Result<(), IncludeError> {
        if target.contains(':') || target.contains("${") || Path::new(target).has_root() {
            return Err(IncludeError::Outside);
        }
        self.included_files += 1;
        if depth > MAX_INCLUDE_DEPTH || self.included_files > MAX_INCLUDES || self.included_bytes > MAX_BYTES {
            return Err(IncludeError::Unreadable("the files include each other, or are too many or too large".into()));
        }
        let path = including.parent().unwrap_or(Path::new("")).join(target);
        let bytes = (self.includes)(&path)?;
        self.included_bytes += bytes.len();
        let text = decode(&bytes).map_err(IncludeError::Unreadable)?;
        // The line is not quoted, because any file of the project can be named, also one with secrets.
        self.read_file(&bytes, &text, &path, depth)
            .map_err(|line| IncludeError::Unreadable(format!("its line {} is not a requirement", line.number)))
    }

    /// Whether pip could take `spec` at all.
    fn read_requirement(&mut self, spec: &str, options: &[PipOption]) -> bool {
        let mut checksums = Vec::new();
        for option in options {
            match (option.definition.kind, Checksum::from_prefixed(&option.value)) {
                (Kind::Hash, Some(hash)) => checksums.push(hash),
                _ => self.report("(an option)", Source::Unreviewable(format!("{} {option}", shared(spec)))),
            }
        }
        let entry = |name: &str, source| Locked { checksums, ..Locked::unversioned(Ecosystem::Pypi, name, source) };
        let without_marker = spec.split(';').next().unwrap_or_default().trim_end();
        let path = without_extras(without_marker);
        let marker = spec.split_once(';').map_or("", |(_, marker)| marker);
        let required = (!self.is_in_constraints).then(|| Term::Required(normalized_marker(marker)));
        match Requirement::parse(spec) {
            Ok(requirement) if requirement.is_url() => {
                self.found.push(entry(&requirement.name, Source::Elsewhere(spec.to_owned())));
            }
            // pip looks for a path before it reads a name and a version.
            _ if is_address(path) => {
                if !matches!(path, "." | "./") {
                    self.found.push(entry(ADDRESS, Source::Elsewhere(spec.to_owned())));
                }
            }
            _ if spec.contains("${") => self.found.push(entry("(a variable)", Source::Unreviewable(spec.to_owned()))),
            Ok(requirement) => match requirement.pinned_version() {
                Some(version) => {
                    let pin =
                        Locked { version: version.to_owned(), ..entry(&requirement.name, Source::Registry(None)) };
                    self.pinned.extend((without_marker == spec).then(|| (pin.package.clone(), ReleaseKey::of(&pin))));
                    self.terms.add(ReleaseKey::of(&pin), required);
                    self.found.push(pin);
                }
                None => {
                    let range = entry(&requirement.name, Source::Unreviewable(spec.to_owned()));
                    self.wanted.extend(required.map(|term| (range.package.clone(), term)));
                    self.ranges.push(range);
                }
            },
            Err(_) => return false,
        }
        true
    }

    fn finish(mut self) -> Lockfile {
        let index = self.index.as_deref().map(shared);
        for entry in self.found.iter_mut().filter(|entry| entry.source == Source::Registry(None)) {
            entry.source = Source::Registry(index.clone());
        }
        if let Some(url) = self.index.take() {
            self.report("--index-url", Source::Index(url));
        }
        for url in std::mem::take(&mut self.extra_indexes) {
            self.report("--extra-index-url", Source::Index(url));
        }
        self.ranges.retain(|range| !self.pinned.contains_key(&range.package) || !range.checksums.is_empty());
        self.found.append(&mut self.ranges);
        for (package, term) in self.wanted {
            if let Some(release) = self.pinned.get(&package) {
                self.terms.add(release.clone(), [term]);
            }
        }
        let ecosystem = (!self.found.is_empty()).then_some(Ecosystem::Pypi);
        Lockfile { entries: self.found, ecosystem, terms: Some(self.terms) }
    }
}

/// Whether it is a URL or a path, which pip takes without a name.
fn is_address(text: &str) -> bool {
    let first_word = text.split(' ').next().unwrap_or_default();
    let is_path = first_word.contains(['/', '\\']) || is_archive(text) || text.starts_with("file:");
    text.starts_with('.') || is_path && (first_word == text || is_archive(text))
}

/// Whether `-e` names a folder in the project, as it does for the members of a workspace.
fn is_own_editable(value: &str) -> bool {
    let path = value.strip_prefix("file:").unwrap_or(value);
    !path.contains(['$', '@', '%', '~']) && is_own_folder(path) && is_own_folder(without_extras(path))
}

/// pip normalises a path first, and then takes only a last `[…]` for extras.
fn without_extras(text: &str) -> &str {
    match text.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((path, extras)) if !extras.contains(['/', '\\', ']']) => path.trim_end(),
        _ => text,
    }
}

/// Tools differ in their quotes, and in the blanks outside of them.
fn normalized_marker(marker: &str) -> String {
    if marker.contains('"') && marker.contains('\'') {
        return marker.trim().to_owned();
    }
    let parts = marker.split(['"', '\'']).enumerate();
    let parts = parts.map(|(index, part)| if index % 2 == 0 { part.replace([' ', '\t'], "") } else { part.to_owned() });
    parts.collect::<Vec<_>>().join("'")
}
