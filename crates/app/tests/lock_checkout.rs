//! With no files, `lock` and `accept` take the lockfiles that differ in the git repository.

use std::fs;

use serde_json::{Value, json};

use crate::{lock_gate::upload, support::App};

pub fn git(app: &App, arguments: &str) {
    let mut git = app.program("git");
    git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"]).args(arguments.split(' '));
    assert!(git.output().unwrap().status.success(), "{arguments}");
}

pub fn commit(app: &App) {
    git(app, "add -A");
    git(app, "commit -m a");
}

pub fn lock(name: &str, entry: Value) -> String {
    json!({"lockfileVersion": 3, "packages": {format!("node_modules/{name}"): entry}}).to_string()
}

pub fn pin(name: &str, version: &str) -> String {
    lock(name, json!({"version": version}))
}

pub fn changes(app: &App, arguments: &str) -> Vec<String> {
    let report = app.run(&format!("lock --format json{arguments}")).json();
    let row = |package: &Value| {
        ["name", "status", "lockfiles"].map(|key| package[key].to_string()).join(" ").replace('"', "")
    };
    report["packages"].as_array().unwrap().iter().map(row).collect()
}

/// The brief of an update that `--fail-on high` stops.
#[track_caller]
pub fn stopped(app: &App, arguments: &str) -> String {
    let run = app.run(&format!("lock --fail-on high{arguments}"));
    assert_eq!(run.status, 1, "{run:?}");
    run.stdout
}

#[test]
fn every_lockfile_that_differs_is_in_one_report() {
    let app = App::new();
    for (name, version) in [("demo", "1.0.0"), ("demo", "1.1.0"), ("moved", "1.0.0"), ("moved", "2.0.0")] {
        app.registry.publish(name, version, &[]);
    }
    upload(&app, "py", "1.0");
    git(&app, "init");
    for folder in ["a", "b c", "same"] {
        app.write(&format!("project/{folder}/package-lock.json"), pin("demo", "1.0.0"));
    }
    app.write("project/before/package-lock.json", pin("moved", "1.0.0"));
    app.write("project/gone/package-lock.json", pin("gone", "1.0.0"));
    app.write("project/fixture/yarn.lock", "{broken");
    app.write("project/.gitignore", "ignored\n");
    commit(&app);

    app.write("project/a/package-lock.json", lock("demo", json!({"version": "1.1.0", "dev": true})));
    app.write("project/b c/package-lock.json", pin("demo", "1.1.0"));
    app.write("project/after/package-lock.json", pin("moved", "2.0.0"));
    app.write("project/requirements-dev.txt", "py==1.0\n");
    for folder in ["node_modules/x", "ignored"] {
        app.write(&format!("project/{folder}/package-lock.json"), pin("unseen", "1.0.0"));
    }
    for folder in ["before", "gone"] {
        fs::remove_dir_all(app.path(&format!("project/{folder}"))).unwrap();
    }
    let expected = [
        "demo upgraded [a/package-lock.json,b c/package-lock.json]",
        "moved upgraded [after/package-lock.json]",
        "py added [requirements-dev.txt]",
        "gone removed [gone/package-lock.json]",
    ];
    assert_eq!(changes(&app, ""), expected);
    assert_eq!(app.run("lock --format json").json()["packages"][0]["dev"], false);

    commit(&app);
    let unchanged = app.run("lock --fail-on medium");
    assert!(
        unchanged.status == 0 && unchanged.stderr.contains("No npm or Python lockfile differs from HEAD"),
        "{unchanged:?}"
    );
    assert_eq!(changes(&app, " --base HEAD~1"), expected);
    let mut below = app.program(env!("CARGO_BIN_EXE_shipdiff"));
    let below = below.current_dir(app.path("project/same")).args(["lock", "--base", "HEAD~1"]).output().unwrap();
    assert!(String::from_utf8_lossy(&below.stdout).contains("4 packages changed"), "{below:?}");
}

#[test]
fn a_wrong_hash_in_one_lockfile_is_not_hidden_by_another() {
    let app = App::new();
    let (real, other) = (app.registry.publish("demo", "1.0.0", &[]), app.registry.publish("demo", "1.1.0", &[]));
    git(&app, "init");
    for (folder, hash) in [("a", real), ("b", other)] {
        app.write(
            &format!("project/{folder}/package-lock.json"),
            lock("demo", json!({"version": "1.0.0", "integrity": hash})),
        );
    }
    assert_eq!(changes(&app, ""), ["demo added [b/package-lock.json]", "demo added [a/package-lock.json]"]);
    assert_eq!(app.run("lock --fail-on high").status, 1);
    assert!(app.run("accept --policy p.toml --reason read").ok().contains("accept lock-mismatch in demo 1.0.0"));
}

#[test]
fn a_change_in_an_included_file_counts() {
    let app = App::new();
    upload(&app, "py", "1.0");
    git(&app, "init");
    app.write("project/requirements.txt", "-r pins/base.txt\n");
    app.write("project/pins/base.txt", "");
    commit(&app);
    app.write("project/pins/base.txt", "py==1.0\n");
    assert_eq!(changes(&app, ""), ["py added [requirements.txt]"]);
}

#[test]
fn says_what_is_missing() {
    let app = App::new();
    app.run("lock").fails_with("no git repository is found here");
    app.run("lock package-lock.json").fails_with("<NEW>");
    app.run("lock a b --base main").fails_with("cannot be used with");
    git(&app, "init");
    app.run("lock --base nowhere").fails_with("--base names nowhere");
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_checkout_is_not_read() {
    let app = App::new();
    git(&app, "init");
    app.write("elsewhere", "private-name==1.0");
    std::os::unix::fs::symlink(app.path("elsewhere"), app.path("project/requirements.txt")).unwrap();
    assert!(stopped(&app, "").contains("it cannot be read: it is outside the project"));
    assert!(app.registry.requests("").is_empty());
}
