//! What verified provenance raises, where it is shown and how it is kept, under a trust root of the tests' own.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use shipdiff_fixtures::npm_package;

use crate::support::{App, Build, Sigstore, bodies, findings, receiver, status};

const USUAL: Build = Build {
    repository: "https://example.com/o/demo",
    repository_id: "1",
    owner_id: "10",
    workflow: "ci/release.yml",
    git_ref: "refs/tags/v1",
    commit: "c1",
};
const RENAMED: Build = Build { repository: "https://example.com/o/renamed", ..USUAL };

fn trusting(sigstore: &Sigstore) -> App {
    let mut app = App::on_a_folder();
    app.write("project/root.json", sigstore.trust_root().to_string());
    app.set("SHIPDIFF_TRUST_ROOT", "root.json");
    app
}

fn archive(version: &str) -> Vec<u8> {
    npm_package("demo", version, &[("index.js", "")])
}

/// Lists attestations for the release, and serves them unless there are none. Gives its integrity.
fn publish(app: &App, name: &str, version: &str, attestations: &[Value]) -> String {
    let integrity = app.registry.publish_tarball(name, version, json!({}), archive(version));
    let path = format!("/attestations/{name}@{version}");
    app.registry
        .edit(&format!("/{name}"), |page| page["versions"][version]["dist"]["attestations"] = json!({"url": path}));
    if !attestations.is_empty() {
        app.registry.edit(&path, |reply| *reply = json!({"attestations": attestations}));
    }
    integrity
}

fn provenance(app: &App, spec: &str) -> Value {
    app.run(&format!("diff {spec} {spec} --format json")).json()["to"]["provenance"].take()
}

#[test]
fn what_follows_a_verified_release() {
    let sigstore = Sigstore::new();
    let app = trusting(&sigstore);
    publish(&app, "demo", "1.0.0", &[sigstore.attest(&archive("1.0.0"), USUAL)]);
    let first = provenance(&app, "demo@1.0.0");
    let fields = ["status", "repository", "commit", "workflow"].map(|field| &first[field]);
    assert_eq!(fields, ["verified", USUAL.repository, USUAL.commit, USUAL.workflow]);

    let mut minor = 0;
    let mut check = |attest: &dyn Fn(&[u8]) -> Vec<Value>, expected: &str| {
        minor += 1;
        let version = format!("1.{minor}.0");
        publish(&app, "demo", &version, &attest(&archive(&version)));
        let json = app.run(&format!("diff demo@1.0.0 {version} --format json")).json();
        let Value::Object(provenance) = &json["to"]["provenance"] else { panic!("{json}") };
        let outcome = format!("{} {} {}", provenance["status"], provenance["cause"], findings(&json).join(", "));
        assert_eq!(outcome.replace('"', "").replace(" null", "").replace(" trust-change", "").trim_end(), expected);
    };
    let good = |bytes: &[u8]| sigstore.attest(bytes, USUAL);
    let elsewhere = |bytes: &[u8]| {
        sigstore.attest(bytes, Build { repository: "https://example.com/x/demo", repository_id: "2", ..USUAL })
    };
    let statement = json!({"predicateType": "https://example.com/publish/v0.1"}).to_string();
    let of_publishing = json!({"bundle": {"dsseEnvelope": {"payload": BASE64_STANDARD.encode(statement)}}});
    check(&|bytes| vec![sigstore.attest(bytes, Build { git_ref: "refs/tags/v@2", commit: "c2", ..USUAL })], "verified");
    check(&|bytes| vec![of_publishing.clone(), good(bytes)], "verified");
    check(&|bytes| vec![Sigstore::new().attest(bytes, USUAL), good(bytes)], "verified");
    check(&|bytes| vec![sigstore.attest(bytes, Build { workflow: "ci/other.yml", ..USUAL })], "verified medium");
    check(&|bytes| vec![elsewhere(bytes)], "verified high");
    for (build, expected) in [
        (RENAMED, "verified"),
        (Build { repository_id: "2", ..USUAL }, "verified high"),
        (Build { repository: "https://example.org/o/demo", ..USUAL }, "verified high"),
        (Build { repository: "https://example.com/x/demo", owner_id: "11", ..USUAL }, "verified medium"),
    ] {
        check(&|bytes| vec![sigstore.attest(bytes, build)], expected);
    }
    check(&|bytes| vec![good(bytes), good(b"other")], "failed other-archive high");
    check(&|bytes| vec![good(bytes), elsewhere(bytes)], "unverifiable conflicting high, high");
    check(&|bytes| vec![good(bytes); 17], "unverifiable too-many high, high");
    // What it claims is another repository, too.
    check(&|bytes| vec![Sigstore::new().attest(bytes, USUAL)], "unverifiable unknown-log high, medium");
    check(&|_| vec![json!({"bundle": {}})], "unverifiable unsigned high");
    check(&|_| vec![of_publishing.clone()], "unknown no-build-statement high");
    check(&|_| Vec::new(), "unknown not-served medium");

    app.registry.publish_tarball("demo", "2.0.0", json!({}), archive("2.0.0"));
    assert_eq!(findings(&app.run("diff demo@1.0.0 2.0.0 --format json").json()), ["high trust-change"]);
}

