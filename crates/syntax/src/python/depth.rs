//! Measures a tree before walks that recurse are let into it.

use ruff_python_ast::{
    AnyNodeRef, ModModule,
    visitor::source_order::{SourceOrderVisitor, TraversalSignal},
};

pub(super) fn is_deeper_than(module: &ModModule, max_depth: usize) -> bool {
    let mut gauge = Gauge { depth: 0, max_depth, is_too_deep: false };
    gauge.visit_body(&module.body);
    gauge.is_too_deep
}

struct Gauge {
    depth: usize,
    max_depth: usize,
    is_too_deep: bool,
}

impl<'a> SourceOrderVisitor<'a> for Gauge {
    fn enter_node(&mut self, _: AnyNodeRef<'a>) -> TraversalSignal {
        self.depth += 1;
        self.is_too_deep |= self.depth > self.max_depth;
        if self.is_too_deep { TraversalSignal::Skip } else { TraversalSignal::Traverse }
    }

    fn leave_node(&mut self, _: AnyNodeRef<'a>) {
        self.depth -= 1;
    }
}
