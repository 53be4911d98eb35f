//! Each rule is raised by a harmless stand-in, and not by a near miss.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use shipdiff_fixtures::{Tar, npm_package, overwrite, zip};

use crate::support::{App, Files, findings, wheel};

const ENCODED: &str = "Y29uc29sZS5sb2coImEgaGFybWxlc3Mgc3RhbmQtaW4iKQ==";

#[track_caller]
fn between(suffix: &str, old: Vec<u8>, new: Vec<u8>, expected: &str) {
    let app = App::new();
    app.write(&format!("project/old.{suffix}"), old);
    app.write(&format!("project/new.{suffix}"), new);
    assert_eq!(
        findings(&app.run(&format!("diff old.{suffix} new.{suffix} --format json")).json()).join(", "),
        expected
    );
}

#[track_caller]
fn npm(old: Files, new: Files, expected: &str) {
    between("tgz", npm_package("demo", "1.0.0", old), npm_package("demo", "1.0.1", new), expected);
}

#[track_caller]
fn python(old: Files, new: Files, expected: &str) {
    between("whl", wheel("demo", "1.0", old), wheel("demo", "1.1", new), expected);
}

#[track_caller]
fn manifest(old: &str, new: &str, expected: &str) {
    npm(&[("package.json", old)], &[("package.json", new)], expected);
}

/// The findings of 1.0.1, with the two versions' entries in the registry changed by `edit`.
fn listed(edit: impl FnOnce(&mut Value, &mut Value, &App)) -> Value {
    let (app, mut versions) = (App::new(), Value::Null);
    app.registry.publish("demo", "1.0.0", &[]);
    app.registry.publish("demo", "1.0.1", &[]);
    app.registry.edit("/demo", |it| versions = it["versions"].take());
    let (mut old, mut new) = (versions["1.0.0"].take(), versions["1.0.1"].take());
    edit(&mut old, &mut new, &app);
    app.registry.edit("/demo", |it| it["versions"] = json!({"1.0.0": old, "1.0.1": new}));
    app.run("diff demo --format json").json()
}

