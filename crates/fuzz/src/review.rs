use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
use shipdiff_diff::changes;
use shipdiff_review::{Subject, ViewKind, findings, script::InProcess};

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
    let subject = Subject { ecosystem, name: "a", old: &old, new: &new, versions: ("1.0", "1.1"), default_hosts: &[] };
    let changes = changes(&old, &new);
    let files = shipdiff_review::review(&subject, &changes, &InProcess);
    assert_eq!(files.len(), changes.len());
    assert!(files.iter().all(|file| file.views.last().is_some_and(|it| it.kind == ViewKind::Raw)));
    findings::assess(&subject, &changes, Default::default(), &InProcess);
}
