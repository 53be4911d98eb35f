//! Shared receivers, alerts that wait, and changes to many watches.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    support::{App, Registry, Reply, bodies, receiver, status},
    watches::write,
};

fn app(packages: &[&str]) -> App {
    let mut app = App::new();
    app.set("SHIPDIFF_ADMIN_TOKEN", "admin");
    for name in packages {
        app.registry.publish(name, "1.0.0", &[]);
    }
    app
}

pub fn secret(byte: u8) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode([byte; 24]))
}

/// Whether the last alert about a package is signed with this secret.
pub fn is_signed(hook: &Registry, package: &str, secret: &str) -> bool {
    let requests = hook.requests("POST");
    let request = requests.iter().rfind(|request| request.contains(&format!(r#""name":"{package}""#))).unwrap();
    let (head, body) = request.split_once("\n\n").unwrap();
    let header = |name: &str| head.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim();
    let signer = standardwebhooks::Webhook::new(secret).unwrap();
    let signature = signer.sign(header("webhook-id:"), header("webhook-timestamp:").parse().unwrap(), body.as_bytes());
    signature.unwrap() == header("webhook-signature:")
}

fn release(app: &App, packages: &[&str], version: &str) {
    for name in packages {
        app.registry.publish(name, version, &[]);
    }
    app.run("watch run --once").ok();
}

fn undelivered(app: &App) -> Vec<Value> {
    let list = app.run("watch deliveries --format json").json();
    list["deliveries"].as_array().unwrap().iter().map(|delivery| delivery["status"].clone()).collect()
}

#[test]
fn a_404_disables_a_slack_receiver_only_with_slacks_reason() {
    for (kind, body, status, error) in [
        ("slack", "no_active_hooks", "failed", "it answered 404 (no_active_hooks)"),
        ("slack", "<h1>No route for /hook</h1>", "pending", "it answered 404"),
        ("webhook", "no_service", "pending", "it answered 404 (no_service)"),
    ] {
        let (app, (_hook, url)) = (app(&["a"]), receiver([Reply::Refusal(404, body)]));
        app.run(&format!("watch add a --{kind} {url}")).ok();
        app.run("watch run --once").ok();
        release(&app, &["a"], "1.0.1");

        let deliveries = app.run("watch deliveries --format json").json();
        assert_eq!(deliveries["deliveries"][0]["status"], status, "{kind} {body}");
        assert_eq!(deliveries["deliveries"][0]["last_error"], error);
        assert_eq!(app.run("receiver list").ok().contains("disabled"), status == "failed");
    }
}

#[test]
fn failed_and_held_alerts_follow_a_corrected_address() {
    let (app, (_gone, gone_url), (hook, url)) = (app(&["a", "b"]), receiver([status(410)]), receiver([status(200)]));
    app.run(&format!("receiver add team --url {gone_url} --secret {}", secret(1))).ok();
    app.run("watch add a --receiver team").ok();
    let added = app.run(&format!("watch add b --webhook {gone_url}")).ok();
    let own_secret = added.split_whitespace().last().unwrap();
    app.run("watch run --once").ok();
    release(&app, &["a"], "1.0.1");
    release(&app, &["b"], "1.0.1");
    assert_eq!(undelivered(&app), ["held", "failed"]);
    app.run("watch redeliver 2").fails_with("its receiver is disabled");
    app.run("receiver remove team").fails_with("used by 2 watches");

    assert!(app.run(&format!("receiver edit team --url {url}")).ok().contains("Queued 2"));
    app.run("watch run --once").ok();
    assert!(undelivered(&app).is_empty() && is_signed(&hook, "a", &secret(1)) && is_signed(&hook, "b", own_secret));
}

#[test]
fn alerts_follow_an_address_that_is_replaced_on_the_watch() {
    let (app, (_gone, gone_url), (hook, url)) = (app(&["a"]), receiver([status(410)]), receiver([status(200)]));
    app.run(&format!("watch add a --webhook {gone_url}")).ok();
    app.run("watch run --once").ok();
    release(&app, &["a"], "1.0.1");
    assert!(app.run(&format!("watch edit a --webhook {url}")).ok().contains("whsec_"));
    app.run("watch run --once").ok();
    assert_eq!((bodies(&hook).len(), app.run("receiver list").ok().lines().count()), (1, 1));
}

#[test]
fn alerts_follow_attaching_and_detaching_and_reach_no_receiver_twice() {
    let (app, (down, down_url), (hook, url)) = (app(&["a"]), receiver([status(500)]), receiver([status(200)]));
    app.run(&format!("receiver add down --url {down_url}")).ok();
    app.run(&format!("receiver add up --url {url}")).ok();
    app.run(&format!("watch add a --webhook {down_url} --secret {}", secret(1))).ok();
    app.run("watch run --once").ok();
    release(&app, &["a"], "1.0.1");
    app.run("receiver detach down --all").ok();
    assert_eq!(undelivered(&app), ["failed"]);
    assert!(app.run("receiver attach down --all").ok().contains("Queued 1"));
    app.run("watch run --once").ok();
    assert!(undelivered(&app) == ["pending"] && is_signed(&down, "a", &secret(1)));

    app.run("receiver attach up --all").ok();
    release(&app, &["a"], "1.0.2");
    assert!(app.run("receiver detach down --all").ok().contains("Queued 1"));
    app.run("watch redeliver 2").fails_with("no longer has that receiver");
    app.run("watch dismiss 2").ok();
    app.run("watch run --once").ok();
    assert_eq!((bodies(&hook).len(), undelivered(&app).len()), (2, 0));
}

#[test]
fn an_address_enables_a_receiver_that_was_gone_but_not_one_that_somebody_disabled() {
    let (app, (_gone, url)) = (app(&["a", "b", "c"]), receiver([status(410)]));
    app.run(&format!("receiver add team --url {url}")).ok();
    app.run("watch add a --receiver team").ok();
    app.run("watch run --once").ok();
    release(&app, &["a"], "1.0.1");
    assert!(!app.run(&format!("watch add b --webhook {url}")).ok().contains("(disabled)"));
    app.run("receiver disable team").ok();
    assert!(app.run(&format!("watch add c --webhook {url}")).ok().contains("(disabled)"));
}

#[test]
fn a_pause_holds_alerts_and_a_removal_can_be_undone() {
    let (app, (hook, url)) = (app(&["a"]), receiver([status(200)]));
    app.run(&format!("watch add a --webhook {url} --secret {}", secret(1))).ok();
    app.run("watch add a --schedule 1h").ok();
    app.run("watch run --once").ok();
    app.run("watch pause 1").ok();
    release(&app, &["a"], "1.0.1");
    assert_eq!(undelivered(&app), ["held"]);

    let before = app.run("watch list --format json").json();
    app.run("watch remove 1 7").fails_with("there is no watch 7");
    app.run("watch remove --all").ok();
    assert!(app.run("watch list").ok().is_empty() && undelivered(&app).is_empty());
    app.run("watch restore 1 2").ok();
    assert_eq!(app.run("watch list --format json").json(), before);
    app.run("watch resume --filter A").ok();
    release(&app, &["a"], "1.0.2");
    assert!(bodies(&hook).len() == 2 && is_signed(&hook, "a", &secret(1)));

    // A package that is watched anew starts from what is there then, with a secret that is shown.
    app.run("watch remove --all").ok();
    assert!(app.run(&format!("watch add a --webhook {url}")).ok().contains("whsec_"));
    release(&app, &["a"], "1.0.3");
    assert_eq!(bodies(&hook).len(), 2);
}

#[test]
fn the_api_changes_each_part_of_a_receiver_alone() {
    let (app, (hook, url)) = (app(&["a", "b"]), receiver([status(200)]));
    let server = app.serve(&[]);
    let new = json!({"name": "Team chat", "kind": "slack", "url": url});
    assert_eq!([(); 2].map(|()| write(&server, "POST", "receivers", new.clone()).0), [201, 200]);
    let imported = write(&server, "POST", "watches/import", json!({"text": "a\nb\ntypo", "check": true})).1;
    assert_eq!((&imported["added"], &imported["unknown"]), (&json!(2), &json!(["npm:typo"])));
    assert_eq!(server.json("/api/v1/watches?filter=B")["watches"][0]["name"], "b");
    let attach = json!({"action": "attach", "filter": "", "receiver": "team chat"});
    assert_eq!(write(&server, "POST", "watches/bulk", attach).1["changed"], json!([1, 2]));

    let change = |body| write(&server, "PATCH", "receivers/Team%20chat", body);
    assert_eq!(change(json!({"url": format!("{url}?2")})).1["kind"], "slack");
    assert_eq!(change(json!({"secret": secret(1)})).0, 400);
    assert!(change(json!({"kind": "webhook", "url": url})).1["generated_secret"].is_string());
    assert_eq!([(); 2].map(|()| change(json!({"secret": secret(2)})).1["changed"].clone()), [true, false]);
    assert!(write(&server, "POST", "receivers/Team%20chat/test", json!({})).1["error"].is_null());
    assert!(is_signed(&hook, "a", &secret(2)));
    let shown = server.text("/api/v1/receivers", 200) + &server.text("/api/v1/watches", 200);
    assert!(!shown.contains("whsec_") && !shown.contains("127.0.0.1"));
    assert_eq!(write(&server, "DELETE", "receivers/Team%20chat", json!({})).0, 204);
    assert_eq!(server.json("/api/v1/watches/2")["notify"], json!([]));
}
