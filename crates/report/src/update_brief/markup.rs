//! The lines of a brief, and how a terminal and Markdown each write them.

use crate::{
    markdown, notes,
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
    /// Our own sentence about such text, which stands between backticks.
    Prose(String),
    /// Such text, and where it leads.
    Link(Colour, String, Option<String>),
}

pub(super) enum Line {
    /// The heading, and the answers that follow it.
    Title(String, Vec<Span>),
    Heading(String),
    /// The start of what Markdown folds away, and its end.
    Fold(String),
    FoldEnd,
    /// The names of a table's columns, which a terminal does without.
    Columns(&'static [&'static str]),
    /// Each cell, with the blanks that follow it on a terminal.
    Row(Vec<(Span, usize)>),
    /// Markdown that is safe already.
    Markdown(String),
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

/// A longer cell moves the rest of its row, and no other row.
const MAX_COLUMN_CHARS: usize = 40;

/// Rows whose columns line up.
pub(super) fn aligned(rows: Vec<Vec<Span>>) -> Vec<Line> {
    let width = |span: &Span| {
        let (Span::Words(text)
        | Span::Prose(text)
        | Span::Label(_, text)
        | Span::Text(_, text)
        | Span::Link(_, text, _)) = span;
        text.chars().count()
    };
    let widest =
        |column: usize| rows.iter().map(|row| width(&row[column])).filter(|width| *width <= MAX_COLUMN_CHARS).max();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(|column| widest(column).unwrap_or(0)).collect();
    let padded = |(cell, widest): (Span, &usize)| {
        let blanks = widest.saturating_sub(width(&cell));
        (cell, blanks)
    };
    rows.into_iter().map(|row| Line::Row(row.into_iter().zip(&widths).map(padded).collect())).collect()
}

impl Medium {
    pub(super) fn write(self, lines: &[Line]) -> String {
        lines.iter().map(|line| self.line(line) + "\n").collect()
    }

    fn line(self, line: &Line) -> String {
        let spans = |spans: &[Span]| spans.iter().map(|span| self.span(span)).collect::<String>();
        let indent = |depth: &usize| "  ".repeat(*depth);
        match (self, line) {
            (Self::Terminal(style), Line::Title(title, answers)) if answers.is_empty() => {
                style.paint(Colour::Bold, title).into_owned()
            }
            (Self::Terminal(style), Line::Title(title, answers)) => {
                format!("{}.  {}", style.paint(Colour::Bold, title), spans(answers))
            }
            (Self::Terminal(_), Line::Columns(_) | Line::FoldEnd | Line::Markdown(_)) => String::new(),
            (Self::Terminal(_), Line::Row(cells)) => {
                let cells = cells.iter().map(|(cell, blanks)| format!("  {}{}", self.span(cell), " ".repeat(*blanks)));
                cells.collect::<String>().trim_end().to_owned()
            }
            (Self::Terminal(style), Line::Heading(heading) | Line::Fold(heading)) => {
                format!("\n{}", style.paint(Colour::Bold, heading))
            }
            (Self::Terminal(_), Line::Paragraph(parts)) => spans(parts),
            (Self::Terminal(_), Line::Item(depth, parts)) => format!("  {}{}", indent(depth), spans(parts)),
            (Self::Terminal(style), Line::Quote(depth, sign, code)) => {
                format!("  {}{}", indent(depth), style.paint(Colour::Cyan, &format!("{sign} {code}")))
            }
            (Self::Markdown, Line::Title(title, answers)) => format!("### {title}\n\n{}", spans(answers)),
            (Self::Markdown, Line::Fold(heading)) => format!("\n<details><summary>{heading}</summary>\n"),
            (Self::Markdown, Line::FoldEnd) => "\n</details>".to_owned(),
            (Self::Markdown, Line::Columns(names)) => {
                format!("\n| {} |\n{}|", names.join(" | "), "|---".repeat(names.len()))
            }
            (Self::Markdown, Line::Row(cells)) => {
                // Even within code, a bar ends a cell.
                cells.iter().map(|(cell, _)| format!("| {} ", self.span(cell).replace('|', "¦"))).collect::<String>()
                    + "|"
            }
            (Self::Markdown, Line::Markdown(text)) => text.clone(),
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
            (Self::Terminal(style), Span::Prose(text)) => style.paint(Colour::None, text).into_owned(),
            (Self::Markdown, Span::Prose(text)) => notes::prose(text),
            (Self::Markdown, Span::Label(_, label)) => format!("**{label}**"),
            (Self::Markdown, Span::Text(_, text)) => markdown::code(text),
            (Self::Markdown, Span::Link(_, text, url)) => markdown::link(markdown::code(text), url.clone()),
        }
    }
}
