//! A name goes only to the registry that it was meant for, since the other may be a stranger's.

use crate::support::{App, Server, wheel};

/// npm has a stranger's `secret`, and the Python index has only an older release of the real one.
fn app() -> App {
    let app = App::new();
    app.registry.publish("secret", "1.0.1", &[]);
    app.registry.upload("secret", "secret-0.9-py3-none-any.whl", wheel("secret", "0.9", &[("m.py", "")]));
    app
}

fn requests_to_npm(app: &App) -> usize {
    app.registry.requests("").len() - app.registry.requests("GET /simple/").len()
}

fn destination(server: &Server, query: &str) -> String {
    server.get(&format!("/go?{query}")).headers()["location"].to_str().unwrap().to_owned()
}

#[test]
fn a_pin_that_the_index_lacks_is_an_error_that_gives_the_npm_form() {
    let app = app();
    app.registry.publish("absent", "1.0.1", &[]);
    app.run("diff secret==1.0.1").fails_with("for npm's package, write secret@VERSION");
    app.run("diff absent==1.0.0 1.0.1").fails_with("for npm's package, write absent@VERSION");
    app.run("source absent==1.0.1").fails_with("for npm's package, write absent@VERSION");
    assert_eq!(requests_to_npm(&app), 0);
    app.run("diff secret==1.0.1 --ecosystem npm").ok();
}

#[test]
fn a_name_that_npm_lacks_is_an_error_that_gives_the_python_form() {
    let app = App::new();
    app.run("diff secret@1.0.0").fails_with("for the Python package, write pypi:secret");
    assert!(app.registry.requests("/simple/").is_empty());
}

#[test]
fn the_box_asks_the_reader_and_no_registry() {
    let app = app();
    let server = app.serve(&[]);
    let question = server.text("/go?q=secret+1.0.1", 200);
    assert!(question.contains("/npm/secret/prev/1.0.1") && question.contains("/pypi/secret/prev/1.0.1"), "{question}");
    for query in ["q=secret+1.0.1&on=pypi", "q=secret@1.0.1&on=pypi", "q=secret@1.0.1&ecosystem=pypi"] {
        assert_eq!(destination(&server, query), "/pypi/secret/prev/1.0.1");
    }
    assert_eq!(destination(&server, "q=secret==0.9&ecosystem=npm"), "/npm/secret/prev/0.9");
    assert!(app.registry.requests("").is_empty());
    assert!(server.text("/pypi/secret/prev/1.0.1", 404).contains("Look for secret on npm"));
    assert_eq!(requests_to_npm(&app), 0);
}

#[test]
fn bare_names_in_a_requirements_file_are_pythons() {
    let app = App::new();
    for (file, name) in [("requirements/dev.txt", "a"), ("constraints.txt", "b"), ("base.in", "c")] {
        app.write(&format!("project/{file}"), name);
        app.run(&format!("watch import {file}")).ok();
    }
    app.run("watch run --once").ok();
    assert_eq!((app.registry.requests("/simple/").len(), requests_to_npm(&app)), (3, 0));
}
