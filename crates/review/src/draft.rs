//! Builds one file's views, before it is known which of its edits other files show.

use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;
use shipdiff_archive::File;
use shipdiff_diff::{Change, Text};

use crate::{
    FileReview, Kind, Section, Version, View, ViewError, ViewKind,
    facts::{Facts, ParsedMap},
    fold::{self, Candidate, Explanation, Names, Part, Prints, Tier},
    pretty::{self, Pretty},
    program::Dialect,
    source_map::{Built, InlineMap, Link, MapView, ShippedChanges},
    syntax::Language,
};

/// Stands for an inline map in the code that holds it.
const INLINE_MAP: &[u8] = "…".as_bytes();

/// What every file's draft can draw on.
pub(crate) struct Context<'a> {
    pub facts: &'a Facts<'a>,
    pub names: Names,
    pub shipped: ShippedChanges<'a>,
}

pub(crate) struct Draft<'a> {
    change: Change<'a>,
    /// Until the draft is finished, its views lack the best one.
    file: FileReview,
    best_view: ViewKind,
    /// The sections of the best view, as the folds see them.
    pub candidate: Candidate,
    /// If the file's code is reprinted, where in the file each printed line starts.
    line_offsets: Option<Vec<u32>>,
}

/// The readable views of a change.
#[derive(Default)]
struct Views {
    pretty: Option<Pretty>,
    map: Option<MapView>,
    /// The text around an inline map.
    around_map: Option<Section>,
    errors: Vec<ViewError>,
}

impl<'a> Draft<'a> {
    pub fn new(change: Change<'a>, context: &Context) -> Self {
        let path = change.path();
        let (old, new) = change.texts();
        let raw = Section::new("", old.bytes.clone(), new.bytes.clone());
        let is_minified = change.new().is_some() && pretty::is_wanted(path, &raw);
        let kind = Kind::of(change, is_minified, Link::find(path, &new.bytes).is_some());
        let has_edits = change.new().is_some() && !raw.edits.is_empty();
        let mut views = if has_edits { Views::new(change, kind, &raw, context) } else { Views::default() };
        let file = describe(change, kind, (&old, &new), std::mem::take(&mut views.errors));
        let prints_the_same =
            views.map.is_none() && views.pretty.as_ref().is_some_and(|it| it.section.edits.is_empty());
        let candidate = Candidate {
            path: path.to_owned(),
            kind,
            size: change.contents().1.len(),
            must_stay_open: fold::must_stay_open(&file),
            whole: fold::of_whole_file(change, &file, &raw, prints_the_same, context.facts),
            parts: Vec::new(),
        };
        let mut draft = Self { change, file, best_view: ViewKind::Raw, candidate, line_offsets: None };
        draft.arrange(raw, views, has_edits && kind != Kind::Record, context);
        draft
    }

    /// Picks the best view, whose sections become the candidate's parts, and keeps the others in order.
    fn arrange(&mut self, raw: Section, views: Views, may_share_edits: bool, context: &Context) {
        let Views { pretty, map, around_map, .. } = views;
        let mut own = View { kind: ViewKind::Raw, sections: vec![raw.clone()] };
        let (mut section, mut locals) = (around_map.clone().unwrap_or(raw), None);
        if let Some(pretty) = pretty {
            let view = View { kind: ViewKind::Pretty, sections: vec![pretty.section.clone()] };
            self.file.views.push(std::mem::replace(&mut own, view));
            (section, locals, self.line_offsets) = (pretty.section, pretty.locals, Some(pretty.line_offsets));
        }
        self.best_view = map.as_ref().map_or(own.kind, |map| map.kind);
        if map.is_some() {
            self.file.views.insert(0, own);
            section.title = "generated code".into();
        }
        if map.is_none() || around_map.is_some() {
            let (path, names) = (self.change.path(), &context.names);
            let prints = match may_share_edits && self.candidate.whole.is_none() {
                true => Prints::of(&section, path, Language::of(path), Tier::Code, locals.as_deref(), names),
                false => Prints::default(),
            };
            self.candidate.parts.push(Part { section, prints, locals, is_own_text: true });
        }
        let claims = map.map(|map| map.sections).unwrap_or_default();
        self.candidate.parts.par_extend(claims.into_par_iter().map(|claim| {
            let section = claim.section;
            // A map is a claim about code, so it can no more explain code than prose can.
            let prints = match section.fold {
                None => Prints::of(&section, &section.title, claim.language, Tier::Prose, None, &context.names),
                Some(_) => Prints::default(),
            };
            Part { section, prints, locals: None, is_own_text: false }
        }));
    }

