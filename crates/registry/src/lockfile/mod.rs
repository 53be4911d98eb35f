//! Reads the lockfiles of npm, yarn, pnpm, bun, uv, Poetry and pip, recognised by their contents.

mod bun;
mod changes;
mod npm;
mod pnpm;
mod python;
mod requirements;
mod text;
mod yarn;

pub use changes::{LockChange, LockStatus, changes};
use shipdiff_archive::Ecosystem;

pub use self::text::{decode, from_toml};
use crate::{Checksum, PackageId};

/// The largest lockfile.
pub const MAX_BYTES: usize = 32 << 20;
/// Another name for [`MAX_BYTES`].
pub const MOST_BYTES: usize = MAX_BYTES;

/// One package that a lockfile pins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Locked {
    pub package: PackageId,
    /// Empty if the lockfile gives none.
    pub version: String,
    pub source: Source,
    /// An archive must match one of them.
    pub checksums: Vec<Checksum>,
    /// A hash of the tool's own repacking, which can only be compared with itself.
    pub private_hash: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// With the address of the archive or the index, if the lockfile gives one.
    Registry(Option<String>),
    /// git, a URL or a file, or a requirement that pins no version. There is no published release to review.
    Elsewhere(String),
}

impl Locked {
    fn new(ecosystem: Ecosystem, name: &str, version: &str, source: Source) -> Result<Self, String> {
        // What has no registry's name cannot come from one, but is still worth reporting.
        let package = match (PackageId::new(ecosystem, name), &source) {
            (Err(_), Source::Elsewhere(_)) => PackageId::unchecked(ecosystem, name.to_owned()),
            (package, _) => package.map_err(|error| error.to_string())?,
        };
        Ok(Self { package, version: version.to_owned(), source, checksums: Vec::new(), private_hash: None })
    }

    /// An npm package. `resolved` is where it is fetched from, if the lockfile says.
    fn npm(name: &str, version: &str, resolved: Option<&str>, integrity: Option<&str>) -> Result<Self, String> {
        let is_tarball = |url: &str| {
            url.starts_with("http") && (url.contains("/-/") || url.contains(&format!("/{name}/{version}/")))
        };
        let source = match resolved.filter(|it| !it.is_empty()) {
            Some(url) if !is_tarball(url) => Source::Elsewhere(url.to_owned()),
            _ if nodejs_semver::Version::parse(version).is_err() || version.contains([':', '/']) => {
                Source::Elsewhere(version.to_owned())
            }
            url => Source::Registry(url.and_then(|it| it.split('#').next()).map(str::to_owned)),
        };
        Ok(Self {
            checksums: Checksum::from_sri(integrity.unwrap_or_default()),
            ..Self::new(Ecosystem::Npm, name, version, source)?
        })
    }
}

/// The packages that a lockfile pins, sorted. An empty file pins none. The error says what is wrong with it.
pub fn parse(bytes: &[u8]) -> Result<Vec<Locked>, String> {
    let text = text::decode(bytes)?;
    let starts_line = |start: &str| text.lines().any(|line| line.trim_start().starts_with(start));
    let mut locked = if text.trim_start().starts_with('{') {
        parse_json(&text)
    } else if starts_line("lockfileVersion:") {
        pnpm::parse(&text)
    } else if starts_line("__metadata:") {
        yarn::parse_berry(&text)
    } else if starts_line("# yarn lockfile v1") || starts_line("version \"") {
        yarn::parse_classic(&text)
    } else if ["[[package", "lock-version", "requires-python =", "[metadata]"].into_iter().any(starts_line) {
        python::parse(&text)
    } else {
        requirements::parse(&text)
    }?;
    locked.iter_mut().for_each(|it| it.checksums.sort());
    locked.sort();
    locked.dedup();
    Ok(locked)
}

fn parse_json(text: &str) -> Result<Vec<Locked>, String> {
    // bun.lock has trailing commas.
    let json: serde_json::Value = serde_json::from_str(text).or_else(|strict| {
        let is_shallow = !strict.to_string().contains("recursion") && text.contains("\"workspaces\"");
        let lenient = is_shallow.then(|| jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()).flatten();
        lenient.ok_or_else(|| format!("it is not valid JSON: {strict}"))
    })?;
    match (json.get("lockfileVersion"), json.get("workspaces")) {
        (None, _) => Err("it is JSON, but not a package-lock.json or a bun.lock: it has no `lockfileVersion`".into()),
        (_, Some(_)) => bun::parse(&json),
        _ => npm::parse(&json),
    }
}

/// Reads `sha256:<hex>`.
fn prefixed_hash(text: &str) -> Option<Checksum> {
    text.split_once(':').and_then(|(algorithm, hex)| Checksum::from_hex(algorithm, hex))
}

/// The documents of a YAML text. The parser's budgets against alias bombs stay, with room for a large lockfile.
fn yaml(text: &str) -> Result<Vec<serde_json::Value>, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000 },
        with_snippet: false,
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| format!("it is not valid YAML: {error}"))
}
