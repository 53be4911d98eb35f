//! Long scripts without nesting, whose values nest or grow with each line.
//!
//! Growth is counted in bytes that are allocated, which does not depend on the machine. So this is a program of its own,
//! with one test.

use std::alloc::System;

use fastrand::Rng;
use shipdiff_analysis::{facts::Facts, release::Release};
use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
use shipdiff_assess::findings::assess;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const LINES: usize = 1000;
const GROWTH: usize = 4;
/// Tables that double make linear growth uneven. Quadratic growth would be 16 times.
const MAX_COST_GROWTH: usize = 6;
/// A text that grows with each line is copied a few times over, until the evaluator has kept its 32 MiB of long values.
const CAPPED_COST: usize = 256 << 20;
const SIGNS_OF_GROWING_TEXT: [&str; 5] = ["+", "concat", "join", "%", "{a}"];

/// `#` is the number of the line, and `~` that of the line before.
struct Language {
    path: &'static str,
    start: &'static str,
    steps: &'static [&'static str],
    uses: &'static [&'static str],
    end: &'static str,
}

const LANGUAGES: [Language; 2] = [
    Language {
        path: "index.js",
        start: "let a = [], v0 = '';\nfunction f0(x) { return x; }\n",
        steps: &[
            "a = [#, a];",
            "a = { key#: a };",
            "a = { ...a, key#: # };",
            "a = [...a, 'text #'];",
            "a += 'line # of the text' + x;",
            "a = `${a}${a}`;",
            "a = a.concat('#');",
            "a = a.next;",
            "a = x ? a : 'text #';",
            "a = wrap(a);",
            "a = Buffer.from(a, 'base64');",
            "a.key# = 'message #';",
            "a.push('text #');",
            "const v# = v~ + 'text'; a = v#;",
            "const v# = [v~, v~]; a = v#;",
            "function f#(x) { return f~(x + '#'); } a = f#('');",
        ],
        uses: &["", "log(a);", "log(a.key~);", "exports.e# = (log) => log(a);", "a();", "require(a);"],
        end: "require('child_process').exec('echo hello');\n",
    },
    Language {
        path: "demo/__init__.py",
        start: "import os\na = []\nv0 = ''\ndef f0(x): return x\n",
        steps: &[
            "a = [#, a]",
            "a = {'key#': a}",
            "a = (*a, 'text #')",
            "a += 'line # of the text' + x",
            "a = f'{a}{a}'",
            "a = '%s #' % a",
            "a = a.next",
            "a = a if x else 'text #'",
            "a = os.path.join(a, '#')",
            "a['key#'] = 'message #'",
            "a.append('text #')",
            "v# = v~ + 'text'; a = v#",
            "def f#(x): return f~(x + '1')\na = f#('')",
        ],
        uses: &["", "log(a)", "log(a['key~'])", "def e#(log): log(a)", "a()", "getattr(os, a)"],
        end: "os.system('echo hello')\n",
    },
];

/// The bytes that were allocated for it. The call at the script's end must be found.
fn cost(language: &Language, shape: &str, lines: usize) -> usize {
    let line = |n: usize| shape.replace('#', &n.to_string()).replace('~', &(n - 1).to_string());
    let text = [language.start, &(1..=lines).map(line).collect::<String>(), language.end].concat();
    let (old, new) =
        (Snapshot::default(), Snapshot::new(vec![File::new(language.path, Mode::Regular, text)], Vec::new()));
    let ecosystem = if language.path.ends_with(".py") { Ecosystem::Pypi } else { Ecosystem::Npm };

    let (region, facts) = (Region::new(ALLOCATOR), Facts::default());
    let changes = shipdiff_diff::changes(&old, &new);
    let [old, new] = [&old, &new].map(|files| Release::new(ecosystem, "demo", "", files, &facts));
    let found = assess(&old, &new, &changes, Default::default());
    assert!(found.effects.iter().any(|effect| effect.code.contains("echo hello")), "{shape}");
    region.change().bytes_allocated
}

#[test]
fn every_shape_is_examined_to_its_end_at_a_linear_cost() {
    let mut random = Rng::with_seed(1);
    for language in &LANGUAGES {
        for step in language.steps {
            // A step that declares a name cannot stand twice in a line.
            let second = random.choice(language.steps).filter(|second| second.starts_with('a') && random.bool());
            let shape = format!("{step}\n{}\n{}\n", second.unwrap_or(&""), random.choice(language.uses).unwrap());
            cost(language, &shape, 10);
            let (small, large) = (cost(language, &shape, LINES), cost(language, &shape, GROWTH * LINES));
            let has_growing_text = SIGNS_OF_GROWING_TEXT.iter().any(|sign| shape.contains(sign));
            let most = MAX_COST_GROWTH * small + if has_growing_text { CAPPED_COST } else { 0 };
            assert!(large <= most, "{small} bytes, and then {large}, for {shape}");
        }
    }
}
