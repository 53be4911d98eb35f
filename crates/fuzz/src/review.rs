use shipdiff_analysis::{facts::Facts, release::Release};
use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
use shipdiff_assess::findings::assess;
use shipdiff_diff::changes;
use shipdiff_review::{coverage::Coverage, files::Review, view::ViewKind};

/// The input is a path, its old text and its new text, any number of times. Every change must keep its raw view.
pub(crate) fn review(input: &[u8]) {
    let parts: Vec<_> = crate::parts(input).collect();
    let [old, new] = [1, 2].map(|side| {
        let files = parts.as_chunks::<3>().0.iter().filter(|it| !it[0].is_empty() && !it[side].is_empty());
        let mut files: Vec<_> = files.map(|it| File::new(it[0], Mode::Regular, it[side].to_vec())).collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);
        Snapshot::new(files, Vec::new())
    });
    let ecosystem = new.ecosystem().unwrap_or(Ecosystem::Npm);
    let changes = changes(&old, &new);
    let facts = Facts::default();
    let old = Release::new(ecosystem, "a", "1.0", &old, &facts);
    let new = Release::new(ecosystem, "a", "1.1", &new, &facts);
    let files = Review::start(&old, &new, &changes, &changes, Coverage::All).finish();
    assert_eq!(files.len(), changes.len());
    assert!(files.iter().all(|file| file.views.last().is_some_and(|it| it.kind == ViewKind::Raw)));
    assess(&old, &new, &changes, Default::default());
}
