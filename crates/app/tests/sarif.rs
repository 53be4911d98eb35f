//! `lock --format sarif`.

use serde_json::Value;

use crate::support::App;

fn results(app: &App, lockfile: &str, flags: &str) -> Vec<Value> {
    app.write("project/empty", "");
    app.write("project/sub/a#lock", lockfile);
    let log = app.run(&format!("lock empty ./sub/a#lock --format sarif{flags}")).json();
    assert_eq!(log["version"], "2.1.0");
    log["runs"][0]["results"].as_array().unwrap().clone()
}

/// None of the packages exists, so each is reported as not reviewed. `^` starts the line that pins version 2.0.0.
#[test]
fn results_point_at_the_line_of_their_release() {
    let app = App::new();
    for template in [
        "{\"lockfileVersion\": 3, \"packages\": {\n\"node_modules/@s/n\": {\n\"version\": \"1.0.0\"\n},\n^\"node_modules/x/node_modules/@s/n\": {\n\"version\": \"2.0.0\"\n}}}",
        "{\"lockfileVersion\": 3, \"packages\": {\n\"node_modules/alias\": {\n^\"name\": \"n\",\n\"version\": \"2.0.0\"\n}}}",
        "{\"lockfileVersion\": 1,\n\"dependencies\": {\n\"n\": {\n\"version\": \"1.0.0\",\n\"dependencies\": {\n^\"n\": {\n\"version\": \"2.0.0\"\n}}}}}",
        "{\"lockfileVersion\": 1, \"workspaces\": {}, \"packages\": {\n\"n\": [\"n@1.0.0\", \"\", {}, \"\"],\n^\"x/n\": [\"n@2.0.0\", \"\", {}, \"\"],\n}}",
        "{\"version\": \"4\", \"npm\": {\n\"n@1.0.0\": {},\n^\"n@2.0.0\": {\n}}}",
        "# yarn lockfile v1\n\nn@^1:\n  version \"1.0.0\"\n\n^n@^2, n@~2.0:\n  version \"2.0.0\"\n",
        "# yarn lockfile v1\n\n^\"alias@npm:@s/n@>=2 <3\":\n  version \"2.0.0\"\n",
        "__metadata:\n  version: 8\n^\"@s/n@npm:^2\":\n  version: 2.0.0\n  resolution: \"@s/n@npm:2.0.0\"\n",
        "lockfileVersion: 5.4\npackages:\n  /@s/n/1.0.0:\n    dev: false\n^  /@s/n/2.0.0_peer@2.0.0:\n    dev: false\n",
        "lockfileVersion: '6.0'\npackages:\n  /n@1.0.0:\n    dev: false\n^  /n@2.0.0(peer@2.0.0):\n    dev: false\n",
        "lockfileVersion: '9.0'\npackages:\n  '@s/n@1.0.0':\n    resolution: {}\n^  '@s/n@2.0.0':\n    resolution: {}\n",
        "[[package]]\nname = 'a-b'\nversion = '1.0.0'\nfiles = []\n[[package]]\n^name = 'A.B'\nversion = '2.0.0'\nfiles = []\n[metadata]\n",
        "# a-b\r\na-b-c==1.0.0\r\n^A_B[x] == 2.0.0 ; python_version > '3'\r\n",
    ] {
        let line = template.lines().position(|line| line.starts_with('^')).unwrap() + 1;
        let results = results(&app, &template.replace("\n^", "\n"), "");
        let result = results.iter().find(|result| result["properties"]["to"] == "2.0.0").expect(template);
        let location = &result["locations"][0]["physicalLocation"];
        assert_eq!(result["ruleId"], "not-reviewed");
        assert_eq!(location["region"]["startLine"], line, "{template}");
        assert_eq!(location["artifactLocation"]["uri"], "sub/a%23lock");
    }
}

#[test]
fn a_finding_keeps_its_fingerprint_and_its_text_stays_text() {
    let app = App::new();
    let manifest = r#"{"name": "demo", "version": "1.0.0", "scripts": {"postinstall": "echo [here](1) {0}"}}"#;
    app.registry.publish("demo", "1.0.0", &[("package.json", manifest)]);
    app.write(
        "project/policy",
        "[[accept]]\npackage = 'demo'\nversion = '1.0.0'\nrule = 'install-script'\nreason = 'read'",
    );
    let lockfile = "lockfileVersion: '9.0'\npackages:\n  demo@1.0.0:\n    resolution: {}\n";
    let hook = |results: Vec<Value>| results.into_iter().find(|result| result["ruleId"] == "install-script").unwrap();
    let open = hook(results(&app, lockfile, ""));
    let accepted = hook(results(&app, &format!("\n\n{lockfile}"), " --policy policy"));

    assert!(open["message"]["text"].as_str().unwrap().contains(r"echo \[here\](1) {{0}}"), "{open}");
    assert_eq!(open["suppressions"], Value::Array(Vec::new()));
    assert_eq!(accepted["suppressions"][0]["justification"], "read");
    assert_ne!(open["locations"], accepted["locations"]);
    assert_eq!(open["partialFingerprints"], accepted["partialFingerprints"]);
}
