//! What deserves attention in a release that is compared with its repository.

use std::cmp::Reverse;

use shipdiff_analysis::{facts::Facts, release::Release};
use shipdiff_archive::Snapshot;

use super::{
    assessment::Assessment,
    context::Context,
    evidence::findings,
    published::Published,
    rules::{
        not_analysed,
        not_in_source::{self, Comparisons},
    },
};
use crate::{
    effects::binaries::effects_of_binaries,
    source::{
        alignment::Alignment,
        verdict::{Shipped, SourceStatus},
    },
};

/// Raises `not-in-source` alone. With the `earlier` release, it counts only what this one adds to that.
pub fn assess_against_source(
    Shipped { ecosystem, name, version, files }: Shipped,
    alignment: &Alignment,
    repository: &Snapshot,
    earlier: Option<&Snapshot>,
    facts: &Facts,
) -> Assessment {
    let nothing = Snapshot::default();
    let [release, counterpart, before] = [files, &alignment.counterpart, earlier.unwrap_or(&nothing)]
        .map(|files| Release::new(ecosystem, name, version, files, facts));

    let unlike_changes = shipdiff_diff::changes(counterpart.files, files);
    let mut built_changes = shipdiff_diff::changes(before.files, files);
    built_changes.retain(|change| {
        // What the earlier release has under another name is no addition.
        let status = alignment.index_of(change.path()).map(|index| alignment.files[index].status);
        change.new().is_none() || status == Some(SourceStatus::Built)
    });
    let unpublished = (Published::default(), Published::default());
    let unlike = Context::new(&counterpart, &release, &unlike_changes, unpublished);
    let built = Context::new(&before, &release, &built_changes, unpublished);

    let found = not_in_source::check(&Comparisons { unlike: &unlike, built: &built, alignment, repository, earlier });
    let mut raised = findings(&found, &unlike);
    raised.extend(findings(&not_analysed::check(&unlike), &unlike));
    raised.sort_by_key(|finding| Reverse(finding.severity));
    let mut effects = unlike.effects.list();
    effects.extend(effects_of_binaries(&counterpart, &unlike_changes));
    Assessment {
        findings: raised,
        effects,
        effect_limits: unlike.effects.limits(),
        manifest: unlike.manifest_changes.clone(),
        profile: None,
    }
}
