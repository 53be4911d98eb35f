//! A Python index that withholds a project as unsafe (PEP 792).

use serde_json::json;

use crate::support::{App, Registry, Reply, wheel};

const SAYS_SO: &str = "is quarantined";

fn upload(registry: &Registry, version: &str) {
    registry.upload("demo", &format!("demo-{version}-py3-none-any.whl"), wheel("demo", version, &[("m.py", "")]));
}

fn quarantine(registry: &Registry) {
    registry.edit("/simple/demo/", |page| *page = json!({"files": [], "project-status": {"status": "quarantined"}}));
}

#[test]
fn a_quarantine_is_named_even_where_a_copy_is_stored() {
    let app = App::new();
    upload(&app.registry, "1.0");
    let digest = app.run("diff pypi:demo@none 1.0 --format json").json()["to"]["digest"].take();
    quarantine(&app.registry);
    for arguments in ["diff pypi:demo", "diff pypi:demo@none 1.0", "diff demo==2.0", "source pypi:demo@1.0"] {
        app.run(arguments).fails_with(SAYS_SO);
    }
    let server = app.serve(&[]);
    for path in ["/api/v1/pypi/demo", "/api/v1/pypi/demo/none/1.0", "/pypi/demo", "/pypi/demo/-/1.0"] {
        assert!(server.text(path, 404).contains(SAYS_SO), "{path}");
    }
    server.json(&format!("/api/v1/pypi/demo/none/1.0?to_digest={}", digest.as_str().unwrap()));
}

#[test]
fn the_html_form_has_a_status_too() {
    let app = App::new();
    upload(&app.registry, "1.0");
    let serve = |status: &str, links: &str| {
        let page = format!("<html><head><meta name='pypi:project-status' content='{status}'></head><body>{links}");
        app.registry.reply("/simple/demo/", [Reply::Body("text/html", page.into())]);
    };
    serve("archived", "<a href='/files/demo-1.0-py3-none-any.whl'>x</a>");
    app.run("diff pypi:demo").ok();
    serve("quarantined", "");
    app.run("diff pypi:demo").fails_with(SAYS_SO);
}

#[test]
fn a_quarantined_namesake_does_not_hide_a_private_package() {
    let (mut app, private) = (App::new(), Registry::start());
    let default_index = format!("{}/simple", app.registry.url);
    app.set("SHIPDIFF_PYPI_INDEX", "");
    app.set("PIP_INDEX_URL", &default_index);
    app.set("PIP_EXTRA_INDEX_URL", &format!("{}/simple", private.url));
    quarantine(&app.registry);
    app.run("diff pypi:demo").fails_with(SAYS_SO);
    upload(&private, "1.0");
    app.run("diff pypi:demo").ok();
}

#[test]
fn a_watch_announces_a_quarantine_at_once_and_then_its_end() {
    let app = App::new();
    upload(&app.registry, "1.0");
    app.run("watch add pypi:demo").ok();
    app.run("watch run --once").ok();
    quarantine(&app.registry);
    for _ in 0..2 {
        assert!(app.run("watch run --once").stderr.contains(SAYS_SO));
    }
    app.registry.edit("/simple/demo/", |page| *page = json!({}));
    upload(&app.registry, "1.0");
    app.run("watch run --once").ok();

    let events = app.serve(&[]).events();
    let types: Vec<_> = events.iter().map(|event| &event["type"]).collect();
    assert_eq!(types, ["release.removed", "release.restored"]);
    assert!(events[0]["message"].as_str().unwrap().contains(SAYS_SO));
}
