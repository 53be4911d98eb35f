use crate::support::App;

#[test]
fn fail_on_heeds_the_threshold_and_the_policy() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[("a.js", "eval(x)")]);
    app.registry.publish("demo", "1.0.1", &[("binding.gyp", "{}")]);
    let policy = |version: &str, reason: &str| {
        format!("[[accept]]\npackage = 'demo'\nversion = '{version}'\nrule = 'install-script'\nreason = '{reason}'\n")
    };
    app.write("project/right.toml", policy("1.0.1", "builds its addon"));
    app.write("project/other.toml", policy("1.0.2", "builds its addon"));
    app.write("project/bare.toml", policy("1.0.1", " "));
    for (arguments, status) in [
        ("1.0.0 --fail-on high", 0),
        ("1.0.0 --fail-on medium", 1),
        ("1.0.1", 0),
        ("1.0.1 --fail-on high --format json -- a.js", 1),
        ("1.0.1 --fail-on high --policy other.toml", 1),
        ("1.0.1 --fail-on high --policy right.toml", 0),
    ] {
        assert_eq!(app.run(&format!("diff demo@{arguments}")).status, status, "{arguments}");
    }
    let json = app.run("diff demo@1.0.1 --policy right.toml --format json").json();
    assert_eq!(
        (&json["outcome"], &json["findings"][0]["accepted"]),
        (&"no-findings".into(), &"builds its addon".into())
    );
    app.run("diff demo@1.0.1 --policy bare.toml").fails_with("gives no reason");
}

/// What is left of Markdown once its fenced blocks and code spans are taken out.
fn outside_code(markdown: &str) -> String {
    let (mut outside, mut fence) = (String::new(), None);
    for line in markdown.lines() {
        match fence {
            Some(length) => {
                fence = fence.filter(|_| line.trim().len() < length || !line.trim().bytes().all(|it| it == b'`'))
            }
            None if line.starts_with("```") => fence = Some(line.bytes().take_while(|it| *it == b'`').count()),
            None => {
                let mut open = None;
                for run in line.as_bytes().chunk_by(|a, b| (*a == b'`') == (*b == b'`')) {
                    match (run[0], open) {
                        (b'`', None) => open = Some(run.len()),
                        (b'`', Some(length)) if length == run.len() => open = None,
                        (_, None) => outside += &String::from_utf8_lossy(run),
                        _ => {}
                    }
                }
                assert_eq!(open, None, "{line}");
            }
        }
    }
    assert_eq!(fence, None);
    outside
}

#[test]
fn markdown_fits_a_comment_and_holds_package_text_in() {
    let app = App::new();
    let hostile = "`` @everyone\n```\n</details>[x](y)";
    let manifest = serde_json::json!({"scripts": {"install": hostile}, "dependencies": {hostile: "a/b"}}).to_string();
    let long: String = (0..20_000).map(|n| format!("line {n} @everyone\n")).collect();
    app.registry.publish("demo", "1.0.0", &[("a.md", "````\n@everyone\n")]);
    app.registry.publish(
        "demo",
        "1.0.1",
        &[("package.json", &manifest), ("a.md", "````\n@everyone!\n"), ("z.md", &long)],
    );
    let markdown = app.run("diff demo --format markdown --public-url https://example.com").ok();
    let outside = outside_code(&markdown);
    assert!(markdown.len() < 65_536 && markdown.contains("@everyone") && outside.contains("Cut short"));
    assert!(
        !outside.contains('@') && !outside.contains("[x]") && outside.matches("</details>").count() == 1,
        "{outside}"
    );
}

#[test]
fn the_api_describes_itself_revalidates_and_compresses() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[]);
    let server = app.serve(&[]);
    let mut document = server.json("/api/openapi.json");
    document["info"]["version"].take();
    insta::assert_snapshot!("openapi", serde_json::to_string_pretty(&document).unwrap());

    for path in ["/api/v1/npm/demo", "/api/v1/npm/demo/none/1.0.0", "/api/v1/npm/demo/none/1.0.0/patch"] {
        let first = server
            .request(path)
            .header("accept-encoding", "gzip")
            .header("origin", "https://example.com")
            .send()
            .unwrap();
        assert_eq!(first.headers()["content-encoding"], "gzip");
        assert!(!first.headers().contains_key("access-control-allow-origin"));
        assert_eq!(
            server.request(path).header("if-none-match", &first.headers()["etag"]).send().unwrap().status(),
            304
        );
        assert_eq!(server.request(path).header("if-none-match", "\"other\"").send().unwrap().status(), 200);
    }
}
