//! Reads a package archive into memory, giving exactly the files that its installer would install.
//!
//! Nothing here touches the disk. Whatever two readers could disagree on is recorded as an [`Oddity`].
//!
//! ```
//! use shipdiff_archive::{Ecosystem, Limits, read};
//!
//! let tarball = shipdiff_fixtures::Tar::new().file("package/index.js", "export {};\n").gzip();
//! let snapshot = read(Ecosystem::Npm, "demo-1.0.0.tgz", &tarball, Limits::default())?;
//! assert_eq!(snapshot.files()[0].path, "index.js");
//! # Ok::<(), shipdiff_archive::Error>(())
//! ```

mod compression;
mod error;
mod limits;
mod npm;
mod oddity;
mod python;
mod snapshot;
mod stream;
mod tree;

use std::io::{BufRead, Cursor, Seek};

use compression::Outline;
pub use error::Error;
pub use limits::{ByteSize, Limit, Limits};
pub use oddity::{Oddity, OddityKind};
pub use shipdiff_model::Ecosystem;
pub use snapshot::{File, Mode, Snapshot, escape_invalid};

/// Reads the archive called `file_name` by the rules of `ecosystem`'s installer.
pub fn read(ecosystem: Ecosystem, file_name: &str, archive: &[u8], limits: Limits) -> Result<Snapshot, Error> {
    read_from(ecosystem, file_name, &mut Cursor::new(archive), limits)
}

/// As [`read`], without holding all of a compressed tar in memory.
pub fn read_from(
    ecosystem: Ecosystem,
    file_name: &str,
    archive: &mut (impl BufRead + Seek),
    limits: Limits,
) -> Result<Snapshot, Error> {
    let outline = Outline::of(archive)?;
    limits.check_packed(outline.packed_size)?;
    match ecosystem {
        Ecosystem::Npm => npm::read(archive, &outline, limits),
        Ecosystem::Pypi => python::read(file_name, archive, &outline, limits),
    }
}

/// Reads a zip or an uncompressed tar that lies within a package. Its files keep their whole paths.
pub fn read_nested(archive: &[u8], limits: Limits) -> Result<Snapshot, Error> {
    let outline = Outline { compression: compression::Compression::None, ..Outline::of(&mut Cursor::new(archive))? };
    python::read_nested(archive, &outline, limits)
}

/// Reads an archive of unknown origin, by the rules of the ecosystem that its name and contents suggest.
pub fn read_any(
    file_name: &str,
    archive: &mut (impl BufRead + Seek),
    limits: Limits,
) -> Result<(Ecosystem, Snapshot), Error> {
    let by_name = Ecosystem::of_archive_name(file_name).unwrap_or(Ecosystem::Npm);
    let snapshot = read_from(by_name, file_name, archive, limits)?;
    // npm packs a `.tgz`, and a stray PKG-INFO in one must not switch npm's rules off.
    if file_name.ends_with(".tgz") && snapshot.file("package.json").is_some() {
        return Ok((by_name, snapshot));
    }
    // Both ecosystems use gzipped tars, so only the manifest inside tells them apart.
    match snapshot.ecosystem() {
        Some(by_contents) if by_contents != by_name && by_name == Ecosystem::Npm => {
            Ok((by_contents, read_from(by_contents, file_name, archive, limits)?))
        }
        _ => Ok((by_name, snapshot)),
    }
}
