//! One changed file on the diff page.

use super::filters;
use askama::Template;
use serde::Deserialize;
use shipdiff_assess::{findings::Severity, spot::Spot};
use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::{
    file::FileSummary,
    hunks::{FileHunks, Paging, ShownHunk, ShownSection, row_of},
    order::Group,
    summary::Summary,
};
use shipdiff_diff::{Options, Status, Whitespace, extension};
use shipdiff_domain::address::{self, Address, encode, file_anchor};
use shipdiff_review::view::{View, ViewKind};

use super::{
    counts::Counts,
    layout::Visit,
    rows::{Gap, Table},
    target::Target,
    template::{Link, render},
    update::WAY_BACK,
};
use crate::http::query::{parsed, whitespace};

/// Small enough for a browser to lay out between two frames.
const PAGE_ROWS: usize = 400;
const PAGE_BYTES: usize = 40 << 10;
/// How many rows are shown above a line that a link leads to.
const LEAD_ROWS: usize = 30;
/// A longer remark that is a list starts closed.
const MAX_OPEN_REMARK: usize = 200;
/// The context that leaves no line out.
const ALL_LINES: usize = u32::MAX as usize;

pub(in crate::http) fn image_type(path: &str) -> Option<&'static str> {
    Some(match extension(path).to_ascii_lowercase().as_str() {
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "avif" => "image/avif",
        "ico" => "image/x-icon",
        "svg" => "image/svg+xml",
        _ => return None,
    })
}

/// What a long remark starts with, and the list that follows.
fn as_list(remark: &str) -> Option<(&str, &str)> {
    remark
        .split_once(": `")
        .map(|(lead, _)| (lead, &remark[lead.len() + 2..]))
        .filter(|_| remark.len() > MAX_OPEN_REMARK)
}

/// What all parts of one diff page share.
#[derive(Clone, Copy)]
pub(super) struct PageContext<'a> {
    pub summary: &'a Summary,
    pub visit: &'a Visit,
}

impl PageContext<'_> {
    /// This page, with the pins and settings that its own address has.
    pub fn here(self) -> Address {
        let keep = |address: Address, key| address.with_some(key, self.visit.query.get(key));
        ["from_digest", "to_digest", "layout", "whitespace"]
            .into_iter()
            .chain(WAY_BACK)
            .fold(Address::comparison(&self.summary.from, &self.summary.to), keep)
    }

    /// A link to a file. A script finds it without leaving the page.
    pub fn link(self, path: &str) -> Place {
        self.link_to_code(Spot::new(path, None))
    }

    /// As [`Self::link`], down to a line of the new side and the `code` that starts in it.
    pub fn link_to_code(self, spot: Spot) -> Place {
        if !self.summary.shows(spot) {
            return Place::elsewhere(address::code_in_release(&self.summary.to, spot));
        }
        let fragment = if spot.line.is_some() { address::fragment_for(spot) } else { "" };
        Place { href: format!("{}{fragment}", self.here().at(spot)), anchor: Some(address::code_anchor(spot)) }
    }
}

#[derive(Template)]
#[template(
    source = r#"href="{{ href }}"{% if let Some(anchor) = anchor %} data-anchor="{{ anchor }}"{% endif %}"#,
    ext = "html"
)]
pub(super) struct Place {
    pub href: String,
    pub anchor: Option<String>,
}

impl Place {
    pub fn elsewhere(href: String) -> Self {
        Self { href, anchor: None }
    }

    /// Narrows a link to a line of this page down to some text in that line.
    pub fn at_text(self, text: &str) -> Self {
        let (Some(anchor), Some(page)) = (&self.anchor, self.href.strip_suffix("#line")) else { return self };
        let text = encode(text);
        Self { href: format!("{page}&text={text}#found"), anchor: Some(format!("{anchor}:~{text}")) }
    }
}

pub(super) struct DrawnBody {
    pub html: String,
    /// Of the view that it shows.
    counts: Counts,
}

#[derive(Template)]
#[template(path = "card.html")]
pub(super) struct Card<'a> {
    file: &'a FileSummary,
    anchor: String,
    severity: Option<Severity>,
    page: Address,
    pub is_open: bool,
    /// `None` until the reader comes near it.
    body: Option<String>,
    counts: Counts,
}

impl<'a> Card<'a> {
    pub fn new(ctx: PageContext<'a>, index: usize, body: Option<DrawnBody>) -> Self {
        let file = &ctx.summary.files[index];
        let (severity, page) = (ctx.summary.severity_at(&file.path), ctx.here().with("path", &file.path));
        Self {
            file,
            anchor: file_anchor(&file.path),
            severity,
            page,
            is_open: Group::of(file) == Group::Code && file.status != Status::Removed,
            counts: body.as_ref().map_or(Counts { added: file.additions, removed: file.deletions }, |body| body.counts),
            body: body.map(|body| body.html),
        }
    }
}

