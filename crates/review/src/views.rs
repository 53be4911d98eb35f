//! Makes a change readable: without its inline map, reprinted, or without a change of line endings.

use std::sync::Arc;

use bytes::Bytes;
use shipdiff_analysis::{
    facts::{Facts, ParsedMap},
    graph::Uses,
    release::Release,
};
use shipdiff_diff::Change;
use shipdiff_syntax::{
    language::Language,
    module::{Class, Dialect, Layout, Loader, Tokens},
    source_map::{InlineMap, InvalidMap, Link},
};

use crate::{
    coverage::Coverage,
    file::ViewError,
    fold::names::Names,
    kind::Kind,
    line_endings,
    maps::sections::{MapView, ShippedChanges},
    members::limits::Allowances,
    pretty::{
        aligned,
        reprint::{self, Locals, Pretty},
    },
    reading::{Grammar, Reading},
    redirects::Redirects,
    set_aside::files::Classifier,
    view::{Section, View, ViewKind},
};

/// Stands for an inline map in the code that holds it.
const INLINE_MAP: &[u8] = "…".as_bytes();

/// What every file's views can draw on.
pub(crate) struct Context<'a> {
    pub new: &'a Release<'a>,
    pub facts: &'a Facts,
    pub uses: &'a Uses<'a>,
    pub redirects: &'a Redirects<'a>,
    pub names: Names<'a>,
    pub shipped: ShippedChanges<'a>,
    pub classifier: Classifier<'a>,
    pub members: Allowances<'a>,
    pub coverage: Coverage,
}

/// A file's own text, in the most readable form that has been reached.
pub(crate) struct OwnText {
    pub kind: ViewKind,
    pub section: Section,
    pub reading: Option<Reading>,
    /// The local names of a reprinted script.
    pub locals: Option<Arc<[Locals; 2]>>,
    /// If it is reprinted, where in the file each printed line starts.
    pub line_offsets: Option<Vec<u32>>,
}

impl OwnText {
    fn new(kind: ViewKind, section: Section, reading: Option<Reading>) -> Self {
        Self { kind, section, reading, locals: None, line_offsets: None }
    }
}

pub(crate) struct Views {
    pub own: OwnText,
    /// What the file claims as a source map, or what its inline map does.
    pub map: Option<MapView>,
    /// The views of its own text that `own` improves on, the best first.
    pub lesser: Vec<View>,
    pub errors: Vec<ViewError>,
    pub line_endings: Option<String>,
    /// The changes that the aligned view leaves out, a line for each.
    pub changes: Vec<String>,
    /// Likewise, the moves that are proved to change nothing.
    pub moves: Vec<String>,
}

type MapOrError = Result<Arc<ParsedMap>, InvalidMap>;

impl Views {
    pub fn raw(section: Section, reading: Option<Reading>) -> Self {
        let own = OwnText::new(ViewKind::Raw, section, reading);
        Self {
            own,
            map: None,
            lesser: Vec::new(),
            errors: Vec::new(),
            line_endings: None,
            changes: Vec::new(),
            moves: Vec::new(),
        }
    }

    pub fn improve(&mut self, change: Change, kind: Kind, layout: Option<Layout>, context: &Context) {
        let (path, facts) = (change.path(), context.facts);
        if kind == Kind::SourceMap {
            let Section { old, new, .. } = self.own.section.clone();
            self.add_map(path, || change.old().map(|_| facts.map(&old)), || facts.map(&new), context);
            return;
        }
        self.take_out_inline_map(path, context);
        if layout == Some(Layout::Reprinted) {
            self.reprint(change, context);
        }
        if self.own.kind == ViewKind::Raw
            && self.map.is_none()
            && let Some(unified) = line_endings::unify(&self.own.section, self.own.reading.as_ref())
        {
            self.replace_own(ViewKind::Lines, unified.section, unified.reading);
            self.line_endings = Some(unified.note);
        }
        if self.own.kind == ViewKind::Raw && layout == Some(Layout::AsWritten) {
            self.align(change, context);
        }
    }

    fn align(&mut self, change: Change, context: &Context) {
        let (Some(reading), Some(dialect)) = (&self.own.reading, Dialect::of(change.file())) else { return };
        let Some(aligned) = aligned::of_script(dialect, &self.own.section, context.facts) else { return };
        let [old, new] = aligned.tokens.map(Arc::new);
        self.replace_own(ViewKind::Aligned, aligned.section, Some(Reading { old, new, ..*reading }));
        (self.own.line_offsets, self.changes, self.moves) =
            (Some(aligned.line_offsets), aligned.changes, aligned.moves);
    }

