//! Patches are checked by the real git.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::Path,
    process::Command,
};

use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_diff::{LineDiff, Whitespace, changes, patch, words};

type Tree = BTreeMap<Vec<u8>, (Mode, Vec<u8>)>;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn tree() -> impl Strategy<Value = Tree> {
    const NAMES: &[&[u8]] = &[
        b"a",
        b"b.js",
        b"c d",
        b" e ",
        b"caf\xc3\xa9",
        b"\xe9",
        b"q\"\\",
        b"t\tn\n",
        b"-",
        b"x-0123abcd.js",
        b"x-4567abcd.js",
    ];
    const PIECES: &[&[u8]] = &[
        b"one\n",
        b"two\n",
        b"function f() {\n",
        b"}\n",
        b"\n",
        b"crlf\r\n",
        b"no end",
        b"\0",
        b"\xff\xfe",
        b"-- a\n",
        b"\\ No\n",
        b"a longer line that makes files alike\n",
        b"\0\x01\x02\x03",
    ];
    let path = vec(select(NAMES), 1..3).prop_map(|it| it.join(&b'/'));
    let contents = vec(select(PIECES), 0..12).prop_map(|it| it.concat());
    let mode = select(&[Mode::Regular, Mode::Regular, Mode::Executable, Mode::Link][..]);
    vec((path, mode, contents), 0..10).prop_map(|files| {
        let mut tree = Tree::new();
        let is_inside = |inner: &[u8], outer: &[u8]| inner.starts_with(&[outer, b"/"].concat());
        for (path, mode, contents) in files {
            // git refuses to write below a path that was a link, so links get names that no folder has.
            let (path, contents) = match mode {
                Mode::Link if path.contains(&b'/') => (path, format!("to{}", contents.len()).into()),
                Mode::Link => continue,
                _ => (path, contents),
            };
            if !tree.keys().any(|other| is_inside(other, &path) || is_inside(&path, other)) {
                tree.insert(path, (mode, contents));
            }
        }
        tree
    })
}

fn snapshot(tree: &Tree) -> Snapshot {
    Snapshot::new(
        tree.iter().map(|(path, (mode, body))| File::new(path.clone(), *mode, body.clone())).collect(),
        Vec::new(),
    )
}

fn write_tree(root: &Path, tree: &Tree) {
    fs::create_dir_all(root).unwrap();
    for (path, (mode, contents)) in tree {
        let path = root.join(OsStr::from_bytes(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if *mode == Mode::Link {
            std::os::unix::fs::symlink(OsStr::from_bytes(contents), &path).unwrap();
        } else {
            fs::write(&path, contents).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(if *mode == Mode::Regular { 0o644 } else { 0o755 }))
                .unwrap();
        }
    }
}

fn read_tree(root: &Path, folder: &Path, tree: &mut Tree) {
    for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
        let name = path.strip_prefix(root).unwrap().as_os_str().as_bytes().to_vec();
        if let Ok(target) = path.read_link() {
            tree.insert(name, (Mode::Link, target.as_os_str().as_bytes().to_vec()));
        } else if path.is_dir() {
            read_tree(root, &path, tree);
        } else {
            tree.insert(
                name,
                (Mode::of_permissions(path.metadata().unwrap().permissions().mode()), fs::read(&path).unwrap()),
            );
        }
    }
}

fn patch_of(old: &Tree, new: &Tree, options: patch::Options) -> Vec<u8> {
    let mut text = Vec::new();
    patch::write(&changes(&snapshot(old), &snapshot(new)), options, &mut text).unwrap();
    text
}

fn git(folder: &Path, args: &[&str]) -> std::process::Output {
    Command::new("git").args(args).env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(folder).output().unwrap()
}

fn lines(most: usize) -> impl Strategy<Value = Vec<u8>> {
    (2..3000_u32)
        .prop_flat_map(move |kinds| vec(0..kinds, 0..most))
        .prop_map(|it| it.iter().flat_map(|n| format!("{n} x\n").into_bytes()).collect())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn git_apply_rebuilds_the_new_tree(old in tree(), new in tree()) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("tree");
        write_tree(&root, &old);
        let patch = patch_of(&old, &new, patch::Options { binaries: patch::Binaries::Include, ..Default::default() });
        fs::write(folder.path().join("patch"), &patch).unwrap();
        let applied = git(&root, &["apply", "--allow-empty", "--whitespace=nowarn", "../patch"]);
        prop_assert!(applied.status.success(), "{applied:?}\n{}", String::from_utf8_lossy(&patch));
        let mut rebuilt = Tree::new();
        read_tree(&root, &root, &mut rebuilt);
        prop_assert_eq!(rebuilt, new);
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn line_and_word_edits_rebuild_long_texts(start in lines(5000), old in lines(5000), new in lines(5000)) {
        let (old, new) = ([&old[..], &start].concat(), [&start[..], &new].concat());
        let diff = LineDiff::new(&old, &new, Whitespace::Compare);
        let by_line = diff.edits.iter().map(|it| (diff.old.bytes(it.old.clone()), diff.new.bytes(it.new.clone()))).collect();
        let by_word: Vec<_> = words::diff(&old, &new).into_iter().map(|it| (it.old, it.new)).collect();
        for edits in [by_line, by_word] {
            let mut rebuilt = old.clone();
            for (from, to) in edits.into_iter().rev() {
                rebuilt.splice(from, new[to].iter().copied());
            }
            prop_assert!(rebuilt == new);
        }
    }
}

#[test]
fn hunks_are_the_ones_git_prints() {
    let function =
        |name: &str, body: &str| format!("function {name}() {{\n{}  {body};\n}}\n\n", "  step();\n".repeat(4));
    let long = "a".repeat(70) + "é";
    let old = [function("a", "x"), function(&long, "y"), function("c", "z  = 1"), "end".into()].concat();
    let new = [function("a", "X"), function("new", "n"), function(&long, "Y"), function("c", "z = 1"), "end\n".into()]
        .concat();
    let [old, new] = [old, new].map(|text| Tree::from([(b"a.js".to_vec(), (Mode::Regular, text.into_bytes()))]));
    let folder = tempfile::tempdir().unwrap();
    write_tree(&folder.path().join("a"), &old);
    write_tree(&folder.path().join("b"), &new);
    let hunks = |patch: Vec<u8>| String::from_utf8(patch).unwrap().split_once("\n@@").unwrap().1.to_owned();
    for (flag, context, whitespace) in
        [("-U3", 3, Whitespace::Compare), ("-U0", 0, Whitespace::Compare), ("-w", 3, Whitespace::Ignore)]
    {
        let options = patch::Options { hunks: shipdiff_diff::Options { context, whitespace }, ..Default::default() };
        let theirs = git(folder.path(), &["diff", "--no-index", flag, "a", "b"]).stdout;
        assert_eq!(hunks(patch_of(&old, &new, options)), hunks(theirs), "{flag}");
    }
}
