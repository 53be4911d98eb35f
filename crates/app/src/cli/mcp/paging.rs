//! Cuts the answer of a tool to the size that is asked for.

use rmcp::schemars::JsonSchema;
use shipdiff_base::error::{Error, Result};
use shipdiff_report::excerpt::{Cursor, Excerpt, Frame, Window};

/// Which part of an answer is wanted. Every tool takes these.
#[derive(serde::Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Paging {
    /// The most bytes in the answer; 30000 by default.
    #[schemars(range(min = MIN_ANSWER_BYTES, max = MAX_ANSWER_BYTES))]
    pub max_bytes: Option<usize>,
    /// From the last line of an answer that was cut short.
    pub cursor: Option<String>,
}

impl Paging {
    pub fn window(&self) -> Result<Window> {
        let max_bytes = self.max_bytes.unwrap_or(DEFAULT_ANSWER_BYTES);
        if !(MIN_ANSWER_BYTES..=MAX_ANSWER_BYTES).contains(&max_bytes) {
            return Err(Error::bad_request(format!("`max_bytes` is from {MIN_ANSWER_BYTES} to {MAX_ANSWER_BYTES}")));
        }
        let cursor = self.cursor.as_deref().filter(|cursor| !cursor.is_empty());
        Ok(Window { max_bytes, cursor: cursor.map(str::parse).transpose().map_err(Error::bad_request)? })
    }
}

pub fn answer(text: &str, window: Window) -> Result<String> {
    let how = |cursor: Cursor| format!("repeat the call with \"cursor\": \"{cursor}\"");
    Ok(Excerpt::new(text, Frame::Untrusted, &how).part(window)?.text)
}

/// Roughly ten thousand tokens, which leaves an agent room for several answers.
pub const DEFAULT_ANSWER_BYTES: usize = 30_000;

pub const MAX_ANSWER_BYTES: usize = 1_000_000;

pub const MIN_ANSWER_BYTES: usize = 1000;
