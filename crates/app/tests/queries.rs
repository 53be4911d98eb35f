//! How the API reads its query strings.

use serde_json::Value;

use crate::support::App;

#[test]
fn a_refusal_names_its_parameter() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[]);
    let server = app.serve(&[]);
    for (path, detail) in [
        ("npm/demo/none/1.0.0?limit=0", "`limit` is not valid: number would be zero for non-zero type"),
        ("npm/demo/none/1.0.0?cursor=x&limit=1", "`cursor` is not valid: invalid digit found in string"),
        ("npm/demo/none/1.0.0?to_digest=", "`to_digest` is not valid: "),
        ("npm/demo/none/1.0.0/file?view=raw", "`path` is missing"),
        ("npm/demo/none/1.0.0/file?path=", "`path` is missing"),
        ("npm/demo/none/1.0.0/file?path=a&context=-1", "`context` is not valid: invalid digit found in string"),
        ("npm/demo/none/1.0.0/file?path=a&whitespace=x", "`whitespace` is `compare` or `ignore`"),
        ("npm/demo/none/1.0.0/review?format=x", "`format` is `text` or `markdown`"),
        ("npm/demo/-/1.0.0/raw", "`path` is missing"),
        ("npm/demo/-/1.0.0/raw?path=a&digest=", "`digest` is not valid: "),
        ("events?limit=70000", "`limit` is not valid: number too large to fit in target type"),
    ] {
        let problem: Value = serde_json::from_str(&server.text(&format!("/api/v1/{path}"), 400)).unwrap();
        assert!(problem["detail"].as_str().unwrap().starts_with(detail), "{path}: {problem}");
    }
}

#[test]
fn the_last_value_counts_and_empty_or_unknown_parameters_do_not() {
    let app = App::new();
    app.registry.publish("demo", "1.0.0", &[("a.txt", "a\n")]);
    let server = app.serve(&[]);
    let get = |rest: &str| server.text(&format!("/api/v1/npm/demo/none/1.0.0{rest}"), 200);
    for (written, meant) in [
        ("?limit=x&limit=1", "?limit=1"),
        ("?limit=1&limit=&cursor=&from_name=&digest=&other=1", ""),
        ("?cursor=%2Fa%3Flimit%3D9%26cursor%3D1", "?cursor=1"),
        ("/file?path=a.txt&view=&context=&whitespace=", "/file?path=a.txt"),
        ("/patch?limit=x", "/patch"),
        ("/review?format=review", "/review?format=text"),
    ] {
        assert_eq!(get(written), get(meant), "{written}");
    }
}
