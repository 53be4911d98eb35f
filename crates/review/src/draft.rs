//! One file's review, before it is known which of its edits other files show.

use rayon::prelude::*;
use shipdiff_analysis::{
    facts::{Facts, may_hide_a_script},
    graph::{Edge, is_laid_out_as_a_test},
    release::Release,
    words::Use,
};
use shipdiff_archive::File;
use shipdiff_diff::{Change, Text, is_binary};
use shipdiff_syntax::{
    language::is_declarations,
    module::{Detail, Dialect, Layout},
    source_map::Link,
};

use crate::{
    coverage::Coverage,
    file::{FileReview, Version},
    fold::{
        candidate::{self, Candidate, Explanation, Part},
        fingerprint::{self, Input},
        place,
        reason::{Fold, FoldReason},
    },
    kind::Kind,
    maps::{origins::Built, sections::MapSection},
    members::show,
    pretty::{aligned, reprint},
    reading::{Reading, could_run},
    redirects::Redirect,
    set_aside::class::SetAside,
    view::{EncodedLines, Masks, Section, View, ViewKind},
    views::{Context, OwnText, Views},
};

/// A change's two sides as they are shown.
pub(crate) struct Texts<'a> {
    change: Change<'a>,
    old: Text,
    new: Text,
    raw: Section,
    is_binary: bool,
    is_minified: bool,
    /// How its code is worth printing, if not as it is.
    layout: Option<Layout>,
}

impl<'a> Texts<'a> {
    /// Also has both sides parsed, in the detail that the views will need.
    pub fn read(change: Change<'a>, new: &Release, coverage: Coverage) -> Self {
        let texts = Self::new(change, change.texts(), change.is_binary());
        let Some(file) = change.new() else { return texts };
        let may_be_set_aside = || is_declarations(&file.path) || is_laid_out_as_a_test(&file.path);
        if coverage == Coverage::Code && may_be_set_aside() {
            return texts;
        }
        let skeleton = texts.layout;
        let parse_old = || {
            let old = change.old().filter(|old| !old.contents.is_empty() && old.contents != file.contents)?;
            new.facts.code_in(Dialect::of(file)?, old, Detail { skeleton, ..Detail::default() }).ok()
        };
        // Whoever needs a parse that failed is told so when it asks.
        rayon::join(|| new.code_for_review(file, skeleton).is_ok(), parse_old);
        texts
    }

    fn new(change: Change<'a>, (old, new): (Text, Text), is_binary: bool) -> Self {
        let raw = Section::new("", old.bytes.clone(), new.bytes.clone());
        let is_minified = change.new().is_some() && reprint::is_wanted(change.path(), &raw);
        let may_align =
            || change.new().and_then(Dialect::of).is_some_and(|dialect| aligned::is_promising(dialect, &raw));
        let layout = match is_minified {
            _ if raw.edits.is_empty() => None,
            true => Some(Layout::Reprinted),
            false => (!raw.old.is_empty() && may_align()).then_some(Layout::AsWritten),
        };
        Self { change, old, new, raw, is_binary, is_minified, layout }
    }

    pub fn size(&self) -> usize {
        self.change.contents().1.len()
    }

    /// A script is shown as its very bytes, however binary or foreign they look.
    fn with_script_bytes(self, edge: Option<Edge>, facts: &Facts) -> Self {
        let Some(file) = self.change.new().filter(|_| self.is_binary || self.new.encoding.is_some()) else {
            return self;
        };
        let parses = matches!(facts.code(file), Ok(Some(code)) if !code.dialect.is_python());
        let is_loaded = self.is_binary && edge.is_some_and(Edge::is_run) && may_hide_a_script(&file.contents);
        if !parses && !is_loaded {
            return self;
        }
        let text = |file: Option<&File>| {
            let file = file.filter(|file| !is_binary(&file.path, &file.contents) || may_hide_a_script(&file.contents));
            Text { bytes: file.map(|file| file.contents.clone()).unwrap_or_default(), encoding: None }
        };
        Self::new(self.change, (text(self.change.old()), text(Some(file))), false)
    }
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

impl<'a> Draft<'a> {
    pub fn new(texts: Texts<'a>, context: &Context) -> Self {
        let (change, path) = (texts.change, texts.change.path());
        let edge = context.uses.edge_to(path);
        let texts = texts.with_script_bytes(edge, context.facts);
        let kind = Kind::of(change, texts.is_binary, texts.is_minified, Link::find(path, &texts.new.bytes).is_some());
        let mut file = describe(&texts, kind);
        if context.coverage == Coverage::Code
            && let Some(class) = context.classifier.of_file(change, &file)
            && (class != SetAside::Maps || has_valid_maps(&texts, context.facts))
        {
            return Self::left_aside(texts, file, class);
        }

        let has_edits = change.new().is_some() && !texts.raw.edits.is_empty();
        let reading = if has_edits { Reading::of(change, kind, &texts.raw, edge, context.facts) } else { None };
        if let Some(edge) = edge.filter(|edge| has_edits && reading.is_none() && is_news(*edge, change, kind)) {
            file.notes.push(edge_note(edge));
        }
        let mut views = Views::raw(texts.raw, reading);
        if has_edits {
            views.improve(change, kind, texts.layout, context);
        }
        file.view_errors = std::mem::take(&mut views.errors);
        file.notes.extend(views.line_endings.clone());
        file.notes.extend(views.changes.iter().chain(&views.moves).cloned());
        let redirect = context.redirects.by(path);
        file.notes.extend(redirect.map(redirect_note));

        // Only a parser can say that line endings mean nothing.
        let parses =
            views.own.reading.as_ref().is_some_and(Reading::is_parsed) && edge.is_none_or(|it| it.how != Use::Reads);
        let must_stay_open = candidate::must_stay_open(&file)
            || redirect.is_some()
            || !views.changes.is_empty()
            || place::place_matters(change, context.names.old, context.names.new)
            || (views.line_endings.is_some() && !parses);
        let whole = if must_stay_open { None } else { whole_fold(change, &file, &views, context.new) };
        let size = change.contents().1.len();
        let set_aside = context.classifier.of_file(change, &file);
        let candidate = Candidate {
            path: path.to_owned(),
            old_path: file.old_path.clone(),
            kind,
            size,
            must_stay_open,
            whole,
            set_aside,
            parts: Vec::new(),
        };
        let mut draft = Self { change, file, best_view: views.own.kind, candidate, line_offsets: None };
        draft.arrange(views, has_edits, context);
        show::show(change, context, &mut draft.file, &mut draft.candidate, &mut draft.best_view);
        draft
    }

