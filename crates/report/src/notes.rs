//! Release notes, as text and as Markdown. They are a publisher's words, and keep only their headings, lists and emphasis.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;
use shipdiff_base::plural::count;
use shipdiff_surface::notes::{Note, ReleaseNotes};

use crate::{
    markdown::code,
    page::Page,
    style::{Colour, printable},
};

const MAX_COMMENT_BYTES: usize = 12_000;
const MAX_LIST_DEPTH: usize = 6;

/// A note's text without the HTML that only lays it out, such as contributors' pictures. Any other angle brackets stay as
/// text, since `Array<string>` is HTML to Markdown too.
pub fn without_layout(note: &Note) -> String {
    static LAYOUT: LazyLock<Regex> = LazyLock::new(|| {
        let names = "a|b|br|code|details|div|em|h[1-6]|hr|img|kbd|p|picture|samp|source|span|strong|sub|summary|sup";
        let bare = "b|br|code|details|em|kbd|p|samp|strong|sub|summary|sup";
        Regex::new(&format!(r"(?is)<!--.*?-->|<(?:{names})\s[^<>]*>|</(?:{names})>|<(?:{bare})/?>"))
            .expect("the pattern is valid")
    });
    if !note.is_markdown {
        return note.text.clone();
    }
    let (mut text, mut done) = (String::new(), 0);
    for (event, range) in Parser::new(&note.text).into_offset_iter() {
        if matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)) && range.start >= done {
            text += &note.text[done..range.start];
            done = range.end;
            text += &LAYOUT.replace_all(&note.text[range], "");
        }
    }
    text + &note.text[done..]
}

/// What to say where there are none.
pub fn absence(notes: &ReleaseNotes) -> &'static str {
    if notes.url.is_some() {
        "None for these versions are in this archive. The package points to"
    } else {
        "None for these versions are in this archive."
    }
}

pub(crate) fn write(notes: &ReleaseNotes, max_lines: usize, page: &mut Page) {
    let Some(source) = notes.source() else {
        let address = notes.url.as_ref().map(|url| format!(" {url}")).unwrap_or_default();
        page.line(Colour::None, "");
        return page.line(Colour::Dim, &format!("Release notes: {}{address}", absence(notes)));
    };
    page.heading(&format!("Release notes, from {source}"));
    let mut lines = Vec::new();
    for note in &notes.sections {
        let why_first = if note.breaking { "  [breaking]" } else { "" };
        lines.push((Colour::Bold, format!("  {}{why_first}", note.heading)));
        lines.extend(
            without_layout(note)
                .lines()
                .filter(|line| !line.trim().is_empty())
                .map(|line| (Colour::None, format!("  | {line}"))),
        );
        lines.extend(note.is_cut.then(|| (Colour::Dim, "  The rest is in the file.".to_owned())));
    }
    lines.iter().take(max_lines).for_each(|(colour, line)| page.line(*colour, line));
    if lines.len() > max_lines {
        page.line(Colour::Dim, &format!("  `shipdiff api` prints {}.", count(lines.len() - max_lines, "more line")));
    } else if notes.omitted > 0 {
        page.line(Colour::Dim, &format!("  The file has {}.", count(notes.omitted, "more version")));
    }
}

/// A collapsed block.
pub(crate) fn markdown(notes: &ReleaseNotes) -> String {
    if notes.source().is_none() {
        return format!("\nRelease notes: {} {}", absence(notes), notes.url.as_deref().map(code).unwrap_or_default());
    }
    folded("Release notes", notes, MAX_COMMENT_BYTES)
}

/// `title` is HTML.
pub(crate) fn folded(title: &str, notes: &ReleaseNotes, max_bytes: usize) -> String {
    let mut text: String = notes.sections.iter().map(section).collect();
    if text.len() > max_bytes || notes.omitted > 0 {
        let end = text[..text.floor_char_boundary(max_bytes)].rfind('\n').unwrap_or(0);
        text.replace_range(end.., "\n\nThe rest is in the file.\n");
    }
    format!(
        "\n<details><summary>{title}</summary>\n\nFrom {}.\n{text}\n</details>",
        code(&notes.source().unwrap_or_default())
    )
}

