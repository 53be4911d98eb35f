//! What a call gives, as far as a signature can be held against it.

use shipdiff_syntax::flow::{Call, Flow, Item, Items, Key, Node, NodeId, Spelling};

use crate::{
    model::{Argument, Arguments, Literal},
    tracer::{Tracer, Value},
};

const MAX_ARGUMENTS: usize = 100;
const MAX_KEYS: usize = 100;

impl Tracer<'_> {
    pub fn arguments_of(&mut self, file: usize, call: Call) -> Arguments {
        let flow = &self.source(file).flow;
        let is_result_used = self.used.entry(file).or_insert_with(|| used_nodes(flow))[call.node as usize];
        Arguments { is_new: call.is_new, is_result_used, ..self.arguments(file, flow.items(call.arguments)) }
    }

    pub fn arguments(&mut self, file: usize, items: &[Item]) -> Arguments {
        let flow = &self.source(file).flow;
        let argument = |item: Item| {
            let keyword = flow.key_name(item.key).map(|name| String::from_utf8_lossy(name).into_owned());
            Argument { keyword, literal: self.literal(file, item.value) }
        };
        let list: Vec<_> = certain(flow, items).map(argument).collect();
        Arguments { has_spread: list.len() < items.len(), list, ..Arguments::default() }
    }

    /// The offset of each argument, and of each of its keys.
    pub fn parts(&mut self, file: usize, items: &[Item]) -> Vec<(usize, Option<String>, u32)> {
        let (flow, mut parts) = (&self.source(file).flow, Vec::new());
        for (index, item) in certain(flow, items).enumerate() {
            parts.extend(flow.offset_of(item.value).map(|offset| (index, None, offset)));
            for property in
                self.object(file, item.value).map_or(&[][..], |object| flow.items(object)).iter().take(MAX_KEYS)
            {
                if let (Key::Name(key), Some(offset)) = (property.key, flow.offset_of(property.value)) {
                    parts.push((index, Some(flow.name(key).to_owned()), offset));
                }
            }
        }
        parts
    }

    /// The one object of this file that the node holds.
    fn object(&mut self, file: usize, node: NodeId) -> Option<Items> {
        match self.values(file, node)[..] {
            [Value::Literal(at, node)]
                if at == file
                    && let Node::Object(items) = self.source(file).flow.node(node) =>
            {
                Some(items)
            }
            _ => None,
        }
    }

    fn literal(&mut self, file: usize, node: NodeId) -> Option<Literal> {
        let source = self.source(file);
        let flow = &source.flow;
        let is_text = |node| matches!(flow.node(node), Node::Text { spelling: Spelling::Plain, .. });
        match flow.node(node) {
            Node::Text { .. } => is_text(node).then_some(Literal::Text),
            Node::Sum(terms) => flow.items(terms).iter().any(|term| is_text(term.value)).then_some(Literal::Text),
            Node::Number(_) => Some(Literal::Number),
            Node::Function(_) => Some(Literal::Function),
            Node::Unknown => {
                let text = source.text.get(flow.offset_of(node)? as usize..)?;
                ["true", "false", "True", "False"]
                    .iter()
                    .any(|word| text.starts_with(word.as_bytes()))
                    .then_some(Literal::Boolean)
            }
            written => {
                let properties = flow.items(self.object(file, node)?);
                let names = properties.iter().filter_map(|property| flow.key_name(property.key)).take(MAX_KEYS);
                let keys: Vec<_> = names.map(|name| String::from_utf8_lossy(name).into_owned()).collect();
                Some(Literal::Object {
                    has_spread: keys.len() < properties.len(),
                    keys,
                    is_in_place: matches!(written, Node::Object(_)),
                })
            }
        }
    }
}

/// The arguments whose position or keyword is known.
fn certain<'f>(flow: &'f Flow, items: &'f [Item]) -> impl Iterator<Item = Item> {
    let first_spread = items.iter().position(|item| item.key == Key::Spread).unwrap_or(items.len());
    let is_certain = move |(index, item): &(usize, &Item)| match flow.key_name(item.key) {
        Some(name) => name != b"**",
        None => *index < first_spread,
    };
    items.iter().enumerate().filter(is_certain).map(|(_, item)| *item).take(MAX_ARGUMENTS)
}

fn used_nodes(flow: &Flow) -> Vec<bool> {
    let owners = flow.nodes.iter().filter_map(|node| match node {
        Node::Member { object, .. } | Node::Index { object, .. } | Node::Element(object) => Some(*object),
        _ => None,
    });
    let mut used = vec![false; flow.nodes.len()];
    flow.passed_nodes().chain(owners).for_each(|node| used[node as usize] = true);
    used
}
