//! What tests and their inputs are called.

use regex::bytes::Regex;
use shipdiff_syntax::patterns::compile;
use std::sync::LazyLock;
pub const FOLDERS: &str = "tests?|__tests__|specs?|e2e|examples?|bench|benchmarks?|test-d|__snapshots__";

pub const FILES: &str = r"tst|conftest|test_\w+|\w+_test";

pub static LAYOUT: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"\.(test|spec|test-d|tst|bench)\.[cm]?[jt]sx?$|^test\.[cm]?js$|(^|/)(conftest\.py|tests\.py|test_\w+\.py|\w+_test\.py)$";
    compile(&format!("(^|/)({FOLDERS})/|{names}"))
});

pub fn is_laid_out_as_a_test(path: &str) -> bool {
    LAYOUT.is_match(path.as_bytes())
}

/// What a project keeps for its own maintainers.
pub const OWN_FOLDERS: [&str; 9] = ["scripts", "script", "tools", "tasks", "docs", "doc", "ci", ".github", "website"];

/// Whether it is named as the settings of a linter, a bundler or a test runner are, or as a task runner's tasks.
pub fn is_named_as_settings(path: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"(?i)^([\w.-]+\.(config|conf)(\.\w+)+|\.\w+rc\.\w+|(gulp|grunt|jake|nox)file(\.\w+)+)$")
    });
    NAME.is_match(path.as_bytes())
}

pub const FIXTURE_FOLDERS: [&str; 7] =
    ["fixture", "fixtures", "__fixtures__", "testdata", "test_data", "test-data", "testcases"];

/// Whether the path is laid out as a test or a fixture, whatever loads it.
pub fn is_among_tests(path: &str) -> bool {
    LAYOUT.is_match(path.as_bytes()) || folders(path).any(|folder| FIXTURE_FOLDERS.contains(&folder))
}

pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('/').skip(1)
}
