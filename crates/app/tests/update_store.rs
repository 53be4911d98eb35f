//! Stored updates, their pages and `lock --open`, and how long things are kept.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::Stdio,
};

use reqwest::blocking::Response;
use serde_json::{Value, json};
use shipdiff_fixtures::npm_package;

use crate::support::{App, Reply, Server, eventually, receiver, status};

const HOOK: &str = r#"{"scripts": {"postinstall": "echo '<script>alert(1)</script>'"}}"#;

fn lock(version: &str) -> String {
    let packages = json!({
        "node_modules/hooked": {"version": version},
        "node_modules/tool": {"version": version, "dev": true},
        "node_modules/quiet": {"version": version},
    });
    json!({"lockfileVersion": 3, "packages": packages}).to_string()
}

fn update() -> Value {
    json!({"old": lock("1.0.0"), "new": lock("1.0.1")})
}

fn published() -> App {
    let app = App::new();
    for name in ["hooked", "tool", "quiet"] {
        app.registry.publish(name, "1.0.0", &[]);
    }
    app.registry.publish("hooked", "1.0.1", &[("package.json", HOOK)]);
    app.registry.publish("tool", "1.0.1", &[("binding.gyp", "{}")]);
    app.registry.publish("quiet", "1.0.1", &[]);
    app.write("project/old", lock("1.0.0"));
    app.write("project/new", lock("1.0.1"));
    app
}

pub fn post(server: &Server, path: &str, body: &Value) -> Response {
    let request = server.client.post(format!("{}{path}", server.url));
    request.header("content-type", "application/json").body(body.to_string()).send().unwrap()
}

fn json_of(response: Response) -> Value {
    serde_json::from_str(&response.text().unwrap()).unwrap()
}

/// Gives the path of its page.
pub fn create(server: &Server, body: &Value) -> String {
    let created = json_of(post(server, "/api/v1/updates", body));
    let page = format!("/updates/{}", created["id"].as_str().unwrap_or_else(|| panic!("{created}")));
    assert!(created["url"].as_str().unwrap().ends_with(&page));
    page
}

pub fn finished(server: &Server, page: &str) -> Value {
    eventually(|| server.json(&format!("/api/v1{page}"))["status"] != "reviewing");
    server.json(&format!("/api/v1{page}"))
}

fn tick(server: &Server, page: &str, form: &str) -> u16 {
    server.client.post(format!("{}{page}/ticks", server.url)).body(form.to_owned()).send().unwrap().status().as_u16()
}

