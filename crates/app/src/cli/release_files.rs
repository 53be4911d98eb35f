//! The files of a release that a comparison does not show. A gate examines them too, since an installer may pick any.

use shipdiff_assess::findings::Finding;
use shipdiff_base::error::Result;
use shipdiff_comparison::{assessed::Assessed, pair::PackedPair, side::Side, summary::Summary};
use shipdiff_domain::policy::Seen;
use shipdiff_registry::Artifact;
use shipdiff_service::{
    archive::Archive,
    lockfiles::across_archives,
    release_files::review_files,
    request::{Choice, Sides},
    service::Service,
};
use shipdiff_worker::attempts;
use tokio::sync::Mutex;

use super::{
    analyser::{Analyser, FINDINGS},
    progress::Downloads,
    sides::Published,
};

/// What was examined of the new release.
#[derive(Default)]
pub struct Examined {
    /// The one that is shown, and then the others. There are none for a local side.
    pub archives: Vec<Archive>,
    /// Those of each of the others.
    findings: Vec<Vec<Finding>>,
    gaps: Vec<Finding>,
    effect_limits: Vec<String>,
    /// The names of the old release's files that the others were compared with.
    counterparts: Vec<String>,
}

/// What each other file is compared as, and by whom.
pub struct Gate<'a> {
    pub shown: &'a PackedPair,
    pub analyser: &'a mut Analyser,
}

struct OtherFile {
    archives: Sides<Archive>,
    assessed: Assessed,
}

impl Examined {
    /// For a gate, compares each other file of the release as the one that is shown is compared.
    pub fn new(published: Option<Published>, gate: Option<Gate>) -> Result<Self> {
        let Some(Published { open, archives: shown, is_picked }) = published else { return Ok(Self::default()) };
        let mut examined = Self { archives: vec![shown.to.clone()], ..Self::default() };
        let Some(gate) = gate else { return Ok(examined) };
        if is_picked || shown.to.choice.release.artifacts.len() == 1 {
            return Ok(examined);
        }
        let (others, gaps) = open.runtime.block_on(assess_others(gate, &shown, &open.service))?;
        examined.gaps = gaps;
        for OtherFile { archives, assessed } in others {
            let file_name = archives.to.file_name();
            examined.counterparts.extend(archives.from.iter().map(|old| old.file_name().to_owned()));
            examined.effect_limits.extend(assessed.effect_limits.iter().map(|limit| format!("{file_name}: {limit}")));
            examined.findings.push(assessed.findings);
            examined.archives.push(archives.to);
        }
        Ok(examined)
    }

    /// Says on the two sides which of their other files were examined.
    pub fn note_on(&self, from: &mut Side, to: &mut Side) {
        from.unexamined_artifacts.retain(|name| !self.counterparts.contains(name));
        to.also_examined = self.archives.iter().skip(1).map(|archive| archive.file_name().to_owned()).collect();
        to.unexamined_artifacts.retain(|name| !to.also_examined.contains(name));
    }

    pub fn add_to(&self, summary: &mut Summary) {
        self.note_on(&mut summary.from, &mut summary.to);
        summary.findings = self.merged_with(std::mem::take(&mut summary.findings));
        summary.effect_limits.extend_from_slice(&self.effect_limits);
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

/// Also gives the findings that say which files could not be examined.
async fn assess_others(
    gate: Gate<'_>,
    shown: &Sides<Archive>,
    service: &Service,
) -> Result<(Vec<OtherFile>, Vec<Finding>)> {
    let gate = Mutex::new(gate);
    let Choice { package, release, artifact: shown_file, .. } = &shown.to.choice;
    let mut files: Vec<_> = release.artifacts.iter().map(|file| Choice::new(package, release, file)).collect();
    // The one that is shown counts towards the limit, as it does for a watch.
    files.sort_by_key(|file| file.artifact != *shown_file);
    let review = |file| assess_other(file, &gate, shown, service);
    let reviews = review_files(files, service.settings.max_release_files, review).await;
    attempts::check_uninterrupted()?;
    let gaps = reviews.gaps();
    Ok((reviews.reviewed.into_iter().flatten().collect(), gaps))
}

/// `None` for the file that is shown.
async fn assess_other(
    file: Choice,
    gate: &Mutex<Gate<'_>>,
    shown: &Sides<Archive>,
    service: &Service,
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
    let PackedPair { from, to, .. } = service.workers.load_both(&archives).await?;
    let Gate { shown, analyser } = &mut *gate.lock().await;
    let pair = PackedPair { from: from.or_else(|| shown.from.clone()), to, repository: shown.repository.clone() };
    let assessed = analyser.answer_with_store(FINDINGS, &pair, &archives, service).await?;
    Ok(Some(OtherFile { archives, assessed }))
}
