//! Stand-ins for attacks are raised and quoted, and a site that only moves is not new.

use std::collections::BTreeMap;

use shipdiff_analysis::facts::Facts;
use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
use shipdiff_assess::findings::{Assessment, Severity};

use crate::support::assess_snapshots;

type Files = BTreeMap<String, String>;

fn assessed(ecosystem: Ecosystem, old: &Files, new: &Files) -> Assessment {
    let [old, new] = [old, new].map(|files| {
        let file = |(path, text): (&String, &String)| {
            File::new(path.as_str(), Mode::Regular, text.replace("⟨ELF⟩", "\x7fELF\0\0\0\0"))
        };
        Snapshot::new(files.iter().map(file).collect(), Vec::new())
    });
    assess_snapshots(ecosystem, &old, &new, &Facts::default())
}

fn files(list: &[(&str, &str)]) -> Files {
    list.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect()
}

/// `kind when api detail (path:line)` for each new effect.
fn effects(old: &[(&str, &str)], new: &[(&str, &str)]) -> Vec<String> {
    let is_python = new.iter().any(|(path, _)| path.ends_with(".py"));
    let found = assessed(if is_python { Ecosystem::Pypi } else { Ecosystem::Npm }, &files(old), &files(new));
    found
        .effects
        .iter()
        .map(|it| format!("{} {} {} {:?} {}", it.effect, it.when, it.api, it.detail, it.place()))
        .collect()
}

fn plant(package: &Files, entry: &str, code: &str) -> Files {
    let (mut planted, folder) = (package.clone(), &entry[..entry.rfind('/').map_or(0, |slash| slash + 1)]);
    for (index, part) in format!("\n{code}").split("\n-- ").enumerate() {
        let (path, text) = match part.split_once(" --\n").filter(|_| index > 0) {
            Some((name, text)) => (format!("{folder}{name}"), text),
            None => (entry.to_owned(), part),
        };
        if !text.trim().is_empty() {
            *planted.entry(path).or_default() += &format!("{}\n", text.trim_start());
        }
    }
    planted
}

