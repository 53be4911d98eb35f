use serde_json::{Value, json};

use crate::support::{App, Blobs};

const PAIR: &str = "/api/v1/npm/@s/n/1.0.0/1.0.1";

fn published() -> App {
    let app = App::new();
    let lines = |word: &str| (0..30).map(|n| format!("{word} {n}\n")).collect::<String>();
    app.registry.publish("@s/n", "1.0.0", &[("a.txt", &lines("old")), ("same.html", "<script>1</script>")]);
    app.registry.publish(
        "@s/n",
        "1.0.1",
        &[("a.txt", &lines("new")), ("same.html", "<script>1</script>"), ("b c+d.js", "b")],
    );
    app
}

fn pages(server: &crate::support::Server, first: &str) -> Vec<Value> {
    std::iter::successors(Some(server.json(first)), |page| page["next"].as_str().map(|next| server.json(next)))
        .collect()
}

#[test]
fn serves_each_route() {
    let app = published();
    let server = app.serve(&[]);
    let comparison = server.json(PAIR);
    assert_eq!(comparison, app.run("diff @s/n@1.0.0 1.0.1 --format json").json());
    for spelling in ["@s%2fn/prev/latest", "%40s%2Fn/1.0.0/tag:latest"] {
        assert_eq!(server.json(&format!("/api/v1/npm/{spelling}")), comparison);
    }
    assert_eq!(server.json("/api/v1/npm/@s/n")["versions"][1]["files"][0]["name"], "n-1.0.1.tgz");
    assert_eq!(server.text(&format!("{PAIR}/patch"), 200), app.run("diff @s/n@1.0.1 --binary").ok());
    assert_eq!(server.text(&format!("{PAIR}/review"), 200), app.run("diff @s/n@1.0.1 --format review").ok());
    let file = server.json(&format!("{PAIR}/file?path=b%20c%2Bd.js"));
    assert_eq!(file["sections"][0]["hunks"][0]["lines"], json!([{"op": "+", "text": "b", "no_newline": true}]));

    let raw = server.get("/api/v1/npm/@s/n/-/1.0.0/raw?path=same.html");
    assert_eq!(raw.headers()["content-type"], "application/octet-stream");
    assert!(raw.headers()["content-disposition"].to_str().unwrap().starts_with("attachment"));
    assert_eq!(raw.text().unwrap(), "<script>1</script>");
    for (path, status) in [
        ("/file", 400),
        ("/file?path=same.html", 404),
        ("/file?path=a.txt&view=pretty", 404),
        ("?limit=0", 400),
        ("?to_digest=", 400),
        ("/other", 404),
    ] {
        let response = server.get(&format!("{PAIR}{path}"));
        assert_eq!(
            (response.status().as_u16(), response.headers()["content-type"].to_str().unwrap()),
            (status, "application/problem+json")
        );
    }
}

#[test]
fn pages_files_and_hunks_without_losing_any() {
    let app = published();
    let server = app.serve(&[]);
    let files: Vec<_> = pages(&server, &format!("{PAIR}?limit=2"))
        .iter()
        .flat_map(|it| it["files"].as_array().unwrap().clone())
        .collect();
    assert_eq!(Value::from(files), server.json(PAIR)["files"]);

    let parts = pages(&server, &format!("{PAIR}/file?path=a.txt&limit=25"));
    let hunks: Vec<_> = parts.iter().map(|it| &it["sections"][0]["hunks"][0]).collect();
    let lines: Vec<_> = hunks.iter().flat_map(|it| it["lines"].as_array().unwrap().clone()).collect();
    assert_eq!(Value::from(lines), server.json(&format!("{PAIR}/file?path=a.txt"))["sections"][0]["hunks"][0]["lines"]);
    assert_eq!(["old_start", "old_lines", "new_start", "new_lines"].map(|key| hunks[1][key].clone()), [25, 6, 1, 19]);
}

#[test]
fn simultaneous_requests_share_their_work_and_it_outlives_the_registry() {
    let app = published();
    let server = app.serve(&[]);
    std::thread::scope(|scope| (0..16).for_each(|_| drop(scope.spawn(|| server.json(PAIR)))));
    let expected = server.json(PAIR);
    assert_eq!(app.registry.requests(".tgz").len(), 2);
    assert_eq!(server.metric("computation_duration_seconds_count"), 1.0);
    drop(server);

    app.registry.set_down(true);
    let server = app.serve(&[]);
    assert_eq!(server.json(PAIR), expected);
    server.text("/npm/@s/n/1.0.0/1.0.1", 200);
    server.text("/api/v1/npm/@s/n/prev/latest", 502);
    assert!(app.run("cache clean").ok().starts_with("Freed "));
    app.run("diff @s/n@1.0.0 1.0.1").fails_with("failed");
    assert!(Blobs::of(&app).list("archives").is_empty());
}

