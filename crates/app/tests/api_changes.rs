//! `shipdiff api`, its route, and what the other reports say of an API and of release notes.

use serde_json::{Value, json};

use crate::support::{App, Files, bodies, eventually, receiver, status, wheel};

const BEFORE: Files = &[
    ("index.js", "exports.parse = require('./parse');\nexports.valid = (text) => text;\nexports.clean = () => 1;\n"),
    ("parse.js", "module.exports = function parse(text) {};\n"),
];
const AFTER: Files = &[
    ("index.js", "exports.parse = require('./parse');\nexports.valid = (text) => text;\nexports.sort = () => 1;\n"),
    BEFORE[1],
    (
        "CHANGELOG.md",
        "# Changes\n## 1.1.0\n- Thanks, @someone, for #12 <img src=x>\n- ![a badge](https://example.com/b.png)\n\
         ## 1.0.1\n- **Breaking:** `clean` is gone\n## 1.0.0\n- The start\n",
    ),
];

fn published() -> App {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", BEFORE);
    app.registry.publish("demo", "1.1.0", AFTER);
    app
}

fn changes(report: &Value) -> Vec<String> {
    let line = |change: &Value| format!("{} {} {}", change["change"], change["name"], change["breaking"]);
    report["changes"].as_array().unwrap().iter().map(|change| line(change).replace('"', "")).collect()
}

#[test]
fn the_command_and_the_route_give_one_report() {
    let app = published();
    let report = app.run("api demo@1.0.0 1.1.0 --format json").json();
    assert_eq!(changes(&report), ["removed clean yes", "added sort no"]);
    assert_eq!(
        (&report["status"], &report["bump"]),
        (&json!("compared"), &json!({"given": "minor", "needed": "major"}))
    );
    let server = app.serve(&[]);
    assert_eq!(server.json("/api/v1/npm/demo/1.0.0/1.1.0/api"), report);
    assert_eq!(changes(&server.json("/api/v1/npm/demo/1.0.0/1.1.0/api?name=sort")), ["added sort no"]);
    insta::assert_snapshot!(app.run("api demo@1.0.0 1.1.0").ok());
}

#[test]
fn a_name_narrows_the_list_and_a_mistyped_one_is_refused() {
    let app = published();
    assert_eq!(changes(&app.run("api demo@1.0.0 1.1.0 --format json -- demo.clean").json()), ["removed clean yes"]);
    assert_eq!(app.run("api demo@1.0.0 1.1.0 --format json -- valid").json()["changes"], json!([]));
    app.run("api demo@1.0.0 1.1.0 -- claen").fails_with("`claen`");
    assert_eq!(app.run("api demo@1.0.0 1.1.0 --fail-on breaking").status, 1);
    assert_eq!(app.run("api demo@1.0.0 1.1.0 --fail-on breaking -- sort").status, 0);
}

#[test]
fn a_publisher_learns_which_version_is_needed() {
    let app = published();
    let check = |version: &str, files: Files| {
        let folder = format!("{version}-{}", files.len());
        app.write(&format!("project/{folder}/package.json"), json!({"name": "demo", "version": version}).to_string());
        files.iter().for_each(|(path, text)| app.write(&format!("project/{folder}/{path}"), text));
        let run = app.run(&format!("api demo@1.0.0 ./{folder} --packed --fail-on version"));
        assert_eq!(run.status, i32::from(run.stderr.contains("failed")), "{run:?}");
        run.stderr
    };
    assert_eq!(check("1.0.2", BEFORE), "");
    assert_eq!(check("2.0.0", AFTER), "");
    assert!(check("1.0.2", AFTER).contains("need a major release: 2.0.0"));
    assert!(check("0.9.0", BEFORE).contains("0.9.0 is lower than 1.0.0"));
    assert!(check("1.1.0", BEFORE).contains("demo 1.1.0 is already published"));
    assert!(check("2.0.0", &BEFORE[..1]).contains("index.js:1 names ./parse, which the package does not hold"));
}

