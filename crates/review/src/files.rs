//! Reviews each changed file.

use rayon::prelude::*;
use shipdiff_analysis::{
    graph::Uses,
    parallel::{map_changes, map_largest_first},
    release::Release,
};
use shipdiff_diff::Change;

use crate::{
    coverage::Coverage,
    draft::{Draft, Texts},
    file::FileReview,
    fold::{chunks::follow_chunk_aliases, explain::explain, names::Names},
    maps::{origins::mark_origins, sections::ShippedChanges},
    masks::mask_views,
    members::limits::Allowances,
    redirects::Redirects,
    set_aside::files::Classifier,
    views::Context,
};

/// A review whose changed files have been parsed.
pub struct Review<'a> {
    old: &'a Release<'a>,
    new: &'a Release<'a>,
    all: &'a [Change<'a>],
    listed: &'a [Change<'a>],
    texts: Vec<Texts<'a>>,
    uses: Uses<'a>,
    coverage: Coverage,
}

impl<'a> Review<'a> {
    /// Starts on the `listed` ones of `all` the changes. Views need the most from a parse, so doing this before any other
    /// work on the releases spares second parses.
    pub fn start(
        old: &'a Release<'a>,
        new: &'a Release<'a>,
        all: &'a [Change<'a>],
        listed: &'a [Change<'a>],
        coverage: Coverage,
    ) -> Self {
        let texts = map_changes(listed, |change| Texts::read(change, new, coverage));
        // The rules ask about the same files. Were they to do so at the same time, each thread would wait for the other.
        let uses = new.uses_of(&all.iter().map(|change| change.file()).collect::<Vec<_>>());
        Self { old, new, all, listed, texts, uses, coverage }
    }

    /// One for each listed change, in their order. A fold leans only on what is shown for these same changes.
    pub fn finish(self) -> Vec<FileReview> {
        let Self { old, new, all, listed, texts, uses, coverage } = self;
        let redirects = Redirects::find(old, new, all);
        let context = Context {
            new,
            facts: new.facts,
            uses: &uses,
            redirects: &redirects,
            names: Names::new(old, new, listed),
            shipped: ShippedChanges::new(new.files, listed),
            classifier: Classifier::new(old, new, listed, &uses, &redirects),
            members: Allowances::new(listed),
            coverage,
        };
        let mut drafts = map_largest_first(texts, Texts::size, |texts| Draft::new(texts, &context));
        follow_chunk_aliases(
            &mut drafts.iter_mut().map(|draft| &mut draft.candidate).collect::<Vec<_>>(),
            &context.names,
        );
        let explanations = explain(&drafts.iter().map(|draft| &draft.candidate).collect::<Vec<_>>());
        for (draft, explanation) in drafts.iter_mut().zip(explanations) {
            draft.apply(explanation);
        }
        let by_map = new.group_by_map(drafts.iter_mut().filter_map(Draft::as_built).collect());
        by_map.into_par_iter().for_each(|(map, mut built)| mark_origins(&mut built, map.map.fields()));
        drafts.into_par_iter().map(|draft| mask_views(draft.finish())).collect()
    }
}
