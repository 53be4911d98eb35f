//! The gate goes by what gets installed: not by a spelling, a lockfile's name, or what another branch did.

use std::fs;

use serde_json::{Value, json};
use shipdiff_fixtures::Tar;

use crate::{
    lock_checkout::{changes, commit, git, lock, pin, stopped},
    lock_gate::{check, report, rows, upload},
    support::{App, Registry, wheel},
};

const NOTHING: [&str; 0] = [];

/// A repository in which `demo` 1.0.0 and 1.1.0 can be installed, with these files committed.
fn repository(files: &[(&str, &str)]) -> App {
    let app = App::new();
    for version in ["1.0.0", "1.1.0"] {
        app.registry.publish("demo", version, &[]);
        upload(&app, "py", version);
    }
    git(&app, "init -b main");
    write(&app, files);
    commit(&app);
    app
}

fn write(app: &App, files: &[(&str, &str)]) {
    files.iter().for_each(|(path, text)| app.write(&format!("project/{path}"), text));
}

fn remove(app: &App, path: &str) {
    fs::remove_file(app.path(&format!("project/{path}"))).unwrap();
}

fn pnpm(packages: &str) -> String {
    format!("lockfileVersion: '9.0'\npackages: {{{packages}}}\n")
}

fn uv(version: &str, wheels: &[(&str, &str)]) -> String {
    let wheel = |(tags, hash): &(&str, &str)| {
        format!("{{url = 'https://example.com/a-{version}-{tags}.whl', hash = 'sha256:{hash}'}}")
    };
    let wheels = Vec::from_iter(wheels.iter().map(wheel)).join(", ");
    format!(
        "version = 1\nrequires-python = '>=3'\n[[package]]\nname = 'a'\nversion = '{version}'\nwheels = [{wheels}]\n"
    )
}

fn upload_wheel(app: &App, version: &str, tags: &str, file: &str) -> String {
    let archive = wheel("a", version, &[(file, "import this".to_owned()), ("tags.txt", tags.to_owned())]);
    app.registry.upload("a", &format!("a-{version}-{tags}.whl"), archive)
}

#[test]
fn a_branch_answers_only_for_its_own_changes() {
    let app = repository(&[("package-lock.json", &pin("demo", "1.0.0")), ("requirements.txt", "py==1.0.0")]);
    git(&app, "branch work");
    write(&app, &[("requirements.txt", "py==1.1.0")]);
    commit(&app);
    git(&app, "checkout work");
    write(&app, &[("package-lock.json", &pin("demo", "1.1.0"))]);
    commit(&app);
    let own = ["demo upgraded [package-lock.json]"];
    for base in ["main", "main...", "main...HEAD"] {
        assert_eq!(changes(&app, &format!(" --base {base}")), own);
    }
    git(&app, "merge --no-commit --no-ff main");
    assert_eq!(changes(&app, " --base main"), own);
    git(&app, "merge --abort");

    git(&app, &format!("clone --depth 1 --no-single-branch file://{} ../shallow", app.path("project").display()));
    let mut command = app.program(env!("CARGO_BIN_EXE_shipdiff"));
    let output = command.current_dir(app.path("shallow")).args(["lock", "--base", "origin/main"]).output().unwrap();
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("--unshallow"),
        "{output:?}"
    );
}

#[test]
fn a_package_that_moves_between_lockfiles_has_not_changed() {
    let app = repository(&[
        ("web/package-lock.json", &pin("demo", "1.0.0")),
        ("api/package-lock.json", &pin("other", "1.0.0")),
        ("requirements.txt", "py==1.0.0\nstays==1"),
        ("requirements-dev.txt", "tool==1"),
    ]);
    remove(&app, "web/package-lock.json");
    remove(&app, "api/package-lock.json");
    write(&app, &[("pnpm-lock.yaml", &pnpm("demo@1.0.0: {}, other@1.0.0: {}"))]);
    assert_eq!(changes(&app, ""), NOTHING);
    write(&app, &[("requirements.txt", "stays==1"), ("requirements-dev.txt", "tool==1\npy==1.1.0")]);
    assert_eq!(changes(&app, ""), ["py upgraded [requirements-dev.txt]"]);
}

#[test]
fn a_copy_of_the_old_lockfile_hides_nothing() {
    let app = repository(&[("package-lock.json", &pin("demo", "1.0.0"))]);
    write(&app, &[("npm-shrinkwrap.json", &pin("demo", "1.0.0")), ("package-lock.json", &pin("demo", "1.1.0"))]);
    assert_eq!(changes(&app, ""), ["demo upgraded [package-lock.json]"]);
}

