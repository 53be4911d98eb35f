//! Tar rules are checked against Python's own `tarfile`.

use std::{fs, process::Command};

use shipdiff_archive::{ByteSize, Ecosystem, Error, Limits, Mode, OddityKind, Snapshot, read, read_any};
use shipdiff_fixtures::{Tar, gzip, overwrite, zip};

fn ours(name: &str, archive: &[u8]) -> Result<Snapshot, Error> {
    read(Ecosystem::Pypi, name, archive, Limits::default())
}

fn listing(snapshot: &Snapshot) -> String {
    snapshot.files().iter().map(|it| format!("{}={}\n", it.path, String::from_utf8_lossy(&it.contents))).collect()
}

fn start() -> Tar {
    Tar::new().file("demo-1/PKG-INFO", "info")
}

#[test]
fn gives_the_files_that_tarfile_finds() {
    const LIST: &str = "import sys, tarfile
tar = tarfile.open(sys.argv[1])
found = {m.name.split('/', 1)[1]: tar.extractfile(m).read().decode() for m in tar.getmembers() if not m.isdir()}
for name in sorted(found): print(f'{name}={found[name]}')";
    let hidden = Tar::new().file("demo-1/hidden", "hidden").unfinished();
    let archives = [
        start().bzip2(),
        start().xz(),
        [gzip(&start().unfinished()), vec![0; 3], Tar::new().raw(&hidden).gzip()].concat(),
        start().raw([0; 512]).raw(&hidden).gzip(),
        start().raw([b'x'; 512]).raw(&hidden).gzip(),
        start().entry(b'5', "demo-1/d", &hidden).gzip(),
        start().entry(b'Z', "demo-1/z", "z").gzip(),
        start().custom(b'0', "demo-1/a", "a", |it| it.as_mut_bytes()[108..113].copy_from_slice(b"0o1_1")).gzip(),
        start().pax(b'x', &[("path", "demo-1/p")]).entry(b'L', "l", "demo-1/l").file("demo-1/a", "a").gzip(),
        start().entry(b'L', "l", "demo-1/l").pax(b'x', &[("path", "demo-1/p")]).file("demo-1/a", "a").gzip(),
        start().pax(b'g', &[("path", "demo-1/g")]).file("demo-1/a", "a").gzip(),
        start().pax(b'x', &[("size", "0")]).file("demo-1/a", &hidden).gzip(),
        start().file("demo-1/a", "first").file("demo-1/a", "last").link(b'1', "demo-1/h", "demo-1/a").gzip(),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for (index, archive) in archives.iter().enumerate() {
        fs::write(&file, archive).unwrap();
        let python = Command::new("python3").args(["-c", LIST]).arg(file.path()).output().unwrap();
        assert!(python.status.success(), "{index}: {python:?}");
        assert_eq!(listing(&ours("a.tar.gz", archive).unwrap()).as_bytes(), python.stdout, "case {index}");
    }
}

#[test]
fn strips_the_top_folder_only_when_all_share_it() {
    assert_eq!(listing(&ours("a.zip", &zip(&[("d/a", "a"), ("d/b", "b")])).unwrap()), "a=a\nb=b\n");
    assert_eq!(listing(&ours("a.zip", &zip(&[("d/a", "a"), ("e/b", "b")])).unwrap()), "d/a=a\ne/b=b\n");
}

#[test]
fn keeps_links_and_never_follows_them() {
    let sdist = start().link(b'2', "demo-1/in", "PKG-INFO").link(b'2', "demo-1/out", "../../x").gzip();
    let (ecosystem, snapshot) = read_any("demo-1.tar.gz", &mut std::io::Cursor::new(sdist), Limits::default()).unwrap();
    assert_eq!((ecosystem, snapshot.file("in").unwrap().mode), (Ecosystem::Pypi, Mode::Link));
    assert_eq!(listing(&snapshot), "PKG-INFO=info\nin=PKG-INFO\nout=../../x\n");
    assert_eq!(snapshot.oddities().iter().map(|it| it.path.as_deref()).collect::<Vec<_>>(), [Some("out")]);
    for through in ["demo-1/l", "demo-1/l/a"] {
        assert!(ours("a.tgz", &start().link(b'2', "demo-1/l", "x").file(through, "a").gzip()).is_err());
    }
}

#[test]
fn knows_where_pip_installs_each_file() {
    let wheel = zip(&[("d.data/purelib/m.py", "2"), ("m.py", "1"), ("d.data/scripts/run", ""), ("a/../b.py", "")]);
    let snapshot = ours("a.whl", &wheel).unwrap();
    let places: Vec<_> = snapshot.files().iter().map(|it| it.installed_path.as_deref().unwrap()).collect();
    assert_eq!(places, ["site-packages/b.py", "site-packages/m.py", "bin/run", "site-packages/m.py"]);
    assert!(snapshot.oddities().iter().any(|it| it.ambiguous && it.message == "pip installs it over m.py"));
}

#[test]
fn records_zip_ambiguities() {
    let mut wheel = zip(&[("one.py", "first"), ("two.py", "last"), ("cut.pyXjunk", "c")]);
    overwrite(&mut wheel, "two.py", "one.py", 2);
    overwrite(&mut wheel, "pyXjunk", "py\0junk", 2);
    let snapshot = ours("a.whl", &wheel).unwrap();
    assert_eq!(listing(&snapshot), "cut.py=c\none.py=last\n");
    let kinds: Vec<_> = snapshot.oddities().iter().map(|it| it.kind).collect();
    assert_eq!(kinds, [OddityKind::Duplicate, OddityKind::UnusualPath]);
}

#[test]
fn refuses_broken_wheels() {
    let whole = zip(&[("one.py", "1".repeat(9000)), ("two.py", "2".into())]);
    let (mut renamed, mut undercounted) = (whole.clone(), whole.clone());
    overwrite(&mut renamed, "one.py", "own.py", 1);
    let end = undercounted.len() - 22;
    (undercounted[end + 8], undercounted[end + 10]) = (1, 1);
    for (cause, wheel) in [
        ("not a readable zip", whole[..whole.len() / 2].to_vec()),
        ("another name", renamed),
        ("corrupt", undercounted),
        ("outside the package", zip(&[("../a.py", "")])),
    ] {
        let error = ours("a.whl", &wheel).unwrap_err().to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
    let small = Limits { unpacked: ByteSize(8000), ..Limits::default() };
    assert!(matches!(read(Ecosystem::Pypi, "a.whl", &whole, small), Err(Error::OverLimit(_))));
}
