//! The files of a release that a comparison does not show. A gate examines them too, since an installer may pick any.

use std::sync::Arc;

use shipdiff_registry::{Ambient, Artifact};
use shipdiff_review::findings::Finding;

use super::{block_on, progress::Downloads, storage};
use crate::{
    comparison::{Assessed, Pair, Side},
    error::Result,
    isolation::{self, Pool, Workers},
    policy::Seen,
    service::{Archive, Choice, Service, Sides, across_archives, review_files},
    settings::Settings,
};

/// The archives of a comparison whose new side comes from a registry.
pub struct Published {
    /// `from` is `None` for a local side too.
    pub archives: Sides<Archive>,
    /// Whether the user picked the new side's file, as with `1.0__sdist`.
    pub is_picked: bool,
}

/// What was examined of the new release.
#[derive(Default)]
pub struct Examined {
    /// The one that is shown, and then the others. There are none for a local side.
    pub archives: Vec<Archive>,
    /// Those of each of the others.
    findings: Vec<Vec<Finding>>,
    gaps: Vec<Finding>,
    pub effect_limits: Vec<String>,
}

struct OtherFile {
    archives: Sides<Archive>,
    assessed: Assessed,
}

impl Examined {
    /// With `is_gate`, compares each other file of the release as `pair` compares its own, and notes that on its sides.
    pub fn new(pair: &mut Pair, published: Option<Published>, is_gate: bool, settings: &Settings) -> Result<Self> {
        let Some(Published { archives: shown, is_picked }) = published else { return Ok(Self::default()) };
        let mut examined = Self { archives: vec![shown.to.clone()], ..Self::default() };
        if !is_gate || is_picked || shown.to.choice.release.artifacts.len() == 1 {
            return Ok(examined);
        }
        let (others, gaps) = block_on(assess_others(pair, &shown, settings))?;
        examined.gaps = gaps;
        for OtherFile { archives, assessed } in others {
            let file_name = archives.to.file_name();
            note_as_examined(&mut pair.to.side, file_name);
            if let Some(old) = &archives.from {
                pair.from.side.unexamined_artifacts.retain(|name| name != old.file_name());
            }
            examined.effect_limits.extend(assessed.effect_limits.iter().map(|limit| format!("{file_name}: {limit}")));
            examined.findings.push(assessed.findings);
            examined.archives.push(archives.to);
        }
        Ok(examined)
    }

    /// The digests by which a policy accepts what was examined: of those files, or of all that their release has.
    pub fn digests(&self, shown: &Side, findings: &[Finding]) -> Vec<String> {
        let Some(first) = self.archives.first() else { return shown.digest.iter().map(ToString::to_string).collect() };
        let downloaded = |file: &Artifact| self.archives.iter().find(|archive| archive.file_name() == file.file_name);
        let digest_of = |files: Vec<&Artifact>| {
            let files = files.into_iter().map(|file| Seen::file(file, downloaded(file).map(|archive| &archive.digest)));
            Seen { files: files.collect(), besides: Seen::registry_claims(findings, &first.choice.release) }.digest()
        };
        let mut digests = vec![digest_of(first.choice.release.artifacts.iter().collect())];
        if self.gaps.is_empty() {
            digests.push(digest_of(self.archives.iter().map(|archive| &archive.choice.artifact).collect()));
        }
        digests
    }

    /// Joins the findings of the archive that is shown with those of the others. Each then names its archive.
    pub fn merged_with(&self, shown: Vec<Finding>) -> Vec<Finding> {
        if self.findings.is_empty() && self.gaps.is_empty() {
            return shown;
        }
        let mut all = vec![shown];
        all.extend(self.findings.iter().cloned());
        for (findings, archive) in all.iter_mut().zip(&self.archives) {
            for finding in findings {
                finding.artifact = Some(archive.file_name().to_owned());
            }
        }
        all.push(self.gaps.clone());
        across_archives(all)
    }
}

fn note_as_examined(side: &mut Side, file_name: &str) {
    side.unexamined_artifacts.retain(|name| name != file_name);
    side.also_examined.push(file_name.to_owned());
}

/// Also gives the findings that say which files could not be examined.
async fn assess_others(
    pair: &Pair,
    shown: &Sides<Archive>,
    settings: &Settings,
) -> Result<(Vec<OtherFile>, Vec<Finding>)> {
    let service = Service::open(settings, Ambient::All).await?;
    // The wheels of a release hold mostly the same files, which are then parsed once.
    let pool = service.comparisons.share_workers();
    let Choice { package, release, artifact: shown_file, .. } = &shown.to.choice;
    let mut files: Vec<_> = release.artifacts.iter().map(|file| Choice::new(package, release, file)).collect();
    // The one that is shown counts towards the limit, as it does for a watch.
    files.sort_by_key(|file| file.artifact != *shown_file);
    let review = |file| assess_other(file, pair, shown, &service, &pool);
    let reviews = review_files(files, settings.max_release_files, review).await;
    storage::tidy(&service.store, settings).await;
    isolation::check_uninterrupted()?;
    let gaps = reviews.gaps();
    Ok((reviews.reviewed.into_iter().flatten().collect(), gaps))
}

/// `None` for the file that is shown.
async fn assess_other(
    file: Choice,
    pair: &Pair,
    shown: &Sides<Archive>,
    service: &Service,
    pool: &Arc<Pool>,
) -> Result<Option<OtherFile>> {
    if file.artifact == shown.to.choice.artifact {
        return Ok(None);
    }
    let mut counterpart = None;
    if let Some(old) = &shown.from {
        // The old side may be another package, such as the one that this was forked from.
        let package = old.choice.package.clone();
        counterpart = file.counterpart_in(&old.choice.release).map(|choice| Choice { package, ..choice });
    }
    let downloads = Downloads::new();
    let archives = service.archives.fetch_both(Sides { from: counterpart, to: file }, &downloads.progress()).await?;
    let Pair { from, to } = service.unpacker.read_pair(&archives).await?;
    let other = pair.repeated_for(archives.from.is_some().then_some(from), to);
    let assessed = Workers::scope_in(Some(pool.clone()), |workers| other.assess(workers))?;
    Ok(Some(OtherFile { archives, assessed }))
}
