//! `lock` says each thing once, and lowers what the lockfiles show not to matter.

use serde_json::json;
use shipdiff_fixtures::zip;

use crate::{
    lock_gate::{check, report},
    support::{App, wheel},
};

#[test]
fn a_dependency_that_the_project_had_is_info() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[]);
    app.registry.publish(
        "demo",
        "1.0.1",
        &[(
            "package.json",
            r#"{"name": "demo", "version": "1.0.1", "dependencies": {"a": "1", "b": "1", "c": "npm:d@1"}}"#,
        )],
    );
    let lock = |version: &str| {
        let known = json!({"version": "1.0.0"});
        let packages =
            json!({"node_modules/demo": {"version": version}, "node_modules/a": known, "node_modules/c": known});
        json!({"lockfileVersion": 3, "packages": packages}).to_string()
    };
    let expected = "demo upgraded needs-review, medium new-dependency, medium new-dependency, info new-dependency";
    check(&app, &lock("1.0.0"), &lock("1.0.1"), &[expected]);
}

/// 1.0 has `module` in both files, and `extra` in its sdist alone.
fn upload(app: &App, name: &str, tags: &str, module: &str, extra: &str) {
    app.registry.upload(name, &format!("{name}-0.9-{tags}.whl"), wheel(name, "0.9", &[("m/a.py", "")]));
    let files = [
        ("PKG-INFO", format!("Name: {name}\nVersion: 1.0\n")),
        ("setup.py", "a = 1\n".into()),
        ("src/m/a.py", module.into()),
        ("probe/a.py", extra.into()),
    ];
    app.registry.upload(
        name,
        &format!("{name}-1.0.zip"),
        zip(&files.map(|(path, text)| (format!("top/{path}"), text))),
    );
    app.registry.upload(name, &format!("{name}-1.0-{tags}.whl"), wheel(name, "1.0", &[("m/a.py", module)]));
}

#[test]
fn a_build_script_is_info_where_every_machine_takes_the_wheel() {
    let app = App::new();
    upload(&app, "pure", "py3-none-any", "", "import socket");
    upload(&app, "built", "cp312-cp312-win32", "", "import socket");
    check(&app, "pure==0.9", "pure==1.0", &["pure upgraded no-findings, info new-capability, info build-script"]);
    let raised = "upgraded needs-review, medium new-capability, medium build-script";
    check(&app, "pure==0.9", "--no-binary :all:\npure==1.0", &[&format!("pure {raised}")]);
    check(&app, "built==0.9", "built==1.0", &[&format!("built {raised}")]);
}

#[test]
fn a_wheel_and_its_sdist_give_one_finding() {
    let app = App::new();
    upload(&app, "pure", "py3-none-any", "def (:\n", "");
    check(&app, "pure==0.9", "pure==1.0", &["pure upgraded incomplete, medium not-analysed, info build-script"]);
}

#[test]
fn a_binary_that_gains_a_call_is_not_grouped_with_rebuilt_ones() {
    let app = App::new();
    let module = |import: &str| format!("\0asm\x01\0\0\0\x02\x0c\x01\x01a\x06{import}\0\0");
    for (platform, import) in [("x86_64", "second"), ("aarch64", "second"), ("s390x", "socket")] {
        for (version, import) in [("1.0", "before"), ("1.1", import)] {
            let archive = wheel("a", version, &[("a.wasm", module(import))]);
            app.registry.upload("a", &format!("a-{version}-cp312-cp312-linux_{platform}.whl"), archive);
        }
    }
    let report = report(&app, "a==1.0", "a==1.1");
    let topics: Vec<_> =
        report["packages"][0]["findings"].as_array().unwrap().iter().map(|finding| &finding["topic"]).collect();
    assert!(topics.contains(&&json!({"kind": "rebuilt-binaries", "count": 2})), "{report}");
    assert!(topics.contains(&&json!({"kind": "extended-binaries", "count": 1, "gains": ["socket"]})), "{report}");
}
