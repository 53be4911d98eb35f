//! Tells a file that seems to be built from one that is just not in the repository.
//!
//! Nothing here proves anything. It decides only whether a reader is shown the file as added.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::bytes::Regex;
use shipdiff_analysis::{graph::is_among_tests, native::format_of};
use shipdiff_archive::{Ecosystem, File};
use shipdiff_diff::extension;
use shipdiff_syntax::{
    language::is_declarations,
    module::Dialect,
    paths::{file_name, folder_of, resolve},
};

use super::{
    layout::top_of,
    search::Search,
    tree::stem,
    verdict::{Excuse, SourceStatus, Verdict},
};

const SCRIPT_SOURCES: [&str; 11] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "coffee", "vue", "svelte"];
const NATIVE_SOURCES: [&str; 11] = ["c", "cc", "cpp", "cxx", "rs", "go", "zig", "pyx", "f", "f90", "wat"];
const VERSION_FILES: [&str; 5] = ["_version", "__version__", "version", "_version_generated", "__about__"];
const MAX_VERSION_FILE_BYTES: usize = 4 << 10;
/// In a folder where this many percent of the scripts each have a source of their name, one without is not a chunk.
const ONE_FOR_ONE_PERCENT: usize = 80;
const MIN_ONE_FOR_ONE: usize = 3;

static NAMED_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)["'`]([\w./@$~+-]{1,200})["'`]"#).expect("the pattern is valid"));

/// What a module needs to touch any other.
static REACHES_OUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(import|exec|eval|getattr|setattr|globals|vars|open)\b|\.\s*_|__b|__i|[^\x00-\x7f]")
        .expect("the pattern is valid")
});
static USUAL_IN_A_VERSION_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^\s*(#.*|import json|from (typing|__future__) import [\w, ]+)\s*$").expect("the pattern is valid")
});

/// Whether the repository keeps a copy to publish in the place of its own file, as `npm/index.js` for `index.js`.
pub(super) fn is_staged_copy(shipped: &str, copy: &str, search: &Search) -> bool {
    let stage = copy.strip_prefix(search.layout.folder).and_then(|rest| rest.strip_suffix(shipped));
    let is_shipped = |stage: &str| {
        let files = search.release.files.files();
        files
            .get(files.partition_point(|file| file.path.as_str() < stage))
            .is_some_and(|file| file.path.starts_with(stage))
    };
    search.release.ecosystem == Ecosystem::Npm
        && stage.is_some_and(|stage| stage.ends_with('/') && stage.matches('/').count() == 1 && !is_shipped(stage))
        && !is_among_tests(copy)
}

pub(super) fn explain(search: &Search, verdicts: &mut [Verdict]) {
    let files = search.release.files.files();
    let native_source =
        search.tree.snapshot.files().iter().find(|file| NATIVE_SOURCES.contains(&extension(&file.path)));
    for (file, verdict) in files.iter().zip(verdicts.iter_mut()) {
        if matches!(verdict.status, SourceStatus::Absent | SourceStatus::Differs) && is_version_file(file, search) {
            verdict.status = SourceStatus::Built;
            verdict.note = Some("the build writes the version into it".into());
            verdict.excuse = Some(Excuse::VersionFile);
        } else if verdict.status != SourceStatus::Absent {
            continue;
        } else if let Some(note) = foreign_origin(file, search) {
            (verdict.note, verdict.excuse) = (Some(note.into()), Some(Excuse::Foreign));
        } else if let Some(source) = namesake(file, search) {
            *verdict = Verdict::built(Some(source), "by its name");
        } else if native_source.is_some() && format_of(&file.contents).is_some() {
            *verdict = Verdict::built(None, "a binary, and the repository has code to compile");
        }
    }
    if search.release.ecosystem == Ecosystem::Npm {
        explain_bundles(search, verdicts);
    }
}

