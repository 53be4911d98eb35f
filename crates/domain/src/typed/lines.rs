//! Takes off what surrounds a package in an installer's command, a pull request's title or a manifest's line.

use std::sync::LazyLock;

use regex::Regex;
use shipdiff_archive::Ecosystem;

use super::{
    parsed::Clue,
    versions::is_version,
    words::{ARROW, pattern, unquoted},
};

const COMMAND_VERBS: &str = "install i add update up upgrade view info show download dlx exec run inject pack diff";
const TITLE_VERBS: &str = "bump bumps bumped update updates updated updating upgrade upgrades upgraded upgrading downgrade downgrading pin compare";
/// The options whose value is the next word.
const VALUE_OPTIONS: &str = "-r -c -e -i -f -t -p -C -F -G --requirement --constraint --editable --index --index-url \
    --default-index --extra-index-url --find-links --trusted-host --target --prefix --python --python-version --platform \
    --only-binary --no-binary --upgrade-strategy --group --extra --extras --package --source --registry --tag --filter \
    --workspace --cwd --dir --omit --include --depth --format --fail-on --ecosystem --max-bytes --cursor";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Plain,
    /// Every word that is no version is another package.
    Command,
    /// Whatever follows the versions is ignored.
    Title,
}

pub(super) struct Line {
    pub text: String,
    pub form: Form,
    pub clue: Clue,
}

