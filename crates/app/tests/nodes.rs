//! Several nodes on one PostgreSQL and one S3 server, and those two going away.

use std::collections::BTreeSet;

use shipdiff_fixtures::npm_package;

use crate::support::{App, Reply, Server, bodies, eventually, receiver, status};

const PAIR: &str = "/api/v1/npm/demo/1.0.0/1.0.1";

fn app() -> Option<App> {
    let app = App::on_shared_stores()?;
    app.registry.publish("demo", "1.0.0", &[("a.txt", "old\n")]);
    app.registry.publish("demo", "1.0.1", &[("a.txt", "new\n")]);
    Some(app)
}

fn watch(app: &App, hook: &str) {
    app.run(&format!("watch add demo --schedule 1s --webhook {hook}")).ok();
    app.run("watch run --once").ok();
}

#[test]
fn nodes_that_start_together_share_archives_and_results() {
    let Some(app) = app() else { return };
    let nodes =
        std::thread::scope(|scope| [(); 5].map(|()| scope.spawn(|| app.serve(&[]))).map(|it| it.join().unwrap()));
    let first = nodes[0].json(PAIR);
    assert!(nodes.iter().all(|node| node.json(PAIR) == first));
    assert!(nodes[1].text(&format!("{PAIR}/patch"), 200).contains("-old\n+new\n"));
    assert_eq!(app.registry.requests(".tgz").len(), 2);
    assert_eq!(nodes.map(|it| it.metric("computation_duration_seconds_count")), [1.0, 1.0, 0.0, 0.0, 0.0]);
    assert!(!app.path("data").exists());
}

#[test]
fn a_release_is_announced_once_by_several_nodes() {
    let (Some(app), (hook, url)) = (app(), receiver([status(200)])) else { return };
    watch(&app, &url);
    // A second watch makes the nodes poll the same package at once.
    app.run("watch add demo --schedule 1001ms").ok();
    let nodes = [(); 3].map(|()| app.serve(&[]));
    for patch in 0..30 {
        app.registry.publish("demo", &format!("2.0.{patch}"), &[]);
        std::thread::sleep(std::time::Duration::from_millis(130));
    }
    eventually(|| bodies(&hook).len() >= 30);
    app.run("watch run --once").ok();
    assert_eq!((nodes[0].events().len(), bodies(&hook).len()), (30, 30));
}

#[test]
fn another_node_finishes_the_review_and_the_delivery_of_one_that_is_killed() {
    let (Some(app), (hook, url)) = (app(), receiver([Reply::Stall, status(200)])) else { return };
    watch(&app, &url);
    app.registry.publish("demo", "2.0.0", &[]);
    let tarball = Reply::Body("application/gzip", npm_package("demo", "2.0.0", &[] as &[(&str, &str)]));
    app.registry.reply("/demo/-/demo-2.0.0.tgz", [Reply::Stall, tarball]);

    let reviewing = app.serve(&[]);
    eventually(|| app.registry.requests("2.0.0.tgz").len() == 1);
    let delivering = app.serve(&[]);
    drop(reviewing);
    eventually(|| bodies(&hook).len() == 1);
    let last = app.serve(&[]);
    drop(delivering);
    eventually(|| bodies(&hook).len() == 2);
    assert_eq!(bodies(&hook)[0]["data"]["uid"], bodies(&hook)[1]["data"]["uid"]);
    assert_eq!(last.events().iter().map(|it| &it["outcome"]).collect::<Vec<_>>(), ["no-findings"]);
}

#[test]
fn an_outage_of_either_store_is_named_and_passes_by_itself() {
    let (Some(app), (hook, url)) = (app(), receiver([status(200)])) else { return };
    watch(&app, &url);
    let (server, shared) = (app.serve(&[]), app.shared.as_ref().unwrap());
    let is_ready = |server: &Server| server.get("/readyz").status() == 200;
    for (round, (relay, name)) in
        [(&shared.database, "the database"), (&shared.s3, "the blob store")].into_iter().enumerate()
    {
        relay.set_down(true);
        let (version, text) = (format!("2.0.{round}"), format!("round {round}\n"));
        app.registry.publish("demo", &version, &[("a.txt", &text)]);
        let patch = format!("/api/v1/npm/demo/1.0.0/{version}/patch");
        for path in [&patch, "/readyz"] {
            assert!(server.get(path).headers().contains_key("retry-after"));
            assert!(server.text(path, 503).contains(&format!("{name} failed")));
        }
        server.text("/healthz", 200);
        let refused = app.run("serve --listen 127.0.0.1:0");
        refused.fails_with(name);

        relay.set_down(false);
        eventually(|| is_ready(&server) && bodies(&hook).len() > round);
        assert!(server.text(&patch, 200).contains(&format!("+{text}")));
        assert!(!(server.log() + &refused.stderr).contains("hunter2"));
    }
    assert_eq!(server.events().iter().map(|it| &it["outcome"]).collect::<Vec<_>>(), ["no-findings"; 2]);
}

#[test]
fn a_frozen_node_holds_up_the_others_only_briefly() {
    let (Some(app), (hook, url)) = (app(), receiver([status(200)])) else { return };
    watch(&app, &(0..10).map(|it| format!("{url}?{it}")).collect::<Vec<_>>().join(" --webhook "));
    (0..10).for_each(|it| hook.reply(&format!("/hook?{it}"), [status(200)]));
    let frozen = app.serve(&[]);
    (0..10).for_each(|patch| drop(app.registry.publish("demo", &format!("2.0.{patch}"), &[])));
    eventually(|| !bodies(&hook).is_empty());
    frozen.signal("STOP");

    let other = app.serve(&[]);
    let targets = |request: &String| {
        (request.lines().next().unwrap().to_owned(), request.split("webhook-id: ").nth(1).unwrap()[..30].to_owned())
    };
    eventually(|| hook.requests("POST").iter().map(targets).collect::<BTreeSet<_>>().len() == 100);
    assert_eq!(other.events().len(), 10);
}

#[test]
fn a_delivery_that_cannot_be_recorded_is_not_posted_again_and_again() {
    let (Some(app), (hook, url)) = (app(), receiver([Reply::Late(status(200).into()), status(200)])) else { return };
    watch(&app, &url);
    app.registry.publish("demo", "2.0.0", &[]);
    let (server, shared) = (app.serve(&[]), app.shared.as_ref().unwrap());
    eventually(|| bodies(&hook).len() == 1);
    shared.execute("ALTER TABLE deliveries ADD CONSTRAINT refuse CHECK (turn = 0)");
    hook.release();
    eventually(|| server.log().matches("a delivery cannot be recorded").count() > 1);
    shared.execute("ALTER TABLE deliveries DROP CONSTRAINT refuse");
    app.run("watch run --once").ok();
    assert_eq!(bodies(&hook).len(), 1);
}

#[test]
fn a_node_refuses_to_start_on_settings_that_cannot_work() {
    let Some(mut app) = app() else { return };
    app.run("serve --listen 127.0.0.1:0 --blob-url s3://missing").fails_with("NoSuchBucket");
    app.run("watch list --blob-url http://example.com").fails_with("s3://BUCKET");
    let malformed = app.run("watch list --database-url postgres://me:hunter2@host:port/x");
    assert!(malformed.stderr.contains("not valid") && !malformed.stderr.contains("hunter2"));
    app.set("SHIPDIFF_ADMIN_TOKEN", "");
    app.run("serve --listen 127.0.0.1:0").fails_with("SHIPDIFF_ADMIN_TOKEN");
}
