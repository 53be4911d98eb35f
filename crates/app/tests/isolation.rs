use shipdiff_fixtures::npm_package;

use crate::support::{App, bodies, findings, receiver, status};

#[test]
fn a_hostile_script_costs_only_its_own_view() {
    let app = App::new();
    for version in [1, 2] {
        let files = [
            ("deep.min.js", format!("{}{version}{}", "[".repeat(100_000), "]".repeat(100_000))),
            ("good.min.js", format!("!function(){{var a={version};run(a)}}();")),
            ("sum.min.js", format!("x={}{version}", (0..200_000).map(|n| format!("a{n}+")).collect::<String>())),
            ("wrong.min.js", format!("function(){{{version}")),
        ];
        app.write(&format!("project/{version}.tgz"), npm_package("demo", "1.0.0", &files));
    }
    let json = app.run("diff 1.tgz 2.tgz --format json").json();
    for file in json["files"].as_array().unwrap() {
        let has_view = file["views"][0] == "pretty";
        assert!(has_view != file["view_errors"][0]["reason"].is_string() && file["fold"].is_null(), "{file}");
    }
    assert_eq!(json["files"][1]["views"][0], "pretty");
    assert!(json["files"][3]["view_errors"][0]["reason"].as_str().unwrap().contains("syntax error on line 1"));
    assert_eq!(json["outcome"], "incomplete");
    assert!(
        ["deep.min.js", "wrong.min.js:1"]
            .iter()
            .all(|it| findings(&json).contains(&format!("medium not-analysed {it}")))
    );
    assert_eq!(app.run("diff 1.tgz 2.tgz --fail-on high").status, 1);
}

fn too_deep(number: usize) -> String {
    format!("{}{number}{}", "[".repeat(100_000), "]".repeat(100_000))
}

#[test]
fn a_long_flat_script_leaves_the_node_running() {
    let app = App::new();
    let lines: String = (0..20_000).map(|n| format!("a = [{n}, a]; log(a);\n")).collect();
    app.registry.publish("demo", "1.0.0", &[("index.js", &format!("let a = [];\n{lines}"))]);
    let server = app.serve(&[]);
    assert_eq!(server.json("/api/v1/npm/demo/none/1.0.0")["outcome"], "no-findings");
    server.text("/readyz", 200);
}

#[test]
fn a_release_that_keeps_killing_its_worker_is_announced_as_incomplete() {
    let (app, (hook, url)) = (App::new(), receiver([status(200)]));
    app.registry.publish("demo", "1.0.0", &[]);
    app.run(&format!("watch add demo --webhook {url} --min-severity high")).ok();
    app.run("watch run --once").ok();
    let scripts: Vec<_> = (0..18).map(|number| (format!("a{number}.js"), too_deep(number))).collect();
    let mut files: Vec<_> = scripts.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    files.push(("package.json", r#"{"name": "demo", "version": "1.0.1", "scripts": {"install": "node a0.js"}}"#));
    app.registry.publish("demo", "1.0.1", &files);
    app.run("watch run --once").ok();

    let event = &bodies(&hook)[0]["data"];
    assert_eq!(event["outcome"], "incomplete");
    // What needs no parse is still found.
    assert!(event.to_string().contains("install-script") && event.to_string().contains("no code of this package"));
}

#[test]
fn the_binary_prints_the_same_on_any_number_of_threads() {
    let mut app = App::new();
    for version in [1, 2] {
        let module = |n| {
            format!(
                "exports.text = 'echo {}';\nrequire('child_process').exec(require('./m{}').text);",
                n % (version + 2),
                n / 2
            )
        };
        let mut files: Vec<_> = (0..40).map(|n| (format!("m{n}.js"), module(n))).collect();
        files.push(("deep.js".into(), too_deep(version)));
        let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text)).collect();
        app.write(&format!("project/{version}.tgz"), npm_package("demo", "1.0.0", &files[..40 + version - 1]));
    }
    let [one, two, four] = ["1", "2", "4"].map(|threads| {
        app.set("RAYON_NUM_THREADS", threads);
        app.run("diff 2.tgz 1.tgz --format review").ok() + &app.run("diff 1.tgz 2.tgz --format json").ok()
    });
    assert!(one.contains("new-effect") && one == two && one == four);
}

#[test]
fn two_findings_with_one_sentence_in_one_file_stay_two_in_an_update() {
    let app = App::new();
    let script = "eval(atob('Y29uc29sZS5sb2coMSk='));\nother();\neval(atob('Y29uc29sZS5sb2coMSk='));\n";
    app.registry.publish("demo", "1.0.0", &[("index.js", script)]);
    app.write("project/old.json", r#"{"lockfileVersion": 3, "packages": {}}"#);
    app.write("project/new.json", r#"{"lockfileVersion": 3, "packages": {"node_modules/demo": {"version": "1.0.0"}}}"#);
    let high = |json| -> Vec<_> { findings(json).into_iter().filter(|finding| finding.starts_with("high")).collect() };
    let (alone, update) =
        (app.run("diff demo@none 1.0.0 --format json").json(), app.run("lock old.json new.json --format json").json());
    assert_eq!(high(&alone).iter().filter(|finding| finding.contains("payload-run")).count(), 2);
    assert_eq!(high(&update["packages"][0]), high(&alone));
}