#[test]
fn how_a_release_was_published_is_compared() {
    let sigstore = Sigstore::new();
    let raised = |old: &Value, new: &Value, build: Build| {
        let app = trusting(&sigstore);
        for (version, user, build) in [("1.0.0", old, USUAL), ("1.0.1", new, build)] {
            publish(&app, "demo", version, &[sigstore.attest(&archive(version), build)]);
            app.registry.edit("/demo", |page| page["versions"][version]["_npmUser"] = user.clone());
        }
        findings(&app.run("diff demo --format json").json()).join(", ")
    };
    let person = json!({"name": "a"});
    let approved = json!({"name": "a", "approver": {"name": "b"}});
    let trusted = |id: &str| json!({"name": "CI", "trustedPublisher": {"id": "ci", "oidcConfigId": id}});
    assert_eq!(raised(&approved, &person, USUAL), "high trust-change");
    assert_eq!(raised(&approved, &trusted("one"), USUAL), "high trust-change");
    assert_eq!(raised(&trusted("one"), &trusted("two"), USUAL), "medium trust-change");
    assert_eq!(raised(&trusted("one"), &person, USUAL), "medium trust-change");

    assert_eq!(raised(&person, &approved, USUAL), "");
    assert_eq!(raised(&person, &trusted("one"), USUAL), "");
    assert_eq!(raised(&trusted("one"), &trusted("one"), USUAL), "");
    assert_eq!(raised(&trusted("one"), &trusted("two"), RENAMED), "");
    assert_eq!(raised(&approved, &Value::Null, USUAL), "");
}

#[test]
fn a_first_release_can_fail_and_the_same_bytes_elsewhere_do_not() {
    let sigstore = Sigstore::new();
    let app = trusting(&sigstore);
    publish(&app, "copy", "1.0.0", &[sigstore.attest(b"other", USUAL)]);
    publish(&app, "demo", "1.0.0", &[sigstore.attest(&archive("1.0.0"), USUAL)]);
    let json = app.run("diff copy --format json").json();
    assert!(findings(&json).contains(&"high trust-change".into()));
    assert_eq!(json["to"]["provenance"]["repository"], Value::Null);
    assert_eq!(provenance(&app, "demo@1.0.0")["status"], "verified");
    assert_eq!(provenance(&app, "copy@1.0.0")["status"], "failed");
}

#[test]
fn the_reply_is_kept_and_a_result_is_for_one_trust_root() {
    let sigstore = Sigstore::new();
    let mut app = trusting(&sigstore);
    publish(&app, "demo", "1.0.0", &[sigstore.attest(&archive("1.0.0"), USUAL)]);
    let served = |app: &App| app.serve(&[]).json("/api/v1/npm/demo/none/1.0.0")["to"]["provenance"]["status"].take();
    assert_eq!(served(&app), "verified");
    // A second verification would have to download the archive again.
    fs::remove_file(&app.blob_files("archives")[0]).unwrap();
    assert_eq!(served(&app), "verified");
    assert_eq!(app.registry.requests(".tgz").len(), 1);

    app.set("SHIPDIFF_TRUST_ROOT", "");
    assert_eq!(served(&app), "unverifiable");
    assert_eq!(app.registry.requests("/attestations/").len(), 1);

    app.write("project/empty.json", "{}");
    app.run("diff demo --trust-root empty.json").fails_with("not a Sigstore trust root");
    app.run("cache clean --trust-root missing.json").fails_with("the trust root cannot be read");
}

