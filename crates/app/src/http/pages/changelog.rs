//! The entries that a release adds to its changelog.
//!
//! Markdown gives them headings, lists and emphasis, and nothing more: HTML is shown as text, and a link or an image
//! as its words, so a publisher can neither load anything nor lead the reader away.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use shipdiff_comparison::summary::Summary;
use shipdiff_diff::{Whitespace, extension};
use shipdiff_review::{kind::Kind, view::View};

use super::filters::escaped;

const MAX_LINES: usize = 200;
const MAX_LINE_CHARS: usize = 1000;
const GIST_LINES: usize = 4;

pub(super) struct Changelog {
    pub html: String,
    /// Its first words.
    pub gist: String,
    pub is_cut: bool,
}

/// The index of the changelog among the changed files.
pub(super) fn find(summary: &Summary) -> Option<usize> {
    let is_changelog = |path: &str| {
        let name = path.split('.').next().unwrap_or_default().to_ascii_lowercase();
        matches!(name.as_str(), "changelog" | "changes" | "history" | "news" | "releases" | "release_notes")
    };
    summary.files.iter().position(|file| is_changelog(&file.path) && file.kind == Kind::Docs && file.additions > 0)
}

impl Changelog {
    pub fn new(path: &str, raw: &View) -> Self {
        let masked = raw.sections[0].masked("");
        let diff = masked.as_ref().unwrap_or(&raw.sections[0]).diff(Whitespace::Compare);
        let (mut text, mut is_cut) = (String::new(), diff.additions() > MAX_LINES);
        for index in diff.edits.iter().flat_map(|edit| edit.new.clone()).take(MAX_LINES) {
            let line = String::from_utf8_lossy(diff.new.get(index).trim_ascii_end());
            is_cut |= line.chars().nth(MAX_LINE_CHARS).is_some();
            text.extend(line.chars().take(MAX_LINE_CHARS).chain(['\n']));
        }
        let (html, words) = match extension(path).to_ascii_lowercase().as_str() {
            "md" | "markdown" => (markdown_html(&text), markdown_words(&text)),
            _ => (format!("<pre>{}</pre>", escaped_lines(&text)), text),
        };
        let lines = words.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric));
        Self { html, gist: lines.take(GIST_LINES).collect::<Vec<_>>().join(" · "), is_cut }
    }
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
        TagEnd::Heading(_) => "h3",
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

/// A line for each block.
fn markdown_words(text: &str) -> String {
    let mut words = String::new();
    for event in Parser::new(text) {
        match event {
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::SoftBreak | Event::HardBreak => words.push(' '),
            Event::Start(Tag::Paragraph | Tag::Heading { .. } | Tag::Item | Tag::CodeBlock(_)) => words.push('\n'),
            _ => {}
        }
    }
    words
}
