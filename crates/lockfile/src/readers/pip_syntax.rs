//! The lines and options of a requirements file, cut up exactly as pip's `req_file.py` does it.

/// Where Python's `splitlines` ends a line.
const LINE_ENDS: [char; 9] = ['\n', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Index,
    ExtraIndex,
    FindLinks,
    Include,
    Editable,
    Hash,
    /// It only chooses among the files of a pinned release, all of which are reviewed.
    Harmless,
    /// It changes what is installed or how, in a way that cannot be reviewed.
    Other,
}

pub(super) struct Definition {
    pub name: &'static str,
    short: Option<char>,
    takes_value: bool,
    pub kind: Kind,
}

const fn valued(name: &'static str, short: Option<char>, kind: Kind) -> Definition {
    Definition { name, short, takes_value: true, kind }
}

const fn flag(name: &'static str, kind: Kind) -> Definition {
    Definition { name, short: None, takes_value: false, kind }
}

static OPTIONS: [Definition; 21] = [
    valued("--index-url", Some('i'), Kind::Index),
    valued("--pypi-url", None, Kind::Index),
    valued("--extra-index-url", None, Kind::ExtraIndex),
    valued("--find-links", Some('f'), Kind::FindLinks),
    valued("--requirement", Some('r'), Kind::Include),
    valued("--constraint", Some('c'), Kind::Include),
    valued("--editable", Some('e'), Kind::Editable),
    valued("--hash", None, Kind::Hash),
    valued("--no-binary", None, Kind::Harmless),
    valued("--only-binary", None, Kind::Harmless),
    valued("--use-feature", None, Kind::Harmless),
    valued("--all-releases", None, Kind::Harmless),
    valued("--only-final", None, Kind::Harmless),
    flag("--prefer-binary", Kind::Harmless),
    flag("--require-hashes", Kind::Harmless),
    flag("--pre", Kind::Harmless),
    flag("--no-index", Kind::Other),
    valued("--trusted-host", None, Kind::Other),
    valued("--config-settings", Some('C'), Kind::Other),
    valued("--global-option", None, Kind::Other),
    valued("--install-option", None, Kind::Other),
];

pub(super) struct PipOption {
    pub definition: &'static Definition,
    pub value: String,
}

impl std::fmt::Display for PipOption {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(format!("{} {}", self.definition.name, self.value).trim_end())
    }
}

/// A line without its comment, and with its continuations.
pub(super) struct Line {
    pub number: usize,
    pub text: String,
}

impl Line {
    /// The requirement, and the options from the first word that starts with a dash. Only a blank ends a word here.
    pub fn split(&self) -> (&str, &str) {
        let start = if self.text.starts_with('-') { Some(0) } else { self.text.find(" -") };
        let (requirement, options) = self.text.split_at(start.unwrap_or(self.text.len()));
        (requirement.trim_matches(is_space), options)
    }
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\x1f'
}

/// Lines are joined before comments are dropped, so a comment that follows code and ends with `\` takes the next line.
pub(super) fn lines(text: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut is_continued = false;
    for (index, physical) in text.split(LINE_ENDS).enumerate() {
        let is_comment = physical.trim_start_matches(is_space).starts_with('#');
        let continues = physical.ends_with('\\') && !is_comment;
        let piece = match (is_comment, continues) {
            (true, _) => "",
            (_, true) => physical.trim_matches('\\'),
            _ => physical,
        };
        match lines.last_mut().filter(|_| is_continued) {
            Some(line) => line.text.push_str(piece),
            None if piece.is_empty() && !continues => {}
            None => lines.push(Line { number: index + 1, text: piece.to_owned() }),
        }
        is_continued = continues;
    }
    for Line { text, .. } in &mut lines {
        let mut marks = text.match_indices('#').map(|(at, _)| at);
        let comment = marks.find(|at| text[..*at].chars().next_back().is_none_or(is_space));
        *text = text[..comment.unwrap_or(text.len())].trim_matches(is_space).to_owned();
    }
    lines.retain(|line| !line.text.is_empty());
    lines
}

/// Reads options as optparse does. `None` if pip would refuse them, or if a word belongs to no option.
pub(super) fn options(text: &str) -> Option<Vec<PipOption>> {
    let mut words = shlex::split(text)?.into_iter();
    let mut options = Vec::new();
    while let Some(word) = words.next() {
        let (definition, attached) = if word.starts_with("--") {
            let (name, value) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
            (long_option(name)?, value)
        } else {
            let mut letters = word.strip_prefix('-')?.chars();
            let letter = letters.next()?;
            let definition = OPTIONS.iter().find(|option| option.short == Some(letter))?;
            (definition, Some(letters.as_str()).filter(|rest| !rest.is_empty()))
        };
        let value = match (definition.takes_value, attached) {
            (true, Some(value)) => value.to_owned(),
            (true, None) => words.next()?,
            (false, None) => String::new(),
            (false, Some(_)) => return None,
        };
        options.push(PipOption { definition, value });
    }
    Some(options)
}

/// The option with this name, or the only one that starts with it.
fn long_option(name: &str) -> Option<&'static Definition> {
    let mut candidates = OPTIONS.iter().filter(|option| option.name.starts_with(name));
    let only = candidates.next().filter(|_| candidates.next().is_none());
    OPTIONS.iter().find(|option| option.name == name).or(only)
}

/// The codec that one of the first two lines declares, if pip would then read other text than we do.
pub(super) fn foreign_codec(text: &str) -> Option<String> {
    let comments = text.split('\n').take(2).filter(|line| line.starts_with('#'));
    let mut declarations = comments.flat_map(|line| line.split("coding").skip(1));
    declarations.find_map(|rest| {
        let rest = rest.strip_prefix([':', '='])?.trim_start();
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next()?;
        let is_same = match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "" | "utf8" => true,
            "ascii" | "latin1" | "iso88591" | "cp1252" => text.is_ascii(),
            _ => false,
        };
        (!is_same).then(|| name.to_owned())
    })
}
