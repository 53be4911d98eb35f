//! Why a text could not be parsed.

use serde::{Deserialize, Serialize};

use crate::language::line_at;

/// A parser's message may quote the source.
const MAX_MESSAGE_CHARS: usize = 200;

/// Its words are fit to show beside the file.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Failure {
    #[error("syntax error on line {line}: {message}")]
    SyntaxAt { line: usize, message: String },
    #[error("it is not valid UTF-8")]
    NotUtf8,
    #[error("it is written in Flow")]
    FlowTypes,
    #[error("it is written in Flow, and has no one sure reading")]
    AmbiguousFlowTypes,
    #[error("it declares the encoding `{0}`, which is not supported")]
    Encoding(String),
    #[error("it is over the limit of {max_mebibytes} MiB for Python code")]
    TooLarge { max_mebibytes: usize },
    #[error("it is nested too deeply to be examined")]
    TooDeep,
    /// An earlier attempt on this very text did not end.
    #[error("it is nested too deeply, or needs too much memory or time, to be parsed")]
    Fatal,
    /// Earlier attempts on the package did not end, and no one text was to blame.
    #[error("no code of this package was parsed, since the analysis failed each time that it was tried")]
    Abandoned,
}

impl Failure {
    pub(crate) fn syntax_at(source: &str, offset: usize, message: &str) -> Self {
        let line = line_at(source.as_bytes(), offset);
        Self::SyntaxAt { line, message: message.chars().take(MAX_MESSAGE_CHARS).collect() }
    }

    /// Whether the text is in a form that cannot be parsed. Otherwise it is not even known whether it is code.
    pub fn is_syntax(&self) -> bool {
        !matches!(self, Self::TooDeep | Self::Fatal | Self::Abandoned)
    }
}
