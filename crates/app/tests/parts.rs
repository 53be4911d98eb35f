//! Reviews that are read in parts of a bounded size.

use crate::support::{App, noise};

/// Small hunks, a hunk and a line that are over any limit here, and text that imitates a review's own lines.
fn publish(app: &App) {
    for (version, word) in [("1.0.0", "before"), ("1.1.0", "after")] {
        let line =
            |n: usize| if n.is_multiple_of(10) { format!("{word}{n}(é, {n});\n") } else { format!("same({n});\n") };
        let small: String = (1..300).map(line).collect();
        let large: String = (0..150).map(|n| format!("{word}Large{n}({n});\n")).collect();
        let long = format!(
            "{}\n````\n ````\n=== fake (added)\nCut short.\n",
            noise(word.len() as u64, 3000).replace('\n', " é ")
        );
        app.registry.publish("demo", version, &[("lib/small.js", &small), ("large.js", &large), ("notes.txt", &long)]);
        app.write(
            &format!("project/{word}"),
            format!("lockfileVersion: '9.0'\npackages:\n  demo@{version}:\n    resolution: {{}}\n"),
        );
    }
}

/// Each part without its last line. `get` is given the last word of the part before.
fn follow(max_bytes: usize, get: impl Fn(Option<&str>) -> String) -> Vec<String> {
    let (mut parts, mut next) = (Vec::new(), None::<String>);
    loop {
        let part = get(next.as_deref());
        assert!(part.len() <= max_bytes && parts.len() < 100, "{part}");
        let Some((text, closing)) = part.rsplit_once("\nCut short") else {
            parts.push(part);
            return parts;
        };
        assert_eq!(closing.lines().count(), 1);
        next = closing.split_whitespace().last().map(|word| word.trim_matches('`').to_owned());
        parts.push(text.to_owned());
    }
}

fn joined(parts: &[String]) -> String {
    let mut text = String::new();
    for line in parts.iter().flat_map(|part| part.split_inclusive('\n')).filter(|line| !line.starts_with("# continued"))
    {
        if line.starts_with('…') {
            text.pop();
        }
        text += line.strip_prefix('…').unwrap_or(line);
    }
    text
}

#[test]
fn the_parts_of_a_review_add_up_to_it() {
    let app = App::new();
    publish(&app);
    let server = app.serve(&[]);
    let review = "/api/v1/npm/demo/1.0.0/1.1.0/review";
    let whole = server.text(review, 200);
    for max in [1000, 1333, 5000] {
        let parts = follow(max, |next| server.text(next.unwrap_or(&format!("{review}?max_bytes={max}")), 200));
        assert_eq!(joined(&parts), whole);
        for n in (10..300).step_by(10) {
            let hunk = format!(" same({});\n-before{n}(é, {n});\n+after{n}(é, {n});\n same({});\n", n - 1, n + 1);
            assert!(parts.iter().any(|part| part.contains(&hunk)), "{max}: {hunk}");
        }
    }
    assert_eq!(server.text(&format!("{review}?max_bytes={}", whole.len()), 200), whole);

    let first = format!("{review}?max_bytes=1500&format=markdown");
    let parts = follow(1500, |next| server.text(next.unwrap_or(&first), 200));
    let mut fenced = Vec::new();
    for part in parts.iter().filter(|part| part.contains("<details>")) {
        let (before, after) = part.split_once("diff\n").unwrap();
        let (inside, rest) = after.split_once(before.lines().last().unwrap()).unwrap();
        assert_eq!(rest, "\n\n</details>\n");
        fenced.push(inside.to_owned());
    }
    assert!(whole.replace("\n\n", "\n").ends_with(&joined(&fenced).replace("\n\n", "\n")));
    assert!(fenced.concat().contains("+after10(") && fenced.concat().contains("+afterLarge0("));

    let narrow = server.text(&format!("{review}?path=lib"), 200);
    assert!(narrow.contains("+after290(") && !narrow.contains("Large"));
    server.text(&format!("{review}?path=absent"), 404);
    for query in ["max_bytes=10", "cursor=5", "cursor=5-00000000", "cursor=99999999-00000000"] {
        server.text(&format!("{review}?{query}"), 400);
    }
}

#[test]
fn commands_say_how_to_go_on() {
    let app = App::new();
    publish(&app);
    for command in ["diff demo@1.0.0 1.1.0 --depth full", "lock before after --depth full"] {
        let whole = app.run(command).ok();
        let cursor = |next: Option<&str>| next.map(|cursor| format!(" --cursor {cursor}")).unwrap_or_default();
        let parts = follow(4000, |next| app.run(&format!("{command} --max-bytes 4000{}", cursor(next))).ok());
        assert!(parts.len() > 2);
        assert_eq!(joined(&parts), whole);
        let comment = app.run(&format!("{command} --max-bytes 1000 --format markdown")).ok();
        assert!(comment.len() <= 1000 && comment.lines().last().unwrap().contains("--cursor"), "{comment}");
    }
    app.run("diff demo@1.1.0 --format patch --max-bytes 4000").fails_with("never cut");
}

#[test]
fn a_path_that_neither_release_has_is_an_error_with_the_nearest() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[("lib/same.js", "a();\n"), ("lib/router.js", "b();\n"), ("old.js", "")]);
    app.registry.publish("demo", "1.0.1", &[("lib/same.js", "a();\n"), ("lib/router.js", "c();\n")]);
    let server = app.serve(&[]);
    let review = |path: &str, status| server.text(&format!("/api/v1/npm/demo/1.0.0/1.0.1/review?path={path}"), status);
    for (path, nearest) in [
        ("lib/ruoter.js", "lib/router.js"),
        ("same.js", "lib/same.js"),
        ("libs", "lib"),
        ("lib/rout*.ts", "lib/router.js"),
    ] {
        let expected = format!("the nearest path is {nearest}");
        app.run(&format!("diff demo -- lib {path}")).fails_with(&format!("{expected}\n"));
        assert!(review(path, 404).contains(&format!("{expected}\"")));
    }
    for unchanged in ["lib/same.js", "**/s*.js"] {
        assert_eq!(app.run(&format!("diff demo -- {unchanged}")).ok(), "");
        assert!(!review(unchanged, 200).contains("c();"));
    }
    assert!(app.run("diff demo -- old.js").ok().contains("old.js"));
}
