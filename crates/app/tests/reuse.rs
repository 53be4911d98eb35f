//! What an earlier run has stored spares work, and never changes an answer.

use std::fs;

use crate::support::{App, Reply};

const RUNNER: &str = "require('child_process').exec(require('./command'));\n";

/// Only the command changes, and the file that runs it does not.
fn with_three_releases() -> App {
    let app = App::on_a_folder();
    for n in 0..3 {
        let command = format!("module.exports = 'echo {n}';\n");
        app.registry.publish("demo", &format!("1.0.{n}"), &[("index.js", RUNNER), ("command.js", &command)]);
    }
    app
}

fn review(app: &App, arguments: &str) -> String {
    app.run(&format!("diff --format review {arguments}")).ok()
}

#[test]
fn a_second_diff_stores_nothing_new_and_prints_the_same() {
    let app = with_three_releases();
    let stamps = || {
        let mut paths = app.blob_files("derived");
        paths.sort();
        paths.into_iter().map(|path| (fs::metadata(&path).unwrap().created().ok(), path)).collect::<Vec<_>>()
    };
    let (first, stored) = (review(&app, "demo@1.0.0 1.0.1"), stamps());
    assert_eq!(review(&app, "demo@1.0.0 1.0.1"), first);
    assert!(!stored.is_empty() && stamps() == stored);
    assert!(!review(&app, "demo@1.0.0 1.0.1 -- package.json").contains("=== command.js"));
}

#[test]
fn the_next_release_is_judged_alike_with_notes_with_damaged_ones_and_without() {
    let expected = review(&with_three_releases(), "demo@1.0.1 1.0.2");
    assert!(expected.contains("echo 2") && expected.contains("index.js:1"), "{expected}");
    for is_damaged in [false, true] {
        let app = with_three_releases();
        review(&app, "demo@1.0.0 1.0.1");
        for path in app.blob_files("derived").iter().filter(|_| is_damaged) {
            let mut bytes = fs::read(path).unwrap();
            *bytes.last_mut().unwrap() ^= 1;
            fs::write(path, bytes).unwrap();
        }
        assert_eq!(review(&app, "demo@1.0.1 1.0.2"), expected);
    }
}

#[test]
fn a_stored_listing_serves_only_while_the_registry_vouches_for_it() {
    let app = with_three_releases();
    assert!(review(&app, "demo").starts_with("demo 1.0.1 → 1.0.2"));
    assert!(review(&app, "demo").starts_with("demo 1.0.1 → 1.0.2"));
    assert!(app.registry.requests("/demo ").last().unwrap().contains("if-none-match"));

    app.registry.publish("demo", "1.0.3", &[]);
    assert!(review(&app, "demo").starts_with("demo 1.0.2 → 1.0.3"));
    app.registry.reply("/demo", [Reply::Status(403, String::new())]);
    assert_eq!(app.run("diff demo").status, 2);
}

#[test]
fn a_stored_result_does_not_get_past_a_limit() {
    let app = with_three_releases();
    review(&app, "demo");
    app.run("diff demo --format review --max-files 1").fails_with("SHIPDIFF_MAX_FILES");
}

#[test]
fn a_stored_listing_is_not_vouched_for_with_other_credentials_or_at_another_address() {
    let app = with_three_releases();
    let is_conditional = |path: &str| app.registry.requests(path).last().unwrap().contains("if-none-match");
    app.write(".npmrc", format!("{}/:_authToken=secret", &app.registry.url[5..]));
    review(&app, "demo");
    app.serve(&["--public"]).json("/api/v1/npm/demo");
    assert!(!is_conditional("/demo "));

    app.registry.publish("moved", "1.0.0", &[]);
    app.registry.reply("/demo", [Reply::Status(302, "location: /moved".into())]);
    app.run("diff demo@1.0.0");
    assert!(is_conditional("/demo ") && !is_conditional("/moved "));
}

#[test]
fn a_listing_with_signed_addresses_is_not_stored() {
    let app = with_three_releases();
    let signed = format!("{}/a.tgz?signature=secret", app.registry.url);
    app.registry.edit("/demo", |listing| listing["versions"]["1.0.0"]["dist"]["tarball"] = signed.into());
    app.run("diff demo@1.0.1 9.9.9").fails_with("9.9.9");
    assert!(app.blob_files("derived").is_empty());
}

/// `diff` spares a brief the views of what is set aside, and the service draws it from the whole comparison.
#[test]
fn a_brief_is_the_same_with_and_without_all_views() {
    let app = App::on_a_folder();
    for n in 0..2 {
        let code = format!("exports.limit = {n};\n");
        let map = serde_json::json!({"version": 3, "sources": ["a.ts"], "sourcesContent": [code], "mappings": "AAAA"});
        let (map, broken_map) = (map.to_string(), format!("{{\"version\": {n}}}"));
        let types = format!("export declare const limit: {n};\n");
        let files = [
            ("index.js", &*format!("{code}require('./test/loaded');\n")),
            ("index.js.map", &map),
            ("broken.js.map", &broken_map),
            ("index.d.ts", &types),
            ("README.md", &code),
            ("test/idle.js", &code),
            ("test/loaded.js", &code),
        ];
        app.registry.publish("demo", &format!("1.0.{n}"), &files);
    }
    let brief = app.run("diff demo@1.0.0 1.0.1 --depth brief").ok();
    assert_eq!(app.serve(&[]).text("/api/v1/npm/demo/1.0.0/1.0.1/review?depth=brief", 200), brief);
    assert_eq!(app.run("diff demo@1.0.0 1.0.1 --depth brief").ok(), brief);
}
