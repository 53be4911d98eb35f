//! Decides the class of a file, and of each of its edits.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashSet;
use regex::bytes::Regex;
use shipdiff_analysis::{graph::Uses, record::dist_info_file, release::Release};
use shipdiff_archive::{File, Mode};
use shipdiff_diff::{Change, Edit, extension, is_binary};
use shipdiff_syntax::{
    language::{self, Language, is_document_name},
    module::{Detail, Dialect, Shape},
};

use super::{class::SetAside, data, inert, manifest};
use crate::{
    file::FileReview,
    kind::Kind,
    reading::{Grammar, Reading},
    redirects::Redirects,
    view::Section,
};

static RUNS_A_DOCSTRING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)\b(exec|eval|compile|system|popen|Popen|run|call|check_output|b\d\ddecode|docopt)\s*\([^\n]{0,200}(__doc__|getdoc)|\b(lex|yacc)\s*\(\s*module\s*=";
    Regex::new(pattern).expect("the pattern is valid")
});
/// An installer or a build tool acts on these.
const CONFIGURATION: [&str; 8] =
    ["package", "shrinkwrap", "config", "manifest", "babelrc", "swcrc", "importmap", "deno.json"];

pub(crate) struct Classifier<'a> {
    new: &'a Release<'a>,
    uses: &'a Uses<'a>,
    redirects: &'a Redirects<'a>,
    /// The old and the new paths of the changes that are tests, and that nothing leads to.
    tests: HashSet<&'a str>,
    runs_docstrings: OnceLock<bool>,
}

