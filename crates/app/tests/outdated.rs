//! `shipdiff outdated`, and the version `locked`.

use serde_json::{Value, json};

use crate::{
    support::App,
    your_code::{checkout, upload},
};

fn project() -> App {
    let app = App::new();
    for version in ["1.0.0", "1.1.0", "2.0.0", "3.0.0", "4.0.0"] {
        let code = if version < "3" { "exports.get = () => 1;" } else { "exports.fetch = () => 1;" };
        app.registry.publish("breaks", version, &[("index.js", code)]);
    }
    for (name, version) in [
        ("easy", "1.0.0"),
        ("easy", "1.0.1"),
        ("fresh", "1.0.0"),
        ("inner", "1.0.0"),
        ("inner", "2.0.0"),
        ("hooked", "1.0.0"),
    ] {
        app.registry.publish(name, version, &[("index.js", "exports.get = () => 1;")]);
    }
    let hooked = json!({"name": "hooked", "version": "1.0.1", "scripts": {"postinstall": "true"}}).to_string();
    app.registry.publish("hooked", "1.0.1", &[("package.json", &hooked)]);
    let manifest = json!({"dependencies": {"breaks": "^1.0.0", "easy": "^1.0.0", "fresh": "1.0.0", "hooked": "1.0.0", "absent": "1"}});
    let mut packages = json!({"": manifest});
    for name in ["breaks", "easy", "fresh", "hooked", "inner", "absent"] {
        packages[format!("node_modules/{name}")] = json!({"version": "1.0.0"});
    }
    let lock = json!({"lockfileVersion": 3, "packages": packages}).to_string();
    let files = [
        ("tests/fixtures/sample/requirements.txt", "sample==1.0"),
        ("package.json", &*manifest.to_string()),
        ("src/a.js", "require('breaks').get();\nrequire('easy').get();"),
    ];
    checkout(&app, "package-lock.json", [&lock, &lock], &files);
    app
}

fn versions(report: &Value) -> Vec<String> {
    let row =
        |it: &Value| ["name", "locked", "wanted", "latest"].map(|key| it[key].to_string()).join(" ").replace('"', "");
    report["dependencies"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn direct_dependencies_are_listed_with_the_easy_upgrades_first() {
    let app = project();
    let expected = [
        "easy 1.0.0 1.0.1 1.0.1",
        "hooked 1.0.0 1.0.0 1.0.1",
        "breaks 1.0.0 1.1.0 4.0.0",
        "absent 1.0.0 null null",
        "fresh 1.0.0 1.0.0 1.0.0",
    ];
    assert_eq!(versions(&app.run("outdated --format json").json()), expected);
    let text = app.run("outdated").ok();
    let row = |version: &str| text.lines().find(|line| line.contains(version)).unwrap();
    assert!(row("→ 1.1.0").contains("no known break") && row("→ 4.0.0").contains("breaks 1 use"), "{text}");
    assert!(row("hooked").contains("high: install script") && text.contains("src/a.js:1"), "{text}");
    assert!(text.contains("Not looked up\n  absent: "), "{text}");
    assert!(app.program("git").args(["status", "--porcelain"]).output().unwrap().stdout.is_empty());
}

#[test]
fn a_name_gives_the_newest_version_that_breaks_nothing() {
    let app = project();
    let newest = |name: &str| {
        app.run(&format!("outdated {name} --format json")).json()["dependencies"][0]["newest_unbroken"].take()
    };
    assert_eq!(["breaks", "breaks@^1", "easy"].map(newest), ["2.0.0", "1.1.0", "1.0.1"]);
    assert!(app.run("outdated hooked --format markdown").ok().contains("To decide"));
    app.run("outdated inner").fails_with("inner is no direct dependency");
    app.run("outdated easy@9").fails_with("no installable version");
}

#[test]
fn poetrys_ranges_say_what_is_wanted() {
    let app = App::new();
    for (name, version) in [("a", "1.2"), ("a", "1.9"), ("a", "2.0"), ("b", "1.0")] {
        upload(&app, name, version, "");
    }
    upload(&app, "a", "1.10", "");
    app.registry.edit("/simple/a/", |page| page["files"][3]["requires-python"] = ">=3.12".into());
    let lock =
        "[[package]]\nname = 'a'\nversion = '1.2'\nfiles = []\n[[package]]\nname = 'b'\nversion = '1.0'\nfiles = []\n";
    checkout(
        &app,
        "poetry.lock",
        [lock, lock],
        &[("pyproject.toml", "[tool.poetry.dependencies]\npython = '^3.9'\nA = '^1.1'")],
    );
    assert_eq!(versions(&app.run("outdated --format json").json()), ["a 1.2 1.9 2.0"]);
}

#[test]
fn locked_is_the_version_in_the_projects_lockfile() {
    let app = project();
    assert_eq!(app.run("diff breaks@locked latest --format json").json()["from"]["version"], "1.0.0");
    assert_eq!(app.run("api inner@locked latest --format json").json()["from"]["version"], "1.0.0");
    app.run("diff other@locked latest").fails_with("other is not in package-lock.json");
    App::new().run("outdated").fails_with("no npm or Python lockfile");
}
