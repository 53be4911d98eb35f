//! A place where code touches the world, with what is known of its operands.

use std::{
    borrow::Cow,
    hash::{BuildHasher, Hash},
    sync::LazyLock,
};

use foldhash::fast::FixedState;
use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use shipdiff_syntax::{
    flow::{Flow, FunctionId, Node, NodeId, Span},
    module::Digest,
    secrets::mask,
};

use crate::{
    addresses::AddressKind,
    kinds::EffectKind,
    values::{
        taint::Marks,
        text::{Hole, Text},
    },
};

const MAX_DETAILS: usize = 8;
const MAX_DETAIL_CHARS: usize = 200;
/// How much of a text is searched for secrets before it is cut, and how much of a command is kept.
const MAX_HEAD_BYTES: usize = 8 << 10;
/// A context with fewer words could be part of any other.
const MIN_WORDS: usize = 3;

static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<before>^|[ /@v])[0-9]+\.[0-9]+\.[0-9]+(?<after>$|[ /)])").expect("the pattern is valid")
});

/// In a local path, and never in the name of a host, a version may stand anywhere: `tool-1.2.3-x64.tgz`.
static VERSION_IN_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]+\.[0-9]+\.[0-9]+").expect("the pattern is valid"));

#[derive(Clone, Serialize, Deserialize)]
pub struct Site {
    pub kind: EffectKind,
    pub api: String,
    pub function: FunctionId,
    pub span: Span,
    /// The constant operands, as they are shown.
    pub detail: Vec<String>,
    /// Of all the constant operands in full.
    pub constants: Digest,
    /// Those operands, if one of them may hold a version.
    pub(super) numbered: Vec<String>,
    /// The length and the digest of the literal that it evaluates decoded, if it does.
    pub payload: Option<(usize, Digest)>,
    /// What the operands that matter are made from: the code of an `eval`, the data of a write, all of a request.
    pub marks: Marks,
    /// The address, command, module or API name that is stored encoded. It is empty if it could not be decoded.
    pub hidden: Option<String>,
    /// The file of secrets that is read or sent.
    pub secret: Option<String>,
    pub role: SiteRole,
    /// Whether only the shape of the call suggests it.
    pub is_guess: bool,
    /// Hashes of the names and strings around it, in order, which no minifier changes.
    pub context: Vec<u32>,
}

/// What the rules that put sites together need to know. Paths and commands still have their holes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum SiteRole {
    #[default]
    None,
    Writes(String),
    MakesExecutable(String),
    Starts(String),
    /// It makes a request of this host.
    Contacts(String),
    Names(AddressKind, String),
}

/// Two sites with one key do the same, as far as is known.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SiteKey<'a> {
    kind: EffectKind,
    api: &'a str,
    constants: Digest,
    marks: Marks,
    hidden: Option<&'a str>,
    payload: Option<Digest>,
}

impl Site {
    pub(super) fn new(kind: EffectKind, api: impl Into<String>, texts: &[Text]) -> Self {
        let (mut hasher, mut detail) = (Sha256::new(), Vec::new());
        let all: Vec<_> = texts.iter().map(show).collect();
        for shown in all.iter().flatten().map(|shown| cut(shown)) {
            if detail.len() < MAX_DETAILS && !detail.contains(&shown) {
                detail.push(shown);
            }
        }
        // Neither the order of options nor a version number makes it another site.
        let is_path = |position| {
            position == 0 && matches!(kind, EffectKind::FileWrite | EffectKind::NativeLoad | EffectKind::DynamicLoad)
        };
        let known = all.iter().enumerate().filter_map(|(position, shown)| Some((shown.as_ref()?, is_path(position))));
        let mut compared: Vec<_> = known.map(|(shown, is_path)| with_one_version(shown, is_path)).collect();
        compared.sort_unstable();
        for shown in &compared {
            hasher.update(shown.len().to_le_bytes());
            hasher.update(&**shown);
        }
        Self {
            kind,
            api: api.into(),
            function: 0,
            span: Span::default(),
            detail,
            constants: hasher.finalize().into(),
            numbered: match compared.iter().any(|text| VERSION_IN_PATH.is_match(text)) {
                true => compared.into_iter().map(Cow::into_owned).collect(),
                false => Vec::new(),
            },
            payload: None,
            marks: Marks::empty(),
            hidden: None,
            secret: None,
            role: SiteRole::None,
            is_guess: false,
            context: Vec::new(),
        }
    }