/// Only versioneer keeps a file of this name in the repository and ships another.
fn is_version_file(file: &File, search: &Search) -> bool {
    let has = |file: &File, word: &str| memchr::memmem::find(&file.contents, word.as_bytes()).is_some();
    let reaches_out = |line: &[u8]| REACHES_OUT.is_match(line) && !USUAL_IN_A_VERSION_FILE.is_match(line);
    VERSION_FILES.contains(&stem(&file.path))
        && Dialect::of(file) == Some(Dialect::Python)
        && file.contents.len() <= MAX_VERSION_FILE_BYTES
        && has(file, search.release.version)
        && !file.contents.split(|byte| b"\r\n".contains(byte)).any(reaches_out)
        && search.tree.file(&search.layout.source_path(&file.path)).is_none_or(|own| has(own, "versioneer"))
}

fn foreign_origin(file: &File, search: &Search) -> Option<&'static str> {
    if search.tree.is_in_submodule(&search.layout.source_path(&file.path)) {
        return Some("in a submodule, which was not fetched");
    }
    let mut folders = file.path.match_indices('/').skip(1).map(|(at, _)| &file.path[..=at]);
    let is_crate = search.release.ecosystem == Ecosystem::Pypi
        && file.installed_path.is_none()
        && folders.any(|folder| search.release.files.file(&format!("{folder}.cargo-checksum.json")).is_some());
    (is_crate || file.path.starts_with("node_modules/")).then_some("a bundled dependency")
}

/// The file of the same name that this one could be compiled from.
fn namesake<'a>(file: &File, search: &Search<'a>) -> Option<&'a File> {
    let path = file.path.strip_suffix(".map").or(file.path.strip_suffix(".flow")).unwrap_or(&file.path);
    let sources: &[&str] = match extension(path) {
        "js" | "mjs" | "cjs" => &SCRIPT_SOURCES,
        _ if is_declarations(path) => &SCRIPT_SOURCES,
        "css" => &["css", "scss", "sass", "less", "styl"],
        "c" | "cpp" | "h" | "so" | "pyd" if search.manifests().compile_python() => &["pyx", "py", "c", "cpp"],
        "mo" => &["po"],
        "py" | "pyi" => &["in", "tpl", "proto"],
        _ => return None,
    };
    let own_path = search.layout.source_path(&file.path);
    let is_built_here = is_in_build_folder(file, search) || !file.path.contains('/');
    let is_source = |source: &&File| {
        if !sources.contains(&extension(&source.path)) || (is_declarations(&source.path) && !is_declarations(path)) {
            return false;
        }
        // A script that is shipped as it is written is not the source of another one in a folder of sources.
        let is_compiled = extension(&source.path) != "js" || extension(path) != "js" || path.ends_with(".min.js");
        if folder_of(&source.path) == folder_of(&own_path) {
            return is_compiled;
        }
        let Some(within) = source.path.strip_prefix(search.layout.folder) else { return false };
        let is_plain_copy = !is_compiled && !file.path.contains('/') && search.release.files.file(within).is_some();
        is_built_here && !is_plain_copy && is_among_tests(within) == is_among_tests(path)
    };
    let shared_folders = |source: &&File| {
        let (ours, theirs) = (folder_of(path).rsplit('/'), folder_of(&source.path).rsplit('/'));
        let shared = ours.zip(theirs).take_while(|(ours, theirs)| ours == theirs).count();
        (shared, std::cmp::Reverse(source.path.len()))
    };
    search.tree.namesakes(path).filter(is_source).max_by_key(shared_folders)
}

/// Whether it is below a top-level folder in which the repository has no scripts.
fn is_in_build_folder(file: &File, search: &Search) -> bool {
    const FIRST_FILES: usize = 8;
    let top = top_of(&file.path);
    let sources = search.tree.below(&search.layout.source_path(top));
    top.ends_with('/') && sources.len() <= FIRST_FILES && sources.iter().all(|file| Dialect::of(file).is_none())
}

