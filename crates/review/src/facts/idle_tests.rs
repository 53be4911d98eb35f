//! Finds the tests, examples and benchmarks that nothing else in the package leads to.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use regex::bytes::Regex;
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_diff::{Change, extension};

use super::{
    Facts,
    code::is_json,
    graph::{MAY_REACH_FILES, entry_points, is_shell_name},
    resolve,
    targets::file_name,
};
use crate::{
    Subject,
    manifest::parse_json,
    program::{
        Detail, Dialect,
        references::{Loader, Reference, Use, command_words},
    },
    source_map,
};

const FOLDERS: &str = "tests?|__tests__|specs?|e2e|examples?|bench|benchmarks?|test-d|__snapshots__";
static LAYOUT: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"\.(test|spec|test-d|tst|bench)\.[cm]?[jt]sx?$|(^|/)(test\.[cm]?js|conftest\.py|tests\.py|test_\w+\.py|\w+_test\.py)$";
    Regex::new(&format!("(?-u)(^|/)({FOLDERS})/|{names}")).expect("the pattern is valid")
});
/// Code is parsed if it could spell such a path, or put one together.
static MAY_NAME_A_TEST: LazyLock<Regex> = LazyLock::new(|| {
    let words = format!(r"({FOLDERS}|tst|conftest|test_\w+|\w+_test)");
    let pattern = format!(
        r#"(?i-u)["'`/\\ ]{words}["'`/\\.]|\.{words}["'`. ]|import[\s(\\][\w\s.,()\\]*\b{words}\b|from\s+{words}\b"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});
const INSTALL_HOOKS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];
/// They name Python modules that an installer or the interpreter loads.
const PYTHON_MANIFESTS: [&str; 3] = ["entry_points.txt", "pyproject.toml", "setup.cfg"];

#[derive(Default)]
pub(crate) struct IdleTests<'a> {
    paths: HashSet<&'a str>,
}

/// The files that are laid out as tests and have not been reached so far.
struct Search<'a> {
    package: &'a Snapshot,
    idle: HashSet<&'a str>,
    /// By the file's name in lower case.
    by_name: HashMap<String, Vec<&'a str>>,
    /// By the name, in lower case, of the folder that makes it a test.
    by_folder: HashMap<String, Vec<&'a str>>,
    reached: Vec<&'a str>,
}

impl<'a> IdleTests<'a> {
    pub fn new(subject: &Subject<'a>, changes: &[Change<'a>], facts: &Facts) -> Self {
        // A package that is called `examples` ships its code in that folder.
        let own_folder = format!("{}/", subject.name.to_ascii_lowercase().replace('-', "_"));
        let is_test = |path: &str| {
            let inside = path.strip_prefix(&own_folder).unwrap_or(path);
            LAYOUT.is_match(inside.as_bytes()) && !path.contains("node_modules/")
        };
        if !changes.iter().any(|change| is_test(change.path())) {
            return Self::default();
        }
        let (tests, others): (Vec<&File>, Vec<&File>) =
            subject.new.files().iter().partition(|file| is_test(&file.path));
        if !others.iter().any(|file| Dialect::of(file).is_some()) {
            return Self::default();
        }
        let old_paths =
            changes.iter().filter_map(|change| Some(change.old()?.path.as_str())).filter(|path| is_test(path));
        let mut search = Search::new(subject.new, tests.iter().map(|file| file.path.as_str()).chain(old_paths));
        let may_lead = |file: &&File| {
            Dialect::of(file).is_none()
                || MAY_NAME_A_TEST.is_match(&file.contents)
                || MAY_REACH_FILES.is_match(&file.contents)
        };
        let mut sources: Vec<&File> = others.into_par_iter().filter(may_lead).collect();
        while !sources.is_empty() {
            let named: Vec<_> = sources.par_iter().map(|file| names_in(file, facts)).collect();
            for (file, (loader, references)) in sources.iter().zip(named) {
                references.iter().for_each(|reference| search.follow(&file.path, loader, reference));
            }
            sources = search.reached.drain(..).filter_map(|path| subject.new.file(path)).collect();
        }
        Self { paths: search.idle }
    }

    pub fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }
}

impl<'a> Search<'a> {
    fn new(package: &'a Snapshot, paths: impl Iterator<Item = &'a str>) -> Self {
        let idle: HashSet<&str> = paths.collect();
        let (mut by_name, mut by_folder) = (HashMap::<_, Vec<_>>::default(), HashMap::<_, Vec<_>>::default());
        for path in &idle {
            let lower = path.to_lowercase();
            by_name.entry(file_name(&lower).to_owned()).or_default().push(*path);
            // Deeper folders count as the outermost one of tests, which keeps this linear.
            if let Some(folder) = outermost_folder(&lower) {
                by_folder.entry(file_name(folder).to_owned()).or_default().push(*path);
            }
        }
        Self { package, idle, by_name, by_folder, reached: Vec::new() }
    }

