//! Which files of a project are its code, and their flows.

use std::sync::LazyLock;

use bytes::Bytes;
use regex::bytes::Regex;
use shipdiff_analysis::facts::Facts;
use shipdiff_archive::{Ecosystem, File};
use shipdiff_syntax::{flow::Flow, module::Dialect, paths::file_name};

/// Nobody writes a larger file by hand.
const MAX_BYTES: usize = 2 << 20;

/// Astro's code stands between two rules at the top.
static FRONT_MATTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s-u)\A(?:\xef\xbb\xbf)?\s*---(.*?)\n---").expect("the pattern is valid"));

/// A comment is matched too, so that a script within one is passed over.
static SCRIPT_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)<!--.*?-->|<script\b((?:"[^"]*"|'[^']*'|[^>"'])*)>(.*?)</script\s*>"#)
        .expect("the pattern is valid")
});

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Script,
    /// Vue, Svelte or Astro, of which the scripts are read.
    Component,
    Python,
    /// It is not read, but may import a package all the same.
    Notebook,
}

impl Language {
    /// `None` for what is no code, or is not the project's own.
    pub fn of(File { path, contents, .. }: &File) -> Option<Self> {
        if is_installed(path) || path.ends_with(".min.js") || file_name(path).starts_with(".pnp.") {
            return None;
        }
        let first_line = || contents.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let runs_with =
            |name: &str| contents.starts_with(b"#!") && memchr::memmem::find(first_line(), name.as_bytes()).is_some();
        match file_name(path).rsplit_once('.').map(|(_, ending)| ending) {
            Some("js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts") => Some(Self::Script),
            Some("vue" | "svelte" | "astro") => Some(Self::Component),
            Some("py" | "pyw") => Some(Self::Python),
            Some("ipynb") => Some(Self::Notebook),
            None if runs_with("node") => Some(Self::Script),
            None if runs_with("python") => Some(Self::Python),
            _ => None,
        }
    }

    pub fn ecosystem(self) -> Ecosystem {
        if matches!(self, Self::Python | Self::Notebook) { Ecosystem::Pypi } else { Ecosystem::Npm }
    }
}

fn is_installed(path: &str) -> bool {
    path.split('/').any(|name| matches!(name, "node_modules" | "site-packages" | ".yarn"))
}

/// Whether the file says where a project starts, or where its imports lead.
pub fn is_setting(path: &str) -> bool {
    let name = file_name(path);
    let is_for_typescript = (name.starts_with("tsconfig") || name == "jsconfig.json") && name.ends_with(".json");
    !is_installed(path) && (is_for_typescript || matches!(name, "package.json" | "pyproject.toml" | "setup.cfg"))
}

pub(crate) struct Source {
    pub flow: Flow,
    pub text: Bytes,
    pub dialect: Dialect,
    line_starts: Vec<usize>,
}

impl Source {
    /// `None` if the file is no code.
    pub fn read(file: &File, facts: &Facts) -> Option<Result<Self, String>> {
        let (dialect, contents) = match Language::of(file)? {
            Language::Notebook => return Some(Err("it is a notebook".to_owned())),
            _ if file.contents.len() > MAX_BYTES => {
                return Some(Err(format!("it is over the limit of {} MiB", MAX_BYTES >> 20)));
            }
            Language::Component => script_blocks(&file.contents),
            Language::Script | Language::Python => (Dialect::of(file)?, file.contents.clone()),
        };
        Some(facts.flow_as_written(dialect, &contents).map_err(|failure| failure.to_string()).map(|(flow, text)| {
            let line_starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', &text).map(|end| end + 1)).collect();
            Self { flow, text, dialect, line_starts }
        }))
    }

    /// From one.
    pub fn line_at(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|start| *start <= offset as usize)
    }

    pub fn is_typed(&self) -> bool {
        matches!(self.dialect, Dialect::TypeScript | Dialect::Tsx | Dialect::Declarations)
    }
}

/// The file with blanks in place of all but its scripts, so that lines keep their numbers.
fn script_blocks(component: &[u8]) -> (Dialect, Bytes) {
    let mut scripts: Vec<u8> = component.iter().map(|byte| if *byte == b'\n' { b'\n' } else { b' ' }).collect();
    let mut dialect = Dialect::JavaScript;
    if let Some(code) = FRONT_MATTER.captures(component).and_then(|found| found.get(1)) {
        scripts[code.range()].copy_from_slice(code.as_bytes());
        dialect = Dialect::TypeScript;
    }
    for block in SCRIPT_BLOCK.captures_iter(component) {
        let Some((attributes, code)) = block.get(1).zip(block.get(2)) else { continue };
        let attributes = String::from_utf8_lossy(attributes.as_bytes()).replace(['"', '\''], "");
        if attributes.contains("json") {
            continue;
        }
        if attributes.contains("lang=ts") {
            dialect = if attributes.contains("lang=tsx") { Dialect::Tsx } else { Dialect::TypeScript };
        }
        scripts[code.range()].copy_from_slice(code.as_bytes());
    }
    (dialect, scripts.into())
}
