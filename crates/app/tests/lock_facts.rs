//! What an update says of each package besides its code: its age, its standing, its licence, and why it is there.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::{
    lock_gate::{check, report, rows, upload},
    support::App,
};

fn pin(version: &str) -> String {
    json!({"lockfileVersion": 3, "packages": {"node_modules/demo": {"version": version}}}).to_string()
}

fn ago(hours: i64) -> Value {
    (Utc::now() - TimeDelta::hours(hours)).to_rfc3339().into()
}

/// Each package as `name dev direct via`.
fn roles(app: &App, lockfile: &str) -> String {
    let row = |package: &Value| {
        ["name", "dev", "direct", "via"].map(|key| package[key].to_string()).join(" ").replace('"', "")
    };
    let mut rows: Vec<_> = report(app, "", lockfile)["packages"].as_array().unwrap().iter().map(row).collect();
    rows.sort();
    rows.join("; ")
}

/// In each, the project needs `a`, which needs `b`, and its development needs `c`, which needs `b` and `d`.
const ALL: &str = "a false true []; b false false [a,c]; c true true []; d true false [c]";
const NO_DEV: &str = "a null true []; b null false [a,c]; c null true []; d null false [c]";
const NO_DIRECT: &str = "a false null []; b false null [a,c]; c true null []; d true null [c]";
const ONLY_VIA: &str = "a null null []; b null null [a,c]; c null null []; d null null [c]";

#[test]
fn javascript_lockfiles_say_why_they_have_a_package() {
    let app = App::new();
    let npm = r#"{"lockfileVersion": 3, "packages": {"": {"dependencies": {"a": "1"}, "devDependencies": {"c": "1"}},
        "node_modules/a": {"version": "1.0.0", "dependencies": {"b": "1"}}, "node_modules/b": {"version": "1.0.0"},
        "node_modules/c": {"version": "1.0.0", "dev": true, "dependencies": {"b": "1", "d": "1"}},
        "node_modules/c/node_modules/d": {"version": "1.0.0", "dev": true}}}"#;
    let nested = r#"{"lockfileVersion": 1, "dependencies": {"a": {"version": "1.0.0", "requires": {"b": "1"}},
        "b": {"version": "1.0.0"}, "c": {"version": "1.0.0", "dev": true, "requires": {"b": "1", "d": "1"},
        "dependencies": {"d": {"version": "1.0.0", "dev": true}}}}}"#;
    let bun = r#"{"lockfileVersion": 1, "workspaces": {"": {"dependencies": {"a": "1"}, "devDependencies": {"c": "1"}}},
        "packages": {"a": ["a@1.0.0", "", {"dependencies": {"b": "1"}}], "b": ["b@1.0.0", "", {}],
        "c": ["c@1.0.0", "", {"dependencies": {"b": "1", "d": "1"}}], "c/d": ["d@1.0.0", "", {}],}}"#;
    let deno = r#"{"version": "5", "specifiers": {"npm:a@1": "1.0.0", "npm:c@1": "1.0.0"},
        "npm": {"a@1.0.0": {"dependencies": ["b"]}, "b@1.0.0": {}, "c@1.0.0": {"dependencies": ["b", "d@1.0.0"]}, "d@1.0.0": {}},
        "workspace": {"dependencies": ["npm:a@1"], "packageJson": {"dependencies": ["npm:c@1"]}}}"#;
    let pnpm = "lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies: {a: {version: 1.0.0(b@1.0.0)}}\n    \
        devDependencies: {c: {version: 1.0.0}}\npackages: {a@1.0.0: {}, b@1.0.0: {}, c@1.0.0: {}, d@1.0.0: {}}\nsnapshots:\n  \
        a@1.0.0(b@1.0.0): {dependencies: {b: 1.0.0}}\n  b@1.0.0: {}\n  c@1.0.0: {dependencies: {b: 1.0.0, x: d@1.0.0}}\n  d@1.0.0: {}\n";
    let early_pnpm = "lockfileVersion: 5.4\ndependencies: {a: 1.0.0}\ndevDependencies: {c: 1.0.0}\npackages:\n  \
        /a/1.0.0: {dependencies: {b: 1.0.0}}\n  /b/1.0.0: {}\n  /c/1.0.0: {dependencies: {b: 1.0.0, d: 1.0.0}}\n  /d/1.0.0: {}\n";
    let entry = |name: &str, needs: &str| {
        format!("\"{name}@npm:^1\": {{version: 1.0.0, resolution: \"{name}@npm:1.0.0\", dependencies: {{{needs}}}}}\n")
    };
    let berry = "__metadata: {version: 8}\np@workspace:.: {resolution: \"p@workspace:.\", dependencies: {a: ^1, c: \"npm:^1\"}}\n".to_owned()
        + &[entry("a", "b: ^1"), entry("b", ""), entry("c", "b: ^1, d: ^1"), entry("d", "")].concat();
    let classic = "a@^1:\n  version \"1.0.0\"\n  dependencies:\n    b \"^1\"\n\nb@^1, \"b@>= 1\":\n  version \"1.0.0\"\n\n\
        c@^1:\n  version \"1.0.0\"\n  dependencies:\n    b \">= 1\"\n    d \"^1\"\n\nd@^1:\n  version \"1.0.0\"\n";
    for (lockfile, expected) in [
        (npm, ALL),
        (nested, NO_DIRECT),
        (bun, ALL),
        (deno, NO_DEV),
        (pnpm, ALL),
        (early_pnpm, ALL),
        (&berry, NO_DEV),
        (classic, ONLY_VIA),
    ] {
        assert_eq!(roles(&app, lockfile), expected, "{lockfile}");
    }
    app.write("project/new", npm);
    assert!(app.run("lock old new").ok().contains("(added, development, via c)"));
}

