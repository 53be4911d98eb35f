//! `lock` fails closed, and lets harmless changes pass.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use sha2::Digest;
use shipdiff_fixtures::npm_package;

use crate::support::{App, Files, Registry, wheel};

pub fn report(app: &App, old: &str, new: &str) -> Value {
    app.write("project/old", old);
    app.write("project/new", new);
    app.run("lock old new --format json").json()
}

/// Each package as `name status outcome`, and its findings.
pub fn rows(report: &Value) -> Vec<String> {
    let mut rows = Vec::new();
    for package in report["packages"].as_array().unwrap() {
        let mut row = ["name", "status", "outcome"].map(|key| package[key].as_str().unwrap()).join(" ");
        for finding in package["findings"].as_array().unwrap() {
            row += &format!(", {} {}", finding["severity"], finding["rule"]).replace('"', "");
        }
        rows.push(row);
    }
    rows
}

#[track_caller]
pub fn check(app: &App, old: &str, new: &str, expected: &[&str]) {
    let report = report(app, old, new);
    assert_eq!(rows(&report), expected, "{new}\n{report:#}");
}

fn package_lock(entry: Value) -> String {
    json!({"lockfileVersion": 3, "packages": {"": {}, "node_modules/demo": entry}}).to_string()
}

fn demo(version: &str, resolved: &str, integrity: &str) -> String {
    package_lock(json!({"version": version, "resolved": resolved, "integrity": integrity}))
}

pub fn upload(app: &App, name: &str, version: &str) -> String {
    app.registry.upload(name, &format!("{name}-{version}-py3-none-any.whl"), wheel(name, version, &[("m.py", "")]))
}

#[test]
fn an_entry_is_its_source_and_its_strongest_hash() {
    let app = App::new();
    let (real, next) = (app.registry.publish("demo", "1.0.0", &[]), app.registry.publish("demo", "1.1.0", &[]));
    let weak =
        format!("sha384-{}", BASE64_STANDARD.encode(sha2::Sha384::digest(npm_package("demo", "1.0.0", &[] as Files))));
    let home = format!("{}/demo/-/demo-1.0.0.tgz", app.registry.url);
    let (mirror, other) = ("https://example.com/demo/-/demo-1.0.0.tgz", "https://example.com/x/-/x-1.0.0.tgz");
    let at = |resolved: &str, integrity: &str| demo("1.0.0", resolved, integrity);
    let (old, swapped) = (at(&home, &real), "demo changed needs-review, high lock-mismatch");
    let loosened = "demo changed needs-review, medium lock-mismatch";

    check(&app, &at("", &weak), &at(other, &format!("{weak} {next}")), &[swapped]);
    check(&app, &old, &at(other, &format!("{real} {next}")), &[&format!("{swapped}, medium lock-mismatch")]);
    check(&app, &old, &at(&home, ""), &[loosened]);
    check(&app, &at(mirror, &real), &at(mirror, ""), &[loosened]);
    check(&app, &old, &at(mirror, ""), &[&format!("{swapped}, medium lock-mismatch")]);
    check(&app, &old, &at(&home, &weak), &[loosened]);
    check(&app, &at(&home, &weak), &at(mirror, &real), &[]);
    check(&app, &old, &at(mirror, &real), &[]);
    check(&app, &old, &at("https://example.com/blobs/17", &real), &[]);
    for layout in ["demo/download/demo-VERSION.tgz", "blobs/VERSION"] {
        let mirrored =
            |version, hash| demo(version, &format!("https://example.com/{layout}").replace("VERSION", version), hash);
        check(&app, &mirrored("1.0.0", &real), &mirrored("1.1.0", &next), &["demo upgraded no-findings"]);
    }
    // No hash of a clone is checked.
    let cloned = "demo changed incomplete, high url-dependency, high lock-mismatch";
    check(&app, &old, &at("git+https://example.com/demo.git#1", &real), &[cloned]);
    check(&app, &old, &at("https://github.com/someone/demo/tree/-/x", &real), &[cloned]);
}

