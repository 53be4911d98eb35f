//! Diffs two small trees, and applies the patch more strictly than git would: every line must be where it says.

use std::collections::BTreeMap;

use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_diff::{Options, changes, is_binary, patch};

type Tree = BTreeMap<String, Vec<u8>>;

pub(crate) fn diff_then_apply(input: &[u8]) {
    let (mut old, mut new) = (Tree::new(), Tree::new());
    // A part's first byte gives its side and path, and whether it is long enough to be aligned in pieces.
    for (how, text) in crate::parts(input).filter_map(<[u8]>::split_first).take(8) {
        let path = ["a.js", "b.js", "d/a.js", "e/a.js"][usize::from(how >> 1 & 3)];
        if !is_binary(path, text) {
            let tree = if how & 1 == 0 { &mut old } else { &mut new };
            tree.entry(path.into()).or_default().extend(text.repeat(if how & 0xf0 == 0x70 { 40 } else { 1 }));
        }
    }
    new.retain(|path, text| !is_binary(path, text));
    old.retain(|path, text| !is_binary(path, text));
    let snapshot = |tree: &Tree| {
        let files = tree.iter().map(|(path, text)| File::new(path.clone(), Mode::Regular, text.clone()));
        Snapshot::new(files.collect(), Vec::new())
    };
    let hunks = Options { context: input.len() % 4, ..Options::default() };
    let mut text = Vec::new();
    patch::write(&changes(&snapshot(&old), &snapshot(&new)), patch::Options { hunks, ..Default::default() }, &mut text)
        .expect("writing to memory cannot fail");
    assert!(apply(&text, &old) == new);
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

fn words(line: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(line).split_whitespace().map(str::to_owned).collect()
}

fn apply(patch: &[u8], old: &Tree) -> Tree {
    let (mut tree, mut written) = (old.clone(), Tree::new());
    for section in lines(patch).chunk_by(|_, next| !next.starts_with(b"diff --git ")) {
        let mut hunks = section.chunk_by(|_, next| !next.starts_with(b"@@ "));
        let headers = hunks.next().unwrap_or_default();
        let has = |header: &str| headers.iter().any(|line| line.starts_with(header.as_bytes()));
        let names = words(headers[0]);
        let before = if has("new file") { Vec::new() } else { tree.remove(&names[2][2..]).expect("the file is there") };
        let after = apply_hunks(&before, hunks);
        if has("deleted file") {
            assert!(after.is_empty());
        } else {
            assert!(written.insert(names[3][2..].to_owned(), after).is_none());
        }
    }
    assert!(written.keys().all(|path| !tree.contains_key(path)));
    tree.extend(written);
    tree
}

fn apply_hunks<'a>(text: &[u8], hunks: impl Iterator<Item = &'a [&'a [u8]]>) -> Vec<u8> {
    let (old, mut new, mut next) = (lines(text), Vec::new(), 0);
    for hunk in hunks {
        let header = words(hunk[0]);
        let (removed, added) = (range(&header[1]), range(&header[2]));
        new.extend(&old[next..removed.start]);
        next = removed.start;
        assert_eq!(new.len(), added.start);
        for row in hunk[1..].chunk_by(|_, next| next[0] == b'\\') {
            let (op, line) = (row[0][0], &row[0][1..row[0].len() + 1 - row.len()]);
            if op != b'+' {
                assert_eq!(old[next], line);
                next += 1;
            }
            new.extend((op != b'-').then_some(line));
        }
        assert_eq!((next, new.len()), (removed.end, added.end));
    }
    new.extend(&old[next..]);
    new.concat()
}

/// The indices that `-3,2` names. An empty range is given by the line before it.
fn range(word: &str) -> std::ops::Range<usize> {
    let (start, count) = word[1..].split_once(',').unwrap_or((&word[1..], "1"));
    let [start, count]: [usize; 2] = [start, count].map(|it| it.parse().expect("it is a number"));
    let start = start - usize::from(count > 0);
    start..start + count
}
