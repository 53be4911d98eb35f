//! Every rule is checked against a real `npm install`.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use shipdiff_archive::{ByteSize, Ecosystem, Error, Limit, Limits, Mode, OddityKind, Snapshot, read};
use shipdiff_fixtures::{Tar, gzip, pax_record};

type Files = BTreeMap<String, (Mode, String)>;

fn start(name: &str) -> Tar {
    Tar::new().file("package/package.json", format!(r#"{{"name":"{name}","version":"1.0.0"}}"#))
}

fn hidden() -> Vec<u8> {
    Tar::new().file("package/hidden.js", "hidden").unfinished()
}

fn patched(mut bytes: Vec<u8>, offset: usize, patch: &[u8]) -> Vec<u8> {
    bytes[offset..offset + patch.len()].copy_from_slice(patch);
    bytes
}

fn set(offset: usize, bytes: &'static [u8]) -> impl FnOnce(&mut shipdiff_fixtures::Header) {
    move |header| header.as_mut_bytes()[offset..offset + bytes.len()].copy_from_slice(bytes)
}

type Case = (&'static str, Option<OddityKind>, fn(Tar) -> Vec<u8>);

#[rustfmt::skip]
fn cases() -> Vec<Case> {
    use OddityKind::*;
    vec![
        ("plain-tar", None, |t| t.file("package/a", "a").finish()),
        ("two-members", Some(Compression), |t| [gzip(&t.unfinished()), Tar::new().file("package/b", "b").gzip()].concat()),
        ("zero-after-member", Some(TrailingData), |t| [gzip(&t.unfinished()), vec![0], gzip(&hidden())].concat()),
        ("one-zero-block", Some(ZeroBlock), |t| t.raw([0; 512]).raw(hidden()).gzip()),
        ("two-zero-blocks", Some(TrailingData), |t| t.raw([0; 1024]).raw(hidden()).gzip()),
        ("no-end", Some(MissingEnd), |t| gzip(&t.file("package/a", "a").unfinished())),
        ("bad-checksum", Some(InvalidHeader), |t| t.raw(patched(Tar::new().file("package/a", hidden()).unfinished(), 9, b"x")).gzip()),
        ("signed-checksum", Some(InvalidHeader), |t| {
            let entry = Tar::new().file("package/é", hidden()).unfinished();
            let sum = i32::from_str_radix(str::from_utf8(&entry[148..155]).unwrap(), 8).unwrap() - 512;
            t.raw(patched(entry, 148, format!("{sum:07o}").as_bytes())).gzip()
        }),
        ("empty-name", Some(InvalidHeader), |t| t.file("", hidden()).gzip()),
        ("link-without-target", Some(InvalidHeader), |t| t.entry(b'2', "package/l", hidden()).gzip()),
        ("file-with-target", Some(InvalidHeader), |t| t.custom(b'0', "package/a", hidden(), set(157, b"\0\n")).gzip()),
        ("bad-base256", Some(InvalidHeader), |t| t.custom(b'0', "package/a", hidden(), set(108, b"\x81")).gzip()),
        ("unreadable-size", None, |t| t.custom(b'0', "package/a", hidden(), set(124, b"zz")).gzip()),
        ("base256-size", None, |t| t.custom(b'0', "package/a", "abc", set(124, b"\x80\0\0\0\0\0\0\0\0\0\0\x03")).gzip()),
        ("lossy-name", None, |t| t.file(b"package/caf\xe9", "a").gzip()),
        ("prefix", None, |t| t.custom(b'0', "a", "a", set(345, b"package/lib")).gzip()),
        ("prefix-without-magic", None, |t| t.custom(b'0', "package/a", "a", |h| { set(345, b"package/lib")(h); set(257, b"ustar  \0")(h) }).gzip()),
        ("folder-with-size", Some(InvalidHeader), |t| t.entry(b'5', "package/d", hidden()).entry(b'0', "package/e/", "").gzip()),
        ("types", Some(DroppedEntry), |t| t.entry(b'7', "package/c", "c").entry(0, "package/n", "n").entry(b'S', "package/s", hidden()).entry(b'Z', "package/z", "z").entry(b'6', "package/f", "").gzip()),
        ("links", Some(Link), |t| t.file("package/a", "a").link(b'2', "package/a", "b").link(b'1', "package/h", "package/a").gzip()),
        ("pax-then-long", Some(ExtendedHeader), |t| t.pax(b'x', &[("path", "package/p")]).entry(b'L', "l", "package/l\0").file("package/a", "a").gzip()),
        ("long-then-pax", Some(ExtendedHeader), |t| t.entry(b'N', "l", "package/l").pax(b'X', &[("path", "package/p")]).file("package/a", "a").gzip()),
        ("pax-beats-prefix", None, |t| t.pax(b'x', &[("path", "package/p")]).custom(b'0', "a", "a", set(345, b"package/lib")).gzip()),
        ("huge-pax", Some(ExtendedHeader), |t| t.pax(b'x', &[("path", "package/p"), ("comment", &(0..300_000).map(|n| n.to_string()).collect::<String>())]).file("package/a", "a").gzip()),
        ("pax-size", Some(ExtendedHeader), |t| t.pax(b'x', &[("size", "0")]).file("package/a", hidden()).gzip()),
        ("global-size", Some(ExtendedHeader), |t| t.pax(b'g', &[("size", "2")]).file("package/a", "abcdef").gzip()),
        ("global-path", Some(ExtendedHeader), |t| t.pax(b'g', &[("path", "package/g")]).file("package/a", "a").gzip()),
        ("nested-record", Some(ExtendedHeader), |t| t.pax(b'x', &[("comment", &format!("\n{}", pax_record("path", "package/p")))]).file("package/a", "a").gzip()),
        ("pax-link", Some(DroppedEntry), |t| t.pax(b'x', &[("linkpath", "../x")]).file("package/a", "a").gzip()),
        ("roots", Some(UnusualPath), |t| t.file("other/a", "a").file("../b", "b").file("./package/c", "c").file("/package/d", "d").file("e", "e").gzip()),
        ("absolute", Some(UnusualPath), |t| t.file("package//a", "a").file("package/c:b", "b").file("package/\\c", "c").file("package/\\\\s\\t\\d", "d").gzip()),
        ("dots", Some(DroppedEntry), |t| t.file("package/x/../a", "a").file("package/x\\..\\b", "b").file("package/./y//c", "c").file("package/d\\e", "e").gzip()),
        ("too-deep", Some(DroppedEntry), |t| t.file(format!("package/{}a", "d/".repeat(1024)), "a").file(format!("package/{}", "n".repeat(256)), "n").gzip()),
        ("duplicate", Some(Duplicate), |t| t.with_mode("package/a", 0o755, "first").file("package/a", "last").gzip()),
        ("file-or-folder", Some(PathConflict), |t| t.file("package/a", "a").file("package/a/b", "b").file("package/c/d", "d").file("package/c", "c").gzip()),
        ("gitignore", Some(InstallerEdit), |t| t.file("package/a/.gitignore", "g").file("package/b/.npmignore", "n").file("package/b/.gitignore", "g").file("package/c/.gitignore", "g").file("package/c/.npmignore", "n").gzip()),
        ("modes", None, |t| t.with_mode("package/a", 0, "a").with_mode("package/b", 0o4711, "b").with_mode("package/c", 0o010, "c").gzip()),
        ("bin", Some(InstallerEdit), |_| Tar::new().file("package/package.json", "\u{feff}{\"name\":\"bin\",\"version\":\"1.0.0\",\"bin\":{\"x\":\"./cli.js\"}}").file("package/cli.js", "#!/bin/node\r\na\r\n").gzip()),
        ("bin-folder", None, |_| Tar::new().file("package/package.json", r#"{"name":"bin-folder","version":"1.0.0","directories":{"bin":"./b"}}"#).file("package/b/y", "y").file("package/b/.z", "z").gzip()),
    ]
}

fn npm_installs(folder: &Path, tarballs: &[String]) -> bool {
    fs::write(folder.join("package.json"), "{}").unwrap();
    let mut npm = Command::new("npm");
    npm.args(["install", "--ignore-scripts", "--offline", "--no-audit", "--cache=cache"]).args(tarballs);
    npm.current_dir(folder).output().expect("npm is installed").status.success()
}

fn on_disk(root: &Path, folder: &Path, files: &mut Files) {
    for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
        if path.is_dir() {
            on_disk(root, &path, files);
        } else {
            let mode = Mode::of_permissions(path.metadata().unwrap().permissions().mode());
            let name = path.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
            files.insert(name, (mode, fs::read(&path).unwrap().escape_ascii().to_string()));
        }
    }
}

fn ours(tarball: &[u8]) -> Result<Snapshot, Error> {
    read(Ecosystem::Npm, "a.tgz", tarball, Limits::default())
}

#[test]
fn gives_the_files_that_npm_installs() {
    let folder = tempfile::tempdir().unwrap();
    let mut tarballs = Vec::new();
    for (name, _, build) in cases() {
        tarballs.push(format!("./{name}.tgz"));
        fs::write(folder.path().join(format!("{name}.tgz")), build(start(name))).unwrap();
    }
    assert!(npm_installs(folder.path(), &tarballs));
    for (name, oddity, build) in cases() {
        let (root, mut installed) = (folder.path().join("node_modules").join(name), Files::new());
        on_disk(&root, &root, &mut installed);
        let snapshot = ours(&build(start(name))).unwrap();
        let files =
            snapshot.files().iter().map(|it| (it.path.clone(), (it.mode, it.contents.escape_ascii().to_string())));
        assert_eq!(files.collect::<Files>(), installed, "{name}");
        let kinds: Vec<_> = snapshot.oddities().iter().map(|it| it.kind).collect();
        assert!(oddity.map_or(kinds.is_empty(), |it| kinds.contains(&it)), "{name}: {kinds:?}");
    }
}

#[test]
fn refuses_what_npm_refuses() {
    let whole = start("a").file("package/a", "a".repeat(2000));
    let gzipped = whole.clone().gzip();
    let broken = [
        ("other data follows", [&gzipped[..], b"junk"].concat()),
        ("corrupt", patched(gzipped.clone(), gzipped.len() - 8, b"crc!")),
        ("cut off", gzipped[..gzipped.len() - 20].to_vec()),
        ("package/a lacks", gzip(&whole.unfinished()[..2048])),
        ("ratio over 1000", start("a").file("package/a", vec![0; 40 << 20]).gzip()),
        ("not a tar archive", gzip(&[b'x'; 2048])),
    ];
    for (cause, tarball) in broken {
        let error = ours(&tarball).unwrap_err().to_string();
        assert!(error.contains(cause), "{cause}: {error}");
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.tgz"), tarball).unwrap();
        assert!(!npm_installs(folder.path(), &["./a.tgz".into()]), "{cause}");
    }
}

#[test]
fn names_the_limit_that_was_passed() {
    let tarball = start("a").file("package/a", [0; 5000]).gzip();
    let (size, usual) = (ByteSize(64), Limits::default());
    for (limits, expected) in [
        (Limits { packed: size, ..usual }, Limit::Packed(size)),
        (Limits { unpacked: size, ..usual }, Limit::Unpacked(size)),
        (Limits { files: 1, ..usual }, Limit::Files(1)),
    ] {
        assert!(matches!(read(Ecosystem::Npm, "a.tgz", &tarball, limits), Err(Error::OverLimit(it)) if it == expected));
    }
}
