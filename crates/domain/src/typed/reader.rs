//! Takes each word for a name, a version, or more of a range.

use shipdiff_archive::Ecosystem;
use shipdiff_base::error::{Error, Result};
use shipdiff_model::npm;
use shipdiff_registry::{Spec, Wanted};

use super::{
    lines::Form,
    parsed::{Clue, Typed},
    versions::{continues, is_version},
    words::{ARROW, is_purl},
};

const MAX_SUGGESTIONS: usize = 12;

/// A name, and the versions that follow it.
struct Mention {
    name: String,
    versions: Vec<String>,
    has_at_sign: bool,
    /// The place among the versions of the one that follows the word `from`.
    from_place: Option<usize>,
}

impl Mention {
    /// Whether the last word was `from`.
    fn awaits_old_version(&self) -> bool {
        self.from_place == Some(self.versions.len())
    }

    /// Whether its `@` still waits for a version.
    fn is_unfinished(&self) -> bool {
        self.has_at_sign && self.versions.is_empty()
    }
}

struct Reader {
    form: Form,
    clue: Clue,
    mentions: Vec<Mention>,
    is_after_arrow: bool,
}

pub(super) fn read(words: &[String], form: Form, clue: Clue) -> Result<Typed> {
    let mut reader = Reader { form, clue, mentions: Vec::new(), is_after_arrow: false };
    let mut words = words;
    if let [first, second, ..] = words
        && let Some(ecosystem) = registry_before_name(first, second).filter(|_| form == Form::Plain)
    {
        reader.name_registry(ecosystem)?;
        words = &words[1..];
    }
    for word in words {
        if reader.is_title_suffix(word) {
            break;
        }
        reader.take(word)?;
    }
    reader.finish()
}

/// Whether the word has a registry's prefix, a scope, or a name before `@`.
pub(super) fn is_spec(word: &str) -> bool {
    word.contains('@') || is_purl(word) || split_prefix(word).is_some()
}

/// `pypi flask` names a registry, but `npm 10 11` and `npm latest` are about the package of that name.
fn registry_before_name(first: &str, second: &str) -> Option<Ecosystem> {
    const NO_NAMES: [&str; 9] = [ARROW, "@", "from", "to", "version", "versions", "latest", "prev", "none"];
    let version = second.strip_prefix('@').filter(|rest| !rest.contains('/'));
    let is_name = version.is_none()
        && (!is_version(second) || is_name_with_digit(second))
        && !NO_NAMES.contains(&&*second.to_ascii_lowercase());
    first.to_ascii_lowercase().parse().ok().filter(|_| is_name)
}

fn is_name_with_digit(word: &str) -> bool {
    let head = word.split('.').next().unwrap_or(word);
    word.starts_with(char::is_numeric) && head.contains(char::is_alphabetic)
}

fn split_prefix(word: &str) -> Option<(Ecosystem, &str)> {
    let (prefix, rest) = word.split_once(':')?;
    match prefix.to_ascii_lowercase().as_str() {
        "pip" if !rest.is_empty() => Some((Ecosystem::Pypi, rest)),
        prefix => Some((prefix.parse().ok()?, rest)),
    }
}

impl Reader {
    fn is_title_suffix(&self, word: &str) -> bool {
        let Some(Mention { versions, from_place, .. }) = self.mentions.last() else { return false };
        let Some(last) = versions.last().filter(|_| self.form == Form::Title && !self.is_after_arrow) else {
            return false;
        };
        let is_keyword = match from_place {
            Some(1) => false,
            None if word.eq_ignore_ascii_case("from") => true,
            _ => word == ARROW || word.eq_ignore_ascii_case("to"),
        };
        let is_second = versions.len() == 1 && (is_keyword || is_version(word));
        // A dash starts a remark, as in `- autoclosed`.
        word == "-" || !(is_second || continues(last, word))
    }

