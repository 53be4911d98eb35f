//! Workers that fail through no fault of their package.
#![cfg(target_os = "linux")]

use std::{
    fs,
    process::{Child, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{App, bodies, eventually, receiver, status};

/// Publishes a release whose script takes long enough for its worker to be caught at it.
fn publish_slow_release(app: &App) {
    let script: String = (0..40_000).map(|n| format!("function f{n}(a) {{ return a + {n}; }}\n")).collect();
    app.registry.publish("demo", "1.0.1", &[("a.js", &script)]);
}

/// Kills the children that `parent` has now, as the kernel does when memory runs out, and counts them.
fn kill_workers(parent: &Child) -> usize {
    let mut killed = 0;
    for process in fs::read_dir("/proc").unwrap().flatten() {
        let status = fs::read_to_string(process.path().join("status")).unwrap_or_default();
        if status.contains(&format!("\nPPid:\t{}\n", parent.id())) {
            let pid = Pid::from_raw(process.file_name().to_str().unwrap().parse().unwrap()).unwrap();
            killed += usize::from(kill_process(pid, Signal::KILL).is_ok());
        }
    }
    killed
}

fn spawn(app: &App, arguments: &str) -> Child {
    let mut command = app.program(env!("CARGO_BIN_EXE_shipdiff"));
    command.args(arguments.split(' ')).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn assert_fails_without_workers(app: &App, arguments: &str) {
    let mut child = spawn(app, arguments);
    while child.try_wait().unwrap().is_none() {
        kill_workers(&child);
    }
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && stderr.contains("a worker"), "{arguments}: {output:?}");
}

#[test]
fn commands_fail_and_store_nothing() {
    let app = App::on_a_folder();
    publish_slow_release(&app);
    app.write("project/old.json", r#"{"lockfileVersion": 3, "packages": {}}"#);
    app.write("project/new.json", r#"{"lockfileVersion": 3, "packages": {"node_modules/demo": {"version": "1.0.1"}}}"#);
    assert_fails_without_workers(&app, "diff demo --format json");
    assert_fails_without_workers(&app, "lock old.json new.json");
    assert_eq!(app.blob_files("derived").len(), 1, "only the listing is stored");

    // One lost worker is only replaced.
    let mut child = spawn(&app, "lock old.json new.json --fail-on high");
    while kill_workers(&child) == 0 {
        assert!(child.try_wait().unwrap().is_none());
    }
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?} {:?}", app.run("lock old.json new.json"));
}

#[test]
fn the_service_asks_the_client_to_come_back() {
    let app = App::new();
    publish_slow_release(&app);
    let (server, path) = (app.serve(&[]), "/api/v1/npm/demo/none/1.0.1");
    let request = server.request(path);
    let asking = std::thread::spawn(|| request.send().unwrap());
    while !asking.is_finished() {
        kill_workers(&server.child);
    }
    let response = asking.join().unwrap();
    assert!(response.status() == 503 && response.headers().contains_key("retry-after"));
    assert!(response.text().unwrap().contains("a worker"));
    eventually(|| server.get(path).status() == 200);
    assert_eq!(server.json(path)["outcome"], "no-findings");
}

#[test]
fn a_watch_reviews_the_release_later() {
    let (app, (hook, url)) = (App::new(), receiver([status(200)]));
    app.registry.publish("demo", "1.0.0", &[]);
    app.run(&format!("watch add demo --webhook {url}")).ok();
    app.run("watch run --once").ok();
    publish_slow_release(&app);
    assert_fails_without_workers(&app, "watch run --once");
    assert!(bodies(&hook).is_empty());
    eventually(|| app.run("watch run --once").status == 0 && !bodies(&hook).is_empty());
    assert_eq!(bodies(&hook)[0]["data"]["outcome"], "no-findings");
}