/// Markdown is not read within a `<summary>`.
pub(crate) fn html_code(text: &str) -> String {
    format!("<code>{}</code>", printable(text).replace('&', "&amp;").replace('<', "&lt;"))
}

fn section(note: &Note) -> String {
    let mut writer = Writer { text: format!("\n**{}**\n\n", inert(note.heading.trim())), ..Writer::default() };
    if note.is_markdown {
        Parser::new(&without_layout(note)).for_each(|event| writer.event(event));
    } else {
        writer.preformatted(&note.text);
    }
    writer.flush();
    writer.text + "\n"
}

/// Writes each line so that it stands by itself, and so the text can be cut after any.
#[derive(Default)]
struct Writer {
    text: String,
    /// A mention may be spelled across several events.
    words: String,
    lists: usize,
    is_in_code: bool,
}

impl Writer {
    fn flush(&mut self) {
        self.text += &inert(&std::mem::take(&mut self.words));
    }

    fn preformatted(&mut self, text: &str) {
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            self.text += &format!("{}{}<br>\n", "  ".repeat(self.lists.min(MAX_LIST_DEPTH)), code(line));
        }
    }

    fn event(&mut self, event: Event) {
        let markup = match event {
            Event::Text(text) if self.is_in_code => return self.preformatted(&text),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                return self.words += &text.replace('\n', " ");
            }
            Event::SoftBreak | Event::HardBreak => return self.words.push(' '),
            Event::Code(text) => code(&text),
            Event::Start(Tag::Item) => format!("\n{}- ", "  ".repeat(self.lists.min(MAX_LIST_DEPTH).saturating_sub(1))),
            Event::Start(Tag::List(_)) => return self.lists += 1,
            Event::End(TagEnd::List(_)) => {
                self.lists -= 1;
                if self.lists == 0 { "\n\n" } else { "" }.to_owned()
            }
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                self.is_in_code = !self.is_in_code;
                "\n".to_owned()
            }
            Event::Start(Tag::Heading { .. } | Tag::Strong) | Event::End(TagEnd::Strong) => "**".to_owned(),
            Event::End(TagEnd::Heading(_)) => "**\n\n".to_owned(),
            Event::End(TagEnd::Paragraph | TagEnd::HtmlBlock) => if self.lists == 0 { "\n\n" } else { " " }.to_owned(),
            _ => return,
        };
        self.flush();
        // Two code spans that touch would run together, and let what is in them out.
        if self.text.ends_with('`') && markup.starts_with('`') {
            self.text.push(' ');
        }
        self.text += &markup;
        if markup.ends_with('`') {
            self.words.push('\u{200a}');
        }
    }
}

/// A sentence, of which what stands between backticks is set as code, and nothing else marks anything up.
pub(crate) fn prose(text: &str) -> String {
    let part = |(index, part): (usize, &str)| if index % 2 == 1 { code(part) } else { inert(part) };
    // Two code spans that touch would run together.
    text.split('`').enumerate().map(part).collect::<Vec<_>>().join("\u{200a}")
}

/// Text that marks nothing up. A word that would mention someone or become a link is set as code.
fn inert(text: &str) -> String {
    let word = |word: &str| {
        if word.contains(['@', '#']) || word.contains("://") || word.contains("www.") || word.contains("GH-") {
            return code(word);
        }
        let escaped = |letter: char| letter.is_ascii_punctuation().then_some('\\').into_iter().chain([letter]);
        printable(word).chars().flat_map(escaped).collect()
    };
    text.split([' ', '\u{200a}']).map(word).collect::<Vec<String>>().join(" ")
}
