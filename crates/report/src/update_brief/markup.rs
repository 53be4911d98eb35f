//! The lines of a brief, and how a terminal and Markdown each write them.

use crate::{
    markdown,
    style::{Colour, Style},
};

#[derive(Clone, Copy)]
pub enum Medium {
    Terminal(Style),
    Markdown,
}

pub(super) enum Span {
    /// Our own words, which no package has a part in.
    Words(String),
    Label(Colour, String),
    /// Text from a package, a registry or a lockfile.
    Text(Colour, String),
    /// Such text, and where it leads.
    Link(Colour, String, Option<String>),
}

pub(super) enum Line {
    Title(String),
    Heading(String),
    Paragraph(Vec<Span>),
    /// An entry of a list, at this depth.
    Item(usize, Vec<Span>),
    /// A line of code, or with `=` a value, within an entry at this depth.
    Quote(usize, char, String),
}

pub(super) fn words(text: impl Into<String>) -> Span {
    Span::Words(text.into())
}

pub(super) fn text(text: impl Into<String>) -> Span {
    Span::Text(Colour::None, text.into())
}

impl Medium {
    pub(super) fn write(self, lines: &[Line]) -> String {
        lines.iter().map(|line| self.line(line) + "\n").collect()
    }

    fn line(self, line: &Line) -> String {
        let spans = |spans: &[Span]| spans.iter().map(|span| self.span(span)).collect::<String>();
        let indent = |depth: &usize| "  ".repeat(*depth);
        match (self, line) {
            (Self::Terminal(style), Line::Title(title)) => style.paint(Colour::Bold, title).into_owned(),
            (Self::Terminal(style), Line::Heading(heading)) => format!("\n{}", style.paint(Colour::Bold, heading)),
            (Self::Terminal(_), Line::Paragraph(parts)) => spans(parts),
            (Self::Terminal(_), Line::Item(depth, parts)) => format!("  {}{}", indent(depth), spans(parts)),
            (Self::Terminal(style), Line::Quote(depth, sign, code)) => {
                format!("  {}{}", indent(depth), style.paint(Colour::Cyan, &format!("{sign} {code}")))
            }
            (Self::Markdown, Line::Title(title)) => format!("### {title}"),
            (Self::Markdown, Line::Heading(heading)) => format!("\n#### {heading}\n"),
            (Self::Markdown, Line::Paragraph(parts)) => format!("\n{}", spans(parts)),
            (Self::Markdown, Line::Item(depth, parts)) => format!("{}- {}", indent(depth), spans(parts)),
            (Self::Markdown, Line::Quote(depth, sign, code)) => {
                format!("{}- {}{}", indent(depth), if *sign == '=' { "= " } else { "" }, markdown::code(code))
            }
        }
    }

    fn span(self, span: &Span) -> String {
        match (self, span) {
            (_, Span::Words(words)) => words.clone(),
            (
                Self::Terminal(style),
                Span::Label(colour, text) | Span::Text(colour, text) | Span::Link(colour, text, _),
            ) => style.paint(*colour, text).into_owned(),
            (Self::Markdown, Span::Label(_, label)) => format!("**{label}**"),
            (Self::Markdown, Span::Text(_, text)) => markdown::code(text),
            (Self::Markdown, Span::Link(_, text, url)) => markdown::link(markdown::code(text), url.clone()),
        }
    }
}
