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
use shipdiff_diff::Status;
use shipdiff_diff::{Whitespace, patch};
use shipdiff_report::{brief::few_lines, layout::Layout};
use shipdiff_review::{file::FileReview, view::ViewKind};

use crate::job::{Answer, EncodedViews, ListedFile, Reviewed, Stored, Task, encode_view};

pub(crate) fn perform(task: &Task, pair: &Pair, facts: &Facts) -> Result<Answer> {
    Ok(match task {
        Task::Store(Stored::Comparison) => Answer::Records(comparison_records(pair, facts)?),
        Task::Store(Stored::Findings) => Answer::Records(Records::json(&findings(pair, facts))?),
        Task::Store(Stored::Files) => Answer::Records(file_records(pair)?),
        Task::Store(Stored::Patch) => Answer::Records(patch_record(pair)?),
        Task::Store(Stored::Reprint) => Answer::Records(Records::one(reprint(pair, facts))),
        Task::Assess => Answer::Assessed(Box::new(pair.assess(facts))),
        Task::Outline => Answer::Outline(Box::new(pair.to.outline())),
        Task::Review { paths, ignores_blanks, with_views } => {
            let filter = PathFilter::new(paths)?;
            filter.check(&pair.paths())?;
            let whitespace = if *ignores_blanks { Whitespace::Ignore } else { Whitespace::Compare };
            let Comparison { summary, files } = pair.review(&filter, whitespace, facts);
            let views = if *with_views { files.into_par_iter().map(best_view).collect() } else { Vec::new() };
            Answer::Reviewed(Box::new(Reviewed { summary, views: EncodedViews(views) }))
        }
    })
}

/// A review only names a file that is folded or removed.
fn best_view(file: FileReview) -> Bytes {
    if file.fold.is_some() || file.status == Status::Removed {
        return Bytes::new();
    }
    file.views.first().map(encode_view).unwrap_or_default().into()
}

fn comparison_records(pair: &Pair, facts: &Facts) -> Result<Records> {
    let Comparison { summary, files } = pair.review(&PathFilter::default(), Whitespace::Compare, facts);
    let summary =
        serde_json::to_vec(&summary).map_err(|error| Error::internal("the comparison cannot be stored", error))?;
    let views: Vec<_> = files.into_iter().flat_map(|file| file.views).collect();
    Ok(Records::new(rayon::iter::once(summary).chain(views.into_par_iter().map(|view| encode_view(&view)))))
}

/// A small change is reviewed whole, so that a brief can quote it.
fn findings(pair: &Pair, facts: &Facts) -> Assessed {
    if !pair.is_small() {
        return pair.assess(facts);
    }
    let Comparison { summary, files } = pair.review(&PathFilter::default(), Whitespace::Compare, facts);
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
