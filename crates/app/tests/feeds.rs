//! Patterns, and the feeds that they need.

use std::{collections::BTreeSet, time::Duration};

use serde_json::{Value, json};
use shipdiff_base::clock;

use crate::{
    support::{App, Feed, Files, Registry, Reply, bodies, eventually, findings, receiver, status, wheel},
    watches::write,
};

const HOOK: Files = &[("package.json", r#"{"scripts": {"postinstall": "true"}}"#)];

fn with_feed(mut app: App) -> (App, Feed) {
    let feed = Feed::start();
    app.set("SHIPDIFF_ADMIN_TOKEN", "admin");
    app.set("SHIPDIFF_NPM_FEED", &feed.url);
    (app, feed)
}

/// Publishes it now, and not in the past as the registry would.
fn publish_in(registry: &Registry, name: &str, version: &str, files: Files) {
    registry.publish_at(name, version, files, &clock::rfc3339(clock::now()));
}

fn publish(app: &App, feed: &Feed, name: &str, version: &str, files: Files) {
    publish_in(&app.registry, name, version, files);
    feed.name(name);
}

fn events(app: &App) -> Vec<Value> {
    app.run("watch events -n 1000 --format json").json()["events"].as_array().unwrap().clone()
}

fn releases(events: &[Value]) -> Vec<String> {
    let name = |event: &Value| format!("{}@{}", event["name"].as_str().unwrap(), event["version"].as_str().unwrap());
    let mut names: Vec<_> = events.iter().map(name).collect();
    names.sort();
    names
}

fn run_once(app: &App) -> Vec<String> {
    app.run("watch run --once").ok();
    releases(&events(app))
}

#[test]
fn a_pattern_announces_what_was_published_since_it_began_and_keeps_evidence_only_of_findings() {
    let ((app, feed), (hook, url)) = (with_feed(App::new()), receiver([status(200)]));
    app.registry.publish("@acme/old", "1.0.0", &[]);
    feed.name("@acme/old");
    app.run(&format!("watch add @acme/* --min-severity high --webhook {url}")).ok();
    // Before the feed is first read.
    publish(&app, &feed, "@acme/old", "1.0.1", &[]);
    publish(&app, &feed, "@acme/new", "1.0.0", HOOK);
    publish(&app, &feed, "@other/new", "1.0.0", HOOK);
    feed.name("_design/app");
    assert_eq!(run_once(&app), ["@acme/new@1.0.0", "@acme/old@1.0.1"]);
    assert_eq!(
        releases(&bodies(&hook).iter().map(|body| body["data"].clone()).collect::<Vec<_>>()),
        ["@acme/new@1.0.0"]
    );
    assert_eq!(app.registry.requests("other"), [""; 0]);

    app.run("cache clean").ok();
    app.registry.set_down(true);
    let server = app.serve(&[]);
    for event in server.events() {
        let page = server.get(event["url"].as_str().unwrap().trim_start_matches(&server.url));
        assert_eq!(page.status() == 200, event["name"] == "@acme/new");
    }
}

#[test]
fn a_feed_that_repeats_skips_fails_or_resets_loses_and_doubles_nothing() {
    let (app, feed) = with_feed(App::new());
    app.run("watch add acme-*").ok();
    publish(&app, &feed, "acme-a", "1.0.0", &[]);
    assert_eq!(run_once(&app).len(), 1);

    feed.log().repeats = true;
    assert_eq!(run_once(&app).len(), 1);
    feed.log().repeats = false;

    publish_in(&app.registry, "acme-a", "1.0.1", &[]);
    assert_eq!(run_once(&app).len(), 2, "the feed skipped it");

    publish(&app, &feed, "acme-b", "1.0.0", &[]);
    for fault in [(503, ""), (200, "<html>maintenance</html>")] {
        feed.log().fault = Some(fault);
        assert!(app.run("watch run --once").stderr.contains("npm's feed: "));
        assert!(app.run("watch list").ok().contains("failed"));
    }
    feed.log().fault = None;
    feed.reset();
    assert_eq!(run_once(&app), ["acme-a@1.0.0", "acme-a@1.0.1", "acme-b@1.0.0"]);

    // The listing is behind the feed, and the name comes after more than a page of others.
    (0..1200).for_each(|number| feed.name(&format!("unrelated-{number}")));
    feed.name("acme-c");
    assert_eq!(run_once(&app).len(), 3);
    publish_in(&app.registry, "acme-c", "1.0.0", &[]);
    assert_eq!(run_once(&app).len(), 4);
}

#[test]
fn a_paused_pattern_catches_up_and_a_named_watch_doubles_nothing() {
    let (app, feed) = with_feed(App::new());
    app.run("watch add acme-*").ok();
    app.run("watch add unrelated").ok();
    app.run("watch pause acme-*").ok();
    publish(&app, &feed, "acme-a", "1.0.0", &[]);
    assert!(run_once(&app).is_empty());
    app.run("watch resume acme-*").ok();
    assert_eq!(run_once(&app), ["acme-a@1.0.0"]);
    publish(&app, &feed, "acme-a", "1.0.1", &[]);
    app.run("watch add acme-a").ok();
    assert_eq!(run_once(&app), ["acme-a@1.0.0", "acme-a@1.0.1"]);
}

#[test]
fn the_journal_of_pypi_is_followed_and_its_rate_limit_heeded() {
    let (mut app, feed) = (App::new(), Feed::start());
    app.set("SHIPDIFF_PYPI_FEED", &feed.url);
    app.run("watch add pypi:Acme_* --schedule 1s").ok();
    for version in ["1.0", "1.1"] {
        app.registry.upload(
            "acme-core",
            &format!("acme_core-{version}-py3-none-any.whl"),
            wheel("acme_core", version, &[("m.py", "")]),
        );
    }
    feed.name("Acme.Core");
    assert_eq!(run_once(&app), ["acme-core@1.1"], "without dates, only the latest is new");

    let limited = "<methodResponse><fault><value><struct><member><name>faultString</name><value><string>HTTPTooManyRequests: \
        Limit may reset in 900 seconds.</string></value></member></struct></value></fault></methodResponse>";
    feed.log().fault = Some((200, limited));
    assert!(app.run("watch run --once").stderr.contains("too many requests"));
    let next = app.run("watch list --format json").json()["watches"][0]["next_poll_at"].clone();
    assert!(clock::parse(next.as_str().unwrap()).unwrap() > clock::after(Duration::from_secs(600)));
}

#[test]
fn a_feed_hurries_a_named_watch_which_never_waits_behind_a_backlog() {
    let (app, feed) = with_feed(App::new());
    app.registry.publish("demo", "1.0.0", &[]);
    app.run("watch add demo --schedule 1d").ok();
    app.run("watch add * --schedule 1s").ok();
    let server = app.serve(&["--timeout", "600"]);
    eventually(|| server.json("/api/v1/watches/1")["last_poll_at"].is_string());
    for number in 0..30 {
        publish_in(&app.registry, &format!("slow{number}"), "1.0.0", &[]);
        app.registry.reply(&format!("/slow{number}/-/slow{number}-1.0.0.tgz"), [Reply::Stall]);
        feed.name(&format!("slow{number}"));
    }
    eventually(|| server.metric("feed_backlog{ecosystem=\"npm\"}") == 30.0 && app.registry.requests(".tgz").len() > 3);
    publish(&app, &feed, "demo", "1.0.1", &[]);
    eventually(|| releases(&server.events()) == ["demo@1.0.1"]);
    eventually(|| server.metric("feed_lag_seconds{ecosystem=\"npm\"}") > 1.0);
    assert!(server.text("/watches", 200).contains("seconds behind"));
}

#[test]
fn a_pattern_without_a_feed_is_not_silent() {
    let mut app = App::new();
    app.set("SHIPDIFF_ADMIN_TOKEN", "admin");
    assert!(app.run("watch add @acme/*").stderr.contains("--npm-feed"));
    assert!(app.run("watch run --once").stderr.contains("--npm-feed"));
    app.run("watch add a/b*").fails_with("not a pattern");
    let server = app.serve(&[]);
    assert!(server.text("/watches", 200).contains("--npm-feed"));
    let (status, problem) = write(&server, "POST", "watches", json!({"ecosystem": "pypi", "name": "*"}));
    assert!(status == 400 && problem["detail"].as_str().unwrap().contains("--pypi-feed"));
}

#[test]
fn a_new_package_one_slip_from_a_watched_name_is_a_finding_until_it_is_resolved() {
    let ((app, feed), (hook, url)) = (with_feed(App::new()), receiver([status(200)]));
    for name in ["widget", "widgets"] {
        app.registry.publish(name, "1.0.0", &[]);
    }
    app.run(&format!("watch add widget --min-severity medium --webhook {url}")).ok();
    app.run("watch add @acme/*").ok();
    for name in ["wigdet", "@acne/tool", "widgets", "gadget"] {
        publish(&app, &feed, name, "1.0.1", &[]);
    }
    assert_eq!(run_once(&app), ["@acne/tool@1.0.1", "wigdet@1.0.1"]);
    assert_eq!(findings(&bodies(&hook)[0]["data"]), ["medium name-confusion"]);
    publish(&app, &feed, "wigdet", "1.0.2", HOOK);
    assert_eq!((run_once(&app).len(), bodies(&hook).len()), (3, 2));
    app.run("watch resolve --name wigdet").ok();
    publish(&app, &feed, "wigdet", "1.0.3", &[]);
    assert_eq!(run_once(&app).len(), 3);
}

#[test]
fn a_private_name_on_the_public_registry_is_a_finding_and_is_sent_there_only_after_its_feed() {
    let ((app, feed), private) = (with_feed(App::new()), Registry::start());
    app.write(".npmrc", format!("@acme:registry={}\n", private.url));
    for name in ["@acme/taken", "@acme/shared", "@acme/secret"] {
        private.publish(name, "1.0.0", &[]);
        app.run(&format!("watch add {name}")).ok();
    }
    publish(&app, &feed, "@acme/taken", "99.0.0", HOOK);
    assert!(
        run_once(&app).is_empty() && app.registry.requests("taken").is_empty(),
        "it may be the private registry's feed"
    );
    feed.name("unscoped");
    feed.name("@acme/taken");
    publish(&app, &feed, "@acme/shared", "1.0.0", &[]);
    assert_eq!([run_once(&app), run_once(&app)], [["@acme/taken@99.0.0"]; 2]);
    assert_eq!(findings(&events(&app)[0]), ["high name-confusion", "high install-script"]);
    publish(&app, &feed, "@acme/taken", "1.0.1", &[]);
    assert_eq!(run_once(&app), ["@acme/taken@1.0.1", "@acme/taken@99.0.0"]);
    assert_eq!(app.registry.requests("secret"), [""; 0]);
}

#[test]
fn a_public_start_page_lists_a_followed_registry_with_its_diffs_ready_and_no_narrower_watch() {
    let (app, feed) = with_feed(App::new());
    app.run("watch add *").ok();
    app.run("watch remove *").ok();
    app.run("watch add acme-* --schedule 1s").ok();
    let server = app.serve(&["--public"]);
    publish(&app, &feed, "acme-a", "1.0.0", &[]);
    eventually(|| events(&app).len() == 1);
    app.run("watch add * --schedule 1s").ok();
    publish(&app, &feed, "fresh", "1.0.0", HOOK);
    eventually(|| server.text("/", 200).contains("/npm/fresh/"));
    let start = server.text("/", 200);
    assert!(!start.contains("acme-a"));
    let address = events(&app)[0]["url"].as_str().unwrap().replace("http://127.0.0.1:8080", "");
    let computed = || {
        server
            .request("/metrics")
            .bearer_auth("admin")
            .send()
            .unwrap()
            .text()
            .unwrap()
            .lines()
            .find(|line| line.starts_with("shipdiff_computation_duration_seconds_count"))
            .unwrap()
            .to_owned()
    };
    let before = computed();
    assert!(!server.text(&address, 200).contains("inbox"));
    assert_eq!(computed(), before);
}

#[test]
fn two_nodes_share_a_feed_through_kills_an_outage_and_a_reset() {
    let (Some(app), (hook, url)) = (App::on_shared_stores(), receiver([status(200)])) else { return };
    let ((app, feed), mut random) = (with_feed(app), fastrand::Rng::with_seed(1));
    app.run(&format!("watch add * --schedule 1s --webhook {url}")).ok();
    let mut nodes = [app.serve(&[]), app.serve(&[])];
    for round in 0..8 {
        match round {
            2 => feed.log().fault = Some((503, "")),
            3 => feed.log().fault = None,
            5 => feed.reset(),
            _ => {}
        }
        for number in 0..10 {
            publish(&app, &feed, &format!("p{}", number * (round + 1) % 23), &format!("1.{round}.{number}"), &[]);
            std::thread::sleep(Duration::from_millis(random.u64(0..250)));
        }
        nodes[round % 2] = app.serve(&[]);
    }
    let told = || {
        bodies(&hook).into_iter().map(|body| body["data"].clone()).filter(|event| event["type"] == "release.published")
    };
    eventually(|| told().map(|event| event["version"].to_string()).collect::<BTreeSet<_>>().len() == 80);
    app.run("watch run --once").ok();
    assert_eq!(nodes[0].events().iter().filter(|event| event["type"] == "release.published").count(), 80);
    assert_eq!(told().map(|event| event["uid"].to_string()).collect::<BTreeSet<_>>().len(), 80);
}

#[test]
fn a_pattern_goes_on_at_another_registry() {
    let ((mut app, feed), other) = (with_feed(App::new()), Registry::start());
    app.run("watch add *").ok();
    publish(&app, &feed, "widget", "1.0.0", &[]);
    run_once(&app);
    app.set("SHIPDIFF_NPM_REGISTRY", &other.url);
    for version in ["1.0.0", "1.0.1"] {
        publish_in(&other, "widget", version, &[]);
    }
    feed.name("widget");
    assert_eq!(run_once(&app), ["widget@1.0.0", "widget@1.0.1"]);
}
