//! What packers and registries do by accident, beside the attacks that look like it.

use serde_json::{Value, json};
use shipdiff_fixtures::{npm_package, overwrite};

use crate::support::{App, findings, wheel};

/// A wheel whose `two.py` is renamed to `one.py`, in its headers and in its `RECORD`.
fn doubled_wheel(app: &App, second: &str, method: &str, mode: u32) -> Vec<u8> {
    app.write("project/in.whl", wheel("demo", "1.0", &[("one.py", "a = 1\n"), ("two.py", second), ("end.py", "")]));
    let script = format!(
        "import zipfile as z
source = z.ZipFile('in.whl')
with z.ZipFile('out.whl', 'w') as out:
    for name in source.namelist():
        entry = z.ZipInfo(name.replace('two', 'one'))
        entry.compress_type, mode = (z.{method}, {mode}) if name == 'two.py' else (z.ZIP_DEFLATED, 0o100644)
        entry.external_attr = mode << 16
        out.writestr(entry, source.read(name).replace(b'two.py', b'one.py'))"
    );
    assert!(app.program("python3").args(["-Wignore", "-c", &script]).status().unwrap().success());
    std::fs::read(app.path("project/out.whl")).unwrap()
}

#[test]
fn a_wheel_may_hold_the_same_file_twice() {
    let app = App::new();
    let review = |wheel: &[u8]| {
        app.write("project/demo.whl", wheel);
        findings(&app.run("diff demo.whl --format json").json())
    };
    for method in ["ZIP_DEFLATED", "ZIP_STORED"] {
        assert_eq!(review(&doubled_wheel(&app, "a = 1\n", method, 0o100644)), ["info archive-ambiguity one.py"]);
    }
    let mut renamed_copy = doubled_wheel(&app, "a = 1\n", "ZIP_DEFLATED", 0o100644);
    overwrite(&mut renamed_copy, "one.py", "own.py", 1);
    // A harmless duplicate must not excuse another entry's local header, here with a false checksum.
    let mut false_header = doubled_wheel(&app, "a = 1\n", "ZIP_DEFLATED", 0o100644);
    let name_at = false_header.windows(6).position(|bytes| bytes == b"end.py").unwrap();
    false_header[name_at - 16] ^= 1;
    let other_bytes = doubled_wheel(&app, "a = 2\n", "ZIP_DEFLATED", 0o100644);
    let other_mode = doubled_wheel(&app, "a = 1\n", "ZIP_DEFLATED", 0o100755);
    for wheel in [renamed_copy, false_header, other_bytes, other_mode] {
        assert_eq!(review(&wheel)[0], "high archive-ambiguity one.py");
    }
}

/// Whether the last release has one. Each is given as its archive's manifest and the registry's.
fn has_mismatch(releases: &[[&Value; 2]]) -> bool {
    let app = App::new();
    for (patch, [own, listed]) in releases.iter().copied().enumerate() {
        let (mut own, version) = (own.clone(), format!("1.0.{patch}"));
        (own["name"], own["version"]) = ("demo".into(), version.as_str().into());
        let tarball = npm_package("demo", &version, &[("package.json", own.to_string())]);
        app.registry.publish_tarball("demo", &version, listed.clone(), tarball);
    }
    findings(&app.run("diff demo --format json").json()).iter().any(|finding| finding.contains("manifest-mismatch"))
}

#[test]
fn a_registry_may_omit_optional_dependencies_but_not_hide_one() {
    let (none, with_publisher) = (&json!({}), &json!({"_npmUser": {"name": "someone"}}));
    let one = &json!({"optionalDependencies": {"a": "1"}});
    let two = &json!({"optionalDependencies": {"a": "2", "b": "1"}});
    assert!(!has_mismatch(&[[one, none], [two, none]]));
    assert!(!has_mismatch(&[[none, none], [one, none]]));
    assert!(!has_mismatch(&[[one, with_publisher], [two, with_publisher]]));

    assert!(has_mismatch(&[[one, one], [two, none]]));
    assert!(has_mismatch(&[[one, one], [none, none], [two, none]]));
    assert!(has_mismatch(&[[none, none], [two, &json!({"optionalDependencies": {"a": "2"}})]]));
    assert!(has_mismatch(&[[none, with_publisher], [one, with_publisher]]));
    assert!(has_mismatch(&[[one, none], [&json!({"dependencies": {"a": "1"}}), none]]));
    assert!(has_mismatch(&[[one, none], [one, &json!({"dependencies": {"a": "9"}})]]));
}

#[test]
fn a_registry_may_omit_scripts_but_not_hide_a_hook() {
    let (none, with_publisher) = (&json!({}), &json!({"_npmUser": {"name": "someone"}}));
    let tested = &json!({"scripts": {"test": "a"}});
    let hooked = &json!({"scripts": {"postinstall": "b"}});
    assert!(!has_mismatch(&[[none, none], [hooked, none]]));
    assert!(!has_mismatch(&[[tested, with_publisher], [hooked, with_publisher]]));

    assert!(has_mismatch(&[[tested, tested], [none, none], [hooked, none]]));
    assert!(has_mismatch(&[[hooked, &json!({"hasInstallScript": true})], [none, none], [hooked, none]]));
    assert!(has_mismatch(&[[none, none], [hooked, &json!({"hasInstallScript": false})]]));
    assert!(has_mismatch(&[[none, with_publisher], [hooked, with_publisher]]));
}

#[test]
fn a_hook_is_still_found_where_the_registry_omits_scripts() {
    let app = App::new();
    let manifest = json!({"name": "demo", "version": "1.0.1", "scripts": {"postinstall": "b"}}).to_string();
    app.registry.publish("demo", "1.0.0", &[]);
    app.registry.publish_tarball(
        "demo",
        "1.0.1",
        json!({}),
        npm_package("demo", "1.0.1", &[("package.json", manifest)]),
    );
    assert_eq!(findings(&app.run("diff demo --format json").json()), ["high install-script package.json:1"]);
}