#[test]
fn every_review_has_a_line_on_the_api_and_the_notes_in_range() {
    let app = published();
    for format in ["review", "markdown"] {
        let review = app.run(&format!("diff demo@1.0.0 1.1.0 --format {format}")).ok();
        assert!(review.contains("1 breaking change in a minor release"), "{review}");
        assert!(review.contains("Release notes"), "{review}");
    }
    let summary = app.run("diff demo@1.0.0 1.1.0 --format json").json();
    let versions: Vec<_> =
        summary["notes"]["sections"].as_array().unwrap().iter().map(|note| &note["version"]).collect();
    assert_eq!(versions, ["1.0.1", "1.1.0"]);
    assert_eq!(summary["api"]["breaking"], 1);
}

#[test]
fn notes_in_markdown_hold_no_html_image_or_mention() {
    use pulldown_cmark::{Event, Parser, Tag};
    let comment = published().run("api demo@1.0.0 1.1.0 --format markdown").ok();
    assert!(comment.contains("` @someone, `") && comment.contains("a badge"), "{comment}");
    for event in Parser::new(&comment) {
        match event {
            Event::Start(Tag::Image { .. } | Tag::Link { .. }) => panic!("{comment}"),
            Event::Html(html) | Event::InlineHtml(html) => assert!(!html.contains("img"), "{html}"),
            Event::Text(text) => assert!(!text.contains(['@', '#']), "{text}"),
            _ => {}
        }
    }
}

#[test]
fn a_wheel_takes_its_notes_from_the_sdist() {
    let app = App::new();
    for (version, parameters) in [("1.0", "url, proxies=None"), ("1.1", "url, proxy=None")] {
        let files = [("snake/__init__.py", format!("def get({parameters}): ...\n"))];
        app.registry.upload("snake", &format!("snake-{version}-py3-none-any.whl"), wheel("snake", version, &files));
    }
    let changelog = "1.1\n---\nOne proxy only.\n\n1.0\n---\nThe start.\n";
    let sdist = shipdiff_fixtures::Tar::new().file("snake-1.1/CHANGES.rst", changelog).gzip();
    app.registry.upload("snake", "snake-1.1.tar.gz", sdist);
    let report = app.run("api pypi:snake@1.0 1.1 --format json").json();
    assert_eq!(changes(&report), ["changed get yes"]);
    assert_eq!(report["notes"]["sections"][0]["text"], "One proxy only.");
    assert_eq!(report["notes"]["artifact"], "snake-1.1.tar.gz");
}

#[test]
fn what_cannot_be_followed_to_its_end_is_compared_in_part() {
    let deep = format!("export type A = {}1{};\n", "[".repeat(150), "]".repeat(150));
    let huge = format!("export const a: 1;\n{}", "// filler\n".repeat(1_700_000));
    let circle = [("part.d.ts", "export { a } from './other';\n"), ("other.d.ts", "export { a } from './part';\n")];
    let cases: [(Files, &str); 3] =
        [(&circle, "in a circle"), (&[("part.d.ts", &deep)], "too deeply"), (&[("part.d.ts", &huge)], "16 MiB")];
    for (files, reason) in cases {
        let app = App::new();
        for (version, name) in [("1.0.0", "one"), ("1.0.1", "two")] {
            let entry = format!("export * from './part';\nexport const {name}: 1;\n");
            app.registry.publish("demo", version, &[&[("index.d.ts", &*entry)], files].concat());
        }
        let report = app.run("api demo@1.0.0 1.0.1 --format json").json();
        assert_eq!(report["status"], "partial", "{reason}");
        assert!(report["unchecked"].to_string().contains(reason), "{}", report["unchecked"]);
    }
}

#[test]
fn an_event_and_its_chat_message_have_the_line() {
    let (app, (chat, url)) = (App::new(), receiver([status(200)]));
    app.registry.publish("demo", "1.0.0", BEFORE);
    app.run(&format!("watch add demo --slack {url}")).ok();
    app.run("watch run --once").ok();
    app.registry.publish("demo", "1.1.0", AFTER);
    app.run("watch run --once").ok();
    eventually(|| !bodies(&chat).is_empty());
    assert!(bodies(&chat)[0].to_string().contains("1 breaking change in a minor release"));
    assert_eq!(app.serve(&[]).events()[0]["api"]["breaking"], 1);
}
