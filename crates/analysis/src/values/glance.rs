//! Tells what a call may do with a file or a module, without working out most callees.

use shipdiff_syntax::flow::{Call, Node, NodeId};

use super::evaluator::{Evaluator, Scope};
use crate::apis::{
    names::last_name,
    signature::{Action, Signature},
    table::{REQUIRE, file_user_named},
};

impl<'p> Evaluator<'p> {
    /// The signature that the call's function may have, by its last name.
    pub fn glance_at(&mut self, scope: Scope<'p>, call: Call) -> Option<Signature> {
        if call.is_named_as_require {
            return Some(REQUIRE);
        }
        let flow = scope.flow;
        let by_name = |node: NodeId| match flow.node(node) {
            Node::Member { name, .. } | Node::Global(name) => file_user_named(flow.name(name)),
            _ => None,
        };
        match flow.node(call.callee) {
            Node::Member { .. } | Node::Global(_) => by_name(call.callee),
            Node::Index { .. } => self.signature_of_value(scope, call.callee),
            Node::Read(variable) if may_be_given_a_name(scope, call) => {
                let is_own = |node: NodeId| matches!(flow.node(node), Node::Function(_) | Node::Parameter { .. });
                let Some(last) = flow.definitions(variable).last() else {
                    return file_user_named(flow.global_name(variable)?);
                };
                if is_own(last.value) {
                    return None;
                }
                // What a bundler's table gives is not known, but `const { readFile } = modules(12)` names it.
                by_name(last.value).or_else(|| self.signature_of_value(scope, call.callee)).or_else(|| {
                    let Node::Call(wrapper) = flow.node(last.value) else { return None };
                    let wrapped = by_name(flow.items(flow.call(wrapper).arguments).first()?.value)?;
                    (wrapped.action == Action::Read).then_some(wrapped)
                })
            }
            _ => None,
        }
    }

    fn signature_of_value(&mut self, scope: Scope<'p>, callee: NodeId) -> Option<Signature> {
        file_user_named(last_name(&self.value(scope, callee).as_api()?.path))
    }
}

fn may_be_given_a_name(scope: Scope, call: Call) -> bool {
    let first = scope.flow.items(call.arguments).first().map(|item| scope.flow.node(item.value));
    !matches!(first, None | Some(Node::Unknown | Node::Number(_) | Node::Function(_) | Node::Object(_) | Node::List(_)))
}
