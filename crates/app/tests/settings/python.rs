use std::{fs, os::unix::fs::PermissionsExt};

use super::{Demand, PASSWORD, SERVER, private_registry, upload, user_with};
use crate::support::{App, Registry, Reply, status};

const PIP_CONF: &str = ".config/pip/pip.conf";
const CORP_INDEX: &str = "[[tool.uv.index]]\nname = \"my-corp\"\nurl = \"{url}/simple\"\n";

fn latest(app: &App, name: &str) -> String {
    app.run(&format!("diff pypi:{name} --format json")).json()["to"]["version"].as_str().unwrap().into()
}

#[test]
fn finds_a_private_index_in_pips_and_uvs_settings() {
    let registry = private_registry(SERVER, Demand::Authorization(PASSWORD));
    let authority = ("$SSL_CERT_FILE", "{home}/ca.pem");
    let stored = "[[credential]]\nservice = \"{url}/\"\nusername = \"me\"\nscheme = \"basic\"\npassword = \"s3cret\"\n";
    let users: &[&[_]] = &[
        &[(PIP_CONF, "[global]\nindex-url = https://me:s3cret@{host}/simple\ncert = {home}/ca.pem\n")],
        &[(
            PIP_CONF,
            "[global]\nextra-index-url = https://me:s3cret@{host}/simple\ntrusted-host =\n  example.com\n  {host}\n",
        )],
        &[("$UV_INDEX", "corp=https://me:s3cret@{host}/simple"), ("$UV_INSECURE_HOST", "127.0.0.1")],
        &[("$UV_EXTRA_INDEX_URL", "{url}/simple"), (".netrc", "machine 127.0.0.1 login me password s3cret"), authority],
        &[
            (".config/uv/uv.toml", "[[index]]\nurl = \"{url}/simple\"\ndefault = true\n"),
            (".local/share/uv/credentials/credentials.toml", stored),
            authority,
        ],
        &[
            ("project/pyproject.toml", CORP_INDEX),
            ("$UV_INDEX_MY_CORP_USERNAME", "me"),
            ("$UV_INDEX_MY_CORP_PASSWORD", "s3cret"),
            authority,
        ],
    ];
    for settings in users {
        let run = user_with(&registry, settings).run("diff pypi:corp");
        assert_eq!(run.status, 0, "{settings:?}: {run:?}");
    }
}

#[test]
fn trusts_only_the_trusted_host_and_shows_a_client_certificate() {
    let registry = private_registry(SERVER, Demand::Certificate);
    let diff = |lines: &str| {
        user_with(&registry, &[(PIP_CONF, &format!("[global]\nindex-url = {{url}}/simple\n{lines}"))])
            .run("diff pypi:corp")
    };
    diff("client-cert = ~/client.pem\ntrusted-host = 127.0.0.1:1").fails_with("invalid peer certificate");
    diff("client-cert = ~/ca.pem\ntrusted-host = {host}").fails_with("holds no unencrypted private key");
    diff("client-cert = ~/client.pem\ntrusted-host = {host}").ok();
}

#[test]
fn uv_takes_the_first_index_that_has_a_name_and_heeds_pins() {
    let registry = Registry::start();
    upload(&registry, "a", "1.0");
    upload(&registry, "b", "1.0");
    let versions = |pyproject: String| {
        let app = user_with(&registry, &[("project/pyproject.toml", &pyproject)]);
        upload(&app.registry, "a", "2.0");
        upload(&app.registry, "b", "2.0");
        [latest(&app, "a"), latest(&app, "b")]
    };
    assert_eq!(versions(CORP_INDEX.into()), ["1.0", "1.0"]);
    assert_eq!(versions(format!("[tool.uv]\nindex-strategy = 'unsafe-best-match'\n{CORP_INDEX}")), ["2.0", "2.0"]);
    let pinned = format!("{CORP_INDEX}explicit = true\n[tool.uv.sources]\nA = {{ index = 'my-corp' }}");
    assert_eq!(versions(pinned), ["1.0", "2.0"]);
}

#[test]
fn a_uv_workspaces_member_uses_the_roots_indexes() {
    let registry = Registry::start();
    upload(&registry, "a", "1.0");
    let root = format!("[tool.uv.workspace]\nmembers = ['proj*']\n{CORP_INDEX}");
    let app =
        user_with(&registry, &[("pyproject.toml", &root), ("project/pyproject.toml", "[tool.uv]\npackage = true")]);
    assert_eq!(latest(&app, "a"), "1.0");
    app.write("pyproject.toml", root.replace("proj*", "other").replace("{url}", &registry.url));
    app.run("diff pypi:a").fails_with("has no package a");
}

