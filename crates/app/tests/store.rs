//! Damage, a full disk, eviction, copies and old data folders.

use std::{fs, path::PathBuf};

use serde_json::Value;

use crate::support::{App, Blobs, Server, bodies, eventually, noise, receiver, status};

fn patch(version: usize) -> String {
    format!("/api/v1/npm/demo/none/1.0.{version}/patch")
}

fn with_releases(app: App, count: usize) -> App {
    for version in 0..count {
        app.registry.publish("demo", &format!("1.0.{version}"), &[("a.txt", &noise(version as u64, 40_000))]);
    }
    app
}

#[test]
fn a_damaged_blob_is_made_again_and_never_believed() {
    let app = with_releases(App::new(), 2);
    let answers = |server: &Server| {
        let file = |version| format!("/api/v1/npm/demo/none/1.0.{version}/file?path=package.json");
        [patch(0), patch(1), file(0), file(1)].map(|path| server.text(&path, 200))
    };
    let running = app.serve(&[]);
    let expected = answers(&running);
    let damages: [fn(&mut [Vec<u8>]); 5] = [
        |blobs| blobs.iter_mut().for_each(|it| *it.last_mut().unwrap() ^= 1),
        |blobs| blobs.iter_mut().for_each(|it| it[9] ^= 1),
        |blobs| blobs.iter_mut().for_each(|it| it.truncate(it.len() / 2)),
        |blobs| blobs.iter_mut().for_each(Vec::clear),
        |blobs| blobs.rotate_left(1),
    ];
    for (round, damage) in damages.into_iter().enumerate() {
        for server in [&running, &app.serve(&[])] {
            for kind in ["archives", "derived"] {
                Blobs::of(&app).rewrite(kind, |blobs| {
                    // What the running node still has in memory was not made again.
                    blobs.iter_mut().for_each(|it| it.resize(it.len().max(10), 0));
                    damage(blobs);
                });
            }
            assert!(answers(server) == expected, "{round}");
        }
    }
}

