//! The databases of released versions, migrated where they are and restored from a backup.
//! `data-folders/README.md` says what each holds.

use std::{fs, path::PathBuf};

use serde_json::json;
use sha2::{Digest, Sha384};

use crate::{
    receivers::{is_signed, secret},
    support::{App, Reply, bodies, eventually, findings, status},
    update_store::finished,
};

const FINISHED_UPDATE: &str = "/updates/0d820700cbeb9c9a926a84970b274c6b";
const UNFINISHED_UPDATE: &str = "/updates/d35fb058a03a0fec68a3bb0e79377af8";
const RETRYABLE_UPDATE: &str = "/updates/a723c28dc134892ca41c0ce6effae5ae";

/// Prints the schema's version, and then statements that give PostgreSQL the rows of a data folder, but for its jobs.
const DUMP_ROWS: &str = r#"
import sqlite3
db = sqlite3.connect('../data/shipdiff.db')
print(db.execute('SELECT max(version) FROM _sqlx_migrations').fetchone()[0])
present = [name for name, in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
tables = '''installation archives evidence watched_packages watches removed_watches source_watches receivers
    watch_receivers detached_secrets events inbox inbox_names deliveries updates update_ticks'''.split()
quoted = lambda value: 'NULL' if value is None else "'" + str(value).replace("'", "''") + "'"
print('DELETE FROM installation;')
for table in filter(present.__contains__, tables):
    for row in db.execute(f'SELECT * FROM {table}'):
        print(f"INSERT INTO {table} VALUES ({', '.join(map(quoted, row))});")
for table in ['watches', 'events', 'deliveries']:
    print(f"DO $$ BEGIN PERFORM setval(pg_get_serial_sequence('{table}', 'id'), 100); END $$;")
"#;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    InPlace,
    Restored,
}

fn in_repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// An installation with what `release` stored, and with what `statements` then change in that.
fn upgraded_from(release: &str, way: Way, statements: &str) -> App {
    let mut app = App::new();
    app.set("http_proxy", &app.registry.url.clone());
    app.set("no_proxy", "127.0.0.1");
    let archive = in_repository(&format!("crates/app/tests/data-folders/{release}.tar.gz"));
    assert!(app.program("tar").arg("-xzf").arg(archive).arg("-C..").status().unwrap().success());
    app.execute_on_sqlite(statements);
    if way == Way::Restored {
        fs::rename(app.path("data"), app.path("backup")).unwrap();
        app.run("restore ../backup").ok();
    } else if app.shared.is_some() {
        load_into_postgres(&app);
    }
    app
}

/// Makes the database as the release would have left it there.
fn load_into_postgres(app: &App) {
    let dump = String::from_utf8(app.program("python3").args(["-c", DUMP_ROWS]).output().unwrap().stdout).unwrap();
    let (sqlite_version, rows) = dump.split_once('\n').unwrap();
    // PostgreSQL's first migration is SQLite's first three.
    let last_version = sqlite_version.parse::<usize>().unwrap() - 2;
    app.execute(
        "CREATE TABLE _sqlx_migrations (version BIGINT PRIMARY KEY, description TEXT NOT NULL,
         installed_on TIMESTAMPTZ NOT NULL DEFAULT now(), success BOOLEAN NOT NULL, checksum BYTEA NOT NULL,
         execution_time BIGINT NOT NULL)",
    );
    let folder = fs::read_dir(in_repository("crates/store/migrations/postgres")).unwrap();
    let mut files: Vec<_> = folder.map(|file| file.unwrap().path()).collect();
    files.sort();
    for (file, version) in files.iter().zip(1..=last_version) {
        let migration = fs::read_to_string(file).unwrap();
        let checksum = hex::encode(Sha384::digest(&migration));
        app.execute(&migration);
        app.execute(&format!(
            "INSERT INTO _sqlx_migrations VALUES ({version}, '', now(), TRUE, decode('{checksum}', 'hex'), 0)"
        ));
    }
    app.execute(rows);
}

fn receiver_states(app: &App) -> Vec<String> {
    app.run("receiver list").ok().lines().map(|line| line.split_once('\t').unwrap().1.to_owned()).collect()
}

#[test]
fn watches_that_held_their_receivers_come_to_share_them() {
    for way in [Way::InPlace, Way::Restored] {
        let app = upgraded_from("ff60b54", way, "");
        for path in ["shared", "gone"] {
            app.registry.reply(&format!("http://hooks.example.com/{path}"), [status(200)]);
        }
        let expected = [
            "Slack 1\tslack\t1 watch\tdisabled, 1 undelivered",
            "Webhook 1\twebhook\t2 watches\tenabled, 2 undelivered, a separate secret for 1 watch",
        ];
        // Processes that start together convert it once.
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert_eq!(receiver_states(&app), expected));
            }
        });
        app.run("watch pause --all").ok();
        let list = app.run("receiver list").ok();
        app.run(&format!("receiver enable {}", list.split('\t').next().unwrap())).ok();
        if app.shared.is_some() && way == Way::InPlace {
            app.run("watch redeliver --all").ok();
        }
        app.run("watch run --once").ok();
        assert_eq!(app.run("watch deliveries --format json").json()["deliveries"], json!([]));
        assert_eq!(app.registry.requests("example.com/gone").len(), 1);
        assert!(is_signed(&app.registry, "a", &secret(1)) && is_signed(&app.registry, "b", &secret(2)));
    }
}

