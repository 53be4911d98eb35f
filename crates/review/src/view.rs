use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use shipdiff_diff::{Edit, LineDiff, Lines, Whitespace};
use utoipa::ToSchema;

use crate::{
    fold::reason::Fold,
    set_aside::class::{CommentLines, SetAside},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ViewKind {
    /// The file's own lines.
    Raw,
    /// Minified code, one statement a line.
    Pretty,
    /// The original sources in a source map.
    Sources,
    /// Where the lines of a map without sources point.
    Mappings,
    /// The file's own lines, without a change of their endings.
    Lines,
    /// A script's own lines, with the old side's local names and order of functions made those of the new.
    Aligned,
    /// What a compressed file holds.
    Contents,
}

impl ViewKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Raw => "raw",
            Self::Pretty => "pretty",
            Self::Sources => "sources",
            Self::Mappings => "mappings",
            Self::Lines => "lines",
            Self::Aligned => "aligned",
            Self::Contents => "contents",
        }
    }

    /// What a reader must know, who might take the view for the file itself.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Raw => "The file exactly as it is shipped.",
            Self::Pretty => {
                "Minified code, laid out for reading. These lines and their numbers are not the file's own."
            }
            Self::Sources => {
                "The original source files that this map carries, as its publisher gives them. They never run."
            }
            Self::Mappings => "Which lines of the built file now point to other lines of its sources.",
            Self::Lines => "The changes other than those of line endings.",
            Self::Aligned => {
                "The old side is rewritten with the new side's variable names and order, so only real changes show."
            }
            Self::Contents => "The files inside this compressed file.",
        }
    }
}

/// One way to read a file's change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    pub kind: ViewKind,
    pub sections: Vec<Section>,
}

/// Two texts to compare. Keeping the texts, not hunks, lets a reader ask for any amount of context.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Section {
    /// Empty for the file itself.
    pub title: String,
    /// Whether it is a source that a map no longer has, which is listed like a removed file.
    pub is_removed: bool,
    pub note: Option<String>,
    /// Files of the new package that it is about.
    pub links: Vec<String>,
    pub old: Bytes,
    pub new: Bytes,
    pub edits: Vec<Edit>,
    /// One for each edit, or none at all.
    pub marks: Vec<Mark>,
    /// Set if nothing in it needs reading.
    pub fold: Option<Fold>,
    /// Set if all of it is, as the sources of an inline map are.
    pub set_aside: Option<SetAside>,
    pub encoded: EncodedLines,
    pub comments: CommentLines,
    /// The runs of open code that are printed in another place at `code` depth.
    #[serde(default)]
    pub copies: Copies,
    /// Whether it is the file's own text, and not something that a source map claims.
    pub is_own_text: bool,
    /// Whether it could run, and no parser says how it is read. An edit may then uncover any text of its line, so a
    /// report must give the new line whole.
    #[serde(default)]
    pub is_unparsed_code: bool,
    /// Set if it can run, so that not all that looks like a secret may be masked.
    #[serde(default)]
    pub masks: Option<Masks>,
}

/// What is known about one edit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mark {
    pub fold: Option<Fold>,
    /// Set if the edit changes no code that runs.
    pub set_aside: Option<SetAside>,
    /// How many later edits of the same section are folded as repeats of this one.
    pub repeats: usize,
    /// The first few other files that have this edit folded.
    pub also_in: Vec<String>,
    /// How many such files there are.
    pub also_in_count: usize,
    /// How many of them are not set aside. Those come first.
    #[serde(default)]
    pub also_in_code: usize,
    /// The original file and line that the new text claims to come from.
    pub origin: Option<String>,
    /// Lines of the new side, by index from zero, whose unchanged text it moves into or out of a literal or a comment.
    pub reinterprets: Option<Range<usize>>,
}

impl Section {
    pub(crate) fn new(title: impl Into<String>, old: impl Into<Bytes>, new: impl Into<Bytes>) -> Self {
        let (old, new) = (old.into(), new.into());
        let edits = LineDiff::new(&old, &new, Whitespace::Compare).edits;
        Self { title: title.into(), old, new, edits, ..Self::default() }
    }

    pub fn diff(&self, whitespace: Whitespace) -> LineDiff<'_> {
        match whitespace {
            Whitespace::Compare => {
                LineDiff { old: Lines::new(&self.old), new: Lines::new(&self.new), edits: self.edits.clone() }
            }
            Whitespace::Ignore => LineDiff::new(&self.old, &self.new, whitespace),
        }
    }

    /// The edits, with each range of lines as one of bytes.
    pub(crate) fn edits_in_bytes(&self) -> Vec<Edit> {
        let (old, new) = (Lines::new(&self.old), Lines::new(&self.new));
        self.edits
            .iter()
            .map(|edit| Edit { old: old.bytes(edit.old.clone()), new: new.bytes(edit.new.clone()) })
            .collect()
    }

    /// The size of the lines that are removed and added.
    pub(crate) fn changed_bytes(&self) -> usize {
        self.edits_in_bytes().iter().map(|edit| edit.old.len() + edit.new.len()).sum()
    }

    /// The fold of a hunk with these edits, if every one of them has one.
    pub fn fold_of(&self, edits: &[Edit]) -> Option<Fold> {
        Fold::of_marks(&edits.iter().map(|edit| self.mark(edit)).collect::<Option<Vec<_>>>()?)
    }

    /// The mark of an edit, which may come from a diff that ignored whitespace and so be unknown here.
    pub fn mark(&self, edit: &Edit) -> Option<&Mark> {
        let start = |edit: &Edit| (edit.old.start, edit.new.start);
        let index = self.edits.binary_search_by_key(&start(edit), start).ok()?;
        self.marks.get(index).filter(|_| self.edits[index] == *edit)
    }
}

impl Fold {
    /// The fold of these edits. It points to where their code is shown, since the rest is not printed at every depth.
    pub fn of_marks(marks: &[&Mark]) -> Option<Self> {
        let with = |is_code: bool| marks.iter().filter(move |mark| mark.set_aside.is_none() == is_code);
        Self::of_parts(with(true).chain(with(false)).map(|mark| mark.fold.as_ref()))
    }
}

/// The runs of each side of a section, in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Copies {
    pub old: Vec<CopiedLines>,
    pub new: Vec<CopiedLines>,
}

/// Lines of one edit, by index from zero, that have the same tokens as the `original` ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CopiedLines {
    pub lines: Range<usize>,
    /// The file that prints them, if it is another.
    pub path: Option<String>,
    /// Whether they are printed as added there, and not as removed.
    pub is_added: bool,
    pub original: Range<usize>,
}

/// The changed lines, by index from zero and in order, in which every encoded run is known to be data.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EncodedLines {
    pub old: Vec<usize>,
    pub new: Vec<usize>,
}

/// The bytes to mask on each side of a section.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Masks {
    pub old: Vec<Range<usize>>,
    pub new: Vec<Range<usize>>,
}