    fn left_aside(Texts { change, raw, .. }: Texts<'a>, file: FileReview, class: SetAside) -> Self {
        let candidate = Candidate {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            kind: file.kind,
            size: change.contents().1.len(),
            must_stay_open: true,
            whole: None,
            set_aside: Some(class),
            parts: vec![Part::new(raw, Vec::new(), Vec::new())],
        };
        Self { change, file, best_view: ViewKind::Raw, candidate, line_offsets: None }
    }

    /// Makes the sections of the best view the candidate's parts, and keeps the other views in order.
    fn arrange(&mut self, Views { mut own, map, lesser, .. }: Views, has_edits: bool, context: &Context) {
        self.file.views = lesser;
        self.line_offsets = own.line_offsets.take();
        let Some(map) = map else { return self.add_own_text(own, has_edits, context) };
        self.best_view = map.kind;
        if self.file.views.iter().all(|view| view.kind != own.kind) {
            self.file.views.insert(0, View { kind: own.kind, sections: vec![own.section.clone()] });
        }
        // Code that names a map may take any byte of it, so such a map is shown as it is shipped too.
        let is_named = self.file.kind == Kind::SourceMap && own.reading.is_none();
        if self.file.kind != Kind::SourceMap || is_named {
            own.section.title = if is_named { "as shipped" } else { "generated code" }.into();
            self.add_own_text(own, has_edits, context);
        }
        let class = (!is_named).then_some(SetAside::Maps);
        self.candidate.parts.par_extend(map.sections.into_par_iter().map(|claim| claimed_part(claim, class, context)));
    }

    fn add_own_text(
        &mut self,
        OwnText { mut section, reading, locals, .. }: OwnText,
        has_edits: bool,
        context: &Context,
    ) {
        let (mut edits, mut classes) = (Vec::new(), Vec::new());
        if has_edits && self.candidate.whole.is_none() && self.file.kind != Kind::Record {
            // A map that is shown raw is not valid, and has had no tokens looked for.
            let reading = reading.as_ref().filter(|_| self.file.kind != Kind::SourceMap);
            let (new_path, locals) = (self.change.path(), locals.as_deref());
            let old_path = self.change.old_path().unwrap_or(new_path);
            edits = fingerprint::fingerprints(
                &Input { section: &section, old_path, new_path, reading, locals },
                &context.names,
            );
            if self.candidate.set_aside.is_none() {
                classes = context.classifier.of_edits(self.change, &mut section, reading);
            }
            section.encoded = reading.map(|reading| EncodedLines::of(&section, reading)).unwrap_or_default();
        }
        section.is_own_text = true;
        if has_edits {
            let (file, edge) = (self.change.file(), context.uses.edge_to(self.change.path()));
            section.is_unparsed_code = reading.is_none() && could_run(file, edge);
            section.masks = Masks::of(&section, reading.as_ref(), file, edge);
        }
        self.candidate.parts.push(Part { section, edits, classes, locals, reading });
    }

    pub fn apply(&mut self, explanation: Explanation) {
        self.file.fold = explanation.file;
        for (part, explained) in self.candidate.parts.iter_mut().zip(explanation.parts) {
            (part.section.fold, part.section.marks) = (explained.fold, explained.marks);
            part.section.copies = explained.copies;
        }
        self.file.set_aside = self.candidate.set_aside.or_else(|| self.class_of_edits());
    }

