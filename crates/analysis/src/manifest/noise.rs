//! The parts of a `package.json` that are for its maintainers: no installer acts on them, and the code does not.

use std::sync::LazyLock;

use foldhash::HashSet;
use rayon::prelude::*;
use regex::bytes::Regex;
use serde_json::Value;
use shipdiff_archive::File;
use shipdiff_syntax::{module::Dialect, patterns::compile};

use super::scripts::commands_of_installation;
use crate::{graph::is_among_tests, parallel::once, release::Release};

/// npm 6 and yarn 1 run these as they remove a package.
const REMOVAL_HOOKS: [&str; 3] = ["preuninstall", "uninstall", "postuninstall"];

/// `npm run name`, `yarn name`, or the same in a list of words.
static RUNS_A_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"(?:npm|yarn|bun)(?:\.cmd)?[\s"'`,\[]{1,8}(?:run(?:-script)?[\s"'`,]{1,8})?([\w:.-]+)"#)
});
static READS_A_FIELD: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"[.\["'`{,]\s?(?:devDependencies|gitHead|scripts)["'`]?\s?[\].,;:=)}\[|?]"#));

#[derive(Default)]
pub struct Noise {
    /// Of `devDependencies` and `gitHead`.
    pub fields: HashSet<&'static str>,
    /// The scripts that something may run. `None` if that may be any.
    live_scripts: Option<HashSet<String>>,
}

impl Noise {
    pub fn has_script(&self, name: &str) -> bool {
        let main = name.strip_prefix("pre").or(name.strip_prefix("post")).unwrap_or(name);
        self.live_scripts.as_ref().is_some_and(|live| !live.contains(name) && !live.contains(main))
    }
}

impl Release<'_> {
    pub fn noise(&self) -> &Noise {
        once(&self.noise, || self.find_noise())
    }

    fn find_noise(&self) -> Noise {
        let manifest = self.package_json();
        let is_code = |file: &&File| {
            Dialect::of(file).is_some_and(|dialect| !dialect.is_declarations()) && !is_among_tests(&file.path)
        };
        let code: Vec<_> = self.files.files().par_iter().filter(is_code).collect();
        let mut noise = Noise { fields: HashSet::from_iter(["devDependencies", "gitHead"]), live_scripts: None };
        let read: HashSet<&str> = code.par_iter().flat_map_iter(|file| fields_read_by(file)).collect();
        noise.fields.retain(|field| !read.contains(field));
        // A hook may well run `npm install`, or any script.
        if !self.hooks("").is_empty() {
            noise.fields.remove("devDependencies");
        } else if !read.contains("scripts") {
            let mut live: HashSet<_> = code.par_iter().flat_map_iter(|file| scripts_run_by(&file.contents)).collect();
            live.extend(REMOVAL_HOOKS.map(str::to_owned));
            live.extend(scripts_of_installation(&manifest));
            noise.live_scripts = Some(with_their_own_calls(live, &manifest));
        }
        noise
    }
}

/// Those that a file which loads the manifest may take from it.
fn fields_read_by(file: &File) -> Vec<&'static str> {
    let loads = [&b"package.json"[..], b"/package\"", b"/package'"];
    if !loads.iter().any(|name| memchr::memmem::find(&file.contents, name).is_some()) {
        return Vec::new();
    }
    let found: Vec<_> = READS_A_FIELD.find_iter(&file.contents).map(|found| found.as_bytes()).collect();
    let is_read = |field: &&str| found.iter().any(|text| memchr::memmem::find(text, field.as_bytes()).is_some());
    ["devDependencies", "gitHead", "scripts"].into_iter().filter(is_read).collect()
}

fn scripts_run_by(text: &[u8]) -> Vec<String> {
    RUNS_A_SCRIPT.captures_iter(text).map(|found| String::from_utf8_lossy(&found[1]).into_owned()).collect()
}

fn scripts_of_installation(manifest: &Value) -> Vec<String> {
    let commands: HashSet<_> = commands_of_installation(manifest).into_iter().collect();
    let scripts = manifest["scripts"].as_object().into_iter().flatten();
    let run = scripts.filter(|(_, command)| command.as_str().is_some_and(|command| commands.contains(command)));
    run.map(|(name, _)| name.clone()).chain(["install".to_owned()]).collect()
}

fn with_their_own_calls(mut live: HashSet<String>, manifest: &Value) -> HashSet<String> {
    let mut pending = Vec::from_iter(live.iter().cloned());
    while let Some(name) = pending.pop() {
        let called = scripts_run_by(manifest["scripts"][&name].as_str().unwrap_or_default().as_bytes());
        pending.extend(called.into_iter().filter(|called| live.insert(called.clone())));
    }
    live
}
