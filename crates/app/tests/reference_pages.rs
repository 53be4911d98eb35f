//! Compares our hunks with text dumps of existing diff pages. It downloads the two pairs that they show.

use std::{collections::BTreeMap, fs, process::Command};

fn lines_by_file<'a>(
    lines: impl Iterator<Item = &'a str>,
    path_in: impl Fn(&'a str) -> Option<String>,
) -> BTreeMap<String, Vec<&'a str>> {
    let (mut files, mut path) = (BTreeMap::<_, Vec<_>>::new(), String::new());
    for line in lines.map(str::trim_end).filter(|it| !it.is_empty()) {
        match path_in(line) {
            Some(next) => path = next,
            None if line.starts_with("@@") || files.contains_key(&path) => {
                files.entry(path.clone()).or_default().push(line)
            }
            None => {}
        }
    }
    files
}

#[test]
fn wheel_hunks_match_the_reference_pages() {
    let Some(folder) = std::env::var_os("SHIPDIFF_TEST_PAGES") else {
        return eprintln!("skipped: SHIPDIFF_TEST_PAGES is not set");
    };
    let pages = fs::read_dir(folder).unwrap().map(|it| fs::read_to_string(it.unwrap().path()).unwrap());
    let pages: Vec<_> = pages.filter(|it| it.lines().next().unwrap().ends_with(".whl")).collect();
    assert!(!pages.is_empty());
    for page in pages {
        let (title, data) = (page.lines().next().unwrap(), tempfile::tempdir().unwrap());
        let [name, from, _, to] = title.split(' ').collect::<Vec<_>>()[..] else { panic!("{title}") };
        let mut command = Command::new(env!("CARGO_BIN_EXE_shipdiff"));
        let output = command
            .args(["diff", &format!("pypi:{name}@{from}"), to])
            .env("SHIPDIFF_DATA_DIR", data.path())
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stderr).starts_with(title),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );

        let patch = String::from_utf8_lossy(&output.stdout);
        let ours = lines_by_file(patch.lines(), |it| {
            it.starts_with("diff --git").then(|| it.rsplit(" b/").next().unwrap().into())
        });
        let is_path = |line: &str| !line.starts_with([' ', '+', '-', '@', '\\']);
        let theirs = lines_by_file(page.lines().skip(1), |it| {
            is_path(it).then(|| it.rsplit("→ ").next().unwrap().replace('}', ""))
        });
        assert!(theirs.len() > 3);
        theirs.iter().for_each(|(path, lines)| assert_eq!(&ours[path], lines, "{path}"));
    }
}
