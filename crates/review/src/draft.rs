//! Builds one file's views, before it is known which of its edits other files show.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use foldhash::HashMap;
use rayon::prelude::*;
use shipdiff_diff::{Change, Text};

use crate::{
    FileReview, Kind, Section, Subject, Version, View, ViewError, ViewKind,
    fold::{self, Names, Prints, Tier},
    pretty::{self, Locals, Pretty},
    script::Runner,
    source_map::{self, Link, SourceMap, SourceSection},
    syntax::Language,
};

/// Stands for an inline map in the code that holds it.
const INLINE_MAP: &[u8] = "…".as_bytes();

/// What every file's review can draw on.
pub(crate) struct Context<'a> {
    pub subject: &'a Subject<'a>,
    pub names: Names,
    scripts: &'a dyn Runner,
    changes: &'a [Change<'a>],
    /// The changes that leave text, by its length.
    by_size: OnceLock<HashMap<usize, Vec<Change<'a>>>>,
}

impl<'a> Context<'a> {
    pub fn new(subject: &'a Subject<'a>, changes: &'a [Change<'a>], scripts: &'a dyn Runner) -> Self {
        Self { subject, names: Names::new(subject, changes), scripts, changes, by_size: OnceLock::new() }
    }

    /// A file of the package that has exactly this change.
    pub fn shipped_twin(&self, source: Change) -> Option<&'a str> {
        let by_size = self.by_size.get_or_init(|| {
            let mut by_size: HashMap<usize, Vec<_>> = HashMap::default();
            for change in self.changes.iter().filter(|it| !it.is_binary()) {
                by_size.entry(change.contents().1.len()).or_default().push(*change);
            }
            by_size
        });
        let alike = by_size.get(&source.contents().1.len())?.iter().take(64);
        alike.into_iter().find(|it| it.contents() == source.contents()).map(|it| it.path())
    }
}

pub(crate) struct Draft {
    pub file: FileReview,
    /// One for each section of the best view.
    pub prints: Vec<Prints>,
    /// The local names in the first section of the best view, if that is a reprinted script.
    pub locals: Option<Arc<[Locals; 2]>>,
    /// Whether it changes something that no edit shows, such as its mode.
    pub must_stay_open: bool,
    line_offsets: Option<Vec<u32>>,
    link: Option<Link>,
}

impl Draft {
    pub fn new(change: Change, context: &Context) -> Self {
        let path = change.path();
        let (old, new) = change.texts();
        let raw = Section::new("", old.bytes.clone(), new.bytes.clone());
        let is_minified = change.new().is_some() && pretty::is_wanted(path, &raw);
        let link = link_of(path, &new);
        let file = FileReview {
            path: path.to_owned(),
            old_path: change.old_path().map(str::to_owned),
            status: change.status(),
            old: change.old().map(|it| Version::of(it, &old)),
            new: change.new().map(|it| Version::of(it, &new)),
            binary: change.is_binary(),
            kind: Kind::of(change, is_minified, link.is_some()),
            views: vec![View { kind: ViewKind::Raw, sections: vec![raw] }],
            view_errors: Vec::new(),
            fold: None,
        };
        let must_stay_open = fold::must_stay_open(&file);
        let mut draft = Self { file, prints: Vec::new(), locals: None, must_stay_open, line_offsets: None, link };
        if change.new().is_some() && old.bytes != new.bytes {
            let map_languages = draft.add_views(&old, &new, is_minified, context);
            draft.take_prints(&map_languages, context);
        }
        draft.file.fold = fold::of_whole_file(change, &draft, context.subject.new);
        draft
    }

