//! Keeps `docs/reference/rules.md` the same as the code. `INSTA_UPDATE=always` writes it anew.

use std::{env, fs, path::Path};

use shipdiff_assess::findings::{Manual, Rule};
use utoipa::PartialSchema;

const HEAD: &str = "# Rules

<!-- Generated from crates/assess/src/findings/manual.rs. -->

A rule raises a [finding](findings.md) when a release newly has what it looks for. Its findings have the severity given here, except in the
cases that are named. An *install hook* is a script that npm runs on install, such as `postinstall`.
";

#[test]
fn the_reference_has_every_rule_as_the_code_describes_it() {
    let schema = serde_json::to_value(Rule::schema()).unwrap();
    let mut rules: Vec<Rule> = serde_json::from_value(schema["enum"].clone()).unwrap();
    rules.sort_by_key(Rule::to_string);
    let mut text = HEAD.to_owned();
    for rule in rules {
        let (Manual { summary, raised_when, cannot_see }, severity) = (rule.manual(), rule.severity());
        text += &format!(
            "\n## {rule}\n\n`{severity}`. {summary}\n\n- **Raised when:** {raised_when}\n- **Cannot see:** {cannot_see}\n"
        );
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/reference/rules.md");
    if env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        fs::write(&path, &text).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap().replace("\r\n", "\n"), text);
}
