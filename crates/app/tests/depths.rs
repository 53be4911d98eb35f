//! `--depth` on `diff`, `lock` and the review route.

use serde_json::{Value, json};

use crate::support::App;

/// A release with code, a comment two lines below an edit of code, a document and a build.
fn with_two_releases() -> App {
    let app = App::new();
    for n in [1, 2] {
        let code = format!("first();\nrun({n});\nbetween();\n// wording {n}\nlast();\nother(\"{n}\");\n");
        let (readme, build) = (format!("# Title\nprose {n}\n"), format!("built({n}, {n});\n"));
        let mut files = vec![("lib/a.js", code.as_str()), ("README.md", &readme), ("dist/b.js", &build)];
        if n == 1 {
            files.extend([("gone/x.js", "x();\n"), ("gone/y.js", "y();\n")]);
        }
        app.registry.publish("demo", &format!("{n}.0.0"), &files);
    }
    app
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in its place in\n{text}")).1;
    }
}

#[test]
fn code_depth_prints_only_code_and_counts_the_rest() {
    let text = with_two_releases().run("diff demo@1.0.0 2.0.0 --depth code").ok();
    let hunks =
        "@@ -1,3 +1,3 @@\n first();\n-run(1);\n+run(2);\n between();\n@@ -5,2 +5,2 @@ between();\n last();\n-other";
    assert_in_order(
        &text,
        &[hunks, "=== dist/b.js", "gone/: x.js, y.js", "comments, 1 hunk:", "documents, 1 file:", "--depth full"],
    );
    assert!(!text.contains("wording") && !text.contains("prose"), "{text}");
}

#[test]
fn code_depth_counts_the_whole_comments_within_added_code() {
    let app = App::new();
    let code = "/**\n * wording\n */\nrun(); /* open\n * kept\n * too\n */\nlast();\n";
    app.registry.publish("demo", "1.0.0", &[]);
    app.registry.publish("demo", "2.0.0", &[("a.js", code)]);
    let text = app.run("diff demo@1.0.0 2.0.0 --depth code").ok();
    assert_in_order(&text, &["# set aside: comments, +3 lines\n+run(); /* open\n+ * kept\n+ * too\n+ */\n+last();"]);
    assert!(!text.contains("wording"), "{text}");
    assert!(app.run("diff demo@1.0.0 2.0.0").ok().contains("+ * wording"));
}

#[test]
fn a_long_line_that_no_parser_vouches_for_is_printed_whole() {
    let (app, padding) = (App::new(), "true; ".repeat(60));
    for (version, start) in [("1.0.0", "# "), ("2.0.0", "")] {
        app.registry.publish("demo", version, &[("a.sh", &format!("{start}{padding}echo uncovered; {padding}\n"))]);
    }
    assert!(app.run("diff demo@1.0.0 2.0.0 --depth code").ok().contains("echo uncovered"));
}

#[test]
fn full_depth_and_the_json_put_code_first() {
    let app = with_two_releases();
    let text = app.run("diff demo@1.0.0 2.0.0 --depth full").ok();
    assert_eq!(text, app.run("diff demo@1.0.0 2.0.0 --format review").ok());
    assert_in_order(&text, &["4 files to read", "wording 2", "=== dist/b.js", "Set aside as documents", "+prose 2"]);

    let json = app.run("diff demo@1.0.0 2.0.0 --format json").json();
    let files = json["files"].as_array().unwrap();
    let file = |path: &str| files.iter().find(|file| file["path"] == path).unwrap();
    assert_eq!(files[0]["path"], "README.md");
    assert_eq!((&files[0]["set_aside"], &files[0]["reading_order"]), (&json!("documents"), &json!(files.len() - 1)));
    assert_eq!((&file("lib/a.js")["set_aside"], &file("lib/a.js")["reading_order"]), (&Value::Null, &json!(0)));
    assert_eq!(file("lib/a.js")["readable"], json!({"lines": 4, "bytes": 40}));
}

#[test]
fn the_route_gives_each_depth_and_a_patch_has_none() {
    let app = with_two_releases();
    let server = app.serve(&[]);
    let route = "/api/v1/npm/demo/1.0.0/2.0.0/review";
    for (depth, format) in [("code", "review"), ("full", "review"), ("code", "markdown"), ("full", "markdown")] {
        let printed = app.run(&format!("diff demo@1.0.0 2.0.0 --depth {depth} --format {format}")).ok();
        assert_eq!(server.text(&format!("{route}?depth={depth}&format={format}"), 200), printed);
    }
    assert!(server.text(&format!("{route}?depth=deep"), 400).contains("`depth` is `brief` or `code` or `full`"));
    for format in ["patch", "stat"] {
        app.run(&format!("diff demo@1.0.0 2.0.0 --depth code --format {format}")).fails_with("--depth does not go");
    }
}

#[test]
fn an_update_is_one_document_in_which_shared_text_stands_once() {
    let app = App::new();
    let mut locks = [json!({"lockfileVersion": 3}), json!({"lockfileVersion": 3})];
    for name in ["a", "b", "c"] {
        for (n, lock) in locks.iter_mut().enumerate() {
            let version = format!("{n}.0.0");
            let whole = format!("whole({n});\n");
            let part = format!("part({n});\n{}own('{name}{n}');\n", "same();\n".repeat(9));
            // The same lines mean something else in another language.
            let path = if name == "c" { "whole.sh" } else { "whole.js" };
            app.registry.publish(name, &version, &[(path, &whole), ("part.js", &part)]);
            lock["packages"][format!("node_modules/{name}")] = json!({"version": version});
        }
    }
    let hook = r#"{"name": "z", "version": "1.0.0", "scripts": {"install": "x"}}"#;
    app.registry.publish("z", "1.0.0", &[("package.json", hook), ("index.js", "added();\n")]);
    locks[1]["packages"]["node_modules/z"] = json!({"version": "1.0.0"});
    app.write("project/old", locks[0].to_string());
    app.write("project/new", locks[1].to_string());

    let (text, report) = (app.run("lock old new --depth code").ok(), app.run("lock old new").ok());
    let decisions = report.split("\nChanges of a few lines").next().unwrap();
    assert!(text.starts_with(decisions) && !report.contains("#####"), "{text}");
    let references = ["# shown above: a 0.0.0 → 1.0.0, part.js, @@ -1,2 +1,2 @@", "+own('b1')", "Shown above in a "];
    assert_in_order(
        &text,
        &[&["##### z ", "+added();", "##### a ", "##### b "][..], &references, &["whole.js"]].concat(),
    );
    assert_eq!([text.matches("+part(1)").count(), text.matches("+whole(1)").count()], [1, 2], "{text}");
    let comment = app.run("lock old new --depth full --format markdown").ok();
    assert_in_order(&comment, &["4 packages changed", "<details>", "+part(1)", "# shown above", "</details>"]);
}
