use shipdiff_review::file::FileReview;

use crate::support::{map, review};

type Files<'a> = &'a [(&'a str, &'a str)];

/// Each changed file's fold, in the order of their paths.
#[track_caller]
fn check(old: Files, new: Files, expected: &str) {
    let fold = |it: &FileReview| it.fold.as_ref().map_or("open", |it| it.reason.as_str());
    assert_eq!(review(old, new).iter().map(fold).collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn moved() {
    check(&[("a.js", "a")], &[("b.js", "a")], "moved");
    check(&[("a.txt", "a")], &[("a.js", "a")], "open");
    check(&[("a.js", "a")], &[("b.js*", "a")], "open");
}

#[test]
fn version_only() {
    let bump = |path: &str, text: &str, expected| {
        check(&[(path, &text.replace('V', "1.2.3"))], &[(path, &text.replace('V', "1.2.4"))], expected)
    };
    bump("a.js", "/*! demo vV */\n// demo@V\nexports.version = 'V', old = '1.2.3';\n", "version-only");
    bump("package.json", "{\"version\": \"V\"}", "version-only");
    bump("package.json", "{\"dependencies\": {\"x\": \"V\"}}", "open");
    for text in
        ["get('https://example.com/V/a.js')", "run('npx other@V')", "needs('x>=V')", "ip = '10.V'", "ip = 'V.5'"]
    {
        bump("a.js", text, "open");
    }
    check(&[("a.js", "v = '1.2.3';")], &[("a.js", "  v = '1.2.4';")], "open");
    check(&[("a.js", "v = '1.2.4';")], &[("a.js", "v = '1.2.3';")], "open");
}

#[test]
fn references_only() {
    let with = |old: &str, new: &str, expected| {
        check(&[("a.js", old), ("c-0123abcd.js", "c")], &[("a.js", new), ("c-9876fedc.js", "c")], expected)
    };
    with(
        "import('./c-0123abcd.js'); h = {1: '0123abcd'};",
        "import('./c-9876fedc.js'); h = {1: '9876fedc'};",
        "references-only moved",
    );
    with("import('./c-0123abcd.js');", "import('./c-5555eeee.js');", "open moved");
    check(&[("a.js", "x = a.js"), ("z/a.txt", "c")], &[("a.js", "x = b.js"), ("z/b.txt", "c")], "open moved");
    let other = ("z/new.js", "other");
    check(
        &[("a.js", "require('./z/old.js')"), ("old.js", "c"), other],
        &[("a.js", "require('./z/new.js')"), ("new.js", "c"), other],
        "open moved",
    );
}

#[test]
fn formatting_only() {
    check(&[("a.py", "a\nb\n")], &[("a.py", "a\r\nb\r\n")], "formatting-only");
    check(&[("a.sh", "a \\\nb\n")], &[("a.sh", "a \\\r\nb\r\n")], "open");
    check(&[("a.sh", "#!/bin/sh\nb\n")], &[("a.sh", "#!/bin/sh\r\nb\n")], "open");
    check(
        &[("a.min.js", "!function(a,b){return a-\nb}()")],
        &[("a.min.js", "!function(b,a){return b-a;}()")],
        "formatting-only",
    );
}

#[test]
fn same_change() {
    let (old, new) = ("if (user) {\n  go();\n}\n", "if (!user) {\n  go();\n}\n");
    check(
        &[("a.js", old), ("dist/a.js", &old.replace("if", "  if"))],
        &[("a.js", new), ("dist/a.js", &new.replace("if", "  if"))],
        "open same-change",
    );
    check(&[("a.js", old), ("b.js", "if (admin) {")], &[("a.js", new), ("b.js", "if (!admin) {")], "open open");
    check(&[("a.md", old), ("b.js", old)], &[("a.md", new), ("b.js", new)], "same-change open");
    check(
        &[("a.js", "// if (user) {"), ("dist/b.js", old)],
        &[("a.js", "// if (!user) {"), ("dist/b.js", new)],
        "open open",
    );
    let python = "if a:\n  b(1)\n  c()\n";
    check(
        &[("a.py", python), ("b.py", python)],
        &[("a.py", "if a:\n  b(2)\n  c()\n"), ("b.py", "if a:\n  b(2)\nc()\n")],
        "open open",
    );

    let files = review(&[("a.js", old), ("b.js", old)], &[("a.js", new), ("b.js", new)]);
    assert_eq!(files[1].fold.as_ref().unwrap().of.as_deref(), Some("a.js"));
    assert_eq!(files[0].views[0].sections[0].marks[0].also_in, ["b.js"]);
}

#[test]
fn minified_builds_share_an_edit_only_under_one_renaming() {
    let build = |a: &str, b: &str, rest: &str| format!("!function({a},{b}){{start();{rest}end()}}()");
    let (a, b) = (build("a", "b", ""), build("x", "y", ""));
    let old = [("a.min.js", &*a), ("b.min.js", &b)];
    check(
        &old,
        &[("a.min.js", &build("a", "b", "f(a-b);")), ("b.min.js", &build("x", "y", "f(x-y);"))],
        "open same-change",
    );
    check(&old, &[("a.min.js", &build("a", "b", "f(a-b);")), ("b.min.js", &build("x", "y", "f(y-x);"))], "open open");
}

#[test]
fn a_wrapped_build_shares_the_edits_of_a_bare_one() {
    let bare = |n: u8| format!("!function(a){{f(a,{n})}}();");
    let both = |n| [("a.min.js", bare(n)), ("b.min.js", format!("wrap(function(){{{}}})", bare(n)))];
    assert_eq!(review(&both(1), &both(2)).iter().filter(|it| it.fold.is_some()).count(), 1);
}

#[test]
fn map_only() {
    let (old, moved, edited) =
        (map(&[("s.js", "f(1)")], "AAAA"), map(&[("s.js", "f(1)")], ";AAAA"), map(&[("s.js", "f(2)")], "AAAA"));
    check(&[("a.js.map", &old)], &[("a.js.map", &moved)], "map-only");
    check(&[("a.js.map", &old), ("s.js", "f(1)")], &[("a.js.map", &edited), ("s.js", "f(2)")], "map-only open");
    check(&[("a.js.map", &old)], &[("a.js.map", &edited)], "open");
    for field in ["{\"x\":1,", "{\"names\":[\"hidden\"],", "{\"sourceRoot\":\"x\","] {
        check(&[("a.js.map", &old)], &[("a.js.map", &moved.replacen('{', field, 1))], "open");
    }
}

#[test]
fn record_verified() {
    let record = |hash: &str| format!("m.py,sha256={hash},0\nd-1.dist-info/RECORD,,\n");
    let wheel = |hash, expected| {
        check(
            &[("m.py", ""), ("d-1.dist-info/RECORD", "")],
            &[("m.py", ""), ("d-1.dist-info/RECORD", &record(hash))],
            expected,
        )
    };
    wheel("47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU", "record-verified");
    wheel("47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFV", "open");
}