fn check_stand_ins(ecosystem: Ecosystem, text: &str, entry: &str, package: Files) {
    let mut entries = text.split("\n== ").skip(1).map(|entry| entry.split_once('\n').unwrap());
    let base = plant(&package, entry, entries.next().unwrap().1);
    let mut faults = Vec::new();
    for (heading, code) in entries {
        let found = assessed(ecosystem, &base, &plant(&base, entry, code));
        let [_, expected, quoted] = heading.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{heading}")
        };
        let worst = found.findings.first().map_or(Severity::Info, |finding| finding.severity);
        let is_raised = match expected {
            "quiet" => worst == Severity::Info,
            "mild" => worst == Severity::Medium,
            _ => found.findings.iter().any(|finding| format!("{} {}", finding.severity, finding.rule) == expected),
        };
        let brief = format!("{:#?} {:#?}", found.findings, found.effects);
        if !is_raised || !brief.contains(quoted) || !found.effect_limits.is_empty() {
            faults.push(format!("{heading}\n{:?}\n{:?}\n{:?}\n", found.findings, found.effects, found.effect_limits));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn stand_ins_in_javascript() {
    let manifest = r#"{"bin": "own-cli.js", "scripts": {"postinstall": "node setup-hook.js && sh setup-hook.sh"}}"#;
    let package = files(&[("package.json", manifest), ("index.js", "exports.client = require('./own-client');\n")]);
    check_stand_ins(Ecosystem::Npm, include_str!("stand-ins/javascript.txt"), "index.js", package);
}

#[test]
fn stand_ins_in_python() {
    let package = files(&[("setup.py", "from demo.own_build import VERSION\n"), ("demo/__init__.py", "A = 1\n")]);
    let package = package.into_iter().chain([("PKG-INFO".into(), "Name: demo\n".into())]).collect();
    check_stand_ins(Ecosystem::Pypi, include_str!("stand-ins/python.txt"), "demo/__init__.py", package);
}

const SAVE: &str = "const fs = require('fs');\nfunction saveState(state) { fs.writeFileSync(state.folder + '/state.json', state.toJSON()); }\n";

#[test]
fn a_site_that_moves_is_renamed_or_is_minified_is_not_new() {
    let minified = "import{writeFileSync as a}from\"node:fs\";const b=c=>{a(`${c.folder}/state.json`,c.toJSON())};";
    let bundled = "var m=__toESM(require('fs'));function s(t){(0,m.writeFileSync)(t.folder+'/state.json',t.toJSON())}";
    for rebuilt in [minified, bundled, &SAVE.replace("saveState", "persist")] {
        assert_eq!(effects(&[("a.js", SAVE)], &[("a.js", rebuilt)]), [""; 0], "{rebuilt}");
        assert_eq!(effects(&[("a.js", SAVE), ("b.js", "")], &[("a.js", "1"), ("b.js", rebuilt)]), [""; 0], "{rebuilt}");
        assert_eq!(effects(&[("a.js", SAVE)], &[("a.js", SAVE), ("a.min.js", rebuilt)]), [""; 0], "{rebuilt}");
    }
}

#[test]
fn a_second_use_is_new_and_so_is_one_that_takes_the_place_of_another() {
    let old = "function load(url) { return fetch(url).then(r => r.json()).catch(logger.warning) }\n";
    let other = "function track(event) { queue.shift(); fetch(event.target); metrics.increment() }\n";
    let expected = [r#"network call fetch [] a.js:1"#];
    assert_eq!(effects(&[("a.js", old)], &[("a.js", &format!("{other}{old}"))]), expected);
    assert_eq!(effects(&[("a.js", old)], &[("a.js", other)]), expected);
}

#[test]
fn one_site_in_several_builds_is_shown_in_its_most_readable_copy() {
    let minified = format!("{}{}", "var q=1;".repeat(50), SAVE.replace('\n', ""));
    let found = assessed(Ecosystem::Npm, &files(&[]), &files(&[("a.min.js", &minified), ("lib/long-name.js", SAVE)]));
    let [effect] = &found.effects[..] else { panic!("{:?}", found.effects) };
    assert_eq!((effect.place(), &effect.also_in[..]), ("lib/long-name.js:2".into(), &["a.min.js".to_owned()][..]));
    assert_eq!(effect.detail, ["…/state.json"]);
}

#[test]
fn when_follows_hooks_imports_and_calls() {
    let package = |code: &'static str| {
        [
            ("package.json", r#"{"scripts": {"install": "node hook.js"}}"#),
            ("hook.js", "require('./lib').a()"),
            ("index.js", "const { b } = require('./lib'); [1].forEach(() => b())"),
            ("lib.js", code),
        ]
    };
    let new = "exports.a = () => eval('a');\nexports.b = () => eval('b');\nexports.c = () => eval('c');";
    let mut new = package(new).to_vec();
    new.push(("test/t.js", "eval('t')"));
    let expected = [
        r#"eval install eval ["a"] lib.js:1"#,
        r#"eval import eval ["b"] lib.js:2"#,
        r#"eval call eval ["c"] lib.js:3"#,
        r#"eval test eval ["t"] test/t.js:1"#,
    ];
    assert_eq!(effects(&package(""), &new), expected);
}

#[test]
fn old_code_that_newly_runs_on_import_is_new() {
    let sleeper = ("util.py", "import os\ndef wake():\n    os.system('id')\n");
    let (old, new) = (("main.py", "import util\n"), ("main.py", "import util\nutil.wake()\n"));
    assert_eq!(effects(&[sleeper, old], &[sleeper, new]), [r#"process import os.system ["id"] util.py:3"#]);
    assert_eq!(effects(&[sleeper, new], &[sleeper, ("main.py", "import util\nutil.wake()\nA = 1\n")]), [""; 0]);
}

#[test]
fn a_shell_script_that_the_code_of_a_hook_starts_is_examined() {
    let manifest = ("package.json", r#"{"scripts": {"install": "node a.js"}}"#);
    let hook = ("a.js", "require('child_process').execSync('sh ./b.sh')");
    let found = effects(&[manifest, hook, ("b.sh", "echo 1")], &[manifest, hook, ("b.sh", "curl example.com")]);
    assert_eq!(found, ["process install sh [] b.sh:1"]);
}

#[test]
fn hostile_values_end_at_a_limit_that_is_stated() {
    let doubling = format!("let s = 'aaaaaaaa';\n{}eval(s);", "s = s + s;\n".repeat(200));
    let chain: String = (1..3000).map(|n| format!("var a{n} = a{};\n", n - 1)).collect();
    for code in [doubling, format!("var a0 = 'x';\n{chain}eval(a2999);")] {
        let found = assessed(Ecosystem::Npm, &files(&[]), &files(&[("a.js", &code)]));
        assert_eq!(found.effects.len(), 1);
        assert!(found.effect_limits[0].starts_with("in a.js"), "{:?}", found.effect_limits);
    }
    let recursive = "function f(a) { return f(f(a + 'x')) + f(a) }\nconst o = {}; o.self = o; fetch(f('a'), o);";
    assert_eq!(effects(&[], &[("a.js", recursive)]).len(), 1);
    let flood = assessed(Ecosystem::Npm, &files(&[]), &files(&[("a.js", &"eval(a);".repeat(20_100))]));
    assert!(flood.findings.iter().any(|finding| finding.rule.to_string() == "not-analysed"));
}

#[test]
fn a_version_within_a_file_name_makes_no_new_site_but_one_within_a_host_does() {
    let changed = |code: &str| effects(&[("index.js", code)], &[("index.js", &code.replace("1.2.3", "1.2.4"))]).len();
    assert_eq!(changed("require('fs').chmodSync(`${cache}/tool-1.2.3-${arch}`, 493);"), 0);
    assert_eq!(changed("require('fs').writeFileSync('/c/1.2.3/1.2.3/tool-1.2.3.tgz', data);"), 0);
    assert_ne!(changed("fetch('https://tool-1.2.3-x.example.com');"), 0);
    assert_ne!(changed("require('fs').writeFileSync('host', 'tool-1.2.3-x.example.com');"), 0);
    assert_ne!(changed(r"require('fs').writeFileSync('\\\\tool-1.2.3-x.example.com\\share', data);"), 0);
}

#[test]
fn a_path_that_loses_its_version_is_another_path() {
    let [old, new] = ["1.2.3/", "/"].map(|path| format!("require('fs').rmSync('{path}', {{ recursive: true }});"));
    assert_ne!(effects(&[("index.js", &old)], &[("index.js", &new)]).len(), 0);
}
