//! The graph of a release's files, and the questions that are asked of it.
//!
//! ```text
//! index.js      require("./core")                 ── imports ──►  core
//! index.js      readFileSync(dir + "/deny.list")  ── reads ────►  deny.list
//! package.json  "install": "sh NOTICE"            ── runs ─────►  NOTICE
//! ```
//!
//! `edges` gives what one file leads to. An edge is certain where a loader would resolve the name so. It is possible
//! where a name could mean any file whose path ends like it, since a needless edge only shows a change that could have
//! been folded.
//!
//! | Question | File |
//! |---|---|
//! | What names this file? | `uses` |
//! | Whose values can depend on these files? | `importers` |
//! | Does anything lead to this test or fixture? | `idle_tests`, `samples` |
//! | What does installing run? | `hooks`, `roots` |
//! | Would a user import this file? | `by_path` |
//! | Which functions run, once these do? | `reach` |

mod by_path;
mod edges;
mod guesses;
mod hooks;
mod idle_tests;
mod importers;
mod imports;
mod in_code;
pub(crate) mod layout;
mod names;
mod reach;
pub(crate) mod reference;
mod roots;
mod samples;
mod shell;
mod uses;

pub use self::{
    by_path::{Importer, Paths},
    hooks::Hook,
    imports::Import,
    layout::{OWN_FOLDERS, is_among_tests, is_laid_out_as_a_test},
    reach::{Reach, Step},
    reference::Reference,
    roots::Command,
    uses::{Edge, Uses},
};
