//! What one file leads to.

use std::sync::{Arc, LazyLock};

use encoding_rs::UTF_8;
use regex::bytes::Regex;
use shipdiff_archive::{File, Mode};
use shipdiff_diff::extension;
use shipdiff_syntax::{
    module::{Dialect, Loader},
    paths::file_name,
};

use super::{
    in_code::references_in_code,
    reference::{FileNames, OWN_PATH, Reference, References, UNKNOWN_START},
};
use crate::{
    facts::classify::starts_as_json,
    manifest::{entry_points::entry_points, npm::parse_json, scripts::commands_of_installation},
    release::Release,
    resolve::way::Way,
    words::Use,
};

/// Code without one of these means to put a name together and use it, spells every name that it has.
pub static MAY_REACH_FILES: LazyLock<Regex> = LazyLock::new(|| {
    let means = [
        r#"\.d(\.[cm]?ts)?["'`]"#,
        r"readFile|readTextFile|createReadStream|openSync|__filename|import\.meta|createRequire|child_process",
        r#"(require|import)\s*\(\s*([^'"\s)]|'[^'\\\n]*(\\|'\s*[^\s)])|"[^"\\\n]*(\\|"\s*[^\s)]))"#,
        r"\bopen(_text|_binary)?\s*\(|read_text|read_b|get_data|resource_string|__file__|run_path|SourceFileLoader|spec_from_file|subprocess",
        r"system\s*\(|popen|os\.(system|exec|spawn|startfile)|posix_spawn|pty\.spawn|pexpect|execfile|load_source",
        r"from\s+os\s+import[\s(]+([\w\s]+,\s*)*(system|exec|spawn)|execa|shelljs|cross-spawn|Bun\.spawn|Deno\.Command",
        r#"require\s*\(\s*['"][^'"\n]*\.[cm]?tsx?['"]"#,
    ];
    Regex::new(&format!("(?-u){}", means.join("|"))).expect("the pattern is valid")
});

/// We have no parser for these, so any word in one that is a file's name counts.
const SHELL_EXTENSIONS: [&str; 11] = ["sh", "bash", "zsh", "bat", "cmd", "ps1", "gyp", "gypi", "mk", "html", "htm"];

/// The names that one file holds.
pub struct Source<'a> {
    pub file: &'a File,
    /// Whose rules its imports follow.
    pub loader: Loader,
    /// Whether a parser found the names. Otherwise they are mere words.
    pub is_parsed: bool,
    /// In order.
    pub references: Arc<[Reference]>,
}

/// Where a name leads.
pub enum Lead<'a> {
    /// A loader resolves it to these.
    Certain(Vec<&'a File>),
    /// It may mean any file whose path ends so.
    Path(String),
    /// Only the end of the file's own name is known.
    Ending(String),
    /// It is another package's.
    Outside,
}

impl<'a> Source<'a> {
    /// A file that has no parser, or that a shell is given.
    pub fn of_words(file: &'a File) -> Self {
        let mut references = References::default();
        references.add_words(&UTF_8.decode_without_bom_handling(&file.contents).0);
        Self::unparsed(file, references)
    }

    fn unparsed(file: &'a File, references: References) -> Self {
        Self { file, loader: Loader::Node, is_parsed: false, references: references.finish().into() }
    }
}

impl<'a> Release<'a> {
    /// `None` if the file is only data or prose.
    pub fn source(&self, file: &'a File) -> Option<Source<'a>> {
        let (name, mut references) = (file_name(&file.path), References::default());
        if file.mode == Mode::Link {
            // Whatever is done with the link is done with its target.
            references.add(&String::from_utf8_lossy(&file.contents), Use::Reads);
            return Some(Source::unparsed(file, references));
        }
        if name == "package.json" {
            let json = parse_json(&file.contents).ok()?;
            entry_points(&json).iter().for_each(|specifier| references.add(specifier, Use::Imports));
            commands_of_installation(&json).into_iter().for_each(|command| references.add_words(command));
            return Some(Source::unparsed(file, references));
        }
        let may_be_code = || Dialect::of(file).is_some() || !matches!(self.facts.code(file), Ok(None));
        if !is_read_as_words(file) && !may_be_code() {
            return None;
        }
        let FileNames { parsed_for, references } =
            self.facts.file_names.get(self.facts.key_of(file), || self.find_names(file))?;
        Some(Source { file, loader: parsed_for.unwrap_or(Loader::Node), is_parsed: parsed_for.is_some(), references })
    }

    fn find_names(&self, file: &'a File) -> Option<FileNames> {
        let as_words = || Some(FileNames { parsed_for: None, references: Source::of_words(file).references });
        if is_read_as_words(file) {
            return as_words();
        }
        let Ok(code) = self.facts.code(file) else { return as_words() };
        let code = code?;
        let module = self.modules.id(&file.path, code.dialect.loader())?;
        let found = self.facts.guarded(&code.text, || references_in_code(&self.modules, module));
        Some(FileNames { parsed_for: Some(module.loader), references: found.unwrap_or_default().into() })
    }

    /// Whether the text has a sign of reading or starting files, or of loading one by a name that it puts together.
    pub(super) fn may_reach_files(&self, file: &File) -> bool {
        let search = || MAY_REACH_FILES.is_match(&file.contents);
        let index = self.files.files().element_offset(file);
        index.map_or_else(search, |index| *self.may_reach_files[index].get_or_init(search))
    }

    pub fn lead(&self, source: &Source, Reference { name, how }: &Reference) -> Lead<'a> {
        if let Some(ending) = name.strip_prefix(UNKNOWN_START) {
            return Lead::Ending(ending.to_owned());
        }
        if *how == Use::Imports {
            let ways = Way::all_of(source.loader, name).iter();
            let files: Vec<_> = ways.filter_map(|way| self.modules.resolve(&source.file.path, *way, name)).collect();
            if !files.is_empty() {
                return Lead::Certain(files);
            }
            if source.loader == Loader::Python || !name.contains(['/', '.']) {
                return Lead::Outside;
            }
        }
        Lead::Path(name.replace(OWN_PATH, &source.file.path))
    }
}

/// Whether it is a shell script or the like, by its name or its first line.
pub fn is_read_as_words(file: &File) -> bool {
    let name = file_name(&file.path);
    let is_named = SHELL_EXTENSIONS.contains(&extension(name)) || name.eq_ignore_ascii_case("makefile");
    Dialect::of(file).is_none() && (is_named || file.contents.starts_with(b"#!"))
}

/// Whether its names are found without parsing it, so that there is no point in looking for them first.
pub fn is_cheap_source(file: &File) -> bool {
    file.mode == Mode::Link || file_name(&file.path) == "package.json" || is_read_as_words(file)
}

/// Whether it is JSON or a source map, by its name and its start.
pub fn is_plain_data(file: &File) -> bool {
    matches!(extension(&file.path), "json" | "map") && starts_as_json(&file.contents)
}