#[test]
fn a_direct_upgrade_is_told_although_both_versions_are_nested_too() {
    let app = repository(&[("a", "")]);
    let lock = |direct: &str| {
        let packages = json!({"": {"dependencies": {"demo": direct}}, "node_modules/demo": {"version": direct},
            "node_modules/a/node_modules/demo": {"version": "1.0.0"}, "node_modules/b/node_modules/demo": {"version": "1.1.0"}});
        json!({"lockfileVersion": 3, "packages": packages}).to_string()
    };
    let package = &report(&app, &lock("1.0.0"), &lock("1.1.0"))["packages"][0];
    assert_eq!(
        [&package["from"], &package["to"], &package["direct"]],
        [&json!("1.0.0"), &json!("1.1.0"), &json!(true)]
    );
}

#[test]
fn a_commit_a_marker_and_a_range_are_compared_by_meaning() {
    let (app, id) = (App::new(), "a".repeat(40));
    let npm = |transport: &str| {
        lock("tool", json!({"version": "1.0.0", "resolved": format!("git+{transport}example.com/tool.git#{id}")}))
    };
    let yarn = format!("tool@x:\n  version \"1.0.0\"\n  resolved \"git+https://example.com/tool.git#{id}\"\n");
    let pnpm = pnpm(&format!(
        "tool@x: {{version: 1.0.0, resolution: {{type: git, repo: 'https://example.com/tool.git', commit: {id}}}}}"
    ));
    for (old, new) in [
        (&*npm("https://"), &*npm("ssh://git@")),
        (&yarn, &pnpm),
        (
            "a==1 ; python_version < '3.12' and os_name == 'nt'",
            "a==1 ; os_name == 'nt' and python_full_version < '3.12'",
        ),
        ("a==1 ; python_version < '3.12'", "a==1 ; python_version < '3.11'"),
        ("A_a>=1.15,<2", "a-a >= 1.15, < 2  # keep"),
        ("", "app @ file:."),
    ] {
        check(&app, old, new, &[]);
    }
    assert!(app.registry.requests("").is_empty());
}

#[test]
fn markers_decide_what_the_machines_install() {
    let app = App::new();
    for version in ["2.0", "2.0+cpu", "2.1", "2.1+cpu"] {
        upload(&app, "a", version);
    }
    let builds =
        |version: &str| format!("a=={version}+cpu; sys_platform == 'linux'\na=={version}; sys_platform != 'linux'\n");
    write(&app, &[("old", &builds("2.0")), ("new", &(builds("2.1") + "b==1; python_version < '3.11'"))]);
    let report = app.run("lock old new --platform linux-x64 --python 3.11 --format json").json();
    assert_eq!(rows(&report), ["a upgraded no-findings"]);
    assert_eq!(
        [&report["packages"][0]["from"], &report["skipped"]["names"]],
        [&json!("2.0+cpu"), &json!(["a@2.1", "b@1"])]
    );
}

#[test]
fn a_folder_of_the_checkout_is_not_listed_unless_a_link_leads_out() {
    let uv = |version: &str| {
        format!("version = 1\n[[package]]\nname = 'lib'\nversion = '{version}'\nsource = {{editable = '../lib'}}\n")
    };
    let app = repository(&[("py/uv.lock", &uv("1")), ("lib/pyproject.toml", "")]);
    let link = "lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies: {lib: {version: 'link:../lib'}}\n";
    write(&app, &[("py/uv.lock", &uv("2")), ("new/uv.lock", &uv("1")), ("js/pnpm-lock.yaml", link)]);
    assert_eq!(changes(&app, ""), NOTHING);
    commit(&app);
    // The lockfiles stay as they are.
    #[cfg(unix)]
    {
        fs::rename(app.path("project/lib"), app.path("elsewhere")).unwrap();
        std::os::unix::fs::symlink("../elsewhere", app.path("project/lib")).unwrap();
        assert!(stopped(&app, "").contains("it comes from outside the registry: ../lib"));
    }
}

