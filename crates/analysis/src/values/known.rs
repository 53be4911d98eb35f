//! The values of nodes that have been worked out for any call.

use foldhash::HashMap;
use shipdiff_syntax::flow::NodeId;

use super::value::Value;
use crate::id::ModuleId;

#[derive(Default)]
pub(super) struct KnownValues {
    /// The file for which `at_home` has an entry for each node.
    home: Option<ModuleId>,
    at_home: Vec<Option<Value>>,
    elsewhere: HashMap<(ModuleId, NodeId), Option<Value>>,
}

impl KnownValues {
    pub fn mostly_of(home: ModuleId, nodes: usize) -> Self {
        Self { home: Some(home), at_home: vec![None; nodes], elsewhere: HashMap::default() }
    }

    pub fn get(&self, module: ModuleId, node: NodeId) -> Option<&Value> {
        if self.home == Some(module) {
            return self.at_home[node as usize].as_ref();
        }
        self.elsewhere.get(&(module, node))?.as_ref()
    }

    pub fn set(&mut self, module: ModuleId, node: NodeId, value: Option<Value>) {
        if self.home == Some(module) {
            self.at_home[node as usize] = value;
        } else {
            self.elsewhere.insert((module, node), value);
        }
    }
}
