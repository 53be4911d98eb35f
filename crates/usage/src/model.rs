//! A project's uses of packages.

use serde::{Deserialize, Serialize};
use shipdiff_analysis::Way;

pub type RouteId = usize;

#[derive(Default, Serialize, Deserialize)]
pub struct Usage {
    /// Each comes after its parent.
    pub routes: Vec<Route>,
    pub places: Vec<Place>,
    pub unread: Vec<Unread>,
    /// The files that import something whose name is computed, by their places in the snapshot.
    pub computed_imports: Vec<usize>,
}

/// A way from an import to something in a package.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    /// `None` for an import.
    pub parent: Option<RouteId>,
    pub step: Step,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    Import(Import),
    Member(String),
    Call(Arguments),
    /// A value that is declared to be of this type. Its one argument, if any, is what it is given.
    Instance(Arguments),
    /// It is given to other code, or a member of it is picked by a computed name.
    HandedOn,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Import {
    /// With the package's own name in place of an alias.
    pub specifier: String,
    pub way: Way,
    /// What the nearest `package.json` that names the package asks for.
    pub range: Option<String>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Arguments {
    pub list: Vec<Argument>,
    /// Whether it may have more, as with `...rest` or `**options`.
    pub has_spread: bool,
    pub is_new: bool,
    pub is_result_used: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Argument {
    pub keyword: Option<String>,
    pub literal: Option<Literal>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Literal {
    Text,
    Number,
    Boolean,
    Function,
    Object {
        keys: Vec<String>,
        has_spread: bool,
        /// Whether it is written in the call, where TypeScript refuses a key that it does not know.
        is_in_place: bool,
    },
}

/// A line that takes a route.
#[derive(Serialize, Deserialize)]
pub struct Place {
    pub route: RouteId,
    /// Its place in the snapshot.
    pub file: usize,
    pub line: usize,
    /// The arguments, and their keys, that stand on other lines.
    pub parts: Vec<(usize, Option<String>, usize)>,
    /// Whether it only reads a name that another line has imported.
    pub is_mention: bool,
    /// Whether the code allows for the name to be missing, or may have another in its place.
    pub is_unsure: bool,
    /// Whether it is TypeScript.
    pub is_typed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Unread {
    pub file: usize,
    pub cause: String,
}

impl Usage {
    /// The import that a route starts from.
    pub fn import_of(&self, route: RouteId) -> &Import {
        match &self.routes[route] {
            Route { step: Step::Import(import), .. } => import,
            Route { parent, .. } => self.import_of(parent.expect("only an import has no parent")),
        }
    }
}

impl Place {
    pub fn line_of(&self, argument: Option<usize>, key: Option<&str>) -> usize {
        let find = |key| self.parts.iter().find(|part| Some(part.0) == argument && part.1.as_deref() == key);
        find(key).or_else(|| find(None)).map_or(self.line, |part| part.2)
    }
}
