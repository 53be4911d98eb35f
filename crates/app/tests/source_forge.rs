//! Forges on loopback, which stand in for `git.example.com`.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use shipdiff_fixtures::Tar;

use crate::{
    source_clone::{CODE, PLANTED},
    support::{App, Registry, Reply, findings, noise, status},
};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const HEAD: &str = "1111111111111111111111111111111111111111";
const TOKEN: &str = "very-secret";
const REFS: &str = "/o/r.git/info/refs?service=git-upload-pack";

fn manifest(name: &str, repository: &str) -> String {
    json!({"name": name, "version": "1.0.0", "repository": {"url": repository}}).to_string()
}

/// With a default branch at `HEAD`, and a tag for 1.0.0 at `COMMIT`.
fn refs() -> Reply {
    let packet = |line: String| format!("{:04x}{line}\n", line.len() + 5);
    let tag = packet(format!("{HEAD} HEAD\0agent=git")) + &packet(format!("{} refs/tags/v1.0.0", "f".repeat(40)));
    let body =
        format!("001e# service=git-upload-pack\n0000{tag}{}0000", packet(format!("{COMMIT} refs/tags/v1.0.0^{{}}")));
    Reply::Body("application/x-git-upload-pack-advertisement", body.into())
}

fn archive(code: &str) -> Reply {
    let tar = Tar::new().pax(b'g', &[("comment", COMMIT)]).file("r-1/package.json", manifest("demo", ""));
    Reply::Body("application/x-gzip", tar.file("r-1/index.js", code).file("r-1/demo/a.py", "a = 1\n").gzip())
}

fn github_archive() -> String {
    format!("/api/v3/repos/o/r/tarball/{COMMIT}")
}

fn publish(app: &App, name: &str, path: &str) {
    let manifest = manifest(name, &format!("git+https://git.example.com/{path}.git"));
    app.registry.publish(name, "1.0.0", &[("package.json", &manifest), ("index.js", PLANTED)]);
}

/// A repository of an owner that is not listed. Only the API has its archive, and that is asked only with a token.
fn add_unlisted_repository(forge: &Registry) {
    forge.reply("/other/r.git/info/refs?service=git-upload-pack", [refs()]);
    forge.reply(&format!("/api/v3/repos/other/r/tarball/{COMMIT}"), [archive("classified();\n")]);
}

fn requests_with_token(forge: &Registry) -> usize {
    forge.requests("").iter().filter(|request| request.contains("authorization")).count()
}

fn with_forge(kind: &str) -> (App, Registry) {
    let (mut app, forge) = (App::new(), Registry::start());
    app.set("SHIPDIFF_FORGE", &format!("{kind}=https://git.example.com;via={};token=FORGE_TOKEN;owner=O", forge.url));
    app.set("FORGE_TOKEN", TOKEN);
    publish(&app, "demo", "o/r");
    forge.reply(REFS, [refs()]);
    forge.reply(&github_archive(), [archive(CODE)]);
    (app, forge)
}

#[track_caller]
fn assert_planted(app: &App, arguments: &str) {
    let json = app.run(&format!("{arguments} --format json")).json();
    assert!(findings(&json).contains(&"high not-in-source index.js:2".to_owned()), "{json}");
    assert_eq!(json["source"]["origin"]["commit"], COMMIT);
    assert!(!json.to_string().contains(TOKEN));
}

