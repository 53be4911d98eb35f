//! Tells the blocks that importing a module does not run.

use foldhash::HashSet;
use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr};

use crate::flow::nodes::Role;

const TYPE_CHECKING: &str = "TYPE_CHECKING";

/// The names that still mean what a guard takes them for. A module can give any of them another value.
pub(super) struct Guards {
    has_own_name: bool,
    /// Those of the module `typing`.
    typing: HashSet<String>,
    /// Those that are false while the program runs.
    false_names: HashSet<String>,
}

impl Guards {
    pub fn new() -> Self {
        Self { has_own_name: true, typing: HashSet::default(), false_names: HashSet::default() }
    }

    pub fn note_assignment(&mut self, name: &str) {
        self.has_own_name &= name != "__name__";
        self.typing.remove(name);
        self.false_names.remove(name);
    }

    /// `target` is the text of a member or an element that is assigned to, such as `globals()["__name__"]`.
    pub fn note_store(&mut self, target: &str) {
        self.has_own_name &= !target.contains("__name__\"") && !target.contains("__name__'");
        if target.contains(TYPE_CHECKING) {
            self.typing.clear();
            self.false_names.clear();
        }
    }

    /// `import module as name`.
    pub fn note_module(&mut self, module: &str, name: &str) {
        if is_typing(module) {
            self.typing.insert(name.to_owned());
        }
    }

    /// `from module import member as name`.
    pub fn note_member(&mut self, module: &str, member: &str, name: &str) {
        if is_typing(module) && member == TYPE_CHECKING {
            self.false_names.insert(name.to_owned());
        }
    }

    /// `TYPE_CHECKING = False` spares a module the import.
    pub fn note_constant(&mut self, target: &Expr, value: &Expr) {
        if target.as_name_expr().is_some_and(|name| name.id == TYPE_CHECKING) && is_false(value) {
            self.false_names.insert(TYPE_CHECKING.to_owned());
        }
    }

    /// The role of the block that has this test, unless an import may run it.
    pub fn role_of(&self, test: &Expr) -> Option<Role> {
        match test {
            Expr::BoolOp(all) if all.op == BoolOp::And => all.values.iter().find_map(|test| self.role_of(test)),
            Expr::Compare(comparison) => (self.has_own_name && is_main_test(comparison)).then_some(Role::Main),
            Expr::Name(name) => self.false_names.contains(name.id.as_str()).then_some(Role::Never),
            Expr::Attribute(member) if member.attr.as_str() == TYPE_CHECKING => {
                self.typing.contains(member.value.as_name_expr()?.id.as_str()).then_some(Role::Never)
            }
            _ => is_false(test).then_some(Role::Never),
        }
    }
}

fn is_typing(module: &str) -> bool {
    matches!(module, "typing" | "typing_extensions")
}

fn is_false(value: &Expr) -> bool {
    value.as_boolean_literal_expr().is_some_and(|literal| !literal.value)
}

/// `__name__ == "__main__"`, in either order.
fn is_main_test(comparison: &ast::ExprCompare) -> bool {
    let ([CmpOp::Eq], [right]) = (&*comparison.ops, &*comparison.comparators) else { return false };
    let is_name = |side: &Expr| side.as_name_expr().is_some_and(|name| name.id == "__name__");
    let is_main = |side: &Expr| side.as_string_literal_expr().is_some_and(|text| text.value.to_str() == "__main__");
    (is_name(&comparison.left) && is_main(right)) || (is_main(&comparison.left) && is_name(right))
}