    pub fn key(&self) -> SiteKey<'_> {
        let marks = self.marks & (Marks::PAYLOAD | Marks::SECRET);
        let payload = self.payload.map(|(_, digest)| digest);
        SiteKey {
            kind: self.kind,
            api: &self.api,
            constants: self.constants,
            marks,
            hidden: self.hidden.as_deref(),
            payload,
        }
    }

    /// What it would be with `other` in place of the release's `own` version, as in the name of a download. `None` if
    /// its operands hold no version.
    pub fn key_in_version(&self, own: &str, other: &str) -> Option<impl Eq + Hash + use<'_>> {
        if own.is_empty() || self.numbered.is_empty() {
            return None;
        }
        let host = if let SiteRole::Contacts(host) = &self.role { Some(host) } else { None };
        let operands: Vec<_> = self.numbered.iter().map(|text| text.replace(own, other)).collect();
        Some((SiteKey { constants: Digest::default(), ..self.key() }, host, operands))
    }

    /// How much of the smaller context is in the larger, in percent.
    pub fn likeness(&self, other: &Self) -> usize {
        let shared = self.context.iter().filter(|word| other.context.binary_search(word).is_ok()).count();
        let (smaller, larger) =
            (self.context.len().min(other.context.len()), self.context.len().max(other.context.len()));
        (100 * shared).checked_div(if smaller < MIN_WORDS { larger } else { smaller }).unwrap_or(100)
    }
}

/// The text with one number for every version. Were it left out, `1.2.3/` would be the same as `/`.
fn with_one_version(text: &str, is_path: bool) -> Cow<'_, str> {
    let may_name_a_host = || text.contains(char::is_whitespace) || text.replace('\\', "/").contains("//");
    let version = if is_path && !may_name_a_host() { &VERSION_IN_PATH } else { &VERSION };
    version.replace_all(text, "${before}0.0.0${after}")
}

/// The text with `…` for each part that is not known. `None` if nothing of it is known.
fn show(text: &Text) -> Option<String> {
    let Some(readable) = text.readable() else {
        return Some(format!(
            "({} bytes, sha256:{})",
            text.bytes.len(),
            hex::encode(&Sha256::digest(&text.bytes)[..6])
        ));
    };
    let mut shown = String::with_capacity(readable.len());
    for character in readable.chars() {
        if !Hole::is(character) {
            shown.push(character);
        } else if !shown.ends_with('…') {
            shown.push('…');
        }
    }
    shown.contains(|c: char| c.is_alphanumeric() || (!text.has_holes && c == '/')).then_some(shown)
}

pub(super) fn shown(bytes: &[u8]) -> String {
    cut(&show(&Text::new(bytes.to_vec())).unwrap_or_default())
}

/// The start of a command or a path.
pub(super) fn head(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_HEAD_BYTES)]).into_owned()
}

fn cut(text: &str) -> String {
    let masked = mask(&text[..text.floor_char_boundary(MAX_HEAD_BYTES)]);
    match masked.char_indices().nth(MAX_DETAIL_CHARS) {
        Some((end, _)) => format!("{}… ({} bytes)", &masked[..end], text.len()),
        None => masked.into_owned(),
    }
}

/// How many nodes on either side of a site are its context.
const CONTEXT_NODES: NodeId = 40;

/// The names and strings near a node, within its function.
pub fn context(flow: &Flow, function: FunctionId, node: NodeId) -> Vec<u32> {
    let within = &flow.function(function).nodes;
    let near = node.saturating_sub(CONTEXT_NODES).max(within.start)..(node + CONTEXT_NODES).min(within.end);
    let word = |id: NodeId| match flow.node(id) {
        Node::Member { name: text, .. } | Node::Text { text, .. } => Some(flow.text(text)),
        _ => None,
    };
    // A minifier makes up short names, and private ones.
    let words = near.filter_map(word).filter(|word| word.len() > 2 && word[0] != b'#' && *word != b"default");
    let mut hashes: Vec<_> =
        words.map(|word| FixedState::default().hash_one(&word[..word.len().min(64)]) as u32).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}
