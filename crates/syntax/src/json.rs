//! Lowers JSON to the flow of a module that exports it.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::flow::{
    builder::Builder,
    lowered::Flow,
    nodes::{EXPORTS, Item, Node, NodeId, Spelling},
};

/// `None` if the text is not JSON.
pub fn lower_json(text: &[u8]) -> Option<Flow> {
    let mut flow = Builder::new();
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut reader = serde_json::Deserializer::from_slice(text);
    let value = Lowering(&mut flow).deserialize(&mut reader).ok()?;
    reader.end().ok()?;
    flow.define(EXPORTS, value);
    Some(flow.finish(false))
}

struct Lowering<'b>(&'b mut Builder);

impl<'de> DeserializeSeed<'de> for Lowering<'_> {
    type Value = NodeId;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<NodeId, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Lowering<'_> {
    type Value = NodeId;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<NodeId, E> {
        Ok(self.0.unknown())
    }

    fn visit_bool<E>(self, _: bool) -> Result<NodeId, E> {
        Ok(self.0.unknown())
    }

    fn visit_i64<E>(self, number: i64) -> Result<NodeId, E> {
        Ok(self.0.number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<NodeId, E> {
        Ok(self.0.number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<NodeId, E> {
        Ok(self.0.number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<NodeId, E> {
        Ok(self.0.text(text, 0, Spelling::Plain))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<NodeId, A::Error> {
        let mut items = Vec::new();
        while let Some(element) = elements.next_element_seed(Lowering(self.0))? {
            items.push(Item::from(element));
        }
        Ok(self.0.list(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<NodeId, A::Error> {
        let mut items = Vec::new();
        while let Some(name) = entries.next_key::<String>()? {
            let value = entries.next_value_seed(Lowering(self.0))?;
            items.push(self.0.named(&name, value));
        }
        Ok(self.0.group(Node::Object, items))
    }
}
