//! The files of `docs/examples`. The recipes for CI are run by `web/tests/recipes.test.js`.

use std::fs;

use serde_json::Value;

fn example(name: &str) -> String {
    fs::read_to_string(format!("{}/docs/examples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A preset's rule replaces a top-level list, and is itself replaced only by a later rule.
#[test]
fn renovate_sets_its_column_in_a_rule() {
    let config: Value = serde_json::from_str(&example("renovate.json")).unwrap();
    let rule = &config["packageRules"][0];
    assert!(rule["prBodyColumns"].as_array().unwrap().contains(&"Diff".into()));
    assert!(rule["prBodyDefinitions"]["Diff"].is_string());
}
