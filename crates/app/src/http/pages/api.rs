//! The tab of a comparison that shows what changed in its API.

use askama::Template;
use axum::response::Response;
use shipdiff_base::{blocking::off_thread, error::Result};
use shipdiff_comparison::{api::ApiReport, side::Side};
use shipdiff_domain::address::{Address, file_anchor};
use shipdiff_report::api::{self, Cause, Group, Listed};
use shipdiff_service::{request::Request, service::Service};
use shipdiff_surface::report::{ApiChange, Change, Section};

use super::{
    filters, header,
    layout::Visit,
    notes::{self, Notes},
    template::Link,
};

/// How many changes of each heading a page has, and how many of those are open.
const PAGE_CHANGES: usize = 150;
const OPEN_CHANGES: usize = 60;

#[derive(Template)]
#[template(path = "api.html")]
struct Page<'a> {
    report: &'a ApiReport,
    heading: String,
    tabs: Vec<Link>,
    here: Address,
    json: Address,
    wanted: &'a str,
    digests: Vec<(&'static str, Vec<DigestLine<'a>>)>,
    parts: Vec<Part<'a>>,
    notes: Notes<'a>,
}

struct DigestLine<'a> {
    text: &'a str,
    names: Vec<Link>,
    left: usize,
}

/// The changes under one heading that are on this page.
struct Part<'a> {
    heading: &'static str,
    id: String,
    total: usize,
    modules: Vec<Module<'a>>,
    more: Option<Link>,
}

struct Module<'a> {
    name: &'a str,
    is_open: bool,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    id: String,
    listed: &'a Listed<'a>,
    place: Option<Link>,
}

pub(super) async fn page(service: &Service, request: &Request, visit: &Visit) -> Result<Response> {
    let wanted = visit.query.get("name").unwrap_or_default().trim().to_owned();
    let start: usize = visit.query.parsed("start")?.unwrap_or(0);
    let (report, visit) = (service.api_reports.get(request, Vec::new()).await?, visit.clone());
    off_thread(move || {
        let mut groups = api::groups(&report);
        let lower = wanted.to_lowercase();
        let is_wanted = |listed: &Listed| {
            let mut texts = [listed.change.title(), &listed.change.module, &listed.change.detail]
                .into_iter()
                .chain(listed.repeats.iter().copied());
            texts.any(|text| text.to_lowercase().contains(&lower))
        };
        groups.iter_mut().for_each(|group| group.changes.retain(is_wanted));
        groups.retain(|group| {
            !group.changes.is_empty() && visit.query.get("section").is_none_or(|id| id == id_of(group))
        });
        let page = Page::new(&report, &groups, &wanted, start, &visit);
        visit.page(&format!("API of {}", Side::title(&report.from, &report.to)), &page)
    })
    .await
}

fn id_of(group: &Group) -> String {
    group.section.heading().to_lowercase().replace(' ', "-")
}

impl<'a> Page<'a> {
    fn new(report: &'a ApiReport, groups: &'a [Group<'a>], wanted: &'a str, start: usize, visit: &Visit) -> Self {
        let ApiReport { from, to, .. } = report;
        let pin = |address: Address, key| address.with_some(key, visit.query.get(key));
        let diff = ["from_digest", "to_digest"].into_iter().fold(Address::comparison(from, to), pin);
        let here = diff.clone().below("api");
        let filtered = here.clone().with_some("name", (!wanted.is_empty()).then_some(wanted));
        let digest = |group: &Group<'a>| {
            let link = |(name, index): (&str, usize)| match index {
                ..PAGE_CHANGES => Link::new(name, format!("#{}-{index}", id_of(group))),
                _ => Link::new(name, here.clone().with("name", name)),
            };
            let line = |Cause { text, names, left }: Cause<'a>| DigestLine {
                text,
                names: names.into_iter().map(link).collect(),
                left,
            };
            (group.section.heading(), group.digest().into_iter().map(line).collect())
        };
        let has_digest = start == 0 && api::needs_a_digest(groups);
        Self {
            report,
            heading: header::heading(from, to),
            tabs: header::tabs(&diff, true, Some(&report.api.overview())),
            json: Address::pinned(from, to).in_api().below("api"),
            digests: groups
                .iter()
                .filter(|group| has_digest && group.section <= Section::Deprecated)
                .map(digest)
                .collect(),
            parts: groups.iter().map(|group| Part::new(group, start, &filtered, &diff)).collect(),
            notes: notes::of(&report.notes, to),
            here,
            wanted,
        }
    }
}

impl<'a> Part<'a> {
    fn new(group: &'a Group<'a>, start: usize, here: &Address, diff: &Address) -> Self {
        let (id, total) = (id_of(group), group.changes.len());
        let mut modules: Vec<Module> = Vec::new();
        for (index, listed) in group.changes.iter().enumerate().skip(start).take(PAGE_CHANGES) {
            let row = Row { id: format!("{id}-{index}"), listed, place: place(listed.change, diff) };
            match modules.last_mut() {
                Some(module) if module.name == listed.change.module => module.rows.push(row),
                _ => {
                    let is_open = index - start < OPEN_CHANGES
                        && (group.section <= Section::Deprecated || total <= OPEN_CHANGES || start > 0);
                    modules.push(Module { name: &listed.change.module, is_open, rows: vec![row] });
                }
            }
        }
        let next = start.saturating_add(PAGE_CHANGES);
        let more = (next < total).then(|| {
            Link::new(
                &format!("The next of {} more", total - next),
                here.clone().with("section", &id).with("start", next),
            )
        });
        Self { heading: group.section.heading(), id, total, modules, more }
    }
}

/// The diff sends the reader on to the release's own page if the file has not changed.
fn place(change: &ApiChange, diff: &Address) -> Option<Link> {
    let (path, side) = (change.path.as_ref()?, if change.change == Change::Removed { 'L' } else { 'R' });
    let address = diff
        .clone()
        .below("line")
        .with("path", path)
        .with_some("line", change.line.map(|line| format!("{side}{line}")));
    Some(Link::new(&change.place()?, address))
}

/// Leads to a line in the diff if its file changed, and otherwise in the release.
pub(super) async fn line(service: &Service, request: &Request, visit: &Visit) -> Result<Response> {
    let (path, line) = (visit.query.required("path")?, visit.query.get("line"));
    let stored = service.comparisons.get(request).await?;
    let (summary, number) = (&stored.summary, line.and_then(|line| line.get(1..)?.parse::<usize>().ok()));
    let side = if line.is_some_and(|line| line.starts_with('L')) { 'L' } else { 'R' };
    let diff = Address::pinned(&summary.from, &summary.to);
    let address = match (summary.position(path).map(|index| &summary.files[index].path), number) {
        (Some(path), Some(number)) => {
            format!("{}#line", diff.with("path", path).with("view", "raw").with("line", format!("{side}{number}")))
        }
        (Some(path), None) => format!("{diff}#{}", file_anchor(path)),
        (None, _) => format!("{}#L{}", Address::release_line(&summary.to, path, number), number.unwrap_or(1)),
    };
    Ok(axum::response::IntoResponse::into_response(axum::response::Redirect::to(&address)))
}
