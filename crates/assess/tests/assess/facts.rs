//! Work on a text is done once, and no input is too deep for the thread that asks.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use shipdiff_analysis::facts::{Facts, Guard};
use shipdiff_assess::findings::Assessment;
use shipdiff_syntax::module::Failure;

use crate::support::{review_and_assess, snapshot};

struct Counting(Arc<AtomicUsize>);

impl Guard for Counting {
    fn enter(&self, _: &[u8]) -> Result<(), Failure> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    fn leave(&self) {}
}

fn analyse(old: &[(&str, &str)], new: &[(&str, &str)], facts: &Facts) -> Assessment {
    review_and_assess(&snapshot(old), &snapshot(new), ["", ""], facts).1
}

#[test]
fn a_second_comparison_of_the_same_files_works_on_no_text() {
    let (old, new) = ("!function(a){f(a)}()", "!function(b){fetch(b);var _0x1a2b,_0x3c4d,_0x5e6f}()");
    let steps = Arc::new(AtomicUsize::new(0));
    let facts = Facts::guarded_by(Counting(steps.clone()));
    let compare = || analyse(&[("a.min.js", old), ("b.min.js", old)], &[("a.min.js", new), ("b.min.js", new)], &facts);
    let first = compare().findings;
    assert!(first.len() == 4 && steps.swap(0, Ordering::Relaxed) > 0);
    assert_eq!((compare().findings, steps.load(Ordering::Relaxed)), (first, 0));
}

#[test]
fn deep_python_costs_only_its_own_analysis() {
    let depth = 100_000;
    for deep in
        ["[".repeat(depth) + &"]".repeat(depth), "a+".repeat(depth) + "a", "a".to_owned() + &".a()".repeat(depth)]
    {
        let findings =
            analyse(&[("a.py", "")], &[("deep.py", &deep), ("other.py", "import socket")], &Facts::default()).findings;
        let places: Vec<_> = findings.iter().map(|it| format!("{} {}", it.rule, it.place().unwrap())).collect();
        assert_eq!(places, ["not-analysed deep.py", "new-capability other.py:1"]);
    }
}
