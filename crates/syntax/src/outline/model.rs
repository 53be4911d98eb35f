//! The parts of an outline, in terms that JavaScript, TypeScript and Python share.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::flow::Span;

pub type DefinitionId = usize;
pub type ScopeId = usize;

/// The definition that is the module itself, and the scope of its top level.
pub const ROOT: usize = 0;

/// The commonest reason why a definition may have more members than are in sight.
pub const COMPUTED: &str = "some of its names are made at run time";

pub struct Outline {
    pub definitions: Vec<Definition>,
    pub scopes: Vec<Scope>,
    /// Each `declare module "name"`.
    pub ambient: Vec<(String, DefinitionId)>,
    /// The files that it brings along, by `/// <reference path>` or an import without names.
    pub includes: Vec<String>,
    /// Whether a type was too deep to be read to its end.
    pub is_cut: bool,
    /// Whether `__all__` says which names are public.
    pub has_listed_names: bool,
    /// Whether it has an `import` or an `export` at its top level.
    pub is_module: bool,
    pub is_typescript: bool,
}

#[derive(Default)]
pub struct Scope {
    pub parent: Option<ScopeId>,
    /// TypeScript lets one name be a value, a type and a namespace, and a function have overloads.
    pub names: HashMap<String, Vec<DefinitionId>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Class,
    Function,
    Enum,
    /// An object literal, whose members are all in sight.
    Object,
    /// A literal, or a property that a getter gives.
    Constant,
    /// A value of which at most the type is known.
    #[default]
    Variable,
    Module,
    Namespace,
    Interface,
    Type,
    /// Another name for what it refers to.
    Alias,
}

#[derive(Default)]
pub struct Definition {
    pub kind: Kind,
    /// All of it, with its documentation.
    pub span: Span,
    /// Its signature, without a body.
    pub head: Span,
    /// One for each overload.
    pub calls: Vec<Callable>,
    pub r#type: Option<Type>,
    /// What an alias stands for, or what a module exports as a whole.
    pub refers_to: Option<Reference>,
    pub members: BTreeMap<String, Member>,
    /// Those whose members it has too: base classes, spread objects, and modules that are re-exported whole.
    pub bases: Vec<Reference>,
    /// The text of its mark as deprecated, which may be empty.
    pub deprecated: Option<String>,
    /// The texts of the deprecation warnings that its code can give.
    pub warnings: Vec<String>,
    /// Why it may have members that are not in sight.
    pub open_because: Option<&'static str>,
    /// Whether it is an `__init__` that is made from the fields of its class, and takes those of the bases too.
    pub is_record: bool,
    /// Whether it is an alias that only a type checker sees.
    pub is_for_types: bool,
    /// The decorators that may give it another signature.
    pub decorators: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Member {
    pub definitions: Vec<DefinitionId>,
    /// Whether it is meant for users. One that is not can be reached all the same.
    pub is_public: bool,
    /// Whether it is had from an instance, and not from the class.
    pub is_of_instance: bool,
    pub is_optional: bool,
}

#[derive(Clone)]
pub struct Reference {
    pub root: Root,
    pub members: Vec<String>,
}

#[derive(Clone)]
pub enum Root {
    Name(ScopeId, String),
    /// By its specifier.
    Module(String),
    Definition(DefinitionId),
}

#[derive(Clone, Default)]
pub struct Callable {
    /// Without Python's `self`.
    pub parameters: Vec<Parameter>,
    pub returns: Option<Type>,
    pub is_async: bool,
    /// Whether it says which arguments it needs. Plain JavaScript takes any.
    pub is_strict: bool,
}

#[derive(Clone)]
pub struct Parameter {
    /// Empty for a pattern.
    pub name: String,
    pub passing: Passing,
    pub is_optional: bool,
    pub default: Option<Span>,
    pub r#type: Option<Type>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Position,
    Either,
    Keyword,
    /// `...rest` or `*args`.
    Rest,
    /// `**kwargs`.
    KeywordRest,
}

#[derive(Clone)]
pub struct Type {
    pub span: Span,
    /// A hash of each member of its union, in order. Two spellings of one type have the same.
    pub options: Vec<u64>,
    /// What it names, apart from `null`, `None` and type arguments.
    pub names: Option<Reference>,
    /// Whether `names` is what awaiting it gives.
    pub is_promised: bool,
}

impl Outline {
    pub(super) fn new(source: &str) -> Self {
        let root = Definition {
            span: Span { start: 0, end: source.len() as u32 },
            ..Definition::new(Kind::Module, Span::default())
        };
        Self {
            definitions: vec![root],
            scopes: vec![Scope::default()],
            ambient: Vec::new(),
            includes: Vec::new(),
            is_cut: false,
            has_listed_names: false,
            is_module: false,
            is_typescript: false,
        }
    }

    pub(super) fn add(&mut self, definition: Definition) -> DefinitionId {
        self.definitions.push(definition);
        self.definitions.len() - 1
    }

    pub(super) fn add_alias(&mut self, target: Reference, span: Span) -> DefinitionId {
        self.add(Definition { refers_to: Some(target), ..Definition::new(Kind::Alias, span) })
    }

    pub(super) fn add_scope(&mut self, parent: ScopeId) -> ScopeId {
        self.scopes.push(Scope { parent: Some(parent), names: HashMap::default() });
        self.scopes.len() - 1
    }

    /// What `name` means in `scope`.
    pub fn look_up(&self, scope: ScopeId, name: &str) -> Option<&[DefinitionId]> {
        let mut scopes = std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent);
        scopes.find_map(|scope| self.scopes[scope].names.get(name)).map(Vec::as_slice)
    }
}

impl Definition {
    pub(super) fn new(kind: Kind, span: Span) -> Self {
        Self { kind, span, head: span, ..Self::default() }
    }
}

impl Member {
    pub(super) fn public(definition: DefinitionId) -> Self {
        Self { definitions: vec![definition], is_public: true, ..Self::default() }
    }
}

impl Reference {
    pub fn to(root: Root) -> Self {
        Self { root, members: Vec::new() }
    }

    pub fn member(mut self, name: &str) -> Self {
        self.members.push(name.to_owned());
        self
    }
}
