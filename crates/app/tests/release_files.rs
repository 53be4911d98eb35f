//! `--fail-on` examines every file of a Python release, since an installer may pick any.

use serde_json::{Value, json};

use crate::support::{App, Files, wheel};

const PURE: &str = "w-1.1-py3-none-any.whl";
const WINDOWS: &str = "w-1.1-cp312-cp312-win_amd64.whl";
const PLAIN: Files = &[("m.py", "x = 1\n")];
const HOOKED: Files = &[("m.py", "x = 1\n"), ("w.pth", "import m\n")];

/// The pure wheels are the ones that are shown.
fn app(old_windows: Files, new_windows: Files) -> App {
    let app = App::new();
    for (version, windows) in [("1.0", old_windows), ("1.1", new_windows)] {
        app.registry.upload("w", &format!("w-{version}-py3-none-any.whl"), wheel("w", version, PLAIN));
        app.registry.upload("w", &format!("w-{version}-cp312-cp312-win_amd64.whl"), wheel("w", version, windows));
    }
    app
}

#[test]
fn every_format_says_which_archive_fails() {
    let app = app(PLAIN, HOOKED);
    for format in ["review", "review --depth brief", "markdown", "patch", "stat"] {
        let run = app.run(&format!("diff pypi:w@1.0 1.1 --fail-on high --format {format}"));
        let said = run.stdout + &run.stderr;
        let names_it = |line: &str| ["startup-hook", "w.pth:1", WINDOWS].iter().all(|part| line.contains(part));
        assert!(run.status == 1 && said.lines().any(names_it) && !said.contains("not examined"), "{said}");
    }
    let json: Value =
        serde_json::from_str(&app.run("diff pypi:w@1.0 1.1 --fail-on high --format json").stdout).unwrap();
    assert_eq!((&json["outcome"], &json["findings"][0]["artifact"]), (&json!("needs-review"), &json!(WINDOWS)));
    assert_eq!((&json["to"]["artifact"], &json["to"]["also_examined"]), (&json!(PURE), &json!([WINDOWS])));

    app.write("project/old/m.py", "x = 1\n");
    for sides in ["pypi:w", "pypi:w@none 1.1", "./old pypi:w@1.1"] {
        assert_eq!(app.run(&format!("diff {sides} --fail-on high")).status, 1, "{sides}");
    }
}

#[test]
fn only_one_file_is_fetched_without_a_gate_or_if_it_is_named() {
    let app = app(PLAIN, HOOKED);
    app.run("diff pypi:w@1.0 1.1").ok();
    app.run("diff pypi:w@1.0 1.1__py3-none-any.whl --fail-on high").ok();
    assert!(app.registry.requests("win_amd64").is_empty());
}

#[test]
fn each_file_is_compared_with_its_own_counterpart() {
    app(HOOKED, HOOKED).run("diff pypi:w@1.0 1.1 --fail-on high").ok();
}

#[test]
fn a_file_that_is_not_examined_fails_the_gate() {
    let app = app(PLAIN, PLAIN);
    let limited = app.run("diff pypi:w --fail-on high --max-release-files 1");
    assert!(limited.status == 1 && limited.stderr.contains("only 1 of its 2 files"), "{limited:?}");
    app.registry.upload("w", "w-1.1.tar.gz", b"no archive".to_vec());
    let broken = app.run("diff pypi:w --fail-on high");
    assert!(broken.status == 1 && broken.stderr.contains("w-1.1.tar.gz was not reviewed"), "{broken:?}");
}

#[test]
fn each_file_is_compared_with_the_source() {
    let app = app(PLAIN, &[("m.py", "x = 2\n")]);
    app.write("project/repo/m.py", "x = 1\n");
    for arguments in ["init", "add -A", "commit -m a"] {
        let mut git = app.program("git");
        git.args(["-C", "repo", "-c", "user.name=a", "-c", "user.email=a@example.com"]).args(arguments.split(' '));
        assert!(git.output().unwrap().status.success(), "{arguments}");
    }
    for command in ["source pypi:w@1.1", "diff pypi:w@1.1 --source"] {
        let run = app.run(&format!("{command} --repo ./repo --rev HEAD --fail-on medium"));
        assert!(run.status == 1 && run.stderr.contains(&format!("not-in-source  {WINDOWS}: m.py")), "{run:?}");
    }
}
