//! A module's top-level functions and classes, and what the names in them mean.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Definitions {
    /// Unset if code can get at the module's names without spelling them. Nothing else is of use then.
    pub is_complete: bool,
    /// Every top-level statement, in order.
    pub statements: Vec<TopLevel>,
    pub bindings: BTreeMap<String, Binding>,
    /// The names that it uses and does not bind.
    pub globals: BTreeSet<String>,
    /// In JavaScript, the names that it exports as they are.
    pub exports: BTreeSet<String>,
    /// Those of them that it passes on from another module, whatever it binds to that name itself.
    pub forwards: BTreeSet<String>,
    /// What changes the meaning of the same text: strict mode, or imports from `__future__`.
    pub modes: BTreeSet<String>,
}

impl Definitions {
    /// Whether importing `name` from this script gives its own variable of that name.
    pub fn exports_own(&self, name: &str) -> bool {
        self.exports.contains(name) && !self.forwards.contains(name)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TopLevel {
    /// Without the `export` before a declaration.
    pub bytes: Range<usize>,
    /// Set for a function or class that has its lines to itself, is bound once, and runs nothing when it is made.
    pub definition: Option<Definition>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Definition {
    pub name: String,
    /// At least the names that it takes from outside itself.
    pub outside: BTreeSet<String>,
    /// Whether it could stand in another module: it does not ask where it is, and nothing uses it before it is made.
    pub is_portable: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum Binding {
    /// Its one binding. An empty `name` stands for the module itself.
    Import {
        module: String,
        name: String,
    },
    Other,
}
