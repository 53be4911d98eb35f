//! Where a value came from.

use std::{hash::Hash, rc::Rc};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use shipdiff_syntax::flow::TextId;

use crate::id::ModuleId;
const MAX_DISTANCE: u8 = 5;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Marks(u16);

bitflags::bitflags! {
    impl Marks: u16 {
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
        /// It is made of nothing but flags that leave a file unchanged.
        const READ_FLAG = 1 << 8;
        /// It is made from a flag that opens a file for changing it.
        const WRITE_FLAG = 1 << 9;

        const PAYLOAD = Self::DECODED.bits() | Self::DOWNLOADED.bits();
        const FADING = Self::PAYLOAD.bits() | Self::SECRET.bits() | Self::VARIABLE.bits();
        const SECRET = Self::SECRET_FILE.bits() | Self::ENVIRONMENT.bits();
    }
}

#[derive(Clone, Default)]
pub struct Taint {
    pub marks: Marks,
    /// The most telling of the readable texts that it was decoded from constants.
    pub hidden: Option<Rc<Hidden>>,
    /// The name of the file of secrets.
    pub secret: Option<Rc<Bytes>>,
    /// The longest of the literals that make it [`Marks::STORED`].
    pub literal: Option<Literal>,
    /// How many steps that are not understood lie between it and its payload or secret.
    pub distance: u8,
}

#[derive(Clone, Copy)]
pub struct Literal {
    pub module: ModuleId,
    pub text: TextId,
    pub length: u32,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Hidden {
    pub is_address: bool,
    pub length: usize,
    pub text: Bytes,
}

impl Taint {
    pub fn of(marks: Marks) -> Self {
        Self { marks, ..Self::default() }
    }

    pub fn of_literal(module: ModuleId, text: TextId, length: usize) -> Self {
        Self { literal: Some(Literal { module, text, length: length as u32 }), ..Self::of(Marks::STORED) }
    }

    /// Whether it is quickly seen that adding `other` would change nothing.
    pub fn holds(&self, other: &Self) -> bool {
        let has_texts = other.hidden.is_some() || other.secret.is_some() || other.literal.is_some();
        !has_texts && self.marks.contains(other.marks) && self.distance == self.distance_with(other)
    }

    fn distance_with(&self, other: &Self) -> u8 {
        match (self.marks.intersects(Marks::FADING), other.marks.intersects(Marks::FADING)) {
            (true, true) => self.distance.min(other.distance),
            (true, false) => self.distance,
            (false, _) => other.distance,
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.distance = self.distance_with(other);
        self.marks |= other.marks;
        if other.hidden > self.hidden {
            self.hidden.clone_from(&other.hidden);
        }
        if other.literal.map(|literal| literal.length) > self.literal.map(|literal| literal.length) {
            self.literal = other.literal;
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
        let literal = if marks.contains(Marks::STORED) { self.literal } else { None };
        Self { distance: self.distance, literal, ..Self::of(self.marks & marks) }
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
