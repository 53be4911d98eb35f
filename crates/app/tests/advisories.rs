//! Advisories, from a loopback server that answers as OSV's API does, and from copies of its data.

use serde_json::{Value, json};

use crate::{
    lock_gate::{rows, upload},
    support::{App, Registry, Reply, bodies, status},
};

const BATCH: &str = "/v1/querybatch";

fn lock(packages: &[(&str, &str)]) -> String {
    let entries = packages.iter().map(|(name, version)| (format!("node_modules/{name}"), json!({"version": version})));
    json!({"lockfileVersion": 3, "packages": entries.collect::<Value>()}).to_string()
}

/// An update of `demo` from 1.0.0 to 1.1.0.
fn app() -> App {
    let app = App::new();
    for (side, version) in [("old", "1.0.0"), ("new", "1.1.0")] {
        app.registry.publish("demo", version, &[]);
        app.write(&format!("project/{side}"), lock(&[("demo", version)]));
    }
    app
}

fn record(id: &str, more: Value) -> Value {
    let mut record = json!({"id": id, "modified": "2024-01-01T00:00:00Z", "summary": "a flaw"});
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

fn affected(ecosystem: &str, name: &str, events: Value) -> Value {
    json!({"affected": [{"package": {"ecosystem": ecosystem, "name": name}, "ranges": [{"type": "ECOSYSTEM", "events": events}]}]})
}

fn page(ids: &[&str]) -> Value {
    json!({"vulns": Vec::from_iter(ids.iter().map(|id| json!({"id": id, "modified": "2024-01-01T00:00:00Z"})))})
}

fn results(pages: Value) -> Reply {
    Reply::Body("application/json", json!({"results": pages}).to_string().into())
}

fn review(app: &App, source: &str) -> Value {
    app.run(&format!("lock old new --format json --advisories {source}")).json()
}

/// The first package's advisories, with a `+` if the update brings them in.
fn ids(report: &Value) -> Vec<String> {
    let id = |advisory: &Value| {
        format!("{}{}", if advisory["introduced"] == true { "+" } else { "" }, advisory["id"].as_str().unwrap())
    };
    report["packages"][0]["advisories"].as_array().unwrap_or_else(|| panic!("{report:#}")).iter().map(id).collect()
}

#[test]
fn the_api_is_read_to_its_last_page_and_only_what_is_new_is_raised() {
    let (app, osv) = (app(), Registry::start());
    let mut first = page(&["KNOWN-1", "GHSA-a", "PYSEC-a", "LOW-1"]);
    first["next_page_token"] = "second".into();
    let pages = [
        first,
        json!({"next_page_token": "third"}),
        page(&["MAL-1", "CVSS-1", "GONE-1", "BARE-1"]),
        page(&["KNOWN-1"]),
    ];
    osv.reply(BATCH, [status(503)].into_iter().chain(pages.map(|page| results(json!([page])))));
    let mut fixed = affected("npm", "demo", json!([{"introduced": "1.1.0"}, {"fixed": "1.1.5"}]));
    fixed["database_specific"] = json!({"severity": "MODERATE"});
    for (id, more) in [
        ("KNOWN-1", json!({"database_specific": {"severity": "HIGH"}})),
        ("GHSA-a", fixed),
        ("PYSEC-a", json!({"aliases": ["GHSA-a"]})),
        ("LOW-1", json!({"database_specific": {"severity": "LOW"}})),
        ("MAL-1", json!({})),
        ("CVSS-1", json!({"severity": [{"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}]})),
        ("GONE-1", json!({"withdrawn": "2024-02-01T00:00:00Z"})),
        ("BARE-1", json!({"aliases": null})),
    ] {
        osv.edit(&format!("/v1/vulns/{id}"), |document| *document = record(id, more));
    }
    let report = review(&app, &osv.url);
    assert_eq!(ids(&report), ["+MAL-1", "+CVSS-1", "KNOWN-1", "+GHSA-a", "+LOW-1", "+BARE-1"]);
    let expected =
        "demo upgraded needs-review, high advisory, high advisory, medium advisory, medium advisory, info advisory";
    assert_eq!(rows(&report), [expected]);
    assert_eq!(report["packages"][0]["findings"][2]["message"], "GHSA-a (moderate, fixed in 1.1.5): a flaw");
    let sent: Vec<_> = bodies(&osv).iter().map(|body| body["queries"].clone()).collect();
    let package = json!({"ecosystem": "npm", "name": "demo"});
    assert_eq!(sent[2], json!([{"package": package, "version": "1.1.0", "page_token": "second"}]));
    assert_eq!(sent[4], json!([{"package": package, "version": "1.0.0"}]));
}

#[test]
fn advisories_that_cannot_be_had_fail_the_gate() {
    let (app, osv, elsewhere) = (app(), Registry::start(), Registry::start());
    for (reply, cause) in [
        (status(400), "answered 400"),
        (Reply::Status(429, "retry-after: 600".into()), "too many requests"),
        (Reply::Status(307, format!("location: {}{BATCH}", elsewhere.url)), "answered 307"),
        (Reply::Body("text/html", "<html>".into()), "cannot be read"),
        (results(json!([])), "0 results for 1 queries"),
        (results(json!([{"next_page_token": "again"}])), "over 50 pages"),
        (results(json!([page(&["MISSING-1"])])), "MISSING-1 answered 404"),
    ] {
        osv.reply(BATCH, [reply]);
        let run =
            app.run(&format!("lock old new --fail-on high --advisories {} --allow-origins {}", osv.url, elsewhere.url));
        assert!(
            run.status == 1 && run.stdout.contains("incomplete") && run.stdout.matches(cause).count() == 1,
            "{cause}: {run:?}"
        );
    }
    assert!(elsewhere.requests("").is_empty());
    app.run("lock old new --advisories nowhere.zip").fails_with("--advisories is not");
    osv.reply(BATCH, [results(json!([{}]))]);
    app.run(&format!("lock old new --fail-on medium --advisories {}/v1", osv.url)).ok();
}

#[test]
fn a_private_name_is_never_sent() {
    let (app, osv, private) = (app(), Registry::start(), Registry::start());
    private.publish("@corp/secret", "1.0.0", &[]);
    app.write(".npmrc", format!("@corp:registry={}\n", private.url));
    app.write("project/new", lock(&[("demo", "1.1.0"), ("@corp/secret", "1.0.0"), ("unlisted-secret", "1.0.0")]));
    osv.reply(BATCH, [results(json!([{}]))]);
    let report = review(&app, &osv.url);
    assert_eq!(report["advisories"], "checked");
    assert!(report["unchecked"][0].as_str().unwrap().starts_with("Advisories of @corp/secret and unlisted-secret"));
    assert!(osv.requests("").len() == 1 && !osv.requests("")[0].contains("secret"));

    app.write(".npmrc", format!("{}/:_authToken=token\n", app.registry.url.trim_start_matches("http:")));
    app.write("project/new", lock(&[("demo", "1.1.0")]));
    assert_eq!(review(&app, &osv.url)["outcome"], "incomplete");
    assert_eq!(osv.requests("").len(), 1);
}

#[test]
fn a_package_of_an_extra_index_is_private() {
    let (mut app, osv, private) = (App::new(), Registry::start(), Registry::start());
    upload(&app, "open", "1.0");
    private.upload("secret", "secret-1.0-py3-none-any.whl", crate::support::wheel("secret", "1.0", &[("m.py", "")]));
    let index = format!("{}/simple", app.registry.url);
    app.set("SHIPDIFF_PYPI_INDEX", "");
    app.set("PIP_INDEX_URL", &index);
    app.set("PIP_EXTRA_INDEX_URL", &format!("{}/simple", private.url));
    app.write("project/old", "");
    app.write("project/new", "open==1.0\nsecret==1.0\n");
    osv.reply(BATCH, [results(json!([{}]))]);
    assert_eq!(review(&app, &osv.url)["outcome"], "no-findings");
    assert_eq!(
        bodies(&osv),
        [json!({"queries": [{"package": {"ecosystem": "PyPI", "name": "open"}, "version": "1.0"}]})]
    );
}

#[test]
fn a_copy_is_evaluated_as_the_schema_says() {
    let app = app();
    let range = |events| affected("npm", "demo", events);
    let mut withdrawn = range(json!([{"introduced": "0"}]));
    withdrawn["withdrawn"] = "2024-02-01T00:00:00Z".into();
    let records = [
        ("A-all", range(json!([{"introduced": "0"}]))),
        (
            "B-unsorted",
            range(json!([{"fixed": "1.10.0"}, {"introduced": "1.1.0-rc.1"}, {"fixed": "0.9.0"}, {"introduced": "0"}])),
        ),
        ("C-last", range(json!([{"introduced": "1.1"}, {"last_affected": "1.1.0"}]))),
        ("D-listed", json!({"affected": [{"package": {"ecosystem": "npm", "name": "demo"}, "versions": ["1.1.0"]}]})),
        ("fixed", range(json!([{"introduced": "0"}, {"fixed": "1.1.0"}]))),
        ("past", range(json!([{"last_affected": "1.0.0"}, {"introduced": "1.0.0"}]))),
        ("limited", range(json!([{"introduced": "0"}, {"limit": "1.1.0"}]))),
        ("withdrawn", withdrawn),
        ("E-python", affected("PyPI", "De_Mo", json!([{"introduced": "2.0a1"}, {"fixed": "2.0.post1"}]))),
        ("namesake", affected("crates.io", "demo", json!([{"introduced": "0"}]))),
    ];
    let files = records.map(|(id, more)| (format!("{id}.json"), record(id, more).to_string()));
    files.iter().for_each(|(name, text)| app.write(&format!("project/folder/deep/{name}"), text));
    app.write("project/zips/npm/all.zip", shipdiff_fixtures::zip(&files));
    for source in ["folder", "zips", "zips/npm/all.zip"] {
        assert_eq!(ids(&review(&app, source)), ["A-all", "+B-unsorted", "+C-last", "+D-listed"], "{source}");
    }

    let server = app.serve(&["--advisories", "folder"]);
    let body = json!({"old": lock(&[("demo", "1.0.0")]), "new": lock(&[("demo", "1.1.0")])}).to_string();
    let request =
        server.client.post(format!("{}/api/v1/lockfiles", server.url)).header("content-type", "application/json");
    assert_eq!(ids(&serde_json::from_str(&request.body(body).send().unwrap().text().unwrap()).unwrap()).len(), 4);

    upload(&app, "de-mo", "2.0");
    app.write("project/old", "");
    app.write("project/new", "de-mo==2.0");
    assert_eq!(ids(&review(&app, "folder")), ["+E-python"]);
    app.write("project/npm-only/a.json", &files[0].1);
    assert_eq!(review(&app, "npm-only")["unchecked"][0], "Advisories: npm-only has no records for PyPI.");
    app.write("project/folder/cut.json", "{\"id\": ");
    let broken = review(&app, "folder");
    assert!(broken["outcome"] == "incomplete" && broken["unchecked"][0].as_str().unwrap().contains("cut.json"));
}
