//! The files of `docs/examples`.

use std::fs;

use serde_json::Value;

use crate::support::App;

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

/// Runs the workflow's last step with a `gh` that finds the comment `existing`, and gives the writes that it was asked for.
#[cfg(unix)]
fn report(can_comment: bool, existing: &str, write_status: u8) -> String {
    let (app, workflow) = (App::new(), example("github-actions.yml"));
    let script = workflow.rsplit_once("run: |\n").unwrap().1;
    let gh = format!(
        r#"gh() {{ case "$*" in *--paginate*) echo {existing};; *) echo "$*" >> writes; return {write_status};; esac; }}"#
    );
    app.write("project/review.md", "the review\n");
    let mut bash = app.program("bash");
    bash.args(["-eo", "pipefail", "-c", &format!("{gh}\n{script}")]).env("CAN_COMMENT", can_comment.to_string());
    bash.envs([
        ("RUNNER_TEMP", "."),
        ("GITHUB_STEP_SUMMARY", "summary"),
        ("GITHUB_REPOSITORY", "o/r"),
        ("NUMBER", "5"),
    ]);
    assert!(bash.output().unwrap().status.success());
    assert_eq!(fs::read_to_string(app.path("project/summary")).unwrap(), "the review\n");
    fs::read_to_string(app.path("project/writes")).unwrap_or_default()
}

#[cfg(unix)]
#[test]
fn the_workflow_serves_forks_and_edits_the_comment_that_it_found() {
    assert!(!example("github-actions.yml").contains("vars."), "a fork's pull request may get none");
    assert_eq!(report(false, "", 0), "");
    assert!(report(true, "", 0).contains("POST repos/o/r/issues/5/comments"));
    assert!(report(true, "77", 0).contains("PATCH repos/o/r/issues/comments/77"));
    assert_eq!(report(true, "77", 1).lines().count(), 1);
}
