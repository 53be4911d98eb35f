//! What is known of a value without running any code: as much of it as is constant, and where it came from.

use std::{
    hash::Hash,
    ops::{Deref, DerefMut},
    rc::Rc,
};

use bytes::Bytes;
use shipdiff_syntax::flow::{FunctionId, Items, VariableId};

use super::{
    taint::{Hidden, Marks, Taint},
    text::{Hole, Text},
};
use crate::{
    addresses,
    apis::{names::Api, table::may_lead_to_effect},
    id::ModuleId,
};

/// Dropping a value recurses into all that it holds, and each line of `a = [a]` adds a level.
const MAX_NESTING: usize = 32;
/// Fewer decoded characters are a separator or a quote, and hide nothing.
const MIN_HIDDEN_BYTES: usize = 3;

/// The arguments of a call that is being followed, or the element of a loop. `None` is any call at all.
pub type FrameId = Option<u32>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Closure {
    pub module: ModuleId,
    pub function: FunctionId,
    pub frame: FrameId,
}

/// An object literal. Its properties are worked out when they are asked for.
#[derive(Clone, Copy)]
pub struct Object {
    pub module: ModuleId,
    pub node: u32,
    pub items: Items,
    pub frame: FrameId,
}

/// A variable through which a value has passed, and through which something is put into it.
pub struct Holder {
    pub module: ModuleId,
    pub variable: VariableId,
    pub frame: FrameId,
    next: Option<Rc<Self>>,
    /// How many there are from this one on.
    count: usize,
}

impl Holder {
    /// Dropping a chain recurses, and only its start is ever looked at. So one that grows long loses its end.
    pub fn before(mut next: Option<Rc<Self>>, module: ModuleId, variable: VariableId, frame: FrameId) -> Rc<Self> {
        if next.as_ref().is_some_and(|next| next.count > MAX_NESTING) {
            let start: Vec<_> =
                std::iter::successors(next.take(), |holder| holder.next.clone()).take(MAX_HOLDERS).collect();
            for holder in start.iter().rev() {
                next = Some(Self::before(next, holder.module, holder.variable, holder.frame));
            }
        }
        let count = next.as_ref().map_or(0, |next| next.count) + 1;
        Rc::new(Self { module, variable, frame, next, count })
    }
}

#[derive(Clone)]
pub enum Shape {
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

/// Values are handed on far more often than they are made or changed, so a copy shares its parts until it changes.
#[derive(Clone)]
pub struct Value(Rc<Parts>);

#[derive(Clone)]
pub struct Parts {
    pub shape: Shape,
    pub taint: Taint,
    pub holder: Option<Rc<Holder>>,
    /// How many lists deep it is.
    pub nesting: u8,
}

impl Deref for Value {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl DerefMut for Value {
    fn deref_mut(&mut self) -> &mut Parts {
        Rc::make_mut(&mut self.0)
    }
}

impl Default for Value {
    fn default() -> Self {
        Shape::Unknown(Hole::default()).into()
    }
}

impl From<Shape> for Value {
    fn from(shape: Shape) -> Self {
        Self::new(shape, Taint::default())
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
        Self::new(Shape::Text(text), taint)
    }
}

impl Value {
    #[inline]
    fn new(shape: Shape, taint: Taint) -> Self {
        Self(Rc::new(Parts { shape, taint, holder: None, nesting: 0 }))
    }

    #[inline]
    pub fn unknown(hole: Hole, taint: Taint) -> Self {
        Self::new(Shape::Unknown(hole), taint)
    }

    pub fn api(path: impl Into<String>, is_imported: bool) -> Self {
        Shape::Api(Rc::new(Api { path: path.into(), is_imported, file: None })).into()
    }

    pub fn list(items: Vec<Self>) -> Self {
        let mut taint = Taint::default();
        items.iter().for_each(|item| taint.add(&item.taint));
        let nesting = items.iter().map(|item| item.nesting).max().unwrap_or(0) + 1;
        if usize::from(nesting) > MAX_NESTING {
            return Self::unknown(Hole::default(), taint);
        }
        Self(Rc::new(Parts { shape: Shape::List(items.into()), taint, holder: None, nesting }))
    }

