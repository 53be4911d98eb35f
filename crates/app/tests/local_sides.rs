use shipdiff_fixtures::npm_package;

use crate::support::{App, wheel};

#[test]
fn prev_is_the_release_before_a_local_archive() {
    let app = App::new();
    for version in ["1.0.0", "1.2.0", "1.3.0-rc.1", "2.0.0"] {
        app.registry.publish("demo", version, &[]);
    }
    for (local, before) in [("1.2.0", "1.0.0"), ("1.10.0", "1.2.0"), ("1.3.0-rc.2", "1.3.0-rc.1"), ("0.1.0", "none")] {
        app.write("project/x.tgz", npm_package("demo", local, &[("a.js", "")]));
        assert_eq!(app.run("diff demo@prev ./x.tgz --format json").json()["from"]["version"], before);
    }
    app.write("project/folder/a.js", "");
    app.run("diff demo@prev ./folder").fails_with("states no valid version");

    for tags in ["py3-none-any", "cp312-cp312-win32"] {
        app.registry.upload("demo", &format!("demo-1.0-{tags}.whl"), wheel("demo", "1.0", &[("m.py", tags)]));
    }
    app.write("project/demo-1.1-cp312-cp312-win32.whl", wheel("demo", "1.1", &[("m.py", "")]));
    let json = app.run("diff pypi:demo@prev demo-1.1-cp312-cp312-win32.whl --format json").json();
    assert_eq!(json["from"]["artifact"], "demo-1.0-cp312-cp312-win32.whl");
}

/// Here these are only odd names of folders, which is enough to see that they are taken for paths.
#[cfg(unix)]
#[test]
fn windows_paths_are_local() {
    let app = App::new();
    for folder in [r"C:\work\", "d:/work/", r"\\host\share\", r"work\"] {
        app.write(&format!("project/{folder}old/a.txt"), "1\n");
        app.write(&format!("project/{folder}new/a.txt"), "2\n");
        assert!(app.run(&format!("diff {folder}old {folder}new")).ok().contains("-1\n+2\n"));
    }
}
