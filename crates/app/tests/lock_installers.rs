//! Mutates lockfiles. Whenever pip's parser or `npm ci` would take something else, `lock` must report a change.
//!
//! `SHIPDIFF_TEST_MUTANTS=10` tries ten times as many.

use std::{collections::BTreeSet, fs};

use base64::{Engine, prelude::BASE64_STANDARD};
use fastrand::Rng;
use serde_json::{Value, json};
use sha2::Digest;
use shipdiff_fixtures::npm_package;

use crate::support::{App, Reply};

/// Prints what pip takes from each file, or null if it refuses the file.
const PIP: &str = r#"
import json, sys, types
from pip._internal.models.format_control import FormatControl
from pip._internal.models.search_scope import SearchScope
from pip._internal.req.constructors import install_req_from_parsed_requirement
from pip._internal.req.req_file import parse_requirements
from pip._vendor.packaging.utils import canonicalize_name, canonicalize_version

class Finder:
    def __init__(self):
        self.search_scope = SearchScope(find_links=[], index_urls=["default"], no_index=False)
        self.format_control = FormatControl()
    find_links = property(lambda self: self.search_scope.find_links)
    index_urls = property(lambda self: self.search_scope.index_urls)
    def __getattr__(self, name):
        if name == "release_control":
            return None
        return lambda *arguments: None

def taken(path):
    finder, found = Finder(), set()
    session = types.SimpleNamespace(
        update_index_urls=lambda urls: None, add_trusted_host=lambda host, **_: found.add("trust " + host))
    for parsed in parse_requirements(path, session, finder):
        entry = install_req_from_parsed_requirement(parsed)
        versions = entry.req and sorted((s.operator, canonicalize_version(s.version)) for s in entry.specifier)
        found.add(str([canonicalize_name(entry.name or ""), versions, entry.link and entry.link.url]))
    return [sorted(found), finder.index_urls, finder.find_links]

results = []
for path in sys.argv[1:]:
    try:
        results.append(taken(path))
    except Exception as error:
        print(path, repr(error), file=sys.stderr)
        results.append(None)
print(json.dumps(results))
"#;

