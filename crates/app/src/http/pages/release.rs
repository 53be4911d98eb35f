//! One release's files, a folder or a file at a time.

use std::collections::BTreeMap;

use askama::Template;
use axum::response::Response;
use bytes::Bytes;
use shipdiff_archive::{ByteSize, Mode};
use shipdiff_diff::{Lines, Text, is_binary};

use super::{Link, Visit, card::image_type, filters, rows};
use crate::{
    address::Address,
    blocking::off_thread,
    comparison::Side,
    error::{Error, Result},
    plural::count,
    service::{Browsable, Service, Target},
};

const PAGE_ENTRIES: usize = 1000;

#[derive(Template)]
#[template(path = "release.html")]
struct Page<'a> {
    side: &'a Side,
    package: Address,
    trail: Vec<Link>,
    /// Each with its size, or what else there is to say.
    entries: Vec<(Link, String)>,
    download: Option<Address>,
    image: Option<Address>,
    code: String,
    more: Option<Address>,
}

pub(super) async fn page(service: &Service, target: &Target, visit: &Visit) -> Result<Response> {
    let archive = service.releases.fetch(target).await?;
    let (browsable, start) = (service.releases.browse(&archive).await?, visit.query.cursor()?);
    let path = visit.query.get("path").unwrap_or_default().trim_end_matches('/').to_owned();
    let is_file = browsable.position(&path).is_some();
    let contents = if is_file { Some(service.releases.file(&archive, &path).await?) } else { None };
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
        let trail = [Link::new(&side.name, at(""))].into_iter().chain(folders).collect();
        let package = Address::package(side.ecosystem, &side.name);
        let mut page = Page {
            side: &side,
            package,
            trail,
            entries: Vec::new(),
            download: None,
            image: None,
            code: String::new(),
            more: None,
        };
        let next = match contents {
            Some(contents) => page.show_file(&path, contents, start, visit.query.parsed("line")?),
            None => page.list_folder(&browsable, &path, start, &at)?,
        };
        page.more = next.map(|next| at(&path).with("cursor", next));
        Ok(visit.page(&format!("{} {}", side.name, side.label()), &page))
    })
    .await?
}

impl Page<'_> {
    /// Starts at `line` if it would not be shown otherwise. Gives where the next page starts.
    fn show_file(&mut self, path: &str, contents: Bytes, start: usize, line: Option<usize>) -> Option<usize> {
        self.download = Some(Address::raw(self.side, path));
        self.image = image_type(path).map(|_| Address::raw(self.side, path).with("as", "image"));
        if is_binary(path, &contents) {
            self.code = format!("<p class=\"note\">A binary file of {}.</p>", ByteSize(contents.len() as u64));
            return None;
        }
        let (_, text) = Text::decode_pair(path, Bytes::new(), contents);
        let length = Lines::new(&text.bytes).len();
        let mut end;
        (self.code, end) = rows::listing(path, &text.bytes, start);
        if let Some(line) = line.filter(|line| *line > end && *line <= length) {
            (self.code, end) = rows::listing(path, &text.bytes, line - 1);
        }
        (end < length).then_some(end)
    }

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
