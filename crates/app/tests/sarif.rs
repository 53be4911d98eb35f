//! `lock --format sarif`.

use serde_json::{Value, json};

use crate::support::App;

const HOOK: &str = r#"{"name": "demo", "version": "2.0.0", "scripts": {"postinstall": "echo [here](1) {0}"}}"#;
const PNPM_LOCK: &str = "lockfileVersion: '9.0'\npackages:\n  demo@2.0.0:\n    resolution: {}\n";

fn run_of(app: &App, arguments: &str) -> Value {
    let log = app.run(&format!("lock {arguments} --format sarif")).json();
    assert_eq!(log["version"], "2.1.0");
    log["runs"][0].clone()
}

fn results(app: &App, old: &str, new: &str, flags: &str) -> Vec<Value> {
    app.write("project/old", old);
    app.write("project/sub/a#lock", new);
    run_of(app, &format!("old ./sub/a#lock{flags}"))["results"].as_array().unwrap().clone()
}

/// `path:line`.
fn place(result: &Value) -> String {
    let [location] = &result["locations"].as_array().unwrap()[..] else { panic!("only the first counts: {result}") };
    let location = &location["physicalLocation"];
    format!("{}:{}", location["artifactLocation"]["uri"].as_str().unwrap(), location["region"]["startLine"])
}

/// In the template, `<old|new>` is what differs between the two lockfiles, and `^` starts the line that results must
/// point at. No package exists, so each is reported as not reviewed.
#[track_caller]
fn assert_results_point_at_the_mark(app: &App, template: &str) {
    let differences = regex::Regex::new(r"<([^<>|]*)\|([^<>|]*)>").unwrap();
    let template = template.replace("HASH_A", &"a".repeat(64)).replace("HASH_B", &"b".repeat(64));
    let template = template.replace("SRI_A", &sri('A')).replace("SRI_B", &sri('Q'));
    let template = template.replace("COMMIT_A", &"a".repeat(40)).replace("COMMIT_B", &"b".repeat(40));
    let (old, new) = (differences.replace_all(&template, "$1"), differences.replace_all(&template, "$2"));
    let line = new.lines().position(|line| line.starts_with('^')).unwrap() + 1;

    let results = results(app, &old.replace("\n^", "\n"), &new.replace("\n^", "\n"), "");
    assert!(!results.is_empty(), "{template}");
    for result in &results {
        assert_eq!(place(result), format!("sub/a%23lock:{line}"), "{template}\n{result}");
    }
}

fn sri(letter: char) -> String {
    format!("sha512-{}==", letter.to_string().repeat(86))
}

#[test]
fn an_upgrade_points_at_its_version() {
    let app = App::new();
    for template in [
        "{\"lockfileVersion\": 3, \"packages\": {\n\"node_modules/@s/n\": {\n\"version\": \"1.0.0\"\n},\n\"node_modules/x/node_modules/@s/n\": {\n^\"version\": \"<1.5.0|2.0.0>\"\n}}}",
        "{\"lockfileVersion\": 3, \"packages\": {\n\"node_modules/alias\": {\n\"name\": \"n\",\n^\"version\": \"<1.5.0|2.0.0>\"\n}}}",
        "{\"lockfileVersion\": 1,\n\"dependencies\": {\n\"n\": {\n\"version\": \"1.0.0\",\n\"dependencies\": {\n\"n\": {\n^\"version\": \"<1.5.0|2.0.0>\"\n}}}}}",
        "{\"lockfileVersion\": 1, \"workspaces\": {}, \"packages\": {\n\"n\": [\"n@1.0.0\", \"\", {}, \"\"],\n^\"x/n\": [\"n@<1.5.0|2.0.0>\", \"\", {}, \"\"],\n}}",
        "{\"version\": \"4\", \"npm\": {\n\"n@1.0.0\": {},\n^\"n@<1.5.0|2.0.0>\": {\n}}}",
        "# yarn lockfile v1\n\nn@^1:\n  version \"1.0.0\"\n\nn@^2, n@~2.0:\n^  version \"<2.0.0|2.0.1>\"\n",
        "# yarn lockfile v1\n\n\"alias@npm:@s/n@>=2 <3\":\n^  version \"<2.0.0|2.0.1>\"\n",
        "__metadata:\n  version: 8\n\"@s/n@npm:^2\":\n^  version: <2.0.0|2.0.1>\n  resolution: \"@s/n@npm:<2.0.0|2.0.1>\"\n",
        "lockfileVersion: 5.4\npackages:\n  /@s/n/1.0.0:\n    dev: false\n^  /@s/n/<1.5.0|2.0.0>_peer@2.0.0:\n    dev: false\n",
        "lockfileVersion: '6.0'\npackages:\n  /n@1.0.0:\n    dev: false\n^  /n@<1.5.0|2.0.0>(peer@2.0.0):\n    dev: false\n",
        "lockfileVersion: '9.0'\npackages:\n  '@s/n@1.0.0':\n    resolution: {}\n^  '@s/n@<1.5.0|2.0.0>':\n    resolution: {}\n",
        "[[package]]\nname = 'a-b'\nversion = '1.0.0'\nfiles = []\n[[package]]\nname = 'A.B'\n^version = '<1.5.0|2.0.0>'\nfiles = []\n[metadata]\n",
        "# a-b\r\na-b-c==1.0.0\r\n^A_B[x] == <1.5.0|2.0.0> ; python_version > '3'\r\n",
    ] {
        assert_results_point_at_the_mark(&app, template);
    }
}

