//! `shipdiff log`, its route, and the package's page.

use serde_json::{Value, json};

use crate::support::{App, wheel};

fn versions(log: &Value) -> Vec<&str> {
    log["releases"].as_array().unwrap().iter().map(|release| release["version"].as_str().unwrap()).collect()
}

fn many(count: usize) -> App {
    let app = App::new();
    for minor in 0..count {
        app.registry.publish(
            "demo",
            &format!("1.{minor}.0"),
            &[("index.js", &format!("exports.n = {};\n", minor / 2))],
        );
    }
    app
}

#[test]
fn a_row_says_what_is_new_and_each_archive_is_fetched_once() {
    let app = App::new();
    let both = [("index.js", "exports.a = 1;\nexports.b = 2;\n")];
    let hooked = json!({"name": "demo", "version": "1.2.0", "scripts": {"postinstall": "true"}}).to_string();
    app.registry.publish("demo", "1.0.0", &both);
    app.registry.publish("demo", "1.1.0-rc.1", &both);
    app.registry.publish("demo", "1.1.0", &[("index.js", "exports.a = 1;\n")]);
    app.registry.publish("demo", "1.2.0", &[("package.json", &hooked), both[0]]);
    app.registry.publish("demo", "1.3.0", &both);
    app.registry.edit("/demo", |listing| {
        for (version, name) in [("1.0.0", "a"), ("1.1.0", "a"), ("1.2.0", "b\u{1b}[2J")] {
            listing["versions"][version]["_npmUser"] = json!({"name": name});
        }
    });
    let log = app.run("log demo@1.0.0.. --format json").json();
    assert_eq!(versions(&log), ["1.3.0", "1.2.0", "1.1.0"]);
    let [unhooked, hooked, breaking] = [0, 1, 2].map(|index| &log["releases"][index]);
    assert!(unhooked["hook"].as_str().unwrap().contains("removed"));
    assert_eq!((&hooked["outcome"], &hooked["publisher"]["from"]), (&json!("needs-review"), &json!("a")));
    assert_eq!(breaking["bump"], json!({"given": "minor", "needed": "major"}));
    assert_eq!(breaking["totals"], app.run("diff demo@1.0.0 1.1.0 --format json").json()["totals"]);
    assert_eq!(app.registry.requests(".tgz").len(), 4);

    let text = app.run("log demo").ok();
    assert!(
        text.contains("1 breaking change in a minor release") && text.contains("publisher: a → b\\x1b[2J"),
        "{text}"
    );
    assert_eq!(versions(&app.run("log demo@1.0.0..1.1.0 --prereleases --format json").json()), ["1.1.0", "1.1.0-rc.1"]);
    assert!(app.run("log demo -S exports.b --patch --format markdown").ok().contains("\n-exports.b = 2;\n"));
    app.run("log demo@1.2.0..1.0.0").fails_with("1.2.0 comes after 1.0.0");
    app.run("log demo --format json -- indx.js").fails_with("no release that was looked at has `indx.js`");
}

#[test]
fn a_removed_or_unreadable_release_is_a_row_and_the_rest_goes_on() {
    let app = many(5);
    app.registry.publish_tarball("demo", "1.3.0", json!({}), b"not an archive".to_vec());
    app.registry.edit("/demo", |listing| {
        listing["versions"].as_object_mut().unwrap().remove("1.1.0");
        listing["time"] = json!({"1.1.0": "2024-01-01T00:00:00Z", "created": "2023-01-01T00:00:00Z"});
    });
    let log = app.run("log demo --format json -- index.js").json();
    let row = |release: &Value| {
        ["version", "status", "previous"].map(|key| release[key].to_string()).join(" ").replace('"', "")
    };
    let rows: Vec<_> = log["releases"].as_array().unwrap().iter().map(row).collect();
    let expected = [
        "1.4.0 compared 1.2.0",
        "1.3.0 unreadable null",
        "1.2.0 compared 1.0.0",
        "1.1.0 removed null",
        "1.0.0 compared null",
    ];
    assert_eq!(rows, expected);
    let server = app.serve(&[]);
    assert_eq!(server.json("/api/v1/npm/demo/1.0.0/1.4.0/origin?path=index.js&line=R1")["version"], "1.4.0");
    assert_eq!(server.json("/api/v1/npm/demo/1.0.0/1.4.0/origin?path=index.js&line=L1")["version"], "1.2.0");
    assert!(server.text("/api/v1/npm/demo/1.0.0/1.4.0/origin?path=index.js&line=R2", 404).contains("has no line 2"));
    assert!(server.text("/npm/demo", 200).contains(">removed<"));
}

