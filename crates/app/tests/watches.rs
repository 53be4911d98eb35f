use std::{collections::BTreeSet, fs, time::Duration};

use serde_json::{Value, json};
use shipdiff_fixtures::{npm_package, zip};

use crate::support::{App, Registry, Reply, Server, bodies, eventually, findings, receiver, status, wheel};

fn app() -> App {
    let mut app = App::new();
    app.set("SHIPDIFF_ADMIN_TOKEN", "admin");
    app.registry.publish("demo", "1.0.0", &[]);
    app
}

pub fn write(server: &Server, method: &str, path: &str, body: Value) -> (u16, Value) {
    let request = server.client.request(method.parse().unwrap(), format!("{}/api/v1/{path}", server.url));
    let response =
        request.bearer_auth("admin").header("content-type", "application/json").body(body.to_string()).send().unwrap();
    (response.status().as_u16(), serde_json::from_reader(response).unwrap_or_default())
}

/// Runs the watches once, and describes the events that a receiver got from that.
fn run_once(app: &App, receiver: &Registry) -> Vec<String> {
    let before = bodies(receiver).len();
    app.run("watch run --once").ok();
    let mut new = bodies(receiver).split_off(before);
    new.sort_by_key(|it| it["data"]["id"].as_i64());
    new.iter()
        .map(|it| {
            ["type", "version", "previous", "tag", "outcome"]
                .map(|key| it["data"][key].as_str().unwrap_or("-"))
                .join(" ")
        })
        .collect()
}

#[test]
fn each_npm_change_gives_one_event() {
    let (app, (hook, url)) = (app(), receiver([status(204)]));
    app.run(&format!("watch add demo --webhook {url}")).ok();
    assert!(run_once(&app, &hook).is_empty());
    app.registry.publish("demo", "1.0.1", &[]);
    app.registry.publish("demo", "1.1.0", &[]);
    app.registry.publish("demo", "2.0.0", &[("binding.gyp", "{}")]);
    let expected = ["1.0.1 1.0.0 - no-findings", "1.1.0 1.0.1 - no-findings", "2.0.0 1.1.0 latest needs-review"];
    assert_eq!(run_once(&app, &hook), expected.map(|it| format!("release.published {it}")));

    app.registry.publish("demo", "1.0.2", &[]);
    app.registry.publish("demo", "1.1.0", &[("a.js", "eval(x)")]);
    app.registry.edit("/demo", |it| {
        it["versions"]["1.0.0"]["deprecated"] = "old".into();
        it["versions"].as_object_mut().unwrap().remove("2.0.0");
    });
    let expected = [
        "release.deprecated 1.0.0 - - -",
        "release.published 1.0.2 1.0.1 - no-findings",
        "artifact.changed 1.1.0 1.0.2 - needs-review",
        "release.removed 2.0.0 - - -",
        "tag.moved 1.1.0 2.0.0 latest -",
    ];
    assert_eq!(run_once(&app, &hook), expected);
    assert!(run_once(&app, &hook).is_empty());

    // The evidence outlives both the registry and a cleaning.
    app.registry.set_down(true);
    app.run("cache clean").ok();
    let server = app.serve(&[]);
    for event in server.events().iter().filter(|it| it["digest"].is_string()) {
        server.text(event["url"].as_str().unwrap().trim_start_matches(&server.url), 200);
    }
}

