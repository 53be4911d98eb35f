//! Whatever stops the gate can be accepted, for what was seen and nothing wider.

use std::fs;

use serde_json::json;

use crate::{
    lock_checkout::{commit, git, lock, pin},
    lock_gate::{rows, upload},
    support::{App, wheel},
};

fn status(app: &App, arguments: &str) -> i32 {
    let run = app.run(&format!("lock old new --policy p.toml --fail-on high{arguments}"));
    assert!(run.status < 2, "{run:?}");
    run.status
}

fn accept(app: &App, arguments: &str) {
    app.run(&format!("accept old new --policy p.toml --reason read{arguments}")).ok();
}

fn policy(app: &App) -> String {
    fs::read_to_string(app.path("project/p.toml")).unwrap()
}

fn publish_hook(app: &App, version: &str, command: &str) -> String {
    let manifest = json!({"name": "demo", "version": version, "scripts": {"install": command}}).to_string();
    app.registry.publish("demo", version, &[("package.json", &manifest)])
}

/// An update that adds `demo` 1.0.1, which has a hook.
fn hooked() -> App {
    let app = App::new();
    let integrity = publish_hook(&app, "1.0.1", "echo one");
    app.write("project/p.toml", "");
    app.write("project/old", "");
    app.write("project/new", lock("demo", json!({"version": "1.0.1", "integrity": integrity})));
    app
}

#[test]
fn an_acceptance_is_of_these_bytes_in_any_lockfile() {
    let app = hooked();
    accept(&app, "");
    assert_eq!(status(&app, ""), 0);
    app.run("diff demo@none 1.0.1 --policy p.toml --fail-on high").ok();
    app.write("project/new", "lockfileVersion: '9.0'\npackages: {demo@1.0.1: {}}\n");
    assert_eq!(status(&app, ""), 0);

    for more in [
        json!({"integrity": "sha512-AAAA"}),
        json!({"bin": {"node": "x.js"}}),
        json!({"resolved": "https://example.com/demo/-/x.tgz"}),
    ] {
        let mut entry = more.clone();
        entry["version"] = "1.0.1".into();
        app.write("project/new", lock("demo", entry));
        assert_eq!(status(&app, ""), 1, "{more}");
    }
    let other = publish_hook(&app, "1.0.1", "echo two");
    for new in [lock("demo", json!({"version": "1.0.1", "integrity": other})), pin("demo", "1.0.1")] {
        app.write("project/new", new);
        let run = app.run("lock old new --policy p.toml --fail-on high");
        assert!(run.status == 1 && run.stderr.contains("demo 1.0.1 is for other contents"), "{run:?}");
    }
    assert_eq!(app.run("diff demo@none 1.0.1 --policy p.toml --fail-on high").status, 1);
}

#[test]
fn what_cannot_be_reviewed_is_accepted_for_that_commit_hash_or_line() {
    let [first, second] = ["a", "b"].map(|digit| digit.repeat(40));
    for template in [
        &lock("tool", json!({"version": "1.0.0", "resolved": "git+ssh://git@example.com/tool.git#ID"})),
        &lock(
            "tool",
            json!({"version": "1.0.0", "resolved": "https://example.com/tool.tgz", "integrity": "sha512-ID"}),
        ),
        &lock("private", json!({"version": "1.0.0", "integrity": "sha512-ID"})),
        &lock("tool", json!({"version": "1.0.0", "future": "ID"})),
        "lockfileVersion: '9.0'\npnpmfileChecksum: ID\n",
        "tool @ git+https://example.com/tool.git@ID",
        "tool @ https://example.com/tool.zip --hash=sha256:ID",
        "https://example.com/ID.zip",
        "--extra-index-url https://example.com/ID",
        "-r ID.txt",
        "tool>=1,!=1+ID",
    ] {
        let app = App::new();
        app.write("project/old", "");
        app.write("project/new", template.replace("ID", &first));
        accept(&app, "");
        assert_eq!(status(&app, ""), 0, "{template}");
        assert!(app.run("lock old new --policy p.toml").ok().contains("not reviewed (accepted: read)"));
        assert_eq!(app.run("lock old new --policy p.toml --format sarif").json()["runs"][0]["results"], json!([]));
        assert_eq!(policy(&app).contains(&format!("digest = \"{first}\"")), template.contains(".git"));
        app.write("project/new", template.replace("ID", &second));
        assert_eq!(status(&app, ""), 1, "{template}");
    }
}

