//! Changes that an installer acts on, written so that they look like none.

use serde_json::{Value, json};

use crate::{
    lock_gate::{check, report, rows, upload},
    support::App,
};

fn npm(packages: &Value) -> String {
    json!({"lockfileVersion": 3, "packages": packages}).to_string()
}

#[test]
fn keys_archives_and_outside_folders_are_reported_when_they_are_new() {
    let app = App::new();
    let mut locks = Vec::new();
    for key in ["node_modules\\z", "NODE_MODULES/z", "a/../b", "/z", "../z"] {
        locks.push(npm(&json!({key: {"version": "1.0.0"}})));
    }
    for path in ["x#y.tgz", "x::y.tgz", "x.tgz#y", "x.tg%7A", "x.tar-gz", "/abs", "~/x", "x#/../../y"] {
        locks.push(npm(&json!({"node_modules/z": {"version": "1.0.0", "resolved": format!("file:{path}")}})));
    }
    let pnpm = "lockfileVersion: '9.0'\n";
    locks.push(format!("{pnpm}pnpmfileChecksum: ab\n"));
    locks.push(r#"{"lockfileVersion": 1, "workspaces": {}, "trustedDependencies": ["z"]}"#.into());
    for template in [
        &npm(&json!({"node_modules/z": {"link": true, "resolved": "PATH"}})),
        r#"{"lockfileVersion": 1, "dependencies": {"z": {"version": "file:PATH"}}}"#,
        r#"{"lockfileVersion": 1, "workspaces": {}, "packages": {"z": ["z@file:PATH", {}]}}"#,
        r#"{"_meta": {"pipfile-spec": 6}, "default": {"z": {"path": "PATH"}}}"#,
        "\"z@file:PATH\":\n  version \"1.0.0\"\n",
        "__metadata: {}\nz:\n  resolution: 'z@portal:../PATH::locator=w%40workspace%3Aw'\n",
        &format!("{pnpm}packages:\n  z@file:z:\n    resolution: {{type: directory, directory: PATH}}\n"),
        &format!("{pnpm}importers:\n  w:\n    dependencies:\n      z: {{version: 'link:../PATH'}}\n"),
        "version = 1\n[[package]]\nname = 'z'\nsource = {directory = 'PATH'}\n",
        "[[package]]\nname = 'z'\nfiles = []\nsource = {type = 'directory', url = 'PATH'}\n",
        "[metadata]\nlock_version = '4'\n[[package]]\nname = 'z'\npath = 'PATH'\n",
        "lock-version = '1.0'\n[[packages]]\nname = 'z'\ndirectory = {path = 'PATH'}\n",
    ] {
        check(&app, "", &template.replace("PATH", "libs/z"), &[]);
        locks.push(template.replace("PATH", "../z"));
    }
    for lock in locks {
        assert_eq!(report(&app, "", &lock)["outcome"], "incomplete", "{lock}");
        check(&app, &lock, &lock, &[]);
    }
}

#[test]
fn a_bundle_is_resolved_by_position() {
    let app = App::new();
    app.registry.publish("z", "1.0.0", &[]);
    let mut packages = json!({
        "node_modules/b": {"version": "1.0.0", "bundleDependencies": ["c"]},
        "node_modules/b/node_modules/y": {"version": "1.0.0", "inBundle": true},
    });
    let old = npm(&packages);
    packages["node_modules/b/node_modules/c"] = json!({"inBundle": true, "dependencies": {"z": "1"}});
    packages["node_modules/b/node_modules/z"] = json!({"version": "1.0.0", "inBundle": true});
    check(&app, &old, &npm(&packages), &[]);
    packages["node_modules/b/node_modules/y/node_modules/z"] = json!({"version": "1.0.0", "inBundle": true});
    check(&app, &old, &npm(&packages), &["z added no-findings"]);
}

#[test]
fn an_npm_entry_that_gains_a_power_is_reported() {
    let app = App::new();
    app.registry.publish("a", "1.0.0", &[]);
    let base = json!({"node_modules/a": {"version": "1.0.0"}, "node_modules/c": {"version": "1.0.0"}});
    let reported = ["a changed needs-review, medium lock-mismatch"];
    for (field, value) in
        [("hasShrinkwrap", json!(true)), ("hasInstallScript", json!(true)), ("bin", json!({"node": "a.js"}))]
    {
        let mut packages = base.clone();
        packages["node_modules/a"][field] = value;
        check(&app, &npm(&base), &npm(&packages), &reported);
        check(&app, &npm(&packages), &npm(&packages), &[]);
        check(&app, &npm(&packages), &npm(&base), &[]);
    }
    for (alias, expected) in [("c", &reported[..]), ("a-cjs", &[])] {
        let mut packages = base.clone();
        packages[format!("node_modules/x/node_modules/{alias}")] = json!({"name": "a", "version": "1.0.0"});
        check(&app, &npm(&base), &npm(&packages), expected);
    }
}

#[test]
fn requirements_hide_nothing() {
    let app = App::new();
    upload(&app, "b", "1.0");
    app.write("project/pins.txt", "b==1.0\n");
    let added = &["b added no-findings"][..];
    for (old, new, expected) in [
        ("", "b==1.0\n--no-binary \\\nlockfileVersion:x\n", added),
        ("", "b==1.0\n--no-binary \\\n__metadata:x\n", added),
        ("", ".[x]/../../b.whl", &["(an address) added incomplete, high url-dependency"]),
        ("", "#\r#\r# coding: utf-7\n# +AAo-b==1.0\n", &["(an encoding) added incomplete"]),
        ("", "--no-binary ${X}", &["--no-binary added incomplete"]),
        ("-c pins.txt", "b\n-c pins.txt", added),
        ("-c pins.txt", "-r pins.txt", added),
        ("b==1.0; os_name == 'x'", "b==1.0", added),
        ("b==1.0; os_name == 'x'", "b==1.0; os_name != 'x'", added),
        ("b==1.0; os_name == 'x'", "b==1.0 ;os_name==\"x\"", &[]),
        ("b==1.0", "b==1.0; os_name == 'x'", &[]),
        ("b==1.0", "b\n-c pins.txt", &[]),
    ] {
        check(&app, old, new, expected);
    }
    app.write("project/new", "lockfileVersion: '9.0'\n");
    app.run("lock old new").fails_with("the old lockfile is for pypi and the new one for npm");
    app.write("project/new", "b==1.0\n--no-binary \\\n\"lockfileVersion: x\"\n");
    app.run("lock old new").fails_with("YAML");
}

#[test]
fn a_pin_without_a_hash_allows_local_versions() {
    let app = App::new();
    let hash = upload(&app, "a", "1.0");
    upload(&app, "a", "1.0+x");
    for (pin, count) in [("a==1.0", 2), ("a==1.0+x", 1), (&format!("a==1.0 --hash=sha256:{hash}"), 1)] {
        let report = report(&app, "", pin);
        assert_eq!(report["packages"][0]["artifacts"].as_array().unwrap().len(), count, "{report:#}");
    }
}

#[cfg(unix)]
#[test]
fn a_detour_through_a_link_in_git_is_reported() {
    let app = App::new();
    for (path, text) in [("x.txt", ""), ("d/x.txt", "b==1.0"), ("d/e/up.txt", "-r ../x.txt")] {
        app.write(&format!("project/{path}"), text);
    }
    app.write("project/direct.txt", "-r l/../x.txt");
    app.write("project/nested.txt", "-r l/up.txt");
    let commit =
        "ln -s d/e l && git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm x";
    assert!(app.program("sh").args(["-c", commit]).status().unwrap().success());
    for name in ["direct.txt", "nested.txt"] {
        let report = app.run(&format!("lock x.txt git:HEAD:{name} --format json")).json();
        assert_eq!(rows(&report), ["--requirement added incomplete"], "{name}");
    }
}
