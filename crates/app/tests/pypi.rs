use shipdiff_fixtures::Tar;

use crate::support::{App, Reply, wheel};

fn sdist(version: &str) -> Tar {
    Tar::new()
        .file(format!("demo-{version}/PKG-INFO"), format!("Name: demo\nVersion: {version}\n"))
        .file(format!("demo-{version}/m.py"), "x = 2\n")
}

fn title(app: &App, sides: &str) -> String {
    app.run(&format!("diff pypi:{sides} --format review")).ok().lines().next().unwrap().to_owned()
}

#[test]
fn compares_like_with_like_and_lets_any_file_be_picked() {
    let app = App::new();
    for version in ["1.0", "1.1"] {
        app.registry.upload("demo", &format!("demo-{version}.tar.gz"), sdist(version).gzip());
        app.registry.upload(
            "demo",
            &format!("Demo-{version}-py3-none-any.whl"),
            wheel("demo", version, &[("m.py", "x = 2\n")]),
        );
    }
    assert_eq!(title(&app, "Demo@1.0.0 1.1"), "demo 1.0__py3-none-any.whl → 1.1__py3-none-any.whl");
    assert_eq!(title(&app, "demo@1.1__sdist"), "demo 1.0__sdist → 1.1__sdist");
    assert_eq!(title(&app, "demo@1.1__sdist 1.1"), "demo 1.1__sdist → 1.1__py3-none-any.whl");
    assert_eq!(title(&app, "demo@1.1__sdist 1.1__py3-none-any.whl"), "demo 1.1__sdist → 1.1__py3-none-any.whl");
    assert!(app.run("diff pypi:demo --format stat").ok().contains("{demo-1.0.dist-info → demo-1.1.dist-info}/RECORD"));
    let json = app.serve(&[]).json("/api/v1/pypi/demo/1.0/1.1");
    assert_eq!(json["to"]["unexamined_artifacts"][0], "demo-1.1.tar.gz");
    assert_eq!(json["files"][1]["fold"]["reason"], "record-verified");
    app.run("diff pypi:demo@1.1__cp39-cp39-win32.whl").fails_with("its files are sdist, py3-none-any.whl");
}

#[test]
fn reads_an_html_index_that_pip_is_configured_for() {
    let mut app = App::new();
    app.set("SHIPDIFF_PYPI_INDEX", "");
    app.write(
        ".config/pip/pip.conf",
        format!(
            "[global]\nindex-url = http://127.0.0.1:1/\n[install]\nindex_url = {}/simple\n",
            app.registry.url.replace("//", "//me:p%40ss@")
        ),
    );
    let mut page = String::new();
    for version in ["1.10", "1.9", "2.0.dev1", "2.0rc1", "2.0", "old-style"] {
        let name = format!("demo-{version}.tar.bz2");
        let hash = app.registry.upload("demo", &name, sdist(version).bzip2());
        page += &format!(
            "<a href='/files/{name}#sha256={hash}' {}>x</a>",
            if version == "2.0" { "data-yanked='a &lt; b'" } else { "" }
        );
    }
    app.registry.reply("/simple/demo/", [Reply::Body("text/html", page.into())]);
    assert_eq!(title(&app, "demo"), "demo 1.9__sdist → 1.10__sdist");
    assert_eq!(title(&app, "demo@1.9"), "demo old-style__sdist → 1.9__sdist");
    assert_eq!(title(&app, "demo@2.0rc1"), "demo 2.0.dev1__sdist → 2.0rc1__sdist");
    assert!(app.run("diff pypi:demo@2.0").stderr.contains("2.0 is yanked: a < b"));
    assert!(app.registry.requests("").iter().all(|it| it.contains("authorization: Basic bWU6cEBzcw==")));
}

#[test]
fn other_encodings_are_readable_and_the_patch_keeps_their_bytes() {
    let app = App::new();
    app.registry.upload(
        "demo",
        "demo-1.0-py3-none-any.whl",
        wheel("demo", "1.0", &[("m.py", b"# coding: gbk\nx = '\xc4\xe3\xba\xc3'\n")]),
    );
    assert!(app.run("diff pypi:demo --format review").ok().contains("+x = '你好'"));
    let patch = app.serve(&[]).get("/api/v1/pypi/demo/none/1.0/patch").bytes().unwrap();
    assert!(patch.windows(4).any(|it| it == b"\xc4\xe3\xba\xc3"));
}

#[test]
fn each_failure_is_named() {
    let mut app = App::new();
    app.registry.upload("demo", "demo-1-py3-none-any.whl", b"PK\x03\x04 and no more".to_vec());
    app.registry.upload("demo", "demo-2-py3-none-any.whl", wheel("demo", "2", &[("bomb", vec![0; 2 << 20])]));
    app.registry.upload("demo", "demo-3.tar.gz", sdist("3").gzip());
    app.registry.reply("/files/demo-3.tar.gz", [Reply::Body("application/gzip", sdist("4").gzip())]);
    app.registry.edit("/simple/demo/", |it| it["versions"] = serde_json::json!(["4"]));
    for (version, cause) in
        [(1, "not a readable zip"), (2, "SHIPDIFF_MAX_UNPACKED"), (3, "integrity check"), (4, "has no files")]
    {
        app.run(&format!("diff pypi:demo@none {version} --max-unpacked 1MiB")).fails_with(cause);
    }
    app.set("SHIPDIFF_PYPI_INDEX", "");
    app.set("PIP_CONFIG_FILE", "/dev/null");
    app.set("PATH", "/nowhere");
    app.run("diff pypi:demo").fails_with("--pypi-index");
}