#[test]
fn accepting_a_release_that_could_not_be_read_accepts_no_later_finding() {
    let app = hooked();
    accept(&app, " --max-files 0");
    assert_eq!([status(&app, " --max-files 0"), status(&app, "")], [0, 1]);
}

#[test]
fn accepting_some_files_of_a_release_accepts_no_finding_in_the_others() {
    let app = hooked();
    for tags in ["cp311-cp311-win32", "cp312-cp312-win32"] {
        app.registry.upload(
            "a",
            &format!("a-1.0-{tags}.whl"),
            wheel("a", "1.0", &[("a.pth", format!("import os # {tags}"))]),
        );
    }
    app.write("project/new", "a==1.0");
    accept(&app, " --max-release-files 1 --max-files 0");
    let limits = [" --max-release-files 1 --max-files 0", " --max-release-files 1"];
    assert_eq!(limits.map(|limits| status(&app, limits)), [0, 1]);
}

#[test]
fn accepting_an_archive_unread_does_not_accept_the_release_that_it_turns_out_to_be() {
    let app = hooked();
    let integrity = publish_hook(&app, "1.0.2", "echo two");
    let entry = json!({"version": "1.0.2", "resolved": "https://example.com/blobs/17", "integrity": integrity});
    app.write("project/new", lock("demo", entry));
    app.registry.edit("/demo", |listing| listing["versions"]["1.0.2"] = json!(null));
    accept(&app, "");
    assert_eq!(status(&app, ""), 0);
    publish_hook(&app, "1.0.2", "echo two");
    assert_eq!(status(&app, ""), 1);
}

#[test]
fn what_the_registry_later_says_of_accepted_bytes_is_not_accepted() {
    for (field, value) in [("deprecated", json!("taken over")), ("scripts", json!({"preinstall": "echo other"}))] {
        let app = hooked();
        let gate = || app.run("lock old new --policy p.toml --fail-on medium").status;
        accept(&app, "");
        app.registry.edit("/demo", |listing| listing["versions"]["1.0.1"][field] = value);
        assert_eq!(gate(), 1, "{field}");
        accept(&app, "");
        assert_eq!(gate(), 0, "{field}");
    }
}

