//! What a name stands for, once every alias has been followed.

use shipdiff_syntax::outline::Kind;

use super::source::{Def, DefKey};

const MAX_SHOWN_OVERLOADS: usize = 12;

#[derive(Clone, Default)]
pub struct Symbol<'a> {
    /// Several for overloads and for declarations that merge.
    pub defs: Vec<Def<'a>>,
    pub outside: Option<Outside>,
    /// For a Python package, its dotted name.
    pub package: Option<String>,
}

/// Why a name's definition is not in sight.
#[derive(Clone, PartialEq)]
pub enum Outside {
    /// It belongs to another package, or to the language. This is its dotted name there.
    Foreign(String),
    /// The file that it is imported from is not in the package, or lacks it.
    Missing(String),
    /// Its file could not be read, or a limit was reached.
    Unread,
}

impl<'a> Symbol<'a> {
    pub fn outside(why: Outside) -> Self {
        Self { outside: Some(why), ..Self::default() }
    }

    pub fn absorb(&mut self, other: Self) {
        self.defs.extend(other.defs);
        self.outside = self.outside.take().or(other.outside);
        self.package = self.package.take().or(other.package);
    }

    /// The definition that says most of what it is.
    pub fn main(&self) -> Option<&Def<'a>> {
        self.defs.iter().min_by_key(|def| def.kind)
    }

    pub fn key(&self) -> Option<DefKey<'a>> {
        self.main().map(Def::key)
    }

    pub fn kind(&self) -> Kind {
        self.main().map_or(Kind::Alias, |def| def.kind)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.defs.iter().any(|def| def.kind == kind)
    }

    pub fn is_only_a_type(&self) -> bool {
        self.outside.is_none() && self.defs.iter().all(|def| matches!(def.kind, Kind::Interface | Kind::Type))
    }

    /// A function is deprecated only if each of its overloads is.
    pub fn deprecation(&self) -> Option<&str> {
        let mut functions = self.defs.iter().filter(|def| def.kind == Kind::Function);
        let has_live_overload = functions.any(|def| def.deprecated.is_none());
        let mut marked = self.defs.iter().filter(|def| def.kind != Kind::Function || !has_live_overload);
        marked.find_map(|def| def.deprecated.as_deref())
    }

    /// A line for each overload.
    pub fn signature(&self) -> Option<String> {
        let main = self.main().filter(|main| main.kind != Kind::Module)?;
        let alike = self
            .defs
            .iter()
            .filter(|def| def.key() == main.key() || (def.kind, main.kind) == (Kind::Function, Kind::Function));
        Some(alike.take(MAX_SHOWN_OVERLOADS).map(|def| def.shown(def.head)).collect::<Vec<_>>().join("\n"))
    }
}
