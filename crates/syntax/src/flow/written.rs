//! What a flow keeps besides, when the question is which lines use a package, and not what the code does.
//!
//! Such a flow has every node's place, and types, as calls of [`INSTANCE`]. It has no call that is not written.

use super::{
    builder::Builder,
    lowered::Flow,
    nodes::{Item, NodeId, Span},
};

/// Gives a value of the type that is its first argument. The second, if any, is what is declared to be one.
pub const INSTANCE: &str = "<instance>";

#[derive(Default)]
pub struct Written {
    /// By node.
    offsets: Vec<Option<u32>>,
    /// The code that expects a name or a module to be missing.
    guarded: Vec<Span>,
    /// The nodes of which a script asks whether they are there.
    tested: Vec<NodeId>,
}

impl Flow {
    pub fn offset_of(&self, node: NodeId) -> Option<u32> {
        *self.written.as_ref()?.offsets.get(node as usize)?
    }

    pub fn tested(&self) -> &[NodeId] {
        self.written.as_ref().map_or(&[], |written| &written.tested)
    }

    pub fn is_guarded(&self, offset: u32) -> bool {
        let guarded = self.written.as_ref().map_or(&[][..], |written| &written.guarded);
        let next = guarded.partition_point(|span| span.end <= offset);
        guarded.get(next).is_some_and(|span| span.start <= offset)
    }
}

impl Builder {
    pub fn as_written() -> Self {
        let mut builder = Self::new();
        builder.flow.written = Some(Written::default());
        builder
    }

    pub fn is_as_written(&self) -> bool {
        self.flow.written.is_some()
    }

    /// Notes where a node stands, unless that is known already.
    #[inline]
    pub fn place(&mut self, node: NodeId, offset: u32) -> NodeId {
        if let Some(Written { offsets, .. }) = &mut self.flow.written {
            offsets.resize(offsets.len().max(node as usize + 1), None);
            offsets[node as usize].get_or_insert(offset);
        }
        node
    }

    /// Spans must come in the order of their starts.
    pub fn guard(&mut self, span: Span) {
        if let Some(Written { guarded, .. }) = &mut self.flow.written
            && guarded.last().is_none_or(|outer| outer.end <= span.start)
        {
            guarded.push(span);
        }
    }

    #[inline]
    pub fn test(&mut self, node: NodeId) {
        if let Some(written) = &mut self.flow.written {
            written.tested.push(node);
        }
    }

    /// For `f?.()`.
    pub fn test_last_callee(&mut self) {
        if let Some(call) = self.flow.calls.last() {
            self.test(call.callee);
        }
    }

    pub fn instance(&mut self, of: NodeId, value: Option<NodeId>, span: Span) -> NodeId {
        self.call_global(INSTANCE, [of].into_iter().chain(value).map(Item::from).collect(), span)
    }
}
