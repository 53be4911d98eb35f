//! A file's outline with its text, and one definition in it.

use std::{
    cell::OnceCell,
    ops::Deref,
    rc::Rc,
    sync::{Arc, LazyLock},
};

use bytes::Bytes;
use regex::Regex;
use shipdiff_syntax::{
    flow::Span,
    outline::{Definition, DefinitionId, Outline},
    secrets::mask,
};

const MAX_SHOWN_BYTES: usize = 3000;

static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s:/\*.*?\*/)|\s(//|# ).*").expect("the pattern is valid"));

pub struct Source<'a> {
    pub path: &'a str,
    pub outline: Arc<Outline>,
    pub text: Bytes,
    pub line_starts: OnceCell<Vec<usize>>,
}

#[derive(Clone)]
pub struct Def<'a> {
    pub source: Rc<Source<'a>>,
    pub id: DefinitionId,
}

pub type DefKey<'a> = (&'a str, DefinitionId);

impl Deref for Def<'_> {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.source.outline.definitions[self.id]
    }
}

impl<'a> Def<'a> {
    pub fn key(&self) -> DefKey<'a> {
        (self.source.path, self.id)
    }

    /// Another definition of the same file.
    pub fn sibling(&self, id: DefinitionId) -> Self {
        Self { source: self.source.clone(), id }
    }

    pub fn bytes(&self, span: Span) -> &[u8] {
        self.source.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    /// On one line, without comments.
    pub fn shown(&self, span: Span) -> String {
        let bytes = self.bytes(span);
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(8 * MAX_SHOWN_BYTES)]);
        let line = COMMENT.replace_all(&text, " ").split_whitespace().collect::<Vec<_>>().join(" ");
        let line = line.replace("( ", "(").replace(", )", ")").replace(" )", ")");
        let line = mask(line.trim_end_matches([';', ',', ' ']));
        let end = line.floor_char_boundary(MAX_SHOWN_BYTES);
        format!("{}{}", &line[..end], if end < line.len() { "…" } else { "" })
    }

    /// From one.
    pub fn line_at(&self, offset: u32) -> usize {
        let find = || [0].into_iter().chain(memchr::memchr_iter(b'\n', &self.source.text).map(|end| end + 1)).collect();
        self.source.line_starts.get_or_init(find).partition_point(|start| *start <= offset as usize)
    }
}
