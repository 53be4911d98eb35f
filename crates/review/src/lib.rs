//! Turns the changes between two packages into a review: readable views of generated code, and folds for what is
//! proved to add nothing.
//!
//! Every changed file keeps its raw view. A name, a folder or a source map is never a reason to fold.
//!
//! ```
//! use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
//! use shipdiff_review::{FoldReason, Subject, script::InProcess};
//!
//! let package = |text: &'static str| Snapshot::new(vec![File::new("a.js", Mode::Regular, text)], Vec::new());
//! let (old, new) = (package("version = '1.0.0';\n"), package("version = '1.0.1';\n"));
//! let (ecosystem, versions) = (Ecosystem::Npm, ("1.0.0", "1.0.1"));
//! let subject = Subject { ecosystem, name: "demo", old: &old, new: &new, versions, default_hosts: &[] };
//! let files = shipdiff_review::review(&subject, &shipdiff_diff::changes(&old, &new), &InProcess);
//! assert_eq!(files[0].fold.as_ref().map(|it| it.reason), Some(FoldReason::VersionOnly));
//! ```

mod draft;
pub mod effects;
mod encoded;
mod facts;
mod file;
pub mod findings;
mod flow;
mod fold;
mod invisible;
mod kind;
mod line_endings;
pub mod manifest;
pub mod members;
mod native;
mod parallel;
mod patterns;
mod pretty;
mod program;
mod python;
mod quote;
mod reading;
mod record;
mod relocation;
pub mod script;
pub mod secrets;
mod set_aside;
pub mod source;
pub mod source_map;
pub mod syntax;
mod view;
mod views;

use rayon::prelude::*;
use shipdiff_archive::{Ecosystem, Snapshot};
use shipdiff_diff::Change;

use self::{
    draft::{Draft, Texts},
    facts::{Facts, Graph},
    findings::{Assessment, Published},
    fold::Names,
    script::Runner,
    set_aside::Classifier,
    source_map::ShippedChanges,
    views::Context,
};
pub use self::{
    encoded::{EncodedLines, encoded_runs},
    file::{FileReview, Version, ViewError},
    fold::{CopiedLines, Copies, Fold, FoldReason},
    invisible::is_invisible,
    kind::Kind,
    set_aside::{CommentLines, SetAside},
    view::{Mark, Section, View, ViewKind},
};

/// The two packages under review.
pub struct Subject<'a> {
    pub ecosystem: Ecosystem,
    pub name: &'a str,
    pub old: &'a Snapshot,
    pub new: &'a Snapshot,
    /// The old and the new version. One that is not known is empty.
    pub versions: (&'a str, &'a str),
    /// The hosts of the public registries.
    pub default_hosts: &'a [String],
}

/// Reviews each of `changes`, in their order. A fold leans only on what is shown for these same changes.
pub fn review(subject: &Subject, changes: &[Change], scripts: &dyn Runner) -> Vec<FileReview> {
    let facts = Facts::new(subject.new, scripts);
    let texts = parallel::map_changes(changes, |change| Texts::read(change, &facts));
    let graph = Graph::new(subject, changes, &facts);
    review_texts(subject, changes, texts, &facts, &graph)
}

/// [`review`] of the `listed` changes and [`findings::assess`] of `all` of them, at the cost of one parse of each file.
pub fn review_and_assess(
    subject: &Subject,
    listed: &[Change],
    all: &[Change],
    published: (Published, Published),
    scripts: &dyn Runner,
) -> (Vec<FileReview>, Assessment) {
    let facts = Facts::new(subject.new, scripts);
    let texts = parallel::map_changes(listed, |change| Texts::read(change, &facts));
    let graph = Graph::new(subject, all, &facts);
    rayon::join(
        || review_texts(subject, listed, texts, &facts, &graph),
        || findings::assess_with(subject, all, published, &facts, Some(&graph)),
    )
}

fn review_texts(
    subject: &Subject,
    changes: &[Change],
    texts: Vec<Texts>,
    facts: &Facts,
    graph: &Graph,
) -> Vec<FileReview> {
    let (names, shipped) = (Names::new(subject, changes), ShippedChanges::new(subject.new, changes));
    let classifier = Classifier::new(subject, changes, facts, graph);
    let movable: Vec<_> = texts.iter().filter_map(Texts::as_plain_code).collect();
    let relocations = relocation::Relocations::new(subject, &movable, facts);
    let members = members::Allowances::new(changes);
    let context = Context { facts, graph, names, shipped, classifier, relocations, members };
    let mut drafts = parallel::map_largest_first(texts, Texts::size, |texts| Draft::new(texts, &context));
    fold::follow_chunk_aliases(
        &mut drafts.iter_mut().map(|draft| &mut draft.candidate).collect::<Vec<_>>(),
        &context.names,
    );
    let explanations = fold::explain(&drafts.iter().map(|draft| &draft.candidate).collect::<Vec<_>>());
    for (draft, explanation) in drafts.iter_mut().zip(explanations) {
        draft.apply(explanation);
    }
    let by_map = facts.group_by_map(drafts.iter_mut().filter_map(Draft::as_built).collect());
    by_map.into_par_iter().for_each(|(map, mut built)| source_map::mark_origins(&mut built, map.map.fields()));
    drafts.into_par_iter().map(|draft| secrets::mask_views(draft.finish())).collect()
}
