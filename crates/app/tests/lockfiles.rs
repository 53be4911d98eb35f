use serde_json::{Value, json};
use shipdiff_fixtures::zip;

use crate::support::{App, Run, findings, wheel};

fn lock(app: &App, old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, options: &str) -> Run {
    app.write("project/old", old);
    app.write("project/new", new);
    app.run(format!("lock old new {options}").trim())
}

fn rows(report: &Value) -> Vec<String> {
    let row =
        |it: &Value| ["name", "from", "to", "status", "outcome"].map(|key| it[key].as_str().unwrap_or("-")).join(" ");
    report["packages"].as_array().unwrap().iter().map(row).collect()
}

fn package_lock(packages: &[(&str, &str, &str)]) -> String {
    let entry = |(path, version, integrity): &(&str, &str, &str)| {
        (format!("node_modules/{path}"), json!({"version": version, "integrity": integrity}))
    };
    json!({"lockfileVersion": 3, "packages": packages.iter().map(entry).collect::<serde_json::Map<_, _>>()}).to_string()
}

#[test]
fn every_format_gives_the_same_change() {
    let app = App::new();
    for version in ["1.0.0", "1.1.0"] {
        app.registry.publish("@s/n", version, &[]);
        app.registry.upload("a-b", &format!("a_b-{version}-py3-none-any.whl"), wheel("a_b", version, &[("m.py", "")]));
    }
    let npm = [
        r#"{"lockfileVersion": 1, "dependencies": {"x": {"version": "1.0.0", "dependencies": {"alias": {"version": "npm:@s/n@VERSION"}}}}}"#,
        r#"{"lockfileVersion": 3, "packages": {"": {"version": "VERSION"}, "node_modules/w": {"link": true}, "node_modules/x/node_modules/alias": {"name": "@s/n", "version": "VERSION"}}}"#,
        r#"{"lockfileVersion": 1, "workspaces": {}, "packages": {"alias": ["@s/n@VERSION", "", {}, ""], "w": ["w@workspace:w"],},}"#,
        "# yarn lockfile v1\n\n\"alias@npm:@s/n@^1\", other@1:\n  version \"VERSION\"\n  dependencies:\n    version \"9\"\n",
        "__metadata:\n  version: 8\n\"@s/n@npm:^1\":\n  resolution: \"@s/n@npm:VERSION\"\n\"w@workspace:.\":\n  resolution: \"w@workspace:.\"\n",
        "lockfileVersion: 5.4\npackages:\n  /@s/n/VERSION_peer@2.0.0:\n    dev: false\n",
        "lockfileVersion: '6.0'\npackages:\n  /@s/n@VERSION(peer@2.0.0):\n    dev: false\n",
        "lockfileVersion: '9.0'\npackages:\n  '@s/n@VERSION':\n    resolution: {}\n",
    ];
    let python = [
        "version = 1\n[[package]]\nname = 'a-b'\nversion = 'VERSION'\n[[package]]\nname = 'me'\nversion = 'VERSION'\nsource = { virtual = '.' }\n",
        "[[package]]\nname = 'A.B'\nversion = 'VERSION'\nfiles = []\n[metadata]\n",
        "lock-version = '1.0'\n[[packages]]\nname = 'a-b'\nversion = 'VERSION'\n",
        "# pinned\n--no-binary :all:\nA_B[x] == VERSION \\\n  ; python_version > '3'  # why\n",
    ];
    for (template, name) in npm.iter().map(|it| (it, "@s/n")).chain(python.iter().map(|it| (it, "a-b"))) {
        let (old, new) = (
            template.replace("VERSION", "1.0.0"),
            format!("\u{feff}{}", template.replace("VERSION", "1.1.0").replace('\n', "\r\n")),
        );
        let utf16: Vec<u8> = new.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for new in [new.into_bytes(), utf16] {
            assert_eq!(
                rows(&lock(&app, &old, new, "--format json").json()),
                [format!("{name} 1.0.0 1.1.0 upgraded no-findings")],
                "{template}"
            );
        }
    }
    lock(&app, "a==1", "<<<<<<< HEAD\na==1\n=======\na==2\n>>>>>>> other\n", "")
        .fails_with("merge conflict marker on line 1");
    lock(&app, "", "this is prose", "").fails_with("no known lockfile format");
    lock(&app, "", r#"{"name": "a"}"#, "").fails_with("lockfileVersion");
}

#[test]
fn reports_every_change_riskiest_first_and_goes_on_after_a_failure() {
    let app = App::new();
    let hook = r#"{"name": "hook", "version": "1.0.0", "scripts": {"install": "x"}}"#;
    app.registry.publish("hook", "1.0.0", &[("package.json", hook)]);
    ["1.0.0", "1.5.0", "2.0.0", "2.5.0"].iter().for_each(|it| drop(app.registry.publish("two", it, &[])));
    let old = package_lock(&[("two", "2.5.0", ""), ("x/node_modules/two", "1.0.0", ""), ("gone", "1.0.0", "")]);
    let new = package_lock(&[
        ("two", "2.0.0", ""),
        ("x/node_modules/two", "1.5.0", ""),
        ("hook", "1.0.0", ""),
        ("missing", "1.0.0", ""),
    ]);
    let report = lock(&app, &old, &new, "--format json").json();
    let expected = [
        "hook - 1.0.0 added needs-review",
        "missing - 1.0.0 added incomplete",
        "two 1.0.0 1.5.0 upgraded no-findings",
        "two 2.5.0 2.0.0 downgraded no-findings",
        "gone 1.0.0 - removed no-findings",
    ];
    assert_eq!((rows(&report), &report["outcome"]), (expected.map(String::from).into(), &"incomplete".into()));

    let server = app.serve(&[]);
    let post =
        server.client.post(format!("{}/api/v1/lockfiles", server.url)).header("content-type", "application/json");
    let posted: Value =
        serde_json::from_reader(post.body(json!({"old": old, "new": new}).to_string()).send().unwrap()).unwrap();
    assert_eq!(rows(&posted), expected);
    server.text(posted["packages"][0]["url"].as_str().unwrap(), 200);
}

#[test]
fn raises_lock_mismatch() {
    let app = App::new();
    let (real, other) = (app.registry.publish("demo", "1.0.0", &[]), app.registry.publish("demo", "2.0.0", &[]));
    let raised = |old: &str, new: &str| findings(&lock(&app, old, new, "--format json").json()["packages"][0]);
    let with = |integrity: &str| package_lock(&[("demo", "1.0.0", integrity)]);
    assert_eq!(raised("", &with(&other)), ["high lock-mismatch"]);
    assert_eq!(raised(&with(&other), &with(&real)), ["high lock-mismatch"]);
    assert_eq!(
        raised(
            "",
            &with("").replace("\"integrity\":\"\"", "\"resolved\":\"https://example.com/demo/-/demo-1.0.0.tgz\"")
        ),
        ["high lock-mismatch"]
    );
    assert!(raised("", &with(&real)).is_empty());
    assert!(rows(&lock(&app, with(""), with(&real), "--format json").json()).is_empty());
}

#[test]
fn reviews_every_python_file_that_the_lock_allows() {
    let app = App::new();
    let pure = app.registry.upload("demo", "demo-1.0-py3-none-any.whl", wheel("demo", "1.0", &[("m.py", "")]));
    app.registry.upload("demo", "demo-1.0-cp312-cp312-win_amd64.whl", zip(&[("x.pth", "import this")]));
    let report = |new: &str, options: &str| {
        lock(&app, "", new, &format!("--format json {options}")).json()["packages"][0].take()
    };
    assert_eq!(findings(&report("demo==1.0", "")), ["high startup-hook x.pth:1"]);
    assert_eq!(
        report(&format!("demo==1.0 --hash=sha256:{pure}"), "")["artifacts"],
        json!(["demo-1.0-py3-none-any.whl"])
    );
    assert_eq!(report("demo==1.0", "--max-release-files 1")["outcome"], "incomplete");
    assert_eq!(report("demo>=1.0", "")["outcome"], "incomplete");
}

#[test]
fn reads_git_revisions_and_never_the_projects_npmrc() {
    let app = App::new();
    app.registry.publish("@s/n", "1.0.0", &[]);
    app.write("project/.npmrc", "@s:registry=http://127.0.0.1:1/");
    app.write("project/lock.json", package_lock(&[]));
    let commit = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm x";
    assert!(app.program("sh").args(["-c", commit]).status().unwrap().success());
    app.write("project/lock.json", package_lock(&[("@s/n", "1.0.0", "")]));
    assert!(app.run("lock git:HEAD:lock.json lock.json --fail-on medium").ok().contains("@s/n  1.0.0  added"));
    assert_eq!(app.run("lock git:HEAD:lock.json lock.json --fail-on high --npmrc .npmrc").status, 1);
    app.run("lock git:HEAD:other.json lock.json").fails_with("other.json");
}