/// Each has an earlier changed line too, which is not the one to read.
#[test]
fn a_version_that_stays_points_at_its_hash_commit_or_patch() {
    let app = App::new();
    for template in [
        r#"{"name": "<a|b>", "lockfileVersion": 3, "packages": {
  "node_modules/n": {
    "version": "1.0.0",
    "license": "<MIT|ISC>",
^    "integrity": "<SRI_A|SRI_B>"
}}}"#,
        r#"{"name": "<a|b>", "lockfileVersion": 3, "packages": {
  "node_modules/n": {
    "version": "1.0.0",
^    "resolved": "git+https://git.example.com/n.git#<COMMIT_A|COMMIT_B>"
}}}"#,
        "# <a|b>\nlockfileVersion: '9.0'\npackages:\n  n@1.0.0:\n^    resolution: {integrity: <SRI_A|SRI_B>}\n",
        "# <a|b>
lockfileVersion: '9.0'
patchedDependencies:
  n@1.0.0:
^    hash: <aaaa|bbbb>
    path: patches/n.patch
packages:
  n@1.0.0:
    resolution: {integrity: SRI_A}
",
        r#"{"lockfileVersion": 1, "workspaces": {"": {"name": "<a|b>"}},
  "patchedDependencies": {
^    "n@1.0.0": "patches/<one|two>.patch",
  },
  "packages": {
    "n": ["n@1.0.0", "", {}, "SRI_A"],
}}"#,
        "# <a|b>\nn==1.0 \\\n^    --hash=sha256:<HASH_A|HASH_B>\n",
        "# <a|b>
lock-version = '1.0'
[[packages]]
name = 'n'
version = '1.0'
[[packages.wheels]]
name = 'n-1.0-py3-none-any.whl'
url = 'https://files.example.com/n-1.0-py3-none-any.whl'
^hashes = {sha256 = '<HASH_A|HASH_B>'}
",
    ] {
        assert_results_point_at_the_mark(&app, template);
    }
}

/// The places of the results of one rule, when `files` change from their first text to their second in a repository.
fn places_in_checkout(app: &App, rule: &str, files: &[[&str; 3]]) -> Vec<String> {
    let git = |arguments: &str| {
        let mut git = app.program("git");
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(arguments.split(' '));
        assert!(git.output().unwrap().status.success());
    };
    for [path, old, _] in files {
        app.write(&format!("project/{path}"), old);
    }
    ["init", "add .", "commit -m first"].into_iter().for_each(git);
    for [path, _, new] in files {
        app.write(&format!("project/{path}"), new);
    }
    let run = run_of(app, "--base HEAD");
    run["results"].as_array().unwrap().iter().filter(|result| result["ruleId"] == rule).map(place).collect()
}

#[test]
fn a_package_in_two_lockfiles_has_a_result_in_each() {
    let app = App::new();
    app.registry.publish("demo", "2.0.0", &[("package.json", HOOK)]);
    let (empty, lower) = ("lockfileVersion: '9.0'\n", format!("\n{PNPM_LOCK}"));
    let files = [["a/pnpm-lock.yaml", empty, PNPM_LOCK], ["b/pnpm-lock.yaml", empty, &lower]];
    assert_eq!(places_in_checkout(&app, "install-script", &files), ["a/pnpm-lock.yaml:3", "b/pnpm-lock.yaml:4"]);
}