/// A node of the first release could write its own list into a database that the second had migrated.
#[test]
fn a_list_that_an_older_node_wrote_last_wins() {
    let own =
        json!([{"kind": "webhook", "url": "http://hooks.example.com/team", "secret": secret(3), "disabled": true}]);
    let statements = format!(
        "UPDATE watches SET notify = '{own}' WHERE name = 'demo'; UPDATE watches SET notify = '[]' WHERE name = 'other'"
    );
    let app = upgraded_from("debcbbd", Way::InPlace, &statements);
    let watches = app.run("watch list --format json").json();
    assert_eq!(watches["watches"][0]["notify"][0]["disabled"], true);
    assert_eq!(watches["watches"][1]["notify"], json!([]));

    app.registry.reply("http://hooks.example.com/moved", [status(200)]);
    app.run("watch pause --all").ok();
    app.run("receiver edit team --url http://hooks.example.com/moved").ok();
    app.run("watch run --once").ok();
    assert!(is_signed(&app.registry, "demo", &secret(3)));
    app.run(&format!("receiver edit team --secret {}", secret(9))).ok();
    app.run("receiver test team").ok();
    assert!(is_signed(&app.registry, "demo", &secret(9)));
}

#[test]
fn an_old_removal_links_to_its_page() {
    let removal = "UPDATE events SET event = replace(event, 'release.published', 'release.removed') WHERE id = 1";
    let app = upgraded_from("ff60b54", Way::InPlace, removal);
    let server = app.serve(&[]);
    let events = server.events();
    let page = format!("/events/{}", events[0]["uid"].as_str().unwrap());
    assert_eq!(events[0]["url"], format!("{}{page}", server.url));
    assert!(events[1]["url"].as_str().unwrap().contains("/npm/"));
    server.text(&page, 200);
}

#[test]
fn an_unfinished_update_is_taken_up_and_all_else_stays() {
    for way in [Way::InPlace, Way::Restored] {
        let app = upgraded_from("debcbbd", way, "");
        app.registry.publish("late", "1.0.0", &[]);
        app.registry.reply("http://hooks.example.com/team", [Reply::Late(status(200).into())]);
        let expected = "team\twebhook\t2 watches\tenabled, 1 undelivered, a separate secret for 1 watch";
        assert_eq!(receiver_states(&app), [expected]);
        let watches = app.run("watch list").ok();
        assert!(watches.contains("npm:other\t5m (with source)") && watches.matches("with source").count() == 1);
        if app.shared.is_some() && way == Way::InPlace {
            app.run("watch redeliver --all").ok();
        }

        app.registry.release();
        let server = app.serve(&[]);
        let update = finished(&server, FINISHED_UPDATE);
        assert_eq!(update["ticked"], json!([0]));
        assert_eq!(findings(&update["report"]["packages"][0]), ["high install-script package.json:1"]);
        let update = finished(&server, UNFINISHED_UPDATE);
        assert_eq!(update["report"]["packages"][0]["artifacts"], json!(["late-1.0.0.tgz"]), "{update}");
        assert_eq!(findings(&server.events()[0]), ["high install-script package.json:1"]);
        eventually(|| !bodies(&app.registry).is_empty());
        assert!(is_signed(&app.registry, "demo", &secret(2)));
    }
}

#[test]
fn old_events_are_open_if_they_have_findings() {
    let with_nul = r#"UPDATE events SET event = replace(event, '"tag":', '"odd":"\u0000 \\u0000","tag":')"#;
    for way in [Way::InPlace, Way::Restored] {
        for release in ["0.1.0", "ff60b54", "debcbbd"] {
            let app = upgraded_from(release, way, with_nul);
            let events = app.run("watch events --format json").json()["events"].as_array().unwrap().clone();
            assert!(!events.is_empty());
            for event in events {
                let has_findings = findings(&event).iter().any(|finding| !finding.starts_with("info"));
                assert_eq!(event["state"] == "open", has_findings, "{event}");
                let filter = format!("--name {} --since {}", event["name"], event["timestamp"]).replace('"', "");
                assert!(app.run(&format!("watch events {filter}")).ok().contains(event["version"].as_str().unwrap()));
            }
        }
    }
}

#[test]
fn patterns_notes_and_an_update_that_can_be_tried_again_stay() {
    for way in [Way::InPlace, Way::Restored] {
        let app = upgraded_from("0.2.0", way, "");
        assert!(app.run("watch list").ok().contains("npm:@acme/*"));
        let events = app.run("watch events --format json").json();
        let states = events["events"].as_array().unwrap().iter();
        let states: Vec<_> = states.map(|event| json!([event["name"], event["state"], event["note"]])).collect();
        assert_eq!(states, [json!(["@acme/tool", "open", null]), json!(["demo", "resolved", "Read it"])]);
        assert!(app.run("watch events --search TOOL").ok().contains("@acme/tool"));

        let server = app.serve(&[]);
        assert_eq!(finished(&server, RETRYABLE_UPDATE)["ticked"], json!([0]));
        assert!(server.text(RETRYABLE_UPDATE, 200).contains("Try again"));
    }
}
