//! Which entries of a folder npm packs, by the rules of npm-packlist and ignore-walk in npm 11.

use std::path::Path;

use serde_json::Value;
use shipdiff_base::error::{Error, Result};
use walkdir::{DirEntry, WalkDir};

use super::glob::Glob;

pub(super) const DEFAULTS: &str = ".npmignore\n.gitignore\n**/.git\n**/.svn\n**/.hg\n**/CVS\n**/.git/**\n**/.svn/**\n\
    **/.hg/**\n**/CVS/**\n/.lock-wscript\n/.wafpickle-*\n/build/config.gypi\nnpm-debug.log\n**/.npmrc\n.*.swp\n.DS_Store\n\
    **/.DS_Store/**\n._*\n**/._*/**\n*.orig\n/archived-packages/**";

/// They come after a package's own rules, and so outrank them.
const STRICT: &str = "/.git\n!/package.json\n!/readme{,.*[^~$]}\n!/copying{,.*[^~$]}\n!/license{,.*[^~$]}\n\
    !/licence{,.*[^~$]}\n/.git\n/node_modules\n.npmrc\n/package-lock.json\n/yarn.lock\n/pnpm-lock.yaml\n/bun.lockb";

pub(super) struct Rule {
    glob: Glob,
    includes: bool,
}

pub(super) fn parse(text: &str) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let pattern = line.trim_start_matches('!');
        let too_large = || Error::bad_request(format!("the pattern `{line:.80}` is too long or too deeply nested"));
        let includes = (line.len() - pattern.len()) % 2 == 1;
        rules.push(Rule { glob: Glob::new(pattern).ok_or_else(too_large)?, includes });
    }
    Ok(rules)
}

/// What a manifest says about packing, as lines of an ignore file.
pub(super) struct PackageRules {
    /// From `files`. They take the place of the top folder's ignore file.
    pub listed: Option<String>,
    pub strict: String,
    /// The entries of `files` that are files.
    pub required: Vec<String>,
}

impl PackageRules {
    pub fn of(folder: &Path, manifest: &Value) -> Self {
        let (mut listed, mut strict, mut required) = (vec!["*".to_owned()], vec![STRICT.to_owned()], Vec::new());
        for entry in manifest["files"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            let entry = if entry.starts_with("./") { &entry[1..] } else { entry };
            let entry = if entry.ends_with("/*") { format!("{entry}*") } else { entry.to_owned() };
            match folder.join(entry.trim_start_matches('!').trim_start_matches('/')).symlink_metadata() {
                Ok(found) if found.is_file() => {
                    strict.insert(0, format!("!{entry}"));
                    required.push(entry.strip_prefix('/').unwrap_or(&entry).to_owned());
                }
                Ok(found) if found.is_dir() => listed.push(format!("!{entry}\n!{entry}/**")),
                Ok(_) => {}
                Err(_) => listed.push(format!("!{entry}")),
            }
        }
        let entries = [&manifest["browser"], &manifest["main"]].into_iter().filter_map(Value::as_str);
        strict.extend(entries.filter(|entry| !entry.is_empty()).map(|entry| format!("!/{entry}")));
        if let Some(commands) = manifest["directories"]["bin"].as_str().filter(|_| manifest["bin"].is_null()) {
            strict.extend(commands_in(folder, &tidy(commands)).map(|command| format!("!/{command}")));
        }
        strict.extend(commands(manifest).map(|command| format!("!/{command}")));
        Self { listed: manifest["files"].is_array().then(|| listed.join("\n")), strict: strict.join("\n"), required }
    }
}

/// npm tidies these paths, though not those of `main` and `browser`.
fn commands(manifest: &Value) -> impl Iterator<Item = String> {
    let commands: Vec<_> = match &manifest["bin"] {
        Value::Object(commands) => commands.values().collect(),
        Value::Array(commands) => commands.iter().collect(),
        command => vec![command],
    };
    commands.into_iter().filter_map(Value::as_str).map(tidy).filter(|path| !path.is_empty())
}

fn tidy(path: &str) -> String {
    path.split(['/', '\\']).filter(|name| !matches!(*name, "" | "." | "..")).collect::<Vec<_>>().join("/")
}

/// Every file below `directories.bin` that is not hidden is a command.
fn commands_in(package: &Path, folder: &str) -> impl Iterator<Item = String> {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(package.join(folder)).into_iter().filter_entry(is_visible).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.filter_map(move |file| Some(tidy(file.path().strip_prefix(package).ok()?.to_str()?)))
}

/// The rules of one folder, and of those above it in its package.
pub(super) struct Level<'a> {
    pub parent: Option<&'a Level<'a>>,
    pub name: &'a str,
    pub rules: Vec<Rule>,
    /// Whether the folder was included itself, and not only for something in it. Only then can it overrule its parent.
    pub is_exact: bool,
}

impl Level<'_> {
    pub fn includes_file(&self, name: &str) -> bool {
        self.includes(name, false, None)
    }

    pub fn enters_folder(&self, name: &str) -> bool {
        self.includes(name, true, None)
    }

    /// `own_name` is set if `path` leads into a folder below this one.
    fn includes(&self, path: &str, is_folder: bool, own_name: Option<&str>) -> bool {
        let from_parent =
            |parent: &Self| parent.includes(&format!("{}/{path}", self.name), is_folder, own_name.or(Some(path)));
        let mut is_included = self.parent.is_none_or(from_parent);
        if !is_included && !self.is_exact {
            return false;
        }
        for rule in &self.rules {
            if rule.includes != is_included && rule.matches(path, is_folder, own_name) {
                is_included = rule.includes;
            }
        }
        is_included
    }
}

impl Rule {
    fn matches(&self, path: &str, is_folder: bool, own_name: Option<&str>) -> bool {
        let matches = |path: &str, is_partial| {
            self.glob.matches(&format!("/{path}"), is_partial) || self.glob.matches(path, is_partial)
        };
        let matches_folder = |path: &str| matches(&format!("{path}/"), false) || (self.includes && matches(path, true));
        let matches_own_name = || self.glob.is_relative() && own_name.is_some_and(matches_folder);
        matches(path, false) || (is_folder && (matches_folder(path) || matches_own_name()))
    }
}
