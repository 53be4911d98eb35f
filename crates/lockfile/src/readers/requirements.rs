//! `requirements.txt`, and the files that it includes.

use std::collections::BTreeMap;

use shipdiff_model::{Checksum, Ecosystem, PackageId, python::Requirement};

use super::{
    pip_syntax::{self, Kind, Line, PipOption},
    python_source,
};
use crate::{
    FileText, Locked, MAX_BYTES, ReadError, Source, decode,
    entry::shared,
    folder::{Place, names_archive},
    read_file,
    source::without_credentials,
    text::parameter,
    tree::{Project, fingerprint, folder_of, join, resolve},
};

const MAX_INCLUDES: usize = 256;
const MAX_INCLUDE_DEPTH: usize = 16;
const ADDRESS: &str = "(an address)";

/// The entries, and the files that it includes. `path` is the file's place in the project's tree.
pub fn parse(bytes: &[u8], text: &str, path: &str, project: Project) -> Result<(Vec<Locked>, Vec<FileText>), String> {
    let mut reader = Reader {
        project,
        included: Vec::new(),
        included_files: 0,
        included_bytes: 0,
        found: Vec::new(),
        ranges: Vec::new(),
        is_in_constraints: false,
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
    project: Project<'a>,
    included: Vec<FileText>,
    included_files: usize,
    included_bytes: usize,
    found: Vec<Locked>,
    /// Requirements that allow several versions. A pin elsewhere, as in a constraints file, settles them.
    ranges: Vec<Locked>,
    /// Whether the file in hand was named by `-c`, so that its lines install nothing by themselves.
    is_in_constraints: bool,
    index: Option<String>,
    extra_indexes: Vec<String>,
}

impl Reader<'_> {
    /// The error is the line that shows this to be no requirements file.
    fn read_file(&mut self, bytes: &[u8], text: &str, path: &str, depth: usize) -> Result<(), Line> {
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

    fn read_options(&mut self, mut options: Vec<PipOption>, path: &str, depth: usize) {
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
                Kind::Editable => {
                    let entry = self.unpublished(None, &option.value, &option.to_string(), Place::Below);
                    self.found.push(Locked { marker: Some(String::new()), ..entry });
                }
                Kind::FindLinks => self.report(option.definition.name, Source::Elsewhere(option.to_string())),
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

    fn include(&mut self, option: &PipOption, including: &str, depth: usize) {
        let name = option.definition.name;
        let was_in_constraints = std::mem::replace(&mut self.is_in_constraints, name == "--constraint");
        let path = join(folder_of(including), &option.value);
        let mut identity = option.to_string();
        let outcome = self.read_included(&path, depth + 1, &mut identity);
        self.is_in_constraints = was_in_constraints;
        let source = match outcome {
            Ok(()) => return,
            Err(cause @ ReadError::Outside) => Source::Unreviewable(format!("{option}: {cause}")),
            Err(cause) => Source::Unread(format!("{option}: {cause}")),
        };
        self.found.push(Locked::unversioned(Ecosystem::Pypi, name, source).identified_by(&identity));
    }

    /// Adds to `identity` what the file holds, as far as that can be had.
    fn read_included(&mut self, path: &str, depth: usize, identity: &mut String) -> Result<(), ReadError> {
        self.included_files += 1;
        if depth > MAX_INCLUDE_DEPTH || self.included_files > MAX_INCLUDES || self.included_bytes > MAX_BYTES {
            return Err(ReadError::Unreadable("the files include each other, or are too many or too large".into()));
        }
        let bytes = read_file(self.project.tree, path)?;
        identity.push_str(&fingerprint(self.project.tree, path, &bytes));
        self.included_bytes += bytes.len();
        let text = decode(&bytes).map_err(|cause| ReadError::Unreadable(cause.to_string()))?;
        // The line is not quoted, because any file of the project can be named, also one with secrets.
        let outcome = self.read_file(&bytes, &text, path, depth);
        self.included.push(FileText { path: resolve(self.project.tree, path)?, text });
        outcome.map_err(|line| ReadError::Unreadable(format!("its line {} is not a requirement", line.number)))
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
        let named = |name: &str, source| Locked::unversioned(Ecosystem::Pypi, name, source);
        let (before_marker, mut marker) = spec.split_once(';').unwrap_or((spec, ""));
        let parsed = Requirement::parse(spec);
        let mut is_range = false;
        let mut entry = match &parsed {
            Ok(requirement) if let Some(url) = requirement.url() => {
                marker = requirement.marker;
                self.unpublished(Some(&requirement.name), url, url, Place::OwnFolder)
            }
            // pip looks for a path before it reads a name and a version. In a URL, only `; ` starts a marker.
            _ if is_address(without_extras(before_marker.trim_end())) => {
                let place;
                (place, marker) = spec.split_once(if spec.contains("://") { "; " } else { ";" }).unwrap_or((spec, ""));
                self.unpublished(None, place.trim_end(), place.trim_end(), Place::OwnFolder)
            }
            _ if spec.contains("${") => named("(a variable)", Source::Unreviewable(spec.to_owned())),
            Ok(requirement) => match requirement.pinned_version() {
                Some(version) => named(&requirement.name, Source::Registry(None)).at(version),
                None => {
                    is_range = true;
                    named(&requirement.name, Source::Unreviewable(requirement.name.clone() + &requirement.range()))
                }
            },
            Err(_) => return false,
        };
        if !checksums.is_empty() {
            entry.checksums = checksums;
        }
        entry.marker = Some(marker.trim().to_owned());
        entry.is_constraint = self.is_in_constraints;
        entry.extras = parsed.map(|requirement| requirement.extras()).unwrap_or_default();
        if is_range { &mut self.ranges } else { &mut self.found }.push(entry);
        true
    }

    /// The entry for a URL or a path. A path is the project's own if it is at least `least`.
    fn unpublished(&self, name: Option<&str>, place: &str, shown: &str, least: Place) -> Locked {
        let egg = place.split_once('#').and_then(|(_, parameters)| parameter(parameters, "egg"));
        let name = name.or(egg.as_deref().map(without_extras)).unwrap_or(ADDRESS);
        if self.is_own_folder(place, least) {
            return Locked::folder(Ecosystem::Pypi, name, ".");
        }
        match python_source::of_pip(place) {
            Some((origin, checksum)) => {
                let entry = Locked::unversioned(Ecosystem::Pypi, name, origin.source).within(&origin.subdirectory);
                Locked { checksums: Vec::from_iter(checksum), ..entry }
            }
            None => Locked::unversioned(Ecosystem::Pypi, name, Source::Elsewhere(shown.to_owned())),
        }
    }

    /// pip takes a path from the folder that it is run in, which is usually the file's own or the project's root.
    fn is_own_folder(&self, place: &str, least: Place) -> bool {
        let path = place.strip_prefix("file:").unwrap_or(place);
        if path.contains(['$', '@', '%', '~']) {
            return false;
        }
        let from_root = Project { folder: "", ..self.project };
        let starts = if path.starts_with("..") { vec![self.project] } else { vec![self.project, from_root] };
        let places: Vec<_> = starts.iter().map(|start| start.place_of(without_extras(path))).collect();
        !places.contains(&Place::Foreign) && places.iter().any(|place| *place >= least)
    }

    fn finish(mut self) -> (Vec<Locked>, Vec<FileText>) {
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
        self.settle_ranges();
        (self.found, self.included)
    }

    /// A pin that holds on every machine settles the ranges of its package, and is then asked for wherever they are.
    fn settle_ranges(&mut self) {
        let mut pins: BTreeMap<PackageId, usize> = BTreeMap::new();
        for (index, entry) in self.found.iter().enumerate() {
            if entry.source.is_registry() && entry.marker.as_deref() == Some("") {
                pins.insert(entry.package.clone(), index);
            }
        }
        let mut markers: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        for range in std::mem::take(&mut self.ranges) {
            match pins.get(&range.package) {
                Some(index) if range.checksums.is_empty() => {
                    self.found[*index].extras.extend(range.extras);
                    if !range.is_constraint {
                        markers.entry(*index).or_default().extend(range.marker);
                    }
                }
                _ => self.found.push(range),
            }
        }
        for (index, markers) in
            markers.into_iter().filter(|(index, _)| self.found[*index].is_constraint).collect::<Vec<_>>()
        {
            let alternatives: Vec<_> = markers.iter().map(|marker| format!("({marker})")).collect();
            let marker = if markers.contains(&String::new()) { String::new() } else { alternatives.join(" or ") };
            self.found.push(Locked { marker: Some(marker), is_constraint: false, ..self.found[index].clone() });
        }
    }
}

/// Whether it is a URL or a path, which pip takes without a name.
fn is_address(text: &str) -> bool {
    let first_word = text.split(' ').next().unwrap_or_default();
    let is_path = first_word.contains(['/', '\\']) || names_archive(text) || text.starts_with("file:");
    text.starts_with('.') || is_path && (first_word == text || names_archive(text))
}

/// pip normalises a path first, and then takes only a last `[…]` for extras.
fn without_extras(text: &str) -> &str {
    match text.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((path, extras)) if !extras.contains(['/', '\\', ']']) => path.trim_end(),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{Files, entries, rows, update};

    #[test]
    fn reads_pins_ranges_commits_and_archives() {
        let text = "A[x] == 1.0 ; os_name == 'nt' \\\n --hash=sha256:ab\nB_b >= 1, < 2\napp @ file:.\n-e .\n\
        c @ git+https://example.com/c.git@COMMIT#subdirectory=s\n-e git+ssh://git@example.com/d@COMMIT#egg=d\n\
        e @ https://example.com/e.zip#sha256=ab\nf @ git+https://example.com/f.git@main\n";
        let expected = [
            "a 1.0 from the registry sha256:ab ; os_name == 'nt'",
            "b-b from b-b<2,>=1",
            "c from git example.com/c#COMMIT folder s",
            "d from git example.com/d#COMMIT",
            "e from https://example.com/e.zip sha256:ab",
            "f from git+https://example.com/f.git@main",
        ];
        assert_eq!(entries(text), expected);
    }

    #[test]
    fn a_path_is_the_projects_only_if_it_is_a_folder_there() {
        let project = |line: &str| {
            Files::new(&[("app/requirements.txt", line), ("lib/setup.py", ""), ("out", "-> ../x"), ("app/blob", "")])
        };
        for line in ["../lib", "lib @ file:../lib", "./lib[x]", "-e ../lib"] {
            assert_eq!(rows(&update(&project(""), &project(line)).changes), [""; 0], "{line}");
        }
        for line in ["../none", "./none", "-e ./out", "-e ../out/x", "./blob", "-e ../../lib"] {
            assert_eq!(update(&project(""), &project(line)).changes.len(), 1, "{line}");
        }
    }

    #[test]
    fn an_included_file_that_cannot_be_read_is_known_by_its_bytes() {
        let pins = |text: &str| {
            let project = Files::new(&[("requirements.txt", "-r more"), ("more", text)]);
            update(&Files::new(&[("a", "")]), &project).changes[0].to.as_ref().unwrap().pins()
        };
        assert_ne!(pins("? ?\na==1"), pins("? ?\na==2"));
    }

    #[test]
    fn an_archive_of_the_project_is_known_by_its_bytes() {
        let project = |bytes: &str| Files::new(&[("requirements.txt", "a @ ./a.whl"), ("a.whl", bytes)]);
        assert_eq!(rows(&update(&project("one"), &project("two")).changes), ["a  →  changed"]);
    }
}