#[test]
fn a_name_is_touched_by_its_signature_or_its_body() {
    let app = App::new();
    let codes = [
        "def get(a):\n    return 1\n",
        "def get(a):\n    return 2\n",
        "def get(a):\n    return 2\nother = 1\n",
        "def get(a, b):\n    return 2\n",
    ];
    for (minor, code) in codes.into_iter().enumerate() {
        let archive = wheel("demo", &format!("1.{minor}"), &[("demo/__init__.py", code)]);
        app.registry.upload("demo", &format!("demo-1.{minor}-py3-none-any.whl"), archive);
    }
    assert_eq!(versions(&app.run("log pypi:demo@1.0.. --name demo.get --format json").json()), ["1.3", "1.1"]);
    app.run("log pypi:demo --name got --format json").fails_with("has `got`");
}

#[test]
fn a_long_range_is_paged() {
    let app = many(6);
    let first = app.run("log demo@1.0.0.. -n 3 --format json").json();
    assert_eq!((versions(&first), &first["remaining"]), (vec!["1.5.0", "1.4.0", "1.3.0"], &json!(2)));
    let rest = app.run(&format!("log {} --format json", first["next"].as_str().unwrap())).json();
    assert_eq!((versions(&rest), &rest["next"]), (vec!["1.2.0", "1.1.0"], &Value::Null));

    let server = app.serve(&[]);
    let first = server.json("/api/v1/npm/demo/-/log?limit=3&path=index.js");
    assert_eq!(versions(&first), ["1.4.0"]);
    assert_eq!(versions(&server.json(first["next"].as_str().unwrap())), ["1.2.0", "1.0.0"]);
}

#[test]
fn a_crawler_of_a_public_service_starts_no_analysis_of_a_history() {
    let app = many(45);
    let server = app.serve(&["--public"]);
    let page = server.text("/npm/demo", 200);
    let mut links = page.split("<a ").filter(|link| link.contains("href=\"/npm/demo/")).peekable();
    assert!(links.peek().is_some() && links.all(|link| link.split('>').next().unwrap().contains("nofollow")));
    assert!(server.text("/robots.txt", 200).contains("Disallow: /\n"));
    server.text("/npm/demo?part=details&release=1.3.0&fragment=1", 403);
    server.text("/api/v1/npm/demo/-/log?to=1.24.0", 403);
    assert_eq!(app.registry.requests(".tgz"), [""; 0]);
    assert!(server.json("/api/v1/npm/demo/-/log?limit=100")["examined"].as_u64().unwrap() <= 20);
}

#[test]
fn paging_keeps_the_paths_the_kind_of_file_and_a_strangers_twenty() {
    let app = many(44);
    app.registry.publish("demo", "2.0.0", &[("new.js", "")]);
    let older = app.run("log demo@1.20.0..1.22.0 --format json -- index.js new.js").json();
    assert_eq!((versions(&older), &older["absent"]), (vec!["1.22.0"], &json!(["new.js"])));
    assert!(app.run("log demo@1.20.0..1.22.0 -- new.js").ok().contains("None of them has new.js"));

    for version in ["1.0", "1.1", "1.2"] {
        let archive = wheel("demo", version, &[("m.py", "")]);
        app.registry.upload("demo", &format!("demo-{version}-py3-none-any.whl"), archive);
    }
    app.registry.upload("demo", "demo-1.2.tar.gz", shipdiff_fixtures::npm_package("demo", "1.2", &[("setup.py", "")]));
    assert_eq!(app.run("log pypi:demo@..1.2__sdist -n 1 --format json").json()["next"], "pypi:demo@..1.1__sdist");
    assert_eq!(versions(&app.run("log pypi:demo@..1.1__sdist --format json").json()), ["1.1", "1.0"]);

    let server = app.serve(&["--public"]);
    assert_eq!(server.json("/api/v1/npm/demo/-/log?to=1.26.0")["examined"], 2);
    assert!(server.text("/api/v1/npm/demo/1.0.0/1.23.0/origin?path=index.js&line=R1", 400).contains("at most 20"));
}

#[test]
fn a_stalled_archive_costs_only_its_row() {
    let app = many(4);
    app.registry.reply("/demo/-/demo-1.2.0.tgz", [crate::support::Reply::Stall]);
    let log = app.run("log demo --timeout 1 --format json").json();
    assert_eq!(
        (&log["releases"][0]["previous"], &log["releases"][1]["status"]),
        (&json!("1.1.0"), &json!("unreadable"))
    );
}