#[test]
fn a_digest_pins_an_archive_that_the_registry_has_replaced() {
    let app = published();
    let server = app.serve(&[]);
    let first = server.json("/api/v1/npm/@s/n/none/1.0.1");
    let pinned = format!("/api/v1/npm/@s/n/none/1.0.1?to_digest={}", first["to"]["digest"].as_str().unwrap());
    app.registry.publish("@s/n", "1.0.1", &[]);
    assert_eq!(server.json("/api/v1/npm/@s/n/none/latest")["totals"]["files"], 1);
    assert_eq!(server.json(&pinned), first);
    let cache_control = |path| server.get(path).headers()["cache-control"].to_str().unwrap().to_owned();
    assert!(cache_control(&pinned).contains("immutable") && cache_control(PAIR).contains("no-cache"));
    server.text(&pinned.replace("1.0.1", "1.0.0"), 404);
}

#[test]
fn only_those_allowed_can_read() {
    let app = published();
    app.run("serve --listen 0.0.0.0:0").fails_with("SHIPDIFF_READ_TOKEN");
    assert_eq!(app.serve(&[]).request(PAIR).header("host", "example.com").send().unwrap().status(), 403);

    let server = app.serve(&["--read-token", "sesame"]);
    let requests = [
        server.request(PAIR),
        server.request(PAIR).bearer_auth("sesam"),
        server.request(PAIR).bearer_auth("sesame"),
        server.request("/").basic_auth("", Some("sesame")),
    ];
    assert_eq!(requests.map(|it| it.send().unwrap().status().as_u16()), [401, 401, 200, 200]);
    server.text("/healthz", 200);
    server.text("/metrics", 401);
}

#[test]
fn a_public_service_uses_no_credentials_and_serves_nothing_from_other_registries() {
    let (app, private) = (App::new(), published());
    app.write(".npmrc", format!("@s:registry={}\n{}/:_authToken=secret", private.registry.url, &app.registry.url[5..]));
    let digest = app.run("diff @s/n@1.0.0 --format json").json()["to"]["digest"].as_str().unwrap().to_owned();
    let server = app.serve(&["--public"]);
    server.text(&format!("/api/v1/npm/@s/n/-/1.0.0/raw?path=a.txt&digest={digest}"), 404);
    assert!(!app.registry.requests("@s")[0].contains("secret"));
    assert_eq!(server.get(PAIR).headers()["access-control-allow-origin"], "*");
}

#[test]
fn a_public_service_serves_nothing_that_was_fetched_from_its_own_registry_with_credentials() {
    let app = published();
    let digest = app.run("diff @s/n@1.0.0 1.0.1 --format json").json()["to"]["digest"].as_str().unwrap().to_owned();
    // This is how a registry answers a stranger about a private package.
    app.registry.reply("/@s%2fn", [crate::support::status(404)]);
    let paths =
        [PAIR.into(), format!("/api/v1/npm/@s/n/-/1.0.1/raw?path=a.txt&digest={digest}"), "/npm/@s/n/-/1.0.1".into()];
    for (arguments, status) in [(&[][..], 200), (&["--public"], 404)] {
        let server = app.serve(arguments);
        paths.iter().for_each(|path| drop(server.text(path, status)));
    }
}

#[test]
fn the_box_takes_names_ranges_purls_and_pasted_pages() {
    let app = App::new();
    let server = app.serve(&[]);
    for (typed, page) in [
        ("@s/n", "/npm/@s/n"),
        ("demo@1.0.0..2.0.0", "/npm/demo/1.0.0/2.0.0"),
        ("pypi:Demo 1.0 2.0", "/pypi/demo/1.0/2.0"),
        ("pkg:pypi/demo@1.0", "/pypi/demo/prev/1.0"),
        ("https://example.com/package/@s/n/v/1.0.0?tab=code", "/npm/@s/n/prev/1.0.0"),
        ("example.com/project/Demo/", "/pypi/demo"),
    ] {
        let query: String = url::form_urlencoded::byte_serialize(typed.as_bytes()).collect();
        assert_eq!(server.get(&format!("/go?q={query}")).headers()["location"], page);
    }
}
