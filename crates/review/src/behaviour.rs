//! What a syntax tree shows a piece of code to do, in terms that JavaScript and Python share.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

const MOST_HOSTS: usize = 200;
/// A shorter literal is not worth hiding behind an encoding.
const LONG_LITERAL: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Capability {
    Processes,
    Network,
    Eval,
    Environment,
}

/// Some words about the code, and the byte offset that they are about.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Evidence {
    pub text: String,
    pub offset: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Behaviour {
    /// The first use of each.
    pub(crate) capabilities: std::collections::BTreeMap<Capability, Evidence>,
    pub(crate) obfuscation: Vec<Evidence>,
    /// The hosts of the URLs in its strings, each once.
    pub(crate) hosts: Vec<Evidence>,
    /// Those of the words asked about that it uses as a global, as a property or in a string.
    pub(crate) words: Vec<Evidence>,
}

/// How far a value has come on the way from an encoded literal to code.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    #[default]
    Plain,
    /// With the literal's length.
    Encoded(usize),
    Decoded(usize),
}

/// What a call does with its arguments.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Decodes,
    Evaluates,
    Other,
}

/// Is told of a tree's nodes in order, and collects its behaviour.
#[derive(Default)]
pub(crate) struct Observer {
    pub found: Behaviour,
    pub wanted_words: HashSet<String>,
    /// For each call or assignment that is open, the furthest stage of any value in it.
    open: Vec<Stage>,
    variables: HashMap<String, Stage>,
}

impl Observer {
    pub fn uses(&mut self, capability: Capability, text: &str, offset: usize) {
        self.found.capabilities.entry(capability).or_insert_with(|| Evidence { text: text.to_owned(), offset });
    }

    pub fn suspects(&mut self, text: String, offset: usize) {
        if self.found.obfuscation.len() < MOST_HOSTS {
            self.found.obfuscation.push(Evidence { text, offset });
        }
    }

    pub fn string(&mut self, value: &str, offset: usize) {
        if value.len() >= LONG_LITERAL && !value.contains(' ') {
            self.encoded(value.len());
        }
        let colons = memchr::memchr_iter(b':', value.as_bytes());
        for at in colons.filter(|at| value[*at..].starts_with("://") && value[..*at].ends_with(['p', 's'])) {
            let rest = &value[at + 3..];
            let authority =
                &rest[..rest.find(|c: char| !c.is_alphanumeric() && !"-.:@_".contains(c)).unwrap_or(rest.len())];
            let host = authority
                .rsplit('@')
                .next()
                .and_then(|it| it.split(':').next())
                .unwrap_or_default()
                .trim_end_matches('.');
            let hosts = &mut self.found.hosts;
            if host.contains('.')
                && host.len() < 256
                && hosts.len() < MOST_HOSTS
                && hosts.iter().all(|it| it.text != host)
            {
                hosts.push(Evidence { text: host.to_owned(), offset });
            }
        }
        if !self.wanted_words.is_empty() {
            value
                .split(|c: char| c.is_ascii() && !shipdiff_diff::words::is_word_byte(c as u8))
                .for_each(|word| self.word(word, offset));
        }
    }

    pub fn word(&mut self, word: &str, offset: usize) {
        if !self.wanted_words.is_empty() {
            self.found.words.extend(self.wanted_words.take(word).map(|text| Evidence { text, offset }));
        }
    }

    /// Notes a literal of this many characters or numbers that could be code in disguise.
    pub fn encoded(&mut self, length: usize) {
        self.reach(Stage::Encoded(length));
    }

    pub fn variable(&mut self, name: &str) {
        self.reach(self.variables.get(name).copied().unwrap_or_default());
    }

    pub fn open(&mut self) {
        self.open.push(Stage::Plain);
    }

    pub fn close_assignment(&mut self, name: Option<&str>) {
        match (name, self.open.pop().unwrap_or_default()) {
            (None, _) => {}
            (Some(name), Stage::Plain) => drop(self.variables.remove(name)),
            (Some(name), stage) => drop(self.variables.insert(name.to_owned(), stage)),
        }
    }

    pub fn close_call(&mut self, role: Role, offset: usize) {
        match (role, self.open.pop().unwrap_or_default()) {
            (Role::Decodes, Stage::Encoded(length)) => self.reach(Stage::Decoded(length)),
            (Role::Evaluates, Stage::Decoded(length)) => {
                self.suspects(format!("it decodes a literal of length {length} and evaluates it"), offset)
            }
            (_, stage) => self.reach(stage),
        }
    }

    fn reach(&mut self, stage: Stage) {
        if let Some(innermost) = self.open.last_mut() {
            *innermost = stage.max(*innermost);
        }
    }
}

pub(crate) fn is_url(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}
