//! One line of a package's text as HTML: escaped, coloured, with changed words marked and invisible characters drawn.
//!
//! Colours come from the scanner that the folds use, and a list of keywords. A grammar-based highlighter reads well
//! under a megabyte a second, and would have to read a whole bundle to colour one hunk of it.

use std::{fmt::Write as _, ops::Range};

use shipdiff_diff::{Line, Op, SpanKind, words};
use shipdiff_syntax::{
    invisible::is_invisible,
    language::Language,
    scanner::{Class, Regions},
};

/// A longer line is shown in parts, which open one by one.
const LONG_LINE: usize = 3000;
/// How much of such a line stays on each side of a change.
const MARGIN: usize = 160;

/// Starts the code that a link leads to.
pub(super) const FOUND: &str = r#"<span class="found" id="found" tabindex="-1">"#;
/// Where the line lacks that code, the link still has to land.
pub(super) const NOTHING_FOUND: &str = r#"<span id="found" tabindex="-1"></span>"#;

const SHARED_KEYWORDS: &str =
    "as async await break class continue else finally for from if import in return try while with yield";
const SCRIPT_KEYWORDS: &str = "case catch const default delete do enum export extends false function instanceof interface let new null of \
    static super switch this throw true type typeof undefined var void";
const PYTHON_KEYWORDS: &str =
    "False None True and assert def del elif except global is lambda nonlocal not or pass raise self";

/// The colours of one side of a section.
pub(super) struct Colours {
    regions: Regions,
    keywords: Vec<&'static str>,
}

impl Colours {
    /// Only the text up to the last line shown is needed.
    pub fn new(path: &str, text: &[u8]) -> Self {
        let language = Language::of(path.trim_end_matches('}'));
        let lists: &[&str] = match language {
            Language::Script => &[SHARED_KEYWORDS, SCRIPT_KEYWORDS],
            Language::Python => &[SHARED_KEYWORDS, PYTHON_KEYWORDS],
            Language::Json => &["true false null"],
            _ => &[],
        };
        let regions = if matches!(language, Language::Prose | Language::Unknown) {
            Regions(Vec::new())
        } else {
            Regions::of(text, language)
        };
        let mut keywords: Vec<_> = lists.iter().flat_map(|it| it.split(' ')).collect();
        keywords.sort_unstable();
        Self { regions, keywords }
    }

    /// The classes of the stretches of `text` that have one, where `text` starts at `offset` of its side.
    fn classes(&self, text: &str, offset: usize) -> Vec<(Range<usize>, &'static str)> {
        let regions = &self.regions.0[self.regions.0.partition_point(|(range, _)| range.end <= offset)..];
        let within = |at: usize| text.floor_char_boundary(at.saturating_sub(offset));
        let regions = regions.iter().take_while(|(range, _)| range.start < offset + text.len());
        let regions = regions.map(|(range, class)| {
            (within(range.start)..within(range.end), if *class == Class::String { "str" } else { "com" })
        });
        let (mut classes, mut at) = (Vec::new(), 0);
        for (region, class) in regions.chain([(text.len()..text.len(), "")]) {
            for word in words::tokens(&text.as_bytes()[at..region.start]).filter(|_| !self.keywords.is_empty()) {
                let is_keyword =
                    self.keywords.binary_search_by(|it| it.as_bytes().cmp(word)).is_ok() && !text[..at].ends_with('.');
                classes.extend(
                    (is_keyword || word[0].is_ascii_digit())
                        .then(|| (at..at + word.len(), if is_keyword { "key" } else { "num" })),
                );
                at += word.len();
            }
            at = region.end;
            classes.extend((!region.is_empty()).then_some((region, class)));
        }
        classes
    }
}

