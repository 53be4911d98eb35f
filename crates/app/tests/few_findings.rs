//! What makes findings true and few: the way to each, one decision for a family, and noise that is set aside.

use serde_json::{Value, json};

use crate::support::App;

fn publish(app: &App, name: &str, version: &str, mut manifest: Value, files: &[(&str, &str)]) {
    (manifest["name"], manifest["version"]) = (name.into(), version.into());
    app.registry.publish(name, version, &[&[("package.json", &*manifest.to_string())], files].concat());
}

fn compare(manifests: [Value; 2], old: &[(&str, &str)], new: &[(&str, &str)]) -> App {
    let (app, [before, after]) = (App::new(), manifests);
    publish(&app, "demo", "1.0.0", before, old);
    publish(&app, "demo", "1.0.1", after, new);
    app
}

#[test]
fn an_effect_lists_its_way_and_the_step_that_is_new() {
    let library = ("lib.js", "exports.save = () => require('fs').writeFileSync('a.txt', '');\n");
    let start = "const { save } = require('./lib');\n";
    let manifest = json!({"bin": {"tool": "cli.js"}});
    let app = compare(
        [manifest.clone(), manifest],
        &[library, ("index.js", start), ("cli.js", "")],
        &[library, ("index.js", &format!("{start}save();\n")), ("cli.js", "require('fs').unlinkSync('b.txt');\n")],
    );
    let effects = app.run("diff demo@1.0.0 1.0.1 --format json").json()["effects"].take();
    let way = |effect: &Value| -> Vec<String> {
        let steps = effect["reached_by"].as_array().unwrap().iter();
        steps
            .map(|step| format!("{} {} {} {}", step["kind"], step["path"], step["line"], step["new"]).replace('"', ""))
            .collect()
    };
    assert_eq!((&effects[0]["when"], &effects[1]["when"]), (&json!("import"), &json!("command")));
    assert_eq!(way(&effects[0]), ["entry-point index.js null false", "call index.js 2 true", "site lib.js 1 false"]);
    assert_eq!(way(&effects[1]), ["command cli.js null false", "site cli.js 1 true"]);
}

#[test]
fn a_package_and_those_that_came_only_with_it_are_one_decision() {
    let app = App::new();
    let hook = json!({"license": "MIT", "scripts": {"install": "true"}});
    publish(&app, "tool", "1.0.0", json!({"dependencies": {"left": "1", "right": "1"}}), &[]);
    for name in ["left", "right", "other"] {
        publish(&app, name, "1.0.0", hook.clone(), &[]);
    }
    let packages = json!({
        "": {"dependencies": {"tool": "1", "other": "1"}},
        "node_modules/tool": {"version": "1.0.0", "dependencies": {"left": "1", "right": "1"}},
        "node_modules/left": {"version": "1.0.0"},
        "node_modules/right": {"version": "1.0.0"},
        "node_modules/other": {"version": "1.0.0"},
    });
    app.write("project/old", json!({"lockfileVersion": 3, "packages": {}}).to_string());
    app.write("project/new", json!({"lockfileVersion": 3, "packages": packages}).to_string());
    let report = app.run("lock old new --format json").json();
    let mut heads: Vec<_> =
        report["groups"].as_array().unwrap().iter().map(|group| group["name"].to_string()).collect();
    heads.sort();
    assert_eq!(heads, ["\"other\"", "\"tool\""]);
    let tree = &report["added"][0];
    assert_eq!((&tree["name"], &tree["packages"]), (&json!("tool"), &json!(3)));
    assert_eq!(
        (&tree["profile"]["hooks"], &tree["profile"]["licenses"]),
        (&json!(["install"]), &json!(["MIT", "none"]))
    );
}

#[test]
fn a_script_is_set_aside_unless_the_package_reads_it() {
    let manifest = |command: &str| json!({"scripts": {"lint": command}});
    let is_shown = |code: &str| {
        let app = compare([manifest("eslint"), manifest("oxlint")], &[("index.js", code)], &[("index.js", code)]);
        app.run("diff demo@1.0.0 1.0.1 --depth code").ok().contains("oxlint")
    };
    assert!(!is_shown("exports.a = 1"));
    assert!(is_shown("const { scripts: all } = require('./package.json')"));
    assert!(is_shown("run(JSON.parse(fs.readFileSync(path.join(__dirname, 'package.json'))).scripts.lint)"));
}
