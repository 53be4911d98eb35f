//! The relative imports of a release that lead to no file, and did not do so before.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use shipdiff_analysis::{Way, graph::is_among_tests, release::Release};
use shipdiff_archive::File;
use shipdiff_syntax::{
    flow::{IMPORT, Node},
    language::line_at,
    module::Dialect,
    outline::Root,
    paths::resolve,
};
use utoipa::ToSchema;

const MAX_LISTED: usize = 100;

/// An entry point or an import that leads to no file.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Unresolved {
    pub path: String,
    pub line: Option<usize>,
    pub specifier: String,
}

impl Unresolved {
    pub fn describe(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}{line} names {}, which the package does not hold", self.path, self.specifier)
    }
}

pub fn unresolved_imports<'a>(old: &Release<'a>, new: &Release<'a>) -> Vec<Unresolved> {
    let is_broken = |release: &Release<'a>, file: &'a File| -> HashSet<String> {
        let imports = release.imports_of(file).into_iter();
        imports
            .filter(|import| import.found.is_none() && import.name.starts_with('.'))
            .map(|import| import.name)
            .collect()
    };
    let mut found = Vec::new();
    for file in new.files.files().iter().filter(|file| !is_among_tests(&file.path)) {
        let mut suspects = is_broken(new, file);
        if let Some(before) = old.files.file(&file.path).filter(|_| !suspects.is_empty()) {
            suspects = &suspects - &is_broken(old, before);
        }
        if !suspects.is_empty() {
            found.extend(real_imports_among(&suspects, new, file));
        }
    }
    found.extend(lost_declarations(old, new));
    found.truncate(MAX_LISTED);
    found
}

/// The imports in declarations whose files are gone.
fn lost_declarations(old: &Release, new: &Release) -> Vec<Unresolved> {
    let is_declarations = |file: &&File| Dialect::of(file) == Some(Dialect::Declarations);
    if old.files.files().iter().filter(is_declarations).all(|file| new.files.file(&file.path).is_some()) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for file in new.files.files().iter().filter(is_declarations) {
        let Ok((outline, _)) = new.facts.outline(Dialect::Declarations, file) else { continue };
        let references = outline.definitions.iter().flat_map(|def| def.refers_to.iter().chain(&def.bases));
        let specifiers = references.filter_map(|reference| match &reference.root {
            Root::Module(specifier) if specifier.starts_with('.') => Some(specifier),
            _ => None,
        });
        for specifier in specifiers.collect::<BTreeSet<_>>() {
            let has = |release: &Release| release.modules.resolve_types(&file.path, Way::Import, specifier).is_some();
            if has(old) && !has(new) {
                found.push(Unresolved { path: file.path.clone(), line: None, specifier: specifier.clone() });
            }
        }
    }
    found
}

/// The quick list has every quoted path, those in comments and those that may fail too.
fn real_imports_among(suspects: &HashSet<String>, release: &Release, file: &File) -> Vec<Unresolved> {
    let Some(dialect) = Dialect::of(file) else { return Vec::new() };
    let Ok((flow, source)) = release.facts.flow_as_written(dialect, &file.contents) else { return Vec::new() };
    let (flow, way) = (&flow, if dialect.is_python() { Way::Python } else { Way::Require });
    let (mut found, mut seen) = (Vec::new(), HashSet::default());
    for call in flow.calls.iter().filter(|call| !flow.is_guarded(call.span.start)) {
        let is_import = match flow.node(call.callee) {
            Node::Global(name) => matches!(flow.name(name), IMPORT | "require"),
            Node::Read(variable) => flow.global_name(variable) == Some("require"),
            _ => false,
        };
        let Some(Node::Text { text, .. }) = flow.items(call.arguments).first().map(|item| flow.node(item.value)) else {
            continue;
        };
        let specifier = flow.name(text);
        let is_native_or_stub = || {
            let stem = specifier.trim_start_matches('.');
            let folder = "../".repeat((specifier.len() - stem.len()).saturating_sub(1));
            let stem = resolve(&file.path, &(folder + &stem.replace('.', "/"))).unwrap_or_default();
            let is_meant =
                |other: &File| other.path.strip_prefix(&stem).is_some_and(|rest| rest.starts_with(['.', '/']));
            stem.is_empty() || specifier.ends_with('.') || release.files.files().iter().any(is_meant)
        };
        if is_import
            && suspects.contains(specifier)
            && seen.insert(specifier)
            && !(way == Way::Python && is_native_or_stub())
        {
            let line = Some(line_at(&source, call.span.start as usize));
            found.push(Unresolved { path: file.path.clone(), line, specifier: specifier.to_owned() });
        }
    }
    found
}
