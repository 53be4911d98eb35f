//! Release notes, as HTML.
//!
//! Markdown gives them headings, lists and emphasis, and nothing more: HTML is shown as text, and a link or an image
//! as its words, so a publisher can neither load anything nor lead the reader away.

use askama::Template;
use axum::response::Response;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use shipdiff_assess::spot::Spot;
use shipdiff_base::{blocking::off_thread, error::Result};
use shipdiff_comparison::side::Side;
use shipdiff_domain::{
    address::{Address, code_in_release},
    locked_package::LockedPackage,
};
use shipdiff_service::{request::Request, service::Service};
use shipdiff_surface::notes::{Note, ReleaseNotes};

use super::{
    filters::{self, escaped},
    header::{self, Tab},
    layout::Visit,
    template::{Link, render},
};

#[derive(Template)]
#[template(path = "notes.html")]
pub(super) struct Notes<'a> {
    notes: &'a ReleaseNotes,
    sections: Vec<(&'a Note, String)>,
    file: Option<Link>,
    is_cut: bool,
    absence: &'static str,
}

fn of<'a>(notes: &'a ReleaseNotes, release: &Side) -> Notes<'a> {
    let html = |note: &Note| {
        if note.is_markdown {
            markdown_html(&shipdiff_report::notes::without_layout(note))
        } else {
            format!("<pre>{}</pre>", escaped_lines(&note.text))
        }
    };
    let side =
        Side { pick: notes.artifact.as_ref().map(|_| "sdist".to_owned()).or(release.pick.clone()), ..release.clone() };
    let line = notes.sections.first().map_or(1, |first| first.line);
    let address = |path: &String| code_in_release(&side, Spot::new(path, Some(line)));
    Notes {
        notes,
        sections: notes.sections.iter().map(|note| (note, html(note))).collect(),
        file: notes.source().zip(notes.path.as_ref()).map(|(text, path)| Link::new(&text, address(path))),
        is_cut: notes.omitted > 0 || notes.sections.iter().any(|note| note.is_cut),
        absence: shipdiff_report::notes::absence(notes),
    }
}

/// `None` if the package has none. Which of its archives holds them is not kept, so the link leads to the release's files.
pub(super) fn of_package(package: &LockedPackage) -> Option<Notes<'_>> {
    let found = package.consequences.notes.as_ref().filter(|notes| !notes.sections.is_empty())?;
    let release = Side::new(package.ecosystem, &package.name, package.to.as_ref()?);
    let files = Address::package(package.ecosystem, &package.name).below("-").below(&release.version);
    Some(Notes { file: found.source().map(|text| Link::new(&text, files)), ..of(found, &release) })
}

/// The tab of a comparison. It reads the API's report, which also looks in a Python release's sdist.
pub(super) async fn page(service: &Service, request: &Request, visit: &Visit) -> Result<Response> {
    let (report, header) = tokio::try_join!(
        service.api_reports.get(request, Vec::new()),
        header::load(service, request, visit, Tab::Notes)
    )?;
    let visit = visit.clone();
    off_thread(move || {
        let body =
            format!("{header}<div class=\"panel\" id=\"notes\">{}</div>", render(&of(&report.notes, &report.to)));
        visit.html(&format!("Release notes of {}", Side::title(&report.from, &report.to)), body)
    })
    .await
}

fn escaped_lines(text: &str) -> String {
    text.split('\n').map(escaped).collect::<Vec<_>>().join("\n")
}

fn markdown_html(text: &str) -> String {
    let mut html = String::new();
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                html += &format!("<span title=\"{}\">", escaped(&dest_url));
            }
            Event::Start(tag) => html += &format!("<{}>", element(tag.to_end())),
            Event::End(tag) => html += &format!("</{}>", element(tag)),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => html += &escaped_lines(&text),
            Event::Code(text) => html += &format!("<code>{}</code>", escaped(&text)),
            Event::HardBreak => html += "<br>",
            _ => html += " ",
        }
    }
    html
}

fn element(tag: TagEnd) -> &'static str {
    match tag {
        TagEnd::Paragraph => "p",
        TagEnd::Heading(_) => "h4",
        TagEnd::BlockQuote(_) => "blockquote",
        TagEnd::CodeBlock | TagEnd::HtmlBlock => "pre",
        TagEnd::List(true) => "ol",
        TagEnd::List(false) => "ul",
        TagEnd::Item => "li",
        TagEnd::Emphasis => "em",
        TagEnd::Strong => "b",
        _ => "span",
    }
}