#[test]
fn python_lockfiles_say_why_they_have_a_package() {
    let app = App::new();
    let packages = |list: &str, rests: [&str; 4]| -> String {
        let table = |(name, rest)| format!("[[{list}]]\nname = '{name}'\nversion = '1.0'\n{rest}\n");
        ["a", "B", "c", "d"].into_iter().zip(rests).map(table).collect()
    };
    let tables =
        ["dependencies = [{name = 'b'}]", "", "dependencies = [{name = 'b'}, {name = 'd', version = '1.0'}]", ""];
    let uv = "version = 1\nrequires-python = '>=3'\n[[package]]\nname = 'p'\nsource = {virtual = '.'}\n\
        dependencies = [{name = 'a'}]\ndev-dependencies = {dev = [{name = 'c'}]}\n"
        .to_owned()
        + &packages("package", tables)
            .replace("\nversion", "\nsource = {registry = 'https://example.com/simple'}\nversion");
    let pylock = "lock-version = '1.0'\n".to_owned() + &packages("packages", tables);
    let poetry = [
        "groups = ['main']\ndependencies = {b = '*'}",
        "groups = ['main', 'test']",
        "groups = ['test']\ndependencies = {B = '*', d = '*'}",
        "category = 'dev'",
    ];
    let poetry = "[metadata]\nlock-version = '2.1'\n".to_owned() + &packages("package", poetry);
    let pdm = [
        "groups = ['default']\ndependencies = ['b>=1']",
        "groups = ['default', 'dev']",
        "groups = ['dev']\ndependencies = ['b[x]', 'd; os_name == \"nt\"']",
        "groups = ['dev']",
    ];
    let pdm = "[metadata]\nlock_version = '4.5'\n".to_owned() + &packages("package", pdm);
    let compiled = "a==1.0\n    # via -r requirements.in\nb==1.0\n    # via\n    #   -c pins.txt\n    #   a\n    #   c\n\
        c==1.0\n    # via p (pyproject.toml)\nd==1.0  # via c\n";
    let pipenv = r#"{"_meta": {"pipfile-spec": 6}, "default": {"a": {"version": "==1.0"}},
        "develop": {"a": {"version": "==1.0"}, "c": {"version": "==1.0"}}}"#;
    for (lockfile, expected) in [
        (uv.as_str(), ALL),
        (&pylock, ONLY_VIA),
        (&poetry, NO_DIRECT),
        (&pdm, NO_DIRECT),
        (compiled, NO_DEV),
        (pipenv, "a false null []; c true null []"),
        ("a==1.0", "a null null []"),
    ] {
        assert_eq!(roles(&app, lockfile), expected, "{lockfile}");
    }
}