    fn follow(&mut self, importer: &str, loader: Loader, Reference { name, how }: &Reference) {
        if *how == Use::Imports && loader == Loader::Python {
            // Importing `a.b.c` runs `a` and `a.b` too.
            let ends = name.match_indices('.').map(|(at, _)| at).chain([name.len()]);
            for module in ends.map(|end| &name[..end]).filter(|module| !module.is_empty()) {
                self.reach(resolve::import(self.package, importer, loader, module));
            }
            return;
        }
        let name = name.replace('\\', "/");
        let own_name = name.splitn(if name.starts_with('@') { 3 } else { 2 }, '/').last().unwrap_or_default();
        let relative = format!("./{}", name.trim_start_matches('/'));
        let candidates = [(importer, relative.as_str()), ("", relative.as_str()), ("", &format!("./{own_name}"))]
            .map(|(from, name)| resolve::script(self.package, from, name));
        if *how == Use::Imports && candidates[0].is_some() && name.starts_with('.') {
            return self.reach(candidates[0]);
        }
        let is_bare = *how == Use::Imports && !name.contains('/');
        if !is_bare {
            candidates.into_iter().for_each(|file| self.reach(file));
            self.follow_path(importer, &name.to_lowercase());
        }
    }

    /// A name counts for every test whose path ends so, and a folder or a pattern for all that is in it.
    fn follow_path(&mut self, importer: &str, name: &str) {
        let is_pattern = name.contains('*');
        let name = name.split('*').next().unwrap_or_default();
        let end = name.rsplit("./").next().unwrap_or_default().trim_matches('/');
        let mut found = Vec::new();
        if let Some(namesakes) = self.by_name.get_mut(file_name(end)) {
            let is_many = namesakes.len() > MAX_NAMESAKES;
            let is_beside = source_map::resolve(importer, name).is_some_and(|path| self.package.file(&path).is_some());
            let ends_alike = |path: &mut &str| {
                let path = path.to_lowercase();
                is_many || path.ends_with(end) || end.ends_with(&path)
            };
            if !is_beside {
                found.extend(namesakes.extract_if(.., ends_alike));
            }
        }
        let as_folder = format!("{end}/");
        if let Some(folder) = outermost_folder(&as_folder).filter(|_| is_pattern || extension(end).is_empty()) {
            found.extend(self.by_folder.remove(file_name(folder)).unwrap_or_default());
        }
        self.reached.extend(found.into_iter().filter(|path| self.idle.remove(path)));
    }

    fn reach(&mut self, file: Option<&'a File>) {
        self.reached.extend(file.map(|file| file.path.as_str()).filter(|path| self.idle.remove(path)));
    }
}

/// Where more tests share a name, its folders are ignored, which keeps the look-ups linear.
const MAX_NAMESAKES: usize = 256;

/// `a/test` for `a/test/unit/b.js`.
fn outermost_folder(path: &str) -> Option<&str> {
    path[..LAYOUT.find(path.as_bytes())?.end()].strip_suffix('/')
}

/// The names by which a file could lead to another.
fn names_in(file: &File, facts: &Facts) -> (Loader, Vec<Reference>) {
    let (name, text) = (file_name(&file.path), || String::from_utf8_lossy(&file.contents));
    let words = |text: &str| {
        command_words(text).map(|(name, how)| Reference { name: name.to_owned(), how }).collect::<Vec<_>>()
    };
    let modules = |text: &str| {
        let names = text.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).filter(|name| !name.is_empty());
        names.map(|name| Reference { name: name.to_owned(), how: Use::Imports }).collect()
    };
    if file.mode == Mode::Link {
        return (Loader::Node, words(&text()));
    } else if name == "package.json" {
        let json = parse_json(&file.contents).unwrap_or_default();
        let mut references = entry_points(&json);
        references.extend(words(json["directories"]["bin"].as_str().unwrap_or_default()));
        references.extend(hooked_commands(json["scripts"].as_object()).into_iter().flat_map(words));
        return (Loader::Node, references);
    } else if PYTHON_MANIFESTS.contains(&name) || extension(name) == "pth" {
        return (Loader::Python, modules(&text()));
    }
    let is_shell = Dialect::of(file).is_none() && (is_shell_name(name) || file.contents.starts_with(b"#!"));
    if Dialect::of(file).is_none()
        && !is_shell
        && (!MAY_NAME_A_TEST.is_match(&file.contents) || is_json(&file.contents))
        && !LAYOUT.is_match(file.path.as_bytes())
    {
        return (Loader::Node, Vec::new());
    }
    match facts.code(file, Detail::default()) {
        Ok(Some(code)) if !is_shell => (code.dialect.loader(), code.program.references.clone()),
        Ok(None) if !is_shell && !extension(name).is_empty() => (Loader::Node, Vec::new()),
        Ok(None) if crate::syntax::is_document_name(name) => (Loader::Node, Vec::new()),
        _ if Dialect::of(file).is_some_and(Dialect::is_python) => (Loader::Python, modules(&text())),
        _ => (Loader::Node, words(&text())),
    }
}

/// The install hooks, and the scripts that they name, however indirectly.
fn hooked_commands(scripts: Option<&serde_json::Map<String, serde_json::Value>>) -> Vec<&str> {
    let mut idle: HashMap<&str, &str> =
        scripts.into_iter().flatten().filter_map(|(name, command)| Some((name.as_str(), command.as_str()?))).collect();
    let (mut pending, mut commands) = (INSTALL_HOOKS.map(str::to_owned).to_vec(), Vec::new());
    while let Some(name) = pending.pop() {
        for command in ["", "pre", "post"].into_iter().filter_map(|prefix| idle.remove(&*format!("{prefix}{name}"))) {
            pending.extend(command_words(command).map(|(word, _)| if word == "t" { "test" } else { word }.to_owned()));
            commands.push(command);
        }
    }
    commands
}
