//! Plants one change in a generated release that is full of foldable noise. It must be shown, every time.

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use crate::support::{map, review, shown};

/// A function of the package. `honest` is the edit that the release makes in its source and in every build.
fn function(index: usize, [a, b]: [&str; 2], honest: bool) -> Vec<String> {
    let guard = if honest { format!("if(!{b}.ready{index})return;") } else { format!("if({b}.ready{index})return;") };
    vec![
        format!("function step{index}({a},{b}){{"),
        guard,
        format!("/*note{index}*/log(\"text{index}\",/x{index}/,{index}77);"),
        format!("if({a}.allowed{index})run();"),
        format!("return diff{index}({a}-{b})"),
        "}".into(),
    ]
}

fn release(edits: &[bool], is_new: bool, names: [&str; 2]) -> Vec<(String, String)> {
    let (version, hash) = if is_new { ("1.2.4", "9876fedc") } else { ("1.2.3", "0123abcd") };
    let code = |names: [&str; 2], separator: &str| {
        let functions = edits.iter().enumerate().flat_map(|(index, it)| function(index, names, *it && is_new));
        let head = [format!("export const version=\"{version}\";"), format!("load(\"chunk-{hash}.js\");")];
        let exports = (0..edits.len()).map(|index| format!("keep(step{index});"));
        head.into_iter().chain(functions).chain(exports).collect::<Vec<_>>().join(separator)
    };
    let source = code(["left", "right"], "\n");
    vec![
        ("src/a.js".into(), source.clone()),
        ("dist/a.js".into(), code(["left", "right"], "\n  ")),
        ("dist/a.min.js".into(), code(names, "")),
        ("dist/b.min.js".into(), code([names[1], names[0]], "")),
        ("dist/a.min.js.map".into(), map(&[("../src/a.js", &source)], if is_new { ";AAAA" } else { "AAAA" })),
        (format!("dist/chunk-{hash}.js"), "chunk();".into()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_planted_change_is_shown(edits in prop::collection::vec(any::<bool>(), 1..6), file in 0..5_usize, at in any::<Index>(), kind in 0..9_usize) {
        let (old, mut new) = (release(&edits, false, ["e", "t"]), release(&edits, true, ["n", "e"]));
        let honest = review(&old, &new);
        prop_assert!(honest.iter().filter(|it| it.fold.is_none()).count() <= 2);

        let (n, [a, b]) = (at.index(edits.len()), [["left", "right"], ["left", "right"], ["n", "e"], ["e", "n"], ["left", "right"]][file]);
        let (from, to, visible) = match kind {
            0 => (format!("return diff{n}"), format!("planted();return diff{n}"), "planted()".to_owned()),
            1 => ("1.2.4".into(), "1.2.4-planted".into(), "planted".into()),
            2 => (format!("diff{n}({a}-{b})"), format!("diff{n}({b}-{a})"), format!("diff{n}({b}")),
            3 => (format!("if({a}.allowed{n}"), format!("if(!{a}.allowed{n}"), format!("!{a}.allowed{n}")),
            4 => (format!("text{n}"), format!("text {n}"), format!("text {n}")),
            5 => (format!("/x{n}/"), format!("/x{n}?/"), format!("/x{n}?/")),
            6 => (format!(",{n}77)"), format!(",{n}78)"), format!("{n}78")),
            7 => (format!("note{n}"), "planted".into(), "planted".into()),
            _ if file == 4 => ("\"names\"".into(), "\"planted\":1,\"names\"".into(), "planted".into()),
            _ => ("load(".into(), "planted();load(".into(), "planted()".into()),
        };
        prop_assert!(new[file].1.contains(&from));
        new[file].1 = new[file].1.replacen(&from, &to, 1);

        let files = review(&old, &new);
        let text = shown(files.iter().find(|it| it.path == new[file].0).unwrap());
        prop_assert!(text.lines().any(|it| it.starts_with('+') && it.contains(&visible)), "{visible} is not in:\n{text}");
    }
}
