use super::{Demand, PASSWORD, SERVER, TOKEN, private_registry, user_with};
use crate::support::{Registry, Reply};

const NPMRC: &str = "@corp:registry={url}/\n//{host}/:_authToken=s3cret\ncafile={home}/ca.pem\n";
const YARNRC: &str = "# yarn lockfile v1\n\n\n\"@corp:registry\" \"{url}/\"\ncafile \"{home}/ca.pem\"\n";
const YARNRC_YML: &str = "httpsCaFilePath: {home}/ca.pem\n\nnpmScopes:\n  corp:\n    npmAuthToken: s3cret\n    npmRegistryServer: \"{url}/\"\n";
const BUNFIG: &str =
    "[install]\ncafile = \"{home}/ca.pem\"\n[install.scopes]\ncorp = { url = \"{url}/\", token = \"$CORP_TOKEN\" }\n";

#[test]
fn finds_a_private_scope_in_each_package_managers_files() {
    let registry = private_registry(SERVER, Demand::Authorization(TOKEN));
    let token = "//{host}/:_authToken=s3cret\ncafile=~/ca.pem";
    let login = "cafile: {home}/ca.pem\n_auth:\n  {url}/:\n    '@corp':\n      authToken: s3cret\n";
    let users: &[&[_]] = &[
        &[(".npmrc", NPMRC)],
        &[(".config/pnpm/auth.ini", NPMRC)],
        &[(".config/pnpm/config.yaml", login)],
        &[(".config/pnpm/auth.ini", token), ("project/.npmrc", "@corp:registry={url}")],
        &[(".npmrc", token), ("project/pnpm-workspace.yaml", "registries:\n  {url}/:\n    scopes: ['@corp']\n")],
        &[(".npmrc", token), ("project/pnpm-workspace.yaml", "registries:\n  '@corp': {url}/\n")],
        &[(".yarnrc", YARNRC), (".npmrc", "//{host}/:_authToken=s3cret")],
        &[(".yarnrc.yml", YARNRC_YML)],
        &[
            ("project/.yarnrc.yml", "npmScopes:\n  corp:\n    npmRegistryServer: {url}\nhttpsCaFilePath: ../ca.pem"),
            (".yarnrc.yml", "npmRegistries:\n  //{host}:\n    npmAuthToken: ${UNSET:-s3cret}\n"),
        ],
        &[(".bunfig.toml", BUNFIG), ("$CORP_TOKEN", "s3cret")],
        &[("project/bunfig.toml", BUNFIG), ("project/.env", "CORP_TOKEN=s3cret")],
    ];
    for settings in users {
        let run = user_with(&registry, settings).run("diff @corp/lib");
        assert_eq!(run.status, 0, "{settings:?}: {run:?}");
    }
}

