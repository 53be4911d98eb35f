//! `--platform` and `--python` on `lock`.

use serde_json::{Value, json};
use shipdiff_fixtures::{npm_package, zip};

use crate::support::{App, wheel};

fn lock(app: &App, old: &str, new: &str, options: &str) -> Value {
    app.write("project/old", old);
    app.write("project/new", new);
    app.run(&format!("lock old new --format json {options}")).json()
}

fn is_skipped(app: &App, old: &str, new: &str, options: &str) -> bool {
    let report = lock(app, old, new, options);
    let is_reviewed = report["packages"].as_array().unwrap().iter().any(|package| package["name"] == "n");
    assert_eq!(report["skipped"]["names"], if is_reviewed { json!([]) } else { json!(["n@1.0.0"]) }, "{new}");
    !is_reviewed
}

fn package_lock(mut entry: Value) -> String {
    entry["version"] = "1.0.0".into();
    json!({"lockfileVersion": 3, "packages": {"node_modules/n": entry}}).to_string()
}

fn with_darwin_package() -> App {
    let app = App::new();
    app.registry.publish("n", "1.0.0", &[("package.json", r#"{"name": "n", "version": "1.0.0", "os": ["darwin"]}"#)]);
    app
}

#[test]
fn npm_skips_only_optional_entries_that_the_lock_rules_out() {
    let app = with_darwin_package();
    let darwin = json!({"optional": true, "os": ["darwin"]});
    for (entry, options, expected) in [
        (darwin.clone(), "--platform linux-x64", true),
        (darwin.clone(), "--platform linux-x64 --platform macos-arm64", false),
        (darwin.clone(), "--python 3.11", false),
        (json!({"os": ["darwin"]}), "--platform linux-x64", false),
        (json!({"optional": true}), "--platform linux-x64", false),
        (json!({"optional": true, "cpu": ["!x64"]}), "--platform linux-x64", true),
        (json!({"optional": true, "libc": ["musl"]}), "--platform linux-x64", true),
        (json!({"optional": true, "libc": ["musl"]}), "--platform linux-x64-musl", false),
    ] {
        assert_eq!(is_skipped(&app, "", &package_lock(entry.clone()), options), expected, "{entry} {options}");
    }
    // The version stays, and it is installed for the first time.
    let (old, new) = (package_lock(darwin), package_lock(json!({"optional": true})));
    assert!(!is_skipped(&app, &old, &new, "--platform linux-x64"));
    app.run("lock old new --platform linux-x46").fails_with("`x46` is not one of");
    app.run("lock old new --python 311").fails_with("such as 3.11");
}

#[test]
fn other_installers_go_by_their_own_lockfiles() {
    let app = with_darwin_package();
    app.registry.publish("p", "1.0.0", &[]);
    let pnpm = "lockfileVersion: '9.0'\npackages:\n  n@1.0.0:\n    resolution: {}\n    os: [darwin]\n\
                snapshots:\n  n@1.0.0:\n    optional: true\n";
    let berry = "__metadata:\n  version: 8\n\"n@npm:1\":\n  resolution: \"n@npm:1.0.0\"\n  conditions: os=darwin & cpu=x64\n\
                 \"w@workspace:.\":\n  resolution: \"w@workspace:.\"\n  dependencies:\n    n: \"npm:1\"\n  \
                 dependenciesMeta:\n    n:\n      optional: true\n";
    let classic = "n@1:\n  version \"1.0.0\"\np@1:\n  version \"1.0.0\"\n  optionalDependencies:\n    n \"1\"\n";
    for new in [pnpm, berry, classic] {
        assert!(is_skipped(&app, "", new, "--platform linux-x64"), "{new}");
        let required = new.replace("optional: true", "optional: false").replace("optionalDep", "dep");
        assert!(!is_skipped(&app, "", &required, "--platform linux-x64"), "{required}");
    }
    let bun = r#"{"lockfileVersion": 1, "workspaces": {}, "packages": {"n": ["n@1.0.0", "", {"os": "darwin"}, ""]}}"#;
    assert!(is_skipped(&app, "", bun, "--platform linux-x64"));

    // The registry's copy of the manifest claims a restriction that the archive lacks.
    let app = App::new();
    app.registry.publish_tarball("n", "1.0.0", json!({"os": ["darwin"]}), npm_package("n", "1.0.0", &[("a.js", "")]));
    assert!(!is_skipped(&app, "", classic, "--platform linux-x64"));
}

#[test]
fn python_reviews_every_file_that_could_win() {
    let app = App::new();
    let (linux, later) = ("cp311-cp311-manylinux2014_x86_64", "cp311-cp311-manylinux_2_34_x86_64");
    let (stable, musl) = ("cp39-abi3-manylinux_2_17_x86_64", "cp311-cp311-musllinux_1_2_x86_64");
    let (mac, pure) = ("cp311-cp311-macosx_10_9_universal2", "py3-none-any");
    let all = [linux, stable, musl, mac, pure];
    let usual = "--platform linux-x64 --python 3.11";
    let cases: [(&[&str], &str, &[&str]); 10] = [
        (&all, usual, &[linux]),
        (&all, "--platform linux-x64 --python 3.12", &[stable]),
        (&all, "--platform linux-x64-musl --platform darwin-arm64 --python 3.11", &[mac, musl]),
        (&all, "--platform win32-x64 --python 3.11", &[pure]),
        (&all, "--platform linux-x64", &[linux, stable, pure]),
        (&all, "--python 3.12", &[stable, pure]),
        (&[linux, later, pure], usual, &[linux, later]),
        (&[later], usual, &[later, "sdist"]),
        (&[mac], usual, &["sdist"]),
        (&[pure, "1-py3-none-any"], usual, &["1-py3-none-any"]),
    ];
    for (number, (wheels, options, expected)) in cases.into_iter().enumerate() {
        let name = format!("p{number}");
        upload(&app, &name, wheels);
        let report = lock(&app, "", &format!("{name}==1.0"), options);
        assert_eq!(reviewed(&report), expected, "{wheels:?} {options}");
        assert_eq!(report["skipped"]["artifacts"], wheels.len() + 1 - expected.len());
    }
    assert_eq!(reviewed(&lock(&app, "", "--no-binary :all:\np0==1.0", usual)), [linux, "sdist"]);
    app.registry.edit("/simple/p0/", |page| page["files"][0]["requires-python"] = ">=3.12".into());
    assert_eq!(reviewed(&lock(&app, "", "p0==1.0", usual)), [linux, stable]);
}

fn upload(app: &App, name: &str, wheels: &[&str]) {
    for tags in wheels {
        app.registry.upload(
            name,
            &format!("{name}-1.0-{tags}.whl"),
            wheel(name, "1.0", &[("m.py", format!("# {tags}"))]),
        );
    }
    app.registry.upload(name, &format!("{name}-1.0.zip"), zip(&[("p/PKG-INFO", "")]));
}

/// The tags of the reviewed files, sorted.
fn reviewed(report: &Value) -> Vec<String> {
    let tags = |file: &Value| {
        let (_, rest) = file.as_str().unwrap().split_once("-1.0").unwrap();
        rest.strip_suffix(".whl").map_or("sdist", |tags| &tags[1..]).to_owned()
    };
    let mut files: Vec<_> = report["packages"][0]["artifacts"].as_array().unwrap().iter().map(tags).collect();
    files.sort();
    files
}
