//! Gzip, zip and tar files inside a package.

use crate::support::review_snapshots;
use std::io::Write;

use flate2::{Compression, GzBuilder};
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_fixtures::{Tar, gzip, zip};
use shipdiff_review::{file::FileReview, fold::FoldReason, view::ViewKind};

const TEXT: &str = "one two three\none two three\none two three four\n";

fn review(old: Vec<File>, new: Vec<File>) -> Vec<FileReview> {
    let (old, new) = (Snapshot::new(old, Vec::new()), Snapshot::new(new, Vec::new()));
    review_snapshots(&old, &new, ["1.0.0", "1.0.1"])
}

fn file(path: &str, contents: impl AsRef<[u8]>) -> File {
    File::new(path, Mode::Regular, contents.as_ref().to_vec())
}

/// The name tells nothing of the format.
fn compare(old: &[u8], new: &[u8]) -> FileReview {
    review(vec![file("data.bin", old)], vec![file("data.bin", new)]).remove(0)
}

fn packed(header: GzBuilder, level: u32, data: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = header.write(Vec::new(), Compression::new(level));
    encoder.write_all(data.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn stamped(time: u32, data: impl AsRef<[u8]>) -> Vec<u8> {
    packed(GzBuilder::new().mtime(time), 6, data)
}

fn titles(file: &FileReview) -> Vec<&str> {
    assert_eq!(file.views[0].kind, ViewKind::Contents, "{:?}", file.view_errors);
    file.views[0].sections.iter().map(|section| section.title.as_str()).collect()
}

/// Everything that is said about the file.
fn remarks(file: &FileReview) -> String {
    let sections: Vec<_> = file.views[0].sections.iter().map(|section| &section.note).collect();
    format!("{:?} {:?} {sections:?}", file.notes, file.view_errors)
}

#[track_caller]
fn stays_open(old: &[u8], new: &[u8], remark: &str) {
    let file = compare(old, new);
    assert_eq!(file.fold, None);
    assert!(file.raw_section().is_some());
    assert!(remarks(&file).contains(remark), "{}", remarks(&file));
}

#[test]
fn new_times_and_levels_fold() {
    let tar = |time| Tar::new().pax(b'x', &[("mtime", time)]).file("a.txt", TEXT).finish();
    let mut later_zip = zip(&[("a.txt", TEXT)]);
    let directory = memchr::memmem::find(&later_zip, b"PK\x01\x02").unwrap();
    (later_zip[10], later_zip[directory + 12]) = (7, 7);
    for (old, new) in [
        (stamped(1, TEXT), stamped(2, TEXT)),
        (stamped(1, TEXT), packed(GzBuilder::new(), 1, TEXT)),
        (stamped(1, TEXT), packed(GzBuilder::new(), 0, TEXT)),
        (tar("1"), tar("22.5")),
        (gzip(&tar("1")), gzip(&tar("22.5"))),
        (zip(&[("a.txt", TEXT)]), later_zip),
        (zip(&[("a.gz", stamped(1, TEXT))]), zip(&[("a.gz", stamped(2, TEXT))])),
    ] {
        let file = compare(&old, &new);
        assert_eq!(file.fold.as_ref().map(|fold| fold.reason), Some(FoldReason::SameContents), "{}", remarks(&file));
    }
}

#[test]
fn one_line_json_is_laid_out() {
    let json = |last: &str| gzip(format!("{{\"values\":[{}\"{last}\"]}}", "\"some value\",".repeat(30)).as_bytes());
    let files = review(vec![file("d/a.json.gz", json("x"))], vec![file("d/a.json.gz", json("y"))]);
    assert_eq!(titles(&files[0]), ["a.json"]);
    let edits = &files[0].views[0].sections[0].edits;
    assert!(edits.len() == 1 && edits[0].new.start > 30, "{edits:?}");
}

#[test]
fn each_changed_inner_file_has_a_section() {
    let archive = |text: &str, only: &str| {
        let inner = Tar::new().file("lib/b.js", text).file("lib/same.js", "same").gzip();
        let binary = [b"\x7fELF", text.as_bytes()].concat();
        zip(&[("a.so", binary), ("in.tgz", inner), (only, only.repeat(9).into()), ("same", TEXT.into())])
    };
    let file = compare(&archive("old\n", "gone"), &archive("new\n", "joined"));
    assert_eq!(titles(&file), ["a.so", "gone", "in.tgz/lib/b.js", "joined"]);
    let sections = &file.views[0].sections;
    assert!(sections[0].note.as_ref().unwrap().contains("8 bytes, sha256:"));
    assert!(sections[1].is_removed);
    assert_eq!(sections[2].new, "new\n");
}

#[test]
fn added_and_removed_members_are_opened() {
    let files = review(vec![file("a.txt.gz", gzip(b"gone\n"))], vec![file("b.zip", zip(&[("lib/b.js", TEXT)]))]);
    assert_eq!([titles(&files[0]), titles(&files[1])], [["a.txt"], ["lib/b.js"]]);
    assert!(files.iter().all(|file| file.fold.is_none()));
}

#[test]
fn inner_text_neither_folds_nor_explains() {
    let package = |version: &str, call: &str| {
        let code = format!("let a = 1;\n{call}(a, a);\n");
        let version = gzip(format!("version = '{version}';\n").as_bytes());
        vec![file("a.js.gz", gzip(code.as_bytes())), file("b.js", code), file("v.js.gz", version)]
    };
    assert!(review(package("1.0.0", "f"), package("1.0.1", "g")).iter().all(|file| file.fold.is_none()));
}

#[test]
fn a_gzip_file_with_room_for_more_stays_open() {
    let old = stamped(1, TEXT);
    stays_open(&old, &packed(GzBuilder::new().comment("hello"), 6, TEXT), "comment");
    stays_open(&old, &packed(GzBuilder::new().extra("hello"), 6, TEXT), "extra field");
    stays_open(&old, &packed(GzBuilder::new().filename("b.js"), 6, TEXT), "stored name");
    stays_open(&old, &[&old[..], b"hello"].concat(), "trailing bytes");
    stays_open(&[&old[..], b"hello"].concat(), &old, "trailing bytes");
    stays_open(&old, &[old.clone(), gzip(b"")].concat(), "2 gzip members");
    let empty_blocks = b"\xf8\0\0\xff\xff".repeat(20);
    stays_open(&old, &[&old[..10], &empty_blocks, &old[10..]].concat(), "unusual way");
}

#[test]
fn an_archive_with_room_for_more_stays_open() {
    let old = zip(&[("a", "1"), ("b", "2")]);
    stays_open(&old, &zip(&[("b", "2"), ("a", "1")]), "order");
    stays_open(&old, &[&old[..old.len() - 2], b"\x02\0hi"].concat(), "comment");
    stays_open(&old, &[&old[..], &old].concat(), "unusual layout");

    let tar = || Tar::new().file("a", "1");
    let old = tar().gzip();
    stays_open(&old, &Tar::new().with_mode("a", 0o4644, "1").gzip(), "modes");
    stays_open(&old, &Tar::new().link(b'2', "a", "1").gzip(), "120000");
    stays_open(&old, &Tar::new().file("a", "2").file("a", "1").gzip(), "more than once");
    stays_open(&old, &Tar::new().pax(b'x', &[("comment", "hi")]).file("a", "1").gzip(), "headers");
    let mut padded = tar().finish();
    padded[600] = b'x';
    stays_open(&old, &gzip(&padded), "belong to none");
}

#[test]
fn its_mode_place_and_users_keep_it_open() {
    let (old, new) = (stamped(1, TEXT), stamped(2, TEXT));
    assert_eq!(review(vec![file("a.gz", &old)], vec![File::new("a.gz", Mode::Executable, new.clone())])[0].fold, None);
    for (code, new, folds) in [
        ("execSync('sh a.gz')", &new, false),
        ("readFileSync('a.gz')", &new, true),
        ("readFileSync('a.gz')", &packed(GzBuilder::new(), 0, TEXT), false),
    ] {
        let package = |bytes| vec![file("a.gz", bytes), file("index.js", code)];
        assert_eq!(review(package(&old), package(new))[0].fold.is_some(), folds, "{code}");
    }
}

fn declaring(mut packed: Vec<u8>, size: u32) -> Vec<u8> {
    packed.truncate(packed.len() - 4);
    [packed, size.to_le_bytes().to_vec()].concat()
}

#[test]
fn bombs_nests_and_corrupt_members_get_a_reason() {
    let (old, zeros) = (gzip(b"old"), gzip(&vec![0; 4 << 20]));
    stays_open(&old, &declaring(zeros.repeat(30), 100 << 20), "over the limit of 64 MiB");
    stays_open(&old, &declaring(zeros.clone(), 10), "unpacks to more than");
    stays_open(&old, &zip(&[("a.gz", &zeros)]), "unpacks to more than");
    stays_open(&old, &gzip(&vec![b'\n'; 1_000_001]), "1000000 lines");
    stays_open(&old, &(0..50).fold(old.clone(), |inner, _| gzip(&inner)), "limit of 4 layers");
    stays_open(&old, &declaring(gzip(b"new"), 4), "corrupt");
    stays_open(&old, b"PK\x03\x04 and no more", "corrupt");
    stays_open(&old[..12], &old, "old side cannot be opened");
}

#[test]
fn the_total_is_given_out_in_path_order() {
    let large = declaring([&b"\x1f\x8b"[..], &[0; 70_000]].concat(), 64 << 20);
    let mut files: Vec<_> = (0..9).map(|index| file(&format!("{index}.gz"), &large)).collect();
    files.push(file("z.js", "run();\n"));
    let files = review(Vec::new(), files);
    let over: Vec<_> = files.iter().filter(|file| remarks(file).contains("512 MiB")).map(|file| &file.path).collect();
    assert_eq!(over, ["8.gz"]);
    assert_eq!(files[9].views[0].sections[0].new, "run();\n");
}

#[test]
fn no_damaged_byte_causes_a_panic() {
    for whole in [stamped(1, TEXT), zip(&[("a", TEXT), ("b", "")]), Tar::new().file("a", TEXT).finish()] {
        for at in 0..whole.len().min(300) {
            let mut damaged = whole.clone();
            damaged[at] ^= 0xff;
            compare(&whole, &damaged);
            assert_eq!(compare(&whole, &whole[..at]).fold, None);
        }
    }
}