#[derive(Template)]
#[template(path = "body.html")]
struct Body<'a> {
    file: &'a FileSummary,
    view: ViewKind,
    context: usize,
    counts: Counts,
    /// Whether it shows a name that renaming has numbered.
    has_numbered_name: bool,
    /// The same view with all its lines, or without them again. `None` if it never leaves any out.
    other_context: Option<Address>,
    tabs: Vec<Link>,
    downloads: Vec<Link>,
    history: Address,
    images: Vec<Link>,
    shown_in: Option<(&'a str, Place)>,
    earlier: Option<Address>,
    sections: String,
}

#[derive(Template)]
#[template(path = "sections.html")]
struct Sections<'a> {
    sections: Vec<RenderedSection<'a>>,
    more: Option<(usize, Address)>,
    has_all_lines: bool,
}

struct RenderedSection<'a> {
    shown: &'a ShownSection,
    has_title: bool,
    links: Vec<Link>,
    hunks: Vec<RenderedHunk<'a>>,
}

struct RenderedHunk<'a> {
    shown: &'a ShownHunk,
    is_open: bool,
    above: Gap<'a>,
    table: String,
    below: Gap<'a>,
}

/// How an address asks for hunks to be cut.
#[derive(Deserialize)]
struct HunkQuery {
    #[serde(default, deserialize_with = "parsed")]
    context: Option<usize>,
    #[serde(default, deserialize_with = "whitespace")]
    whitespace: Option<Whitespace>,
}

/// One view of one file, from which a request takes the part that it names.
pub(super) struct Reader<'a> {
    ctx: PageContext<'a>,
    file: &'a FileSummary,
    view: &'a View,
    options: Options,
    page: Address,
}

impl<'a> Reader<'a> {
    pub fn new(ctx: PageContext<'a>, file: usize, view: &'a View) -> Result<Self> {
        let (file, query) = (&ctx.summary.files[file], &ctx.visit.query);
        let page = ctx
            .here()
            .with("path", &file.path)
            .with("view", view.kind.as_str())
            .with_some("context", query.get("context"));
        let HunkQuery { context, whitespace } = query.parse()?;
        let options = Options {
            context: context.unwrap_or(Options::default().context),
            whitespace: whitespace.unwrap_or(ctx.visit.whitespace),
        };
        Ok(Self { ctx, file, view, options, page })
    }

    /// The tabs, the remarks and the first page of hunks, or the page with the line that the address names.
    pub fn body(mut self) -> Result<DrawnBody> {
        let (PageContext { summary, visit }, file) = (self.ctx, self.file);
        let target = Target::of(&visit.query)?;
        let mut start = visit.query.cursor()?;
        if let Some(Target { section, is_new, line, .. }) = target {
            let mut row = row_of(self.view, self.options, section, is_new, line);
            if row.is_none() {
                // It lies between hunks, so all lines are shown.
                self.options.context = ALL_LINES;
                self.page = self.page.with("context", self.options.context);
                row = row_of(self.view, self.options, section, is_new, line);
            }
            let row = row.unwrap_or(0);
            let reaches_it = |start: &usize| self.hunks(*start, PAGE_ROWS).next_row.is_none_or(|next| row < next);
            start = [0, row.saturating_sub(LEAD_ROWS)].into_iter().find(reaches_it).unwrap_or(row);
        }
        let sides =
            [("Before", &summary.from, &file.old, file.old_path.as_ref()), ("After", &summary.to, &file.new, None)];
        let sides = sides
            .into_iter()
            .filter(|(_, side, version, _)| version.is_some() && !side.is_source())
            .map(|(name, side, _, path)| (name, Address::raw(side, path.unwrap_or(&file.path))));
        let tab = |kind: &ViewKind| {
            Link::new(kind.as_str(), self.ctx.here().with("path", &file.path).with("view", kind.as_str()))
                .current(*kind == self.view.kind)
        };
        let counts = Counts::of(self.view, self.options.whitespace);
        let has_context = self.view.sections.iter().any(|section| !section.old.is_empty() && !section.new.is_empty());
        let other_context = if self.options.context == ALL_LINES { Options::default().context } else { ALL_LINES };
        let sections = self.sections(start, target);
        let is_renamed = matches!(self.view.kind, ViewKind::Pretty | ViewKind::Aligned);
        let html = render(&Body {
            has_numbered_name: is_renamed && sections.contains('′'),
            counts,
            other_context: (has_context && counts != Counts::default())
                .then(|| self.page.clone().with("context", other_context)),
            file,
            view: self.view.kind,
            context: self.options.context,
            history: super::stepping::file_history(&summary.to, &file.path),
            tabs: file.views.iter().map(tab).collect(),
            downloads: sides.clone().map(|(name, address)| Link::new(name, address)).collect(),
            images: sides
                .filter(|_| image_type(&file.path).is_some())
                .map(|(name, it)| Link::new(name, it.with("as", "image")))
                .collect(),
            shown_in: file.fold.as_ref().and_then(|it| it.of.as_deref()).map(|path| (path, self.ctx.link(path))),
            earlier: (start > 0).then(|| self.page.clone()),
            sections,
        });
        Ok(DrawnBody { html, counts })
    }

