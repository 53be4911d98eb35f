//! What the tests of this crate share.

mod formats;
mod property;

use std::collections::BTreeMap;

use shipdiff_model::platform::Machines;

use crate::{Change, Input, Kind, Lockfile, Tree, Update, is_lockfile_path, read_file};

/// A tree in memory. A text that starts with `-> ` is a link.
pub struct Files {
    texts: BTreeMap<String, String>,
    paths: Vec<String>,
}

impl Files {
    pub fn new(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let texts = BTreeMap::from_iter(files.iter().map(|(path, text)| (path.as_ref().into(), text.as_ref().into())));
        Self { paths: texts.keys().cloned().collect(), texts }
    }

    pub fn lockfiles(&self) -> Vec<Input<'_>> {
        let input = |path: &String| Input {
            name: path.clone(),
            shown_path: path.clone(),
            path: path.clone(),
            tree: self,
            bytes: read_file(self, path).map_err(|error| error.to_string()),
        };
        self.paths.iter().filter(|path| is_lockfile_path(path)).map(input).collect()
    }
}

impl Tree for Files {
    fn kind(&self, path: &str) -> Kind {
        match self.texts.get(path) {
            Some(text) => text.strip_prefix("-> ").map_or(Kind::File, |target| Kind::Link(target.into())),
            None if self.paths.iter().any(|other| other.starts_with(&format!("{path}/"))) => Kind::Folder,
            None => Kind::Missing,
        }
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        self.texts.get(path).map(|text| text.clone().into_bytes()).ok_or("no such file".into())
    }

    fn paths(&self) -> &[String] {
        &self.paths
    }
}

pub fn refusal(text: &str) -> String {
    Lockfile::read(&Input::alone("it", text.as_bytes())).err().expect("it is refused").to_string()
}

/// Each entry as `name version from source`, with its hashes and its patch. `COMMIT` stands for a commit's id.
pub fn entries(text: &str) -> Vec<String> {
    let commit = "c".repeat(40);
    let lockfile = Lockfile::read(&Input::alone("it", text.replace("COMMIT", &commit).as_bytes())).unwrap();
    let mut rows = Vec::new();
    for entry in &lockfile.entries {
        let mut words = vec![entry.package.name.clone(), entry.version.clone(), format!("from {}", entry.source)];
        words.extend(entry.checksums.iter().map(ToString::to_string));
        words.extend(entry.alterations());
        words.extend(entry.marker.iter().filter(|marker| !marker.is_empty()).map(|marker| format!("; {marker}")));
        rows.push(Vec::from_iter(words.join(" ").split_whitespace()).join(" ").replace(&commit, "COMMIT"));
    }
    rows
}

/// Each change as `name from → to status`, with its concerns.
pub fn rows(changes: &[Change]) -> Vec<String> {
    let row = |change: &Change| {
        let [from, to] = [&change.from, &change.to].map(|side| side.as_ref().map_or("-", |entry| &entry.version));
        let concerns: String = change.concerns.iter().map(|concern| format!("; {concern}")).collect();
        format!("{} {from} → {to} {}{concerns}", change.package.name, change.status)
    };
    changes.iter().map(row).collect()
}

pub fn between(old: &str, new: &str, machines: &Machines) -> Vec<Change> {
    Update::between(&Input::alone("old", old.as_bytes()), &Input::alone("new", new.as_bytes()), machines)
        .unwrap()
        .changes
}

pub fn update(old: &Files, new: &Files) -> Update {
    Update::of_repository(&old.lockfiles(), &new.lockfiles(), &Machines::default())
}