#[test]
fn install_script() {
    let hook = r#"{"scripts": {"postinstall": "npm run setup", "setup": "node ./setup"}}"#;
    manifest("{}", hook, "high install-script package.json:1");
    manifest(hook, &hook.replace("./setup", "./other"), "high install-script package.json:1");
    manifest("{}", r#"{"scripts": {"prepare": "x", "test": "y"}}"#, "");
    npm(
        &[("package.json", hook), ("setup.js", "a")],
        &[("package.json", hook), ("setup.js", "b")],
        "medium install-script setup.js",
    );
    npm(&[("package.json", hook)], &[("package.json", hook), ("other.js", "b")], "");
    npm(&[], &[("binding.gyp", "{}")], "high install-script binding.gyp");
    npm(&[], &[("binding.gyp", "{}"), ("package.json", r#"{"gypfile": false}"#)], "");
    npm(&[], &[("node_modules/@s/n/package.json", hook)], "high install-script node_modules/@s/n/package.json:1");
    npm(&[], &[("template/package.json", hook)], "");
    npm(&[], &[("package.json", hook), ("PKG-INFO", "")], "high install-script package.json:1");
}

#[test]
fn manifest_mismatch() {
    let hook_in_registry = listed(|_, new, _| new["scripts"] = json!({"preinstall": "x"}));
    assert_eq!(
        findings(&hook_in_registry),
        ["high install-script package.json", "high manifest-mismatch package.json"]
    );
    let dependency = listed(|_, new, _| new["dependencies"] = json!({"x": "1"}));
    assert_eq!(findings(&dependency), ["high manifest-mismatch package.json", "medium new-dependency package.json"]);
    assert_eq!(listed(|_, new, _| new["scripts"] = json!({"test": "x"}))["outcome"], "no-findings");
}

#[test]
fn dependencies() {
    let with = |spec: &str| format!(r#"{{"dependencies": {{"x": "{spec}"}}}}"#);
    manifest("{}", &with("^1.0.0"), "medium new-dependency package.json:1");
    manifest(&with("^1.0.0"), &with("npm:y@1"), "medium new-dependency package.json:1");
    manifest(&with("^1.0.0"), &with("someone/x#main"), "high url-dependency package.json:1");
    manifest(&with("^1.0.0"), &with("^2.0.0"), "");
    manifest("{}", r#"{"devDependencies": {"x": "git://example.com/x"}}"#, "");
    let locked = |url: &str| format!(r#"{{"packages": {{"node_modules/x": {{"resolved": "https://{url}"}}}}}}"#);
    let old = locked("example.com/x/-/x-1.tgz");
    npm(
        &[("npm-shrinkwrap.json", &old)],
        &[("npm-shrinkwrap.json", &locked("a.example.com/x/-/x-1.tgz"))],
        "high url-dependency npm-shrinkwrap.json:1",
    );
    npm(&[("npm-shrinkwrap.json", &old)], &[("npm-shrinkwrap.json", &locked("example.com/x/-/x-2.tgz"))], "");
    for (requirement, expected) in [
        ("x>=1", "medium new-dependency PKG-INFO:2"),
        ("x @ https://example.com/x.zip", "high url-dependency PKG-INFO:2"),
        ("x; extra == 'a'", ""),
    ] {
        between(
            "zip",
            zip(&[("d/PKG-INFO", "Name: d\n")]),
            zip(&[("d/PKG-INFO", format!("Name: d\nRequires-Dist: {requirement}\n"))]),
            expected,
        );
    }
}

#[test]
fn hidden_code() {
    let blanks = " ".repeat(300);
    npm(&[], &[("a.js", &format!("a();\nb();{blanks}c();\n"))], "high hidden-code a.js:2");
    python(&[], &[("a.py", &format!("a(){blanks};c()\n"))], "high hidden-code a.py:1");
    npm(&[], &[("a.js", &format!("x = '{}';", "\u{e0101}\u{fe03}".repeat(10)))], "high hidden-code a.js:1");
    npm(&[], &[("a.js", "/* \u{202e} */ a();")], "high hidden-code a.js:1");
    npm(
        &[],
        &[
            ("a.js", &format!("a();{blanks}// note\nx = '{blanks}❤\u{fe0f}';{blanks}\n")),
            ("a.md", &format!("| a{blanks}| b(c) |")),
        ],
        "",
    );
    npm(&[("a.js", &format!("b();{blanks}c();\n"))], &[("a.js", &format!("a();\nb();{blanks}c();\n"))], "");
}

#[test]
fn archive_ambiguity() {
    let start = || Tar::new().file("package/package.json", "{}");
    between(
        "tgz",
        start().gzip(),
        start().raw([0; 512]).file("package/late.js", "").gzip(),
        "high archive-ambiguity late.js",
    );
    between("tgz", start().gzip(), start().link(b'2', "package/link", "a").gzip(), "info archive-ambiguity");
}

#[test]
fn trust_change() {
    let attest = |version: &mut Value, repository: &str, app: &App| {
        let build = json!({"externalParameters": {"workflow": {"repository": repository, "path": "ci.yml"}}, "resolvedDependencies": [{"digest": {"gitCommit": "abc"}}]});
        let statement =
            json!({"predicateType": "https://example.com/provenance/v1", "predicate": {"buildDefinition": build}});
        let path = format!("/-/attestations/{repository}");
        app.registry.edit(&path, |it| *it = json!({"attestations": [{"bundle": {"dsseEnvelope": {"payload": BASE64_STANDARD.encode(statement.to_string())}}}]}));
        version["dist"]["attestations"] = json!({"url": format!("https://example.com{path}")});
    };
    let lost = listed(|old, _, app| attest(old, "one", app));
    assert_eq!(findings(&lost), ["high trust-change"]);
    let fields = ["status", "repository", "commit", "workflow"].map(|field| &lost["from"]["provenance"][field]);
    assert_eq!(fields, ["unverifiable", "one", "abc", "ci.yml"]);
    for (repository, expected) in [("two", "high trust-change"), ("one", "")] {
        let json = listed(|old, new, app| {
            [(old, "one"), (new, repository)].into_iter().for_each(|(it, name)| attest(it, name, app))
        });
        assert_eq!(findings(&json).concat(), expected);
    }
    let publisher =
        listed(|old, new, _| (old["_npmUser"], new["_npmUser"]) = (json!({"name": "a"}), json!({"name": "b"})));
    assert_eq!(findings(&publisher), ["medium trust-change"]);
    let stripped_by_mirror = listed(|old, _, app| {
        attest(old, "one", app);
        old["_npmUser"] = json!({"name": "a"});
    });
    assert_eq!(stripped_by_mirror["outcome"], "no-findings");
}

#[test]
fn startup_hook() {
    python(
        &[],
        &[("demo-1.1.data/purelib/x.pth", "lib\nimport this\n")],
        "high startup-hook demo-1.1.data/purelib/x.pth:2",
    );
    python(&[], &[("sitecustomize.py", "")], "high startup-hook sitecustomize.py");
    python(&[("demo/x.pth", "import this\n")], &[("x.pth", "import this\n")], "high startup-hook x.pth:1");
    python(
        &[],
        &[("x.pth", "lib\n# import this\n"), ("demo/y.pth", "import this\n"), ("demo/sitecustomize.py", "")],
        "",
    );
}

#[test]
fn build_script() {
    let sdist = |path: &str, text: &str| zip(&[("d/PKG-INFO", "Name: d\n"), (path, text)]);
    between("zip", sdist("d/setup.py", "a()"), sdist("d/setup.py", "b()"), "medium build-script setup.py:1");
    let project = |backend: &str, rest: &str| {
        sdist("d/pyproject.toml", &format!("[build-system]\nbuild-backend = '{backend}'\n{rest}"))
    };
    between("zip", project("a", ""), project("b", ""), "medium build-script pyproject.toml:2");
    between("zip", project("a", ""), project("a", "[tool.x]"), "");
    python(&[], &[("setup.py", "a()")], "");
}

#[test]
fn new_binary() {
    let with = |path: &'static str, bytes: &'static [u8]| npm_package("demo", "1.0.0", &[(path, bytes)]);
    between("tgz", with("a", b""), with("logo.png", b"MZ\x90\0\x03\0\0\0"), "medium new-binary logo.png");
    between("tgz", with("a", b""), with("a.dll", b"\x89PNG\r\n\x1a\n\0\0"), "");
    between("tgz", with("a.wasm", b"\0asm\x01"), with("b.wasm", b"\0asm\x01"), "");
}

#[test]
fn new_capability() {
    // Within a function, none of these is a `new-effect` too.
    for code in
        ["require('child_' + 'process')", "fetch(u)", "(0, eval)(s)", "new Function(s)", "send({...process.env})"]
    {
        npm(&[], &[("a.js", &format!("\nf = () => {code}"))], "medium new-capability a.js:2");
    }
    npm(&[], &[("a.js", "import n from 'node:net'")], "medium new-capability a.js:1");
    npm(&[], &[("a.js", "const { STATUS_CODES } = require('node:http'), env = process.env; env[name]")], "");
    npm(&[], &[("style.css", "require('child_process')")], "medium new-capability style.css:1");
    npm(
        &[],
        &[
            ("a.js", "// eval(s)\nlet s = 'require(\"net\")', fetch = process.env.X; fetch(); x.eval()"),
            ("a.md", "Call eval(s) here."),
        ],
        "",
    );
    npm(&[("b.js", "require('http')")], &[("b.js", "require('http')"), ("a.js", "f = () => fetch(u)")], "");
    for code in [
        "import subprocess",
        "from os import system as s",
        "__import__('socket')",
        "exec(s)",
        "import os; send(dict(os.environ))",
    ] {
        python(&[], &[("a.py", &format!("def f():\n  {code}\n"))], "medium new-capability a.py:2");
    }
    python(&[], &[("a.py", "# comment\rimport socket\n")], "medium new-capability a.py:1");
    python(
        &[],
        &[(
            "a.py",
            "import os, urllib.parse\n# exec(s)\nmodel.eval(os.environ['A'], os.environ.get('B'), 'import socket')\n",
        )],
        "",
    );
}

#[test]
fn obfuscated_code() {
    let (js, py) = ([("old.js", "eval(x)")], [("old.py", "eval(x)")]);
    npm(
        &js,
        &[("a.js", &format!("const p = '{ENCODED}';\nconst c = Buffer.from(p, 'base64').toString();\neval(c);"))],
        "high obfuscated-code a.js:3, high payload-run a.js:3, medium new-effect a.js:3",
    );
    let names = "var _0x1a2b = 1, _0x3c4d = 2, _0x5e6f = 3;";
    npm(&js, &[("a.js", names)], "high obfuscated-code a.js:1");
    npm(
        &[("old.js", names)],
        &[("old.js", names), ("a.js", &names.replace("1a", "7f"))],
        "medium obfuscated-code a.js:1",
    );
    npm(&js, &[("a.js", &format!("const image = atob('{ENCODED}'); f = () => eval(other);"))], "");
    python(
        &py,
        &[("a.py", &format!("import base64\nexec(base64.b64decode('{ENCODED}'))"))],
        "high obfuscated-code a.py:2, high payload-run a.py:2, medium new-effect a.py:2",
    );
    python(&py, &[("a.py", &format!("import base64\nimage = base64.b64decode('{ENCODED}')"))], "");
}

#[test]
fn maps_that_disagree_with_the_files() {
    let map = |source: &str| {
        json!({"version": 3, "sources": ["src.js"], "sourcesContent": [source], "mappings": "AAAA"}).to_string()
    };
    let (one, two) = (map("first();"), map("first(); second();"));
    let old = [("a.js", "first();"), ("a.js.map", &one)];
    npm(&old, &[("a.js", "first();second();"), ("a.js.map", &one)], "info unmapped-code a.js:1");
    npm(&old, &[("a.js", "first();{let local=second()}"), ("a.js.map", &two)], "");
    npm(&old, &[("a.js", "first();"), ("a.js.map", &one), ("src.js", "other();")], "info source-mismatch src.js:1");
    npm(&old, &[("a.js", "first();"), ("a.js.map", &one), ("src.js", "first();\r\n")], "");
}

#[test]
fn record_mismatch() {
    let mut untrue = wheel("demo", "1.1", &[("one.py", "")]);
    overwrite(&mut untrue, "one.py", "two.py", 2);
    let record = "medium record-mismatch demo-1.1.dist-info/RECORD";
    between("whl", wheel("demo", "1.0", &[("one.py", "")]), untrue, &format!("{record}:1, {record}"));
    python(&[("one.py", "1")], &[("one.py", "2")], "");
}

#[test]
fn entry_points_and_hosts() {
    manifest("{}", r#"{"module": "a.js"}"#, "info entry-point package.json:1");
    manifest(r#"{"main": "a.js"}"#, r#"{"main": "a.js", "description": "x"}"#, "");
    npm(&[], &[("a.js", "u = 'https://a.example.com/x'")], "info new-host a.js:1");
    npm(&[("b.js", "'a.example.com'")], &[("a.js", "u = 'https://a.example.com/x' // https://b.example.com")], "");
}

#[test]
fn not_analysed() {
    python(&[], &[("a.py", "# coding: utf-7\n# +AAo-print(1)\n")], "medium not-analysed a.py");
    python(&[], &[("a.py", "\ndef (:\n")], "medium not-analysed a.py:2");
    npm(&[], &[("a.js", "let = = 1")], "medium not-analysed a.js:1");
    npm(
        &[("a.js", "let = = 1")],
        &[("a.js", "let = = 1"), ("a.tsx", "const a: T = <b/>"), ("b.js", "return <b/>")],
        "",
    );
}