    /// The memory that it does not share with the source or with another value.
    pub fn own_bytes(&self) -> usize {
        let is_shared = Rc::strong_count(&self.0) > 1;
        match &self.shape {
            // A decoded text is shared with its own taint.
            Shape::Text(text) if text.decoded > 0 || (!is_shared && text.bytes.is_unique()) => text.bytes.len(),
            Shape::List(items) if !is_shared && Rc::strong_count(items) == 1 => size_of_val(&**items),
            _ => 0,
        }
    }

    /// Whether it is the path of the module itself, or of its folder, as `name` says.
    pub fn is_own(&self, name: &str) -> bool {
        match &self.shape {
            Shape::Api(api) => api.path == name,
            Shape::Text(text) => text.has_holes && text.bytes == Self::api(name, false).to_text().bytes,
            _ => false,
        }
    }

    pub fn tainted(mut self, taint: &Taint) -> Self {
        if !self.taint.holds(taint) {
            self.taint.add(taint);
        }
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
            Shape::Api(api) => Hole::of((abridged(api.path.as_bytes()), api.file.as_deref().map(abridged))),
            Shape::Text(text) => Hole::of(abridged(&text.bytes)),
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
            return Self::unknown(Hole::default(), self.tainted(&other.taint).taint.clone());
        }
        let (mut kept, lost) = if other.rank() > self.rank() { (other, self) } else { (self, other) };
        if kept.holder.is_none() && lost.holder.is_some() {
            kept.holder.clone_from(&lost.holder);
        }
        kept.tainted(&lost.taint)
    }

    fn rank(&self) -> (u8, usize, Option<&[u8]>) {
        match &self.shape {
            Shape::Api(api) => {
                let rank = if may_lead_to_effect(api) { 9 } else { 2 };
                (rank, usize::from(self.is_environment()), Some(api.path.as_bytes()))
            }
            Shape::Function(_) | Shape::Module(_) => (8, 0, None),
            Shape::Text(text) if text.decoded > 0 => (7, text.bytes.len(), Some(&text.bytes)),
            Shape::Text(text) if !text.bytes.is_empty() => (6, text.bytes.len(), Some(&text.bytes)),
            Shape::Codes(codes) => (5, codes.len(), None),
            Shape::List(items) if !items.is_empty() => (5, items.len(), None),
            Shape::Object(_) => (4, 0, None),
            Shape::Unknown(_) => (1, 0, None),
            // A count or a text that starts from nothing hardly ever stays so.
            Shape::Number(_) | Shape::Text(_) | Shape::List(_) => (0, 0, None),
        }
    }
}

/// Enough to tell one text of a file from another. Hashing a long one whole at each of its uses would be quadratic.
fn abridged(text: &[u8]) -> (usize, &[u8], &[u8]) {
    const END_BYTES: usize = 256;
    let (start, rest) = text.split_at(text.len().min(END_BYTES));
    (text.len(), start, &rest[rest.len().saturating_sub(END_BYTES)..])
}

/// How many variables that hold one object are looked at.
const MAX_HOLDERS: usize = 8;

pub fn holders(value: &Value) -> impl Iterator<Item = &Holder> {
    std::iter::successors(value.holder.as_deref(), |holder| holder.next.as_deref()).take(MAX_HOLDERS)
}

pub fn element_at(sequence: &Shape, index: usize) -> Option<Value> {
    match sequence {
        Shape::List(items) => items.get(index).cloned(),
        Shape::Codes(codes) => Some(Shape::Number((*codes.get(index)?).into()).into()),
        Shape::Text(text) if text.has_holes => None,
        Shape::Text(text) if text.is_buffer => Some(Shape::Number((*text.bytes.get(index)?).into()).into()),
        Shape::Text(text) => {
            text.bytes.get(index)?;
            Some(Text { decoded: text.decoded.min(1), ..Text::new(text.bytes.slice(index..=index)) }.into())
        }
        _ => None,
    }
}
