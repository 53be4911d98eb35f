//! Resolves a script's specifiers with `oxc_resolver`, which is shown the package as installed in an empty project.

use std::{
    io,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use foldhash::HashMap;
use oxc_resolver::{FileMetadata, FileSystem, ResolveError, ResolveOptions, ResolverGeneric};
use shipdiff_archive::{File, Snapshot};
use shipdiff_syntax::paths::{file_name, folder_of};

use super::{large_manifest::LargeManifest, way::is_relative};
use crate::{facts::table::Table, manifest::npm::parse_json};

const NODE_EXTENSIONS: [&str; 3] = [".js", ".json", ".node"];
const BUNDLER_EXTENSIONS: [&str; 7] = [".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".d.ts", ".js"];
/// TypeScript imports `a.ts` as `a.js`.
const COMPILED_FROM: [(&str, &[&str]); 4] = [
    (".js", &[".js", ".ts", ".tsx"]),
    (".jsx", &[".jsx", ".tsx"]),
    (".mjs", &[".mjs", ".mts"]),
    (".cjs", &[".cjs", ".cts"]),
];
const DECLARED_IN: [(&str, &[&str]); 4] = [
    (".js", &[".d.ts", ".ts", ".tsx"]),
    (".mjs", &[".d.mts", ".mts"]),
    (".cjs", &[".d.cts", ".cts"]),
    (".ts", &[".ts", ".d.ts"]),
];
/// A manifest of this size can have enough keys to slow the resolver.
const LARGE_MANIFEST_BYTES: usize = 16 << 10;

pub struct NodeResolver {
    disk: Installed,
    shared: Resolvers,
    /// The files of a folder mostly import the same few others, and each import is asked about by several queries.
    answers: Table<Question, Option<usize>>,
    /// How many segments the deepest file's path has, from the root of the disk.
    max_depth: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Question {
    folder: String,
    specifier: String,
    lookup: Lookup,
}

/// What is looked for, and under which condition.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub is_require: bool,
    /// Whether it is the declarations that TypeScript would read, and not the code.
    pub is_for_types: bool,
}

struct Resolvers {
    root: PathBuf,
    by_require: ResolverGeneric<Installed>,
    by_import: ResolverGeneric<Installed>,
    /// For what Node would not find.
    by_bundler: ResolverGeneric<Installed>,
    /// By `import`, and by `require`.
    for_types: [ResolverGeneric<Installed>; 2],
}

impl NodeResolver {
    pub fn new(name: &str, files: &Snapshot) -> Self {
        let is_plain =
            !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let root = Path::new("/node_modules").join(if is_plain { name } else { "package" });
        let is_large =
            |file: &&File| file_name(&file.path) == "package.json" && file.contents.len() > LARGE_MANIFEST_BYTES;
        let index = |file: &File| Some((file.path.clone(), LargeManifest::new(&parse_json(&file.contents).ok()?)));
        let large_manifests = Arc::new(files.files().iter().filter(is_large).filter_map(index).collect());
        let deepest = files.files().iter().map(|file| file.path.split('/').count()).max().unwrap_or(0);
        let max_depth = root.components().count() + deepest;
        let disk = Installed { root, files: files.clone(), large_manifests, ..Installed::default() };
        Self { shared: Resolvers::new(disk.clone()), disk, answers: Table::default(), max_depth }
    }

    /// The place in the snapshot of the file that `specifier` loads in the script at `importer`.
    pub fn resolve(&self, importer: &str, specifier: &str, lookup: Lookup) -> Option<usize> {
        // The resolver keeps every start of a path, which for a long text full of slashes takes gigabytes.
        if is_relative(specifier) && depth(specifier) > self.max_depth {
            return None;
        }
        let folder = folder_of(importer);
        let question = Question { folder: folder.to_owned(), specifier: specifier.to_owned(), lookup };
        self.answers.get(question, || self.disk.files.position(&self.find_path(folder, specifier, lookup)?))
    }

    fn find_path(&self, folder: &str, specifier: &str, lookup: Lookup) -> Option<String> {
        if is_relative(specifier) || self.disk.large_manifests.is_empty() {
            return self.shared.resolve(folder, specifier, lookup);
        }
        let disk = Installed { specifier: specifier.to_owned(), ..self.disk.clone() };
        Resolvers::new(disk).resolve(folder, specifier, lookup)
    }
}

impl Resolvers {
    fn new(installed: Installed) -> Self {
        let root = installed.root.clone();
        let by_require =
            ResolverGeneric::new_with_file_system(installed, options(&["node", "require"], &NODE_EXTENSIONS));
        let by_import = by_require.clone_with_options(options(&["node", "import"], &NODE_EXTENSIONS));
        let by_bundler = by_require.clone_with_options(ResolveOptions {
            extension_alias: aliases(&COMPILED_FROM),
            main_fields: owned(&["module", "main"]),
            ..options(&["browser", "module", "import", "require", "node"], &BUNDLER_EXTENSIONS)
        });
        let for_types = ["import", "require"].map(|condition| {
            by_require.clone_with_options(ResolveOptions {
                extension_alias: aliases(&DECLARED_IN),
                main_fields: owned(&["types", "typings", "main"]),
                builtin_modules: false,
                ..options(&["types", "node", condition], &[".d.ts", ".ts", ".tsx"])
            })
        });
        Self { root, by_require, by_import, by_bundler, for_types }
    }

    fn resolve(&self, folder: &str, specifier: &str, lookup: Lookup) -> Option<String> {
        let folder = self.root.join(folder);
        if lookup.is_for_types {
            let found = self.for_types[usize::from(lookup.is_require)].resolve(&folder, specifier).ok()?;
            return within(&self.root, found.path());
        }
        let by_node = if lookup.is_require { &self.by_require } else { &self.by_import };
        let found =
            by_node.resolve(&folder, specifier).or_else(|_| self.by_bundler.resolve(&folder, specifier)).ok()?;
        within(&self.root, found.path())
    }
}

/// How many folders down a relative specifier leads, without its query.
fn depth(specifier: &str) -> usize {
    let segments = specifier.split(['?', '#']).next().unwrap_or_default().split(['/', '\\']);
    segments.fold(0, |depth: usize, segment| match segment {
        "" | "." => depth,
        ".." => depth.saturating_sub(1),
        _ => depth + 1,
    })
}

fn options(conditions: &[&str], extensions: &[&str]) -> ResolveOptions {
    ResolveOptions {
        condition_names: owned(conditions),
        extensions: owned(extensions),
        builtin_modules: true,
        node_path: false,
        symlinks: false,
        ..ResolveOptions::default()
    }
}

fn aliases(table: &[(&str, &[&str])]) -> Vec<(String, Vec<String>)> {
    table.iter().map(|(written, meant)| ((*written).to_owned(), owned(meant))).collect()
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

/// The path as the snapshot spells it.
fn within(root: &Path, path: &Path) -> Option<String> {
    Some(path.strip_prefix(root).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}

/// A disk that holds nothing but the package.
#[derive(Clone, Default)]
struct Installed {
    root: PathBuf,
    files: Snapshot,
    /// By path.
    large_manifests: Arc<HashMap<String, LargeManifest>>,
    /// What those are narrowed to.
    specifier: String,
    /// By path, the other manifests as a resolver is given them.
    manifests: Arc<Table<String, String>>,
}

impl FileSystem for Installed {
    fn new() -> Self {
        Self::default()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    /// Only manifests are read. One that is broken must not hide what the files beside it import.
    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        let file = within(&self.root, path).and_then(|path| self.files.file(&path)).ok_or(io::ErrorKind::NotFound)?;
        if let Some(manifest) = self.large_manifests.get(&file.path) {
            return Ok(manifest.narrowed_to(&self.specifier).to_string());
        }
        let mend = || match parse_json(&file.contents) {
            Ok(manifest) if manifest.is_object() => manifest.to_string(),
            _ => "{}".to_owned(),
        };
        Ok(self.manifests.get(file.path.clone(), mend))
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        if self.root.starts_with(path) {
            return Ok(FileMetadata::new(false, true, false));
        }
        let path = within(&self.root, path).ok_or(io::ErrorKind::NotFound)?;
        if self.files.file(&path).is_some() {
            return Ok(FileMetadata::new(true, false, false));
        }
        let (files, folder) = (self.files.files(), path + "/");
        match files.get(files.partition_point(|file| file.path < folder)) {
            Some(next) if next.path.starts_with(&folder) => Ok(FileMetadata::new(false, true, false)),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, _: &Path) -> Result<PathBuf, ResolveError> {
        Err(io::Error::from(io::ErrorKind::InvalidInput).into())
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }
}
