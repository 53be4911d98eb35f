use shipdiff_fixtures::{Tar, npm_package};

use crate::support::{App, Registry, Reply};

const TARBALL: &str = "/demo/-/demo-1.0.0.tgz";

fn status(status: u16, headers: &str) -> Reply {
    Reply::Status(status, headers.into())
}

#[test]
fn each_failure_is_named_and_nothing_wrong_is_kept() {
    let mut app = App::new();
    app.set("SHIPDIFF_TIMEOUT", "2");
    let good = npm_package("demo", "1.0.0", &[("a.js", "a")]);
    let publish =
        |tarball: &[u8]| app.registry.publish_tarball("demo", "1.0.0", serde_json::json!({}), tarball.to_vec());
    let server = app.serve(&[]);
    let fails = |cause: &str, http: u16| {
        app.run("diff demo@latest").fails_with(cause);
        assert!(server.text("/api/v1/npm/demo/none/latest", http).contains(cause), "{cause}");
    };
    fails("has no package demo", 404);
    publish(&good[..good.len() / 2]);
    fails("cut off", 422);
    publish(&Tar::new().custom(b'0', "package/bomb", "", |it| it.set_size(4 << 30)).gzip());
    fails("SHIPDIFF_MAX_UNPACKED", 422);
    publish(&good);
    for (reply, cause, http) in [
        (
            Reply::Body("application/gzip", npm_package("demo", "1.0.0", &[("a.js", "tampered")])),
            "integrity check",
            502,
        ),
        (Reply::CutOff(good[..20].to_vec()), "cut off", 502),
        (status(401, ""), "needs credentials", 502),
        (status(429, "retry-after: 120"), "try again in 120 s", 503),
        (Reply::Stall, "stalled", 502),
    ] {
        app.registry.reply(TARBALL, [reply]);
        fails(cause, http);
    }
    publish(&good);
    assert!(server.text("/api/v1/npm/demo/none/latest/patch", 200).contains("+a\n"));
    app.run("diff demo@1.0.1").fails_with("the nearest are 1.0.0");
    app.registry.reply("/demo", [Reply::Body("text/html", "<html>".into())]);
    fails("cannot be read", 502);
}

#[test]
fn retries_a_registry_that_stumbles() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[]);
    let good = Reply::Body("application/gzip", npm_package("demo", "1.0.0", &[] as &[(&str, &str)]));
    app.registry.reply(TARBALL, [status(503, ""), status(429, "retry-after: 1"), good]);
    app.run("diff demo@1.0.0").ok();
    assert_eq!(app.registry.requests(TARBALL).len(), 3);
}

#[test]
fn a_reply_cannot_steer_a_request_or_a_token_elsewhere() {
    let (mut app, elsewhere) = (App::new(), Registry::start());
    app.write(".npmrc", format!("{}/:_authToken=secret", &app.registry.url[5..]));
    app.registry.publish("demo", "1.0.0", &[]);
    elsewhere.publish("demo", "1.0.0", &[]);
    let port = elsewhere.url.rsplit(':').next().unwrap();
    for origin in [elsewhere.url.clone(), format!("https://127.0.0.1:{port}"), format!("https://localhost:{port}")] {
        app.registry.reply(TARBALL, [status(302, &format!("location: {origin}{TARBALL}"))]);
        app.run("diff demo@1.0.0").fails_with("refused to contact");
    }
    app.registry
        .edit("/demo", |it| it["versions"]["1.0.0"]["dist"]["tarball"] = format!("{}{TARBALL}", elsewhere.url).into());
    app.run("diff demo@1.0.0").fails_with("SHIPDIFF_ALLOW_ORIGINS");
    assert!(elsewhere.requests("").is_empty());

    app.set("SHIPDIFF_ALLOW_ORIGINS", &elsewhere.url);
    app.run("diff demo@1.0.0").ok();
    assert!(app.registry.requests("/demo ")[0].contains("authorization: Bearer secret"));
    assert!(!elsewhere.requests(TARBALL)[0].contains("secret"));
}

#[test]
fn reads_scopes_passwords_and_proxies_from_npmrc() {
    let (mut app, scoped) = (App::new(), Registry::start());
    scoped.publish("@s/n", "1.0.0", &[]);
    app.set("PASSWORD", "cHc=");
    app.write(".npmrc", format!("@s:registry={}/wrong", scoped.url));
    app.write("project/package.json", "{}");
    app.write(
        "project/.npmrc",
        format!(
            "@s:registry = {}\r\n{1}/:username=me\r\n{1}/:_password=\"${{PASSWORD}}\"\r\n",
            scoped.url,
            &scoped.url[5..]
        ),
    );
    app.run("diff @s/n@1.0.0").ok();
    assert!(scoped.requests("").iter().all(|it| it.contains("authorization: Basic bWU6cHc=")));

    let proxy = Registry::start();
    app.set("npm_config_proxy", &proxy.url);
    app.run("diff demo").fails_with("has no package demo");
    assert_eq!(proxy.requests(&format!("GET {}/demo", app.registry.url)).len(), 1);
    app.set("NPM_CONFIG_NOPROXY", "127.0.0.1");
    app.run("diff demo").fails_with("has no package demo");
    assert_eq!((proxy.requests("").len(), app.registry.requests("").len()), (1, 1));
}

#[test]
fn errors_hold_no_password() {
    let mut app = App::new();
    app.set("SHIPDIFF_NPM_REGISTRY", &app.registry.url.replace("//", "//me:hunter2@"));
    app.registry.reply("/demo", [status(403, "")]);
    for run in [app.run("diff demo"), app.run("diff other"), app.run("diff demo --pypi-index me:hunter2@host")] {
        assert!(run.status == 2 && !run.stderr.contains("hunter2"), "{run:?}");
    }
}