    /// The first class among the edits, if every one has a class and they are all that changes.
    fn class_of_edits(&self) -> Option<SetAside> {
        if self.candidate.must_stay_open || self.candidate.whole.is_some() {
            return None;
        }
        let parts = self.candidate.parts.iter();
        let classes = parts.flat_map(|part| (0..part.section.edits.len()).map(|edit| part.class_of(edit)));
        classes.min().flatten()
    }

    /// The file and its own section, if that has open edits whose origin a source map could name.
    pub fn as_built(&mut self) -> Option<(&'a File, Built<'_>)> {
        let Change::Paired { new, .. } = self.change else { return None };
        let own = self.candidate.parts.iter_mut().find(|part| part.section.is_own_text)?;
        let is_as_shipped = self.best_view != ViewKind::Lines && self.file.new.as_ref()?.encoding.is_none();
        let is_open = self.file.fold.is_none() && !own.section.new.is_empty();
        let built =
            Built { text: &new.contents, section: &mut own.section, line_offsets: self.line_offsets.as_deref() };
        (is_open && is_as_shipped).then_some((new, built))
    }

    pub fn finish(mut self) -> FileReview {
        let sections: Vec<_> = self.candidate.parts.into_iter().map(|part| part.section).collect();
        // Data that is rewritten is shorter as it is shipped than with a line for each value.
        let is_longer =
            |raw: &Section| sections.iter().map(Section::changed_bytes).sum::<usize>() > raw.changed_bytes();
        let is_open_data = self.file.set_aside == Some(SetAside::Data) && self.file.fold.is_none();
        if !(is_open_data && self.best_view == ViewKind::Pretty && self.file.raw_section().is_some_and(is_longer)) {
            self.file.views.insert(0, View { kind: self.best_view, sections });
        }
        self.file
    }
}

/// A map that is not valid is not set aside.
fn has_valid_maps(Texts { change, raw, .. }: &Texts, facts: &Facts) -> bool {
    let is_valid = |text| facts.map(text).is_ok_and(|map| map.validated().is_ok());
    change.new().is_none() || (is_valid(&raw.new) && (change.old().is_none() || is_valid(&raw.old)))
}

fn describe(Texts { change, old, new, is_binary, .. }: &Texts, kind: Kind) -> FileReview {
    FileReview {
        path: change.path().to_owned(),
        old_path: change.old_path().map(str::to_owned),
        status: change.status(),
        old: change.old().map(|file| Version::of(file, old)),
        new: change.new().map(|file| Version::of(file, new)),
        binary: *is_binary,
        kind,
        views: Vec::new(),
        view_errors: Vec::new(),
        fold: None,
        set_aside: None,
        notes: Vec::new(),
    }
}

/// The fold that does not depend on any other file's edits.
fn whole_fold(change: Change, file: &FileReview, views: &Views, release: &Release) -> Option<Fold> {
    let (old, new) = change.contents();
    let reason = if !file.view_errors.is_empty() {
        return None;
    } else if file.kind == Kind::Record && (old == new || views.own.reading.is_some()) {
        release.record_faults(change.file()).is_empty().then_some(FoldReason::RecordVerified)?
    } else if old == new {
        FoldReason::Moved
    } else if change.old().is_some()
        && views.map.is_none()
        && views.own.kind != ViewKind::Raw
        && views.own.section.edits.is_empty()
    {
        if views.moves.is_empty() { FoldReason::FormattingOnly } else { FoldReason::MovedCode }
    } else {
        return None;
    };
    Some(Fold::new(reason))
}

/// A map is a claim about code, so it can no more explain code than prose can.
fn claimed_part(MapSection { mut section, language }: MapSection, class: Option<SetAside>, context: &Context) -> Part {
    let mut edits = Vec::new();
    if section.fold.is_none() {
        let (reading, path) = (Reading::scanned(&section, language), &section.title);
        let input = Input { section: &section, old_path: path, new_path: path, reading: Some(&reading), locals: None };
        edits = fingerprint::fingerprints(&input, &context.names);
        section.encoded = EncodedLines::of(&section, &reading);
    }
    section.set_aside = class;
    Part::new(section, edits, Vec::new())
}

/// Whether a reader would not expect code to reach the file in this way.
fn is_news(edge: Edge, change: Change, kind: Kind) -> bool {
    let own = Dialect::of(change.file()).map(Dialect::loader);
    edge.sees_past_tokens(own) || (own.is_none() && (edge.is_run() || matches!(kind, Kind::Docs | Kind::SourceMap)))
}

fn edge_note(Edge { how, by, .. }: Edge) -> String {
    let verb = match how {
        Use::Mentions => "names",
        Use::Imports => "loads",
        Use::Runs(_) => "runs",
        Use::Reads => "reads",
    };
    format!("{by} {verb} this file, so any byte of it may matter.")
}

fn redirect_note(Redirect { importer, specifier, before, after }: &Redirect) -> String {
    let [before, after] = [before, after].map(|path| path.unwrap_or("no file of the package"));
    format!("`{specifier}` in {importer} now loads {after}, and loaded {before} before.")
}
