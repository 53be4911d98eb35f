use shipdiff_fixtures::npm_package;

use crate::support::{App, findings};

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
