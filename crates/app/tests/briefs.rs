//! The brief of a pair and of an update, and the effects in every other report.

use serde_json::{Value, json};

use crate::support::{App, bodies, receiver, status, wheel};

const HIDDEN: &str = "fetch(atob('aHR0cHM6Ly9leGFtcGxlLmNvbS9h'));\n";

pub fn npm_lock(packages: &[(impl AsRef<str>, &str)]) -> String {
    let entries =
        packages.iter().map(|(name, version)| (format!("node_modules/{}", name.as_ref()), json!({"version": version})));
    json!({"lockfileVersion": 3, "packages": entries.collect::<serde_json::Map<_, _>>()}).to_string()
}

/// Each of `packages` goes from a script that already fetches to one that also has the given code.
fn update(packages: &[(String, String)]) -> App {
    let app = App::new();
    let old = "exports.get = (url) => fetch(url);\n";
    for (name, code) in packages {
        app.registry.publish(name, "1.0.0", &[("index.js", old)]);
        app.registry.publish(name, "1.0.1", &[("index.js", &format!("{old}{code}"))]);
    }
    for (file, version) in [("old", "1.0.0"), ("new", "1.0.1")] {
        app.write(
            &format!("project/{file}"),
            npm_lock(&packages.iter().map(|(name, _)| (name, version)).collect::<Vec<_>>()),
        );
    }
    app
}

fn sample() -> App {
    let long = "exports.a = 1;\n".repeat(50);
    let packages = [
        ("bulky", &*long),
        ("first", HIDDEN),
        ("saver", "exports.save = (text) => require('fs').writeFileSync('a.json', text);\n"),
        ("second", HIDDEN),
    ];
    update(&packages.map(|(name, code)| (name.into(), code.into())))
}

#[test]
fn an_update_is_a_verdict_then_decisions_effects_and_quiet_packages() {
    let app = sample();
    insta::assert_snapshot!(app.run("lock old new").ok());
    let report = app.run("lock old new --format json").json();
    assert_eq!((&report["totals"]["groups"], &report["totals"]["flagged"]), (&json!(2), &json!(2)));
    let names: Vec<_> = report["groups"].as_array().unwrap().iter().map(|group| &group["name"]).collect();
    assert_eq!(names, ["first", "second"]);

    let markdown = app.run("lock old new --format markdown").ok();
    assert!(
        markdown.contains("` shipdiff diff saver@1.0.0 1.0.1 --depth code `") && !markdown.contains("]("),
        "{markdown}"
    );
    let linked = app.run("lock old new --format markdown --public-url https://diffs.example.com").ok();
    assert!(linked.contains("#f:index.js:R2:~fetch%28") && !linked.contains("shipdiff diff"), "{linked}");
}

#[test]
fn a_brief_drops_the_least_risky_first_and_says_so() {
    let save =
        |index: usize| (format!("p{index}"), format!("exports.s = () => require('fs').rmSync('folder{index}');\n"));
    let app = update(&(0..12).map(save).chain([("z".into(), HIDDEN.into())]).collect::<Vec<_>>());
    for format in ["review", "markdown"] {
        let brief = app.run(&format!("lock old new --max-bytes 1800 --format {format}")).ok();
        assert!(brief.len() <= 1800 && brief.contains("high hidden-target"), "{brief}");
        assert!(brief.contains("packages with new effects") && !brief.contains("folder9"), "{brief}");
    }
}

#[test]
fn a_finding_leads_to_the_archive_that_it_came_from() {
    let app = App::new();
    for (version, code) in [("1.0", ""), ("1.1", "import os\nos.system('id')\n")] {
        app.registry.upload("a", &format!("a-{version}-py3-none-any.whl"), wheel("a", version, &[("a.py", "")]));
        app.registry.upload("a", &format!("a-{version}-cp312-cp312-win32.whl"), wheel("a", version, &[("a.py", code)]));
    }
    app.write("project/old", "a==1.0");
    app.write("project/new", "a==1.1");
    let package = app.run("lock old new --format json").json()["packages"][0].take();
    assert_eq!(package["findings"][0]["artifact"], "a-1.1-cp312-cp312-win32.whl");
    let server = app.serve(&[]);
    for url in [&package["url"], &package["findings"][0]["url"]] {
        let url = url::Url::parse(url.as_str().unwrap()).unwrap();
        assert!(server.text(&url[url::Position::BeforePath..url::Position::AfterQuery], 200).contains("new-effect"));
    }
    let command = package["command"].as_str().unwrap().strip_prefix("shipdiff ").unwrap();
    assert!(app.run(command).ok().contains("+os.system('id')"));
}

#[test]
fn a_pair_at_brief_depth_has_its_code_only_if_that_is_a_few_lines() {
    let app = sample();
    insta::assert_snapshot!(app.run("diff first@1.0.0 1.0.1 --depth brief").ok());
    let bulky = app.run("diff bulky@1.0.0 1.0.1 --depth brief").ok();
    assert!(!bulky.contains("exports.a") && bulky.contains("Left out: the code of 1 file (50 lines"), "{bulky}");
    assert_eq!(app.serve(&[]).text("/api/v1/npm/bulky/1.0.0/1.0.1/review?depth=brief", 200), bulky);
}

#[test]
fn a_shell_script_that_a_hook_runs_is_quoted() {
    let app = App::new();
    let manifest = r#"{"scripts": {"install": "sh bin/a.sh"}}"#;
    app.write("project/old/package.json", "{}");
    app.write("project/new/package.json", manifest);
    app.write("project/new/bin/a.sh", ". \"$(dirname \"$0\")/b.sh\"\n");
    app.write("project/new/bin/b.sh", "echo one\n".repeat(40) + "echo last\n");
    let brief = app.run("diff ./old ./new --depth brief").ok();
    assert!(brief.contains("| bin/b.sh:41: echo last"), "{brief}");
}

#[test]
fn effects_reach_webhooks_and_chat() {
    let (app, (hook, url), (chat, chat_url)) = (App::new(), receiver([status(204)]), receiver([status(204)]));
    app.registry.publish("demo", "1.0.0", &[("a.js", "f = (url) => fetch(url)")]);
    app.run(&format!("watch add demo --webhook {url} --slack {chat_url}")).ok();
    app.run("watch run --once").ok();
    app.registry.publish("demo", "1.0.1", &[("a.js", "f = (url) => fetch(url)\ng = () => fetch('/' + 'log')")]);
    app.run("watch run --once").ok();
    let effect: Value = bodies(&hook)[0]["data"]["effects"][0].take();
    let expected = json!({"effect": "network", "api": "fetch", "when": "call", "path": "a.js", "line": 2,
        "code": "g = () => fetch('/' + 'log')", "detail": ["/log"], "also_in": [], "reached_by": []});
    assert_eq!(effect, expected);
    assert!(bodies(&chat)[0]["text"].as_str().unwrap().contains("new network on call: fetch (a.js:2)"));
}
