use std::{
    io::{Read, Write},
    net::TcpStream,
    time::Duration,
};

use shipdiff_fixtures::gzip;

use crate::support::{App, Reply, Server, eventually, noise};

fn send(server: &Server, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&server.url["http://".len()..]).unwrap();
    // This only keeps a failure from hanging.
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

fn until_closed(stream: TcpStream) -> String {
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn each_client_has_its_own_rate_and_only_a_trusted_proxy_may_name_one() {
    let app = App::new();
    let statuses = |server: &Server, clients: [&str; 4]| {
        clients.map(|it| server.request("/").header("x-forwarded-for", it).send().unwrap().status().as_u16())
    };
    let direct = app.serve(&["--rate-limit", "2"]);
    assert_eq!(statuses(&direct, ["192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"]), [200, 200, 429, 429]);
    assert!(direct.get("/").headers().contains_key("retry-after"));
    direct.text("/healthz", 200);

    let proxied = app.serve(&["--rate-limit", "2", "--trusted-proxies", "127.0.0.1,198.51.100.0/24"]);
    let forged = ["192.0.2.1", "192.0.2.8, 192.0.2.1", "192.0.2.9, 192.0.2.1, 198.51.100.7", "192.0.2.2"];
    assert_eq!(statuses(&proxied, forged), [200, 200, 429, 200]);
    assert_eq!(
        statuses(&proxied, ["2001:db8::1", "2001:db8::2", "2001:db8::3", "2001:db8:1::1"]),
        [200, 200, 429, 200]
    );
}

#[test]
fn a_large_body_is_refused_whether_or_not_its_size_is_stated() {
    let app = App::new();
    let server = app.serve(&[]);
    let stated = "POST /api/v1/lockfiles HTTP/1.1\r\nhost: localhost\r\ncontent-length: 33554433\r\n\r\n";
    assert!(until_closed(send(&server, stated)).starts_with("HTTP/1.1 413"));
    let streamed = reqwest::blocking::Body::new(std::io::repeat(b' ').take((32 << 20) + 1));
    let response = server.client.post(format!("{}/api/v1/lockfiles", server.url)).body(streamed).send().unwrap();
    assert!(response.status() == 413 && response.text().unwrap().contains("32 MiB"));
}

#[test]
fn a_slow_client_is_cut_off_and_frees_what_it_held() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[("a.txt", &noise(1, 12_000).repeat(1000))]);
    let server = app.serve(&["--client-timeout", "1"]);
    let head = send(&server, "GET / HTTP/1.1\r\nhost: loc");
    let body = send(&server, "POST /api/v1/lockfiles HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n{");
    let mut reader = send(&server, "GET /api/v1/npm/demo/-/1.0.0/raw?path=a.txt HTTP/1.1\r\nhost: localhost\r\n\r\n");
    assert_eq!(until_closed(head), "");
    assert!(until_closed(body).starts_with("HTTP/1.1 408"));

    reader.read_exact(&mut [0]).unwrap();
    // A new connection each time, since the service closes an idle one too.
    let metrics = || until_closed(send(&server, "GET /metrics HTTP/1.0\r\nhost: localhost\r\n\r\n"));
    eventually(|| metrics().contains("memory_reserved_bytes{share=\"responses\"} 0\n"));
    assert!(until_closed(reader).len() < 12_000_000);
}

#[test]
fn a_full_queue_refuses_cold_work_and_serves_what_is_stored() {
    let app = App::new();
    (0..3).for_each(|patch| drop(app.registry.publish("demo", &format!("1.0.{patch}"), &[])));
    app.serve(&[]).json("/api/v1/npm/demo/none/1.0.0");
    app.registry.reply("/demo/-/demo-1.0.1.tgz", [Reply::Stall]);
    let server = app.serve(&["--max-queue", "1", "--timeout", "600"]);
    let _waiting = send(&server, "GET /api/v1/npm/demo/none/1.0.1 HTTP/1.1\r\nhost: localhost\r\n\r\n");
    eventually(|| server.metric("queued_comparisons") == 1.0);
    for cold in ["/api/v1/npm/demo/none/1.0.2", "/npm/demo/-/1.0.2", "/api/v1/npm/demo/none/1.0.0/patch"] {
        assert!(server.text(cold, 503).contains("busy") && server.get(cold).headers().contains_key("retry-after"));
    }
    server.text("/npm/demo/none/1.0.0", 200);
}

#[test]
fn comparisons_take_turns_at_a_small_budget_and_one_past_it_is_refused() {
    let app = App::new();
    // It unpacks to far more than is first set aside for it.
    let large = noise(1, 12_000).repeat(800);
    (0..4).for_each(|patch| drop(app.registry.publish("demo", &format!("1.0.{patch}"), &[("a.txt", &large)])));
    let server = app.serve(&["--memory-budget", "50MB"]);
    let compare = |patch| server.json(&format!("/api/v1/npm/demo/1.0.0/1.0.{patch}"));
    let answers =
        std::thread::scope(|scope| [1, 2, 3].map(|it| scope.spawn(move || compare(it))).map(|it| it.join().unwrap()));
    assert!(answers.iter().all(|it| it["totals"]["files"] == 1));
    eventually(|| server.metric(r#"memory_reserved_bytes{share="comparisons"}"#) == 0.0);

    // It is small, and its syntax tree is not.
    app.registry.publish("demo", "2.0.0", &[("a.js", &"f(a, [b]);\n".repeat(700_000))]);
    assert!(server.text("/api/v1/npm/demo/none/2.0.0", 422).contains("SHIPDIFF_MEMORY_BUDGET"));
    assert_eq!(compare(1), answers[0]);
}

#[test]
fn a_listing_past_its_limit_is_refused_however_well_it_compresses() {
    let (mut app, listing) = (App::new(), format!(r#"{{"versions": {{}}{}}}"#, " ".repeat(2 << 20)));
    app.set("SHIPDIFF_MAX_METADATA", "1MiB");
    let gzipped = Reply::Body("application/json\r\ncontent-encoding: gzip", gzip(listing.as_bytes()));
    for reply in [Reply::Body("application/json", listing.into()), gzipped] {
        app.registry.reply("/demo", [reply]);
        assert!(app.serve(&[]).text("/api/v1/npm/demo", 502).contains("SHIPDIFF_MAX_METADATA"));
    }
}
