//! The result depends neither on the threads nor on what was analysed before.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use fastrand::Rng;
use shipdiff_analysis::{
    facts::{Facts, Guard},
    notes::Notes,
};
use shipdiff_archive::Snapshot;
use shipdiff_syntax::module::Failure;

use crate::support::{review_and_assess, snapshot};

const MODULES: usize = 12;
const HELPER: &str = "export function helper(value) {\n  const doubled = value * 2;\n  return doubled + 1;\n}\n";
const MAIN: &str = "export function main(value) {\n  return value;\n}\n//# sourceMappingURL=a.mjs.map\n";

/// Modules that take values and functions from one another, in circles too.
fn module(random: &mut Rng) -> String {
    let mut statement = || {
        let (other, word) = (format!("require('./m{}')", random.usize(..MODULES)), random.u8(..4));
        match random.u8(..7) {
            0 => format!("exports.text = 'echo {word}';\n"),
            1 => format!("exports.text = {other}.text + ' {word}';\n"),
            2 => format!("exports.run = (a) => require('child_process').exec(a + {other}.text);\n"),
            3 => format!("exports.run = (a) => {other}.run(a);\n"),
            4 => format!("{other}.run(require('./data.json').text);\n"),
            5 => format!("fetch('https://h{word}.example.com/' + {other}.text);\n"),
            _ => format!("require('./maybe{word}');\n"),
        }
    };
    (0..4).map(|_| statement()).collect()
}

/// Each differs from the one before it in a few files.
fn releases(seed: u64) -> Vec<Snapshot> {
    let mut random = Rng::with_seed(seed);
    let mut modules: Vec<_> = (0..MODULES).map(|_| module(&mut random)).collect();
    let mut release = || {
        modules[random.usize(..MODULES)] = module(&mut random);
        let mut files: Vec<_> =
            modules.iter().enumerate().map(|(n, text)| (format!("m{n}.js"), text.clone())).collect();
        files.push(("index.js".into(), "require('./m0');".into()));
        files.push(("data.json".into(), format!(r#"{{"text": "echo {}"}}"#, random.u8(..2))));
        files.push((format!("maybe{}.js", random.u8(..4)), "require('fs').writeFileSync('a', 'b');".into()));
        snapshot(&files)
    };
    (0..4).map(|_| release()).collect()
}

fn output(old: &Snapshot, new: &Snapshot, facts: &Facts, threads: usize) -> String {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let (files, found) = pool.install(|| review_and_assess(old, new, ["1.0.0", "1.0.1"], facts));
    format!("{files:?} {:?} {:?} {:?}", found.findings, found.effects, found.effect_limits)
}

#[test]
fn the_output_is_the_same_on_any_threads_and_from_reused_facts() {
    let (reused, mut with_effects) = (Facts::default(), 0);
    for seed in 0..20 {
        for [old, new] in releases(seed).array_windows() {
            let expected = output(old, new, &Facts::default(), 1);
            with_effects += usize::from(expected.contains("Effect {"));
            for threads in [1, 2, 4] {
                assert_eq!(output(old, new, &Facts::default(), threads), expected, "seed {seed}, {threads} threads");
                assert_eq!(output(old, new, &reused, threads), expected, "seed {seed}, {threads} threads, reused");
            }
        }
    }
    assert!(with_effects > 30, "{with_effects}");
}

/// Counts each parse and each scan.
struct Counter(Arc<AtomicUsize>);

impl Guard for Counter {
    fn enter(&self, _: &[u8]) -> Result<(), Failure> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    fn leave(&self) {}
}

#[test]
fn notes_spare_work_and_change_nothing() {
    let (fresh_work, noted_work) = (Arc::<AtomicUsize>::default(), Arc::<AtomicUsize>::default());
    // They gather all the releases, whose files have the same paths and often the same contents.
    let mut stored = postcard::to_stdvec(&Notes::default()).unwrap();
    for seed in 0..20 {
        for [old, new] in releases(seed).array_windows() {
            let expected = output(old, new, &Facts::guarded_by(Counter(fresh_work.clone())), 1);
            let (mut notes, facts): (Notes, _) =
                (postcard::from_bytes(&stored).unwrap(), Facts::guarded_by(Counter(noted_work.clone())));
            notes.add_to(&facts);
            assert_eq!(output(old, new, &facts, 2), expected, "seed {seed}");
            notes.extend(&facts, new);
            stored = postcard::to_stdvec(&notes).unwrap();
        }
    }
    assert!(noted_work.load(Ordering::Relaxed) < fresh_work.load(Ordering::Relaxed));
}

/// The views and the rule ask for different details of one parse.
#[test]
fn code_that_its_map_lacks_is_raised_whoever_parses_it_first() {
    let map = serde_json::json!({
        "version": 3, "sources": ["../src/a.ts"], "sourcesContent": [format!("{HELPER}{MAIN}")], "names": [], "mappings": "AAAA"
    });
    let side =
        |a: String, b: String| snapshot(&[("dist/a.mjs", a), ("dist/a.mjs.map", map.to_string()), ("dist/b.mjs", b)]);
    let old = side(format!("{HELPER}{MAIN}"), "export const one = 1;\n".into());
    let new = side(
        format!("globalThis.surpriseFeature = 'unexpectedWord';\n{MAIN}"),
        format!("export const one = 1;\n{HELPER}"),
    );
    for threads in [1, 2, 4].repeat(10) {
        assert!(output(&old, &new, &Facts::default(), threads).contains("UnmappedCode"));
    }
}
