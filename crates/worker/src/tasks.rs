//! The work of each task. All of this runs in the worker.

use bytes::Bytes;
use rayon::prelude::*;
use shipdiff_analysis::facts::Facts;
use shipdiff_base::{
    error::{Error, Result},
    records::Records,
};
use shipdiff_comparison::{
    assessed::Assessed,
    depth::Depth,
    filter::PathFilter,
    pair::{Comparison, Pair},
};
use shipdiff_diff::{Status, Whitespace, patch};
use shipdiff_report::{
    brief::{few_lines, is_few_lines},
    layout::Layout,
};
use shipdiff_review::{coverage::Coverage, file::FileReview, view::ViewKind};

use crate::job::{ListedFile, Printed, Task, encode_outline, encode_view};

pub(crate) fn perform(task: &Task, pair: &Pair, facts: &Facts) -> Result<Records> {
    match task {
        Task::Comparison => comparison_records(whole_review(pair, facts), |_, _| true),
        Task::Review { paths, ignores_blanks, printed } => {
            let filter = PathFilter::new(paths)?;
            filter.check(&pair.paths())?;
            let whitespace = if *ignores_blanks { Whitespace::Ignore } else { Whitespace::Compare };
            let coverage = if *printed == Printed::Brief { Coverage::Code } else { Coverage::All };
            review_records(pair.review(&filter, whitespace, coverage, facts), *printed)
        }
        Task::Findings => Records::json(&findings(pair, facts)),
        Task::Step => Records::json(&pair.step(facts)),
        Task::Probe(probe) => Records::json(&pair.probe(probe, facts)?),
        Task::Files => file_records(pair),
        Task::Api { names } => Records::json(&pair.api(names, facts)?),
        Task::Definition { name } => Records::json(&pair.definition(name, facts)?),
        Task::Notes { after } => Records::json(&pair.notes_after(after, facts)),
        Task::Usage => Records::json(&shipdiff_usage::usage(&pair.to.snapshot, facts)),
        Task::Impact { routes, is_removed } => Records::json(&pair.impact(routes, *is_removed, facts)),
        Task::Patch => patch_record(pair),
        Task::Reprint => Ok(Records::one(reprint(pair, facts))),
        Task::Outline => Ok(encode_outline(&pair.to.outline())),
    }
}

fn whole_review(pair: &Pair, facts: &Facts) -> Comparison {
    pair.review(&PathFilter::default(), Whitespace::Compare, Coverage::All, facts)
}

fn review_records(comparison: Comparison, printed: Printed) -> Result<Records> {
    let has_views = match printed {
        Printed::Brief => is_few_lines(&comparison.summary),
        Printed::Summary => false,
        Printed::BestViews => true,
    };
    let is_printed = |file: &FileReview| {
        let is_only_named = file.fold.is_some() || file.status == Status::Removed;
        has_views && !is_only_named && (printed == Printed::BestViews || file.set_aside.is_none())
    };
    comparison_records(comparison, |file, view| view == 0 && is_printed(file))
}

/// `is_kept` is given a file and the index of one of its views.
fn comparison_records(comparison: Comparison, is_kept: impl Fn(&FileReview, usize) -> bool) -> Result<Records> {
    let Comparison { summary, files } = comparison;
    let summary =
        serde_json::to_vec(&summary).map_err(|error| Error::internal("the comparison cannot be stored", error))?;
    let mut views = Vec::new();
    for mut file in files {
        for (index, view) in std::mem::take(&mut file.views).into_iter().enumerate() {
            views.push(is_kept(&file, index).then_some(view));
        }
    }
    let views = views.into_par_iter().with_max_len(16).map(|view| view.as_ref().map(encode_view).unwrap_or_default());
    Ok(Records::new(rayon::iter::once(summary).chain(views)))
}

/// A small change is reviewed whole, so that a brief can quote it.
fn findings(pair: &Pair, facts: &Facts) -> Assessed {
    if !pair.is_small() {
        return pair.assess(facts);
    }
    let Comparison { summary, files } = whole_review(pair, facts);
    let code = few_lines(&summary, &files, Layout::plain(Depth::Brief)).ok().flatten();
    Assessed { few_lines: code.filter(|code| !code.is_empty()), ..Assessed::from(&summary) }
}

fn file_records(pair: &Pair) -> Result<Records> {
    let files = pair.to.snapshot.files();
    let listing: Vec<_> = files
        .iter()
        .map(|file| ListedFile { path: file.path.clone(), mode: file.mode, size: file.contents.len() as u64 })
        .collect();
    let listing =
        serde_json::to_vec(&listing).map_err(|error| Error::internal("the listing cannot be stored", error))?;
    let contents = files.par_iter().map(|file| file.contents.clone());
    Ok(Records::new(rayon::iter::once(Bytes::from(listing)).chain(contents)))
}

fn patch_record(pair: &Pair) -> Result<Records> {
    let options = patch::Options { binaries: patch::Binaries::Include, ..patch::Options::default() };
    let mut text = Vec::new();
    patch::write(&pair.changes(&PathFilter::default()), options, &mut text)
        .map_err(|error| Error::internal("the patch cannot be written", error))?;
    Ok(Records::one(text))
}

fn reprint(pair: &Pair, facts: &Facts) -> Bytes {
    let files = pair.views(facts);
    let view = files.iter().flat_map(|file| &file.views).find(|view| view.kind == ViewKind::Pretty);
    let section = view.and_then(|view| view.sections.iter().find(|section| section.title.is_empty()));
    section.map(|section| section.new.clone()).unwrap_or_default()
}
