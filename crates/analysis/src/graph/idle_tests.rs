//! Finds the tests, examples and benchmarks that nothing else in the package leads to.
//!
//! Such files are set aside and their findings are lowered, so any sign that one may be loaded keeps it code. An
//! import, a string that names it or its folder, an entry point and an install hook all count, also through other
//! tests. So does a folder that a tool's field in a `package.json` names, and one that holds or is named by code that
//! loads whole folders, such as `iter_modules` or `require.context`.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use shipdiff_archive::File;
use shipdiff_diff::extension;
use shipdiff_syntax::{
    language::is_document_name,
    module::{Dialect, Loader},
    paths::{MAX_NAME_BYTES, file_name, resolve},
};

use super::{
    edges::{Lead, Source, is_cheap_source},
    guesses::{Guess, MAY_NAME_A_TEST, guesses_in},
    layout::{LAYOUT, is_laid_out_as_a_test, is_named_as_settings},
    names::Names,
    reference::Reference,
};
use crate::{facts::classify::is_json, parallel::once, release::Release, resolve::way::Way, words::Use};

/// So many patterns reach every test, which keeps the look-ups linear.
const MAX_PATTERNS: usize = 64;
/// No module has a longer name.
const MAX_MODULE_BYTES: usize = 255;

impl<'a> Release<'a> {
    /// Those of `paths` that are tests, examples or benchmarks, and that nothing else leads to.
    pub fn idle_tests_among<'p>(&self, paths: impl IntoIterator<Item = &'p str>) -> HashSet<&'p str> {
        let mut tests: HashSet<_> = paths.into_iter().filter(|path| self.is_laid_out_as_own_test(path)).collect();
        if !tests.is_empty() {
            let idle = once(&self.idle_tests, || self.find_idle_tests());
            tests.retain(|path| idle.contains(*path));
        }
        tests
    }

    pub(super) fn is_laid_out_as_own_test(&self, path: &str) -> bool {
        if !is_laid_out_as_a_test(path) {
            return false;
        }
        // A package that is called `examples` ships its code in that folder.
        let own_folder = format!("{}/", self.name.to_ascii_lowercase().replace('-', "_"));
        let inside = path.strip_prefix(&own_folder).unwrap_or(path);
        is_laid_out_as_a_test(inside) && !path.contains("node_modules/") && !path.contains(".data/")
    }

    fn find_idle_tests(&self) -> HashSet<String> {
        let (tests, mut reached): (Vec<&File>, Vec<&File>) =
            self.files.files().iter().partition(|file| self.is_laid_out_as_own_test(&file.path));
        if !reached.iter().any(|file| Dialect::of(file).is_some()) {
            return HashSet::default();
        }
        let mut search = Search::new(self, tests.iter().map(|file| file.path.as_str()).collect());
        while !reached.is_empty() {
            let examine = |file: &&'a File| {
                let source = self.source_that_may_lead_to_tests(file);
                let guesses = guesses_in(file, source.as_ref().is_some_and(|source| source.is_parsed));
                (*file, source, guesses)
            };
            for (file, source, guesses) in reached.par_iter().map(examine).collect::<Vec<_>>() {
                // A linter's settings list the tests that it is to check or skip, and load none of them.
                let is_settings = is_named_as_settings(&file.path);
                if let Some(source) = source {
                    let counts = |reference: &&Reference| !is_settings || reference.how != Use::Mentions;
                    source.references.iter().filter(counts).for_each(|reference| search.follow(&source, reference));
                }
                let mut seen = HashSet::default();
                guesses
                    .iter()
                    .filter(|guess| seen.insert(*guess))
                    .for_each(|guess| search.follow_guess(&file.path, guess));
            }
            reached = search.reached.drain(..).filter_map(|path| self.files.file(path)).collect();
        }
        search.idle.into_iter().map(str::to_owned).collect()
    }

    fn source_that_may_lead_to_tests(&self, file: &'a File) -> Option<Source<'a>> {
        if is_cheap_source(file) {
            return self.source(file);
        }
        let is_code = Dialect::of(file).is_some();
        let may_lead = is_laid_out_as_a_test(&file.path)
            || MAY_NAME_A_TEST.is_match(&file.contents)
            || (is_code && self.may_reach_files(file));
        if !may_lead || (!is_code && is_json(&file.contents)) {
            return None;
        }
        // A shell runs a file that has neither an extension nor a first line that says so.
        let name = file_name(&file.path);
        let may_be_run = extension(name).is_empty() && !is_document_name(name);
        self.source(file).or_else(|| may_be_run.then(|| Source::of_words(file)))
    }
}

/// The files that are laid out as tests and have not been reached so far.
struct Search<'r, 'a> {
    release: &'r Release<'a>,
    idle: HashSet<&'a str>,
    names: Names<'a>,
    followed_names: HashSet<String>,
    /// By the name, in lower case, of the folder that makes it a test.
    by_folder: HashMap<String, Vec<&'a str>>,
    /// By the name, in lower case, of each other folder that it is in. The root has an empty one, and only its own files.
    by_parent: HashMap<String, Vec<&'a str>>,
    reached: Vec<&'a str>,
    patterns: usize,
}

