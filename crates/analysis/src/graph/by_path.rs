//! Which modules a user may import by their paths, and which are programs that somebody has to start.
//!
//! `lodash/get` is imported although nothing in its package leads to it, and `bench.js` is not. Users import the paths
//! that they know, so it is the earlier release that says most: a publisher cannot rename what they have written.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use regex::bytes::Regex;
use shipdiff_archive::File;
use shipdiff_syntax::{
    flow::{EXPORTS, Node},
    module::{Dialect, Loader},
    patterns::compile,
};

use super::{
    guesses::{ComputedNames, loads_computed_names},
    layout::{OWN_FOLDERS, is_named_as_settings},
    roots::is_top_package,
};
use crate::{id::ModuleId, manifest::entry_points::entry_points, release::Release};

static MAY_EXPORT: LazyLock<Regex> = LazyLock::new(|| compile(r"\bexports?\b|\bdefine\s*\("));
static SAMPLE_NAME: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?i)^(bench(marks?)?|examples?|demos?|samples?|perf|tests?)([-_./]|$)"));
/// Libraries are built into such folders too, so these count only for a file that exports nothing.
static PROGRAM_NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?i)(^|/)(build|bin|cli|etc|tmp|bench\w*|release|publish|prepare|generate|update|changelog)([-_./]|$)")
});

/// What may load a file that no user imports.
#[derive(Clone, Copy, PartialEq)]
pub enum Importer {
    Module,
    Other,
}

/// What a release's manifest and layout say of the paths in it.
pub struct Paths<'r, 'a> {
    release: &'r Release<'a>,
    /// The start and the end of each pattern in `exports`. `None` without that field, which leaves every path open.
    patterns: Option<Vec<(String, String)>>,
    commands: HashSet<&'a str>,
    has_packages: bool,
}

impl<'r, 'a> Paths<'r, 'a> {
    pub fn of(release: &'r Release<'a>) -> Self {
        let pattern = |target: &String| {
            let target = target.trim_start_matches("./");
            let (start, _) = target.split_once('*').or(target.ends_with('/').then_some((target, "")))?;
            Some((start.to_owned(), target.rsplit_once('*').map_or("", |(_, end)| end).to_owned()))
        };
        let exports = release.package_json().get_mut("exports").map(serde_json::Value::take);
        let targets = exports.map(|exports| entry_points(&serde_json::json!({ "exports": exports })));
        let commands = release.commands().iter().filter(|command| command.is_whole_module());
        Self {
            release,
            patterns: targets.map(|targets| targets.iter().filter_map(pattern).collect()),
            commands: commands.map(|command| release.modules.file(command.root.module).path.as_str()).collect(),
            has_packages: release.files.files().iter().any(|file| is_top_package(&file.path)),
        }
    }

    /// Whether users of this release, or of the `other`, may import the module by its path.
    pub fn may_be_imported(&self, module: ModuleId, other: &Paths) -> bool {
        let file = self.release.modules.file(module);
        if module.loader == Loader::Shell || self.release.modules.is_stub(module) {
            return false;
        }
        let namesake = other.release.files.file(&file.path);
        self.is_module(file, module.loader, namesake.is_some())
            || namesake.is_some_and(|namesake| other.is_module(namesake, module.loader, true))
    }

    /// For each of `files` that anything may load, whether a module may, and not only a program or the manifest.
    pub fn loaders_of(&self, files: &[&'a File]) -> HashMap<&'a str, Importer> {
        if files.is_empty() {
            return HashMap::default();
        }
        let is_module = |file: &File| {
            Dialect::of(file)
                .is_some_and(|dialect| !dialect.is_declarations() && self.is_module(file, dialect.loader(), true))
        };
        let computes_names = |file: &&File| is_module(file) && loads_computed_names(file);
        let loaders: Vec<_> =
            self.release.files.files().par_iter().filter(computes_names).map(ComputedNames::of).collect();
        let uses = self.release.uses_of(files);
        let importer = |file: &&'a File| {
            let user = uses.edge_to(&file.path).and_then(|edge| self.release.files.file(edge.by));
            let user = user.filter(|user| user.path != file.path);
            let importer = if user.is_some_and(is_module) || loaders.iter().any(|loader| loader.may_mean(&file.path)) {
                Importer::Module
            } else if user.is_some() || self.commands.contains(file.path.as_str()) {
                Importer::Other
            } else {
                return None;
            };
            Some((file.path.as_str(), importer))
        };
        files.iter().filter_map(importer).collect()
    }

    pub fn is_command(&self, path: &str) -> bool {
        self.commands.contains(path)
    }

    /// `is_known` says that both releases have the file.
    fn is_module(&self, file: &File, loader: Loader, is_known: bool) -> bool {
        let path = file.path.as_str();
        if self.release.is_laid_out_as_own_test(path) || self.commands.contains(path) {
            return false;
        }
        if loader == Loader::Node && self.has_pattern_for(path, |start| !start.is_empty()) {
            return true;
        }
        let is_installed_package = loader == Loader::Python && file.installed_path.is_some();
        let is_own =
            !is_installed_package && path.split_once('/').is_some_and(|(folder, _)| OWN_FOLDERS.contains(&folder));
        if is_own || is_named_as_settings(path) {
            return false;
        }
        if loader == Loader::Python {
            let is_beside_build = self.has_packages && !path.contains('/') && file.installed_path.is_none();
            return !is_beside_build && !self.release.is_build_script(file);
        }
        if SAMPLE_NAME.is_match(path.as_bytes()) {
            return is_known && self.may_export(file);
        }
        let is_open = self.patterns.is_none() || self.has_pattern_for(path, |_| true);
        if self.may_export(file) {
            return is_known || is_open;
        }
        // It may be imported for what it does, as a polyfill is.
        (is_known || is_open) && !file.contents.starts_with(b"#!") && !PROGRAM_NAME.is_match(path.as_bytes())
    }

    fn may_export(&self, file: &File) -> bool {
        if !MAY_EXPORT.is_match(&file.contents) {
            return false;
        }
        // A script that generates a module has the word in its template.
        let parsed = PROGRAM_NAME.is_match(file.path.as_bytes()).then(|| self.release.facts.code(file));
        let Some(Ok(Some(code))) = parsed else { return true };
        let flow = &code.module.flow;
        let is_sign = |node: &Node| match *node {
            Node::Read(variable) => variable == EXPORTS || flow.global_name(variable) == Some("define"),
            Node::Global(name) | Node::Member { name, .. } => matches!(flow.name(name), "define" | "exports"),
            _ => false,
        };
        !flow.definitions(EXPORTS).is_empty() || !flow.fields(EXPORTS).is_empty() || flow.nodes.iter().any(is_sign)
    }

    fn has_pattern_for(&self, path: &str, counts: fn(&str) -> bool) -> bool {
        let matches = |(start, end): &(String, String)| counts(start) && path.starts_with(start) && path.ends_with(end);
        self.patterns.iter().flatten().any(matches)
    }
}
