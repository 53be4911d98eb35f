//! Runs every sample under `samples/RULE/`, and compares its findings with the snapshot beside it.
//!
//! A sample is a few files, each after a heading such as `-- old/a.js --`, `-- new/a.js --` or `-- both/a.js --`.
//! `-- new registry --` and `-- new oddities --` hold JSON. In a file, `⟨hex 00ff⟩` stands for bytes and `⟨300 blanks⟩`
//! for blanks. A sample whose name starts with `quiet` must not raise its rule, and every other must. For
//! `not-in-source`, the old side is the repository. An old side is empty only under the heading `-- first release --`.

mod manual;

use shipdiff_analysis::{facts::Facts, release::Release};
use shipdiff_assess::findings::assess_against_source;
use std::{fs, path::Path};

use serde::Deserialize;
use shipdiff_archive::{Ecosystem, File, Mode, Oddity, Snapshot};
use shipdiff_assess::{
    findings::{Finding, Published, assess},
    source::{Alignment, Shipped},
};
use shipdiff_model::CheckedProvenance;

#[derive(Default)]
struct Side {
    files: Vec<File>,
    oddities: Vec<Oddity>,
    registry: Registry,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Registry {
    manifest: Option<Box<serde_json::value::RawValue>>,
    publisher: Option<String>,
    provenance: Option<CheckedProvenance>,
    hosts: Vec<String>,
}

impl Side {
    fn add(&mut self, heading: &str, body: &str) {
        match heading {
            " registry" => self.registry = serde_json::from_str(body).unwrap(),
            " oddities" => self.oddities = serde_json::from_str(body).unwrap(),
            path => self.files.push(File::new(&path[1..], Mode::Regular, expand(body))),
        }
    }

    fn snapshot(&self) -> Snapshot {
        let mut files = self.files.clone();
        if files.iter().any(|file| file.path.contains(".dist-info/")) {
            for file in &mut files {
                file.installed_path = Some(format!("site-packages/{}", file.path));
            }
        }
        Snapshot::new(files, self.oddities.clone())
    }

    fn listed(&self) -> Option<&str> {
        self.registry.manifest.as_ref().map(|json| json.get())
    }

    fn published(&self) -> Published<'_> {
        let Registry { publisher, provenance, hosts, .. } = &self.registry;
        Published {
            publisher: publisher.as_deref(),
            publishing: None,
            provenance: provenance.as_ref(),
            registry_hosts: hosts,
            default_hosts: &[],
        }
    }
}

fn expand(body: &str) -> Vec<u8> {
    let mut pieces = body.split('⟨');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        let (code, rest) = piece.split_once('⟩').unwrap();
        match code.split_once(' ').unwrap() {
            ("hex", digits) => bytes.extend(hex::decode(digits).unwrap()),
            (count, "blanks") => bytes.extend(b" ".repeat(count.parse().unwrap())),
            other => panic!("unknown code {other:?}"),
        }
        bytes.extend(rest.as_bytes());
    }
    bytes
}

fn findings(rule: &str, sample: &str) -> Vec<Finding> {
    let (mut old, mut new) = (Side::default(), Side::default());
    for entry in format!("\n{sample}").split("\n-- ").skip(1) {
        let (heading, body) = entry.split_once(" --").unwrap();
        let body = body.strip_prefix('\n').unwrap_or(body).trim_end_matches('\n');
        for (name, side) in [("old", &mut old), ("new", &mut new)] {
            if let Some(heading) = heading.strip_prefix(name).or(heading.strip_prefix("both")) {
                side.add(heading, body);
            }
        }
    }
    if old.files.is_empty() && !sample.contains("-- first release --") && rule != "not-in-source" {
        old.add("/LICENSE", "");
    }
    let (before, after) = (old.snapshot(), new.snapshot());
    let is_python = after.files().iter().any(|file| file.path == "PKG-INFO" || file.path.contains(".dist-info/"));
    let ecosystem = if is_python { Ecosystem::Pypi } else { Ecosystem::Npm };
    let facts = Facts::default();
    if rule == "not-in-source" {
        let release = Shipped { ecosystem, name: "demo", version: "1.0.1", files: &after };
        return assess_against_source(release, &Alignment::new(release, &before), &before, None, &facts).findings;
    }
    let changes = shipdiff_diff::changes(&before, &after);
    let before = Release::new(ecosystem, "demo", "1.0.0", &before, &facts).listed_as(old.listed());
    let after = Release::new(ecosystem, "demo", "1.0.1", &after, &facts).listed_as(new.listed());
    assess(&before, &after, &changes, (old.published(), new.published())).findings
}

fn names_in(folder: &Path) -> Vec<String> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn every_rule_has_samples_that_give_their_snapshots() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for file in names_in(&root.join("src/findings/rules")).iter().filter(|name| *name != "mod.rs") {
        let rule = file.trim_end_matches(".rs").replace('_', "-");
        let folder = root.join("tests/rules/samples").join(&rule);
        let names = names_in(&folder);
        let samples: Vec<_> = names.iter().filter_map(|name| name.strip_suffix(".txt")).collect();
        assert!(samples.iter().any(|name| name.starts_with("quiet")) && samples.len() > 1, "{rule}");
        for name in samples {
            let found = findings(&rule, &fs::read_to_string(folder.join(format!("{name}.txt"))).unwrap());
            let is_raised = found.iter().any(|finding| finding.rule.to_string() == rule);
            assert_eq!(is_raised, !name.starts_with("quiet"), "{rule}/{name}: {found:?}");
            if found.is_empty() {
                continue;
            }
            let line = |it: &Finding| {
                format!("{} {} {}: {}\n", it.severity, it.rule, it.place().unwrap_or("-".into()), it.message)
            };
            insta::with_settings!({ snapshot_path => &folder, prepend_module_to_snapshot => false, omit_expression => true }, {
                insta::assert_snapshot!(name, found.iter().map(line).collect::<String>());
            });
        }
    }
}
