//! What is known of a value without running any code: as much of it as is constant, and where it came from.

use std::{
    hash::{BuildHasher, Hash},
    rc::Rc,
};

use bytes::Bytes;
use foldhash::fast::FixedState;

use super::{addresses, package::ModuleId};
use crate::flow::{FunctionId, Items, VariableId};

/// Fewer decoded characters are a separator or a quote, and hide nothing.
const MIN_HIDDEN_BYTES: usize = 3;
const MAX_DISTANCE: u8 = 5;
/// An unknown part of a text is one character from these planes, which Unicode leaves to private use.
const FIRST_HOLE: u32 = 0xf_0000;
const HOLES: u32 = 0x2_0000;

/// The arguments of a call that is being followed, or the element of a loop. `None` is any call at all.
pub(super) type FrameId = Option<u32>;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
    pub(crate) struct Marks: u16 {
        /// It is made from a literal that could be an encoding, or from a data file of the package.
        const STORED = 1;
        const DECODED = 1 << 1;
        const DOWNLOADED = 1 << 2;
        /// It depends on what a caller gives.
        const PARAMETER = 1 << 3;
        /// It is made from the name of a file of secrets.
        const SECRET_PATH = 1 << 4;
        /// It is made from what such a file holds.
        const SECRET_FILE = 1 << 5;
        /// It is made from the whole environment.
        const ENVIRONMENT = 1 << 6;
        /// It is made from the variable that a loop over the environment has come to.
        const VARIABLE = 1 << 7;

        const PAYLOAD = Self::DECODED.bits() | Self::DOWNLOADED.bits();
        const FADING = Self::PAYLOAD.bits() | Self::SECRET.bits() | Self::VARIABLE.bits();
        const SECRET = Self::SECRET_FILE.bits() | Self::ENVIRONMENT.bits();
    }
}

#[derive(Clone, Default)]
pub(super) struct Taint {
    pub marks: Marks,
    /// The most telling of the readable texts that it was decoded from constants.
    pub hidden: Option<Rc<Hidden>>,
    /// The name of the file of secrets.
    pub secret: Option<Bytes>,
    /// How many steps that are not understood lie between it and its payload or secret.
    pub distance: u8,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Hidden {
    pub is_address: bool,
    length: usize,
    pub text: Bytes,
}

impl Taint {
    pub fn of(marks: Marks) -> Self {
        Self { marks, ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        self.distance = match (self.marks.intersects(Marks::FADING), other.marks.intersects(Marks::FADING)) {
            (true, true) => self.distance.min(other.distance),
            (true, false) => self.distance,
            (false, _) => other.distance,
        };
        self.marks |= other.marks;
        if other.hidden > self.hidden {
            self.hidden.clone_from(&other.hidden);
        }
        if other.secret > self.secret {
            self.secret.clone_from(&other.secret);
        }
    }

    /// After steps that are not understood. In a large program everything depends on everything, so origins have to fade.
    pub fn further(mut self, steps: u8) -> Self {
        self.distance = self.distance.saturating_add(steps);
        if self.distance > MAX_DISTANCE { Self { hidden: None, ..self.without(Marks::FADING) } } else { self }
    }

    /// For one of a sequence.
    pub fn of_one(mut self) -> Self {
        let is_whole = self.marks.contains(Marks::ENVIRONMENT);
        self.marks.set(Marks::VARIABLE, is_whole || self.marks.contains(Marks::VARIABLE));
        self.without(Marks::ENVIRONMENT)
    }

    /// For what a loop collects.
    pub fn of_all(mut self) -> Self {
        self.marks.set(Marks::ENVIRONMENT, self.marks.intersects(Marks::ENVIRONMENT | Marks::VARIABLE));
        self.without(Marks::VARIABLE)
    }

    /// Only these of its marks, and none of its texts.
    pub fn only(&self, marks: Marks) -> Self {
        Self { distance: self.distance, ..Self::of(self.marks & marks) }
    }

    pub fn without(mut self, marks: Marks) -> Self {
        self.marks -= marks;
        self
    }

    /// Whether a rule would care where it goes.
    pub fn matters(&self) -> bool {
        self.hidden.is_some() || self.marks.intersects(Marks::PAYLOAD | Marks::SECRET | Marks::SECRET_PATH)
    }
}

/// Stands for one unknown value, so that two texts that hold it can be seen to be the same path.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Hole(u32);

impl Hole {
    pub fn of(origin: impl Hash) -> Self {
        Self(FixedState::default().hash_one(origin) as u32 % HOLES)
    }

