//! Each piece of code goes to a worker once, and no input is too deep for the thread that asks.

use std::sync::atomic::{AtomicUsize, Ordering};

use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
use shipdiff_review::{
    Subject,
    findings::Assessment,
    review_and_assess,
    script::{Failure, InProcess, Job, Output, Runner},
};

#[derive(Default)]
struct Counting(AtomicUsize);

impl Runner for Counting {
    fn run(&self, job: &Job) -> Result<Output, Failure> {
        self.0.fetch_add(1, Ordering::Relaxed);
        InProcess.run(job)
    }
}

fn analyse(old: &[(&str, &str)], new: &[(&str, &str)], runner: &dyn Runner) -> Assessment {
    let [old, new] = [old, new].map(|files| {
        let files = files.iter().map(|(path, text)| File::new(*path, Mode::Regular, text.to_string()));
        Snapshot::new(files.collect(), Vec::new())
    });
    let subject = Subject {
        ecosystem: Ecosystem::Npm,
        name: "demo",
        old: &old,
        new: &new,
        versions: ("", ""),
        default_hosts: &[],
    };
    let changes = shipdiff_diff::changes(&old, &new);
    review_and_assess(&subject, &changes, &changes, Default::default(), runner).1
}

#[test]
fn views_rules_and_copies_share_one_job_for_each_text() {
    let (old, new) = ("!function(a){f(a)}()", "!function(b){fetch(b);var _0x1a2b,_0x3c4d,_0x5e6f}()");
    let runner = Counting::default();
    let assessment = analyse(&[("a.min.js", old), ("b.min.js", old)], &[("a.min.js", new), ("b.min.js", new)], &runner);
    assert_eq!((assessment.findings.len(), runner.0.into_inner()), (4, 2));
}

#[test]
fn deep_python_costs_only_its_own_analysis() {
    let depth = 100_000;
    for deep in
        ["[".repeat(depth) + &"]".repeat(depth), "a+".repeat(depth) + "a", "a".to_owned() + &".a()".repeat(depth)]
    {
        let findings = analyse(&[], &[("deep.py", &deep), ("other.py", "import socket")], &InProcess).findings;
        let places: Vec<_> = findings.iter().map(|it| format!("{} {}", it.rule, it.place().unwrap())).collect();
        assert_eq!(places, ["not-analysed deep.py", "new-capability other.py:1"]);
    }
}
