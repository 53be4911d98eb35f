//! Generated histories are published and committed alike, and the answers compared with git's.

use std::{collections::BTreeMap, fs};

use fastrand::Rng;

use crate::support::App;

const RELEASES: usize = 10;
const WORDS: [&str; 3] = ["alpha", "beta", "aa"];

/// No line occurs twice, so that only one alignment is right.
type Tree = BTreeMap<String, Vec<String>>;

fn line(random: &mut Rng) -> String {
    format!("{} {}\n", random.u64(..), random.choice(["alpha", "beta beta", "aaa", "plain", "other"]).unwrap())
}

fn new_path(random: &mut Rng) -> String {
    format!("{}/f{}.txt", random.choice(["lib", "src"]).unwrap(), random.u32(..))
}

fn add_file(tree: &mut Tree, random: &mut Rng) {
    tree.insert(new_path(random), (0..40).map(|_| line(random)).collect());
}

fn next_tree(earlier: &[Tree], random: &mut Rng) -> Tree {
    if earlier.len() > 1 && random.u8(..5) == 0 {
        return earlier[earlier.len() - 2].clone();
    }
    let mut tree = earlier.last().unwrap().clone();
    for _ in 0..2 {
        let path = random.choice(tree.keys()).unwrap().clone();
        let mut lines = tree.remove(&path).unwrap();
        let (at, kind) = (random.usize(..lines.len()), random.u8(..8));
        match kind {
            0 | 1 => lines.insert(at, line(random)),
            2 => drop(lines.remove(at)),
            3 | 4 => lines[at] = line(random),
            5 => add_file(&mut tree, random),
            _ => {}
        }
        if kind != 7 || tree.is_empty() {
            tree.insert(if kind == 4 || kind == 6 { new_path(random) } else { path }, lines);
        }
    }
    tree
}

fn git(app: &App, arguments: &[&str]) -> String {
    let mut command = app.program("git");
    command.current_dir(app.path("repository")).args(["-c", "user.name=a", "-c", "user.email=a@example.com"]);
    let output = command.args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn publish_and_commit(app: &App, tree: &Tree, version: &str) {
    let files: Vec<_> = tree.iter().map(|(path, lines)| (path.as_str(), lines.concat())).collect();
    app.registry.publish("demo", version, &files.iter().map(|(path, text)| (*path, text.as_str())).collect::<Vec<_>>());
    git(app, &["rm", "-rq", "--ignore-unmatch", "."]);
    for (path, text) in files {
        let path = app.path("repository").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    git(app, &["add", "."]);
    git(app, &["commit", "-q", "--allow-empty", "-m", version]);
}

fn check(seed: u64) {
    let (app, mut random, mut first) = (App::new(), Rng::with_seed(seed), Tree::new());
    (0..3).for_each(|_| add_file(&mut first, &mut random));
    let mut trees = vec![first];
    while trees.len() < RELEASES {
        trees.push(next_tree(&trees, &mut random));
    }
    fs::create_dir(app.path("repository")).unwrap();
    git(&app, &["init", "-q"]);
    trees.iter().enumerate().for_each(|(minor, tree)| publish_and_commit(&app, tree, &format!("1.{minor}.0")));
    let server = app.serve(&[]);

    let some_file = random.choice(trees[RELEASES / 2].keys()).unwrap().as_str();
    let some_folder = &some_file[..3];
    for path in ["", some_folder, some_file] {
        for text in WORDS.into_iter().chain([""]).filter(|text| !(text.is_empty() && path.is_empty())) {
            let pickaxe = if text.is_empty() { "--full-history".to_owned() } else { format!("-S{text}") };
            let expected =
                git(&app, &["log", "-M", "--format=%s", &pickaxe, "--", if path.is_empty() { "." } else { path }]);
            let log = server.json(&format!("/api/v1/npm/demo/-/log?path={path}&text={text}"));
            let found: Vec<_> =
                log["releases"].as_array().unwrap().iter().map(|it| it["version"].as_str().unwrap()).collect();
            assert_eq!(found, expected.lines().collect::<Vec<_>>(), "seed {seed}, path {path:?}, text {text:?}");
        }
    }

    for path in trees[RELEASES - 1].keys() {
        let blame = git(&app, &["blame", "--line-porcelain", "--", path]);
        for (index, version) in blame.lines().filter_map(|line| line.strip_prefix("summary ")).enumerate() {
            if index % 8 != 0 && version == "1.0.0" {
                continue;
            }
            let address = format!("/api/v1/npm/demo/1.0.0/1.{}.0/origin?path={path}&line=R{}", RELEASES - 1, index + 1);
            if version == "1.0.0" {
                assert!(server.text(&address, 404).contains("both ends have it"));
            } else {
                assert_eq!(server.json(&address)["version"], version, "seed {seed}, {address}");
            }
        }
    }
}

#[test]
fn paths_texts_and_lines_agree_with_git() {
    (0..4).for_each(check);
}
