//! Failures that may pass, and servers that differ from the usual ones.

use std::{io::Read, net::TcpListener};

use serde_json::{Value, json};

use crate::support::{App, Registry, Reply, bodies, eventually, findings, receiver, status, wheel};

/// Watches a package from its present state on, and gives the receiver of its events.
fn watch(app: &App, package: &str) -> Registry {
    let (hook, url) = receiver([status(200)]);
    app.run(&format!("watch add {package} --webhook {url}")).ok();
    app.run("watch run --once").ok();
    hook
}

fn upload(index: &Registry, version: &str) {
    index.upload("demo", &format!("demo-{version}-py3-none-any.whl"), wheel("demo", version, &[("m.py", "")]));
}

#[test]
fn a_clock_that_runs_backwards_removes_nothing() {
    let app = App::on_a_folder();
    app.registry.publish("demo", "1.0.0", &[]);
    let hook = watch(&app, "demo");
    app.registry.reply("/demo", [status(404)]);
    app.run("watch run --once").ok();
    let postdate = "import sqlite3
with sqlite3.connect('../data/shipdiff.db') as db:
    since = \"json_extract(known, '$.missing_since')\"
    assert db.execute(f\"UPDATE watched_packages SET known = json_set(known, '$.missing_since', {since} + 600000)\").rowcount";
    assert!(app.program("python3").args(["-c", postdate]).status().unwrap().success());
    app.run("watch run --once").ok();
    assert!(bodies(&hook).is_empty());
}

#[test]
fn a_maintenance_page_is_a_failure_and_an_empty_project_is_not() {
    let mut app = App::new();
    app.set("SHIPDIFF_CONFIRM_REMOVAL_AFTER", "0s");
    upload(&app.registry, "1.0");
    let hook = watch(&app, "pypi:demo");
    let serve = |page: &str| app.registry.reply("/simple/demo/", [Reply::Body("text/html", page.into())]);
    for page in [
        "<h1>Back soon</h1><p>demo<a href='https://example.com/status'>Status</a>",
        "<html><body><script src='app.js'></script></body></html>",
        "",
    ] {
        serve(page);
        assert!(app.run("watch run --once").stderr.contains("not the list of a project's files"), "{page}");
        assert!(bodies(&hook).is_empty());
    }
    for page in [
        "<title>Links for Demo</title>",
        "<meta name='pypi:repository-version' content='1.0'>",
        "<html><body>\n</body></html>",
        "<a href='demo-1.0-py2.7.egg'>an egg</a>",
    ] {
        serve(page);
        assert!(app.run("watch run --once").stderr.contains("has no package"), "{page}");
    }
    assert_eq!(bodies(&hook)[0]["type"], "release.removed");
}

#[test]
fn one_of_two_indexes_may_deny_a_package_for_a_while() {
    let (mut app, extra) = (App::new(), Registry::start());
    app.set("PIP_INDEX_URL", &format!("{}/simple", app.registry.url));
    app.set("PIP_EXTRA_INDEX_URL", &format!("{}/simple", extra.url));
    app.set("SHIPDIFF_PYPI_INDEX", "");
    upload(&app.registry, "1.0");
    upload(&extra, "2.0");
    let hook = watch(&app, "pypi:demo");
    extra.reply("/simple/demo/", [status(404)]);
    app.run("watch run --once").ok();
    assert!(bodies(&hook).is_empty());
    app.run("watch run --once --confirm-removal-after 1ms").ok();
    let event = &bodies(&hook)[0]["data"];
    assert_eq!([&event["type"], &event["version"]], ["release.removed", "2.0"]);
}

/// Lists an attestation for the file that was uploaded last, and gives its path.
fn list_attestation(app: &App, version: &str) -> String {
    let path = format!("/attestations/{version}");
    app.registry.edit("/simple/demo/", |page| {
        page["files"].as_array_mut().unwrap().last_mut().unwrap()["provenance"] = path.as_str().into();
    });
    path
}

fn attestation(repository: &str) -> Reply {
    let body = json!({"attestation_bundles": [{"publisher": {"repository": repository}}]});
    Reply::Body("application/json", body.to_string().into())
}

#[test]
fn a_late_attestation_is_asked_for_again() {
    let app = App::new();
    upload(&app.registry, "1.0");
    let path = list_attestation(&app, "1.0");
    let repository = || app.run("diff pypi:demo --format json").json()["to"]["provenance"]["repository"].take();
    for reply in [status(404), status(401), Reply::Body("text/html", "Back soon".into())] {
        app.registry.reply(&path, [reply]);
        assert_eq!(repository(), Value::Null);
    }
    app.registry.reply(&path, [attestation("o/one"), status(404)]);
    assert_eq!([repository(), repository()], ["o/one", "o/one"]);

    let hook = watch(&app, "pypi:demo");
    upload(&app.registry, "1.1");
    app.registry.reply(&list_attestation(&app, "1.1"), [status(404), attestation("o/two")]);
    eventually(|| app.run("watch run --once").status == 0 && !bodies(&hook).is_empty());
    assert_eq!(findings(&bodies(&hook)[0]["data"]), ["high trust-change"]);
}

#[test]
fn cleaning_beside_a_busy_server_never_blames_the_registry() {
    let app = App::on_a_folder();
    for patch in 0..30 {
        app.registry.publish("demo", &format!("1.0.{patch}"), &[]);
    }
    let server = app.serve(&[]);
    std::thread::scope(|scope| {
        let asking = scope.spawn(|| {
            for patch in 0..30 {
                server.text(&format!("/api/v1/npm/demo/none/1.0.{patch}"), 200);
            }
        });
        // This is a cleaning that never pauses. Files with other names are still being written.
        let folder = app.path("data/blobs");
        while !asking.is_finished() {
            for blob in std::fs::read_dir(folder.join("archives")).into_iter().flatten().flatten() {
                if blob.file_name().len() == 64 {
                    let _ = std::fs::remove_file(blob.path());
                }
            }
        }
    });
}

#[cfg(unix)]
#[test]
fn a_closed_stream_does_not_change_the_exit_status() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[("binding.gyp", "{}")]);
    let closed_pipe = || std::io::pipe().unwrap().1;
    for (arguments, expected) in [("diff ./a ./b", 2), ("diff demo --fail-on high", 1), ("cache clean", 0)] {
        let mut command = app.program(env!("CARGO_BIN_EXE_shipdiff"));
        command.args(arguments.split(' ')).stdout(closed_pipe()).stderr(closed_pipe());
        assert_eq!(command.status().unwrap().code(), Some(expected), "{arguments}");
    }
}

