//! Compares the two sides of each file under `samples/`, and holds the result against the snapshot beside it.
//!
//! A sample is a few files, each after a heading such as `-- old/a.js --`, `-- new/a.js --` or `-- both/a.js --`.

use std::{fs, path::Path};

use shipdiff_analysis::{facts::Facts, release::Release};
use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
use shipdiff_surface::{bump::Step, changes::compare, notes::ReleaseNotes, report::Status};

fn side(sample: &str, name: &str) -> Snapshot {
    let sample = format!("\n{sample}");
    let files = sample.split("\n-- ").skip(1).filter_map(|entry| {
        let (heading, body) = entry.split_once(" --").unwrap();
        let (side, path) = heading.split_once('/').unwrap();
        (side == name || side == "both")
            .then(|| File::new(path, Mode::Regular, body.strip_prefix('\n').unwrap_or(body).to_owned()))
    });
    Snapshot::new(files.collect(), Vec::new())
}

fn with_releases<T>(sample: &str, work: impl for<'a> FnOnce(&Release<'a>, &Release<'a>) -> T) -> T {
    let (old, new, facts) = (side(sample, "old"), side(sample, "new"), Facts::default());
    let ecosystem = if sample.contains(".py --") { Ecosystem::Pypi } else { Ecosystem::Npm };
    work(
        &Release::new(ecosystem, "demo", "1.0.0", &old, &facts),
        &Release::new(ecosystem, "demo", "1.2.0", &new, &facts),
    )
}

fn describe(sample: &str) -> String {
    let (api, notes) = with_releases(sample, |old, new| (compare(old, new, &[]), ReleaseNotes::between(old, new)));
    let mut lines = vec![format!("{}, needs {}", api.status, api.bump.needed)];
    lines.extend(api.unchecked.iter().map(|gap| format!("unchecked: {gap}")));
    for change in &api.changes {
        let elsewhere: String =
            change.also_in.iter().chain(&change.same_as).map(|other| format!(" [{other}]")).collect();
        let name = change.name.as_deref().unwrap_or("-");
        lines.push(format!(
            "{} {} {} {name}: {}{elsewhere}",
            change.breaking, change.change, change.module, change.detail
        ));
    }
    lines.extend(notes.sections.iter().map(|note| format!("note {} {}: {:?}", note.version, note.breaking, note.text)));
    lines.join("\n")
}

#[test]
fn every_sample_gives_its_snapshot_with_any_line_ends() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples");
    for path in fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().unwrap() == "txt")
    {
        let sample = fs::read_to_string(&path).unwrap();
        let save = |entry: &str| {
            let (heading, body) = entry.split_once(" --").unwrap();
            format!("{heading} --\n\u{feff}{}", body.trim_start_matches('\n').replace('\n', "\r\n"))
        };
        let saved_on_windows = sample.split("\n-- ").map(save).collect::<Vec<_>>().join("\n-- ");
        assert_eq!(describe(&saved_on_windows), describe(&sample), "{}", path.display());
        insta::with_settings!({ snapshot_path => &folder, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), describe(&sample));
        });
    }
}

#[test]
fn what_is_too_deep_is_compared_in_part() {
    let chain: String = (0..300).map(|n| format!("-- both/m{n}.d.ts --\nexport * from './m{}';\n", n + 1)).collect();
    let nested = format!("export type T = {}1{};", "{ a: ".repeat(100), " }".repeat(100));
    for (start, reason) in [("export * from './m0';", "more than 100 deep"), (&nested, "nested too deeply")] {
        let sample = format!(
            "-- old/index.d.ts --\n{start}\nexport const a: 1;\n-- new/index.d.ts --\n{start}\nexport const b: 1;\n{chain}"
        );
        let api = with_releases(&sample, |old, new| compare(old, new, &[]));
        assert_eq!(api.status, Status::Partial);
        assert!(api.unchecked.iter().any(|gap| gap.contains(reason)), "{:?}", api.unchecked);
        assert!(api.changes.iter().any(|change| change.title() == "a"));
    }
}

#[test]
fn callable_bases_in_many_diamonds_stay_few() {
    let diamond = |n| {
        format!(
            "interface J{n} extends I{n} {{}} interface K{n} extends I{n} {{}} interface I{} extends J{n}, K{n} {{}}\n",
            n + 1
        )
    };
    let types = format!("interface I0 {{ (): void }}\n{}export {{ I40 }};\n", (0..40).map(diamond).collect::<String>());
    let sample = format!("-- old/index.d.ts --\n{types}-- new/index.d.ts --\n{types}export const a: 1;");
    assert_eq!(describe(&sample), "compared, needs minor\nno added demo a: it is added");
}

#[test]
fn the_first_number_that_is_not_zero_is_the_major_one() {
    for (old, new, step) in [
        ("1.2.3", "1.2.4", Step::Patch),
        ("1.2.3", "1.3", Step::Minor),
        ("1.2.3", "2.0.0-rc.1", Step::Major),
        ("0.27.2", "0.28.0", Step::Major),
        ("0.27.1", "0.27.2", Step::Patch),
        ("1.0", "1.0.post1", Step::Patch),
        ("1.0.0", "1.0.0", Step::None),
    ] {
        assert_eq!(Step::between(old, new), step, "{old} {new}");
    }
}

#[test]
fn a_function_that_is_exported_before_it_is_declared_has_only_its_own_signature() {
    let sample = "-- old/index.js --\nexports.parse = parse;\nvar table = {};\nfunction parse(text) {}\n-- new/index.js --\nexports.a = 1;";
    let api = with_releases(sample, |old, new| compare(old, new, &[]));
    assert_eq!((api.changes[0].before.as_deref(), api.changes[0].line), (Some("function parse(text)"), Some(3)));
}