#[test]
fn the_policy_lines_of_a_page_make_the_api_and_ci_agree() {
    let app = published();
    let server = app.serve(&[]);
    let page = create(&server, &update());
    let report = finished(&server, &page)["report"].take();
    assert_eq!((&report["outcome"], &report["totals"]["flagged"]), (&"needs-review".into(), &2.into()));
    assert!(report["packages"][0]["sizes"]["code"].is_object());

    let html = server.text(&page, 200);
    assert!(html.contains("alert(1)") && !html.contains("<script>alert"));
    // Nothing says which packages are direct, so that filter hides none.
    assert!(server.text(&format!("{page}?direct=1"), 200).contains("0 of 3 ticked off"));
    assert!(server.text(&format!("{page}?flagged=1"), 200).contains("hides 1 package, 0 flagged"));
    assert!(server.text(&format!("{page}?production=1"), 200).contains("hides 1 package, 1 flagged"));
    server.text(&format!("{page}?package=3"), 404);
    assert_eq!(
        ["packages=0,1", "packages=1&ticked=false", "packages=3"].map(|form| tick(&server, &page, form)),
        [303, 303, 400]
    );
    server.text(&format!("{page}/policy.toml?reason=+"), 400);
    let download = || server.text(&format!("{page}/policy.toml?reason=Read+%22twice%22"), 200);
    assert!(download().contains(r#"package = "hooked""#) && !download().contains("tool"));
    tick(&server, &page, "packages=1");

    app.write("project/policy.toml", download());
    let in_ci = app.run("lock old new --policy policy.toml --fail-on medium --format json").json();
    let mut with_policy = update();
    with_policy["policy"] = download().into();
    let stored = finished(&server, &create(&server, &with_policy))["report"].take();
    for report in [stored, json_of(post(&server, "/api/v1/lockfiles", &with_policy))] {
        assert_eq!((&report["outcome"], &report["totals"]), (&"no-findings".into(), &in_ci["totals"]));
    }
    assert_eq!(json_of(post(&server, "/api/v1/lockfiles", &update()))["outcome"], "needs-review");
}

#[test]
fn what_is_wrong_with_an_update_is_said_at_once() {
    let app = published();
    let server = app.serve(&["--max-updates", "1"]);
    for (field, value, cause) in [
        ("new", json!("{"), "the new lockfile cannot be read"),
        ("new", json!("demo==1.0"), "the old lockfile is for npm and the new one for pypi"),
        ("policy", json!("[[accept]]"), "the policy cannot be read"),
        ("platforms", json!(["amiga"]), "`platforms` is not valid"),
        ("pythons", json!(["three"]), "`pythons` is not valid"),
    ] {
        let mut body = update();
        body[field] = value;
        let problem = json_of(post(&server, "/api/v1/updates", &body));
        assert!(problem["status"] == 400 && problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    let backwards = json_of(post(&server, "/api/v1/updates", &json!({"old": lock("1.0.1"), "new": lock("1.0.0")})));
    assert!(backwards["warnings"][0].as_str().unwrap().contains("looks backwards"));
    assert!(post(&server, "/api/v1/updates", &update()).text().unwrap().contains("--max-updates"));
    server.text("/updates/0", 404);
    server.text("/api/v1/updates/0", 404);
}

#[test]
fn another_node_finishes_an_update_and_a_backup_holds_it() {
    let (app, path) = (published(), "/quiet/-/quiet-1.0.1.tgz");
    let archive = Reply::Body("application/octet-stream", npm_package("quiet", "1.0.1", &[] as &[(&str, &str)]));
    app.registry.reply(path, [Reply::Stall, archive]);
    let (first, second) = (app.serve(&["--public-url", "https://example.com/first"]), app.serve(&["--max-queue", "1"]));
    let page = create(&first, &update());
    eventually(|| second.json(&format!("/api/v1{page}"))["progress"] == json!({"done": 2, "total": 3}));
    assert!(second.text(&page, 200).contains("2 of 3 reviewed"));
    assert_eq!(post(&second, "/api/v1/updates", &update()).status(), 503);
    let early = finished(&first, &create(&first, &json!({"old": "", "new": lock("1.0.0")})));
    drop(first);

    assert_eq!(finished(&second, &page)["report"]["totals"]["incomplete"], 0);
    let early = second.json(&format!("/api/v1/updates/{}", early["id"].as_str().unwrap()));
    assert!(early["report"]["packages"][0]["url"].as_str().unwrap().starts_with(&format!("{}/npm/", second.url)));
    tick(&second, &page, "packages=1");
    let shown = |server: &Server| server.text(&format!("/api/v1{page}"), 200).replace(&server.url, "");
    let backup = app.path("backup").display().to_string();
    assert!(app.run(&format!("backup {backup}")).ok().contains(", 2 updates and "));
    app.run(&format!("backup {backup}")).fails_with("has updates already");
    for target in [Some(App::on_a_folder()), App::on_shared_stores()].into_iter().flatten() {
        target.run(&format!("restore {backup}")).ok();
        let restored = target.serve(&[]);
        assert_eq!(shown(&restored), shown(&second));
        assert_eq!(restored.json(&format!("/api/v1{page}"))["ticked"], json!([1]));
    }
}

#[test]
fn an_update_obeys_the_access_mode_and_expires() {
    let app = published();
    let local = app.serve(&[]);
    let page = create(&local, &update());
    finished(&local, &page);

    let guarded = app.serve(&["--read-token", "secret"]);
    let paths = [page.clone(), format!("/api/v1{page}"), format!("{page}/policy.toml?reason=x")];
    for path in &paths {
        guarded.text(path, 401);
        assert_eq!(guarded.request(path).bearer_auth("secret").send().unwrap().status(), 200);
    }
    assert_eq!(
        (post(&guarded, "/api/v1/updates", &update()).status().as_u16(), tick(&guarded, &page, "packages=0")),
        (401, 401)
    );

    // It may quote private packages.
    let public = app.serve(&["--public", "--keep-updates-for", "0s"]);
    paths.iter().for_each(|path| drop(public.text(path, 404)));
    assert_eq!(tick(&public, &page, "packages=0"), 404);
    local.text(&create(&public, &update()), 404);
    local.text(&page, 200);
}

#[test]
fn a_link_reaches_a_late_line_of_a_file_that_did_not_change() {
    let (app, long) = (App::new(), "step();\n".repeat(3000));
    app.registry.publish("demo", "1.0.0", &[("a.js", &long)]);
    assert!(app.serve(&[]).text("/npm/demo/-/1.0.0?path=a.js&line=2500", 200).contains(r#"id="L2500""#));
}

#[test]
fn open_uses_the_configured_service_or_serves_the_page_itself() {
    let mut app = published();
    app.write("project/browser.sh", r#"echo "$1" > opened"#);
    app.set("BROWSER", "no-such-browser:sh browser.sh %s");
    let opened = |app: &App| fs::read_to_string(app.path("project/opened")).unwrap_or_default();
    let server = app.serve(&["--read-token", "secret"]);
    let command = format!("lock old new --open --platform linux-x64 --public-url {}", server.url);
    app.run(&command).fails_with("SHIPDIFF_READ_TOKEN");
    app.set("SHIPDIFF_READ_TOKEN", "secret");
    let printed = app.run(&command).ok();
    assert!(printed.starts_with(&format!("{}/updates/", server.url)));
    eventually(|| opened(&app) == printed);

    // The registry is no such service.
    let mut command = app.program(env!("CARGO_BIN_EXE_shipdiff"));
    command.args(["lock", "old", "new", "--open", "--public-url", &app.registry.url]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    // Dropping it ends the command, also if the test fails.
    let mut server = server;
    let mut first = std::mem::replace(&mut server.child, child);
    first.kill().and_then(|()| first.wait()).unwrap();
    let (base, page) = url.split_at(url.find("/updates/").unwrap());
    server.url = base.to_owned();
    assert_eq!(finished(&server, page)["report"]["totals"]["flagged"], 2);
    eventually(|| opened(&app).trim() == url);
    server.signal("INT");
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn old_events_and_deliveries_go_but_not_pending_ones() {
    let (app, (_failing, failing_url), (_gone, gone_url)) =
        (App::new(), receiver([status(500)]), receiver([status(410)]));
    for (name, url) in [("pending", failing_url), ("given-up", gone_url)] {
        app.registry.publish(name, "1.0.0", &[]);
        app.run(&format!("watch add {name} --webhook {url}")).ok();
        app.run("watch run --once").ok();
        app.registry.publish(name, "1.0.1", &[]);
    }
    let kept_after = |options: &str| {
        app.run(&format!("watch run --once {options}")).ok();
        let server = app.serve(&[]);
        (server.events().len(), server.json("/api/v1/deliveries")["deliveries"].as_array().unwrap().len())
    };
    assert_eq!(kept_after("--keep-events-for forever"), (2, 2));
    assert_eq!(kept_after("--keep-deliveries-for 0s"), (2, 1));
    assert_eq!(kept_after("--keep-events-for 0s"), (1, 1));
}

#[test]
fn the_events_of_the_first_release_go_only_when_that_is_asked_for() {
    let archive = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("crates/app/tests/data-folders/0.1.0.tar.gz");
    let mut app = App::new();
    // The folder's webhook must not be called.
    app.set("http_proxy", &app.registry.url.clone());
    app.set("no_proxy", "127.0.0.1");
    assert!(app.program("tar").arg("-xzf").arg(archive).arg("-C..").status().unwrap().success());
    if app.shared.is_some() {
        app.run("restore ../data").ok();
    }
    app.run("watch remove demo").ok();
    for (options, kept) in [("", 2), (" --keep-events-for 100y", 2), (" --keep-events-for 0s", 0)] {
        app.run(&format!("watch run --once{options}")).ok();
        assert_eq!(app.serve(&[]).events().len(), kept, "{options}");
    }
}