#[test]
fn an_update_that_repairs_a_lockfile_is_reviewed_whole() {
    let conflict = |text: &str| format!("<<<<<<< HEAD\n{text}\n=======\n{text}\n>>>>>>> other\n");
    let (npm, pnpm) = (pin("demo", "1.1.0"), pnpm("demo@1.1.0: {}"));
    let bun = r#"{"lockfileVersion": 1, "workspaces": {}, "packages": {"demo": ["demo@1.1.0"]}}"#;
    for (old_name, old, name, new) in [
        ("package-lock.json", &*conflict(&npm), "package-lock.json", &*npm),
        ("pnpm-lock.yaml", &conflict(&pnpm), "pnpm-lock.yaml", &pnpm),
        ("bun.lockb", "#!/usr/bin/env bun\nbun-lockfile-format-v0\n\0", "bun.lock", bun),
    ] {
        let app = repository(&[(old_name, old)]);
        remove(&app, old_name);
        write(&app, &[(name, new)]);
        for files in [String::new(), format!(" git:HEAD:{old_name} {name}")] {
            let brief = app.run(&format!("lock --fail-on high{files}")).ok();
            assert!(
                brief.contains("demo  1.1.0  added") && brief.contains(&format!("The old {old_name} cannot be read")),
                "{brief}"
            );
        }
    }
}

#[test]
fn a_file_that_is_no_lockfile_stops_nothing_else_and_can_be_ignored() {
    let app = repository(&[("package-lock.json", &pin("demo", "1.0.0")), ("apt-requirements.txt", "curl\n")]);
    write(
        &app,
        &[
            ("package-lock.json", &pin("demo", "1.1.0")),
            ("apt-requirements.txt", "curl\ng++\n"),
            ("docs/system-requirements.txt", "You need 4 GB of memory.\n"),
            ("requirements/README.txt", "These are our requirements.\n"),
            ("tests/fixtures/broken/package-lock.json", "{ \"not\": valid"),
        ],
    );
    let expected = [
        "apt-requirements.txt changed incomplete",
        "docs/system-requirements.txt added incomplete",
        "tests/fixtures/broken/package-lock.json added incomplete",
        "demo upgraded no-findings",
    ];
    assert_eq!(rows(&app.run("lock --format json").json()), expected);
    write(&app, &[("p.toml", "ignore = ['tests/fixtures/**', 'docs', './apt-*.txt']")]);
    assert!(app.run("lock --policy p.toml --fail-on high").ok().starts_with("1 package changed"));

    app.run("accept --policy q.toml --reason fine").ok();
    app.run("lock --policy q.toml --fail-on high").ok();
    write(&app, &[("apt-requirements.txt", "curl\ng++\nmore\n")]);
    stopped(&app, " --policy q.toml");
}

