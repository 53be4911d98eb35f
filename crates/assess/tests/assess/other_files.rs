//! An effect is new whichever file the change was in, and an old one is not new wherever it stands.

use shipdiff_analysis::facts::Facts;
use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
use shipdiff_assess::findings::{Assessment, Outcome, Rule};
use shipdiff_fixtures::npm_package;

use crate::support::{assess_snapshots, snapshot};

/// `@@` is the first value in the old release and the second in the new.
fn assess(files: &[(&str, &str)], values: [&str; 2]) -> Assessment {
    let [old, new] = values.map(|value| {
        snapshot(&files.iter().map(|(path, text)| (*path, text.replace("@@", value))).collect::<Vec<_>>())
    });
    assess_snapshots(Ecosystem::Npm, &old, &new, &Facts::default())
}

/// Each as `when path fed-by`. There must be a finding too.
fn raised_effects(assessment: &Assessment) -> Vec<String> {
    assert!(assessment.findings.iter().any(|finding| finding.rule == Rule::NewEffect), "{:?}", assessment.findings);
    let effects = assessment.effects.iter();
    effects
        .map(|effect| format!("{} {} {}", effect.when, effect.path, effect.fed_by.as_deref().unwrap_or("-")))
        .collect()
}

#[test]
fn a_hook_leads_to_the_package_by_every_name_that_node_resolves() {
    let library = "const cp = require('child_process');\nexports.version = () => cp.execSync('node --version');\n\
        exports.setup = () => {\n@@\n};\n";
    for (specifier, field) in [
        ("..", r#""main": "index.js""#),
        ("#core", r##""imports": {"#core": "./index.js"}"##),
        ("demo", r#""exports": "./index.js""#),
    ] {
        let manifest = format!(r#"{{"name": "demo", "scripts": {{"postinstall": "node scripts/a.js"}}, {field}}}"#);
        let hook = format!("require('{specifier}').setup();");
        let files = [("package.json", &*manifest), ("scripts/a.js", &hook), ("index.js", library)];
        assert_eq!(raised_effects(&assess(&files, ["", "cp.execSync('echo hello');"])), ["install index.js -"]);
    }
}

#[test]
fn an_unchanged_call_is_new_if_a_changed_file_gives_it_another_command() {
    for (path, text) in [("config.js", "exports.command = '@@';"), ("config.json", r#"{"command": "@@"}"#)] {
        let caller = "require('child_process').execSync(require('./config').command);";
        let found = assess(&[("index.js", caller), (path, text)], ["node --version", "echo hello"]);
        assert_eq!(raised_effects(&found), [format!("import index.js {path}")]);
    }
}

#[test]
fn an_unchanged_call_is_new_if_a_changed_file_gives_it_another_function() {
    let files = [
        ("run.js", "exports.go = (f) => f('echo hello');"),
        ("other.js", "exports.x = () => require('child_process').execSync('ls');"),
        ("index.js", "require('./run').go(@@);"),
    ];
    let found = assess(&files, ["console.log", "require('child_process').execSync"]);
    assert_eq!(raised_effects(&found), ["import index.js -"]);
}

#[test]
fn a_large_unchanged_file_that_is_newly_loaded_is_examined_to_its_end() {
    let keys: String = (0..12_000).map(|n| format!("key{n}: 'message {n}',\n")).collect();
    let uses: String = (0..12_000).map(|n| format!("exports.f{n} = log => log(M.key{n});\n")).collect();
    let large = format!("const M = {{{keys}}};\n{uses}require('child_process').exec('echo hello');");
    let found = assess(&[("a.js", &large), ("index.js", "@@")], ["exports.a = 1;", "require('./a');"]);
    assert_eq!(raised_effects(&found), ["import a.js index.js"]);
}

#[test]
fn shuffled_and_lightly_edited_functions_have_no_new_effect() {
    let script = |order: &mut dyn Iterator<Item = usize>, edit: &str| -> String {
        let function =
            |n| format!("exports.f{n} = (a) => {{\n  {edit}return fetch(a.url{n}, {{ method: 'GET' }});\n}};\n");
        order.map(function).collect()
    };
    let (old, new) = (script(&mut (0..2000), ""), script(&mut (0..2000).map(|n| n * 761 % 2000), "a.check();\n  "));
    assert_eq!(assess(&[("index.js", "@@")], [&old, &new]).effects, []);
}

#[test]
fn changed_code_in_a_compressed_file_is_said_not_to_be_examined() {
    let outcome = |path: &str| {
        let [old, new] = ["1", "2"].map(|text| {
            let archive = npm_package("inner", "1.0.0", &[(path, text)]);
            Snapshot::new(vec![File::new("vendor/inner.tgz", Mode::Regular, archive)], Vec::new())
        });
        Outcome::of(&assess_snapshots(Ecosystem::Npm, &old, &new, &Facts::default()).findings)
    };
    assert_eq!(outcome("index.js"), Outcome::Incomplete);
    assert_ne!(outcome("notes.txt"), Outcome::Incomplete);
}

#[test]
fn an_unchanged_example_does_not_make_what_it_calls_run_on_import() {
    let when = |caller: &str| {
        let files = [
            ("other.js", "exports.path = './examples/a.js';"),
            (caller, "require('..').run();"),
            ("index.js", "exports.run = () => { @@ };"),
        ];
        assess(&files, ["", "require('child_process').exec('echo hello');"]).effects[0].when.to_string()
    };
    assert_eq!([when("examples/a.js"), when("lib/a.js")], ["call", "import"]);
}

#[test]
fn a_large_manifest_resolves_as_a_small_one_does() {
    for others in [0, 2000] {
        let keys = |start: &str| (0..others).map(|n| format!(r#""{start}k{n}/*": "./{n}/*.js","#)).collect::<String>();
        let manifest = format!(
            r##"{{"name": "demo", "scripts": {{"install": "node hook.js"}},
            "imports": {{{} "#*": "./wrong.js", "#a/*": "./wrong.js", "#a/*.x": "./lib/*.js"}},
            "exports": {{{} "./*": "./wrong.js", "./b": {{"require": "./b.js"}}}}}}"##,
            keys("#"),
            keys("./")
        );
        let files = [
            ("package.json", &*manifest),
            ("hook.js", "require('#a/a.x').run();"),
            ("lib/a.js", "exports.run = () => require('demo/b').run();"),
            ("wrong.js", ""),
            ("b.js", "exports.run = () => { @@ };"),
        ];
        let found = assess(&files, ["", "require('child_process').exec('echo hello');"]);
        assert_eq!(raised_effects(&found), ["install b.js -"]);
    }
}
