use shipdiff_analysis::{facts::Facts, release::Release};
use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
use shipdiff_assess::findings::{Assessment, assess};
use shipdiff_review::{coverage::Coverage, file::FileReview, files::Review};

pub fn snapshot(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Snapshot {
    let files = files.iter().map(|(path, text)| File::new(path.as_ref(), Mode::Regular, text.as_ref().to_owned()));
    Snapshot::new(files.collect(), Vec::new())
}

pub fn assess_snapshots(ecosystem: Ecosystem, old: &Snapshot, new: &Snapshot, facts: &Facts) -> Assessment {
    let changes = shipdiff_diff::changes(old, new);
    let [old, new] = [old, new].map(|files| Release::new(ecosystem, "demo", "", files, facts));
    assess(&old, &new, &changes, Default::default())
}

pub fn review_and_assess(
    old: &Snapshot,
    new: &Snapshot,
    [old_version, new_version]: [&str; 2],
    facts: &Facts,
) -> (Vec<FileReview>, Assessment) {
    let changes = shipdiff_diff::changes(old, new);
    let old = Release::new(Ecosystem::Npm, "demo", old_version, old, facts);
    let new = Release::new(Ecosystem::Npm, "demo", new_version, new, facts);
    let review = Review::start(&old, &new, &changes, &changes, Coverage::All);
    rayon::join(|| review.finish(), || assess(&old, &new, &changes, Default::default()))
}
