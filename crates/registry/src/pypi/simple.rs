//! Reads a project's page in the Simple API's JSON (PEP 691) and HTML (PEP 503) forms.

use std::collections::{BTreeMap, HashSet};

use html5gum::{Token, Tokenizer};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use shipdiff_model::python::normalize_name;
use shipdiff_model::{Ecosystem, Version};
use url::Url;

use super::file_name;
use crate::{Artifact, Checksum, Edition, Error, Package, PackageId, Release, http::Reply};

/// PEP 792's status of a project that its index considers unsafe.
const QUARANTINED: &str = "quarantined";

#[derive(Default)]
struct Listing {
    files: Vec<Artifact>,
    /// May name releases that have no files.
    versions: Vec<String>,
    is_quarantined: bool,
}

pub(super) fn parse(id: PackageId, replies: &[Reply]) -> Result<Package, Error> {
    let mut listing = Listing::default();
    for reply in replies {
        let page = read_page(&id.name, reply)?;
        if page.is_quarantined {
            listing.is_quarantined = true;
        } else {
            listing.files.extend(page.files);
            listing.versions.extend(page.versions);
        }
    }
    // A private package stays usable when the public index quarantines a stranger's project of the same name.
    if listing.is_quarantined && !listing.files.iter().any(|file| is_distribution(&id.name, file)) {
        return Err(Error::Quarantined { package: id });
    }
    Ok(package(id, listing))
}

fn read_page(name: &str, reply: &Reply) -> Result<Listing, Error> {
    let body = reply.decoded()?;
    let mut page = Listing::default();
    if reply.content_type.contains("json") {
        read_json(&body, &reply.url, &mut page).map_err(|cause| reply.unreadable(cause))?;
    } else if reply.content_type.contains("html") {
        read_html(&body, reply.url.clone(), &mut page);
        let has_files = page.files.iter().any(|link| is_distribution(name, link));
        if !has_files && !page.is_quarantined && !is_empty_project_page(name, &body) {
            return Err(reply.unreadable("it is a web page, but not the list of a project's files"));
        }
    } else {
        return Err(
            reply.unreadable(format!("its type is `{}`, not the Simple API's JSON or HTML", reply.content_type))
        );
    }
    Ok(page)
}

/// Reads a page that lists the files of any number of projects.
pub(super) fn parse_flat(id: PackageId, reply: &Reply) -> Result<Package, Error> {
    Ok(Package::from_simple_html(id, reply.url.clone(), &reply.decoded()?))
}

impl Package {
    /// Reads the HTML page that a Python index has at `address`.
    pub fn from_simple_html(id: PackageId, address: Url, page: &[u8]) -> Self {
        let mut listing = Listing::default();
        read_html(page, address, &mut listing);
        package(id, listing)
    }
}

fn package(id: PackageId, listing: Listing) -> Package {
    let releases = releases(&id.name, listing);
    let latest =
        releases.iter().filter(|it| !it.artifacts.is_empty()).max_by_key(|it| (it.yanked().is_none(), !it.prerelease));
    let tags = latest.map(|it| ("latest".to_owned(), it.version.clone())).into_iter().collect();
    Package { id, releases, removed: BTreeMap::new(), tags, edition: Edition::default() }
}

fn read_json(body: &[u8], base: &Url, listing: &mut Listing) -> Result<(), String> {
    let page: Value = serde_json::from_slice(body).map_err(|error| error.to_string())?;
    let text = |value: &Value| value.as_str().map(str::to_owned);
    listing.is_quarantined = page["project-status"]["status"] == QUARANTINED;
    for file in page["files"].as_array().ok_or("it lists no files")? {
        let url = file["url"].as_str().and_then(|it| base.join(it).ok()).ok_or("a file has no valid address")?;
        let hashes = file["hashes"].as_object().into_iter().flatten();
        let mut artifact = artifact_at(url);
        artifact.checksums.extend(hashes.filter_map(|(algorithm, hex)| Checksum::from_hex(algorithm, hex.as_str()?)));
        listing.files.push(Artifact {
            file_name: text(&file["filename"]).ok_or("a file has no name")?,
            requires_python: text(&file["requires-python"]),
            size: file["size"].as_u64(),
            published: text(&file["upload-time"]),
            yanked: text(&file["yanked"]).or_else(|| (file["yanked"] == true).then(String::new)),
            provenance_url: file["provenance"].as_str().and_then(|it| base.join(it).ok()).map(String::from),
            ..artifact
        });
    }
    listing.versions.extend(page["versions"].as_array().into_iter().flatten().filter_map(text));
    Ok(())
}

