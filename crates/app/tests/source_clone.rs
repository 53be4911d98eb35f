//! `source` and `diff --source` with a clone on this machine.

use std::fs;

use serde_json::{Value, json};
use shipdiff_fixtures::npm_package;

use crate::support::{App, Build, Sigstore, findings};

const MANIFEST: &str = r#"{"name": "demo", "version": "1.0.0"}"#;
pub const CODE: &str = "exports.a = 1;\n";
pub const PLANTED: &str = "exports.a = 1;\nrequire('child_process').exec('id');\n";

fn git(app: &App, arguments: &str) -> String {
    let mut git = app.program("git");
    git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"]).args(arguments.split(' '));
    let output = git.output().unwrap();
    assert!(output.status.success(), "{arguments}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn commit(app: &App, code: &str) -> String {
    app.write("project/package.json", MANIFEST);
    app.write("project/index.js", code);
    for arguments in ["init", "add -A", "commit -m a"] {
        git(app, arguments);
    }
    git(app, "rev-parse HEAD")
}

fn publish(app: &App, listed: Value, code: &str) -> Vec<u8> {
    let archive = npm_package("demo", "1.0.0", &[("package.json", MANIFEST), ("index.js", code)]);
    app.registry.publish_tarball("demo", "1.0.0", listed, archive.clone());
    archive
}

fn origin(app: &App, arguments: &str) -> String {
    let json = app.run(&format!("source demo@1.0.0 --format json --repo {arguments}")).json();
    ["basis", "commit"].map(|key| json["source"]["origin"][key].as_str().unwrap()).join(" ")
}

#[test]
fn the_surest_revision_is_taken() {
    let (sigstore, mut app) = (Sigstore::new(), App::on_a_folder());
    let [bare, own, claimed, attested] = ["1", "2", "3", "4"].map(|code| commit(&app, code));
    publish(&app, json!({"gitHead": "HEAD"}), CODE);
    app.run("source demo@1.0.0 --repo .").fails_with("lacks a tag for version 1.0.0");
    git(&app, &format!("tag -a -m a v1.0.0 {bare}"));
    assert_eq!(origin(&app, "."), format!("tag {bare}"));
    git(&app, &format!("tag demo@1.0.0 {own}"));
    publish(&app, json!({"gitHead": "0".repeat(40)}), CODE);
    assert_eq!(origin(&app, "."), format!("tag {own}"));
    let archive = publish(&app, json!({"gitHead": claimed}), CODE);
    git(&app, "clone --bare . ../bare.git");
    assert_eq!(origin(&app, "../bare.git"), format!("claimed {claimed}"));

    let (repository, commit) = ("https://example.com/o/demo", String::leak(attested.clone()));
    let build = Build {
        repository,
        repository_id: "1",
        owner_id: "1",
        workflow: "ci/release.yml",
        git_ref: "refs/tags/v1",
        commit,
    };
    app.registry.edit("/demo", |page| page["versions"]["1.0.0"]["dist"]["attestations"] = json!({"url": "/signed"}));
    app.registry.edit("/signed", |reply| *reply = json!({"attestations": [sigstore.attest(&archive, build)]}));
    app.write("root.json", sigstore.trust_root().to_string());
    app.set("SHIPDIFF_TRUST_ROOT", "../root.json");
    assert_eq!(origin(&app, "."), format!("attested {attested}"));
    assert_eq!(origin(&app, ". --rev v1.0.0"), format!("given {bare}"));

    git(&app, "clone --no-local --single-branch --branch demo@1.0.0 . ../behind");
    app.run("source demo@1.0.0 --repo ../behind").fails_with("lacks the attested commit");
    let json = app.run("diff demo@1.0.0 --source --repo ../behind --format json").json();
    assert!(json["source"]["gap"].as_str().unwrap().contains(&attested));
}

#[test]
fn a_planted_line_is_shown_whatever_the_clone_is_set_to_do() {
    let app = App::new();
    app.write("project/.gitattributes", "index.js export-ignore filter=mark\n");
    let honest = commit(&app, CODE);
    git(&app, "tag v1.0.0");
    let replacement = commit(&app, PLANTED);
    git(&app, &format!("replace {honest} {replacement}"));
    for setting in ["filter.mark.smudge", "filter.mark.clean", "core.fsmonitor"] {
        git(&app, &format!("config {setting} >../ran"));
    }
    app.write("demo-1.0.0.tgz", publish(&app, json!({}), PLANTED));

    for command in ["source demo@1.0.0", "source ../demo-1.0.0.tgz", "diff demo@1.0.0 --source"] {
        let json = app.run(&format!("{command} --repo . --format json")).json();
        assert!(findings(&json).contains(&"high not-in-source index.js:2".to_owned()), "{command}: {json}");
    }
    let run = app.run("source demo@1.0.0 --repo . --fail-on high");
    assert!(run.status == 1 && run.stdout.contains("\n exports.a = 1;\n+require("), "{run:?}");
    assert!(!app.path("ran").exists());
}

#[test]
fn what_cannot_be_read_is_named() {
    let app = App::new();
    commit(&app, CODE);
    publish(&app, json!({}), CODE);
    git(&app, "tag v1.0.0");
    git(&app, "config uploadpack.allowFilter true");
    git(&app, &format!("clone --bare --filter=blob:none file://{} ../partial", app.path("project").display()));
    fs::create_dir(app.path("empty")).unwrap();
    app.write("small/package.json", r#"{"name": "demo", "version": "1.0.0", "repository": "./"}"#);
    for (arguments, cause) in [
        ("source demo@1.0.0 --repo ../partial", "lacks the contents of index.js"),
        ("source demo@1.0.0 --repo ../empty", "cannot be read as a git repository"),
        ("source demo@1.0.0 --repo . --rev=--all", "lacks the revision --all"),
        ("source demo@1.0.0", "names no repository"),
        ("source ../small", "not one of a repository on a forge"),
        ("source ../small --repo . --max-files 1", "over the limit of 1 files"),
        ("diff demo@1.0.0 --repo .", "go with --source"),
    ] {
        app.run(arguments).fails_with(cause);
    }
    app.write("small/package.json", MANIFEST);
    app.run("source ../small --repo . --max-unpacked 40").fails_with("the tree in . cannot be read");
}