/// A bundler names its output as it likes. What lies in a build folder counts as built if the repository's manifest
/// names it, or a file that is built or is in the repository does.
fn explain_bundles(search: &Search, verdicts: &mut [Verdict]) {
    let files = search.release.files.files();
    let one_for_one = folders_built_one_for_one(files, verdicts);
    let mut open: HashMap<&str, usize> = HashMap::default();
    for (index, file) in files.iter().enumerate() {
        if verdicts[index].status == SourceStatus::Absent
            && verdicts[index].excuse.is_none()
            && is_in_build_folder(file, search)
        {
            verdicts[index].excuse = Some(Excuse::AmongBuilds);
            if !one_for_one.contains(folder_of(&file.path)) {
                open.insert(&file.path, index);
            }
        }
    }
    let manifest = search.tree.file(&search.layout.source_path("package.json"));
    // The project builds a script that its own manifest names, wherever that goes.
    let manifest_text = manifest.map(|manifest| String::from_utf8_lossy(&manifest.contents)).unwrap_or_default();
    let named: HashSet<_> = manifest_text.split(['"', ' ']).map(|word| word.trim_start_matches("./")).collect();
    for (file, verdict) in files.iter().zip(verdicts.iter_mut()) {
        if verdict.status == SourceStatus::Absent && named.contains(file.path.as_str()) {
            verdict.excuse.get_or_insert(Excuse::AmongBuilds);
        }
    }
    let mut namers: Vec<_> = manifest.map(|manifest| ("package.json", &manifest.contents)).into_iter().collect();
    for (file, verdict) in files.iter().zip(&*verdicts) {
        if matches!(verdict.status, SourceStatus::Same | SourceStatus::Built) && Dialect::of(file).is_some() {
            namers.push((&file.path, &file.contents));
        }
    }
    while let Some((namer, text)) = namers.pop().filter(|_| !open.is_empty()) {
        for found in NAMED_PATH.captures_iter(text) {
            let Some(path) = resolve(namer, &String::from_utf8_lossy(&found[1])) else { continue };
            for candidate in spellings(&path) {
                let Some(index) = open.remove(candidate.as_str()) else { continue };
                verdicts[index] = Verdict::built(None, format!("in a build folder, and {namer} names it"));
                namers.push((&files[index].path, &files[index].contents));
            }
        }
    }
    // Other builds of a bundle, its types and its map have its name.
    let built = files.iter().zip(&*verdicts).filter(|(_, verdict)| verdict.status == SourceStatus::Built);
    let siblings: HashMap<_, _> = built.map(|(file, _)| ((folder_of(&file.path), stem(&file.path)), file)).collect();
    for (path, index) in open {
        if let Some(sibling) = siblings.get(&(folder_of(path), stem(path))) {
            verdicts[index] = Verdict::built(None, format!("another build of {}", file_name(&sibling.path)));
        }
    }
}

/// The files that a specifier can mean.
fn spellings(path: &str) -> impl Iterator<Item = String> {
    let types = path.strip_suffix(".js").map(|stem| format!("{stem}.d.ts"));
    ["", ".js", ".d.ts", "/index.js"].into_iter().map(move |ending| format!("{path}{ending}")).chain(types)
}

fn folders_built_one_for_one<'a>(files: &'a [File], verdicts: &[Verdict]) -> HashSet<&'a str> {
    #[derive(Default)]
    struct Count {
        scripts: usize,
        with_namesake: usize,
    }
    let mut counts: HashMap<&str, Count> = HashMap::default();
    for (file, verdict) in files.iter().zip(verdicts) {
        if Dialect::of(file).is_some_and(|dialect| !dialect.is_declarations()) {
            let count = counts.entry(folder_of(&file.path)).or_default();
            count.scripts += 1;
            count.with_namesake += usize::from(verdict.source_path.as_deref().map(stem) == Some(stem(&file.path)));
        }
    }
    let is_one_for_one = |count: &Count| {
        count.with_namesake >= MIN_ONE_FOR_ONE && 100 * count.with_namesake >= ONE_FOR_ONE_PERCENT * (count.scripts - 1)
    };
    counts.into_iter().filter(|(_, count)| is_one_for_one(count)).map(|(folder, _)| folder).collect()
}
