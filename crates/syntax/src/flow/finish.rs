//! Resolves names once all declarations are known, and sorts a [`Flow`] for look-ups.

use super::{
    builder::Builder,
    lowered::{Flow, run_of},
    nodes::{EXPORTS, Item, Key, Node, VariableId},
};

impl Builder {
    /// With `exports_all`, as in Python, every name of the top level is an export and hides a global only once it is set.
    pub fn finish(mut self, exports_all: bool) -> Flow {
        let mut outermost: Vec<_> = self.scopes.pop().into_iter().flat_map(|scope| scope.names).collect();
        outermost.sort_unstable_by_key(|(name, _)| *name);
        self.close_function();
        self.resolve_aliases();
        self.flow.definitions.sort_by_key(|definition| (definition.variable, definition.at));
        for (name, binding) in outermost {
            if exports_all || !binding.is_declared {
                self.flow.globals.push((binding.variable, name));
            }
            // It is read outside every function, and so sees all its definitions.
            let definitions = run_of(&self.flow.definitions, binding.variable, |definition| definition.variable);
            if exports_all && !definitions.is_empty() {
                let value = self.add(Node::Read(binding.variable));
                self.field(EXPORTS, Item { key: Key::Name(name), value });
            }
        }
        let mut flow = Flow { text: self.text.into(), ..self.flow };
        let mut fields = std::mem::take(&mut flow.fields);
        fields.sort_by_key(|field| (field.variable, flow.key_name(field.item.key)));
        flow.fields = fields;
        flow.globals.sort_unstable();
        flow.index_calls();
        // A flow is kept until the analysis ends, and its lists have grown by doubling.
        flow.nodes.shrink_to_fit();
        flow.items.shrink_to_fit();
        flow.calls.shrink_to_fit();
        flow.functions.shrink_to_fit();
        flow.definitions.shrink_to_fit();
        flow
    }

    fn resolve_aliases(&mut self) {
        let aliases = &mut self.aliases;
        let mut resolve = |variable: &mut VariableId| {
            while aliases[*variable as usize] != *variable {
                let next = aliases[*variable as usize];
                aliases[*variable as usize] = aliases[next as usize];
                *variable = next;
            }
        };
        for node in &mut self.flow.nodes {
            if let Node::Read(variable) = node {
                resolve(variable);
            }
        }
        self.flow.definitions.iter_mut().for_each(|definition| resolve(&mut definition.variable));
        self.flow.fields.iter_mut().for_each(|field| resolve(&mut field.variable));
        self.flow.functions.iter_mut().filter_map(|function| function.variable.as_mut()).for_each(resolve);
    }
}

impl Flow {
    fn index_calls(&mut self) {
        for id in 0..self.calls.len() as u32 {
            let call = self.call(id);
            let callee = match self.node(call.callee) {
                Node::Member { object, name } if matches!(self.text(name), b"call" | b"apply") => object,
                _ => call.callee,
            };
            if let Node::Read(variable) = self.node(callee) {
                self.uses.push((variable, id));
            }
            let arguments = (call.arguments.start..call.arguments.end).map(|index| self.items[index as usize].value);
            for node in arguments.chain([callee]) {
                if let Node::Function(function) = self.nodes[node as usize] {
                    self.functions[function as usize].written_in = Some(id);
                }
            }
        }
        self.uses.sort_unstable();
    }
}
