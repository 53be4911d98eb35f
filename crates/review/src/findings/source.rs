//! What deserves attention in a release that is compared with its repository.

use shipdiff_archive::Snapshot;

use super::{
    Assessment, Context, Published, evidence,
    rules::not_in_source::{self, Comparisons},
};
use crate::{
    Subject,
    facts::Facts,
    script::Runner,
    source::{Alignment, Shipped, SourceStatus},
};

/// Raises `not-in-source` alone. With the `earlier` release, it counts only what this one adds to that.
pub fn assess(
    release: Shipped,
    alignment: &Alignment,
    repository: &Snapshot,
    earlier: Option<&Snapshot>,
    scripts: &dyn Runner,
) -> Assessment {
    let (nothing, facts) = (Snapshot::default(), Facts::new(release.files, scripts));
    let Shipped { ecosystem, name, version, files } = release;
    let since = |old| Subject { ecosystem, name, old, new: files, versions: (version, version), default_hosts: &[] };
    let (unlike, built) = (since(&alignment.counterpart), since(earlier.unwrap_or(&nothing)));

    let unlike_changes = shipdiff_diff::changes(unlike.old, files);
    let mut built_changes = shipdiff_diff::changes(built.old, files);
    built_changes.retain(|change| {
        // What the earlier release has under another name is no addition.
        let status = alignment.index_of(change.path()).map(|index| alignment.files[index].status);
        change.new().is_none() || status == Some(SourceStatus::Built)
    });
    let [unlike, built] = [(&unlike, &unlike_changes), (&built, &built_changes)].map(|(subject, changes)| {
        let mut context = Context::new(subject, changes, (Published::default(), Published::default()), &facts);
        context.add_loaded_files(None);
        context.find_effects();
        context
    });

    let found = not_in_source::check(&Comparisons { unlike: &unlike, built: &built, alignment, repository, earlier });
    let mut findings = evidence::findings(&found, &unlike);
    findings.extend(evidence::findings(&super::rules::not_analysed::check(&unlike), &unlike));
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let mut effects = unlike.effects.list();
    effects.extend(crate::native::new_effects(unlike.subject, unlike.changes, &facts));
    Assessment { findings, effects, effect_limits: unlike.effects.limits(), manifest: unlike.manifest_changes.clone() }
}