/// Writes `part` of a line that starts at `offset` of its side. `gap` writes the stand-in for a stretch left out.
pub(super) fn write(
    line: &Line,
    part: Range<usize>,
    colours: &Colours,
    offset: usize,
    gap: &dyn Fn(Range<usize>, bool) -> String,
    html: &mut String,
) {
    let changed: Vec<_> =
        line.spans.iter().filter(|it| it.kind == SpanKind::Changed).map(|it| it.start..it.end).collect();
    let has_changes = |range: &Range<usize>| {
        line.op != Op::Keep
            && (changed.is_empty() || changed.iter().any(|it| it.start < range.end && range.start < it.end))
    };
    let mut done = part.start;
    for shown in shown_parts(line, &changed, part.clone()).into_iter().chain(std::iter::once(part.end..part.end)) {
        if done < shown.start {
            *html += &gap(done..shown.start, has_changes(&(done..shown.start)));
        }
        done = shown.end;
        write_stretch(line, shown, colours, offset, html);
    }
}

fn shown_parts(line: &Line, changed: &[Range<usize>], part: Range<usize>) -> Vec<Range<usize>> {
    let is_whole_line = part.len() == line.text.len();
    // A part that was asked for is read on, whatever it holds.
    let mut room = if is_whole_line { LONG_LINE } else { 8 * LONG_LINE };
    let wanted: Vec<_> = match line.op {
        _ if part.len() <= room || !is_whole_line => vec![part],
        Op::Keep => std::iter::once(0..2 * MARGIN).collect(),
        _ if changed.is_empty() => vec![part],
        _ => changed.iter().map(|it| it.start.saturating_sub(MARGIN)..(it.end + MARGIN).min(part.end)).collect(),
    };
    let mut parts: Vec<Range<usize>> = Vec::new();
    for range in wanted {
        let start = line.text.floor_char_boundary(range.start).max(parts.last().map_or(0, |it| it.end));
        let end = line.text.ceil_char_boundary(range.end.min(start + room));
        room = room.saturating_sub(end.saturating_sub(start));
        parts.extend((start < end).then_some(start..end));
    }
    parts
}

fn write_stretch(line: &Line, range: Range<usize>, colours: &Colours, offset: usize, html: &mut String) {
    let text = &line.text[range.clone()];
    // One style for each byte. Escapes shift a line's offsets, so a line that has any gets no colours.
    let mut styles = vec![("", false); text.len()];
    if line.spans.iter().all(|it| it.kind != SpanKind::Bytes) {
        for (range, class) in colours.classes(text, offset + range.start) {
            styles[range].fill((class, false));
        }
    }
    for span in &line.spans {
        let within = |at: usize| at.clamp(range.start, range.end) - range.start;
        for style in &mut styles[within(span.start)..within(span.end)] {
            if span.kind == SpanKind::Changed { style.1 = true } else { style.0 = "odd" }
        }
    }
    let mut at = 0;
    for marked in styles.chunk_by(|a, b| a.1 == b.1) {
        html.push_str(if marked[0].1 { "<mark>" } else { "" });
        for run in marked.chunk_by(|a, b| a == b) {
            let (class, piece) = (run[0].0, text.get(at..at + run.len()).unwrap_or_default());
            html.extend(if class.is_empty() { [""; 3] } else { ["<span class=\"", class, "\">"] });
            escape(piece, html);
            html.push_str(if class.is_empty() { "" } else { "</span>" });
            at += run.len();
        }
        html.push_str(if marked[0].1 { "</mark>" } else { "" });
    }
}

fn escape(text: &str, html: &mut String) {
    for c in text.chars() {
        match c {
            '&' => html.push_str("&amp;"),
            '<' => html.push_str("&lt;"),
            '>' => html.push_str("&gt;"),
            '"' => html.push_str("&quot;"),
            '\r' => html.push_str("<span class=\"cr\">␍</span>"),
            _ if is_invisible(c) => {
                let _ = write!(html, "<span class=\"odd\">U+{:04X}</span>", u32::from(c));
            }
            _ => html.push(c),
        }
    }
}