#[test]
fn a_policy_entry_that_matches_nothing_is_named() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[("binding.gyp", "{}")]);
    let entry = |name| format!("[[accept]]\npackage='{name}'\nversion='1.0.0'\nrule='install-script'\nreason='r'\n");
    app.write("project/policy.toml", entry("demo") + &entry("dmeo"));
    app.write("project/old.json", r#"{"lockfileVersion": 3, "packages": {}}"#);
    app.write("project/new.json", r#"{"lockfileVersion": 3, "packages": {"node_modules/demo": {"version": "1.0.0"}}}"#);
    for command in ["diff demo", "diff demo --format json", "lock old.json new.json"] {
        let run = app.run(&format!("{command} --policy policy.toml --fail-on high"));
        let warnings: Vec<_> = run.stderr.lines().filter(|line| line.contains("policy")).collect();
        assert_eq!(warnings, ["warning: the policy's entry for install-script in dmeo 1.0.0 matches nothing"]);
        run.ok();
    }
}

#[test]
fn a_bare_404_disables_only_a_discord_receiver() {
    let (app, (_hook, url)) = (App::new(), receiver([status(404)]));
    app.registry.publish("demo", "1.0.0", &[]);
    app.run(&format!("watch add demo --webhook {url} --discord {url}/discord")).ok();
    app.run("watch run --once").ok();
    app.registry.publish("demo", "1.0.1", &[]);
    app.run("watch run --once").ok();
    let list = app.run("watch list --format json").json();
    let receivers = list["watches"][0]["notify"].as_array().unwrap();
    assert_eq!(receivers.len(), 2);
    for receiver in receivers {
        assert_eq!(receiver["disabled"] == true, receiver["kind"] == "discord", "{receiver}");
    }
}

#[test]
fn postgres_is_sent_only_the_startup_parameters_that_pgbouncer_knows() {
    let (mut app, listener) = (App::on_a_folder(), TcpListener::bind("127.0.0.1:0").unwrap());
    app.set("SHIPDIFF_DATABASE_URL", &format!("postgres://u@{}/d?sslmode=disable", listener.local_addr().unwrap()));
    let server = std::thread::spawn(move || {
        let (mut stream, mut length_and_version) = (listener.accept().unwrap().0, [0; 8]);
        stream.read_exact(&mut length_and_version).unwrap();
        let mut parameters = vec![0; u32::from_be_bytes(length_and_version[..4].try_into().unwrap()) as usize - 8];
        stream.read_exact(&mut parameters).unwrap();
        String::from_utf8(parameters).unwrap()
    });
    app.run("watch list").fails_with("the database at");
    let known = ["user", "database", "DateStyle", "client_encoding", "TimeZone", "application_name"];
    for name in server.join().unwrap().trim_end_matches('\0').split('\0').step_by(2) {
        assert!(known.contains(&name), "{name}");
    }
}

#[test]
fn eviction_needs_no_bulk_delete() {
    let (mut app, s3) = (App::on_a_folder(), Registry::start());
    app.set("SHIPDIFF_BLOB_URL", "s3://bucket/p");
    app.set("AWS_ENDPOINT_URL", &s3.url);
    app.set("AWS_ACCESS_KEY_ID", "test");
    app.set("AWS_SECRET_ACCESS_KEY", "test");
    let key = format!("p/archives/{}", "a".repeat(64));
    let blob =
        format!("<Contents><Key>{key}</Key><Size>7</Size><LastModified>2024-01-01T00:00:00Z</LastModified></Contents>");
    for (folder, contents) in [("archives", blob.as_str()), ("attestations", ""), ("derived", "")] {
        let listing = format!("<ListBucketResult>{contents}</ListBucketResult>");
        s3.reply(&format!("/bucket?list-type=2&prefix=p%2F{folder}%2F"), [Reply::Body("text/xml", listing.into())]);
    }
    s3.reply("/bucket?delete", [status(501)]);
    s3.reply(&format!("/bucket/{key}"), [status(204)]);
    assert!(app.run("cache clean").ok().starts_with("Freed 7"));
    assert_eq!([s3.requests("POST").len(), s3.requests(&format!("DELETE /bucket/{key}")).len()], [0, 1]);
}