impl<'r, 'a> Search<'r, 'a> {
    fn new(release: &'r Release<'a>, idle: HashSet<&'a str>) -> Self {
        let (mut by_folder, mut by_parent) = (HashMap::<_, Vec<_>>::default(), HashMap::<_, Vec<_>>::default());
        for path in &idle {
            let lower = path.to_lowercase();
            let outside = outermost_folder(&lower).unwrap_or(&lower);
            for parent in outside.rsplit('/').skip(1).chain((!lower.contains('/')).then_some("")) {
                by_parent.entry(parent.to_owned()).or_default().push(*path);
            }
            // Deeper folders count as the outermost one of tests, which keeps this linear.
            if let Some(folder) = outermost_folder(&lower) {
                by_folder.entry(file_name(folder).to_owned()).or_default().push(*path);
            }
        }
        let names = Names::new(idle.iter().copied());
        Self {
            release,
            idle,
            names,
            followed_names: HashSet::default(),
            by_folder,
            by_parent,
            reached: Vec::new(),
            patterns: 0,
        }
    }

    fn follow(&mut self, source: &Source, reference: &Reference) {
        let importer = &source.file.path;
        if reference.how == Use::Imports && source.loader == Loader::Python {
            return self.follow_module(importer, &reference.name);
        }
        match self.release.lead(source, reference) {
            Lead::Certain(files) => self.reach(files.into_iter().map(|file| file.path.as_str())),
            Lead::Path(name) => self.follow_path(importer, &name),
            Lead::Ending(_) | Lead::Outside => {}
        }
    }

    fn follow_guess(&mut self, importer: &str, guess: &Guess) {
        match guess {
            Guess::Folder(name) => {
                let inside = self.by_parent.remove(name).unwrap_or_default();
                self.reach(inside);
            }
            Guess::Module(name) => self.follow_module(importer, name),
            Guess::Path(name) => self.follow_path(importer, name),
        }
    }

    fn follow_module(&mut self, importer: &str, name: &str) {
        if name.len() > MAX_MODULE_BYTES {
            return;
        }
        let modules = &self.release.modules;
        if modules.resolve(importer, Way::Python, name).is_none() {
            // It may be under a root that only the build knows.
            self.follow_namesakes(importer, &format!("{}.py", name.replace('.', "/").to_lowercase()));
        }
        // Importing `a.b.c` runs `a` and `a.b` too.
        let ends = name.match_indices('.').map(|(at, _)| at).chain([name.len()]);
        let packages = ends.map(|end| &name[..end]).filter(|module| !module.is_empty());
        self.reach(packages.filter_map(|module| Some(modules.resolve(importer, Way::Python, module)?.path.as_str())));
    }

    fn follow_path(&mut self, importer: &str, name: &str) {
        // Generated C has strings of megabytes, whose escapes look like folders.
        if name.len() > MAX_NAME_BYTES {
            let end = &name[name.ceil_char_boundary(name.len() - MAX_NAME_BYTES)..];
            return self.follow_namesakes(importer, &end.replace('\\', "/").to_lowercase());
        }
        let name = name.replace('\\', "/");
        if let Some((start, end)) = name.split_once('*') {
            self.follow_pattern(importer, start, end);
        }
        // It may be a path from the file, from the root, or from the package's own name.
        let below_own_name = name.splitn(if name.starts_with('@') { 3 } else { 2 }, '/').last().unwrap_or_default();
        let relative = format!("./{}", name.trim_start_matches('/'));
        let candidates = [(importer, relative.as_str()), ("", relative.as_str()), ("", &format!("./{below_own_name}"))];
        for (from, name) in candidates {
            // Resolving is slow, and most names of a package are nowhere near a test.
            if resolve(from, name).is_some_and(|path| may_be_a_test(&path)) {
                self.reach(self.release.modules.resolve_relative(from, name).map(|file| file.path.as_str()));
            }
        }
        self.follow_namesakes(importer, &name.to_lowercase());
    }

    fn follow_pattern(&mut self, importer: &str, start: &str, end: &str) {
        if !start.starts_with("./") {
            return;
        }
        let Some(start) = resolve(importer, &format!("{start}*")) else { return };
        let (start, end) = (start.trim_end_matches('*'), end.rsplit('*').next().unwrap_or_default());
        self.patterns += 1;
        let is_many = self.patterns > MAX_PATTERNS;
        self.reached.extend(self.idle.extract_if(|path| is_many || (path.starts_with(start) && path.ends_with(end))));
    }

    /// A name counts for every test whose path ends so, and a folder or a pattern for all that is in it.
    fn follow_namesakes(&mut self, importer: &str, name: &str) {
        let is_pattern = name.contains('*');
        let name = name.split('*').next().unwrap_or_default();
        let end = name.rsplit("./").next().unwrap_or_default().trim_matches('/');
        let is_beside = || resolve(importer, name).is_some_and(|path| self.release.files.file(&path).is_some());
        if let Some(key) = self.names.key(end)
            && !is_beside()
            && self.followed_names.insert(key.clone())
        {
            self.reach(self.names.named(&key).collect::<Vec<_>>());
        }
        if (is_pattern || extension(end).is_empty())
            && let Some(folder) = outermost_folder(&format!("{end}/"))
        {
            let inside = self.by_folder.remove(file_name(folder)).unwrap_or_default();
            self.reach(inside);
        }
    }

    fn reach(&mut self, paths: impl IntoIterator<Item = &'a str>) {
        self.reached.extend(paths.into_iter().filter(|path| self.idle.remove(path)));
    }
}

/// Whether a loader could take `stem` for a file that is laid out as a test.
fn may_be_a_test(stem: &str) -> bool {
    ["", ".js", "/"].iter().any(|ending| is_laid_out_as_a_test(&format!("{stem}{ending}")))
}

/// `a/test` for `a/test/unit/b.js`.
fn outermost_folder(path: &str) -> Option<&str> {
    path[..LAYOUT.find(path.as_bytes())?.end()].strip_suffix('/')
}
