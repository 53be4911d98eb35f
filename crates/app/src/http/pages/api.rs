//! The tab of a comparison that shows what changed in its API.

use askama::Template;
use axum::response::Response;
use shipdiff_base::{blocking::off_thread, error::Result};
use shipdiff_comparison::{api::ApiReport, side::Side};
use shipdiff_domain::address::Address;
use shipdiff_report::api::{self, Cause, Group, Listed};
use shipdiff_service::{request::Request, service::Service};
use shipdiff_surface::report::{ApiChange, Change, Section};

use super::{
    filters,
    header::{self, Tab},
    layout::Visit,
    template::Link,
};

/// How many changes of each heading a page has, and how many of those are open.
const PAGE_CHANGES: usize = 150;
const OPEN_CHANGES: usize = 60;

#[derive(Template)]
#[template(path = "api.html")]
struct Page<'a> {
    report: &'a ApiReport,
    header: String,
    here: Address,
    wanted: &'a str,
    digests: Vec<(&'static str, Vec<DigestLine<'a>>)>,
    parts: Vec<Part<'a>>,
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
    let (report, header) = tokio::try_join!(
        service.api_reports.get(request, Vec::new()),
        header::load(service, request, visit, Tab::Api)
    )?;
    let visit = visit.clone();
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
        let page = Page { header, ..Page::new(&report, &groups, &wanted, start, &visit) };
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
            header: String::new(),
            digests: groups
                .iter()
                .filter(|group| has_digest && group.section <= Section::Deprecated)
                .map(digest)
                .collect(),
            parts: groups.iter().map(|group| Part::new(group, start, &filtered, &diff)).collect(),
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