#[test]
fn a_decoded_attestation_of_an_earlier_release_opens_and_is_replaced() {
    let sigstore = Sigstore::new();
    let app = trusting(&sigstore);
    publish(&app, "demo", "1.0.0", &[]);
    assert_eq!(provenance(&app, "demo@1.0.0")["status"], "unknown");

    let name = app.blob_files("archives")[0].file_name().unwrap().to_str().unwrap().to_owned();
    let record = br#"{"repository":"o/decoded","commit":null,"workflow":null}"#;
    let (packed, size) = (lz4_flex::compress(record), record.len() as u32);
    let crc = crc32fast::hash(&[name.as_bytes(), &[0; 4], &size.to_le_bytes(), &packed].concat());
    let table = [1, packed.len() as u32, size, crc].map(u32::to_le_bytes).concat();
    app.write(&format!("data/blobs/attestations/{name}"), [table, packed].concat());
    let decoded = provenance(&app, "demo@1.0.0");
    assert_eq!([&decoded["cause"], &decoded["repository"]], ["only-decoded", "o/decoded"]);

    publish(&app, "demo", "1.0.0", &[sigstore.attest(&archive("1.0.0"), USUAL)]);
    assert_eq!(provenance(&app, "demo@1.0.0")["repository"], USUAL.repository);
    app.registry.reply("/attestations/demo@1.0.0", [status(404)]);
    assert_eq!(provenance(&app, "demo@1.0.0")["status"], "verified");
}

#[test]
fn an_event_has_the_status_and_a_late_attestation_is_its_evidence() {
    let sigstore = Sigstore::new();
    let mut app = trusting(&sigstore);
    app.registry.publish("demo", "1.0.0", &[]);
    let (hook, url) = receiver([status(200)]);
    app.run(&format!("watch add demo --webhook {url}")).ok();
    app.run("watch run --once").ok();
    publish(&app, "demo", "1.1.0", &[]);
    app.run("watch run --once").ok();
    assert_eq!(bodies(&hook)[0]["data"]["provenance"]["status"], "unknown");
    assert!(app.serve(&[]).text("/watches?state=all", 200).contains("provenance unknown"));

    publish(&app, "demo", "1.1.0", &[sigstore.attest(&archive("1.1.0"), USUAL)]);
    assert_eq!(provenance(&app, "demo@1.1.0")["status"], "verified");
    app.registry.reply("/attestations/demo@1.1.0", [status(404)]);
    app.run("cache clean").ok();
    app.run("backup saved").ok();
    app.set("SHIPDIFF_DATA_DIR", "restored");
    app.run("restore saved").ok();
    assert_eq!(provenance(&app, "demo@1.1.0")["status"], "verified");
}

#[test]
fn the_status_is_shown_wherever_provenance_is() {
    let sigstore = Sigstore::new();
    let app = trusting(&sigstore);
    for (version, signer) in [("1.0.0", &sigstore), ("1.1.0", &Sigstore::new())] {
        let integrity = publish(&app, "demo", version, &[signer.attest(&archive(version), USUAL)]);
        let packages = json!({"node_modules/demo": {"version": version, "integrity": integrity}});
        app.write(&format!("project/{version}.json"), json!({"lockfileVersion": 3, "packages": packages}).to_string());
    }
    let server = app.serve(&[]);
    let page = server.text("/npm/demo/1.0.0/1.1.0", 200);
    assert!(page.contains("2024-05-06 (provenance unverifiable)</span>"), "{page}");
    let diff = |format: &str| app.run(&format!("diff demo@1.0.0 1.1.0 --format {format}")).ok();
    for text in [page, diff("review"), diff("markdown")] {
        assert!(
            text.contains("provenance verified") && text.contains("provenance unverifiable: the trust root"),
            "{text}"
        );
    }
    assert!(server.text("/npm/demo/-/1.0.0", 200).contains("(provenance verified)"));

    let brief = app.run("lock 1.0.0.json 1.1.0.json").stdout;
    assert!(
        brief.contains("provenance unverifiable") && brief.contains("The provenance of demo: the trust root"),
        "{brief}"
    );
}