    pub fn is(character: char) -> bool {
        u32::from(character) >= FIRST_HOLE
    }
}

#[derive(Clone, Default)]
pub(super) struct Text {
    pub bytes: Bytes,
    pub has_holes: bool,
    /// Whether going through it gives numbers, and not characters.
    pub is_buffer: bool,
    /// How many of its bytes were decoded.
    pub decoded: usize,
}

impl Text {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self { bytes: bytes.into(), ..Self::default() }
    }

    pub fn decoded(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { decoded: bytes.len(), bytes, ..Self::default() }
    }

    pub fn hole(hole: Hole) -> Self {
        Self { has_holes: true, ..Self::new(char::from_u32(FIRST_HOLE + hole.0).unwrap_or_default().to_string()) }
    }

    /// Other bytes that are made from these, and are as hidden as they were.
    pub fn changed_to(&self, bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { decoded: self.decoded.min(bytes.len()), bytes, ..*self }
    }

    pub fn join<'a>(parts: impl IntoIterator<Item = &'a Self>, separator: &[u8]) -> Self {
        let (mut bytes, mut joined) = (Vec::new(), Self::default());
        for (index, part) in parts.into_iter().enumerate() {
            bytes.extend_from_slice(if index == 0 { b"" } else { separator });
            bytes.extend_from_slice(&part.bytes);
            joined.has_holes |= part.has_holes;
            joined.is_buffer |= part.is_buffer;
            joined.decoded += part.decoded;
        }
        Self { bytes: bytes.into(), ..joined }
    }

    /// The text, if people could read it. A stray control character does not make it data.
    pub fn readable(&self) -> Option<&str> {
        let controls = self.bytes.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
        str::from_utf8(&self.bytes).ok().filter(|_| controls * 4 < self.bytes.len().max(1))
    }
}

/// Something that the language or another package provides.
#[derive(Clone, PartialEq)]
pub(super) struct Api {
    /// Such as `fetch`, `child_process.exec` or `https.request().write`.
    pub path: String,
    /// Whether it comes from an import, and is no global.
    pub is_imported: bool,
    /// For an open file, its name.
    pub file: Option<Bytes>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Closure {
    pub module: ModuleId,
    pub function: FunctionId,
    pub frame: FrameId,
}

/// An object literal. Its properties are worked out when they are asked for.
#[derive(Clone, Copy)]
pub(super) struct Object {
    pub module: ModuleId,
    pub node: u32,
    pub items: Items,
    pub frame: FrameId,
}

/// A variable through which a value has passed, and through which something is put into it.
pub(super) struct Holder {
    pub module: ModuleId,
    pub variable: VariableId,
    pub frame: FrameId,
    pub next: Option<Rc<Self>>,
}

#[derive(Clone)]
pub(super) enum Shape {
    Unknown(Hole),
    Number(i64),
    Text(Text),
    /// A list of small numbers.
    Codes(Bytes),
    List(Rc<[Value]>),
    Object(Object),
    Api(Rc<Api>),
    Function(Closure),
    /// Another file of the package.
    Module(ModuleId),
}

#[derive(Clone)]
pub(super) struct Value {
    pub shape: Shape,
    pub taint: Taint,
    pub holder: Option<Rc<Holder>>,
}

impl Default for Value {
    fn default() -> Self {
        Shape::Unknown(Hole::default()).into()
    }
}

impl From<Shape> for Value {
    fn from(shape: Shape) -> Self {
        Self { shape, taint: Taint::default(), holder: None }
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        let mut taint = Taint::default();
        if text.decoded >= MIN_HIDDEN_BYTES {
            taint.marks = Marks::DECODED;
            taint.hidden = text.readable().map(|readable| {
                let is_address = addresses::names_a_host(readable);
                Rc::new(Hidden { is_address, length: readable.len(), text: text.bytes.clone() })
            });
        }
        Self { shape: Shape::Text(text), taint, holder: None }
    }
}

impl Value {
    pub fn unknown(hole: Hole, taint: Taint) -> Self {
        Self { shape: Shape::Unknown(hole), taint, holder: None }
    }