#[test]
fn every_python_file_is_reviewed_and_a_late_wheel_is_noticed() {
    let (app, (hook, url)) = (app(), receiver([status(200)]));
    app.registry.upload("demo", "demo-1.0-py3-none-any.whl", wheel("demo", "1.0", &[("m.py", "")]));
    app.run(&format!("watch add pypi:demo --webhook {url}")).ok();
    run_once(&app, &hook);
    app.registry.upload("demo", "demo-1.0-cp312-cp312-win32.whl", zip(&[("late.pth", "import this")]));
    app.registry.upload("demo", "demo-2.0-py3-none-any.whl", wheel("demo", "2.0", &[("m.py", "")]));
    app.registry.upload("demo", "demo-2.0-cp312-cp312-win32.whl", zip(&[("x.pth", "import this")]));
    app.registry.edit("/simple/demo/", |it| it["files"][0]["yanked"] = "why".into());
    assert_eq!(
        run_once(&app, &hook),
        ["artifact.added 1.0 - - needs-review", "release.yanked 1.0 - - -", "release.published 2.0 1.0 - needs-review"]
    );
    let published = &app.serve(&[]).events()[2];
    assert_eq!(
        (findings(published), &published["artifact"]),
        (vec!["high startup-hook x.pth:1".into()], &"demo-2.0-cp312-cp312-win32.whl".into())
    );
}

