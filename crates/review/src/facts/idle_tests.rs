//! Finds the tests, examples and benchmarks that nothing else in the package leads to.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::{Change, extension};

use super::{
    Facts,
    graph::MAY_REACH_FILES,
    resolve,
    targets::file_name,
    test_names::{LAYOUT, MAY_NAME_A_TEST, folders_in, names_in},
};
use crate::{
    Subject,
    program::{
        Dialect,
        references::{Loader, Reference, Use},
    },
    source_map,
};

/// So many patterns reach every test, which keeps the look-ups linear.
const MAX_PATTERNS: usize = 64;
/// No module has a longer name.
const MAX_MODULE_BYTES: usize = 255;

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
    /// By the name, in lower case, of each other folder that it is in. The root has an empty one, and only its own files.
    by_parent: HashMap<String, Vec<&'a str>>,
    reached: Vec<&'a str>,
    patterns: usize,
}

impl<'a> IdleTests<'a> {
    pub fn new(subject: &Subject<'a>, changes: &[Change<'a>], facts: &Facts) -> Self {
        // A package that is called `examples` ships its code in that folder.
        let own_folder = format!("{}/", subject.name.to_ascii_lowercase().replace('-', "_"));
        let is_test = |path: &str| {
            let inside = path.strip_prefix(&own_folder).unwrap_or(path);
            LAYOUT.is_match(inside.as_bytes()) && !path.contains("node_modules/") && !path.contains(".data/")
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
        let mut folders: Vec<String> = others.par_iter().flat_map_iter(|file| folders_in(file)).collect();
        let mut sources: Vec<&File> = others.into_par_iter().filter(may_lead).collect();
        while !sources.is_empty() || !folders.is_empty() {
            folders.iter().for_each(|folder| search.follow_folder(folder));
            let named: Vec<_> = sources.par_iter().map(|file| names_in(file, facts)).collect();
            for (file, (loader, references)) in sources.iter().zip(named) {
                references.iter().for_each(|reference| search.follow(&file.path, loader, reference));
            }
            sources = search.reached.drain(..).filter_map(|path| subject.new.file(path)).collect();
            folders = sources.iter().flat_map(|file| folders_in(file)).collect();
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
        let mut by_parent = HashMap::<_, Vec<_>>::default();
        for path in &idle {
            let lower = path.to_lowercase();
            by_name.entry(file_name(&lower).to_owned()).or_default().push(*path);
            let outside = outermost_folder(&lower).unwrap_or(&lower);
            for parent in outside.rsplit('/').skip(1).chain((!lower.contains('/')).then_some("")) {
                by_parent.entry(parent.to_owned()).or_default().push(*path);
            }
            // Deeper folders count as the outermost one of tests, which keeps this linear.
            if let Some(folder) = outermost_folder(&lower) {
                by_folder.entry(file_name(folder).to_owned()).or_default().push(*path);
            }
        }
        Self { package, idle, by_name, by_folder, by_parent, reached: Vec::new(), patterns: 0 }
    }

    fn follow(&mut self, importer: &str, loader: Loader, Reference { name, how }: &Reference) {
        if *how == Use::Imports && loader == Loader::Python {
            if name.len() > MAX_MODULE_BYTES {
                return;
            } else if resolve::import(self.package, importer, loader, name).is_none() {
                // It may be under a root that only the build knows.
                self.follow_path(importer, &format!("{}.py", name.replace('.', "/").to_lowercase()));
            }
            // Importing `a.b.c` runs `a` and `a.b` too.
            let ends = name.match_indices('.').map(|(at, _)| at).chain([name.len()]);
            for module in ends.map(|end| &name[..end]).filter(|module| !module.is_empty()) {
                self.reach(resolve::import(self.package, importer, loader, module));
            }
            return;
        }
        let name = name.replace('\\', "/");
        if let Some((start, end)) = name.split_once('*') {
            self.follow_pattern(importer, start, end);
        }
        // TypeScript imports `a.ts` as `a.js`.
        if let Some((stem, "js" | "mjs" | "cjs" | "jsx")) = name.rsplit_once('.').filter(|_| *how == Use::Imports) {
            self.reach(resolve::script(self.package, importer, stem));
        }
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

    fn follow_folder(&mut self, name: &str) {
        let inside = self.by_parent.remove(name).unwrap_or_default();
        self.reached.extend(inside.into_iter().filter(|path| self.idle.remove(path)));
    }

    fn follow_pattern(&mut self, importer: &str, start: &str, end: &str) {
        let Some(start) = source_map::resolve(importer, &format!("{start}*")).filter(|_| start.starts_with("./"))
        else {
            return;
        };
        let (start, end) = (start.trim_end_matches('*'), end.rsplit('*').next().unwrap_or_default());
        self.patterns += 1;
        let is_many = self.patterns > MAX_PATTERNS;
        self.reached.extend(self.idle.extract_if(|path| is_many || (path.starts_with(start) && path.ends_with(end))));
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
