//! One release's files, a folder or a file at a time.

use super::filters;
use std::collections::BTreeMap;

use askama::Template;
use axum::response::Response;
use bytes::Bytes;
use shipdiff_archive::{ByteSize, Mode};
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, Result},
    plural::count,
};
use shipdiff_comparison::side::Side;
use shipdiff_diff::{Lines, Text, is_binary};
use shipdiff_domain::address::Address;
use shipdiff_service::{archive::Archive, releases::Browsable, reprints::Reprints, request::Target, service::Service};

use super::{
    card::image_type, layout::Visit, listing::Listing, quotation::find_again, target::Target as Quoted, template::Link,
};
use crate::http::query::Query;

const PAGE_ENTRIES: usize = 1000;

#[derive(Template)]
#[template(path = "release.html")]
struct Page<'a> {
    side: &'a Side,
    package: Address,
    remarks: Vec<String>,
    /// The release's archives, if it has several.
    archives: Vec<Link>,
    trail: Vec<Link>,
    /// Each with its size, or what else there is to say.
    entries: Vec<(Link, String)>,
    file: Option<FilePage>,
    more: Option<Address>,
}

/// A file as it was read.
struct Contents {
    raw: Bytes,
    /// Set if the readable form is the one to show.
    reprint: Option<Bytes>,
    may_be_minified: bool,
}

struct FilePage {
    path: String,
    digest: Option<String>,
    size: ByteSize,
    download: Address,
    image: Option<Address>,
    views: Vec<Link>,
    view: &'static str,
    /// Whether the readable form was asked for, and there is none.
    lacks_reprint: bool,
    raw_lines: usize,
    /// `None` for a binary file.
    listing: Option<Listing>,
}

pub(super) async fn page(service: &Service, target: &Target, visit: &Visit) -> Result<Response> {
    let archive = service.releases.fetch(target).await?;
    let (browsable, start) = (service.releases.browse(&archive).await?, visit.query.cursor()?);
    let path = visit.query.get("path").unwrap_or_default().trim_end_matches('/').to_owned();
    let is_file = browsable.position(&path).is_some();
    let contents = if is_file { Some(read(service, &archive, &path, &visit.query).await?) } else { None };
    let visit = visit.clone();
    off_thread(move || {
        let side = archive.side();
        let at = |path: &str| {
            Address::release(&side)
                .with_some("digest", archive.choice.pin.as_ref())
                .with_some("path", Some(path).filter(|it| !it.is_empty()))
        };
        let ends = path.match_indices('/').map(|(end, _)| end).chain((!path.is_empty()).then_some(path.len()));
        let folders = ends.map(|end| Link::new(path[..end].rsplit('/').next().unwrap_or_default(), at(&path[..end])));
        let mut page = Page {
            side: &side,
            package: Address::package(side.ecosystem, &side.name),
            // The other archives are links here, not a remark.
            remarks: Side { unexamined_artifacts: Vec::new(), ..side.clone() }.remarks(),
            archives: archive_links(&archive, &side),
            trail: [Link::new(&side.name, at(""))].into_iter().chain(folders).collect(),
            entries: Vec::new(),
            file: None,
            more: None,
        };
        match contents {
            Some(contents) => page.file = Some(FilePage::new(&side, &path, contents, &at(&path), &visit.query)?),
            None => {
                page.more = page.list_folder(&browsable, &path, start, &at)?.map(|next| at(&path).with("cursor", next))
            }
        }
        Ok(visit.page(&format!("{} {}", side.name, side.version), &page))
    })
    .await?
}

async fn read(service: &Service, archive: &Archive, path: &str, query: &Query) -> Result<Contents> {
    let raw = service.releases.file(archive, path).await?;
    let (name, bytes) = (path.to_owned(), raw.clone());
    let may_be_minified = off_thread(move || Reprints::may_be_minified(&name, &bytes)).await?;
    // Without a view, a place in the file is a place in its own lines, which is what findings link to.
    // Quoted code is found again in the readable form.
    let names_place = query.get("line").or(query.get("cursor")).is_some() && query.get("text").is_none();
    let is_wanted = may_be_minified && query.get("view").map_or(!names_place, |view| view == "pretty");
    if !is_wanted {
        return Ok(Contents { raw, reprint: None, may_be_minified });
    }
    let reprint = match service.reprints.get(archive, path, &raw).await {
        // The file's own text is still worth showing, with a tab that tries again and says why not.
        Err(_) if query.get("view").is_none() => return Ok(Contents { raw, reprint: None, may_be_minified }),
        reprint => reprint?,
    };
    Ok(Contents { raw, may_be_minified: reprint.is_some(), reprint })
}

