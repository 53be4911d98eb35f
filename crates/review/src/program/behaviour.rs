//! What a syntax tree shows a piece of code to do.

use std::{collections::BTreeMap, ops::Range};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

const MAX_SIGHTINGS: usize = 200;
/// A shorter literal is not worth hiding behind an encoding.
const MIN_ENCODED_LENGTH: usize = 32;
/// A value made of more literals than this is told from others by the whole file.
const MAX_LITERALS: usize = 8;

/// A SHA-256 hash, so that a publisher cannot make two payloads look alike.
pub(crate) type Digest = [u8; 32];

pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> Digest {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.len().to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Capability {
    Processes,
    Network,
    Eval,
    Environment,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Obfuscation {
    /// `eval(atob("…"))`.
    EncodedEval { payload: Digest, length: usize },
    /// `eval(function (p, a, c, k) { … }(…))`.
    Packed { payload: Digest, length: usize },
    /// `var _0x3f2a`.
    HexNames { names: Digest, count: usize },
    /// `table.push(table.shift())`, and members such as `window[name(0x1f0)]`.
    RotatedTable { lookups: Digest, count: usize },
    /// `"\x65\x76\x61\x6c"`.
    EscapedLetters { strings: Digest, count: usize },
    /// `ｅｖａｌ`, which Python reads as `eval`.
    LookAlikeName(String),
}

/// Something that was seen, and the byte offset at which it was.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sighting<T> {
    pub what: T,
    pub offset: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Behaviour {
    /// The first use of each, with the name by which it is used.
    pub capabilities: BTreeMap<Capability, Sighting<String>>,
    pub obfuscation: Vec<Sighting<Obfuscation>>,
}

impl Behaviour {
    pub fn offsets_mut(&mut self) -> impl Iterator<Item = &mut usize> {
        let named = self.capabilities.values_mut().map(|sighting| &mut sighting.offset);
        named.chain(self.obfuscation.iter_mut().map(|sighting| &mut sighting.offset))
    }
}

/// What a call does with its arguments.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CallRole {
    Decodes,
    Evaluates,
    Other,
}

/// The encoded literals that a value is made from. Most values have none.
#[derive(Clone, Default)]
struct Payload {
    literals: Vec<Range<usize>>,
    /// That of the longest literal.
    length: usize,
    is_decoded: bool,
}

impl Payload {
    fn absorb(&mut self, other: &Self) {
        let room = MAX_LITERALS.saturating_sub(self.literals.len());
        self.literals.extend(other.literals.iter().take(room).cloned());
        if (other.is_decoded, other.length) > (self.is_decoded, self.length) {
            (self.is_decoded, self.length) = (other.is_decoded, other.length);
        }
    }
}

/// Is told of a tree's nodes in order, and collects its behaviour.
///
/// It follows a literal through calls and variables, until it is evaluated:
///
/// ```text
/// p = "Y29uc29sZS5sb2co…"     p is encoded
/// c = atob(p).trim()          c is decoded
/// eval(c)                     EncodedEval
/// ```
pub(crate) struct Observer<'a> {
    source: &'a str,
    pub behaviour: Behaviour,
    /// One for each call or assignment that is open.
    open: Vec<Payload>,
    variables: HashMap<&'a str, Payload>,
}

impl<'a> Observer<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, behaviour: Behaviour::default(), open: Vec::new(), variables: HashMap::default() }
    }

    pub fn uses(&mut self, capability: Capability, name: &str, offset: usize) {
        self.behaviour.capabilities.entry(capability).or_insert_with(|| Sighting { what: name.to_owned(), offset });
    }

    pub fn suspects(&mut self, offset: usize, describe: impl FnOnce() -> Obfuscation) {
        if self.behaviour.obfuscation.len() < MAX_SIGHTINGS {
            self.behaviour.obfuscation.push(Sighting { what: describe(), offset });
        }
    }

    /// Notes a string whose text, without its quotes, stands at `range`.
    pub fn string(&mut self, value: &str, range: Range<usize>) {
        // Escapes can hide a blank, or be the encoding themselves.
        let could_be_encoded = |text: &str| text.len() >= MIN_ENCODED_LENGTH && !text.contains(' ');
        let is_escaped = range.len() != value.len();
        if could_be_encoded(value) || (is_escaped && self.source.get(range.clone()).is_some_and(could_be_encoded)) {
            self.encoded(value.len(), range);
        }
    }

    /// Notes a literal of `length` characters or numbers that could be code in disguise.
    pub fn encoded(&mut self, length: usize, range: Range<usize>) {
        if let Some(innermost) = self.open.last_mut() {
            innermost.absorb(&Payload { literals: vec![range], length, is_decoded: false });
        }
    }

    pub fn variable(&mut self, name: &str) {
        if let Some(payload) = self.variables.get(name)
            && let Some(innermost) = self.open.last_mut()
        {
            innermost.absorb(payload);
        }
    }

    pub fn open(&mut self) {
        self.open.push(Payload::default());
    }

    pub fn close_assignment(&mut self, names: impl IntoIterator<Item = &'a str>) {
        let payload = self.open.pop().unwrap_or_default();
        for name in names {
            if !payload.literals.is_empty() {
                self.variables.insert(name, payload.clone());
            } else if !self.variables.is_empty() {
                self.variables.remove(name);
            }
        }
    }

    pub fn close_call(&mut self, role: CallRole, offset: usize) {
        let Some(mut payload) = self.open.pop().filter(|payload| !payload.literals.is_empty()) else { return };
        if role == CallRole::Evaluates && payload.is_decoded {
            let source = self.source;
            return self.suspects(offset, || {
                let digest = match payload.literals.len() {
                    MAX_LITERALS => digest([source]),
                    _ => digest(payload.literals.into_iter().filter_map(|range| source.get(range))),
                };
                Obfuscation::EncodedEval { payload: digest, length: payload.length }
            });
        }
        payload.is_decoded |= role == CallRole::Decodes;
        if let Some(innermost) = self.open.last_mut() {
            innermost.absorb(&payload);
        }
    }
}