    fn take(&mut self, word: &str) -> Result<()> {
        let Some(mention) = self.mentions.last_mut() else { return self.take_name(word) };
        let lowercase = word.to_ascii_lowercase();
        let is_arrow = match lowercase.as_str() {
            ARROW => true,
            _ if mention.is_unfinished() => false,
            "version" | "versions" | "@" => return Ok(()),
            "from" => {
                mention.from_place.get_or_insert(mention.versions.len());
                return Ok(());
            }
            "to" | "vs" | "vs." | "versus" => true,
            "and" => !mention.versions.is_empty(),
            // Only in a spec is this npm's range.
            "-" => !mention.has_at_sign,
            _ => false,
        };
        if is_arrow {
            self.is_after_arrow = true;
            return Ok(());
        }
        let starts_version = self.is_after_arrow || mention.awaits_old_version();
        if let Some(range) = mention.versions.last_mut().filter(|range| !starts_version && continues(range, word)) {
            *range += if word.starts_with(',') || range.ends_with(',') { "" } else { " " };
            *range += word;
            // Python puts commas between the parts of a range, and npm blanks.
            if range.contains(' ') && !range.contains(',') && self.clue == Clue::Likely(Ecosystem::Pypi) {
                self.clue = Clue::Likely(Ecosystem::Npm);
            }
            return Ok(());
        }
        let version = word.strip_prefix('@').filter(|rest| !rest.contains('/')).unwrap_or(word);
        let is_tag = (self.form == Form::Plain || self.is_after_arrow) && !word.eq_ignore_ascii_case(&mention.name);
        // In a command, `7zip-bin` is a package.
        let is_number = is_version(version) && !(self.form == Form::Command && is_name_with_digit(version));
        if !is_spec(version) && (is_number || is_tag || mention.is_unfinished()) {
            return self.take_version(version);
        }
        self.take_name(word)
    }

    fn take_name(&mut self, word: &str) -> Result<()> {
        if is_purl(word) {
            let Spec { package, version } = format!("pkg:{}", &word[4..]).parse()?;
            self.name_registry(package.ecosystem)?;
            self.push_name(&package.name, false);
            return if version == Wanted::latest() { Ok(()) } else { self.take_version(&version.to_string()) };
        }
        if word.contains("://") {
            return Err(Error::bad_request("that address is not a package's page on a registry")
                .with_hint("type the package's name instead"));
        }
        if let Some((ecosystem, rest)) = split_prefix(word) {
            self.name_registry(ecosystem)?;
            return if rest.is_empty() { Ok(()) } else { self.take_spec(rest) };
        }
        self.take_spec(word)
    }

    fn take_spec(&mut self, spec: &str) -> Result<()> {
        let (name, version) = npm::split_name(spec).unzip();
        if let Some(alias) = version.and_then(npm::Alias::parse) {
            self.lean(Ecosystem::Npm);
            self.push_name(alias.name, !alias.spec.is_empty());
            return if alias.spec.is_empty() { Ok(()) } else { self.take_version(alias.spec) };
        }
        let name = name.unwrap_or(spec).trim_end_matches([':', ',']);
        if name.starts_with('@') && !matches!(self.clue, Clue::Certain(_)) {
            self.clue = Clue::Certain(Ecosystem::Npm);
        }
        self.push_name(name, version.is_some());
        let Some(version) = version else { return Ok(()) };
        self.lean(Ecosystem::Npm);
        if version.is_empty() { Ok(()) } else { self.take_version(version) }
    }

    fn push_name(&mut self, name: &str, has_at_sign: bool) {
        self.mentions.push(Mention { name: name.to_owned(), versions: Vec::new(), has_at_sign, from_place: None });
        self.is_after_arrow = false;
    }

