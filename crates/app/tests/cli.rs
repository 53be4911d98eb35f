use shipdiff_fixtures::{Tar, npm_package};

use crate::support::App;

fn demo() -> App {
    let app = App::new();
    let old = [
        ("lib/a.js", "function a() {\n  return 1;\n}\n"),
        ("old/b.js", "b();\n"),
        ("gone.txt", "bye\n"),
        ("blank.js", "x( 1 );\n"),
    ];
    let new = [
        ("lib/a.js", "function a() {\n  return 2;\n}"),
        ("new/b.js", "b();\n"),
        ("logo.bin", "\0\x01\x02"),
        ("blank.js", "x(1);\n"),
    ];
    app.registry.publish("demo", "1.0.0", &old);
    app.registry.publish("demo", "1.1.0-rc.1", &old);
    app.registry.publish("demo", "1.1.0", &new);
    app
}

#[test]
fn prints_each_format() {
    let app = demo();
    for format in ["patch", "stat", "review", "markdown"] {
        insta::assert_snapshot!(format, app.run(&format!("diff demo@1.0.0 1.1.0 --format {format}")).ok());
    }
    let json = app.run("diff demo@1.0.0 1.1.0 --format json").json();
    assert_eq!(json["totals"], serde_json::json!({"files": 6, "additions": 4, "deletions": 5}));
    assert_eq!(
        (&json["files"][4]["old_path"], &json["files"][4]["fold"]["reason"]),
        (&"old/b.js".into(), &"moved".into())
    );
}

#[test]
fn reads_every_way_to_name_the_sides() {
    let app = demo();
    app.registry.publish("@Scope/Other", "2.0.0", &[]);
    app.write("project/a.tgz", npm_package("demo", "0.1.0", &[("a.js", "a")]));
    app.write("project/folder/package.json", r#"{"name": "demo", "version": "9.0.0"}"#);
    for (sides, expected) in [
        ("demo@1.1.0", "demo 1.0.0 → 1.1.0"),
        ("demo", "demo 1.0.0 → 1.1.0"),
        ("demo 1.1.0", "demo 1.0.0 → 1.1.0"),
        ("demo@1.0.0", "demo none → 1.0.0"),
        ("demo@prev 1.1.0-rc.1", "demo 1.0.0 → 1.1.0-rc.1"),
        ("demo@latest 1.0.0", "demo 1.1.0 → 1.0.0"),
        ("pkg:npm/demo@1.0.0 pkg:npm/%40Scope/Other@2.0.0", "demo 1.0.0 → @Scope/Other 2.0.0"),
        ("a.tgz demo@1.0.0", "demo 0.1.0 → 1.0.0"),
        ("./a.tgz ./folder", "demo 0.1.0 → 9.0.0"),
    ] {
        assert_eq!(app.run(&format!("diff {sides} --format review")).ok().lines().next(), Some(expected));
    }
    app.run("diff ./missing.tgz demo@1.0.0").fails_with("missing.tgz cannot be read");
}

#[test]
fn narrows_by_path_context_and_whitespace() {
    let app = demo();
    let headers = |options: &str| {
        let patch = app.run(&format!("diff demo@1.0.0 1.1.0 {options}")).ok();
        patch.lines().filter(|it| it.starts_with(['@', 'd'])).collect::<Vec<_>>().join("|")
    };
    assert_eq!(headers("-U0 -- lib/"), "diff --git a/lib/a.js b/lib/a.js|@@ -2,2 +2,2 @@ function a() {");
    assert_eq!(headers("-- old"), "diff --git a/old/b.js b/new/b.js");
    assert_eq!(headers("-- bl*.js"), "diff --git a/blank.js b/blank.js|@@ -1 +1 @@");
    assert_eq!(headers("-w -- blank.js"), "");
}

#[test]
fn a_terminal_gets_a_paged_review_and_no_control_characters() {
    let mut app = App::new();
    app.write(
        "project/a.tgz",
        npm_package("demo", "1.0.0", &[("a\x1b[2J.js", "x('\x1b]0;title\x07\u{9b}\u{202e}');\n")]),
    );
    app.set("PAGER", "sed s/^/paged:/");
    for format in ["", "--format patch", "--format stat", "--format json"] {
        let spawn =
            format!("import pty; pty.spawn('{} diff ./a.tgz {format}'.split())", env!("CARGO_BIN_EXE_shipdiff"));
        let screen = String::from_utf8(app.program("python3").args(["-c", &spawn]).output().unwrap().stdout).unwrap();
        assert!(screen.starts_with("paged:") && screen.contains("2J.js"), "{screen}");
        assert!(!["\x1b[2J", "\x1b]", "\x07", "\u{9b}", "\u{202e}"].iter().any(|it| screen.contains(it)), "{screen}");
        assert_eq!(screen.contains("\x1b[1mOutcome"), format.is_empty());
    }
    assert!(app.run("diff ./a.tgz").ok().contains("\x1b]0;title\x07"), "a piped patch keeps the bytes");
}

#[test]
fn warns_of_what_git_refuses_and_names_each_limit() {
    let app = App::new();
    app.write("project/a.tgz", Tar::new().file("package/.git/config", "x").file("package/b", [0; 4000]).gzip());
    let run = app.run("diff ./a.tgz");
    assert!(run.stdout.contains("b/.git/config") && run.stderr.contains("git will refuse"), "{run:?}");
    for (flag, variable) in [("packed 10", "PACKED"), ("unpacked 2KiB", "UNPACKED"), ("files 1", "FILES")] {
        app.run(&format!("diff ./a.tgz --max-{flag}")).fails_with(&format!("SHIPDIFF_MAX_{variable}"));
    }
}

#[test]
fn shortens_long_lines_without_dropping_a_change() {
    let app = App::new();
    let text = |word: &str, digit: &str| {
        format!("{0}{word} {0}\"{1}\" after-{word} {0}\n", "same ".repeat(100), digit.repeat(2000))
    };
    app.registry.publish("demo", "1.0.0", &[("a.txt", &text("old", "0"))]);
    app.registry.publish("demo", "1.0.1", &[("a.txt", &text("new", "1"))]);
    let review = app.run("diff demo@1.0.1 --format review").ok();
    let line = review.lines().find(|it| it.starts_with("+same")).unwrap();
    assert!(
        line.len() < 600 && ["same new same", "after-new", "2000 characters"].iter().all(|it| line.contains(it)),
        "{line}"
    );
}
