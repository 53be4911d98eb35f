//! One file's flow, and the look-ups in it.

use std::{ops::Range, sync::OnceLock};

use foldhash::HashMap;

use super::{
    index::{Index, Lists},
    nodes::{
        Call, CallId, Definition, Field, Function, FunctionId, Item, Items, Key, Node, NodeId, Spot, Store, TOP,
        TextId, VariableId,
    },
    written::Written,
};

/// An object with more items is sorted by name.
const MAX_SEARCHED_ITEMS: usize = 16;

/// By where their items start.
type Properties = HashMap<u32, LargeObject>;

pub(super) struct LargeObject {
    pub(super) named: Vec<Item>,
    spreads: Vec<Item>,
}

#[derive(Default)]
pub struct Flow {
    pub nodes: Vec<Node>,
    pub(super) items: Vec<Item>,
    pub(super) text: bytes::Bytes,
    pub(super) text_ends: Vec<u32>,
    pub calls: Vec<Call>,
    /// In the order of their starts.
    pub functions: Vec<Function>,
    /// By variable, and then in order.
    pub(super) definitions: Vec<Definition>,
    /// By variable, then those without a name, and then by name.
    pub(super) fields: Vec<Field>,
    /// The calls of each variable, in order.
    pub(super) uses: Vec<(VariableId, CallId)>,
    /// The name of each variable that means a global until it is assigned to, in order.
    pub(super) globals: Vec<(VariableId, TextId)>,
    /// Those that may replace a function, or give an element an address.
    pub stores: Vec<Store>,
    /// The members that could be variables of the environment.
    pub lookups: Vec<Spot>,
    pub endless_loops: Vec<Spot>,
    /// Whether it can get at its own source without naming its file.
    pub sees_own_text: bool,
    pub(super) written: Option<Written>,
    /// It is made when it is first needed, which must be after the flow is finished.
    pub(super) index: OnceLock<Index>,
    pub(super) properties: OnceLock<Properties>,
}

impl Flow {
    #[inline]
    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id as usize]
    }

    #[inline]
    pub fn call(&self, id: CallId) -> Call {
        self.calls[id as usize]
    }

    #[inline]
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id as usize]
    }

    #[inline]
    pub fn items(&self, items: Items) -> &[Item] {
        &self.items[items.start as usize..items.end as usize]
    }

    #[inline]
    pub fn text(&self, id: TextId) -> &[u8] {
        &self.text[self.text_range(id)]
    }

    pub fn shared_text(&self, id: TextId) -> bytes::Bytes {
        self.text.slice(self.text_range(id))
    }

    pub(super) fn text_range(&self, id: TextId) -> Range<usize> {
        let start = id.checked_sub(1).map_or(0, |previous| self.text_ends[previous as usize]);
        start as usize..self.text_ends[id as usize] as usize
    }

    #[inline]
    pub fn name(&self, id: TextId) -> &str {
        str::from_utf8(self.text(id)).unwrap_or_default()
    }

    #[inline]
    pub fn definitions(&self, variable: VariableId) -> &[Definition] {
        &self.definitions[self.index().run(variable, |starts| starts.definitions)]
    }

    #[inline]
    pub fn fields(&self, variable: VariableId) -> &[Field] {
        &self.fields[self.index().run(variable, |starts| starts.fields)]
    }

    /// The fields with this name, or with none.
    pub fn fields_named(&self, variable: VariableId, name: Option<&[u8]>) -> &[Field] {
        let fields = self.fields(variable);
        if name.is_none() && fields.first().is_none_or(|first| matches!(first.item.key, Key::Name(_))) {
            return &[];
        }
        run_of(fields, name, |field| self.key_name(field.item.key))
    }

    /// The last of an object's items that has this name.
    pub fn property(&self, object: Items, name: &[u8]) -> Option<Item> {
        match self.large_object(object) {
            Some(large) => {
                let named = run_of(&large.named, Some(name), |item| self.key_name(item.key));
                named.last().copied()
            }
            None => self.items(object).iter().rfind(|item| self.key_name(item.key) == Some(name)).copied(),
        }
    }

    /// The items of an object that take over all that another holds.
    pub fn spreads(&self, object: Items) -> impl DoubleEndedIterator<Item = &Item> {
        let candidates = self.large_object(object).map_or(self.items(object), |large| &large.spreads);
        candidates.iter().filter(|item| item.key == Key::Spread)
    }

    /// A table of messages has thousands of names, and each is looked up.
    fn large_object(&self, object: Items) -> Option<&LargeObject> {
        let is_large = |object: Items| self.items(object).len() > MAX_SEARCHED_ITEMS;
        if !is_large(object) {
            return None;
        }
        let sort_all = || {
            let mut properties = Properties::default();
            for node in &self.nodes {
                if let Node::Object(object) = *node
                    && is_large(object)
                {
                    let items = self.items(object).iter().copied();
                    let (spreads, mut named): (Vec<_>, Vec<_>) = items.partition(|item| item.key == Key::Spread);
                    named.sort_by_key(|item| self.key_name(item.key));
                    properties.insert(object.start, LargeObject { named, spreads });
                }
            }
            properties
        };
        self.properties.get_or_init(sort_all).get(&object.start)
    }

    #[inline]
    pub fn key_name(&self, key: Key) -> Option<&[u8]> {
        match key {
            Key::Name(name) => Some(self.text(name)),
            Key::None | Key::Spread => None,
        }
    }

    /// The nodes whose values are given to a call, a list, an object, a variable or a caller.
    pub fn passed_nodes(&self) -> impl Iterator<Item = NodeId> {
        let items = self.items.iter().chain(self.fields.iter().map(|field| &field.item)).map(|item| item.value);
        items.chain(self.definitions.iter().map(|definition| definition.value))
    }

    pub fn calls_of(&self, variable: VariableId) -> impl Iterator<Item = CallId> {
        self.uses[self.index().run(variable, |starts| starts.uses)].iter().map(|(_, call)| *call)
    }

    #[inline]
    pub fn global_name(&self, variable: VariableId) -> Option<&str> {
        self.globals[self.index().run(variable, |starts| starts.globals)].first().map(|(_, name)| self.name(*name))
    }

    /// Every offset in the source.
    pub fn offsets_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        let spots = self.lookups.iter_mut().chain(&mut self.endless_loops).map(|spot| &mut spot.span);
        let spans =
            self.calls.iter_mut().map(|call| &mut call.span).chain(self.stores.iter_mut().map(|store| &mut store.span));
        let literals =
            self.nodes.iter_mut().filter_map(|node| if let Node::Text { at, .. } = node { Some(at) } else { None });
        spans.chain(spots).flat_map(|span| [&mut span.start, &mut span.end]).chain(literals)
    }

    /// The innermost function that holds the node.
    pub fn function_of(&self, node: NodeId) -> FunctionId {
        self.index().owners.get(node as usize).copied().unwrap_or(TOP)
    }

    pub(super) fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let lists = Lists {
                definitions: &self.definitions,
                fields: &self.fields,
                uses: &self.uses,
                globals: &self.globals,
            };
            Index::new(&lists, &self.functions, self.nodes.len())
        })
    }
}

/// The neighbours in a sorted list that have this key.
pub(super) fn run_of<T, K: Ord>(sorted: &[T], key: K, key_of: impl Fn(&T) -> K) -> &[T] {
    let rest = &sorted[sorted.partition_point(|entry| key_of(entry) < key)..];
    if rest.first().is_none_or(|first| key_of(first) != key) {
        return &[];
    }
    &rest[..rest.partition_point(|entry| key_of(entry) == key)]
}