fn scaled(count: usize) -> usize {
    count * std::env::var("SHIPDIFF_TEST_MUTANTS").map_or(1, |factor| factor.parse().unwrap())
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// A refusal counts too, since it stops the change.
fn reports_a_change(app: &App, old: &str, new: &str) -> bool {
    let run = app.run(&format!("lock {old} {new} --format json"));
    run.status == 2 || run.json()["packages"] != json!([])
}

fn mutated_requirements(random: &mut Rng, base: &str) -> String {
    let mut text = base.to_owned();
    for _ in 0..random.usize(1..=2) {
        let line = match random.usize(..3) {
            0 => {
                pick(random, &["c==3", "a==1.1", "c", "./c-1-py3-none-any.whl", "c @ https://example.com/c.zip"]).into()
            }
            _ => {
                let (short, long, value) = pick(
                    random,
                    &[
                        ("-i", "--index-url", "https://example.com/i"),
                        ("--extra-index-url=", "--extra-index-url", "https://example.com/x"),
                        ("-f", "--find-links", "wheels"),
                        ("-r", "--requirement", "more.txt"),
                        ("-c", "--constraint", "index.txt"),
                        ("-e", "--editable", "git+https://example.com/c.git#egg=c"),
                        ("--trusted-host=", "--trusted-host", "example.com"),
                    ],
                );
                let (lead, quote) =
                    (pick(random, &["", "", "--pre ", "--no-binary c "]), pick(random, &["", "'", "\""]));
                let name = match random.bool() {
                    true => short.to_owned(),
                    false => format!("{}{}", &long[..random.usize(4..=long.len())], pick(random, &[" ", "=", "\t"])),
                };
                format!("{lead}{name}{quote}{value}{quote}")
            }
        };
        let mut line: String = line;
        if random.usize(..3) == 0 {
            line.insert_str(random.usize(..line.len()), pick(random, &["\\\n", "\\\n", "\\\n\\", " ", "#", "\\"]));
        }
        let before = pick(random, &["\n", "\n", "\r", "\x0c", "\x1c", "\u{2028}", " # x\x0b", "\n# x\\\n", " \\\n#\n"]);
        let ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        text.insert_str(pick(random, &ends), &format!("{before}{line}"));
    }
    if random.usize(..5) == 0 {
        text = text.replacen('\n', pick(random, &[" # x \\\n", "\\\n", "0\n"]), 1);
    }
    text
}

#[test]
fn reports_whatever_pips_parser_takes_differently() {
    let (app, mut random) = (App::new(), Rng::with_seed(1));
    let base = "a==1\n# a comment\nb==2 \\\n  ; python_version > '3'\n";
    app.write("project/more.txt", "d==4\n");
    app.write("project/index.txt", "--extra-index-url https://example.com/y\n");
    let mut texts = vec![base.to_owned()];
    texts.extend((0..scaled(100)).map(|_| mutated_requirements(&mut random, base)));
    let names: Vec<_> = (0..texts.len()).map(|number| format!("{number}.txt")).collect();
    for (name, text) in names.iter().zip(&texts) {
        app.write(&format!("project/{name}"), text);
    }
    let output = app.program("python3").env("PYTHONUTF8", "1").args(["-c", PIP]).args(&names).output().unwrap();
    let taken: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert!(taken[0].is_array(), "{output:?}");

    let differing: Vec<_> = (1..texts.len()).filter(|n| !taken[*n].is_null() && taken[*n] != taken[0]).collect();
    for &number in &differing {
        let run = app.run(&format!("lock 0.txt {} --format json", names[number]));
        assert!(run.status == 0 && run.json()["packages"] != json!([]), "{:?}: {}", texts[number], taken[number]);
    }
    println!("pip took something else from {} of {} files", differing.len(), texts.len() - 1);
    assert!(differing.len() > texts.len() / 3);
}

/// What `npm ci` installs, or `None` if it refuses.
fn npm_ci(app: &App, lock: &Value) -> Option<BTreeSet<String>> {
    app.write("project/package-lock.json", lock.to_string());
    let _ = fs::remove_dir_all(app.path("cache"));
    let mut npm = app.program("npm");
    npm.args(["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--fetch-retries=0"]);
    npm.args(["--registry", &app.registry.url]).arg("--cache").arg(app.path("cache"));
    npm.output().unwrap().status.success().then(|| {
        let folders = fs::read_dir(app.path("project/node_modules")).into_iter().flatten().flatten();
        folders.filter_map(|folder| fs::read_to_string(folder.path().join("id.txt")).ok()).collect()
    })
}

#[test]
fn reports_whatever_npm_ci_installs_differently() {
    let (app, mut random) = (App::new(), Rng::with_seed(1));
    let publish = |name, version| app.registry.publish(name, version, &[("id.txt", &format!("{name} {version}"))]);
    let (real, next, other) = (publish("a", "1.0.0"), publish("a", "1.1.0"), publish("other", "1.0.0"));
    let fork = npm_package("a", "1.0.0", &[("id.txt", "fork")]);
    let hash = |algorithm: &str, digest: &[u8]| format!("{algorithm}-{}", BASE64_STANDARD.encode(digest));
    let (strong, weak) = (hash("sha512", &sha2::Sha512::digest(&fork)), hash("sha256", &sha2::Sha256::digest(&fork)));
    app.write("project/fork.tgz", &fork);
    for path in ["/fork.tgz", "/fork/a/-/a-1.0.0.tgz"] {
        app.registry.reply(path, [Reply::Body("application/octet-stream", fork.clone())]);
    }
    let url = |path: &str| format!("{}/{path}", app.registry.url);
    let root = json!({"name": "app", "dependencies": {"a": "^1.0.0"}});
    app.write("project/package.json", root.to_string());
    let entry = json!({"version": "1.0.0", "resolved": url("a/-/a-1.0.0.tgz"), "integrity": real});
    let base = json!({"lockfileVersion": 3, "packages": {"": root, "node_modules/a": entry}});
    app.write("project/old", base.to_string());
    let installed = npm_ci(&app, &base).unwrap();

    let mut differing = 0;
    for _ in 0..scaled(12) {
        let mut entry = match random.usize(..6) {
            0 => json!({"version": "1.1.0", "integrity": pick(&mut random, &["", &next])}),
            1 => json!({"version": "1.0.0", "name": "other", "integrity": other}),
            _ => {
                let places = [url("fork.tgz"), url("fork/a/-/a-1.0.0.tgz"), "file:fork.tgz".into()];
                let shouted = real.replace("sha512", "SHA512");
                let hashes = [vec![], vec![&*strong], vec![&weak], vec![&real, &strong], vec![&shouted, &weak]];
                let mut entry =
                    json!({"version": "1.0.0", "integrity": hashes[random.usize(..hashes.len())].join(" ")});
                entry[pick(&mut random, &["resolved", "resolved", "_resolved"])] = random.choice(places).into();
                entry
            }
        };
        entry[pick(&mut random, &["inBundle", "dev", "peer", "hasInstallScript"])] = true.into();
        let mut lock = base.clone();
        lock["packages"]["node_modules/a"] = entry;
        match random.usize(..4) {
            0 => lock["workspaces"] = json!({}),
            1 => lock["dependencies"] = json!({"a": base["packages"]["node_modules/a"]}),
            _ => {}
        }
        if npm_ci(&app, &lock).is_some_and(|files| files != installed) {
            differing += 1;
            assert!(reports_a_change(&app, "old", "package-lock.json"), "{lock:#}");
        }
    }
    println!("npm installed something else from {differing} of {} files", scaled(12));
    assert!(differing >= scaled(4));
}
