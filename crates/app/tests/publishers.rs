//! What a publisher checks before a release: the packed files, and the secrets among them.

use serde_json::json;

use crate::support::{App, findings, noise};

const FILES: &str = "index.js cli.js README.md notes.md .env .npmrc yarn.lock a.orig lib/a.js lib/a.test.js lib/sub/B.MAP \
    test/t.js node_modules/dep/index.js node_modules/other/index.js";

fn packed(manifest: serde_json::Value, ignore_files: &[(&str, &str)]) -> String {
    let app = App::new();
    for path in FILES.split(' ') {
        app.write(&format!("project/p/{path}"), "1\n");
    }
    for (path, text) in ignore_files {
        app.write(&format!("project/p/{path}"), text);
    }
    app.write("project/p/node_modules/dep/package.json", "{}");
    app.write("project/p/package.json", manifest.to_string());
    let json = app.run("diff none ./p --packed --format json").json();
    let paths = json["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap());
    paths.filter(|path| !["package.json", "README.md"].contains(path)).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_folder_is_read_as_npm_packs_it() {
    let ignored = [(".gitignore", "lib\n"), (".npmignore", "*.md\n/test/\n*.map\n"), ("lib/.gitignore", "*.test.js")];
    assert_eq!(packed(json!({}), &ignored), ".env cli.js index.js lib/a.js");
    let listed = json!({"files": ["lib/!(*.test).{js,mjs}"], "main": "index.js", "bin": {"a": "./cli.js"}});
    assert_eq!(packed(listed, &ignored), "cli.js index.js lib/a.js");
    assert_eq!(packed(json!({"files": ["lib", "!**/*.js"]}), &[]), "lib/sub/B.MAP");
    let bundling = json!({"files": [], "dependencies": {"dep": "1"}, "bundleDependencies": true});
    assert_eq!(packed(bundling, &[]), "node_modules/dep/index.js node_modules/dep/package.json");
}

#[test]
fn packing_shows_a_build_that_is_left_out() {
    let app = App::new();
    app.write("project/p/dist/a.js", "1\n");
    app.run("diff none ./p --packed").fails_with("has no package.json");
    app.write("project/p/package.json", r#"{"exports": "./dist/a.js"}"#);
    app.write("project/p/.gitignore", "dist\n");
    let is_missing = |flags: &str| {
        let json = app.run(&format!("diff none ./p --format json{flags}")).json();
        findings(&json).contains(&"medium entry-point package.json:1".to_owned())
    };
    assert!(is_missing(" --packed") && !is_missing(""));
}

#[test]
fn only_the_patch_and_the_raw_view_hold_a_secret() {
    let (token, key, password) = (noise(1, 36), noise(2, 64), "correct-horse");
    let pem = format!("-----BEGIN {0}-----\n{key}\n-----END {0}-----\n", "PRIVATE KEY");
    let minified = format!("{}use(\"ghp_{token}\");", "a(b,c),d(e);".repeat(40));
    let map = json!({"version": 3, "sources": ["a.ts"], "sourcesContent": [pem], "mappings": ""}).to_string();
    let manifest = json!({"scripts": {"postinstall": format!("get ghp_{token}")}}).to_string();
    let env = format!("# mine\nPORT=80\nDB_PASSWORD={password}\n");
    let files =
        [("a.min.js", &*minified), ("a.js.map", &map), ("k.pem", &pem), (".env", &env), ("package.json", &manifest)];
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[("a.min.js", "a(b,c);")]);
    app.registry.publish("demo", "1.0.1", &files);
    let shown = |text: &str| [&token[..30], &key[..30], password].map(|secret| text.contains(secret));
    for format in ["review", "review -w", "review --depth code", "markdown", "json"] {
        let text = app.run(&format!("diff demo@1.0.1 --format {format}")).ok();
        assert!(text.contains("secret-shipped") && shown(&text) == [false; 3], "{text}");
    }
    assert_eq!(shown(&app.run("diff demo@1.0.1 --format patch").ok()), [true; 3]);
}

#[test]
fn a_mask_hides_no_code() {
    let (app, noise) = (App::new(), noise(3, 60));
    let disguises = [
        (
            "a.js",
            format!("// -----BEGIN {0}-----\n{noise}+eval\n(code)\n// -----END {0}-----\n", "PRIVATE KEY"),
            "+eval",
        ),
        ("b.js", format!("glpat-{noise}-fetch /**/ (code)\n"), "fetch /**/"),
        (".env", "TOKEN=reboot\n$TOKEN\n".to_owned(), "=reboot"),
    ];
    for (path, text, _) in &disguises {
        app.write(&format!("project/p/{path}"), text);
    }
    let review = app.run("diff none ./p --format review").ok();
    assert!(disguises.iter().all(|(_, _, code)| review.contains(code)), "{review}");
}