#[test]
fn accepting_a_fault_of_a_lockfile_accepts_no_other() {
    let app = hooked();
    let gate = || app.run("lock --policy p.toml --fail-on high").status;
    let accept = || app.run("accept --policy p.toml --reason read").ok();
    git(&app, "init");
    app.write("project/package-lock.json", pin("other", "1.0.0"));
    commit(&app);
    app.write("project/package.json", r#"{"dependencies": {"demo": "1"}}"#);
    accept();
    assert_eq!(gate(), 0);
    fs::remove_file(app.path("project/package-lock.json")).unwrap();
    assert_eq!(gate(), 1);

    let too_large = |end: &str| app.write("project/package-lock.json", " ".repeat(33 << 20) + end);
    too_large("a");
    accept();
    assert_eq!(gate(), 0);
    too_large("b");
    assert_eq!(gate(), 1);
}

#[test]
fn accepting_for_some_machines_covers_no_others() {
    let app = App::new();
    for tags in ["py3-none-win_amd64", "py3-none-manylinux2014_x86_64"] {
        app.registry.upload(
            "a",
            &format!("a-1.0-{tags}.whl"),
            wheel("a", "1.0", &[("x.pth", format!("import os # {tags}"))]),
        );
    }
    app.write("project/old", "");
    app.write("project/new", "a==1.0");
    let (linux, windows) = (" --platform linux-x64 --python 3.11", " --platform win32-x64 --python 3.11");
    accept(&app, linux);
    assert_eq!([linux, windows, ""].map(|machines| status(&app, machines)), [0, 1, 1]);
    accept(&app, "");
    assert_eq!([linux, windows, ""].map(|machines| status(&app, machines)), [0, 0, 0]);
}

#[test]
fn malware_stops_every_upgrade_and_a_later_advisory_is_not_accepted() {
    let app = App::new();
    ["1.0", "1.1"].iter().for_each(|version| _ = upload(&app, "a", version));
    app.write("project/old", "a==1.0");
    app.write("project/new", "a==1.1");
    let publish_advisory = |id: &str| {
        let range = json!({"type": "ECOSYSTEM", "events": [{"introduced": "0"}]});
        let affected = json!([{"package": {"ecosystem": "PyPI", "name": "a"}, "ranges": [range]}]);
        app.write(&format!("project/osv/{id}.json"), json!({"id": id, "affected": affected}).to_string());
    };
    let review = || rows(&app.run("lock old new --advisories osv/ --format json").json());
    publish_advisory("MAL-1");
    assert_eq!(review(), ["a upgraded needs-review, high advisory"]);
    accept(&app, " --advisories osv/");
    assert_eq!(status(&app, " --advisories osv/"), 0);
    publish_advisory("MAL-2");
    assert_eq!(status(&app, " --advisories osv/"), 1);

    let absent = format!(" --advisories {}/nothing", app.registry.url);
    assert_eq!(status(&app, &absent), 1);
    accept(&app, &absent);
    assert_eq!([status(&app, &absent), status(&app, " --advisories osv/")], [0, 1]);

    app.registry.edit("/simple/a/", |page| *page = json!({"files": [], "project-status": {"status": "quarantined"}}));
    assert_eq!(review(), ["a upgraded incomplete, high withdrawn, high advisory, high advisory"]);
    assert!(app.run("lock old new").ok().contains("quarantined"));
    assert_eq!(status(&app, ""), 1);
}

#[test]
fn an_entry_expires_after_its_last_day() {
    let app = hooked();
    accept(&app, " --until 2999-01-01");
    assert_eq!(status(&app, ""), 0);
    app.write("project/p.toml", policy(&app).replace("2999", "2001"));
    let run = app.run("lock old new --policy p.toml --fail-on high");
    assert!(run.status == 1 && run.stderr.contains("demo 1.0.1 expired on 2001-01-01"), "{run:?}");
    app.run("accept old new --policy p.toml --reason a --until 2001-01-01").fails_with("has passed");
}

#[test]
fn a_rule_can_be_given_another_severity() {
    let app = hooked();
    for (severity, at_high, at_medium) in [("info", 0, 0), ("medium", 0, 1), ("high", 1, 1)] {
        app.write("project/p.toml", format!("[rules]\ninstall-script = '{severity}'"));
        let statuses = [status(&app, ""), app.run("diff demo@none 1.0.1 --policy p.toml --fail-on medium").status];
        assert_eq!(statuses, [at_high, at_medium], "{severity}");
    }
}

#[test]
fn what_can_have_no_effect_is_refused() {
    let app = hooked();
    let entry = "[[accept]]\npackage = 'demo'\nversion = '1.0.1'\nreason = 'a'\n";
    let bound = format!("{entry}digest = '{}'", "a".repeat(40));
    for (text, cause) in [
        ("[[expect]]\npackage = 'demo'\nrule = 'new-effect'\nreason = 'a'", "has no effect"),
        ("min_age_exclude = ['a']", "no effect without min_age"),
        ("[rules]\ntoo-new = 'high'", "no effect without min_age"),
        ("[rules]\nnew-dependancy = 'info'", "new-dependancy"),
        ("[rules]\nnew-dependency = 'off'", "line 2"),
        ("[rules]\nmin_age = '7d'", "min_age"),
        ("ignore = ['../x']", "matches nothing"),
        ("ignore = ['a[']", "is no pattern"),
        (entry, "needs a `digest`"),
        (&format!("{entry}digest = 'abc1234'"), "a whole hash or commit"),
        (&format!("{entry}digest = 'sha256:abc1234'"), "a whole hash or commit"),
        (&bound.replace("'demo'", "'demo@1.0.1'"), "a plain name"),
        (&bound.replace("'demo'", "'de*'"), "a plain name"),
        (&bound.replace("1.0.1", "1.0"), "one exact version"),
        (&format!("{entry}rule = 'install-script'\nuntil = '01/06/2027'"), "a day such as 2027-06-01"),
    ] {
        app.write("project/p.toml", text);
        app.run("lock old new --policy p.toml").fails_with(cause);
    }
}

#[test]
fn the_policy_can_come_from_a_revision() {
    let app = hooked();
    git(&app, "init");
    commit(&app);
    accept(&app, "");
    let gate = || app.run("lock old new --policy git:HEAD:p.toml --fail-on high").status;
    assert_eq!(gate(), 1);
    commit(&app);
    assert_eq!(gate(), 0);
    app.run("lock old new --policy git:HEAD:q.toml").fails_with("HEAD has no file q.toml");
    app.run("accept old new --policy git:HEAD:p.toml --reason a").fails_with("cannot be written to");
}

#[test]
fn pruning_removes_what_no_lockfile_has_and_keeps_the_rest_as_it_is() {
    let (app, [first, second]) = (App::new(), ["a", "b"].map(|digit| digit.repeat(40)));
    git(&app, "init");
    app.write("project/web/package-lock.json", pin("demo", "1.0.1"));
    app.write("project/requirements.txt", format!("tool @ git+https://example.com/tool.git@{second}"));
    let release = |version: &str| {
        format!("[[accept]]\npackage = 'demo'\nversion = '{version}'\nrule = 'new-effect'\nreason = 'a' # why\n\n")
    };
    let commit = |id: &str| {
        format!("# About {id}.\n[[accept]]\npackage = 'pypi:tool'\ndigest = '{id}'\nreason = '''\na\n'''\n\n")
    };
    let standing = |pattern: &str| format!("[[expect]]\npackage = '{pattern}'\nrule = 'new-binary'\nreason = 'a'\n\n");
    let saved = |parts: &[String]| {
        format!("\u{feff}# Ours.\n{}[rules]\nnew-host = 'info'\n", parts.concat()).replace('\n', "\r\n")
    };
    let before = saved(&[
        release("1.0.0"),
        release("1.0.1"),
        commit(&first),
        standing("@gone/*"),
        commit(&second),
        standing("de*"),
    ]);
    app.write("project/p.toml", &before);

    app.write("project/api/yarn.lock", "<<<<<<< HEAD\n");
    app.run("accept --policy p.toml --prune").fails_with("nothing is pruned because of api/yarn.lock");
    assert_eq!(policy(&app), before);
    fs::remove_file(app.path("project/api/yarn.lock")).unwrap();
    app.write("project/api/requirements.txt", "-r gone.in");
    app.run("accept --policy p.toml --prune").fails_with("an included file was not read");
    fs::remove_file(app.path("project/api/requirements.txt")).unwrap();
    assert!(
        app.run("accept requirements.txt requirements.txt --policy p.toml --prune")
            .ok()
            .starts_with("Removed 3 decisions")
    );
    assert_eq!(policy(&app), saved(&[release("1.0.1"), commit(&second), standing("de*")]));
}

/// As `accept` and `accept --standing` wrote it before entries had digests.
#[test]
fn a_policy_without_digests_keeps_its_meaning() {
    let app = hooked();
    let text = "min_age = \"7d\"\n\n[[accept]]\npackage = \"demo\"\nversion = \"1.0.1\"\nrule = \"install-script\"\nreason = \"read\"\n\n\
        [[accept]]\npackage = \"tool\"\nversion = \"1.0.0\"\nrule = \"url-dependency\"\nreason = \"read\"\n\n\
        [[expect]]\npackage = \"@tool/*\"\nrule = \"new-binary\"\nreason = \"routine\"\n";
    app.write("project/p.toml", text);
    assert_eq!(status(&app, ""), 0);
    for (version, expected) in [("1.0.1", 0), ("1.0.2", 1)] {
        publish_hook(&app, version, "echo two");
        app.write("project/new", pin("demo", version));
        assert_eq!(status(&app, ""), expected);
    }
    app.write("project/new", lock("tool", json!({"version": "1.0.0", "resolved": "git+https://example.com/tool.git"})));
    assert_eq!(status(&app, ""), 1);
    accept(&app, "");
    assert!(policy(&app).starts_with(text) && status(&app, "") == 0);
}
