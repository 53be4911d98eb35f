//! `startup-hook`: Python runs some files at every start, whether or not the package is ever imported.
//!
//! For example, a `.pth` file with the line `import demo`.

use std::hash::Hash;

use shipdiff_archive::File;
use shipdiff_diff::Change;

use crate::findings::{context::Context, evidence::Evidence, finding::Rule, place::Place};

pub(super) struct StartupHook<'a> {
    file: &'a File,
    kind: HookKind<'a>,
}

enum HookKind<'a> {
    ImportLine { offset: usize },
    Module(&'a str),
}

impl Evidence for StartupHook<'_> {
    const RULE: Rule = Rule::StartupHook;

    fn identity(&self) -> impl Eq + Hash {
        &self.file.path
    }

    fn place(&self, _: &Context) -> Place {
        match self.kind {
            HookKind::ImportLine { offset } => Place::at(&self.file.path, &self.file.contents, offset),
            HookKind::Module(_) => Place::file(&self.file.path),
        }
    }

    fn message(&self) -> String {
        let what = match self.kind {
            HookKind::ImportLine { .. } => "this .pth file has an import line".to_owned(),
            HookKind::Module(name) => format!("it installs {name}"),
        };
        format!("{what}, which Python runs at every start")
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<StartupHook<'a>> {
    context.changes.iter().copied().filter_map(new_hook).collect()
}

fn new_hook(change: Change<'_>) -> Option<StartupHook<'_>> {
    let file = change.new()?;
    let name = in_site_packages(file)?;
    if change.old().is_some_and(|old| old.contents == file.contents && in_site_packages(old) == Some(name)) {
        return None;
    }
    if name.ends_with(".pth") && !name.contains('/') {
        return Some(StartupHook { file, kind: HookKind::ImportLine { offset: import_line(&file.contents)? } });
    }
    let module = name.split(['/', '.']).next()?;
    matches!(module, "sitecustomize" | "usercustomize").then_some(StartupHook { file, kind: HookKind::Module(module) })
}

/// The file's path below site-packages. An sdist's build decides that, so there its usual roots stand in.
fn in_site_packages(file: &File) -> Option<&str> {
    match &file.installed_path {
        Some(path) => path.rsplit_once("site-packages/").or(path.rsplit_once("dist-packages/")).map(|(_, rest)| rest),
        None => Some(file.path.strip_prefix("src/").unwrap_or(&file.path)),
    }
}

fn import_line(text: &[u8]) -> Option<usize> {
    // Newer Pythons split a .pth file at every Unicode line break, and skip a byte order mark.
    let starts_line = |at: usize| matches!(text[..at], [] | [.., b'\n'..=b'\r' | 0x1c..=0x1e | 0x85] | [.., 0xe2, 0x80, 0xa8 | 0xa9] | [0xef, 0xbb, 0xbf]);
    memchr::memmem::find_iter(text, b"import")
        .find(|at| starts_line(*at) && matches!(text.get(at + 6), Some(b' ' | b'\t')))
}
