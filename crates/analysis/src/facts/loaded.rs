//! Parses a file in the language of whatever loads it, when that is not the language that its name suggests.

use std::sync::LazyLock;

use regex::bytes::Regex;
use shipdiff_archive::{File, Mode};
use shipdiff_diff::{extension, is_binary};
use shipdiff_syntax::module::{Detail, Dialect, Failure, Loader};

use super::{
    classify::{is_json, may_be_python, may_hide_a_script},
    code::Code,
    not_script::cannot_be_script,
    store::Facts,
};

/// Signs of code in a file that Node would refuse and a bundler may not, such as a component with a script in it.
static REACHES_OUT: LazyLock<Regex> = LazyLock::new(|| {
    let names = "require|eval|Function|fetch|process|globalThis|constructor|module|exports|arguments";
    Regex::new(&format!(r"(?-u)\b({names})\s*[(.\[=]|\bimport\s*\(|\\u")).expect("the pattern is valid")
});

impl Facts {
    /// Whether the file has not been examined in the language of `loader`, and could do something there.
    pub fn is_unexamined_for(&self, file: &File, loader: Loader) -> bool {
        let contents = &file.contents;
        let examined_as = match self.code(file) {
            Ok(code) => code.map(|code| code.dialect.loader()),
            // That is reported already.
            Err(_) => return false,
        };
        if examined_as == Some(loader) || contents.is_empty() || file.mode == Mode::Link {
            return false;
        }
        match (loader, is_binary(&file.path, contents)) {
            (Loader::Node, true) => may_hide_a_script(contents),
            (Loader::Node, false) => {
                let is_refused = || extension(&file.path) == "json" || cannot_be_script(contents);
                // No bundler runs the samples in a document, or the scripts of a page.
                let is_document = matches!(extension(&file.path), "md" | "markdown" | "html" | "htm") && is_refused();
                !is_document && !is_json(contents) && (!is_refused() || REACHES_OUT.is_match(contents))
            }
            (Loader::Python, is_binary) => !is_binary && !is_json(contents),
            (Loader::Shell, _) => false,
        }
    }

    /// The file as Python, if it has no script's name, was taken for JavaScript, and parses as both.
    pub fn also_as_python(&self, file: &File) -> Option<Result<Code, Failure>> {
        if Dialect::of(file).is_some() {
            return None;
        }
        let code = self.code(file).ok()??;
        if code.dialect.is_python() || !may_be_python(&file.contents) {
            return None;
        }
        Some(self.code_for(file, Loader::Python)).filter(|parsed| !parsed.as_ref().is_err_and(Failure::is_syntax))
    }

    pub fn code_for(&self, file: &File, loader: Loader) -> Result<Code, Failure> {
        let dialect = if loader == Loader::Python { Dialect::Python } else { Dialect::JavaScript };
        self.parse_as(dialect, &file.contents, Detail::default())
    }
}
