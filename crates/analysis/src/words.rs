//! The words of command lines, and the files that they name.

use serde::{Deserialize, Serialize};
use shipdiff_archive::File;
use shipdiff_syntax::{module::Loader, paths::resolve};

use crate::values::text::Hole;

/// How code uses a name, from the use that can observe the least of a file to the one that can observe the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Use {
    /// A string has the shape of a file's name. What becomes of it is not known.
    Mentions,
    /// It is a module's specifier, or in Python its dotted name.
    Imports,
    /// It is a path that is given to an interpreter.
    Runs(Loader),
    /// It is given to a function that reads bytes.
    Reads,
}

const PYTHON_OPTIONS: &str = "bBcdEhiImOPqQRsStuUvVWxX";

/// The words of what may be a command line. In `sh -e <a.txt`, the shell runs `a.txt`.
pub fn command_words(text: &str) -> impl Iterator<Item = (&str, Use)> {
    let is_separator = |c: char| {
        c.is_ascii_whitespace() || matches!(c, '"' | '\'' | '`' | ';' | '&' | '|' | '(' | ')' | '<' | '>' | '=' | ',')
    };
    let mut interpreter = None;
    text.split(is_separator).filter(|word| !word.is_empty()).filter_map(move |word| {
        let Some(option) = word.strip_prefix('-') else {
            let loader = std::mem::replace(&mut interpreter, Loader::of_command(word));
            return Some((word, loader.map_or(Use::Mentions, Use::Runs)));
        };
        // Python refuses an option that it lacks. So in `tool -p python -o a.txt` it is only named.
        let is_refused = option.starts_with(|c: char| c.is_ascii_alphabetic() && !PYTHON_OPTIONS.contains(c));
        interpreter.take_if(|loader| *loader == Loader::Python && is_refused);
        None
    })
}

/// The files that `command` names, each with the interpreter that it is given to. A name is looked for beside each of `bases`.
pub fn files_in_command<'a>(
    command: &str,
    bases: [&str; 2],
    find: impl Fn(&str) -> Option<&'a File>,
) -> Vec<(&'a File, Option<Loader>)> {
    let mut files = Vec::new();
    for (word, how) in command_words(command) {
        // `$DIR/a.sh`, `"$(dirname "$0")/a.sh"` and a path from a folder that is not known are beside the script.
        let starts_unknown = word.starts_with(['$', '/']) || word.contains(Hole::is);
        let known_end = word.rsplit(Hole::is).next().unwrap_or(word);
        let name = if starts_unknown { known_end.split_once('/').map_or("", |(_, rest)| rest) } else { word };
        let interpreter = if let Use::Runs(loader) = how { Some(loader) } else { None };
        let stems = bases.into_iter().filter_map(|base| resolve(base, name)).filter(|stem| !stem.is_empty());
        let mut paths = stems.flat_map(|stem| ["", ".js", "/index.js"].map(|ending| format!("{stem}{ending}")));
        files.extend(paths.find_map(|path| find(&path)).map(|file| (file, interpreter)));
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_runs_nothing_after_an_option_that_it_lacks() {
        let is_run = |line| command_words(line).last().unwrap().1 == Use::Runs(Loader::Python);
        assert_eq!(["python3 -u -OO a.txt", "tool -p bin/python3 -o a.txt"].map(is_run), [true, false]);
    }
}
