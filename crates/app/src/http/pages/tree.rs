//! The tree of changed files. It keeps the cards' order, so a folder appears once for each run of its files.

use super::filters;
use askama::Template;
use globset::{GlobBuilder, GlobMatcher};
use shipdiff_assess::findings::Severity;
use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::{file::FileSummary, order::Group};
use shipdiff_domain::address::{Address, encode, file_anchor};

use super::{
    card::{PageContext, Place},
    template::render,
};

const BATCH_ENTRIES: usize = 200;
/// Files that are folded or set aside are rarely looked for, so fewer of them come at once.
const BATCH_FOLDED_ENTRIES: usize = 50;
/// A fold of up to this many files starts open.
const MAX_OPEN_FOLD: usize = 12;
/// Deeper folders become part of their files' names, for which there would be no room otherwise.
const MAX_DEPTH: usize = 6;
const MAX_FILTER_BYTES: usize = 500;

/// One word of the filter. A path must match them all.
enum Term {
    Text(String),
    Pattern(GlobMatcher),
}

impl Term {
    fn new(word: &str) -> Self {
        // Brackets and braces alone are no sign of a pattern: `[id].js` is a common name.
        if word.contains(['*', '?'])
            && let Ok(glob) = GlobBuilder::new(&format!("**/{}", word.trim_start_matches('/'))).build()
        {
            return Self::Pattern(glob.compile_matcher());
        }
        Self::Text(word.to_owned())
    }

    fn matches(&self, path: &str) -> bool {
        match self {
            Self::Text(text) => path.contains(text),
            Self::Pattern(pattern) => pattern.is_match(path),
        }
    }
}

fn passes(file: &FileSummary, terms: &[Term]) -> bool {
    let matches = |path: &String| {
        let path = path.to_lowercase();
        terms.iter().all(|term| term.matches(&path))
    };
    terms.is_empty() || matches(&file.path) || file.old_path.iter().any(matches) || matches(&file.display_path())
}

#[derive(Template)]
#[template(path = "tree.html")]
struct Groups<'a> {
    groups: Vec<DrawnGroup>,
    filter: &'a str,
    matches: usize,
}

struct DrawnGroup {
    group: Group,
    number: usize,
    /// Its first file's place in the reading order.
    first: usize,
    batch_size: usize,
    files: usize,
    entries: String,
    is_open: bool,
}

#[derive(Template)]
#[template(path = "entries.html")]
struct Entries<'a> {
    start: usize,
    nodes: Vec<Node<'a>>,
    earlier: Option<OtherBatch>,
    later: Option<OtherBatch>,
}

struct OtherBatch {
    start: usize,
    /// How many files lie in that direction.
    files: usize,
    load: String,
    page: Address,
}

/// The tree as it is written, from top to bottom.
enum Node<'a> {
    Folder(&'a str),
    EndOfFolder,
    File(Entry<'a>),
}

struct Entry<'a> {
    name: &'a str,
    file: &'a FileSummary,
    severity: Option<Severity>,
    place: Place,
}

/// The files that pass the address's filter.
pub(super) struct Tree<'a> {
    ctx: PageContext<'a>,
    filter: &'a str,
    groups: Vec<(Group, Vec<usize>)>,
    /// The files whose cards a browser without scripts has too.
    on_page: &'a [usize],
}

impl<'a> Tree<'a> {
    pub fn new(ctx: PageContext<'a>, on_page: &'a [usize]) -> Result<Self> {
        let filter = ctx.visit.query.get("filter").unwrap_or_default().trim();
        if filter.len() > MAX_FILTER_BYTES {
            return Err(Error::bad_request(format!("a filter is at most {MAX_FILTER_BYTES} bytes long")));
        }
        let terms: Vec<_> = filter.to_lowercase().split_whitespace().map(Term::new).collect();
        let mut groups = ctx.summary.groups();
        groups.entry(Group::Code).or_default();
        for files in groups.values_mut() {
            files.retain(|index| passes(&ctx.summary.files[*index], &terms));
        }
        Ok(Self { ctx, filter, groups: groups.into_iter().collect(), on_page })
    }

    pub fn html(&self) -> String {
        let summary = self.ctx.summary;
        let mut groups = Vec::new();
        for (number, (group, files)) in self.groups.iter().enumerate() {
            let Some(first) = files.first() else { continue };
            let is_short_fold = matches!(group, Group::Folded(_)) && files.len() <= MAX_OPEN_FOLD;
            let has_finding = || files.iter().any(|index| summary.severity_at(&summary.files[*index].path).is_some());
            groups.push(DrawnGroup {
                group: *group,
                number,
                first: summary.files[*first].reading_order,
                batch_size: batch_size(*group),
                files: files.len(),
                entries: self.entries(number, 0),
                is_open: is_short_fold || !self.filter.is_empty() || has_finding(),
            });
        }
        render(&Groups { matches: groups.iter().map(|group| group.files).sum(), groups, filter: self.filter })
    }

    /// One batch of the group with this number.
    pub fn entries(&self, number: usize, start: usize) -> String {
        let Some((group, files)) = self.groups.get(number) else { return String::new() };
        let (size, start) = (batch_size(*group), start.min(files.len()));
        let end = files.len().min(start + size);
        let other = |start: usize, files: usize| OtherBatch {
            start,
            files,
            load: format!("part=entries&group={number}&start={start}&filter={}", encode(self.filter)),
            page: self.ctx.here().with("part", "entries").with("group", number).with("start", start),
        };
        let mut nodes = Vec::new();
        self.add_nodes(&files[start..end], 0, 0, &mut nodes);
        render(&Entries {
            start,
            nodes,
            earlier: (start > 0).then(|| other(start.saturating_sub(size), start)),
            later: (end < files.len()).then(|| other(end, files.len() - end)),
        })
    }

    /// Adds `files`, whose paths share their first `prefix` bytes.
    fn add_nodes(&self, files: &[usize], prefix: usize, depth: usize, nodes: &mut Vec<Node<'a>>) {
        let summary = self.ctx.summary;
        let rest = |index: &usize| &summary.files[*index].path[prefix..];
        let folder = |index: &usize| rest(index).split_once('/').map(|(name, _)| name).filter(|_| depth < MAX_DEPTH);
        for run in files.chunk_by(|a, b| folder(a).is_some() && folder(a) == folder(b)) {
            if folder(&run[0]).is_none() {
                nodes.push(Node::File(self.entry(run[0], rest(&run[0]))));
                continue;
            }
            // Folders that hold nothing but the next are one row.
            let shared = run.iter().map(rest).fold(rest(&run[0]), shared_folders);
            nodes.push(Node::Folder(shared));
            self.add_nodes(run, prefix + shared.len(), depth + 1, nodes);
            nodes.push(Node::EndOfFolder);
        }
    }

    fn entry(&self, index: usize, name: &'a str) -> Entry<'a> {
        let file = &self.ctx.summary.files[index];
        let place = match self.on_page.contains(&index) {
            true => Place { href: format!("#{}", file_anchor(&file.path)), anchor: None },
            false => self.ctx.link(&file.path),
        };
        Entry { name, file, severity: self.ctx.summary.severity_at(&file.path), place }
    }
}

fn batch_size(group: Group) -> usize {
    if group == Group::Code { BATCH_ENTRIES } else { BATCH_FOLDED_ENTRIES }
}

/// The folders that both paths start with, up to and with the last slash.
fn shared_folders<'a>(a: &'a str, b: &str) -> &'a str {
    let same = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    &a[..a.as_bytes()[..same].iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1)]
}
