//! What `--depth code` prints once, names in a line, or folds as moved.

use crate::support::App;

type Files<'a> = &'a [(&'a str, &'a str)];

fn review(old: Files, new: Files) -> String {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", old);
    app.registry.publish("demo", "2.0.0", new);
    app.run("diff demo@1.0.0 2.0.0 --depth code").ok()
}

fn steps(name: &str, count: usize) -> String {
    (0..count).map(|n| format!("{name}(\"with a long enough argument\", {n});\n")).collect()
}

#[test]
fn a_moved_check_is_printed_in_its_new_place_and_named_in_its_old() {
    let (check, grant) = (steps("check", 4), steps("grant", 9));
    let text = review(&[("a.js", &format!("{check}{grant}"))], &[("a.js", &format!("{grant}{check}"))]);
    assert!(text.contains("# 4 removed lines are the same as +10 to +13 of this file"), "{text}");
    assert_eq!((text.matches("+check(").count(), text.matches("-check(").count()), (4, 0), "{text}");
}

#[test]
fn added_lines_stand_once_unless_the_other_place_is_no_such_code() {
    let block = steps("grant", 4);
    let padded = format!("{}{block}", steps("other", 40));
    for (path, other, is_shared) in [
        ("a.js", format!("own();\n{block}"), true),
        ("a.js", format!("own(`\n{block}`);\n"), false),
        ("a.py", format!("own()\n{block}"), false),
        ("test/a.js", format!("own();\n{block}"), false),
    ] {
        let text = review(&[], &[(path, &other), ("b.js", &padded)]);
        let own = text.split("=== b.js").nth(1).unwrap();
        assert_eq!(own.contains("# 4 added lines are the same as +2 to +5 of a.js"), is_shared, "{text}");
        assert_eq!(own.contains("+grant("), !is_shared, "{text}");
    }
}

#[test]
fn minified_builds_share_lines_only_under_one_renaming() {
    let build = |[a, b]: [&str; 2], used: &str, own: &str| {
        let calls: String = (0..4).map(|n| format!("grantWithALongEnoughName{n}({used},\"argument\");")).collect();
        format!("export function f({a},{b}){{open({a});shut({b});{own}();{calls}}}")
    };
    let first = build(["e", "t"], "e", "one");
    for (used, printed) in [("n", 4), ("r", 8)] {
        let text = review(&[], &[("a.min.js", &first), ("b.min.js", &build(["n", "r"], used, "two"))]);
        assert_eq!(text.matches("grantWith").count(), printed, "{text}");
    }
}

#[test]
fn imports_in_another_order_are_named_and_keep_their_file_open() {
    let line =
        |n: usize| format!("export {{ default as Icon{n}, default as AnotherNameOfIcon{n} }} from './icon{n}.js';\n");
    let [old, new] = [[0, 1, 2, 3, 4, 5, 6], [3, 4, 5, 6, 0, 1, 2]].map(|order| order.map(line).concat());
    let text = review(&[("a.mjs", &old)], &[("a.mjs", &new)]);
    assert!(text.contains("=== a.mjs") && text.contains("another order: `./icon0.js` from line 1 to 5, "), "{text}");
    assert!(!text.contains("+export"), "{text}");
}

#[test]
fn a_shared_hunk_names_the_other_code_and_context_can_be_asked_for() {
    let app = App::new();
    for n in [1, 2] {
        let code = format!("far();\nnear();\nrun({n});\n");
        app.registry.publish("demo", &format!("{n}.0.0"), &[("a.js", &code), ("b.js", &code), ("test/c.js", &code)]);
    }
    let text = app.run("diff demo@1.0.0 2.0.0 --depth code").ok();
    assert!(text.contains("# the change at +2 is also in b.js\n") && !text.contains("\n far();"), "{text}");
    assert!(app.run("diff demo@1.0.0 2.0.0 --depth code -U 3").ok().contains("\n far();"));
}