fn archive_links(archive: &Archive, side: &Side) -> Vec<Link> {
    let artifacts = &archive.choice.release.artifacts;
    let mut links = Vec::new();
    for artifact in artifacts.iter().filter(|_| artifacts.len() > 1) {
        let label = format!("{}__{}", side.version, artifact.pick.as_ref().unwrap_or(&artifact.file_name));
        let address = Address::package(side.ecosystem, &side.name).below("-").below(&label);
        links.push(Link::new(&artifact.file_name, address).current(artifact.file_name == archive.file_name()));
    }
    links
}

impl FilePage {
    fn new(side: &Side, path: &str, contents: Contents, here: &Address, query: &Query) -> Result<Self> {
        let Contents { raw, mut reprint, may_be_minified } = contents;
        let mut query = query.clone();
        if let (Some(laid_out), Ok(Some(quoted @ Quoted { text: Some(_), .. }))) = (&reprint, Quoted::of(&query)) {
            match find_again(&raw, quoted, laid_out) {
                Some(found) => query = found.put_into(query, ""),
                None => reprint = None,
            }
        }
        let query = &query;
        let view = if reprint.is_some() { "pretty" } else { "raw" };
        let tab = |text, name| Link::new(text, here.clone().with("view", name)).current(name == view);
        let mut page = Self {
            path: path.to_owned(),
            digest: query.get("digest").map(str::to_owned),
            size: ByteSize(raw.len() as u64),
            download: Address::raw(side, path),
            image: image_type(path).map(|_| Address::raw(side, path).with("as", "image")),
            views: if may_be_minified { vec![tab("Readable", "pretty"), tab("Raw", "raw")] } else { Vec::new() },
            view,
            lacks_reprint: reprint.is_none() && query.get("view") == Some("pretty"),
            raw_lines: 0,
            listing: None,
        };
        if !is_binary(path, &raw) {
            let (_, text) = Text::decode_pair(path, Bytes::new(), raw);
            page.raw_lines = Lines::new(&text.bytes).len();
            let here = here.clone().with_some("view", may_be_minified.then_some(view));
            page.listing = Some(Listing::new(path, reprint.as_deref().unwrap_or(&text.bytes), &here, query)?);
        }
        Ok(page)
    }
}

impl Page<'_> {
    /// Gives where the next page starts.
    fn list_folder(
        &mut self,
        browsable: &Browsable,
        path: &str,
        start: usize,
        at: &dyn Fn(&str) -> Address,
    ) -> Result<Option<usize>> {
        let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
        // By whether it is a file, so that folders come first.
        let mut entries: BTreeMap<(bool, &str), (usize, u64, Mode)> = BTreeMap::new();
        for (file, rest) in browsable.files.iter().filter_map(|it| Some((it, it.path.strip_prefix(&prefix)?))) {
            let entry = entries
                .entry(rest.split_once('/').map_or((true, rest), |(folder, _)| (false, folder)))
                .or_insert((0, 0, file.mode));
            (entry.0, entry.1) = (entry.0 + 1, entry.1 + file.size);
        }
        if entries.is_empty() && !path.is_empty() {
            return Err(Error::not_found(format!("this release has no file or folder {path}")));
        }
        let entry = |(&(is_file, name), &(files, size, mode)): (&(bool, &str), &(usize, u64, Mode))| {
            let kind = match mode {
                _ if !is_file => format!("{}, ", count(files, "file")),
                Mode::Regular => String::new(),
                Mode::Executable => "executable, ".into(),
                Mode::Link => "link, ".into(),
            };
            (
                Link::new(&format!("{name}{}", if is_file { "" } else { "/" }), at(&format!("{prefix}{name}"))),
                format!("{kind}{}", ByteSize(size)),
            )
        };
        self.entries = entries.iter().skip(start).take(PAGE_ENTRIES).map(entry).collect();
        Ok(Some(start.saturating_add(PAGE_ENTRIES)).filter(|next| *next < entries.len()))
    }
}
