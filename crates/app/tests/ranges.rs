//! Version ranges, which mean what they mean to npm and pip.

use serde_json::Value;

use crate::support::{App, Server, wheel};

fn resolved(server: &Server, package: &str, range: &str) -> Value {
    let range = percent_encoding::utf8_percent_encode(range, percent_encoding::NON_ALPHANUMERIC);
    let body = server.get(&format!("/api/v1/{package}/none/{range}")).text().unwrap();
    serde_json::from_str::<Value>(&body).unwrap()["to"]["version"].clone()
}

#[test]
fn npm_ranges() {
    let app = App::new();
    for version in ["1.0.0", "1.2.0", "1.3.0", "1.4.0-rc.1", "2.1.0", "2.0.0"] {
        app.registry.publish("demo", version, &[]);
    }
    app.registry.edit("/demo", |packument| packument["versions"]["1.3.0"]["deprecated"] = "broken".into());
    let server = app.serve(&[]);
    for (range, version) in [
        ("^1", "1.2.0"),
        ("1", "1.2.0"),
        ("1.3", "1.3.0"),
        ("1.x", "1.2.0"),
        (">=1.0.0 <1.2.0", "1.0.0"),
        ("1.0.0 - 1.2.5", "1.2.0"),
        ("1.0.0||1.2.0", "1.2.0"),
        ("^1.4.0-rc.0", "1.4.0-rc.1"),
        ("^2", "2.0.0"),
        ("*", "2.0.0"),
        (">2.0.0", "2.1.0"),
    ] {
        assert_eq!(resolved(&server, "npm/demo", range), version, "{range}");
    }
    for unknown in ["^3", "1.0.1", "next", "1.2.0x!"] {
        assert!(resolved(&server, "npm/demo", unknown).is_null(), "{unknown}");
    }

    let digest = server.json("/api/v1/npm/demo/none/1.2.0")["to"]["digest"].as_str().unwrap().to_owned();
    for (version, is_immutable) in [("1.2.0", true), ("%5E1", false), ("1", false)] {
        let response = server.get(&format!("/api/v1/npm/demo/none/{version}?to_digest={digest}"));
        assert_eq!(response.headers()["cache-control"].to_str().unwrap().contains("immutable"), is_immutable);
    }
    let patch = server.get("/api/v1/npm/demo/none/%5E1/patch");
    assert!(patch.headers()["content-location"].to_str().unwrap().contains("/none/1.2.0/"));
    let typed = server.get("/go?q=demo@%3E%3D1+%3C1.2+%5E2");
    assert!(server.text(typed.headers()["location"].to_str().unwrap(), 200).contains("demo 1.0.0 → 2.0.0"));

    assert!(app.run("diff demo@~1.0 ^2").stderr.contains("demo@^2 resolves to 2.0.0"));
    app.run("diff demo@^3").fails_with("no installable version in the range ^3");
    app.registry.publish("demo", "1.5.0", &[]);
    assert_eq!(resolved(&server, "npm/demo", "^1"), "1.5.0");
}

#[test]
fn python_ranges() {
    let app = App::new();
    for version in ["2.0", "3.0", "3.1", "3.2", "3.3rc1", "4.0b1"] {
        app.registry.upload(
            "demo",
            &format!("demo-{version}-py3-none-any.whl"),
            wheel("demo", version, &[("m.py", "")]),
        );
    }
    app.registry.edit("/simple/demo/", |index| index["files"][3]["yanked"] = true.into());
    let server = app.serve(&[]);
    for (range, version) in [
        (">=3,<4", "3.1"),
        ("~=3.0", "3.1"),
        ("3.*", "3.1"),
        ("<4, !=3.1", "3.0"),
        ("==3.2", "3.2"),
        (">=3.0rc1,<4", "3.3rc1"),
        (">3.5", "4.0b1"),
        ("3", "3.0"),
    ] {
        assert_eq!(resolved(&server, "pypi/demo", range), version, "{range}");
    }
    assert!(resolved(&server, "pypi/demo", "==3.2.*").is_null());
    assert!(app.run("diff pypi:demo<3 >=3,<4 --format review").ok().starts_with("demo 2.0__"));
}