    fn take_version(&mut self, word: &str) -> Result<()> {
        if word.contains(['/', ':']) && !word.starts_with("tag:") && !word.starts_with("lowest:") {
            return Err(Error::bad_request(format!("`{word}` is not a version, a tag or a range"))
                .with_hint("only releases on a registry can be named this way"));
        }
        let Some(mention) = self.mentions.last_mut() else { return Ok(()) };
        let is_first = mention.versions.is_empty();
        // In `1.0 > 2.0` the sign is an arrow.
        let follows_pin = !mention.awaits_old_version()
            && mention.versions.last().is_some_and(|last| last.starts_with(char::is_numeric));
        let arrow = word.strip_prefix('>').filter(|rest| follows_pin && !self.is_after_arrow && !rest.starts_with('='));
        let mut version = arrow.unwrap_or(word).trim_end_matches('.').to_owned();
        // Renovate's `to v3` means the newest 3.
        if self.form == Form::Title && word.strip_prefix('v').is_some_and(|major| major.parse::<u64>().is_ok()) {
            version += ".x";
        }
        mention.versions.push(version);
        self.is_after_arrow = false;
        if is_first && word.starts_with(['=', '<', '>', '!']) || word.starts_with("~=") {
            self.lean(Ecosystem::Pypi);
        } else if word.starts_with(['^', '~']) && self.form != Form::Title {
            self.lean(Ecosystem::Npm);
        }
        Ok(())
    }

    fn lean(&mut self, ecosystem: Ecosystem) {
        if self.clue == Clue::None {
            self.clue = Clue::Likely(ecosystem);
        }
    }

    fn name_registry(&mut self, ecosystem: Ecosystem) -> Result<()> {
        if matches!(self.clue, Clue::Certain(other) if other != ecosystem) {
            return Err(Error::bad_request("that names both npm and PyPI").with_hint("compare within one registry"));
        }
        self.clue = Clue::Certain(ecosystem);
        Ok(())
    }

    fn finish(mut self) -> Result<Typed> {
        for mention in &mut self.mentions {
            if mention.is_unfinished() {
                return Err(Error::bad_request(format!("`{}@` lacks its version", mention.name)));
            }
            for version in &mut mention.versions {
                version.truncate(version.trim_end_matches(',').len());
            }
        }
        // In `new@2 from old@1` the old side comes second.
        if self.mentions.len() == 2 && self.mentions[0].from_place == Some(1) {
            self.mentions.swap(0, 1);
        }
        let (clue, latest) = (self.clue, || "latest".to_owned());
        match &self.mentions[..] {
            [] => Err(Error::bad_request("no package was named")),
            [Mention { name, versions, from_place, .. }] => {
                let (from, to) = match &versions[..] {
                    [] => (None, None),
                    [from] if self.is_after_arrow || *from_place == Some(0) => (Some(from.clone()), Some(latest())),
                    [to] => (None, Some(to.clone())),
                    [to, from] if *from_place == Some(1) => (Some(from.clone()), Some(to.clone())),
                    [from, to] => (Some(from.clone()), Some(to.clone())),
                    _ => {
                        return Err(Error::bad_request("that is more than a package and two versions")
                            .with_hint("write a name, the old version and the new one, as in `name 1.0.0 1.1.0`"));
                    }
                };
                Ok(Typed { clue, name: name.clone(), old_name: None, from, to })
            }
            [old, new] if self.form == Form::Plain && old.versions.len() == 1 && new.versions.len() <= 1 => {
                let (from, to) = (old.versions[0].clone(), new.versions.first().cloned().unwrap_or_else(latest));
                Ok(Typed {
                    clue,
                    name: new.name.clone(),
                    old_name: Some(old.name.clone()),
                    from: Some(from),
                    to: Some(to),
                })
            }
            _ => Err(self.several_packages()),
        }
    }

    /// Its suggestions are texts that each name one of them.
    fn several_packages(&self) -> Error {
        let mut error = Error::bad_request("that names several packages")
            .with_hint("compare one at a time, or review the two lockfiles of the update");
        // The words of a group's title are no names.
        if self.form != Form::Title {
            let prefix = if let Clue::Certain(ecosystem) = self.clue { format!("{ecosystem}:") } else { String::new() };
            for Mention { name, versions, .. } in self.mentions.iter().take(MAX_SUGGESTIONS) {
                error.suggestions.push(format!("{prefix}{name} {}", versions.join(" → ")).trim_end().to_owned());
            }
        }
        error
    }
}