    fn replace_own(&mut self, kind: ViewKind, section: Section, reading: Option<Reading>) {
        let old = std::mem::replace(&mut self.own, OwnText::new(kind, section, reading));
        if self.lesser.iter().all(|view| view.kind != old.kind) {
            self.lesser.insert(0, View { kind: old.kind, sections: vec![old.section] });
        }
    }

    fn take_out_inline_map(&mut self, path: &str, context: &Context) {
        let (Some(reading), Section { old, new, .. }) = (&self.own.reading, &self.own.section) else { return };
        let Some(new_map) = inline_map(path, new, &reading.new) else { return };
        let (old_map, reading) = (inline_map(path, old, &reading.old), reading.clone());
        let (old, new, facts) = (old.clone(), new.clone(), context.facts);
        let parse_old = || old_map.as_ref().map(|inline| facts.inline_map(&old, inline));
        self.add_map(path, parse_old, || facts.inline_map(&new, &new_map), context);
        if self.map.is_some() {
            let (old, old_tokens) = without(&old, &reading.old, old_map);
            let (new, new_tokens) = without(&new, &reading.new, Some(new_map));
            let reading = Reading { old: old_tokens, new: new_tokens, ..reading };
            self.replace_own(ViewKind::Raw, Section::new("", old, new), Some(reading));
        }
    }

    fn add_map(
        &mut self,
        path: &str,
        old: impl FnOnce() -> Option<MapOrError> + Send,
        new: impl FnOnce() -> MapOrError + Send,
        context: &Context,
    ) {
        let validate = |side: &str, map: MapOrError| {
            let valid = map.and_then(|map| map.validated().map(drop).map(|()| map.clone()));
            valid.map_err(|reason| format!("the {side} source map is invalid: {reason}"))
        };
        match rayon::join(|| old().map(|map| validate("old", map)).transpose(), || validate("new", new())) {
            (Ok(old), Ok(new)) => {
                let old = old.as_deref().map(ParsedMap::fields);
                self.map = Some(MapView::new(path, old, new.fields(), &context.shipped));
            }
            (_, Err(reason)) | (Err(reason), _) => self.errors.push(ViewError { view: ViewKind::Sources, reason }),
        }
    }

    fn reprint(&mut self, change: Change, context: &Context) {
        // Code that reads the file sees the blanks and names that a reprint hides.
        let is_read = context.uses.edge_to(change.path()).is_some_and(|edge| edge.sees_past_tokens(Some(Loader::Node)));
        if is_read && Language::of(change.path()) != Language::Json {
            return;
        }
        let (Section { old, new, .. }, language) = (&self.own.section, Language::of(change.path()));
        let printed = match Dialect::of(change.file()) {
            Some(dialect) => reprint::of_script(dialect, old, new, context.facts),
            None => Ok(reprint::of_brackets(language, old, new)),
        };
        let Pretty { section, locals, line_offsets, tokens } = match printed {
            Ok(printed) => printed,
            Err(error) => return self.errors.push(ViewError { view: ViewKind::Pretty, reason: error.to_string() }),
        };
        let reading = match (&self.own.reading, tokens) {
            (Some(reading), Some([old, new])) => Some(Reading { old: old.into(), new: new.into(), ..*reading }),
            // The script has no one sure reading, so neither has its reprint.
            (None, Some(_)) => return,
            // A style sheet or JSON that prints the same differs in blanks, which only the raw view shows.
            (_, None) if section.edits.is_empty() => return,
            (Some(Reading { grammar: Grammar::Json, .. }), None) => Reading::of_json(&section),
            (reading, None) => {
                reading.as_ref().map(|it| Reading { grammar: it.grammar, ..Reading::scanned(&section, language) })
            }
        };
        self.replace_own(ViewKind::Pretty, section, reading);
        (self.own.locals, self.own.line_offsets) = (locals, Some(line_offsets));
    }
}

/// The text's inline map, if the whole of its link is within one comment.
fn inline_map(path: &str, text: &[u8], tokens: &Tokens) -> Option<InlineMap> {
    let Link::Inline(map) = Link::find(path, text)? else { return None };
    let comment = tokens.around(map.payload.start - 1..map.payload.end)?;
    (comment.class == Class::Comment).then_some(map)
}

fn without(text: &Bytes, tokens: &Arc<Tokens>, map: Option<InlineMap>) -> (Bytes, Arc<Tokens>) {
    let Some(InlineMap { payload, .. }) = map else { return (text.clone(), tokens.clone()) };
    let moved = |offset: u32| match offset as usize {
        at if at < payload.end => offset,
        at => (at + INLINE_MAP.len() - payload.len()) as u32,
    };
    ([&text[..payload.start], INLINE_MAP, &text[payload.end..]].concat().into(), Arc::new(tokens.moved(moved)))
}
