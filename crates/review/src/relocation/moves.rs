//! The definitions that moved, and the edits that show them.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use regex::bytes::Regex;
use shipdiff_analysis::facts::Facts;
use shipdiff_diff::Change;

use super::{module::Module, relocated::Relocated, within::moves_within};
use crate::view::Section;

static HEAD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m-u)^((?:async )?(?:def|class)\b.*)").expect("the pattern is valid"));

/// By the path of each change.
pub(crate) struct Relocations<'a>(HashMap<&'a str, Relocated>);

impl<'a> Relocations<'a> {
    /// `files` are the changes of Python code that the package runs, each with its raw view.
    pub fn new(files: &[(Change<'a>, &Section)], facts: &Facts) -> Self {
        let find = |(change, raw): &(Change<'a>, &Section)| {
            // Parsing again is worth it only where the first line of a definition is both removed and added.
            let [removed, added] = changed_heads(raw);
            if removed.is_disjoint(&added) {
                return None;
            }
            let relocated = moves_within(&Module::parse(change.old()?, facts)?, &Module::parse(change.new()?, facts)?);
            (!relocated.notes.is_empty()).then_some((change.path(), relocated))
        };
        Self(files.par_iter().filter_map(find).collect::<Vec<_>>().into_iter().collect())
    }

    pub fn of(&self, path: &str) -> Option<&Relocated> {
        self.0.get(path)
    }
}

/// The first lines of the definitions among the removed lines, and among the added ones.
fn changed_heads(raw: &Section) -> [HashSet<&[u8]>; 2] {
    let edits = raw.edits_in_bytes();
    [(&raw.old, false), (&raw.new, true)].map(|(text, is_new)| {
        let changed = edits.iter().map(|edit| &text[if is_new { edit.new.clone() } else { edit.old.clone() }]);
        changed.flat_map(|lines| HEAD.captures_iter(lines)).filter_map(|head| Some(head.get(1)?.as_bytes())).collect()
    })
}