fn read_html(body: &[u8], mut base: Url, listing: &mut Listing) {
    for Ok(token) in Tokenizer::new(body) {
        let Token::StartTag(tag) = token else { continue };
        let text = |name: &str| tag.attributes.get(name.as_bytes()).map(|it| String::from_utf8_lossy(it).into_owned());
        let address = |name| base.join(&text(name)?).ok();
        match (&tag.name[..], address("href")) {
            (b"base", Some(url)) => base = url,
            (b"meta", _) if text("name").as_deref() == Some("pypi:project-status") => {
                listing.is_quarantined = text("content").as_deref() == Some(QUARANTINED);
            }
            (b"a", Some(url)) => listing.files.push(Artifact {
                yanked: text("data-yanked"),
                requires_python: text("data-requires-python"),
                provenance_url: address("data-provenance").map(String::from),
                ..artifact_at(url)
            }),
            _ => {}
        }
    }
}

/// Whether a link leads to a wheel, or to any file that is named for a version of the project, such as an egg.
fn is_distribution(name: &str, link: &Artifact) -> bool {
    let normalized = normalize_name(&link.file_name);
    let version = normalized.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
    version.is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
        || link.file_name.ends_with(".whl")
        || file_name::parse(name, &link.file_name).is_some()
}

/// Tells a project without files from a maintenance or sign-in page, which may come with a 200 too.
///
/// A project's page declares the API's version, or has the usual heading, or is a document with nothing in it.
fn is_empty_project_page(name: &str, body: &[u8]) -> bool {
    let (mut has_body, mut has_content, mut in_heading) = (false, false, false);
    for Ok(token) in Tokenizer::new(body) {
        match token {
            Token::StartTag(tag) => {
                let declared = tag.attributes.get(&b"name"[..]);
                if declared.is_some_and(|value| value[..] == *b"pypi:repository-version") {
                    return true;
                }
                in_heading = matches!(&tag.name[..], b"title" | b"h1");
                has_body |= tag.name[..] == *b"body";
                has_content |= !matches!(&tag.name[..], b"html" | b"head" | b"title" | b"body");
            }
            Token::String(text) => {
                let text = String::from_utf8_lossy(&text).trim().to_lowercase();
                let subject = text.rsplit_once("links for ").map_or(text.as_str(), |(_, subject)| subject);
                if in_heading && (normalize_name(subject) == name || subject.starts_with("index of /")) {
                    return true;
                }
                has_content |= !text.is_empty();
            }
            _ => in_heading = false,
        }
    }
    has_body && !has_content
}

/// What an address alone says: pip takes the name from its path, and the hash from its fragment.
fn artifact_at(mut url: Url) -> Artifact {
    let hashes = url.fragment().unwrap_or_default().split('&').filter_map(|it| it.split_once('='));
    let checksums = hashes.filter_map(|(algorithm, hex)| Checksum::from_hex(algorithm, hex)).collect();
    url.set_fragment(None);
    let file_name =
        percent_decode_str(url.path().rsplit('/').next().unwrap_or_default()).decode_utf8_lossy().into_owned();
    Artifact { file_name, url: url.into(), checksums, ..Artifact::default() }
}

fn releases(name: &str, mut listing: Listing) -> Vec<Release> {
    fn release<'a>(releases: &'a mut BTreeMap<Version, Release>, version: &str) -> &'a mut Release {
        releases.entry(Version::parse(Ecosystem::Pypi, version)).or_insert_with_key(|order| {
            let prerelease = order.is_prerelease();
            Release { version: version.to_owned(), prerelease, ..Release::default() }
        })
    }
    let mut releases = BTreeMap::new();
    for version in &listing.versions {
        release(&mut releases, version);
    }
    let (mut names, mut picks) = (HashSet::new(), HashSet::new());
    let mut others = Vec::new();
    // Of several sdists, the .tar.gz is the one called plain `sdist`.
    listing.files.sort_by_key(|it| !it.file_name.ends_with(".tar.gz"));
    for mut artifact in listing.files.into_iter().filter(|it| names.insert(it.file_name.clone())) {
        let Some(parsed) = file_name::parse(name, &artifact.file_name) else {
            others.push(artifact);
            continue;
        };
        let release = release(&mut releases, parsed.version);
        let spellings = [parsed.pick.to_owned(), format!("sdist{}", parsed.suffix)];
        let mut spellings = spellings.into_iter().take(if parsed.suffix == ".whl" { 1 } else { 2 });
        let free = spellings.find(|pick| picks.insert((release.version.clone(), pick.clone())));
        artifact.pick = Some(free.unwrap_or_else(|| artifact.file_name.clone()));
        release.published = [release.published.take(), artifact.published.clone()].into_iter().flatten().min();
        release.artifacts.push(artifact);
    }
    for file in others {
        let mut versions =
            file_name::possible_versions(name, &file.file_name).map(|text| Version::parse(Ecosystem::Pypi, text));
        let version = versions.find(|version| releases.contains_key(version));
        if let Some(release) = version.and_then(|version| releases.get_mut(&version)) {
            release.other_checksums.extend(file.checksums);
        }
    }
    releases.into_values().collect()
}
