//! The review as text and as Markdown, which the service draws from the stored comparison.

use std::fs;

use crate::support::{App, Reply, Server, eventually, noise};

const COMPARISON: &str = "/api/v1/npm/demo/1.0.0/1.0.1";
const COMPUTATIONS: &str = "computation_duration_seconds_count";

/// A pair with a finding, a changed manifest, a second view, a fold, a move and a removal.
fn app_with_releases() -> App {
    let app = App::new();
    let minified = |number: u32| format!("function f(a){{return a+{number}}};").repeat(60);
    let moved = noise(1, 400);
    let old = [("a.min.js", &*minified(1)), ("gone.js", "gone()\n"), ("old.txt", &moved), ("z.txt", "before\n")];
    let manifest = r#"{"name": "demo", "version": "1.0.1", "scripts": {"install": "node a.min.js"}}"#;
    let new = [("a.min.js", &*minified(2)), ("new.txt", &moved), ("package.json", manifest), ("z.txt", "after\n")];
    app.registry.publish("demo", "1.0.0", &old);
    app.registry.publish("demo", "1.0.1", &new);
    app
}

fn texts(server: &Server) -> [String; 2] {
    ["review", "markdown"].map(|format| server.text(&format!("{COMPARISON}/review?format={format}"), 200))
}

fn texts_of_the_command(app: &App) -> [String; 2] {
    ["review", "markdown"].map(|format| app.run(&format!("diff demo@1.0.0 1.0.1 --format {format}")).ok())
}

#[test]
fn json_pages_text_and_markdown_cost_one_analysis() {
    let app = app_with_releases();
    let expected = texts_of_the_command(&app);
    for part in ["install-script", "pretty view", "gone.js (removed", "Folded as moved"] {
        assert!(expected.iter().all(|text| text.contains(part)), "{part}: {expected:?}");
    }

    let server = app.serve(&[]);
    server.json(COMPARISON);
    // From here on, any reading of the archives would show as a failure or as a download.
    for archive in app.blob_files("archives") {
        fs::remove_file(archive).unwrap();
    }
    server.text("/npm/demo/1.0.0/1.0.1?search=after", 200);
    assert_eq!(texts(&server), expected);
    assert_eq!((server.metric(COMPUTATIONS), server.metric("downloads_total")), (1.0, 0.0));
}

#[test]
fn a_text_is_drawn_again_from_a_comparison_that_is_made_again() {
    let app = app_with_releases();
    let expected = texts_of_the_command(&app);
    let server = app.serve(&[]);
    server.json(COMPARISON);
    // First only the comparison is there to be damaged, and then the texts are too.
    for computations in [2.0, 3.0] {
        for path in app.blob_files("derived") {
            let mut bytes = fs::read(&path).unwrap();
            *bytes.last_mut().unwrap() ^= 1;
            fs::write(path, bytes).unwrap();
        }
        assert_eq!(texts(&server), expected);
        assert_eq!(server.metric(COMPUTATIONS), computations);
    }
}

#[test]
fn a_view_holds_no_memory_while_its_comparison_is_made_again() {
    // Only the first request finds the comparison damaged, and later ones join its work, so each has its own service.
    for path in ["/npm/demo/none/1.0.0?part=search&search=x", "/api/v1/npm/demo/none/1.0.0/file?path=a.txt"] {
        let app = App::new();
        let files = [("a.txt", &*noise(1, 12_000).repeat(200)), ("b.txt", &noise(2, 600_000))];
        app.registry.publish("demo", "1.0.0", &files);
        let server = app.serve(&["--timeout", "600"]);
        server.json("/api/v1/npm/demo/none/1.0.0");
        for blob in app.blob_files("derived").into_iter().chain(app.blob_files("archives")) {
            fs::remove_file(blob).unwrap();
        }
        app.registry.reply("/demo/-/demo-1.0.0.tgz", [Reply::Stall]);

        // The request waits for a download that never ends.
        let request = server.request(path);
        std::thread::spawn(move || request.send());
        eventually(|| server.log().contains("will be made again"));
        eventually(|| app.registry.requests("demo-1.0.0.tgz").len() == 2);
        assert_eq!(server.metric(r#"memory_reserved_bytes{share="views"}"#), 0.0, "{path}");
    }
}
