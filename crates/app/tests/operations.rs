use std::net::TcpStream;

use serde_json::Value;

use crate::support::{App, Reply, eventually};

#[test]
fn a_request_and_the_work_it_starts_are_logged_under_one_id_and_counted() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[]);
    let server = app.serve(&[]);
    let id = |given: &str| {
        let response = server.request("/api/v1/npm/demo/none/1.0.0").header("x-request-id", given).send().unwrap();
        response.headers()["x-request-id"].to_str().unwrap().to_owned()
    };
    assert_eq!(id("from-a-proxy"), "from-a-proxy");
    let made_up = id("not \"plain\"");
    eventually(|| server.log().contains(&made_up) && server.log().ends_with('\n'));
    let lines: Vec<Value> = server.log().lines().filter_map(|it| serde_json::from_str(it).ok()).collect();
    let line = |message: &str| lines.iter().find(|it| it["message"] == message).unwrap();
    assert_eq!(line("computing")["span"]["request_id"], "from-a-proxy");
    let answered = ["request_id", "client", "path", "status"].map(|key| line("answered")[key].to_string()).join(" ");
    assert_eq!(answered, r#""from-a-proxy" "127.0.0.1" "/api/v1/npm/demo/none/1.0.0" 200"#);

    assert_eq!(server.metric(r#"http_requests_total{route="/api/{*resource}",status="200"}"#), 2.0);
    assert_eq!(server.metric("downloads_total"), 1.0);
    assert!(!server.text("/metrics", 200).contains("demo"));
}

#[test]
fn stopping_refuses_new_connections_and_finishes_the_requests_in_flight() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[]);
    let tarball = shipdiff_fixtures::npm_package("demo", "1.0.0", &[] as &[(&str, &str)]);
    let later = [Reply::Late(Reply::Body("application/gzip", tarball).into())];
    app.registry.reply("/demo/-/demo-1.0.0.tgz", later);
    let mut server = app.serve(&[]);
    let ready = format!("ready --listen {}", &server.url["http://".len()..]);
    app.run(&ready).ok();
    std::thread::scope(|scope| {
        scope.spawn(|| server.json("/api/v1/npm/demo/none/1.0.0"));
        eventually(|| !app.registry.requests(".tgz").is_empty());
        server.signal("TERM");
        eventually(|| TcpStream::connect(&server.url["http://".len()..]).is_err());
        app.registry.release();
    });
    assert!(server.child.wait().unwrap().success());
    app.run(&ready).fails_with("is not ready");
}

#[test]
fn an_empty_variable_counts_as_unset() {
    let mut app = App::new();
    ["SHIPDIFF_PUBLIC", "SHIPDIFF_PUBLIC_URL", "SHIPDIFF_RATE_LIMIT", "SHIPDIFF_MAX_CACHE"]
        .iter()
        .for_each(|it| app.set(it, ""));
    app.serve(&[]).text("/readyz", 200);
}

#[test]
fn bash_completes_commands_and_flags() {
    let app = App::new();
    app.write("project/script", app.run("completions bash").ok());
    let complete = r#". ./script; COMP_WORDS=(shipdiff diff --form); COMP_CWORD=2; _shipdiff shipdiff --form diff; echo "${COMPREPLY[@]}""#;
    assert_eq!(app.program("bash").args(["-c", complete]).output().unwrap().stdout, b"--format\n");
}
