//! Which node does a job, when it is given up, and what a full disk or a kill leaves of an update, a backup or a blob.
#![cfg(target_os = "linux")]

use std::{
    fs,
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use shipdiff_fixtures::npm_package;

use crate::{
    support::{App, Registry, Reply, Server, bodies, eventually, findings, noise, receiver, status},
    update_store::{create, finished},
};

fn adding(name: &str) -> Value {
    let lock = json!({"lockfileVersion": 3, "packages": {format!("node_modules/{name}"): {"version": "1.0.1"}}});
    json!({"old": "", "new": lock.to_string()})
}

fn state(server: &Server, page: &str) -> Value {
    server.json(&format!("/api/v1{page}"))
}

#[track_caller]
fn assert_finishes_whole(server: &Server, page: &str) {
    let update = finished(server, page);
    assert!(update["status"] == "done" && update["report"]["totals"]["incomplete"] == 0, "{update}");
}

/// Publishes 1.0.1, whose first download never ends.
fn publish_stalling(registry: &Registry, name: &str) {
    registry.publish(name, "1.0.1", &[]);
    let archive = Reply::Body("application/octet-stream", npm_package(name, "1.0.1", &[] as &[(&str, &str)]));
    registry.reply(&format!("/{name}/-/{name}-1.0.1.tgz"), [Reply::Stall, archive]);
}

/// Stands for that many crashes, each of which would take eight seconds to be noticed.
fn set_interruptions(app: &App, count: usize, job_text: &str) {
    let (table, text) = match app.shared {
        Some(_) => ("apalis.jobs", "convert_from(job, 'UTF8')"),
        None => ("jobs", "CAST(job AS TEXT)"),
    };
    app.execute(&format!("UPDATE {table} SET attempts = {count} WHERE {text} LIKE '%{job_text}%'"));
}

/// The binary, with a disk of `size` at `folder`. `None` where that cannot be had.
fn with_small_disk(app: &App, folder: &str, size: &str, then: &str) -> Option<Command> {
    fs::create_dir_all(app.path(folder)).unwrap();
    let command = |then: &str| {
        let mut command = app.program("unshare");
        let script = format!("mount -t tmpfs -o size={size} none ../{folder} && {then}");
        command.args(["-Urm", "sh", "-c", &script, env!("CARGO_BIN_EXE_shipdiff")]);
        command
    };
    if !command("true").status().is_ok_and(|status| status.success()) {
        let notice = b"Skipping a test of a full disk, which needs `unshare -Urm`.\n";
        std::io::Write::write_all(&mut std::io::stderr(), notice).unwrap();
        return None;
    }
    Some(command(then))
}

fn kill_children(parent: &Child) {
    for process in fs::read_dir("/proc").unwrap().flatten() {
        let status = fs::read_to_string(process.path().join("status")).unwrap_or_default();
        if status.contains(&format!("\nPPid:\t{}\n", parent.id())) {
            let pid = Pid::from_raw(process.file_name().to_str().unwrap().parse().unwrap()).unwrap();
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

#[test]
fn the_node_that_was_asked_reviews_with_its_own_registry() {
    let (app, elsewhere) = (App::new(), Registry::start());
    let names = ["a", "b", "c", "d", "e"];
    for name in names {
        elsewhere.publish(name, "1.0.1", &[]);
        let archive = Reply::Body("application/octet-stream", npm_package(name, "1.0.1", &[] as &[(&str, &str)]));
        elsewhere.reply(&format!("/{name}/-/{name}-1.0.1.tgz"), [Reply::Late(archive.into())]);
    }
    let (idle, asked) = (app.serve(&[]), app.serve(&["--npm-registry", &elsewhere.url]));
    // These are more than it reviews at once, and they take longer than a quiet node is waited for.
    let pages = names.map(|name| create(&asked, &adding(name)));
    std::thread::sleep(Duration::from_secs(10));
    assert_eq!(elsewhere.requests(".tgz").len(), 3);
    app.run("watch run --once").ok();
    elsewhere.release();
    for page in pages {
        assert_finishes_whole(&idle, &page);
    }
    assert_eq!(app.registry.requests("GET"), [""; 0]);
}

#[test]
fn only_a_service_of_its_kind_takes_an_update_over() {
    let app = App::new();
    publish_stalling(&app.registry, "private");
    publish_stalling(&app.registry, "open");
    let (private, public) = (app.serve(&[]), app.serve(&["--public"]));
    let private_page = create(&private, &adding("private"));
    let public_page = create(&public, &adding("open"));
    eventually(|| app.registry.requests(".tgz").len() == 2);
    drop((private, public));

    assert_finishes_whole(&app.serve(&["--public"]), &public_page);
    assert_eq!(app.registry.requests("private-1.0.1.tgz").len(), 1);
    assert_finishes_whole(&app.serve(&[]), &private_page);
}

#[test]
fn a_backup_carries_an_unfinished_update() {
    let (app, mut target) = (App::new(), App::new());
    publish_stalling(&app.registry, "demo");
    let server = app.serve(&[]);
    let page = create(&server, &adding("demo"));
    eventually(|| app.registry.requests(".tgz").len() == 1);
    app.run("backup ../backup").ok();
    target.set("SHIPDIFF_NPM_REGISTRY", &app.registry.url);
    target.run(&format!("restore {}", app.path("backup").display())).ok();
    assert_finishes_whole(&target.serve(&[]), &page);
}

#[test]
fn an_update_that_keeps_ending_its_node_fails() {
    let app = App::new();
    let server = app.serve(&[]);
    let [fatal, unlucky] = ["fatal", "unlucky"].map(|name| {
        publish_stalling(&app.registry, name);
        create(&server, &adding(name))
    });
    eventually(|| app.registry.requests(".tgz").len() == 2);
    drop(server);
    set_interruptions(&app, 10, fatal.trim_start_matches("/updates/"));
    set_interruptions(&app, 9, unlucky.trim_start_matches("/updates/"));

    let server = app.serve(&[]);
    assert_finishes_whole(&server, &unlucky);
    let update = finished(&server, &fatal);
    assert_eq!(update["status"], "failed");
    assert_eq!(update["error"], "the review was given up: it was cut short 11 times");
    assert_eq!(app.registry.requests("fatal-1.0.1.tgz").len(), 1);
}

#[test]
fn a_release_that_keeps_ending_its_node_is_announced_unreviewed() {
    let (app, (hook, url)) = (App::new(), receiver([status(200)]));
    app.registry.publish("demo", "1.0.0", &[]);
    app.run(&format!("watch add demo --schedule 1s --min-severity high --webhook {url}")).ok();
    app.run("watch run --once").ok();
    publish_stalling(&app.registry, "demo");
    let server = app.serve(&[]);
    eventually(|| app.registry.requests("1.0.1.tgz").len() == 1);
    drop(server);
    set_interruptions(&app, 10, "demo");

    let server = app.serve(&[]);
    eventually(|| !bodies(&hook).is_empty());
    let event = &bodies(&hook)[0]["data"];
    assert_eq!([&event["version"], &event["previous"], &event["outcome"]], ["1.0.1", "1.0.0", "incomplete"]);
    assert!(findings(event)[0].contains("not-analysed"));
    assert!(server.text(event["url"].as_str().unwrap().trim_start_matches(&server.url), 200).contains("cut short 11"));
}

#[test]
fn no_release_is_blamed_for_a_job_that_it_shared() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[]);
    app.run("watch add demo --schedule 1s").ok();
    app.run("watch run --once").ok();
    publish_stalling(&app.registry, "demo");
    app.registry.publish("demo", "1.0.2", &[]);
    let server = app.serve(&[]);
    eventually(|| app.registry.requests("1.0.1.tgz").len() == 1);
    drop(server);
    set_interruptions(&app, 10, "demo");

    let server = app.serve(&[]);
    eventually(|| server.events().len() == 2);
    assert!(server.events().iter().all(|event| event["outcome"] == "no-findings"));
}

#[test]
fn an_update_waits_while_its_workers_are_killed() {
    let app = App::new();
    let script: String = (0..40_000).map(|n| format!("function f{n}(a) {{ return a + {n}; }}\n")).collect();
    app.registry.publish("demo", "1.0.1", &[("a.js", &script)]);
    let server = app.serve(&[]);
    let page = create(&server, &adding("demo"));
    let started = std::time::Instant::now();
    while !server.log().contains("the review of an update failed") {
        assert!(started.elapsed().as_secs() < 120, "{}", state(&server, &page));
        kill_children(&server.child);
    }
    let waiting = state(&server, &page);
    assert!(waiting["status"] == "reviewing" && waiting["progress"]["done"] == 0, "{waiting}");
    assert_finishes_whole(&server, &page);
}

#[test]
fn an_update_waits_while_the_disk_is_full() {
    // In the second round the database still has room, and only the archive does not fit.
    for room in [0, 1 << 20] {
        let app = App::on_a_folder();
        let text = noise(1, 3 << 20);
        app.registry.publish("demo", "1.0.1", &[("a.txt", &text)]);
        let archive = Reply::Body("application/octet-stream", npm_package("demo", "1.0.1", &[("a.txt", &text)]));
        app.registry.reply("/demo/-/demo-1.0.1.tgz", [Reply::Late(archive.into())]);
        let Some(command) = with_small_disk(&app, "data", "32m", r#"exec "$0" "$@""#) else { return };
        let server = app.serve_with(command, &[]);
        let page = create(&server, &adding("demo"));
        eventually(|| app.registry.requests(".tgz").len() == 1);
        server.text("/readyz", 200);

        let filler = PathBuf::from(format!("/proc/{}/root{}", server.child.id(), app.path("data/filler").display()));
        fs::write(&filler, vec![1; 33 << 20]).unwrap_err();
        let file = fs::File::options().write(true).open(&filler).unwrap();
        file.set_len(file.metadata().unwrap().len() - room).unwrap();
        drop(file);
        app.registry.release();
        eventually(|| server.log().contains("the review of an update failed"));
        eventually(|| server.get("/readyz").status() == 503);
        std::thread::sleep(Duration::from_secs(3));
        server.text("/readyz", 503);
        server.text("/healthz", 200);
        assert_eq!(state(&server, &page)["status"], "reviewing");
        assert_eq!(app.registry.requests(".tgz").len(), 1);

        fs::remove_file(filler).unwrap();
        assert_finishes_whole(&server, &page);
        server.text("/readyz", 200);
    }
}

/// With a watch and one archive, of about 2 MB.
fn worth_a_backup() -> App {
    let app = App::on_a_folder();
    app.registry.publish("demo", "1.0.1", &[("a.txt", &noise(1, 3 << 20))]);
    app.run("watch add demo").ok();
    app.run("diff demo@none 1.0.1 --format json").ok();
    app
}

#[track_caller]
fn assert_is_refused_until_finished(app: &App, folder: &str) {
    let (target, backup) = (App::new(), app.path(folder).display().to_string());
    target.run(&format!("restore {backup}")).fails_with("is an unfinished backup");
    app.run(&format!("watch list --data-dir {backup}")).fails_with("is an unfinished backup");
    app.run(&format!("backup {backup}")).ok();
    // A run that is refused leaves a finished backup good.
    app.run(&format!("backup {backup}")).fails_with("has watches or events already");
    assert_eq!(target.run(&format!("restore {backup}")).ok(), "Copied 1 watch, 0 events and 1 archive.\n");
}

#[test]
fn a_backup_that_was_killed_is_refused() {
    let app = worth_a_backup();
    // This holds the backup up at its first blob.
    app.write("backup/blobs/write.lock", "");
    let lock = fs::File::open(app.path("backup/blobs/write.lock")).unwrap();
    lock.lock().unwrap();
    let mut command = app.program(env!("CARGO_BIN_EXE_shipdiff"));
    let mut backup = command.args(["backup", "../backup"]).stdout(Stdio::null()).spawn().unwrap();
    eventually(|| app.path("backup/shipdiff.db").exists());
    std::thread::sleep(Duration::from_secs(1));
    backup.kill().unwrap();
    assert_eq!(backup.wait().unwrap().code(), None);
    lock.unlock().unwrap();
    assert_is_refused_until_finished(&app, "backup");
}

#[test]
fn a_backup_that_ran_out_of_disk_is_refused() {
    let app = worth_a_backup();
    let script = r#"! "$0" backup ../small/backup && cp -a ../small/backup ../backup"#;
    let Some(mut command) = with_small_disk(&app, "small", "2m", script) else { return };
    assert!(command.stderr(Stdio::null()).status().unwrap().success());
    assert_is_refused_until_finished(&app, "backup");
}

#[test]
fn a_partial_blob_goes_once_its_writer_is_dead() {
    let app = App::on_a_folder();
    app.registry.publish("demo", "1.0.1", &[("a.txt", &noise(1, 3 << 20))]);
    app.run("watch list").ok();
    // Passing a limit on the size of files ends a process in the middle of a write, as surely as `kill -9` does.
    let mut command = app.program("sh");
    let script = r#"ulimit -c 0 && ulimit -f 2000 && exec "$0" diff demo@none 1.0.1"#;
    let killed = command.args(["-c", script, env!("CARGO_BIN_EXE_shipdiff")]).output().unwrap();
    assert_eq!(killed.status.code(), None, "{killed:?}");
    let [partial] = &app.blob_files("archives")[..] else { panic!("{:?}", app.blob_files("archives")) };
    assert!(partial.to_str().unwrap().ends_with("#1"));
    app.write("data/blobs/archives/notes#1", "This is not ours.");

    // While anyone writes, a fresh one may be theirs.
    let writer = fs::File::open(app.path("data/blobs/write.lock")).unwrap();
    writer.lock_shared().unwrap();
    app.run("cache clean").ok();
    assert!(partial.exists());
    writer.unlock().unwrap();

    let _server = app.serve(&[]);
    eventually(|| !partial.exists());
    assert!(app.path("data/blobs/archives/notes#1").exists());
}