#[test]
fn what_is_not_understood_is_incomplete() {
    let app = App::new();
    let real = app.registry.publish("demo", "1.0.0", &[]);
    let uv = "version = 1\nrequires-python = '>=3'\n[[package]]\nname = 'a'\nversion = '1'\n";
    let pnpm = "lockfileVersion: '9.0'\npackages:\n  demo@1.0.0:\n";
    for new in [
        demo("1.0.0", "", &format!("{} sha1-AAAA", real.replace("sha512", "SHA512"))),
        package_lock(json!({"version": "1.0.0", "_resolved": "https://example.com/x.tgz"})),
        package_lock(json!({"version": "1.0.0", "scripts": {"install": "x"}})),
        package_lock(json!({"version": "6.6.6", "inBundle": true})),
        package_lock(json!({"version": "1.0.0", "resolved": ["https://example.com/x.tgz"]})),
        r#"{"lockfileVersion": 2, "packages": {}, "dependencies": {"demo": {"version": "1.0.0"}}}"#.into(),
        r#"{"lockfileVersion": 1, "workspaces": {}, "dependencies": {"demo": {"version": "1.0.0"}}}"#.into(),
        r#"{"version": "5", "jsr": {"@std/path@1.0.0": {"integrity": "ab"}}}"#.into(),
        r#"{"version": "4", "remote": {"https://example.com/a.ts": "ab"}}"#.into(),
        r#"{"_meta": {"pipfile-spec": 6}, "tools": {"a": {"git": "https://example.com/a.git", "ref": "1"}}}"#.into(),
        "demo@1:\n  version \"1.0.0\"\n  resolved\"https://example.com/x.tgz\"\n".into(),
        "__metadata: {}\na:\n  resolution: 'a@patch:a@https%3A//example.com/a.tgz#builtin<compat/a>'\n".into(),
        format!("{pnpm}    resolution: {{type: future}}\n"),
        format!("{pnpm}    name: other\n"),
        format!("{uv}directory = {{path = '.'}}\n"),
        format!("lock-version = '1.0'\n{uv}"),
        "# coding: utf-7\n# +AAo-a\n".into(),
    ] {
        assert_eq!(report(&app, "", &new)["outcome"], "incomplete", "{new}");
    }
    app.write("project/new", "version = 4\n[[package]]\nname = 'a'\nversion = '1.0.0'\nsource = 'registry+x'\n");
    app.run("lock old new").fails_with("Cargo.lock");
}

#[test]
fn requirements_are_read_as_pip_reads_them() {
    let app = App::new();
    upload(&app, "a", "1.0");
    for line in [
        "-ihttps://example.com/simple",
        "--extra-index https://user:secret@example.com/simple",
        "--pre --find-l=wheels",
        "--extra-index-\\\nurl https://example.com/simple",
        "# a comment\x0c--no-index",
        "--trusted-host example.com",
        "--from-the-future",
        "./vendor/demo-1.0-py3-none-any.whl",
        "libs/common",
        "-e ../other",
        "git+https://example.com/b.git@v2#egg=b ; python_version >= \"3.8\"",
        "b@https://user:secret@example.com/b.zip",
        "b==${VERSION}",
        "a==1.0 --config-settings x=y",
    ] {
        let report = report(&app, "a==1.0", &format!("a==1.0\n{line}\n"));
        assert!(report["outcome"] == "incomplete" && !report.to_string().contains("secret"), "{line}: {report}");
    }
    let configured = format!("-i {}/simple/", app.registry.url);
    for line in ["--require-hashes --only-binary :all:", "-e .", "-e ./member", ".[test]", "a>=1", &configured] {
        check(&app, "a==1.0", &format!("{line}\na==1.0\n"), &[]);
    }
}