fn is_one_of(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

pub(super) fn unwrap(text: &str) -> Line {
    let words: Vec<_> = text.split(' ').collect();
    let line = of_package_json(text).or_else(|| of_command(&words)).or_else(|| of_title(&words));
    without_python_syntax(line.unwrap_or_else(|| of_plain(text)))
}

/// `"name": "^1.0.0",`, or the two such lines of a diff.
fn of_package_json(text: &str) -> Option<Line> {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([^ "'{,]+)["'] ?: ?["']([^"']*)"#));
    let mut specs = Vec::new();
    for entry in ENTRY.captures_iter(text) {
        specs.push(format!("{}@{}", &entry[1], if entry[2].is_empty() { "*" } else { &entry[2] }));
    }
    // Two entries are two sides only in a diff.
    let form = if text.starts_with('-') { Form::Plain } else { Form::Command };
    (!specs.is_empty()).then(|| Line { text: specs.join(" "), form, clue: Clue::Certain(Ecosystem::Npm) })
}

fn of_command(words: &[&str]) -> Option<Line> {
    let is_preamble = |word: &str| is_one_of("$ > % # RUN sudo py -m", word) || word.starts_with("python");
    let start = words.iter().position(|word| !is_preamble(word))?;
    let tool = unquoted(words[start]).trim_start_matches(['!', '%', '$']).to_ascii_lowercase();
    let tool = tool.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let clue = match tool {
        "npm" | "yarn" | "pnpm" | "bun" | "deno" | "npx" | "bunx" => Clue::Certain(Ecosystem::Npm),
        "pip" | "pipx" | "uv" | "poetry" | "pdm" | "pipenv" | "rye" | "uvx" => Clue::Certain(Ecosystem::Pypi),
        "shipdiff" => Clue::None,
        _ => return None,
    };
    // Without a verb, the tool is itself the package, as in `pip 23.0 24.0`.
    let rest = &words[start + 1..];
    let is_runner = matches!(tool, "npx" | "bunx" | "uvx");
    let skipped = if is_runner { 0 } else { 1 + rest.iter().position(|word| is_one_of(COMMAND_VERBS, word))? };
    let mut arguments = positional(&rest[skipped..], tool);
    if is_runner || matches!(rest[skipped - 1], "dlx" | "exec" | "run") {
        arguments.truncate(1);
    }
    if is_runner && arguments.first().is_none_or(|word| is_version(word)) {
        return None;
    }
    Some(Line { text: arguments.join(" "), form: if tool == "shipdiff" { Form::Plain } else { Form::Command }, clue })
}

fn positional<'a>(words: &[&'a str], tool: &str) -> Vec<&'a str> {
    let takes_value = |option: &str| match (tool, option) {
        ("npm", "-w") | ("uv", "--optional") | ("poetry", "-E") => true,
        ("npm" | "yarn" | "pnpm" | "bun" | "npx", "-r" | "-f" | "-p" | "-i") | ("pnpm", "--workspace") => false,
        _ => is_one_of(VALUE_OPTIONS, option),
    };
    let (mut arguments, mut words) = (Vec::new(), words.iter().copied());
    while let Some(word) = words.next() {
        if matches!(word, "&&" | "|" | "#" | "--") {
            break;
        } else if takes_value(word) {
            words.next();
        } else if word == "-" || !word.starts_with('-') {
            arguments.push(word);
        }
    }
    arguments
}

/// `chore(deps): bump name from 1 to 2 in /web`, or `Update dependency name to v2`.
fn of_title(words: &[&str]) -> Option<Line> {
    let is_verb = |word: &&str| {
        let word = word.rsplit(':').next().unwrap_or(word).trim_start_matches(|c: char| !c.is_ascii() || c == '"');
        is_one_of(TITLE_VERBS, &word.to_ascii_lowercase())
    };
    let mut rest = &words[words.iter().position(is_verb)? + 1..];
    while let [first, next, ..] = rest
        && is_one_of("dependency devdependency package dev", &first.to_ascii_lowercase())
        && !matches!(*next, "from" | "to")
    {
        rest = &rest[1..];
    }
    // The verb may be a package's name, as in `bump 1.0 to 2.0`.
    let name = *rest.first()?;
    let is_number = is_version(name) && !name.contains(|c: char| c.is_ascii_alphabetic() && c != 'v');
    if is_number
        || matches!(name, "from" | "to" | "latest" | "prev" | "none" | ARROW)
        || (rest.len() == 1 && !name.contains(['@', '=']))
    {
        return None;
    }
    // Dependabot names a group of security updates for its installer.
    let clue = match rest.windows(2).find(|pair| pair[1] == "group").map(|pair| pair[0]) {
        Some("npm_and_yarn") => Clue::Certain(Ecosystem::Npm),
        Some("pip" | "uv") => Clue::Certain(Ecosystem::Pypi),
        _ => Clue::None,
    };
    let rest: Vec<_> = rest.iter().copied().filter(|word| !matches!(*word, "requirement" | "monorepo")).collect();
    Some(Line { text: rest.join(" "), form: Form::Title, clue })
}

/// Without a commit's `type(scope):`, a list's bullet, a dependency tree's marks or the signs of a diff.
fn of_plain(text: &str) -> Line {
    static PREFIX: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:(?:chore|build|fix|deps)(?:\([^)]*\))?!?: |[| +]*-- |[-+*•] ?)"));
    static ADDED: LazyLock<Regex> = LazyLock::new(|| pattern(r" \+ ?"));
    let rest = PREFIX.replace(text.strip_suffix(" deduped").unwrap_or(text), "");
    let text = if text.starts_with("**") { text.into() } else { ADDED.replace_all(&rest, " ") };
    Line { text: text.into_owned(), form: Form::Plain, clue: Clue::None }
}

/// Without a requirement's comment, extras, marker and hashes. The last three exist only in Python.
fn without_python_syntax(line: Line) -> Line {
    static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"([A-Za-z0-9]) ?\[[A-Za-z0-9_., -]*\]|; ?\(?(?:python|sys|os|platform|implementation|extra).*| --hash[= ][^ ]*"#,
        )
    });
    let mut text = line.text.split(" #").next().unwrap_or_default().trim_end_matches(';');
    // In a title only the name has extras. A later bracket is a remark, such as `[SECURITY]` or `dependabot[bot]`.
    if let (Form::Title, Some(space)) = (line.form, text.find(' ')) {
        text = &text[..text[space..].find('[').map_or(text.len(), |bracket| space + bracket)];
    }
    if !SYNTAX.is_match(text) {
        return Line { text: text.to_owned(), ..line };
    }
    let clue = if line.clue == Clue::None { Clue::Certain(Ecosystem::Pypi) } else { line.clue };
    Line { text: SYNTAX.replace_all(text, "$1").into_owned(), clue, ..line }
}