impl<'a> Classifier<'a> {
    pub fn new(
        old: &Release,
        new: &'a Release<'a>,
        changes: &[Change<'a>],
        uses: &'a Uses<'a>,
        redirects: &'a Redirects<'a>,
    ) -> Self {
        let kept = changes.iter().filter_map(|change| Some(change.new()?.path.as_str()));
        let dropped = changes
            .iter()
            .filter_map(|change| if change.new().is_some() { change.old_path() } else { Some(change.path()) });
        let mut tests = new.idle_tests_among(kept);
        tests.extend(old.idle_tests_among(dropped));
        Self { new, uses, redirects, tests, runs_docstrings: OnceLock::new() }
    }

    /// The class that the file is in whatever changed in it.
    pub fn of_file(&self, change: Change, review: &FileReview) -> Option<SetAside> {
        let file = change.file();
        let is_placed = file.mode == Mode::Link || file.installed_path.is_some();
        if is_placed || self.redirects.by(&file.path).is_some() {
            return None;
        }
        // What was code and is a document now has left the program.
        let class = self.class_of(change.path(), file, review.kind, change.new().is_none())?;
        let was = |path| Some(class) == self.class_by_name(path, review.kind);
        let is_valid = class != SetAside::Maps || review.view_errors.is_empty();
        (is_valid && change.old_path().is_none_or(was)).then_some(class)
    }

    fn class_by_name(&self, path: &str, kind: Kind) -> Option<SetAside> {
        if self.tests.contains(path) {
            Some(SetAside::Tests)
        } else if kind == Kind::SourceMap && path.ends_with(".map") {
            Some(SetAside::Maps)
        } else if language::is_declarations(path) || path.ends_with(".pyi") {
            Some(SetAside::Declarations)
        } else {
            (is_document(path) || is_picture(path)).then_some(SetAside::Documents)
        }
    }

    fn class_of(&self, path: &str, file: &File, kind: Kind, is_removed: bool) -> Option<SetAside> {
        let class = self.class_by_name(path, kind)?;
        if class == SetAside::Tests {
            return Some(class);
        }
        if self.uses.edge_to(path).is_some() || file.contents.starts_with(b"#!") {
            return None;
        }
        let is_confirmed = match class {
            _ if is_removed || file.contents.is_empty() => true,
            SetAside::Declarations if self.is_read_by_its_module(path) => false,
            SetAside::Declarations => self.shape_of(Dialect::of(file)?, file) == Some(Shape::Declarations),
            SetAside::Documents if is_picture(path) => infer::is_image(&file.contents),
            _ => !is_binary(path, &file.contents),
        };
        let is_code = || !matches!(self.new.facts.code(file), Ok(None));
        (is_confirmed && (class == SetAside::Declarations || is_removed || !is_code())).then_some(class)
    }

    /// Lazy loaders take a package's imports from its stub.
    fn is_read_by_its_module(&self, path: &str) -> bool {
        let module = path.strip_suffix(".pyi").and_then(|stem| self.new.files.file(&format!("{stem}.py")));
        module.is_some_and(|module| memchr::memmem::find(&module.contents, b"attach_stub").is_some())
    }

    fn shape_of(&self, dialect: Dialect, file: &File) -> Option<Shape> {
        Some(self.new.facts.code_in(dialect, file, Detail::default()).ok()??.module.shape)
    }

    /// The class of each edit of a file's own text, which also learns where its comments are.
    pub fn of_edits(&self, change: Change, section: &mut Section, reading: Option<&Reading>) -> Vec<Option<SetAside>> {
        let edits = section.edits_in_bytes();
        let mut classes = match reading {
            Some(reading) if reading.grammar == Grammar::Metadata => metadata_edits(section, reading, &edits),
            Some(_) if change.path() == "package.json" && change.old_path().is_none() => {
                let noise = manifest::noise_in_json(section, &edits, self.new);
                noise.into_iter().map(|is_noise| is_noise.then_some(SetAside::Manifest)).collect()
            }
            Some(reading) if reading.is_parsed() && reading.grammar != Grammar::Json => {
                let runs_docstrings = reading.grammar == Grammar::Python && self.runs_docstrings();
                let classes;
                (classes, section.comments) = inert::classes(section, reading, &edits, runs_docstrings);
                classes
            }
            _ => vec![None; edits.len()],
        };
        if self.is_data(change, reading) {
            // Comments are no values, and must not make a setting look like bulk.
            let open: Vec<_> = (0..edits.len()).filter(|index| classes[*index].is_none()).collect();
            let bulk =
                data::bulk_edits(section, reading, &open.iter().map(|index| edits[*index].clone()).collect::<Vec<_>>());
            for (index, is_bulk) in open.into_iter().zip(bulk) {
                classes[index] = is_bulk.then_some(SetAside::Data);
            }
        }
        classes
    }

    /// Whether both sides are JSON that no tool obeys, a table, or a module that is only a literal.
    fn is_data(&self, change: Change, reading: Option<&Reading>) -> bool {
        let (path, file) = (change.path(), change.file());
        let edge = self.uses.edge_to(path);
        match (Dialect::of(file), reading) {
            (Some(dialect), Some(_)) => {
                let is_literal = |file: &File| self.shape_of(dialect, file) == Some(Shape::Literal);
                is_literal(file) && change.old().is_none_or(is_literal)
            }
            (None, Some(reading)) => reading.grammar == Grammar::Json && is_data_name(path),
            (_, None) => {
                matches!(extension(path), "csv" | "tsv")
                    && edge.is_none_or(|edge| !edge.is_run())
                    && matches!(self.new.facts.code(file), Ok(None))
            }
        }
    }

    fn runs_docstrings(&self) -> bool {
        let runs =
            |file: &File| Language::of(&file.path) == Language::Python && RUNS_A_DOCSTRING.is_match(&file.contents);
        *self.runs_docstrings.get_or_init(|| self.new.files.files().iter().any(runs))
    }
}

/// The class of each edit of a section that shows a file within a compressed one, or none at all.
pub(crate) fn of_member_edits(section: &Section) -> Vec<Option<SetAside>> {
    let is_json = Language::of(&section.title) == Language::Json && is_data_name(&section.title);
    let Some(reading) = is_json.then(|| Reading::of_json(section)).flatten() else { return Vec::new() };
    let bulk = data::bulk_edits(section, Some(&reading), &section.edits_in_bytes());
    bulk.into_iter().map(|is_bulk| is_bulk.then_some(SetAside::Data)).collect()
}

/// After its headers, a package's metadata is its description.
fn metadata_edits(section: &Section, reading: &Reading, edits: &[Edit]) -> Vec<Option<SetAside>> {
    let [old_start, new_start] = [&reading.old, &reading.new].map(|tokens| tokens.description_start());
    let is_description = |edit: &Edit| edit.old.start >= old_start && edit.new.start >= new_start;
    let respelled = manifest::respelled_requirements(section, edits, [old_start, new_start]);
    let class = |(edit, is_respelled)| match is_description(edit) {
        true => Some(SetAside::Documents),
        false => bool::then_some(is_respelled, SetAside::Manifest),
    };
    edits.iter().zip(respelled).map(class).collect()
}

fn is_data_name(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    !CONFIGURATION.iter().any(|word| name.contains(word))
}

/// Any other is as likely a list or a template that a program finds by a name that it puts together.
fn is_document(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_known = || {
        is_document_name(&name.to_ascii_uppercase())
            || path.split('/').any(|folder| matches!(folder, "docs" | "doc" | ".github"))
            || name == "SOURCES.txt"
    };
    let is_metadata = name == "PKG-INFO" || dist_info_file(path) == Some("METADATA");
    match extension(path).to_ascii_lowercase().as_str() {
        "md" | "markdown" | "rst" | "adoc" => !path.contains('/') || is_known(),
        "txt" | "" => Language::of(path) == Language::Prose && is_known() && !is_metadata && name != "CMakeLists.txt",
        _ => false,
    }
}

fn is_picture(path: &str) -> bool {
    matches!(extension(path).to_ascii_lowercase().as_str(), "png" | "jpg" | "jpeg" | "gif" | "webp" | "avif" | "ico")
}