    pub fn api(path: impl Into<String>, is_imported: bool) -> Self {
        Shape::Api(Rc::new(Api { path: path.into(), is_imported, file: None })).into()
    }

    pub fn list(items: Vec<Self>) -> Self {
        let mut taint = Taint::default();
        items.iter().for_each(|item| taint.add(&item.taint));
        Self { shape: Shape::List(items.into()), taint, holder: None }
    }

    pub fn tainted(mut self, taint: &Taint) -> Self {
        self.taint.add(taint);
        self
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Shape::Text(text) = &self.shape { Some(text) } else { None }
    }

    /// The text, if all of it is known.
    pub fn constant(&self) -> Option<&Text> {
        self.as_text().filter(|text| !text.has_holes)
    }

    pub fn constant_str(&self) -> Option<&str> {
        str::from_utf8(&self.constant()?.bytes).ok()
    }

    pub fn as_number(&self) -> Option<i64> {
        if let Shape::Number(number) = self.shape { Some(number) } else { None }
    }

    pub fn as_api(&self) -> Option<&Api> {
        if let Shape::Api(api) = &self.shape { Some(api) } else { None }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.shape, Shape::Unknown(_)) && self.holder.is_none()
    }

    pub fn is_environment(&self) -> bool {
        self.as_api().is_some_and(|api| matches!(&*api.path, "process.env" | "os.environ" | "os.environb" | "Bun.env"))
    }

    pub fn hole(&self) -> Hole {
        match &self.shape {
            Shape::Unknown(hole) => *hole,
            Shape::Api(api) => Hole::of((&api.path, &api.file)),
            Shape::Text(text) => Hole::of(&text.bytes),
            Shape::Object(object) => Hole::of((object.module, object.node)),
            _ => Hole::default(),
        }
    }

    /// What it becomes within a text.
    pub fn to_text(&self) -> Text {
        match &self.shape {
            Shape::Text(text) => text.clone(),
            Shape::Number(number) => Text::new(number.to_string()),
            _ => Text::hole(self.hole()),
        }
    }

    /// One value for two that are possible. It has the shape that tells more, whichever is written first.
    pub fn or(self, other: Self) -> Self {
        if self.as_number().zip(other.as_number()).is_some_and(|(a, b)| a != b) {
            return Self::unknown(Hole::default(), self.tainted(&other.taint).taint);
        }
        let (mut kept, lost) = if other.rank() > self.rank() { (other, self) } else { (self, other) };
        kept.taint.add(&lost.taint);
        kept.holder = kept.holder.or(lost.holder);
        kept
    }

    fn rank(&self) -> (u8, usize, &[u8]) {
        match &self.shape {
            Shape::Api(api) => {
                let rank = if super::apis::may_lead_to_effect(api) { 9 } else { 2 };
                (rank, usize::from(self.is_environment()), api.path.as_bytes())
            }
            Shape::Function(_) | Shape::Module(_) => (8, 0, b""),
            Shape::Text(text) if text.decoded > 0 => (7, text.bytes.len(), &text.bytes),
            Shape::Text(text) if !text.bytes.is_empty() => (6, text.bytes.len(), &text.bytes),
            Shape::Codes(codes) => (5, codes.len(), b""),
            Shape::List(items) if !items.is_empty() => (5, items.len(), b""),
            Shape::Object(_) => (4, 0, b""),
            Shape::Unknown(_) => (1, 0, b""),
            // A count or a text that starts from nothing hardly ever stays so.
            Shape::Number(_) | Shape::Text(_) | Shape::List(_) => (0, 0, b""),
        }
    }
}