#[test]
fn lock_does_not_take_its_index_from_the_project() {
    let registry = Registry::start();
    let files = [("project/pyproject.toml", CORP_INDEX), ("project/old.txt", "a==1.0"), ("project/new.txt", "a==2.0")];
    let app = user_with(&registry, &files);
    app.run("lock old.txt new.txt");
    assert!(registry.requests("").is_empty());
    app.run("lock old.txt new.txt --project-settings");
    assert!(!registry.requests("").is_empty());
}

#[test]
fn an_extra_index_may_answer_403() {
    let extra = Registry::start();
    extra.reply("/simple/a/", [status(403)]);
    extra.reply("/simple/missing/", [status(403)]);
    let user = |variable, address| {
        let app = user_with(&extra, &[(variable, address)]);
        upload(&app.registry, "a", "1.0");
        app
    };
    for variable in ["$PIP_EXTRA_INDEX_URL", "$UV_INDEX"] {
        let app = user(variable, "{url}/simple");
        assert_eq!(latest(&app, "a"), "1.0");
        let run = app.run("diff pypi:missing");
        run.fails_with(&format!("{}/simple/ (chosen by {}; it answered 403)", extra.url, &variable[1..]));
        run.fails_with("has no package missing");
    }
    // Refused credentials pass neither for a missing package nor, under uv, for leave to take the public one.
    let app = user("$PIP_EXTRA_INDEX_URL", "http://me:old@{host}/simple");
    assert_eq!(latest(&app, "a"), "1.0");
    app.run("diff pypi:missing").fails_with("does not accept the credentials");
    user("$UV_INDEX", "http://me:old@{host}/simple").run("diff pypi:a").fails_with("does not accept the credentials");
}

#[test]
fn asks_uv_for_the_default_where_there_is_no_pip() {
    let registry = Registry::start();
    upload(&registry, "a", "1.0");
    let uv = "#!/bin/sh\necho '      --default-index <DEFAULT_INDEX>\n          The default package index (by default: <{url}/simple>).'";
    let app = user_with(&registry, &[("bin/uv", uv), ("$PATH", "{home}/bin"), ("data/pip-default-index", "")]);
    fs::set_permissions(app.path("bin/uv"), fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(latest(&app, "a"), "1.0");
}

#[test]
fn a_name_that_a_flat_or_local_index_has_is_not_sent_to_the_public_one() {
    let registry = Registry::start();
    registry.reply("/list.html", [Reply::Body("text/html", b"<a href='own-1.0-py3-none-any.whl'>x</a>".to_vec())]);
    for index in ["url = '{url}/list.html'\nformat = 'flat'", "url = 'wheels'\nformat = 'flat'", "url = './simple'"] {
        let pyproject = format!("[[tool.uv.index]]\n{index}\n");
        let files = [("project/wheels/own-1.0.tar.gz", ""), ("project/simple/own/index.html", "")];
        let app = user_with(&registry, &[("project/pyproject.toml", &pyproject), files[0], files[1]]);
        upload(&app.registry, "own", "2.0");
        upload(&app.registry, "a", "1.0");
        app.run("diff pypi:own").fails_with("a folder or a flat list");
        assert!(app.registry.requests("own").is_empty());
        assert_eq!(latest(&app, "a"), "1.0");
    }
}

#[test]
fn no_index_is_asked_that_the_installer_would_not_ask() {
    let registry = Registry::start();
    registry.reply("/simple/a/", [status(403)]);
    let with_keyring = format!("[tool.uv]\nkeyring-provider = 'subprocess'\n{CORP_INDEX}");
    for (setting, cause) in [
        ((PIP_CONF, "[global]\nno-index = yes\nfind-links = wheels"), "leaves no index"),
        (("project/uv.toml", "no-index = true"), "leaves no index"),
        (("project/uv.toml", "[[index]]\nurl = 'wheels'\nformat = 'flat'\ndefault = true"), "leaves no index"),
        (("project/pyproject.toml", &with_keyring), "it needs credentials"),
    ] {
        let app = user_with(&registry, &[setting]);
        app.run("diff pypi:a").fails_with(cause);
        assert!(app.registry.requests("").is_empty());
    }
}