#[test]
fn a_full_disk_is_named_and_passes_by_itself() {
    let (mut app, (hook, url)) = (with_releases(App::on_a_folder(), 1), receiver([status(200)]));
    app.set("SHIPDIFF_ADMIN_TOKEN", "admin");
    app.write("data/.keep", "");
    let on_a_small_disk = |then: &str| {
        let mut command = app.program("unshare");
        let script = format!(r#"mount -t tmpfs -o size=8m none "$SHIPDIFF_DATA_DIR" && {then}"#);
        command.args(["-Urm", "sh", "-c", &script, env!("CARGO_BIN_EXE_shipdiff")]);
        command
    };
    if !on_a_small_disk("true").status().is_ok_and(|it| it.success()) {
        let notice = b"Skipping the test of a full disk, which needs `unshare -Urm`.\n";
        return std::io::Write::write_all(&mut std::io::stderr(), notice).unwrap();
    }
    let watch = format!(r#""$0" watch add demo --schedule 1s --webhook {url} >&2 && "$0" watch run --once"#);
    let server = app.serve_with(on_a_small_disk(&format!(r#"{watch} && exec "$0" "$@""#)), &[]);
    let before = server.text(&patch(0), 200);

    let filler = PathBuf::from(format!("/proc/{}/root{}", server.child.id(), app.path("data/filler").display()));
    fs::write(&filler, vec![1; 9 << 20]).unwrap_err();
    app.registry.publish("demo", "1.0.1", &[("a.txt", &noise(1, 40_000))]);
    assert!(server.text(&patch(1), 503).contains("No space left"));
    assert_eq!(server.text(&patch(0), 200), before);
    eventually(|| server.log().contains("disk is full") || server.log().contains("will retry"));

    fs::remove_file(filler).unwrap();
    assert!(server.text(&patch(1), 200).contains(&noise(1, 79)));
    eventually(|| !bodies(&hook).is_empty());
    assert_eq!(server.events().iter().map(|it| &it["outcome"]).collect::<Vec<_>>(), ["no-findings"]);
}

#[test]
fn eviction_takes_what_was_used_longest_ago_and_spares_evidence() {
    let mut app = with_releases(App::new(), 8);
    // Room for three of these archives.
    app.set("SHIPDIFF_MAX_CACHE", "110kb");
    app.registry.publish("watched", "1.0.0", &[]);
    app.run("watch add watched").ok();
    app.run("watch run --once").ok();
    app.registry.publish("watched", "1.0.1", &[("a.txt", &noise(9, 200_000))]);
    app.run("watch run --once").ok();
    let downloads = |version| app.registry.requests(&format!("demo-1.0.{version}.tgz")).len();
    for version in [0, 1, 2, 0, 3, 0, 1] {
        app.run(&format!("diff demo@none 1.0.{version}")).ok();
    }
    assert_eq!([0, 1, 2, 3].map(downloads), [1, 2, 1, 1]);

    let server = app.serve(&[]);
    let first: Vec<_> = (0..8).map(|version| server.text(&patch(version), 200)).collect();
    let size = |kind| Blobs::of(&app).list(kind).iter().map(|blob| blob.size).sum::<u64>();
    let evidence = || server.metric(r#"stored_bytes{kind="evidence"}"#) as u64;
    eventually(|| size("archives") + size("derived") <= 110_000 + evidence());
    assert!(evidence() > 110_000);
    assert_eq!(server.text(&patch(0), 200), first[0]);
    app.registry.set_down(true);
    server.text(server.events()[0]["url"].as_str().unwrap().trim_start_matches(&server.url), 200);
}

#[test]
fn blobs_are_never_evicted_by_another_database() {
    let app = with_releases(App::new(), 1);
    app.run("diff demo@1.0.0").ok();
    app.run("cache clean --database-url sqlite:other.db").fails_with("belongs to another database");
    assert_eq!(Blobs::of(&app).list("archives").len(), 1);
}

#[test]
fn a_version_too_long_to_index_is_refused() {
    let (app, version) = (App::new(), format!("1.0.0-{}", noise(1, 6000).replace('\n', "")));
    app.registry.publish("demo", &version, &[]);
    app.run("diff demo@latest").fails_with("over the limit of 1024 bytes");
}

/// All that a client can see of the watches and events, without what changes with each poll or start.
fn visible_state(app: &App) -> (Value, String) {
    let server = app.serve(&["--public-url", "https://example.com"]);
    let mut watches = server.json("/api/v1/watches");
    for watch in watches["watches"].as_array_mut().unwrap() {
        ["next_poll_at", "last_poll_at", "last_error"].iter().for_each(|key| drop(watch[key].take()));
    }
    let events = server.events();
    let link = |event: &Value| event["url"].as_str().unwrap().replace("https://example.com", "/api/v1");
    let comparisons = events.iter().filter(|it| it["digest"].is_string()).map(|it| server.text(&link(it), 200));
    ([watches, events.clone().into()].into(), comparisons.collect())
}

#[test]
fn a_backup_and_a_move_to_other_back_ends_lose_nothing() {
    let (source, (hook, url)) = (with_releases(App::new(), 1), receiver([status(500)]));
    source.run(&format!("watch add demo --min-severity medium --webhook {url}")).ok();
    source.run("watch add pypi:paused").ok();
    source.run("watch pause pypi:paused").ok();
    source.run("watch add removed").ok();
    source.run("watch remove removed").ok();
    source.run("watch run --once").ok();
    source.registry.publish("demo", "2.0.0", &[("binding.gyp", "{}")]);
    source.run("watch run --once").ok();
    source.registry.set_down(true);
    let expected = visible_state(&source);

    let backup = source.path("backup").display().to_string();
    let running = source.serve(&[]);
    assert_eq!(source.run(&format!("backup {backup}")).ok(), "Copied 2 watches, 1 event and 2 archives.\n");
    drop(running);
    source.run(&format!("backup {backup}")).fails_with("has watches or events already");
    source.run("restore nowhere").fails_with("nothing to copy");
    source.write("project/hollow/shipdiff.db", "");
    source.run("restore hollow").fails_with("cannot be read as shipdiff's database");
    let database = fs::read(source.path("backup/shipdiff.db")).unwrap();
    let without_blobs = App::on_a_folder();
    without_blobs.write("project/shipdiff.db", &database);
    without_blobs.run("restore .").fails_with("none of their archives");
    let targets = [Some(App::on_a_folder()), App::on_shared_stores()].into_iter().flatten().map(|mut target| {
        target.set("SHIPDIFF_NPM_REGISTRY", &source.registry.url);
        target.run(&format!("restore {backup}")).ok();
        target.run(&format!("restore {backup}")).fails_with("has watches or events already");
        assert_eq!(visible_state(&target), expected);
        assert!(target.run("watch add another").ok().starts_with("4\t"));
        target
    });

    // Each takes up the delivery that was still pending, and announces only what is new.
    let targets: Vec<_> = targets.collect();
    assert!(fs::read(source.path("backup/shipdiff.db")).unwrap() == database);
    source.registry.set_down(false);
    source.registry.publish("demo", "3.0.0", &[]);
    hook.reply("/hook", [status(200)]);
    for target in targets {
        let (before, server) = (bodies(&hook).len(), target.serve(&[]));
        target.run("watch run --once").ok();
        eventually(|| bodies(&hook)[before..].iter().any(|it| it["data"]["version"] == "2.0.0"));
        assert_eq!(server.events().iter().map(|it| &it["version"]).collect::<Vec<_>>(), ["2.0.0", "3.0.0"]);
    }
}

#[test]
fn a_database_that_a_build_with_crlf_made_opens() {
    use sha2::Digest;
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[]);
    app.run("watch add demo").ok();

    let dialect = if app.shared.is_some() { "postgres" } else { "sqlite" };
    for file in
        std::fs::read_dir(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("crates/store/migrations").join(dialect))
            .unwrap()
    {
        let file = file.unwrap();
        let version: u32 = file.file_name().to_str().unwrap()[..4].parse().unwrap();
        let with_crlf = std::fs::read_to_string(file.path()).unwrap().replace('\n', "\r\n");
        let checksum = hex::encode(sha2::Sha384::digest(with_crlf));
        let record = |literal| format!("UPDATE _sqlx_migrations SET checksum = {literal} WHERE version = {version}");
        if let Some(shared) = &app.shared {
            shared.execute(&record(format!("decode('{checksum}', 'hex')")));
        } else {
            let script = "import sqlite3, sys; sqlite3.connect('../data/shipdiff.db').executescript(sys.argv[1])";
            let statement = record(format!("x'{checksum}'"));
            assert!(app.program("python3").args(["-c", script, &statement]).status().unwrap().success());
        }
    }
    assert!(app.run("watch list").ok().contains("npm:demo"));
}

/// `data-folders/README.md` says what it holds.
#[test]
fn a_data_folder_with_shared_receivers_and_an_update_opens_whole() {
    let archive = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("crates/app/tests/data-folders/schema-7.tar.gz");
    let mut app = App::new();
    app.set("SHIPDIFF_NPM_REGISTRY", "http://registry.example.com");
    app.set("http_proxy", &app.registry.url.clone());
    app.set("no_proxy", "127.0.0.1");
    app.registry.reply("http://hooks.example.com/team", [status(200)]);
    assert!(app.program("tar").arg("-xzf").arg(archive).arg("-C..").status().unwrap().success());
    if app.shared.is_some() {
        app.run("restore ../data").ok();
    }
    assert!(app.run("receiver list").ok().ends_with("\tteam\twebhook\t2 watches\tdisabled, 1 undelivered\n"));
    assert!(app.run("watch list").ok().contains("npm:other\t5m (with source)"));

    let server = app.serve(&[]);
    let update = server.json("/api/v1/updates/e487bcf7476f54b371bed2ee171c410a");
    assert_eq!(update["ticked"], serde_json::json!([0]));
    assert_eq!(crate::support::findings(&update["report"]["packages"][0]), ["high install-script package.json:1"]);
    assert!(server.text("/api/v1/npm/demo/1.0.0/1.1.0/patch", 200).contains("-before\n+after\n"));
    app.run("receiver enable team").ok();
    eventually(|| bodies(&app.registry).iter().any(|body| body["data"]["uid"] == server.events()[0]["uid"]));
}

/// `data-folders/README.md` says what they hold.
#[test]
fn a_data_folder_of_each_release_opens_whole() {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("crates/app/tests/data-folders");
    let (mut app, hook) = (App::new(), "http://hooks.example.com/hook");
    app.set("SHIPDIFF_NPM_REGISTRY", "http://registry.example.com");
    app.set("http_proxy", &app.registry.url.clone());
    app.set("no_proxy", "127.0.0.1");
    app.registry.reply(hook, [status(200)]);
    assert!(app.program("tar").arg("-xzf").arg(folder.join("0.1.0.tar.gz")).arg("-C..").status().unwrap().success());
    if app.shared.is_some() {
        app.run("restore ../data").ok();
    }

    let server = app.serve(&[]);
    let watches = server.json("/api/v1/watches");
    let watch = |it: &Value| format!("{} {} {} {}", it["name"], it["schedule"], it["min_severity"], it["paused"]);
    assert_eq!(
        watches["watches"].as_array().unwrap().iter().map(watch).collect::<Vec<_>>(),
        [r#""demo" "1h" "medium" false"#, r#""other" "0 6 * * *" null true"#]
    );
    let events = server.events();
    assert_eq!(events.iter().map(|it| &it["type"]).collect::<Vec<_>>(), ["release.deprecated", "release.published"]);
    assert_eq!(crate::support::findings(&events[1]), ["high install-script package.json:1"]);
    let comparison = format!("/api/v1{}", events[1]["url"].as_str().unwrap().trim_start_matches(&server.url));
    assert!(server.text(&comparison.replace('?', "/patch?"), 200).contains("-before\n+after\n"));
    eventually(|| bodies(&app.registry).iter().any(|it| it["data"]["uid"] == events[1]["uid"]));

    // It remembers which versions it has seen.
    let listing =
        r#"{"versions": {"1.0.0": {"deprecated": "old", "dist": {"tarball": "http://registry.example.com/a.tgz"}}}}"#;
    app.registry
        .reply("http://registry.example.com/demo", [crate::support::Reply::Body("application/json", listing.into())]);
    app.run("watch run --once --retry-archives-for 0s").ok();
    assert!(server.events().iter().any(|it| it["type"] == "release.removed" && it["version"] == "1.1.0"));
}
