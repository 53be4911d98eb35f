//! Asks the installed pip or uv for its default index.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use super::Source;

/// The answer is remembered in the file `memory`.
pub(super) fn find(memory: Option<&Path>) -> Option<Source> {
    let remembered = memory.and_then(|path| fs::read_to_string(path).ok());
    if let Some(source) = remembered.as_deref().and_then(source) {
        return Some(source);
    }
    let found = ask_pip("python3").or_else(ask_uv).or_else(|| ask_pip("python")).or_else(|| ask_pip("py"))?;
    if let Some(path) = memory {
        // Failing to remember only means asking again.
        let _ = fs::write(path, found.url.as_str());
    }
    Some(found)
}

fn source(address: &str) -> Option<Source> {
    let reason = "the installer's default, since no `index-url` setting was read".into();
    Some(Source { reason, ..Source::new(address, "the default index").ok()? })
}

fn ask_pip(python: &str) -> Option<Source> {
    const ASK: &str = "from pip._internal.models.index import PyPI; print(PyPI.simple_url)";
    // `-I` keeps Python from importing anything from the current folder.
    source(&output(python, &["-I", "-c", ASK])?)
}

/// uv tells it only in its help: `--default-index … (by default: <ADDRESS>)`.
fn ask_uv() -> Option<Source> {
    let help = output("uv", &["--no-config", "--color", "never", "help", "--no-pager", "pip", "install"])?;
    let words: Vec<_> = help.split_whitespace().collect();
    let start = words.iter().position(|word| matches!(*word, "--default-index" | "--index-url"))?;
    let stated = words[start..].windows(3).find(|words| words[..2] == ["(by", "default:"])?;
    source(stated[2].trim_start_matches('<').split(['>', ')']).next()?)
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
    String::from_utf8(output.stdout).ok()
}