#[test]
fn an_outage_is_no_removal_and_polls_are_conditional() {
    let (mut app, (hook, url)) = (app(), receiver([status(200)]));
    app.run(&format!("watch add demo --webhook {url}")).ok();
    run_once(&app, &hook);
    run_once(&app, &hook);
    assert!(app.registry.requests("/demo ")[1].contains("if-none-match"));
    let empty = Reply::Body("application/json", r#"{"versions": {}}"#.into());
    for reply in [status(500), status(429), status(404), empty, Reply::Body("text/html", "down".into())] {
        app.registry.reply("/demo", [reply]);
        assert!(run_once(&app, &hook).is_empty());
        assert!(app.run("watch list").ok().contains("failed"));
    }
    app.registry.reply("/demo", [status(404)]);
    app.set("SHIPDIFF_CONFIRM_REMOVAL_AFTER", "1ms");
    assert_eq!(run_once(&app, &hook), ["release.removed 1.0.0 - - -"]);
}

#[test]
fn a_package_that_a_public_service_cannot_see_is_not_thereby_removed() {
    let mut app = app();
    app.set("SHIPDIFF_CONFIRM_REMOVAL_AFTER", "0s");
    app.run("watch add demo --schedule 1s").ok();
    app.run("watch run --once").ok();
    app.registry.reply("/demo", [status(404)]);
    let server = app.serve(&["--public"]);
    eventually(|| app.registry.requests("/demo ").len() > 3);
    assert!(
        server
            .request("/api/v1/events")
            .bearer_auth("admin")
            .send()
            .unwrap()
            .text()
            .unwrap()
            .contains(r#""events":[]"#)
    );
}

#[test]
fn a_late_tarball_is_retried_and_a_missing_one_is_incomplete() {
    let (mut app, (hook, url)) = (app(), receiver([status(200)]));
    app.run(&format!("watch add demo --min-severity high --webhook {url}")).ok();
    run_once(&app, &hook);
    app.registry.publish("demo", "1.0.1", &[]);
    let tarball = Reply::Body("application/gzip", npm_package("demo", "1.0.1", &[] as &[(&str, &str)]));
    app.registry.reply("/demo/-/demo-1.0.1.tgz", [status(404), status(404), tarball]);
    let server = app.serve(&[]);
    app.run("watch edit demo --schedule 1s").ok();
    eventually(|| server.events().len() == 1);
    assert_eq!(server.events()[0]["outcome"], "no-findings");
    drop(server);

    app.set("SHIPDIFF_RETRY_ARCHIVES_FOR", "0s");
    app.registry.publish("demo", "1.0.2", &[]);
    app.registry.reply("/demo/-/demo-1.0.2.tgz", [status(404)]);
    app.run("watch run --once").ok();
    assert_eq!(bodies(&hook).iter().map(|it| &it["data"]["outcome"]).collect::<Vec<_>>(), ["incomplete"]);
}

#[test]
fn a_failing_or_stalled_receiver_delays_no_other() {
    let app = app();
    let receivers = [
        receiver([Reply::Stall]),
        receiver([status(500), status(200)]),
        receiver([status(410)]),
        receiver([status(200)]),
    ];
    app.run(&format!(
        "watch add demo --schedule 1s {}",
        receivers.each_ref().map(|it| format!("--webhook {}", it.1)).join(" ")
    ))
    .ok();
    app.run("watch run --once").ok();
    (1..=12).for_each(|patch| drop(app.registry.publish("demo", &format!("1.0.{patch}"), &[])));
    let server = app.serve(&[]);
    let [stalled, flaky, _, healthy] = receivers.each_ref().map(|it| &it.0);
    eventually(|| bodies(healthy).len() == 12);
    assert!(bodies(stalled).len() < 12, "the stalled receiver is still holding its first requests");
    eventually(|| bodies(flaky).len() == 13);
    let ids: BTreeSet<_> = flaky
        .requests("POST")
        .iter()
        .map(|it| it.lines().find(|it| it.starts_with("webhook-id")).unwrap().to_owned())
        .collect();
    assert_eq!(ids.len(), 12);
    assert_eq!(server.json("/api/v1/watches/1")["notify"][2]["disabled"], true);
}

#[test]
fn killing_the_service_loses_and_doubles_nothing() {
    let (app, (hook, url), mut random) = (app(), receiver([status(200)]), fastrand::Rng::with_seed(1));
    app.run(&format!("watch add demo --schedule 1s --webhook {url}")).ok();
    run_once(&app, &hook);
    for round in 0..20 {
        let _server = app.serve(&[]);
        for patch in 0..10 {
            app.registry.publish("demo", &format!("2.{round}.{patch}"), &[]);
            std::thread::sleep(Duration::from_millis(random.u64(0..200)));
        }
    }
    let server = app.serve(&[]);
    let is_published = |event: &&Value| event["type"] == "release.published";
    let delivered = || {
        bodies(&hook)
            .iter()
            .map(|it| &it["data"])
            .filter(is_published)
            .map(|it| it["version"].to_string())
            .collect::<BTreeSet<_>>()
    };
    eventually(|| delivered().len() == 200);
    app.run("watch run --once").ok();
    assert_eq!(server.events().iter().filter(is_published).count(), 200);
}

#[test]
fn the_api_checks_writes_and_reveals_no_secret() {
    let app = app();
    let server = app.serve(&[]);
    let watch = |extra: Value| {
        let mut watch = json!({"ecosystem": "npm", "name": "demo", "notify": [{"kind": "webhook", "url": "http://127.0.0.1:1/private-path"}]});
        watch.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        write(&server, "POST", "watches", watch)
    };
    for (extra, cause) in [
        (json!({"schedule": "500ms"}), "at least 1s"),
        (json!({"schedule": "61 * * * *"}), "cron line"),
        (json!({"name": "a/b"}), "not a package name"),
        (json!({"notify": [{"kind": "slack", "url": "file:///x"}]}), "http or https"),
        (json!({"notify": [{"kind": "webhook", "url": "http://127.0.0.1:1", "secret": "short"}]}), "whsec_"),
    ] {
        let (status, problem) = watch(extra);
        assert!(status == 400 && problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    let (status, created) = watch(json!({"schedule": "*/5 * * * *"}));
    assert_eq!((status, watch(json!({"schedule": "*/5 * * * *"})).0), (201, 200));
    for request in [
        server.client.delete(format!("{}/api/v1/watches/1", server.url)),
        server.client.post(format!("{}/api/v1/watches", server.url)).bearer_auth("other"),
    ] {
        assert_eq!(request.send().unwrap().status(), 401);
    }
    assert_eq!(write(&server, "PATCH", "watches/1", json!({"paused": true})).1["schedule"], "*/5 * * * *");
    let tested = write(&server, "POST", "watches/1/test", json!({})).1;
    assert!(tested["results"][0]["error"].is_string());
    let shown = [
        server.text("/api/v1/watches", 200),
        server.text("/watches", 200),
        app.run("watch list --format json").ok(),
        tested.to_string(),
    ]
    .concat();
    assert!(!shown.contains("private-path") && !shown.contains(created["generated_secrets"][0].as_str().unwrap()));
    assert_eq!(
        [write(&server, "DELETE", "watches/1", json!({})).0, write(&server, "DELETE", "watches/1", json!({})).0],
        [204, 404]
    );

    let public = app.serve(&["--public"]);
    ["/api/v1/watches", "/api/v1/events", "/feed.atom", "/watches"]
        .iter()
        .for_each(|path| drop(public.text(path, 401)));
    assert_eq!(public.request("/feed.atom").bearer_auth("admin").send().unwrap().status(), 200);
}

#[test]
fn a_generated_admin_token_is_shown_once_and_kept() {
    let app = App::on_a_folder();
    let logs = [(); 2].map(|()| app.serve(&[]).log());
    let token = fs::read_to_string(app.path("data/admin-token")).unwrap();
    assert!(logs[0].contains(token.trim()) && !logs[1].contains(token.trim()));
}

#[test]
fn importing_twice_adds_nothing() {
    let app = app();
    for (name, text, added) in [
        (
            "list",
            "\u{feff}# ours\r\na\r\n@s/n@1.0.0\r\nPyPI:A_b\r\nhttps://example.com/package/a?tab=code\r\n",
            "3 of 3",
        ),
        (
            "package.json",
            r#"{"dependencies": {"a": "1", "x": "npm:b@1", "w": "workspace:*"}, "devDependencies": {"c": "1"}}"#,
            "2 of 3",
        ),
        (
            "package-lock.json",
            r#"{"lockfileVersion": 3, "packages": {"node_modules/d": {"version": "1.0.0"}}}"#,
            "1 of 1",
        ),
        ("requirements.txt", "a-b>=1\ne==2\n-r other.txt\n", "1 of 2"),
    ] {
        app.write(&format!("project/{name}"), text);
        assert!(app.run(&format!("watch import {name}")).ok().contains(added), "{name}");
        assert!(app.run(&format!("watch import {name}")).ok().contains("Added 0"));
    }
    app.run("watch pause pypi:e").ok();
    app.run("watch remove a").ok();
    let list = app.run("watch list").ok();
    assert_eq!((list.lines().count(), list.matches("paused").count()), (6, 1));
    app.write("project/bad", "a\nnot a name\n");
    app.run("watch import bad").fails_with("line 2");
}

#[test]
fn package_text_stays_text_in_chat_and_in_the_feed() {
    let (app, (slack, slack_url), (discord, discord_url)) = (app(), receiver([status(200)]), receiver([]));
    discord.reply("/hook?wait=true", [status(200)]);
    app.run(&format!("watch add demo --slack {slack_url} --discord {discord_url}")).ok();
    app.run("watch run --once").ok();
    app.registry.edit("/demo", |it| {
        it["versions"]["1.0.0"]["deprecated"] = "<!channel> ``` @everyone \u{1} ]]></summary>\u{ffff}".into()
    });
    app.run("watch run --once").ok();
    let (slack, discord) = (bodies(&slack)[0].to_string(), &bodies(&discord)[0]);
    assert!(slack.contains("&lt;!channel&gt;") && !slack.contains("<!"));
    assert_eq!(
        (discord["content"].as_str().unwrap().matches("```").count(), &discord["allowed_mentions"]),
        (2, &json!({"parse": []}))
    );

    app.write("project/feed.xml", app.serve(&[]).text("/feed.atom", 200));
    let read = "import xml.etree.ElementTree as x; print(x.parse('feed.xml').findtext('{*}entry/{*}summary'))";
    assert!(app.program("python3").args(["-c", read]).output().unwrap().stdout.starts_with(b"<!channel>"));
}