#[test]
fn a_yanked_or_newly_deprecated_release_is_withdrawn() {
    let app = App::new();
    for version in ["1.0.0", "1.1.0", "1.2.0"] {
        app.registry.publish("demo", version, &[]);
    }
    for version in ["1.1.0", "1.2.0"] {
        app.registry.edit("/demo", |page| page["versions"][version]["deprecated"] = "use another".into());
    }
    check(&app, &pin("1.0.0"), &pin("1.1.0"), &["demo upgraded needs-review, medium withdrawn"]);
    check(&app, &pin("1.1.0"), &pin("1.0.0"), &["demo downgraded no-findings"]);
    let between = report(&app, &pin("1.1.0"), &pin("1.2.0"));
    assert_eq!(rows(&between), ["demo upgraded no-findings"]);
    assert_eq!(between["packages"][0]["deprecated"], "use another");

    upload(&app, "a", "1.0");
    app.registry.edit("/simple/a/", |page| page["files"][0]["yanked"] = true.into());
    let yanked = report(&app, "", "a==1.0");
    assert_eq!(rows(&yanked), ["a added needs-review, medium withdrawn"]);
    assert_eq!(yanked["packages"][0]["yanked"], true);
}

#[test]
fn min_age_holds_back_what_is_younger() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[]);
    app.registry.edit("/demo", |page| page["time"]["1.0.0"] = ago(50));
    check(&app, "", &pin("1.0.0"), &["demo added no-findings"]);
    let gate = |policy: &str| {
        app.write("project/p.toml", policy);
        app.run("lock old new --policy p.toml --fail-on medium")
    };
    assert_eq!(gate("min_age = '2d'").status, 0);
    let held = gate("min_age = '7d'");
    assert!(
        held.status == 1 && held.stdout.contains("less than 7 days ago") && held.stdout.contains("2 days old"),
        "{held:?}"
    );
    app.run("accept old new --policy p.toml --reason urgent").ok();
    assert_eq!(app.run("lock old new --policy p.toml --fail-on medium").status, 0);
    for bad in ["7", "'7'", "'soon'", "'-1d'"] {
        gate(&format!("min_age = {bad}")).fails_with("such as \"7d\"");
    }

    upload(&app, "a", "1.0");
    app.write("project/new", "a==1.0");
    let undated = gate("min_age = '7d'");
    assert!(undated.status == 1 && undated.stdout.contains("Outcome: incomplete"), "{undated:?}");
    assert_eq!(gate("min_age = '7d'\nmin_age_exclude = ['@a/*', 'pypi:A*']").status, 0);
    assert_eq!(gate("min_age = '7d'\nmin_age_exclude = ['a']").status, 1);
    app.run("accept old new --policy p.toml --reason undated").ok();
    app.run("lock old new --policy p.toml --fail-on medium").ok();
    app.registry.upload("a", "a-1.0-py2-none-any.whl", crate::support::wheel("a", "1.0", &[("m.py", "")]));
    app.registry.edit("/simple/a/", |page| {
        (page["files"][0]["upload-time"], page["files"][1]["upload-time"]) = (ago(900), ago(3))
    });
    assert_eq!(gate("min_age = '7d'").status, 1);
}

#[test]
fn a_licence_change_is_told() {
    let app = App::new();
    for (version, license) in [("1.0.0", "MIT"), ("2.0.0", "BUSL-1.1")] {
        let manifest = json!({"name": "demo", "version": version, "license": license}).to_string();
        app.registry.publish("demo", version, &[("package.json", &manifest)]);
    }
    assert_eq!(report(&app, "", &pin("1.0.0"))["packages"][0]["license"], Value::Null);
    let package = &report(&app, &pin("1.0.0"), &pin("2.0.0"))["packages"][0];
    assert_eq!(package["license"], json!({"from": "MIT", "to": "BUSL-1.1"}));
    assert_eq!(package["published"], "2024-05-06T07:08:09Z");
    let brief = app.run("lock old new").ok();
    for text in [
        "2.0.0: licence MIT → BUSL-1.1",
        "only with `--advisories osv`",
        "The publisher of demo",
        "The provenance of demo",
    ] {
        assert_eq!(brief.matches(text).count(), 1, "{text}: {brief}");
    }
}
