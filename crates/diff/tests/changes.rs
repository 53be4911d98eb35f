use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_diff::{LineDiff, Marking, SpanKind, Text, Whitespace, changes, display_path, is_binary};

fn listed(old: &[(&str, &str)], new: &[(&str, &str)]) -> Vec<String> {
    let [old, new] = [old, new].map(|files| {
        Snapshot::new(
            files.iter().map(|(path, text)| File::new(*path, Mode::Regular, text.to_string())).collect(),
            Vec::new(),
        )
    });
    changes(&old, &new)
        .iter()
        .map(|it| format!("{} {}", it.status().as_str(), display_path(it.old_path(), it.path())))
        .collect()
}

#[test]
fn pairs_identical_similar_and_hashed_files() {
    let old = [("a.js", "same"), ("lib/b.js", "1\n2\n3\n4\n"), ("dist/c-0123abcd.js", "old"), ("gone.js", "x\ny\n")];
    let new = [("z.js", "same"), ("lib/c.js", "1\n2\n3\n5\n"), ("dist/c-9876fedc.js", "new"), ("other.js", "p\nq\n")];
    let expected = [
        "renamed dist/{c-0123abcd.js → c-9876fedc.js}",
        "removed gone.js",
        "renamed lib/{b.js → c.js}",
        "added other.js",
        "renamed a.js → z.js",
    ];
    assert_eq!(listed(&old, &new), expected);
}

#[test]
fn empty_files_move_only_with_their_folder() {
    let old = [("p/old/__init__.py", ""), ("p/old/m.py", "m"), ("x/py.typed", "")];
    let new = [("p/new/__init__.py", ""), ("p/new/m.py", "m"), ("y/py.typed", "")];
    let expected =
        ["renamed p/{old → new}/__init__.py", "renamed p/{old → new}/m.py", "removed x/py.typed", "added y/py.typed"];
    assert_eq!(listed(&old, &new), expected);
}

#[test]
fn a_nul_does_not_make_a_script_binary() {
    assert!(!is_binary("a.js", b"/*\0\0\0\0\0\0\0\0*/run()"));
    assert!(!is_binary("data", b"require('child_process'); // \0\n"));
    assert!(is_binary("a.js", b"\x7fELF\x02\x01\x01\0"));
    assert!(is_binary("data", b"\0\x01\x02\x03"));
}

#[test]
fn decodes_other_encodings() {
    let cases: [(&str, &[u8], &str); 4] = [
        ("a.py", b"# coding: gbk\n# \xc4\xe3\xba\xc3\n", "你好"),
        ("a.py", b"#!/bin/python\r\n# -*- coding: latin-1 -*-\r\ncaf\xe9\n", "café"),
        ("a.ps1", b"\xff\xfeh\0i\0\n\0", "hi\n"),
        ("README", b"\xd5\xe2\xca\xc7\xd2\xbb\xb8\xf6\xb2\xe2\xca\xd4\xce\xc4\xbc\xfe\n", "这是一个测试文件"),
    ];
    for (path, bytes, expected) in cases {
        let (_, text) = Text::decode_pair(path, Default::default(), bytes.to_vec().into());
        assert!(str::from_utf8(&text.bytes).unwrap().contains(expected), "{expected}");
    }
    let (_, script) = Text::decode_pair("a.js", Default::default(), cases[3].1.to_vec().into());
    assert_eq!(script.encoding, None);
}

#[test]
fn marks_words_bad_bytes_and_moved_blocks() {
    let (block, rest) = ("first_statement();\nsecond_statement();\nthird();\n", "1\n2\n3\n4\n5\n");
    let old = [b"name = 'caf\xe9';\nkept\n", block.as_bytes(), rest.as_bytes()].concat();
    let new = [b"name = 'caf\\xe9';\nkept\n", rest.as_bytes(), block.as_bytes()].concat();
    let diff = LineDiff::new(&old, &new, Whitespace::Compare);
    let lines = diff.display(&diff.hunks(3)[0], 0..100, &diff.moves(), Marking::All).lines;
    assert_eq!(lines[0].text, lines[1].text);
    let spans = |line: usize| {
        lines[line].spans.iter().map(|it| (it.kind, &lines[line].text[it.start..it.end])).collect::<Vec<_>>()
    };
    assert_eq!(spans(0), [(SpanKind::Changed, "caf\\xe9"), (SpanKind::Bytes, "\\xe9")]);
    assert_eq!(spans(1), [(SpanKind::Changed, "caf\\xe9")]);
    assert_eq!(lines.iter().filter(|it| it.moved).count(), 6);
}

#[test]
fn a_coding_comment_counts_only_in_the_first_two_lines() {
    for start in ["", "\n", "#!x\r\n", "#!x\r"] {
        assert_eq!(shipdiff_diff::declared_encoding(format!("{start}# coding: gbk\r\n").as_bytes()), Some("gbk"));
    }
    for start in ["\n\n", "\r\n\r\n", "code()\n"] {
        assert_eq!(shipdiff_diff::declared_encoding(format!("{start}# coding: gbk\r\n").as_bytes()), None);
    }
}