#[test]
fn includes_are_followed_within_the_project_and_the_revision() {
    let app = App::new();
    upload(&app, "a", "1.0");
    upload(&app, "a", "2.0");
    app.write("project/deps/main.txt", "-r../base.txt\n");
    app.write("project/base.txt", "a\n--constraint deps/pins.txt\n");
    app.write("project/deps/pins.txt", "a==1.0\n");
    let commit = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm x";
    assert!(app.program("sh").args(["-c", commit]).status().unwrap().success());
    app.write("project/deps/pins.txt", "a==2.0\n");
    for old in ["git:HEAD:deps/main.txt", "git:HEAD:./deps/main.txt"] {
        let report = app.run(&format!("lock {old} deps/main.txt --format json")).json();
        assert_eq!(rows(&report), ["a upgraded no-findings"]);
    }

    app.write("project/index.txt", "--extra-index-url https://example.com/simple\n");
    check(&app, "", "-c index.txt", &["--extra-index-url added incomplete, high url-dependency"]);
    app.write("outside.txt", "secret==1.0\n");
    app.write("project/.git/token", "secret==1.0\n");
    app.write("project/prose.txt", "a secret text\n");
    let mut targets = vec!["../outside.txt", ".git/token", "prose.txt", "missing.txt", "new", "https://example.com/r"];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(app.path("outside.txt"), app.path("project/link.txt")).unwrap();
        targets.push("link.txt");
    }
    for target in targets {
        let report = report(&app, "", &format!("-r {target}"));
        assert_eq!(rows(&report), ["--requirement added incomplete"], "{target}");
        assert!(!report.to_string().contains("secret"), "{report}");
    }

    let server = app.serve(&[]);
    let post = server.client.post(format!("{}/api/v1/lockfiles", server.url));
    let body = json!({"old": "-rbase.txt", "new": "-r base.txt"}).to_string();
    let reply = post.header("content-type", "application/json").body(body).send().unwrap();
    assert_eq!(rows(&serde_json::from_reader(reply).unwrap()), ["--requirement changed incomplete"]);
}

#[test]
fn reads_pipenv_pdm_deno_and_long_yarn_keys() {
    let app = App::new();
    for version in ["1.0.0", "1.1.0"] {
        app.registry.publish("demo", version, &[]);
        upload(&app, "demo", version);
    }
    let pdm = "[metadata]\nlock_version = '4.5.0'\n[[package]]\nname = 'demo'\nversion = 'VERSION'\n";
    let long_key = "demo@npm:^1.0.0, ".repeat(100);
    for template in [
        pdm,
        r#"{"_meta": {"pipfile-spec": 6}, "default": {"demo": {"version": "==VERSION"}, "me": {"path": "."}}}"#,
        r#"{"version": "2", "npm": {"specifiers": {}, "packages": {"demo@VERSION": {}}}}"#,
        r#"{"version": "3", "packages": {"npm": {"demo@VERSION": {}}}}"#,
        r#"{"version": "5", "npm": {"demo@VERSION_peer@2.0.0": {}}}"#,
        &format!("__metadata:\n  version: 4\n\n\"{long_key}demo@npm:1\":\n  resolution: \"demo@npm:VERSION\"\n"),
    ] {
        let [old, new] = ["1.0.0", "1.1.0"].map(|version| template.replace("VERSION", version));
        check(&app, &old, &new, &["demo upgraded no-findings"]);
    }
    let old = pdm.replace("VERSION", "1.0.0");
    let forked = format!("{old}git = 'https://example.com/demo.git'\nrevision = 'ab'\n");
    check(&app, &old, &forked, &["demo changed incomplete, high url-dependency, high lock-mismatch"]);
}

#[test]
fn runtimes_and_unknown_registries_are_never_fetched() {
    let app = App::new();
    let runtime = |host: &str| {
        let download = json!({"type": "binary", "integrity": "sha256-AAAA", "url": format!("https://{host}/node.tgz")});
        let resolution = json!({"type": "variations", "variants": [{"resolution": download}]});
        format!(
            "lockfileVersion: '9.0'\npackages:\n  node@runtime:22.1.0:\n    resolution: {resolution}\n    version: 22.1.0\n"
        )
    };
    check(&app, "", &runtime("example.com"), &["node added incomplete, high url-dependency"]);
    let swapped = "node changed incomplete, high url-dependency, high lock-mismatch, high lock-mismatch";
    check(&app, &runtime("example.com"), &runtime("other.example.com"), &[swapped]);
    let named = "lockfileVersion: '9.0'\npackages:\n  node@work:22.1.0:\n    resolution: {integrity: sha512-AAAA}\n";
    check(&app, "", named, &["node added incomplete"]);
    assert!(app.registry.requests("").is_empty());
}

