//! Where a Python package comes from, in the terms of each format.

use serde_json::Value;
use shipdiff_model::Checksum;

use crate::{
    Commit, Source,
    folder::names_archive,
    text::parameter,
    value::{fields, is_among, unknown_field},
};

/// The fields in which PDM and pipenv say where a package is.
pub const PLACE_FIELDS: &str = "path file url git hg svn bzr ref revision subdirectory";

/// A source, and the package's folder within it.
pub struct Origin {
    pub source: Source,
    pub subdirectory: String,
}

impl From<Source> for Origin {
    fn from(source: Source) -> Self {
        Self { source, subdirectory: String::new() }
    }
}

impl Origin {
    fn new(source: Source, subdirectory: Option<&str>) -> Self {
        Self { source, subdirectory: subdirectory.unwrap_or_default().to_owned() }
    }
}

/// The texts among some fields, as one description.
fn elsewhere<'a>(fields: impl Iterator<Item = (&'a String, &'a Value)>) -> Origin {
    let mut fields: Vec<_> = fields.filter_map(|(key, value)| Some((key, value.as_str()?))).collect();
    fields.sort_by_key(|(key, text)| (!text.contains("://"), *key));
    Source::Elsewhere(fields.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(" ")).into()
}

fn at_path(path: &str) -> Source {
    if names_archive(path) { Source::Archive(path.to_owned()) } else { Source::Folder(path.to_owned()) }
}

fn is_web_address(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

pub fn of_uv(package: &Value) -> Origin {
    let source = &package["source"];
    let subdirectory = source["subdirectory"].as_str();
    match fields(source).filter(|(key, _)| *key != "subdirectory").collect::<Vec<_>>()[..] {
        [] if source.is_null() => Source::Registry(None).into(),
        [(kind, Value::String(place))] => match kind.as_str() {
            "registry" => Source::Registry(Some(place.clone())).into(),
            "virtual" | "editable" | "directory" => Source::Folder(place.clone()).into(),
            "url" | "path" => Origin::new(Source::Archive(place.clone()), subdirectory),
            "git" => of_uv_git(place).unwrap_or_else(|| elsewhere(fields(source))),
            _ => elsewhere(fields(source)),
        },
        _ => elsewhere(fields(source)),
    }
}

/// `URL?rev=main&subdirectory=a#COMMIT`.
fn of_uv_git(place: &str) -> Option<Origin> {
    let (rest, id) = place.split_once('#')?;
    let (address, parameters) = rest.split_once('?').unwrap_or((rest, ""));
    let keys: Vec<_> = parameters.split('&').filter_map(|pair| pair.split('=').next()).collect();
    let is_understood = keys.iter().all(|key| key.is_empty() || is_among(key, "rev tag branch subdirectory"))
        && keys.iter().filter(|key| **key == "subdirectory").count() < 2;
    let commit = Commit::new(address, id).filter(|_| is_understood)?;
    Some(Origin::new(Source::Git(commit), parameter(parameters, "subdirectory").as_deref()))
}

pub fn of_poetry(package: &Value) -> Origin {
    let source = &package["source"];
    let (url, subdirectory) = (source["url"].as_str().unwrap_or_default(), source["subdirectory"].as_str());
    let commit =
        source["resolved_reference"].as_str().or(source["reference"].as_str()).and_then(|id| Commit::new(url, id));
    match (source["type"].as_str(), commit) {
        (None, _) if source.is_null() => Source::Registry(None).into(),
        (Some("legacy"), _) => Source::Registry(source["url"].as_str().map(str::to_owned)).into(),
        (Some("directory"), _) => Source::Folder(url.to_owned()).into(),
        (Some("url" | "file"), _) => Origin::new(Source::Archive(url.to_owned()), subdirectory),
        (Some("git"), Some(commit)) => Origin::new(Source::Git(commit), subdirectory),
        _ => elsewhere(fields(source)),
    }
}

/// Of PDM and pipenv, whose entries have the [`PLACE_FIELDS`] among their own.
pub fn of_own_fields(package: &Value) -> Origin {
    let place = || fields(package).filter(|(key, _)| is_among(key, PLACE_FIELDS));
    let subdirectory = package["subdirectory"].as_str();
    let id = package["revision"].as_str().or(package["ref"].as_str()).unwrap_or_default();
    let kinds: Vec<_> = place().filter(|(key, _)| !is_among(key, "ref revision subdirectory")).collect();
    match kinds[..] {
        _ if place().next().is_none() => Source::Registry(None).into(),
        [(kind, Value::String(address))] if kind == "git" => match Commit::new(address, id) {
            Some(commit) => Origin::new(Source::Git(commit), subdirectory),
            None => elsewhere(place()),
        },
        [(kind, Value::String(url))] if is_among(kind, "url file") && is_web_address(url) => {
            Origin::new(Source::Archive(url.clone()), subdirectory)
        }
        [(kind, Value::String(path))] if is_among(kind, "path file") && place().count() == 1 => at_path(path).into(),
        _ => elsewhere(place()),
    }
}

pub fn of_pylock(package: &Value) -> Origin {
    if let Some(vcs) = package.get("vcs") {
        let id = vcs["commit-id"].as_str().unwrap_or_default();
        let is_plain =
            vcs["type"] == "git" && unknown_field(vcs, "type url requested-revision commit-id subdirectory").is_none();
        return match vcs["url"].as_str().and_then(|url| Commit::new(url, id)) {
            Some(commit) if is_plain => Origin::new(Source::Git(commit), vcs["subdirectory"].as_str()),
            _ => elsewhere(fields(vcs)),
        };
    }
    if let Some(archive) = package.get("archive") {
        let place = archive["path"].as_str().or(archive["url"].as_str()).unwrap_or_default();
        return Origin::new(Source::Archive(place.to_owned()), archive["subdirectory"].as_str());
    }
    let has_files = package.get("sdist").is_some() || package.get("wheels").is_some();
    match package.get("directory") {
        Some(directory) if !has_files => {
            let path = [&directory["path"], &directory["subdirectory"]].map(Value::as_str);
            Source::Folder(Vec::from_iter(path.into_iter().flatten()).join("/")).into()
        }
        _ => Source::Registry(package["index"].as_str().map(str::to_owned)).into(),
    }
}

/// A URL or a path in a requirements file, with the hash that may follow its `#`. `None` for what pins nothing that
/// is known here.
pub fn of_pip(place: &str) -> Option<(Origin, Option<Checksum>)> {
    let (address, parameters) = place.split_once('#').unwrap_or((place, ""));
    let mut pairs = parameters.split('&').filter(|pair| !pair.is_empty());
    let (mut checksum, mut subdirectory) = (None, None);
    // pip looks for its parameters with patterns, so it may take one that stands twice, or oddly, otherwise than we do.
    pairs.try_for_each(|pair| match pair.split_once('=').filter(|(_, value)| !value.contains(['#', '%']))? {
        ("egg", _) => Some(()),
        ("subdirectory", folder) => subdirectory.replace(folder).is_none().then_some(()),
        (algorithm, hex) => checksum.replace(Checksum::from_hex(algorithm, hex)?).is_none().then_some(()),
    })?;
    let source = match Commit::of_pip_url(address) {
        Some(commit) => return Some((Origin::new(Source::Git(commit), subdirectory), None)),
        None if is_web_address(address) && !address.contains('&') => Source::Archive(address.to_owned()),
        None if names_archive(address) && !address.contains("://") => Source::Archive(address.to_owned()),
        None => return None,
    };
    Some((Origin::new(source, subdirectory), checksum))
}