#[test]
fn an_included_pin_has_one_result_in_the_file_that_holds_it() {
    let files = [
        ["requirements.txt", "-r requirements/base.txt\n", "-r requirements/base.txt\n"],
        ["requirements/base.txt", "a==1.0\nb==1.0\n", "a==1.0\nb==2.0\n"],
    ];
    assert_eq!(places_in_checkout(&App::new(), "not-reviewed", &files), ["requirements/base.txt:2"]);
}

#[test]
fn a_finding_keeps_its_fingerprint_and_its_text_stays_text() {
    let app = App::new();
    app.registry.publish("demo", "2.0.0", &[("package.json", HOOK)]);
    let hook = |results: Vec<Value>| results.into_iter().find(|result| result["ruleId"] == "install-script").unwrap();
    let first = hook(results(&app, "", PNPM_LOCK, ""));
    let moved = hook(results(&app, "", &format!("\n\n{PNPM_LOCK}"), ""));

    assert!(first["message"]["text"].as_str().unwrap().contains(r"echo \[here\](1) {{0}}"), "{first}");
    assert_ne!(place(&first), place(&moved));
    assert!(first["partialFingerprints"]["primaryLocationLineHash"].is_string());
    assert_eq!(first["partialFingerprints"], moved["partialFingerprints"]);
}

#[test]
fn an_accepted_finding_raises_no_alert() {
    let app = App::new();
    app.registry.publish("demo", "2.0.0", &[("package.json", HOOK)]);
    app.write(
        "project/policy",
        "[[accept]]\npackage = 'demo'\nversion = '2.0.0'\nrule = 'install-script'\nreason = 'read'",
    );
    let has_hook =
        |flags| results(&app, "", PNPM_LOCK, flags).iter().any(|result| result["ruleId"] == "install-script");
    assert!(has_hook(""));
    assert!(!has_hook(" --policy policy"));
}

/// GitHub takes an alert's rank from its rule, and these two findings of one rule differ in severity.
#[test]
fn each_result_has_a_described_rule_that_ranks_as_it_does() {
    let app = App::new();
    let manifest = |name: &str, version: &str| {
        json!({"name": name, "version": version, "scripts": {"postinstall": "node setup.js"}}).to_string()
    };
    app.registry.publish("added", "1.0.0", &[("package.json", &manifest("added", "1.0.0")), ("setup.js", "")]);
    for (version, script) in [("1.0.0", "one();"), ("2.0.0", "two();")] {
        app.registry.publish("demo", version, &[("package.json", &manifest("demo", version)), ("setup.js", script)]);
    }
    app.write("project/old", PNPM_LOCK.replace("2.0.0", "1.0.0"));
    app.write("project/new", format!("{PNPM_LOCK}  added@1.0.0:\n    resolution: {{}}\n"));
    let run = run_of(&app, "old new");

    let mut ranks = Vec::new();
    for result in run["results"].as_array().unwrap() {
        let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
        let rule = rules.iter().find(|rule| rule["id"] == result["ruleId"]).unwrap();
        assert!(rule["fullDescription"]["text"].is_string());
        ranks.push(json!([result["ruleId"], result["level"], rule["properties"]["security-severity"]]));
    }
    assert!(ranks.contains(&json!(["install-script", "error", "8.0"])), "{ranks:?}");
    assert!(ranks.contains(&json!(["install-script/medium", "warning", "5.5"])), "{ranks:?}");
}

#[test]
fn a_pin_of_an_included_file_is_put_in_that_file() {
    use crate::lock_checkout::{commit, git};
    let app = App::new();
    git(&app, "init");
    app.write("project/requirements.txt", "-r pins/base.txt\n");
    app.write("project/pins/base.txt", "a==1.0\nb==1.0\n");
    commit(&app);
    app.write("project/pins/base.txt", "a==1.0\nb==2.0\n");
    let results = run_of(&app, "--base HEAD")["results"].take();
    assert_eq!(Vec::from_iter(results.as_array().unwrap().iter().map(place)), ["pins/base.txt:2"]);
}