#[test]
fn a_jsr_package_comes_from_its_scopes_registry() {
    let (app, jsr) = (App::new(), Registry::start());
    let integrity = jsr.publish("@jsr/std__path", "1.0.8", &[]);
    app.write(".npmrc", format!("@jsr:registry={}", jsr.url));
    let resolution = json!({"integrity": integrity, "tarball": "https://example.com/~/11/@jsr/std__path/1.0.8.tgz"});
    let new = format!("lockfileVersion: '9.0'\npackages:\n  '@jsr/std__path@1.0.8':\n    resolution: {resolution}\n");
    check(&app, "", &new, &["@jsr/std__path added no-findings"]);
}

#[test]
fn a_package_of_a_named_registry_comes_from_there() {
    let (app, work) = (App::new(), Registry::start());
    let integrity = work.publish("demo", "1.0.0", &[]);
    app.write(".config/pnpm/config.yaml", format!("namedRegistries:\n  work: {}\n", work.url));
    let new =
        format!("lockfileVersion: '9.0'\npackages:\n  demo@work:1.0.0:\n    resolution: {{integrity: {integrity}}}");
    check(&app, "", &new, &["demo added no-findings"]);
    assert!(app.registry.requests("").is_empty());
}

#[test]
fn patches_are_reported_and_folders_are_not() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[]);
    let pnpm = "lockfileVersion: '9.0'\npackages:\n  demo@1.0.0:\n    resolution: {}\n";
    let berry = "__metadata:\n  version: 8\ndemo:\n  resolution: 'demo@npm:1.0.0'\n";
    let bun = |more: &str| {
        format!(r#"{{"lockfileVersion": 1, "workspaces": {{}}, "packages": {{"demo": ["demo@1.0.0"]{more}}}"#)
    };
    let berry_patch =
        |patch: &str| format!("{berry}patched:\n  resolution: 'demo@patch:demo@npm%3A1.0.0#{patch}::hash=1'\n");
    for (old, new) in [
        (pnpm, format!("{pnpm}patchedDependencies:\n  demo@1.0.0: cc\n")),
        (pnpm, format!("{pnpm}snapshots:\n  demo@1.0.0(patch_hash=cc): {{}}\n")),
        (berry, berry_patch("./demo.patch")),
        (&bun("}"), bun(r#"}, "patchedDependencies": {"demo@1.0.0": "demo.patch"}"#)),
    ] {
        check(&app, old, &new, &["demo changed needs-review, medium lock-mismatch"]);
    }
    check(&app, berry, &berry_patch("optional!builtin<compat/demo>"), &[]);
    check(&app, berry, &format!("{berry}own:\n  resolution: 'own@file:./own#./own::hash=e5&locator=root'\n"), &[]);
    check(&app, &bun("}"), &bun(r#", "own": ["own@file:own", {}]}"#), &[]);
    let archive = bun(r#", "own": ["own@file:own.tgz", {}]}"#);
    check(&app, &bun("}"), &archive, &["own added incomplete, high url-dependency"]);
}

#[test]
fn python_hashes_are_held_against_every_file_of_the_index() {
    let app = App::new();
    let pure = upload(&app, "a", "1.0");
    let egg = app.registry.upload("a", "a-1.0-py2.7.egg", b"egg".to_vec());
    let installer = app.registry.upload("a", "a-1.0.win32.exe", b"installer".to_vec());
    let pin = |hashes: &[&str]| hashes.iter().fold("a==1.0".to_owned(), |line, hash| line + " --hash=sha256:" + hash);
    check(&app, "", &pin(&[&pure, &egg, &installer]), &["a added no-findings"]);
    check(&app, "", &pin(&[&pure, &"0".repeat(64)]), &["a added needs-review, high lock-mismatch"]);

    let late_name = "a-1.0-cp312-cp312-win_amd64.whl";
    let late = app.registry.upload("a", late_name, wheel("a", "1.0", &[("x.pth", "import this")]));
    let poetry = |hashes: &[&str]| {
        let files: Vec<_> = hashes.iter().map(|hash| format!("{{hash = 'sha256:{hash}'}}")).collect();
        format!(
            "[[package]]\nname = 'a'\nversion = '1.0'\nfiles = [{}]\n[metadata]\nlock-version = '2.0'",
            files.join(",")
        )
    };
    let added = report(&app, &poetry(&[&pure]), &poetry(&[&pure, &late]));
    assert_eq!(rows(&added), ["a changed needs-review, high startup-hook, medium lock-mismatch"]);
    assert_eq!(added["packages"][0]["artifacts"], json!([late_name]));
    check(&app, &poetry(&[&pure, &late]), &poetry(&[&pure]), &[]);

    let uv = |more: &str| {
        let wheels =
            format!("{{url = '{}/files/a-1.0-py3-none-any.whl', hash = 'sha256:{pure}'}}{more}", app.registry.url);
        format!("version = 1\nrequires-python = '>=3'\n[[package]]\nname = 'a'\nversion = '1.0'\nwheels = [{wheels}]")
    };
    let unhashed = rows(&report(&app, &uv(""), &uv(", {url = 'https://example.com/a-1.0-1-py3-none-any.whl'}")));
    assert!(unhashed[0].contains("high lock-mismatch"), "{unhashed:?}");
}

#[test]
fn says_that_a_release_is_yanked_and_why() {
    let app = App::new();
    upload(&app, "a", "1.0");
    app.registry.edit("/simple/a/", |page| page["files"][0]["yanked"] = "it breaks TLS".into());
    assert_eq!(report(&app, "", "a==1.0")["packages"][0]["remarks"], json!(["1.0 is yanked: it breaks TLS"]));
    for format in ["review", "markdown"] {
        assert!(app.run(&format!("lock old new --format {format}")).ok().contains("1.0 is yanked: it breaks TLS"));
    }
}

#[test]
fn a_second_version_is_compared_with_the_nearest() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[]);
    for version in ["4.0.0", "4.0.1"] {
        app.registry.publish("demo", version, &[("a.js", "eval(x)")]);
    }
    let lock = |versions: &[&str]| {
        let entry = |version: &&str| (format!("{version}/node_modules/demo"), json!({"version": version}));
        json!({"lockfileVersion": 3, "packages": Value::from_iter(versions.iter().map(entry))}).to_string()
    };
    let report = report(&app, &lock(&["1.0.0", "4.0.0"]), &lock(&["1.0.0", "4.0.0", "4.0.1"]));
    assert_eq!(rows(&report), ["demo added no-findings"]);
    assert!(report["packages"][0]["url"].as_str().unwrap().ends_with("/4.0.0/4.0.1"));
}

#[test]
fn the_binaries_of_many_wheels_are_one_finding() {
    let app = App::new();
    for platform in ["x86_64", "aarch64", "s390x"] {
        let files = ["a", "b"].map(|module| format!("{module}.{platform}.so"));
        let archive = wheel("a", "1.0", &[(&files[0], "\x7fELF\0"), (&files[1], "\x7fELF\0")]);
        app.registry.upload("a", &format!("a-1.0-cp312-cp312-linux_{platform}.whl"), archive);
    }
    let report = report(&app, "", "a==1.0");
    assert_eq!(rows(&report), ["a added needs-review, medium new-binary, medium new-dependency"]);
    assert!(report.to_string().contains("6 binary files are added in 3 archives"), "{report}");
}

/// Comparing each entry with each would take minutes.
#[test]
fn many_addresses_of_one_version_are_compared_at_once() {
    let app = App::new();
    let lock = |count: usize| {
        let entry = |n| {
            let resolved = format!("git+https://example.com/{n}.git");
            (format!("{n}/node_modules/demo"), json!({"version": "1.0.0", "resolved": resolved}))
        };
        json!({"lockfileVersion": 3, "packages": Value::from_iter((0..count).map(entry))}).to_string()
    };
    assert_eq!(rows(&report(&app, &lock(20_000), &lock(20_001))).len(), 1);
}

#[test]
fn warns_of_an_empty_new_lockfile() {
    let app = App::new();
    for old in ["a==1.0", ""] {
        report(&app, old, "");
        assert!(app.run("lock old new").stderr.contains("new is empty"));
    }
}
