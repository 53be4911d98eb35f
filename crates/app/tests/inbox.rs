//! Finding events and dealing with them.

use serde_json::{Value, json};

use crate::{
    support::{App, Reply, Server, bodies, eventually, findings, receiver, status},
    watches::write,
};

const HOOK: &str = r#""scripts": {"postinstall": "true"}"#;
const PLAIN: &str = r#""private": false"#;

fn manifest(name: &str, version: &str, fields: &str) -> String {
    format!(r#"{{"name": "{name}", "version": "{version}", {fields}}}"#)
}

fn publish(app: &App, name: &str, version: &str, fields: &str) {
    app.registry.publish(name, version, &[("package.json", &manifest(name, version, fields))]);
}

fn watching(names: &[&str], options: &str) -> App {
    let mut app = App::new();
    app.set("SHIPDIFF_ADMIN_TOKEN", "admin");
    for name in names {
        app.registry.publish(name, "1.0.1", &[]);
        app.run(format!("watch add {name} {options}").trim_end()).ok();
    }
    app.run("watch run --once").ok();
    app
}

fn names(server: &Server, query: &str) -> Vec<String> {
    let page = server.json(&format!("/api/v1/events?{query}"));
    let mut names: Vec<_> =
        page["events"].as_array().unwrap().iter().map(|event| event["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

fn unpublish(app: &App, version: &str) {
    app.registry.edit("/demo", |listing| drop(listing["versions"].as_object_mut().unwrap().remove(version)));
}

#[test]
fn events_are_filtered_resolved_and_reopened_by_the_api_and_by_command() {
    let app = watching(&["a_b", "a-c", "Quiet"], "");
    publish(&app, "a_b", "1.0.2", HOOK);
    publish(&app, "a-c", "1.0.2", r#""dependencies": {"x": "1"}"#);
    app.registry.publish("Quiet", "1.0.2", &[]);
    app.run("watch run --once").ok();
    let server = app.serve(&[]);
    for (query, expected) in [
        ("state=open", &["a-c", "a_b"][..]),
        ("min_severity=high", &["a_b"]),
        ("name=a_*", &["a_b"]),
        ("name=a-b", &[]),
        ("name=Quiet&since=1h", &["Quiet"]),
        ("search=A.", &["a-c", "a_b"]),
        ("search=%25", &[]),
        ("search=quiet&ecosystem=npm", &["Quiet"]),
        ("since=2999-01-01", &[]),
    ] {
        assert_eq!(names(&server, query), expected, "{query}");
    }
    for query in ["since=soon", "state=closed", "min_severity=severe"] {
        assert!(server.text(&format!("/api/v1/events?{query}"), 400).contains(query.split('=').next().unwrap()));
    }
    let atom = server.text("/feed.atom?min_severity=high", 200);
    assert!(atom.contains("[high] a_b 1.0.2") && !atom.contains("a-c"));

    let id = |name| server.json(&format!("/api/v1/events?name={name}"))["events"][0]["id"].clone();
    let resolve = format!("events/{}/resolve", id("a_b"));
    assert_eq!(server.client.post(format!("{}/api/v1/{resolve}", server.url)).send().unwrap().status(), 401);
    assert_eq!(write(&server, "POST", &resolve, json!({"note": "x".repeat(2001)})).0, 400);
    write(&server, "POST", &resolve, json!({"note": "<b>ours</b>"}));
    let again = write(&server, "POST", &resolve, json!({"note": "second"})).1;
    assert_eq!((&again["state"], &again["note"]), (&json!("resolved"), &json!("<b>ours</b>")));
    assert!(app.run("watch events --state resolved").ok().contains("<b>ours</b>"));
    assert_eq!(write(&server, "POST", &format!("events/{}/reopen", id("Quiet")), json!({})).1["state"], "resolved");
    assert_eq!(write(&server, "POST", "events/99/reopen", json!({})).0, 404);

    app.run(&format!("watch reopen {}", id("a_b"))).ok();
    app.run(&format!("watch resolve {} 99", id("a_b"))).fails_with("no event 99");
    assert_eq!(app.run("watch resolve --min-severity high --note fine").ok(), "Resolved 1 event.\n");
    assert_eq!(names(&server, "state=open"), ["a-c"]);
}

#[test]
fn a_release_that_keeps_what_is_open_says_so_to_whoever_was_told() {
    let (hook, url) = receiver([status(200)]);
    let app = watching(&["demo"], &format!("--min-severity high --webhook {url}"));
    let release = |version, fields| {
        publish(&app, "demo", version, fields);
        app.run("watch run --once").ok();
        app.run("watch events -n 1 --format json").json()["events"][0].clone()
    };
    let first = release("1.0.2", HOOK);
    let kept = release("1.0.3", HOOK);
    assert_eq!(findings(&kept), ["high install-script package.json:1"]);
    assert!(kept["findings"][0]["message"].as_str().unwrap().starts_with("still there, as in 1.0.2: "));
    assert_eq!(bodies(&hook)[1]["data"]["uid"], kept["uid"]);

    app.run(&format!("watch resolve {}", first["id"])).ok();
    assert_eq!(release("1.0.4", HOOK)["still_flagged"][0]["version"], "1.0.2");
    assert_eq!(release("1.0.5", PLAIN)["outcome"], "no-findings");
    release("1.0.6", HOOK);
    app.run("watch resolve --all").ok();
    assert_eq!(release("1.0.7", HOOK)["outcome"], "no-findings");
}

#[test]
fn a_release_that_overtakes_the_one_before_it_still_has_its_hook() {
    let app = watching(&["demo"], "--schedule 1s");
    publish(&app, "demo", "1.0.2", HOOK);
    let tarball = Reply::Body(
        "application/gzip",
        shipdiff_fixtures::npm_package("demo", "1.0.2", &[("package.json", &manifest("demo", "1.0.2", HOOK))]),
    );
    app.registry.reply("/demo/-/demo-1.0.2.tgz", [status(404), tarball]);
    publish(&app, "demo", "1.0.3", HOOK);
    let server = app.serve(&[]);
    eventually(|| server.events().len() == 2);
    assert_eq!(server.events()[0]["version"], "1.0.3");
    assert_eq!(findings(&server.events()[0]), ["high install-script package.json:1"]);
}

#[test]
fn a_release_without_its_archive_is_listed_at_once_and_told_before_its_removal() {
    let app = watching(&["demo"], "--schedule 1s");
    publish(&app, "demo", "1.0.2", HOOK);
    app.registry.reply("/demo/-/demo-1.0.2.tgz", [status(404)]);
    let server = app.serve(&[]);
    eventually(|| server.text("/watches", 200).contains("the registry lists a new postinstall hook"));
    unpublish(&app, "1.0.2");
    eventually(|| server.events().len() > 1);
    let events = server.events();
    assert_eq!([&events[0]["type"], &events[1]["type"]], ["release.published", "release.removed"]);
    assert_eq!(findings(&events[0]), ["high install-script", "medium not-analysed"]);
    for event in &events[..2] {
        assert!(server.text(path_of(event, &server), 200).contains("Also about this version"));
    }
}

fn path_of<'a>(event: &'a Value, server: &Server) -> &'a str {
    event["url"].as_str().unwrap().trim_start_matches(&server.url)
}

#[test]
fn a_removed_releases_diff_and_its_removal_lead_to_each_other() {
    let app = watching(&["demo"], "");
    app.registry.publish("demo", "1.0.2", &[]);
    app.run("watch run --once").ok();
    unpublish(&app, "1.0.2");
    app.run("watch run --once").ok();
    let server = app.serve(&[]);
    let events = server.events();
    let (diff, removal) = (path_of(&events[0], &server), path_of(&events[1], &server));
    assert!(server.text(diff, 200).contains(removal));
    assert!(server.text(removal, 200).contains(diff.split('&').next().unwrap()));
}

#[test]
fn many_watches_change_at_once_and_a_restored_one_does_not_double_its_successor() {
    let (_hook, url) = receiver([status(200)]);
    let app = watching(&["a", "b"], &format!("--webhook {url}"));
    assert_eq!(app.run("watch edit --all --schedule 2h").ok().matches("\t2h\t").count(), 2);
    let server = app.serve(&[]);
    let change = json!({"action": "change", "filter": "", "min_severity": "high"});
    assert_eq!(write(&server, "POST", "watches/bulk", change).1["changed"], json!([1, 2]));
    assert_eq!(server.json("/api/v1/watches/2")["schedule"], "2h");

    app.run("watch remove a").ok();
    app.run("watch add a").ok();
    app.run("watch restore 1").ok();
    let watches = server.json("/api/v1/watches?filter=a")["watches"].clone();
    assert_eq!((watches.as_array().unwrap().len(), &watches[0]["notify"][0]["name"]), (1, &json!("Webhook 1")));
}

#[test]
fn the_alerts_of_a_removed_receiver_are_given_up_and_a_silent_registry_is_shown() {
    let (hook, url) = receiver([status(500)]);
    let app = watching(&["demo"], &format!("--webhook {url}"));
    app.registry.publish("demo", "1.0.2", &[]);
    app.run("watch run --once").ok();
    assert!(!bodies(&hook).is_empty());
    let id = app.run("receiver list").ok().split('\t').next().unwrap().to_owned();
    app.run(&format!("receiver remove {id} --force")).ok();
    assert_eq!(app.run("watch deliveries --format json").json()["deliveries"][0]["status"], "failed");
    app.registry.set_down(true);
    app.run("watch run --once").ok();
    assert!(app.serve(&[]).text("/watches", 200).contains("1 watched package could not be checked"));
}

#[test]
fn a_hook_is_still_flagged_behind_many_open_events_and_after_an_archive_that_came_too_late() {
    let mut app = watching(&["demo"], "");
    app.set("SHIPDIFF_RETRY_ARCHIVES_FOR", "0s");
    publish(&app, "demo", "1.0.2", HOOK);
    app.registry.reply("/demo/-/demo-1.0.2.tgz", [status(404)]);
    app.run("watch run --once").ok();
    publish(&app, "demo", "1.0.2", HOOK);
    for patch in 3..9 {
        let fields = if patch < 8 { format!(r#"{HOOK}, "dependencies": {{"d{patch}": "1"}}"#) } else { HOOK.into() };
        publish(&app, "demo", &format!("1.0.{patch}"), &fields);
        app.run("watch run --once").ok();
        let latest = &app.run("watch events -n 1 --format json").json()["events"][0];
        assert_eq!(findings(latest)[0], "high install-script package.json:1", "{patch}");
    }
}
