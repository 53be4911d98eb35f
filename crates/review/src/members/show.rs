//! Gives a compressed file the view of what it holds.

use shipdiff_analysis::graph::Edge;
use shipdiff_archive::Mode;
use shipdiff_diff::Change;

use super::compare::Contents;
use crate::{
    file::{FileReview, ViewError},
    fold::{
        candidate::{self, Candidate, Part},
        place,
        reason::{Fold, FoldReason},
    },
    set_aside::{class::SetAside, files},
    view::{Section, View, ViewKind},
    views::Context,
};

/// If the file is a compressed member, makes what it holds its best view, and folds it if that is the same.
pub(crate) fn show(
    change: Change,
    context: &Context,
    file: &mut FileReview,
    candidate: &mut Candidate,
    best_view: &mut ViewKind,
) {
    let Some(allowance) = context.members.of(change) else { return };
    let edge = context.uses.edge_to(change.path());
    // A tar of text can be a script too, and then its own lines are what must be read.
    let parses = || change.new().is_some_and(|new| matches!(context.facts.code(new), Ok(Some(_))));
    if !file.binary && (edge.is_some() || parses()) {
        return;
    }
    let contents = match allowance.and_then(|rooms| Contents::of(change, rooms, edge.is_some())) {
        Ok(contents) if !file.binary && !contents.notes.is_empty() => return file.notes.extend(contents.notes),
        Ok(contents) => contents,
        Err(error) => return file.view_errors.push(ViewError { view: ViewKind::Contents, reason: error.to_string() }),
    };
    let Contents { mut sections, notes, .. } = contents;
    let is_paired = change.old().is_some() && change.new().is_some();
    let is_same = is_paired && sections.is_empty() && notes.is_empty();
    if sections.is_empty() {
        let note = if is_paired { "What it holds is the same." } else { "It holds no files." };
        sections.push(Section { note: Some(note.to_owned()), ..Section::default() });
    }
    let keeps_its_place =
        if is_paired { !changes_otherwise(change, file, context) } else { change.file().mode == Mode::Regular };
    let is_plain = notes.is_empty() && keeps_its_place && !edge.is_some_and(Edge::is_run);
    file.notes.extend(notes);
    if let Some(edge) = edge.filter(|edge| Edge::is_run(*edge)) {
        file.notes.push(format!("{} loads or runs this file, so any byte of it may matter.", edge.by));
    }
    candidate.must_stay_open = !is_same || edge.is_some_and(Edge::is_run) || changes_otherwise(change, file, context);
    candidate.whole = (!candidate.must_stay_open).then(|| Fold::new(FoldReason::SameContents));

    let part = |section: Section| {
        let classes = if is_plain { files::of_member_edits(&section) } else { Vec::new() };
        Part::new(section, Vec::new(), classes)
    };
    let parts: Vec<Part> = sections.into_iter().map(part).collect();
    let is_data = |part: &Part| !part.classes.is_empty() && part.classes.iter().all(Option::is_some);
    candidate.set_aside = candidate.set_aside.or(parts.iter().all(is_data).then_some(SetAside::Data));
    let own = std::mem::replace(&mut candidate.parts, parts).into_iter().map(|part| part.section).collect();
    file.views.insert(0, View { kind: std::mem::replace(best_view, ViewKind::Contents), sections: own });
}

/// Whether anything but its hash would keep the file open.
fn changes_otherwise(change: Change, file: &FileReview, context: &Context) -> bool {
    let mut unhashed = file.clone();
    for version in unhashed.old.iter_mut().chain(&mut unhashed.new) {
        version.sha256 = None;
    }
    candidate::must_stay_open(&unhashed)
        || context.redirects.by(change.path()).is_some()
        || place::place_matters(change, context.names.old, context.names.new)
}
