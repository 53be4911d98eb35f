use shipdiff_analysis::{facts::Facts, release::Release};
use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
use shipdiff_diff::Whitespace;
use shipdiff_review::files::Review;
use shipdiff_review::{coverage::Coverage, file::FileReview};

pub fn review(
    old: &[(impl AsRef<str>, impl AsRef<str>)],
    new: &[(impl AsRef<str>, impl AsRef<str>)],
) -> Vec<FileReview> {
    let (old, new) = (snapshot(old), snapshot(new));
    review_snapshots(&old, &new, ["1.2.3", "1.2.4"])
}

pub fn review_snapshots(old: &Snapshot, new: &Snapshot, [old_version, new_version]: [&str; 2]) -> Vec<FileReview> {
    let (changes, facts) = (shipdiff_diff::changes(old, new), Facts::default());
    let old = Release::new(Ecosystem::Npm, "demo", old_version, old, &facts);
    let new = Release::new(Ecosystem::Npm, "demo", new_version, new, &facts);
    Review::start(&old, &new, &changes, &changes, Coverage::All).finish()
}

/// A path that ends in `*` is executable.
fn snapshot(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Snapshot {
    let file = |path: &str, text: &str| match path.strip_suffix('*') {
        Some(path) => File::new(path, Mode::Executable, text.to_owned()),
        None => File::new(path, Mode::Regular, text.to_owned()),
    };
    Snapshot::new(files.iter().map(|(path, text)| file(path.as_ref(), text.as_ref())).collect(), Vec::new())
}

/// The changed lines of the best view that are not folded, without their indentation.
pub fn shown(file: &FileReview) -> String {
    let mut text = String::new();
    for section in file.views[0].sections.iter().filter(|it| file.fold.is_none() && it.fold.is_none()) {
        let diff = section.diff(Whitespace::Compare);
        for hunk in diff.hunks(0).iter().filter(|it| section.fold_of(&diff.edits[it.edits.clone()]).is_none()) {
            text.extend(
                diff.rows(hunk).map(|it| format!("{}{}\n", it.op.as_char(), String::from_utf8_lossy(it.text).trim())),
            );
        }
    }
    text
}

pub fn map(sources: &[(&str, &str)], mappings: &str) -> String {
    let (names, texts): (Vec<_>, Vec<_>) = sources.iter().copied().unzip();
    serde_json::json!({"version": 3, "sources": names, "sourcesContent": texts, "names": [], "mappings": mappings})
        .to_string()
}
