//! Parses a file in the language of whatever loads it, when that is not the language that its name suggests.

use std::sync::LazyLock;

use regex::bytes::Regex;
use shipdiff_archive::File;
use shipdiff_diff::is_binary;

use super::{
    Code, Facts,
    code::{is_json, may_hide_a_script},
};
use crate::{
    program::{Detail, Dialect, references::Loader},
    script::Failure,
};

/// What a style sheet or an image that a bundler imports does not hold, and a script that does anything must.
static REACHES_OUT: LazyLock<Regex> = LazyLock::new(|| {
    let names = "require|eval|Function|fetch|process|globalThis|constructor|module|exports|arguments";
    Regex::new(&format!(r"(?-u)\b({names})\s*[(.\[=]|\bimport\s*\(|\\u")).expect("the pattern is valid")
});

impl Facts<'_> {
    /// Whether the file has not been examined in the language of `loader`, and could do something there.
    pub fn is_unexamined_for(&self, file: &File, loader: Loader) -> bool {
        let contents = &file.contents;
        let examined_as = match self.changed_code(file, None) {
            Ok(code) => code.map(|code| code.dialect.loader()),
            // That is reported already.
            Err(_) => return false,
        };
        if examined_as == Some(loader) || contents.is_empty() {
            return false;
        }
        match (loader, is_binary(&file.path, contents)) {
            (Loader::Node, true) => may_hide_a_script(contents),
            (Loader::Node, false) => !is_json(contents) && REACHES_OUT.is_match(contents),
            (Loader::Python, is_binary) => !is_binary && !is_json(contents),
            (Loader::Shell, _) => false,
        }
    }

    pub fn code_for(&self, file: &File, loader: Loader) -> Result<Code, Failure> {
        let dialect = if loader == Loader::Python { Dialect::Python } else { Dialect::JavaScript };
        self.parse_as(dialect, &file.contents, Detail::default())
    }
}