    pub fn apply(&mut self, explanation: Explanation) {
        self.file.fold = explanation.file;
        for (part, explained) in self.candidate.parts.iter_mut().zip(explanation.parts) {
            (part.section.fold, part.section.marks) = (explained.fold, explained.marks);
        }
    }

    /// The file and its own section, if that has open edits whose origin a source map could name.
    pub fn as_built(&mut self) -> Option<(&'a File, Built<'_>)> {
        let Change::Paired { new, .. } = self.change else { return None };
        let own = self.candidate.parts.iter_mut().find(|part| part.is_own_text)?;
        let is_open = self.file.fold.is_none() && !own.section.new.is_empty();
        let built =
            Built { text: &new.contents, section: &mut own.section, line_offsets: self.line_offsets.as_deref() };
        (is_open && self.file.new.as_ref()?.encoding.is_none()).then_some((new, built))
    }

    pub fn finish(mut self) -> FileReview {
        let sections = self.candidate.parts.into_iter().map(|part| part.section).collect();
        self.file.views.insert(0, View { kind: self.best_view, sections });
        self.file
    }
}

fn describe(change: Change, kind: Kind, (old, new): (&Text, &Text), view_errors: Vec<ViewError>) -> FileReview {
    FileReview {
        path: change.path().to_owned(),
        old_path: change.old_path().map(str::to_owned),
        status: change.status(),
        old: change.old().map(|file| Version::of(file, old)),
        new: change.new().map(|file| Version::of(file, new)),
        binary: change.is_binary(),
        kind,
        views: Vec::new(),
        view_errors,
        fold: None,
    }
}

type MapOrError = Result<Arc<ParsedMap>, String>;

impl Views {
    fn new(change: Change, kind: Kind, raw: &Section, context: &Context) -> Self {
        let (path, facts) = (change.path(), context.facts);
        let mut views = Self::default();
        let (mut old, mut new) = (raw.old.clone(), raw.new.clone());
        if kind == Kind::SourceMap {
            views.add_map(path, || change.old().map(|_| facts.map(&old)), || facts.map(&new), context);
        } else if let Some(new_map) = inline_map(path, &new) {
            let old_map = inline_map(path, &old);
            let parse_old = || old_map.as_ref().map(|inline| facts.inline_map(&old, inline));
            views.add_map(path, parse_old, || facts.inline_map(&new, &new_map), context);
            if views.map.is_some() {
                (old, new) = (without(&old, old_map), without(&new, Some(new_map)));
                views.around_map = Some(Section::new("", old.clone(), new.clone()));
            }
        }
        if kind == Kind::Minified || pretty::is_wanted(path, raw) && kind == Kind::Manifest {
            views.add_pretty(change.file(), &old, &new, facts);
        }
        views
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

    fn add_pretty(&mut self, file: &File, old: &Bytes, new: &Bytes, facts: &Facts) {
        let language = Language::of(&file.path);
        if language != Language::Script {
            // A style sheet that prints the same differs in blanks, which only the raw view shows.
            self.pretty = Some(pretty::of_brackets(language, old, new)).filter(|it| !it.section.edits.is_empty());
            return;
        }
        if *new == file.contents {
            // The rules will want this parse too, and say so if it fails.
            rayon::join(|| facts.changed_code(file, true).is_ok(), || pretty::prepare(file, old, facts));
        }
        match pretty::of_script(Dialect::of(file).unwrap_or(Dialect::JavaScript), old, new, facts) {
            Ok(pretty) => self.pretty = Some(pretty),
            Err(reason) => self.errors.push(ViewError { view: ViewKind::Pretty, reason }),
        }
    }
}

fn inline_map(path: &str, text: &[u8]) -> Option<InlineMap> {
    match Link::find(path, text)? {
        Link::Inline(map) => Some(map),
        Link::File(_) => None,
    }
}

fn without(text: &Bytes, map: Option<InlineMap>) -> Bytes {
    map.map_or_else(
        || text.clone(),
        |map| [&text[..map.payload.start], INLINE_MAP, &text[map.payload.end..]].concat().into(),
    )
}