#[test]
fn a_lockfile_that_is_behind_its_manifest_is_incomplete() {
    let app = repository(&[
        ("package-lock.json", &pin("demo", "1.0.0")),
        ("package.json", r#"{"dependencies": {"demo": "1"}}"#),
    ]);
    write(&app, &[("package-lock.json", "")]);
    for files in ["", " git:HEAD:package-lock.json package-lock.json"] {
        assert!(stopped(&app, files).contains("the lockfile is empty while package.json has dependencies"));
    }
    remove(&app, "package-lock.json");
    assert!(stopped(&app, "").contains("the lockfile is deleted while package.json has dependencies"));

    git(&app, "checkout .");
    write(&app, &[("package.json", r#"{"dependencies": {"demo": "1", "more": "^2"}}"#)]);
    for files in ["", " git:HEAD:package-lock.json package-lock.json"] {
        assert!(stopped(&app, files).contains("the lockfile is out of date: package.json asks for more@^2"));
    }
    app.run("accept --policy p.toml --reason later").ok();
    app.run("lock --policy p.toml --fail-on high").ok();
}

#[test]
fn a_changed_patch_is_shown_for_every_tool() {
    let npm = lock("demo", json!({"version": "1.0.0", "patched": {"path": "a.patch", "integrity": "sha512-A"}}));
    let pnpm = pnpm("demo@1.0.0: {}") + "patchedDependencies: {demo@1.0.0: abc}\n";
    let bun = r#"{"lockfileVersion": 1, "workspaces": {}, "patchedDependencies": {"demo@1.0.0": "a.patch"}, "packages": {"demo": ["demo@1.0.0"]}}"#;
    let berry = "__metadata: {}\na: {resolution: 'demo@patch:demo@npm%3A1.0.0#~/a.patch::hash=1'}\n";
    let patch = |line: &str| format!("--- a/index.js\n+++ b/index.js\n@@ -0,0 +1 @@\n+{line}\n");
    for (name, text) in
        [("package-lock.json", &*npm), ("pnpm-lock.yaml", &pnpm), ("bun.lock", bun), ("yarn.lock", berry)]
    {
        let settings = "patchedDependencies: {demo@1.0.0: a.patch}";
        let app = repository(&[(name, text), ("a.patch", &patch("before()")), ("pnpm-workspace.yaml", settings)]);
        write(&app, &[("a.patch", &patch("after()"))]);
        let brief = app.run("lock").ok();
        assert!(brief.contains("the patch that alters it changes: a.patch") && brief.contains("| +after()"), "{brief}");
        app.run("accept --policy p.toml --reason read").ok();
        app.run("lock --policy p.toml --fail-on medium").ok();
        write(&app, &[("a.patch", "TOKEN=secret\n")]);
        let run = app.run("lock --policy p.toml --fail-on medium");
        assert!(run.status == 1 && !run.stdout.contains("secret"), "{run:?}");
    }
}

#[test]
fn npms_fourth_version_is_read() {
    let app = repository(&[("a", "")]);
    let lock = |root: Value, mut entry: Value, version: &str| {
        entry["version"] = version.into();
        json!({"lockfileVersion": 4, "packages": {"": root, "node_modules/demo": entry}}).to_string()
    };
    let entry = json!({"packageExtensionsApplied": {}, "patched": {"path": "a.patch", "integrity": "sha512-A"}});
    let old = lock(json!({}), entry.clone(), "1.0.0");
    check(&app, &old, &lock(json!({}), entry.clone(), "1.1.0"), &["demo upgraded no-findings"]);
    check(
        &app,
        &old,
        &lock(json!({"npmExtensionHash": "sha512-B"}), entry, "1.0.0"),
        &["(npm-extension) added incomplete"],
    );
}

#[test]
fn the_commands_and_flags_of_a_new_entry_are_held_against_its_archive() {
    let app = repository(&[("a", "")]);
    app.registry.publish(
        "demo",
        "2.0.0",
        &[("package.json", r#"{"name": "demo", "version": "2.0.0", "bin": "./cli.js"}"#), ("cli.js", "")],
    );
    let mismatches = |field: &str, value: Value| {
        let report = report(&app, &pin("demo", "1.0.0"), &lock("demo", json!({"version": "2.0.0", field: value})));
        rows(&report)[0].matches("medium lock-mismatch").count()
    };
    assert_eq!(mismatches("bin", json!({"demo": "cli.js"})), 0);
    assert_eq!(mismatches("bin", json!({"demo": "other.js", "node": "cli.js"})), 2);
    assert_eq!(mismatches("hasInstallScript", json!(true)), 1);
    assert_eq!(mismatches("hasShrinkwrap", json!(true)), 1);
}

#[test]
fn a_wheel_is_held_to_its_name_and_its_keys() {
    let app = App::new();
    let linux = "cp311-cp311-manylinux2014_x86_64";
    let (real, windows) =
        (upload_wheel(&app, "1.0", linux, "m.py"), upload_wheel(&app, "1.0", "cp311-cp311-win_arm64", "x.pth"));
    let honest = uv("1.0", &[(linux, &real), ("cp311-cp311-win_arm64", &windows)]);
    check(&app, &honest, &honest.replacen("'}", "', zstd = {hash = 'sha256:ab'}}", 1), &["a changed incomplete"]);
    let swapped = uv("1.0", &[(linux, &windows), ("cp311-cp311-win_arm64", &real)]);
    for (old, new) in [("", uv("1.0", &[(linux, &windows)])), (&honest, swapped)] {
        write(&app, &[("old", old), ("new", &new)]);
        let brief = stopped(&app, " old new --platform linux-x64 --python 3.11");
        assert!(
            brief.contains("high startup-hook") && brief.contains(&format!("under the name a-1.0-{linux}.whl")),
            "{brief}"
        );
    }
}

#[test]
fn other_files_that_were_uploaded_with_a_release_are_reviewed_and_no_mismatch() {
    let app = App::new();
    let [old, new] = ["cp39-cp39-win32", "cp314-cp314-win32"]
        .map(|tags| uv("1.0", &[(tags, &upload_wheel(&app, "1.0", tags, "m.py"))]));
    let uploaded_at = |time: &str| {
        app.registry.edit("/simple/a/", |page| {
            (page["files"][0]["upload-time"], page["files"][1]["upload-time"]) =
                ("2024-01-01T10:00:00Z".into(), time.into());
        });
        report(&app, &old, &new)
    };
    let together = uploaded_at("2024-01-01T10:20:00Z");
    assert_eq!(rows(&together), ["a changed no-findings, info lock-mismatch"]);
    assert_eq!(together["packages"][0]["artifacts"], json!(["a-1.0-cp314-cp314-win32.whl"]));
    assert_eq!(rows(&uploaded_at("2024-01-09T10:00:00Z")), ["a changed needs-review, high lock-mismatch"]);
}

#[test]
fn moving_away_from_a_release_that_was_taken_down_is_reviewed() {
    let app = repository(&[("a", "")]);
    check(&app, &pin("demo", "1.0.5"), &pin("demo", "1.1.0"), &["demo upgraded no-findings"]);
}

#[test]
fn a_name_that_the_project_routes_elsewhere_is_not_sent_to_the_public_registry() {
    let (mut app, proxy) = (App::new(), Registry::start());
    app.set("SHIPDIFF_NPM_REGISTRY", "");
    app.set("HTTPS_PROXY", &proxy.url);
    app.registry.publish("@acme/secret", "1.0.0", &[]);
    write(
        &app,
        &[
            (".npmrc", &format!("@acme:registry={}", app.registry.url)),
            ("old", ""),
            ("new", &pin("@acme/secret", "1.0.0")),
        ],
    );
    assert!(stopped(&app, " old new").contains("its name is not sent to the public one"));
    assert!(proxy.requests("").is_empty() && app.registry.requests("").is_empty());
    app.set("NO_PROXY", "127.0.0.1");
    app.run("lock old new --fail-on high --project-settings").ok();
}

#[test]
fn the_settings_beside_any_lockfile_hold_a_name_back() {
    let (mut app, proxy) = (repository(&[("a", "")]), Registry::start());
    app.set("SHIPDIFF_NPM_REGISTRY", "");
    app.set("SHIPDIFF_PYPI_INDEX", "");
    app.set("HTTPS_PROXY", &proxy.url);
    app.set("PIP_CONFIG_FILE", "/dev/null");
    app.write("data/pip-default-index", "https://public.example.com/simple/");
    write(&app, &[("web/.npmrc", "registry=https://own.example.com"), ("web/package.json", "{}")]);
    write(&app, &[("web/package-lock.json", &pin("secret", "1.0.0"))]);
    write(&app, &[("api/requirements.txt", "--index-url https://own.example.com/simple\nhidden==1.0")]);
    let report = app.run("lock --format json").ok();
    for name in ["secret", "hidden"] {
        assert!(report.contains(&format!("takes {name} from a registry of its own")), "{report}");
    }
    let server = app.serve(&[]);
    let upload = json!({"old": "", "new": "-i https://own.example.com/simple\nhidden==1.0"});
    let answer = crate::update_store::post(&server, "/api/v1/lockfiles", &upload).text().unwrap();
    assert!(answer.contains("takes hidden from a registry of its own"), "{answer}");
    assert!(proxy.requests("").is_empty());
}

#[test]
fn a_file_that_may_hold_tokens_is_not_quoted() {
    let app = repository(&[(".gitignore", "local.cfg"), ("requirements.txt", "")]);
    write(&app, &[("local.cfg", "api-key==SECRET"), (".npmrc", "//example.com/:_authToken=SECRET")]);
    write(&app, &[("requirements.txt", "-r local.cfg\n-r .npmrc")]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("local.cfg", app.path("project/dev-requirements.txt")).unwrap();
    let brief = stopped(&app, "");
    assert!(brief.contains("it may hold secrets") && !brief.contains("SECRET"), "{brief}");
}

#[test]
fn an_sdist_is_judged_anew_when_it_comes_to_be_built() {
    let app = App::new();
    let sdist = Tar::new().file("a-1.0/setup.py", "import setuptools\nsetuptools.setup()").gzip();
    let (sdist, wheel) = (app.registry.upload("a", "a-1.0.tar.gz", sdist), upload(&app, "a", "1.0"));
    let both = format!("a==1.0 --hash=sha256:{sdist} --hash=sha256:{wheel}");
    for new in [format!("a==1.0 --hash=sha256:{sdist}"), format!("--no-binary a\n{both}")] {
        assert!(rows(&report(&app, &both, &new))[0].contains("medium build-script"), "{new}");
    }
    check(&app, &both, &format!("a==1.0 --hash=sha256:{wheel}"), &[]);
}
