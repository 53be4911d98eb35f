//! The values of nodes that have been worked out for any call.

use foldhash::HashMap;
use shipdiff_syntax::flow::NodeId;

use super::value::Value;
use crate::id::ModuleId;

const NO_SLOT: u32 = u32::MAX;

/// A value is large, and a bundle has millions. So they lie in the order in which they were first asked for, which keeps
/// those of one function together, and only their slots are looked up.
#[derive(Default)]
pub(super) struct KnownValues {
    values: Vec<Option<Value>>,
    /// The file for which `home_slots` has an entry for each node.
    home: Option<ModuleId>,
    home_slots: Vec<u32>,
    other_slots: HashMap<(ModuleId, NodeId), u32>,
}

impl KnownValues {
    pub fn mostly_of(home: ModuleId, nodes: usize) -> Self {
        let values = Vec::with_capacity(nodes / 2);
        Self { values, home: Some(home), home_slots: vec![NO_SLOT; nodes], other_slots: HashMap::default() }
    }

    pub fn get(&self, module: ModuleId, node: NodeId) -> Option<&Value> {
        let slot = if self.home == Some(module) {
            self.home_slots[node as usize]
        } else {
            *self.other_slots.get(&(module, node))?
        };
        self.values.get(slot as usize)?.as_ref()
    }

    pub fn set(&mut self, module: ModuleId, node: NodeId, value: Option<Value>) {
        let slot = if self.home == Some(module) {
            &mut self.home_slots[node as usize]
        } else {
            self.other_slots.entry((module, node)).or_insert(NO_SLOT)
        };
        if *slot == NO_SLOT {
            *slot = self.values.len() as u32;
            self.values.push(value);
        } else {
            self.values[*slot as usize] = value;
        }
    }
}