#[test]
fn a_workspaces_package_uses_the_roots_npmrc() {
    let registry = private_registry(SERVER, Demand::Authorization(TOKEN));
    let app = user_with(&registry, &[("project/.npmrc", NPMRC), ("project/packages/a/package.json", "{}")]);
    let finds = |workspaces: &str| {
        app.write("project/package.json", format!(r#"{{"workspaces": {workspaces}}}"#));
        let mut command = app.program(env!("CARGO_BIN_EXE_shipdiff"));
        command
            .current_dir(app.path("project/packages/a"))
            .args(["diff", "@corp/lib"])
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(finds(r#"["./packages/*"]"#) && finds(r#"{"packages": ["packages/**"]}"#));
    assert!(!finds(r#"["packages/*", "!packages/a"]"#) && !finds(r#"["*"]"#));
}

#[test]
fn the_projects_package_manager_decides() {
    let registry = private_registry(SERVER, Demand::Authorization(TOKEN));
    let app = user_with(&registry, &[(".yarnrc.yml", YARNRC_YML)]);
    app.write(".npmrc", format!("@corp:registry={}", app.registry.url));
    app.run("diff @corp/lib").fails_with(&format!("chosen by `@corp:registry` in {}", app.path(".npmrc").display()));
    app.write("project/package.json", r#"{"packageManager": "yarn@4.0.0"}"#);
    app.run("diff @corp/lib").ok();
}

#[test]
fn lock_reads_a_projects_files_only_when_told_to() {
    let registry = private_registry(SERVER, Demand::Authorization(TOKEN));
    let lock = |packages: &str| format!(r#"{{"lockfileVersion": 3, "packages": {{"": {{}}{packages}}}}}"#);
    let workspace = "registries:\n  '@corp': https://me@{host}/\n";
    let files = [
        ("project/.npmrc", NPMRC),
        ("project/.yarnrc", YARNRC),
        ("project/.yarnrc.yml", YARNRC_YML),
        ("project/bunfig.toml", BUNFIG),
        ("project/pnpm-workspace.yaml", workspace),
    ];
    let app = user_with(&registry, &files);
    app.write("project/package.json", r#"{"packageManager": "npm@11.0.0"}"#);
    app.write("project/old.json", lock(""));
    app.write("project/new.json", lock(r#", "node_modules/@corp/lib": {"version": "1.0.0"}"#));
    app.run("lock old.json new.json");
    assert_eq!((app.registry.requests("corp").len(), registry.requests("").len()), (1, 0));
    app.run("lock old.json new.json --project-settings").ok();
    assert_eq!(registry.requests(".tgz").len(), 1);
}

#[test]
fn a_public_service_ignores_them_all() {
    let registry = private_registry(SERVER, Demand::Nothing);
    let files =
        [(".config/pnpm/auth.ini", NPMRC), (".yarnrc", YARNRC), (".yarnrc.yml", YARNRC_YML), (".bunfig.toml", BUNFIG)];
    let mut app = user_with(&registry, &files);
    app.set("UV_INDEX", &format!("{}/simple", registry.url));
    let server = app.serve(&["--public"]);
    server.text("/api/v1/npm/@corp/lib/none/1.0.0", 404);
    server.text("/api/v1/pypi/corp/none/1.0", 404);
    assert!(registry.requests("").is_empty());
}

#[test]
fn a_token_stays_with_its_scope_and_its_registry() {
    let registry = Registry::start();
    let scopes = "npmAuthToken: other\nnpmScopes:\n  a: {npmRegistryServer: '{url}', npmAuthIdent: 'me:s3cret'}\n  b: {npmRegistryServer: '{url}'}\n";
    let app = user_with(&registry, &[(".yarnrc.yml", scopes), (".bunfig.toml", "install.registry.token = 'other'")]);
    for name in ["@a/x", "@b/x", "@c/x", "x"] {
        app.run(&format!("diff {name}")).fails_with("has no package");
    }
    assert!(registry.requests("@a")[0].contains(PASSWORD) && registry.requests("@b")[0].contains("Bearer other"));
    assert!(app.registry.requests("").iter().all(|request| !request.contains("authorization")));
}

#[test]
fn errors_name_the_setting_and_quote_no_file() {
    let registry = Registry::start();
    let app = user_with(&registry, &[]);
    app.run("diff @corp/lib").fails_with("--npm-registry or SHIPDIFF_NPM_REGISTRY; no setting gives @corp a registry");
    app.run("diff @jsr/std__path").fails_with("set `@jsr:registry`");
    registry.publish("@jsr/std__path", "1.0.0", &[]);
    user_with(&registry, &[(".npmrc", "@jsr:registry={url}")]).run("diff @jsr/std__path").ok();
    for file in [(".yarnrc.yml", "a: 1\nnpmAuthToken: \"s3cret"), (".bunfig.toml", "a = 1\ntoken = s3cret")] {
        let run = user_with(&registry, &[file]).run("diff x");
        run.fails_with(&format!("{} is not valid at line 2", file.0));
        assert!(!run.stderr.contains("s3cret"));
    }
}

#[test]
fn a_self_signed_certificate_must_be_named_in_date_and_for_its_host() {
    let diff = |registry: &Registry, authority: &str| {
        let settings = [(".npmrc", "@corp:registry={url}\ncafile=~/ca.pem"), ("ca.pem", authority)];
        user_with(registry, &settings).run("diff @corp/lib")
    };
    let (expired, by_name) =
        (include_str!("../certificates/expired.pem"), include_str!("../certificates/common-name.pem"));
    diff(&private_registry(SERVER, Demand::Nothing), by_name).fails_with("`cafile`");
    diff(&private_registry(expired, Demand::Nothing), expired).fails_with("expired");
    let mut registry = private_registry(by_name, Demand::Nothing);
    diff(&registry, by_name).fails_with("invalid peer certificate");
    user_with(&registry, &[(".npmrc", "@corp:registry={url}\nstrict-ssl=false")]).run("diff @corp/lib").ok();
    registry.url = registry.url.replace("127.0.0.1", "localhost");
    registry.publish("@corp/lib", "1.0.0", &[]);
    diff(&registry, by_name).ok();
}

#[test]
fn a_client_certificate_is_shown_only_to_its_registry() {
    let registry = private_registry(SERVER, Demand::Certificate);
    let npmrc = "@corp:registry={url}\ncafile=~/ca.pem\n//{host}/:certfile={home}/client.pem\n//{host}/:keyfile={home}/client.pem";
    let yarnrc = format!("{YARNRC_YML}httpsCertFilePath: client.pem\nhttpsKeyFilePath: client.pem\n");
    user_with(&registry, &[(".npmrc", NPMRC)]).run("diff @corp/lib").fails_with("failed");
    let mut apps = [(".npmrc", npmrc), (".yarnrc.yml", &yarnrc)].map(|file| user_with(&registry, &[file]));
    let elsewhere = private_registry(SERVER, Demand::Certificate);
    for app in &mut apps {
        app.run("diff @corp/lib").ok();
        app.set("SHIPDIFF_ALLOW_ORIGINS", &elsewhere.url);
    }
    registry.reply("/@corp%2flib", [Reply::Status(302, format!("location: {}/@corp%2flib", elsewhere.url))]);
    for app in &apps {
        app.run("diff @corp/lib").fails_with("failed");
    }
    assert!(elsewhere.requests("").is_empty());
}
