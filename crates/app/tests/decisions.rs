//! `accept` writes a policy, and a standing decision holds for the same evidence only.

use std::fs;

use serde_json::json;
use shipdiff_fixtures::npm_package;

use crate::{briefs::npm_lock, support::App};

const GATE: &str = "--policy policy.toml --fail-on medium";

/// A WebAssembly module with one import, of six letters.
fn binary(import: &str) -> String {
    format!("\0asm\x01\0\0\0\x02\x0c\x01\x01a\x06{import}\0\0")
}

fn publish_hooked(app: &App, version: &str, command: &str, script: &str) {
    let manifest = json!({"name": "hooked", "version": version, "scripts": {"install": command}});
    let files = [("package.json", &*manifest.to_string()), ("a.js", script), ("b.js", "")];
    app.registry.publish_tarball("hooked", version, manifest, npm_package("hooked", version, &files));
}

/// Three builds of one tool and a package with a hook, each at 1.0.0, 1.0.1 and 1.0.2, in the lockfiles `0`, `1` and `2`.
fn app() -> App {
    let app = App::new();
    let names = ["@tool/a", "@tool/b", "@tool/c", "hooked"];
    for (number, import) in ["first_", "second", "third_"].into_iter().enumerate() {
        let version = format!("1.0.{number}");
        names[..3].iter().for_each(|name| _ = app.registry.publish(name, &version, &[("a.wasm", &binary(import))]));
        publish_hooked(&app, &version, "node a.js", &format!("console.log({number})"));
        app.write(&format!("project/{number}"), npm_lock(&names.map(|name| (name, &*version))));
    }
    app
}

fn policy(app: &App) -> String {
    fs::read_to_string(app.path("project/policy.toml")).unwrap()
}

fn passes(app: &App, lockfiles: &str) -> bool {
    let run = app.run(&format!("lock {lockfiles} {GATE}"));
    assert!(run.status < 2, "{}", run.stderr);
    run.status == 0
}

#[test]
fn accept_adds_to_a_policy_and_holds_for_one_version() {
    let app = app();
    let own = "# Ours.\r\n[rules]\r\nnew-binary = 'medium'\r\n[[accept]] # why\r\npackage = 'x'\r\nversion = '1.0.0'\r\nrule = 'new-binary'\r\nreason = 'old'";
    app.write("project/policy.toml", own);
    assert_eq!(app.run("lock 0 1 --format json --policy policy.toml").json()["totals"]["groups"], 4);
    app.run("accept 0 1 --policy policy.toml --reason read --only hooked").ok();
    assert!(policy(&app).starts_with(own) && !policy(&app).contains("@tool") && !passes(&app, "0 1"));
    app.run("accept 0 1 --policy policy.toml --reason a\"b\\").ok();
    assert!(passes(&app, "0 1") && !passes(&app, "1 2"));
    assert!(app.run(&format!("lock 0 1 {GATE}")).ok().contains("The policy accepts all that was raised: 4 findings."));

    let before = policy(&app);
    assert!(app.run("accept 0 1 --policy policy.toml --reason again").ok().contains("Nothing was left"));
    app.run("accept 0 1 --policy policy.toml --reason a --only typo").fails_with("not among the changed packages");
    assert_eq!(policy(&app), before);
    app.write("project/policy.toml", "accept = []\n");
    app.run("accept 0 1 --policy policy.toml --reason a").fails_with("cannot be added to");
    assert_eq!(policy(&app), "accept = []\n");
}

#[test]
fn a_standing_decision_holds_for_the_same_evidence_only() {
    let app = app();
    let rules = "[rules]\nnew-binary = 'medium'\n";
    app.write("project/policy.toml", rules);
    app.run("accept 0 1 --policy policy.toml --reason routine --standing").ok();
    let entry =
        |package, rule| format!("[[expect]]\npackage = \"{package}\"\nrule = \"{rule}\"\nreason = \"routine\"\n");
    assert_eq!(
        policy(&app),
        format!(
            "{rules}\n{}\n{}",
            ["@tool/a", "@tool/b", "@tool/c"].map(|name| entry(name, "new-binary")).join("\n"),
            entry("hooked", "install-script")
        )
    );
    assert!(passes(&app, "0 1") && passes(&app, "1 2"));
    app.write(
        "project/policy.toml",
        format!("{rules}{}{}", entry("@tool/*", "new-binary"), entry("hooked", "install-script")),
    );
    assert!(passes(&app, "1 2"));

    publish_hooked(&app, "2.0.0", "node a.js && node b.js", "console.log(2)");
    publish_hooked(&app, "2.0.1", "node a.js", "console.log(process.env.HOME)");
    app.registry.publish("@tool/a", "2.0.0", &[("a.wasm", &binary("socket"))]);
    app.registry.publish("@tool/a", "2.0.1", &[("a.wasm", &binary("third_")), ("other.wasm", &binary("fourth"))]);
    app.registry.publish("@tool/a", "2.0.2", &[("a.wasm", &binary("third_")[..14])]);
    for (name, version) in
        [("@tool/a", "2.0.2"), ("hooked", "2.0.0"), ("hooked", "2.0.1"), ("@tool/a", "2.0.0"), ("@tool/a", "2.0.1")]
    {
        app.write("project/old", npm_lock(&[(name, "1.0.2")]));
        app.write("project/new", npm_lock(&[(name, version)]));
        assert!(!passes(&app, "old new"), "{name} {version}");
    }
}

#[test]
fn a_standing_entry_needs_a_pattern_and_a_reason() {
    let app = app();
    for (package, reason, cause) in [("@tool/a@1.0.0", "a", "no version"), ("@tool/*", " ", "gives no reason")] {
        app.write(
            "project/policy.toml",
            format!("[[expect]]\npackage = '{package}'\nrule = 'new-binary'\nreason = '{reason}'"),
        );
        app.run(&format!("lock 0 1 {GATE}")).fails_with(cause);
    }
}
