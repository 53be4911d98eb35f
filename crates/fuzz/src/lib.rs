//! Fuzz targets. Each takes any bytes, and panics only if it has found a fault.
//!
//! `seeds/` has a folder of starting inputs for each, which the tests replay. An input that once failed belongs there.

mod patch;
mod review;
mod tar;

use shipdiff_archive::Ecosystem;
use shipdiff_lockfile::{Input, Source, Update};
use shipdiff_registry::{Package, PackageId, Spec, choose_artifacts};
use shipdiff_syntax::source_map::{Position, SourceMap};

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 7] = [
    ("tar", tar::read),
    ("spec", spec),
    ("lockfile", lockfile),
    ("source-map", source_map),
    ("simple-html", simple_html),
    ("patch", patch::diff_then_apply),
    ("review", review::review),
];

/// Cuts one input into several at each record separator.
fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split(|byte| *byte == 0x1e)
}

/// A name goes into an address as it is, so it must not be able to lead to another.
fn spec(input: &[u8]) {
    for ecosystem in Ecosystem::ALL {
        let Ok(Spec { package, .. }) = Spec::parse_in(ecosystem, &String::from_utf8_lossy(input)) else { continue };
        let segments: Vec<_> = package.name.split('/').collect();
        assert_eq!(segments.len(), 1 + usize::from(package.name.starts_with('@')));
        assert!(segments.iter().all(|it| !matches!(*it, "" | "." | "..") && !it.contains(['?', '#', '%', '\\'])));
        assert_eq!(PackageId::new(package.ecosystem, &package.name).ok(), Some(package));
    }
}

fn lockfile(input: &[u8]) {
    let between = |old, new| Update::between(&Input::alone("old", old), &Input::alone("new", new), &Default::default());
    let Ok(same) = between(input, input) else { return };
    // A file that is included and cannot be read may always have changed.
    let mut changed = same.changes.iter().map(|change| change.to.as_ref().map(|entry| &entry.source));
    assert!(changed.all(|source| matches!(source, Some(Source::Unread(_)))));
    assert!(between(b"", input).is_ok_and(|update| update.changes.iter().all(|change| change.from.is_none())));
}

/// A map that is valid can be asked anything.
fn source_map(input: &[u8]) {
    let Ok(map) = SourceMap::parse(input) else { return };
    let positions = [(0, 0), (0, 9), (1, 0), (3, u32::MAX)].map(|(line, column)| Position { line, column });
    for original in map.originals(&positions).expect("the mappings were checked").iter().flatten() {
        map.sources[original.source].content();
        map.name(original);
    }
}

fn simple_html(input: &[u8]) {
    let id = PackageId::new(Ecosystem::Pypi, "a-b").expect("the name is valid");
    let address = "https://example.com/simple/a-b/".parse().expect("the address is valid");
    let package = Package::from_simple_html(id, address, input);
    for release in &package.releases {
        let files: Vec<_> = release.artifacts.iter().collect();
        assert!(files.contains(&choose_artifacts(&package.id, &files, &files).1));
        assert!(package.release(&release.version).is_some());
        assert!(package.previous(release).is_none_or(|it| it.version != release.version));
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    #[test]
    fn every_seed_passes() {
        for (name, target) in super::TARGETS {
            let seeds = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name)).unwrap();
            for path in seeds.map(|it| it.unwrap().path()) {
                println!("{}", path.display());
                target(&fs::read(path).unwrap());
            }
        }
    }
}