    fn hunks(&self, start: usize, rows: usize) -> FileHunks {
        FileHunks::new(&self.file.path, self.view, self.options, Paging { start, rows, bytes: PAGE_BYTES })
    }

    fn table(&self, section: usize, ends: (usize, usize)) -> Table<'_> {
        let section = &self.view.sections[section];
        let is_source = !section.title.is_empty() && shipdiff_diff::extension(&section.title).len() > 1;
        let is_split = self.ctx.visit.is_split && !section.old.is_empty() && !section.new.is_empty();
        Table::new(if is_source { &section.title } else { &self.file.path }, section, ends, is_split, &self.page)
    }

    pub fn sections(&self, start: usize, target: Option<Target>) -> String {
        let page = self.hunks(start, PAGE_ROWS);
        let sections = page.sections.iter().map(|it| self.section(it, target)).collect();
        render(&Sections {
            sections,
            has_all_lines: self.options.context == ALL_LINES,
            more: page.next_row.map(|row| (row, self.page.clone().with("cursor", row))),
        })
    }

    fn section<'s>(&'s self, shown: &'s ShownSection, target: Option<Target<'s>>) -> RenderedSection<'s> {
        let ends = shown.hunks.last().map(|it| it.hunk.ranges()).map_or((0, 0), |(old, new)| (old.end, new.end));
        let mut table = self.table(shown.index, ends);
        table.target = target.filter(|target| target.section == shown.index);
        let hunk = |hunk: &'s ShownHunk| {
            let ((old, new), place) = (hunk.hunk.ranges(), hunk.place);
            let gap = |old, new, lines, has_hunk_below| Gap {
                section: shown.index,
                old,
                new,
                lines,
                has_hunk_below,
                page: &self.page,
            };
            let is_folded = self.file.fold.is_none() && (hunk.fold.is_some() || shown.fold.is_some());
            // Whoever opens a file that is set aside as a whole wants to read it.
            let is_set_aside = Group::of(self.file) == Group::Code && hunk.set_aside.is_some();
            RenderedHunk {
                shown: hunk,
                is_open: !(is_folded || is_set_aside)
                    || table
                        .target
                        .is_some_and(|target| if target.is_new { &new } else { &old }.contains(&target.line)),
                above: gap(
                    old.start.saturating_sub(place.gap_above),
                    new.start - place.gap_above,
                    place.gap_above,
                    true,
                ),
                table: table.hunk(hunk),
                below: gap(old.end, new.end, place.gap_below, false),
            }
        };
        let link = |path: &String| Link::new(path, Address::release(&self.ctx.summary.to).with("path", path));
        RenderedSection {
            shown,
            has_title: shown.title != self.file.path,
            links: shown.links.iter().map(link).collect(),
            hunks: shown.hunks.iter().map(hunk).collect(),
        }
    }

    pub fn gap(&self) -> Result<String> {
        let query = &self.ctx.visit.query;
        let number = |key| Ok::<_, Error>(query.parsed::<u32>(key)?.unwrap_or(0) as usize);
        let gap = Gap {
            section: number("section")?,
            old: number("old")?,
            new: number("new")?,
            lines: number("lines")?,
            has_hunk_below: query.get("below") == Some("true"),
            page: &self.page,
        };
        if gap.section >= self.view.sections.len() {
            return Err(Error::not_found("this view has no such section"));
        }
        Ok(self.table(gap.section, (0, gap.new + gap.lines)).open(gap, query.get("from") == Some("top")))
    }

    pub fn part_of_line(&self) -> Result<String> {
        let query = &self.ctx.visit.query;
        let part = query.parsed("start")?.unwrap_or(0)..query.parsed("end")?.unwrap_or(0);
        let page = self.hunks(query.cursor()?, 1);
        let found = page.sections.iter().find_map(|it| Some((it.index, it.hunks.first()?)));
        let (section, hunk) = found.ok_or_else(|| Error::not_found("this view has no such line"))?;
        let (old, new) = hunk.hunk.ranges();
        Ok(format!(
            "<span class=\"opened\">{}</span>",
            self.table(section, (old.end, new.end)).part_of_line(hunk, part)
        ))
    }
}