    /// Adds the better views. Gives the languages of the sections that come from a map, which are the last ones.
    fn add_views(&mut self, old: &Text, new: &Text, is_minified: bool, context: &Context) -> Vec<Language> {
        let (mut old, mut new) = (old.clone(), new.clone());
        let old_link = link_of(&self.file.path, &old);
        let maps = match (&self.link, self.file.kind) {
            (_, Kind::SourceMap) => {
                Some((self.file.old.is_some().then(|| Ok(old.bytes.clone())), Ok(new.bytes.clone())))
            }
            (Some(Link::Inline { map, .. }), _) => Some((inline_map(old_link.as_ref()), map.clone())),
            _ => None,
        };
        let map_view =
            maps.and_then(|(old, new)| self.checked(ViewKind::Sources, map_view(&self.file.path, old, new, context)));
        let is_inline = map_view.is_some() && self.file.kind != Kind::SourceMap;
        if is_inline {
            old.bytes = without_inline_map(&old.bytes, old_link.as_ref());
            new.bytes = without_inline_map(&new.bytes, self.link.as_ref());
        }

        let pretty = is_minified.then(|| pretty::view(&self.file.path, &old.bytes, &new.bytes, context.scripts));
        let pretty = pretty.and_then(|it| self.checked(ViewKind::Pretty, it));
        // A style sheet that prints the same differs in blanks, which only the raw view shows.
        let code = pretty.filter(|it| it.locals.is_some() || !it.section.edits.is_empty()).map(
            |Pretty { section, locals, line_offsets }| {
                (self.locals, self.line_offsets) = (locals, Some(line_offsets));
                self.file.views.insert(0, View { kind: ViewKind::Pretty, sections: vec![section.clone()] });
                section
            },
        );
        let Some((kind, from_map)) = map_view else { return Vec::new() };
        let code = is_inline.then(|| Section {
            title: "generated code".into(),
            ..code.unwrap_or_else(|| Section::new("", old.bytes, new.bytes))
        });
        let languages = from_map.iter().map(|it| it.language).collect();
        self.file.views.insert(
            0,
            View { kind, sections: code.into_iter().chain(from_map.into_iter().map(|it| it.section)).collect() },
        );
        languages
    }

    fn checked<T>(&mut self, view: ViewKind, result: Result<T, String>) -> Option<T> {
        result.map_err(|reason| self.file.view_errors.push(ViewError { view, reason })).ok()
    }

    fn take_prints(&mut self, map_languages: &[Language], context: &Context) {
        let (path, sections) = (&self.file.path, &self.file.views[0].sections);
        let own = sections.len() - map_languages.len();
        let prints = |(index, section): (usize, &Section)| match index.checked_sub(own) {
            _ if section.fold.is_some() || self.file.kind == Kind::Record => Prints::default(),
            None => Prints::of(section, path, Language::of(path), Tier::Code, self.locals.as_deref(), &context.names),
            // A map is a claim about code, so it can no more explain code than prose can.
            Some(index) => Prints::of(section, &section.title, map_languages[index], Tier::Prose, None, &context.names),
        };
        self.prints = sections.par_iter().enumerate().map(prints).collect();
    }

    pub fn finish(mut self, context: &Context) -> FileReview {
        let built = self.file.views.last().map(|raw| raw.sections[0].new.clone()).unwrap_or_default();
        let has_open_edits = self.file.fold.is_none() && self.file.old.is_some() && !built.is_empty();
        if has_open_edits
            && let Some((_, map)) = source_map::map_of(&self.file.path, self.link.as_ref(), context.subject.new)
            && let Ok(map) = SourceMap::parse_fields(&map)
        {
            source_map::mark_origins(&mut self.file.views[0].sections[0], &built, self.line_offsets.as_deref(), &map);
        }
        self.file
    }
}

fn link_of(path: &str, text: &Text) -> Option<Link> {
    matches!(Language::of(path), Language::Script | Language::Css).then(|| Link::find(path, &text.bytes)).flatten()
}

type Decoded = Result<Bytes, String>;

fn inline_map(link: Option<&Link>) -> Option<Decoded> {
    if let Some(Link::Inline { map, .. }) = link { Some(map.clone()) } else { None }
}

fn without_inline_map(text: &Bytes, link: Option<&Link>) -> Bytes {
    match link {
        Some(Link::Inline { payload, .. }) => {
            [&text[..payload.start], INLINE_MAP, &text[payload.end..]].concat().into()
        }
        _ => text.clone(),
    }
}

fn map_view(
    path: &str,
    old: Option<Decoded>,
    new: Decoded,
    context: &Context,
) -> Result<(ViewKind, Vec<SourceSection>), String> {
    fn parse<'a>(side: &str, map: &'a Decoded) -> Result<SourceMap<'a>, String> {
        let parsed = map.as_ref().map_err(Clone::clone).and_then(|it| SourceMap::parse(it));
        parsed.map_err(|reason| format!("the {side} source map is invalid: {reason}"))
    }
    let (before, after) = rayon::join(|| old.as_ref().map(|it| parse("old", it)).transpose(), || parse("new", &new));
    let after = after?;
    Ok(source_map::view(path, before?.as_ref(), &after, context))
}