#[test]
fn github_is_asked_only_on_request() {
    let (mut app, forge) = with_forge("github");
    app.run("diff demo@1.0.0 --format json").ok();
    assert!(forge.requests("").is_empty());
    assert_planted(&app, "diff demo@1.0.0 --source");
    let [refs, archive] = &forge.requests("")[..] else { panic!("{:?}", forge.requests("")) };
    assert!(refs.contains(&BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"))));
    assert!(archive.contains(&format!("Bearer {TOKEN}")));

    app.set("FORGE_TOKEN", "");
    forge.reply(&format!("/o/r/archive/{COMMIT}.tar.gz"), [self::archive(CODE)]);
    assert_planted(&app, "source demo@1.0.0 --rev v1.0.0");
    assert!(!forge.requests("/archive/")[0].contains("authorization"));
    app.run("source demo@1.0.0 --rev v2").fails_with("lacks the revision v2");
    app.run("source demo@1.0.0 --repo https://example.org/o/r").fails_with("example.org, which is not a known forge");
}

#[test]
fn gitlab_has_subgroups_and_python_has_project_urls() {
    let (app, forge) = with_forge("gitlab");
    forge.reply("/g/s/r.git/info/refs?service=git-upload-pack", [refs()]);
    forge.reply(&format!("/api/v4/projects/g%2Fs%2Fr/repository/archive.tar.gz?sha={COMMIT}"), [archive(CODE)]);
    publish(&app, "demo", "g/s/r");
    assert_planted(&app, "source demo@1.0.0");

    let metadata = "Name: demo\nVersion: 1.0\nProject-URL: Code of Conduct, https://git.example.com/o/r\n\
        Project-URL: Source Code, https://git.example.com/g/s/r/-/tree/main\n";
    let sdist = Tar::new().file("demo-1.0/PKG-INFO", metadata).file("demo-1.0/demo/a.py", "a = 1\n").gzip();
    app.registry.upload("demo", "demo-1.0.tar.gz", sdist);
    let json = app.run("source pypi:demo@1.0 --format json").json();
    assert_eq!(json["source"]["origin"]["repository"], "https://git.example.com/g/s/r");
    assert_eq!(json["source"]["counts"]["same"], 1);
}

#[test]
fn a_token_does_not_follow_a_redirect() {
    let ((app, forge), elsewhere) = (with_forge("github"), Registry::start());
    forge.reply(&github_archive(), [Reply::Status(302, format!("location: {}/a?key={TOKEN}", elsewhere.url))]);
    let refused = app.run("source demo@1.0.0");
    refused.fails_with("refused to contact");
    assert!(elsewhere.requests("").is_empty() && !refused.stderr.contains(TOKEN));

    elsewhere.reply("/a", [archive(CODE)]);
    forge.reply(&github_archive(), [Reply::Status(302, format!("location: {}/a", elsewhere.url))]);
    assert_planted(&app, &format!("source demo@1.0.0 --allow-origins {}", elsewhere.url));
    assert!(
        elsewhere.requests("").iter().chain(&app.registry.requests("")).all(|sent| !sent.contains("authorization"))
    );
}

#[test]
fn the_token_reads_an_unlisted_owner_only_for_a_private_package() {
    let ((app, forge), private) = (with_forge("github"), Registry::start());
    add_unlisted_repository(&forge);
    // Credentials do not make the default registry a private one: it may be a mirror.
    let host = app.registry.url.trim_start_matches("http:");
    app.write(".npmrc", format!("@corp:registry={0}\n@jsr:registry={0}\n{host}/:_authToken=a\n", private.url));
    publish(&app, "demo", "other/r");
    for name in ["@corp/lib", "@jsr/lib"] {
        private.publish(
            name,
            "1.0.0",
            &[("package.json", &manifest(name, "https://git.example.com/other/r")), ("index.js", "")],
        );
    }
    app.run("source demo@1.0.0").fails_with("cannot be compared with its source");
    app.run("source @jsr/lib@1.0.0").fails_with("cannot be compared with its source");
    app.run("source demo@1.0.0 --repo https://git.example.com/o2/r").fails_with("lists with `;owner=`");
    assert_eq!(requests_with_token(&forge), 0);

    // What the token read for one package is in the service's caches when the other asks.
    let server = app.serve(&[]);
    assert!(server.text("/api/v1/npm/@corp/lib/1.0.0@source/1.0.0/patch", 200).contains("classified"));
    let sent = requests_with_token(&forge);
    server.text("/api/v1/npm/demo/1.0.0@source/1.0.0/patch", 404);
    assert_eq!(requests_with_token(&forge), sent);
}

#[test]
fn a_python_package_is_private_only_if_the_default_index_lacks_its_name() {
    let ((mut app, forge), extra) = (with_forge("github"), Registry::start());
    add_unlisted_repository(&forge);
    let default_index = format!("{}/simple/", app.registry.url);
    app.write("data/pip-default-index", default_index);
    app.set("SHIPDIFF_PYPI_INDEX", "");
    app.set("PIP_EXTRA_INDEX_URL", &format!("{}/simple", extra.url));
    let metadata = "Name: demo\nVersion: 1.0\nProject-URL: Source, https://git.example.com/other/r\n";
    let sdist = Tar::new().file("demo-1.0/PKG-INFO", metadata).gzip();
    extra.upload("demo", "demo-1.0.tar.gz", sdist.clone());
    app.run("source pypi:demo@1.0").ok();
    app.registry.upload("demo", "demo-1.0.tar.gz", sdist);
    app.run("source pypi:demo@1.0").fails_with("cannot be compared with its source");
}

#[test]
fn a_listed_owners_token_does_not_follow_a_repository_to_another_owner() {
    let (app, forge) = with_forge("github");
    add_unlisted_repository(&forge);
    for path in [REFS.to_owned(), github_archive()] {
        forge.reply(&path, [Reply::Status(301, format!("location: {}", path.replace("/o/", "/other/")))]);
    }
    app.run("source demo@1.0.0");
    let followed = forge.requests("/other/");
    assert!(followed.len() == 2 && followed.iter().all(|request| !request.contains("authorization")), "{followed:?}");
}

#[test]
fn a_claimed_commit_counts_only_if_it_is_the_repositorys_own() {
    let claimed = "2".repeat(40);
    let gitlab = "/api/v4/projects/o%2Fr/repository";
    let gitlab_archive = |commit: &str| format!("{gitlab}/archive.tar.gz?sha={commit}");
    for (kind, question, own, foreign) in [
        (
            "github",
            format!("/api/v3/repos/o/r/compare/{HEAD}...{claimed}"),
            json!({"status": "behind"}),
            json!({"status": "ahead"}),
        ),
        ("gitlab", format!("{gitlab}/commits/{claimed}/refs"), json!([{"name": "main"}]), json!([])),
    ] {
        let (app, forge) = with_forge(kind);
        app.registry.edit("/demo", |page| page["versions"]["1.0.0"]["gitHead"] = claimed.as_str().into());
        forge.reply(&gitlab_archive(COMMIT), [archive(CODE)]);
        for path in [gitlab_archive(&claimed), github_archive().replace(COMMIT, &claimed)] {
            forge.reply(&path, [archive(PLANTED)]);
        }
        let origin = || app.run("source demo@1.0.0 --format json").json()["source"]["origin"].take();
        assert_eq!(origin()["may_be_of_a_fork"], true);
        assert!(app.run("source demo@1.0.0 --format review").ok().contains("anyone may have made it in a fork"));

        let question = format!("{question}?per_page=1");
        forge.edit(&question, |answer| *answer = own);
        let confirmed = origin();
        assert!(confirmed["commit"] == claimed && confirmed.get("may_be_of_a_fork").is_none(), "{confirmed}");
        forge.edit(&question, |answer| *answer = foreign);
        assert_planted(&app, "source demo@1.0.0");
    }
}

#[test]
fn what_a_forge_may_have_left_out_of_its_archive_is_said() {
    let (app, forge) = with_forge("github");
    let is_said = || app.run("source demo@1.0.0 --format review").ok().contains(".gitattributes marks for export");
    assert!(!is_said());
    let tar =
        Tar::new().file("r-1/package.json", manifest("demo", "")).file("r-1/.gitattributes", "*.js export-ignore\n");
    forge.reply(&github_archive(), [Reply::Body("application/x-gzip", tar.gzip())]);
    assert!(is_said());
}

#[test]
fn each_refusal_is_a_gap_with_its_reason() {
    let (app, forge) = with_forge("github");
    let outcome = app.run("diff demo@1.0.0 --format json").json()["outcome"].take();
    let check = |path: &str, reply: Reply, reason: &str| {
        forge.reply(path, [reply]);
        let limits = "--max-packed 64KiB --max-unpacked 1MiB";
        let failed = app.run(&format!("source demo@1.0.0 {limits}"));
        failed.fails_with(reason);
        let json = app.run(&format!("diff demo@1.0.0 --source --format json {limits}")).json();
        assert!(json["source"]["gap"].as_str().unwrap().contains(reason) && json["outcome"] == outcome, "{json}");
        assert!(!format!("{json}{}", failed.stderr).contains(TOKEN));
    };
    let (path, used_up) = (github_archive(), Reply::Status(403, "x-ratelimit-remaining: 0".into()));
    check(&path, used_up, "the rate limit of https://git.example.com is reached");
    check(&path, Reply::Status(429, "retry-after: 90".into()), "asks to wait 90 s");
    check(&path, status(403), "does not accept the token");
    check(&path, Reply::Status(302, format!("location: {path}")), "redirects too many times");
    check(&path, archive(&noise(1, 200_000)), "over the limit of 64 KiB packed");
    check(&path, archive(&"0".repeat(2 << 20)), "over the limit of 1 MiB unpacked");
    check(
        &path,
        Reply::Body("text/html", b"<p>Sign in".into()),
        "the archive of https://git.example.com/o/r cannot be",
    );
    check(REFS, Reply::Body("text/html", b"<p>Sign in".into()), "no list of git refs");
    check(REFS, status(404), "https://git.example.com/o/r is missing or private");
}

#[test]
fn an_update_asks_once() {
    let (app, forge) = with_forge("github");
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let packages = names.map(|name| (format!("node_modules/{name}"), json!({"version": "1.0.0"})));
    let lock = |packages: &[_]| {
        json!({"lockfileVersion": 3, "packages": serde_json::Map::from_iter(packages.to_vec())}).to_string()
    };
    app.write("project/old.json", lock(&[]));
    app.write("project/new.json", lock(&packages));
    names.iter().for_each(|name| publish(&app, name, "o/r"));
    assert!(app.run("lock old.json new.json --source --format json").ok().contains(COMMIT));
    assert_eq!(forge.requests("").len(), 2);

    for name in names {
        publish(&app, name, &format!("limited/{name}"));
        forge.reply(&format!("/limited/{name}.git/info/refs?service=git-upload-pack"), [status(429)]);
    }
    let report = app.run("lock old.json new.json --source --format json").json();
    let gaps = report["packages"].as_array().unwrap().iter().map(|package| package["source"]["gap"].to_string());
    assert_eq!(gaps.filter(|gap| gap.contains("rate limit")).count(), names.len(), "{report}");
    // Only those that were under way already.
    assert!(forge.requests("/limited/").len() <= 4);
}

#[test]
fn a_public_service_sends_no_token_and_fetches_again_what_it_loses() {
    let (app, forge) = with_forge("github");
    forge.reply(&format!("/o/r/archive/{COMMIT}.tar.gz"), [archive(CODE)]);
    let server = app.serve(&["--public"]);
    for _ in 0..2 {
        assert_eq!(server.json("/api/v1/npm/demo/1.0.0@source/1.0.0")["source"]["origin"]["commit"], COMMIT);
    }
    assert_eq!(forge.requests("").len(), 2);
    app.blob_files("archives").into_iter().for_each(|blob| fs::remove_file(blob).unwrap());
    publish(&app, "other", "o/r");
    assert_eq!(server.json("/api/v1/npm/other/1.0.0@source/1.0.0")["source"]["origin"]["commit"], COMMIT);
    assert_eq!(forge.requests("/archive/").len(), 2);
    assert!(forge.requests("").iter().all(|sent| !sent.contains("authorization")) && !server.log().contains(TOKEN));
}

#[test]
fn the_api_and_a_watch_compare_with_the_source() {
    let (app, forge) = with_forge("github");
    let lists = |json: &serde_json::Value| findings(json).contains(&"high not-in-source index.js:2".to_owned());
    app.registry.publish("late", "0.9.0", &[("index.js", CODE)]);
    app.registry.publish("quiet", "0.9.0", &[("index.js", CODE)]);
    for arguments in ["add late --source", "add quiet", "run --once"] {
        app.run(&format!("watch {arguments}")).ok();
    }
    publish(&app, "late", "o/r");
    publish(&app, "quiet", "o/other");
    app.run("watch run --once").ok();
    assert!(forge.requests("other").is_empty());

    let server = app.serve(&[]);
    let events = server.events();
    let of =
        |name: &str| events.iter().find(|event| event["name"] == name && event["type"] == "release.published").unwrap();
    assert!(lists(of("late")) && of("late")["source"]["counts"]["differs"] == 2, "{}", of("late"));
    assert!(!lists(of("quiet")) && of("quiet").get("source").is_none());

    let pair = "/api/v1/npm/demo/1.0.0@source/1.0.0";
    assert!(lists(&server.json(pair)));
    for below in ["patch", "review", "review?format=markdown"] {
        assert!(server.text(&format!("{pair}/{below}"), 200).contains(PLANTED.lines().nth(1).unwrap()), "{below}");
    }
    assert!(server.text("/api/v1/npm/quiet/1.0.0@source/1.0.0", 404).contains("cannot be compared with its source"));
}
