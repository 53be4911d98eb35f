//! Tells the blocks that importing a module does not run.

use std::{cell::OnceCell, sync::LazyLock};

use foldhash::HashMap;
use regex::bytes::Regex;
use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr};
use ruff_text_size::Ranged;

use crate::{flow::nodes::Role, patterns::compile};

const TYPE_CHECKING: &str = "TYPE_CHECKING";

static SETS_ANY_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"(globals|vars|locals)\(\s*\)|modules\[__name__\]\.__dict__";
    compile(&format!(r"({names})\s*(\.update|\.__setitem__|\[[^\n]*\]\s*=[^=])|setattr\(\s*sys\.modules"))
});

/// The names that still mean what a guard takes them for. A module can give any of them another value.
pub(super) struct Guards<'s> {
    source: &'s str,
    /// Where the module first sets one of its names without spelling it.
    first_blind_store: OnceCell<Option<usize>>,
    has_own_name: bool,
    /// The names that have been assigned to so far, in any scope or branch.
    meanings: HashMap<&'s str, Meaning>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    /// The module `typing`.
    Typing,
    /// It is false while the program runs.
    False,
    Other,
}

impl Meaning {
    /// `import module`.
    pub fn of_module(module: &str) -> Self {
        if is_typing(module) { Self::Typing } else { Self::Other }
    }

    /// `from module import member`.
    pub fn of_member(module: &str, member: &str) -> Self {
        if is_typing(module) && member == TYPE_CHECKING { Self::False } else { Self::Other }
    }

    /// `TYPE_CHECKING = False` spares a module the import.
    pub fn of_assignment(name: &str, value: &Expr) -> Self {
        if name == TYPE_CHECKING && is_false(value) { Self::False } else { Self::Other }
    }
}

impl<'s> Guards<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { source, first_blind_store: OnceCell::new(), has_own_name: true, meanings: HashMap::default() }
    }

    pub fn note_assignment(&mut self, name: &'s str, meaning: Meaning) {
        self.has_own_name &= name != "__name__";
        match self.meanings.get_mut(name) {
            Some(known) if *known != meaning => *known = Meaning::Other,
            Some(_) => {}
            None => _ = self.meanings.insert(name, meaning),
        }
    }

    /// `target` is the text of a member or an element that is assigned to, such as `globals()["__name__"]`.
    pub fn note_store(&mut self, target: &str) {
        self.has_own_name &= !target.contains("__name__\"") && !target.contains("__name__'");
        if target.contains(TYPE_CHECKING) {
            self.forget_all();
        }
    }

    /// `from module import *` may bring any name.
    pub fn note_star(&mut self, module: &str) {
        if !is_typing(module) {
            self.forget_all();
        }
    }

    fn forget_all(&mut self) {
        self.meanings.values_mut().for_each(|meaning| *meaning = Meaning::Other);
    }

    /// The role of the block that has this test, unless an import may run it.
    pub fn role_of(&self, test: &Expr) -> Option<Role> {
        let role = self.role_by_its_names(test)?;
        let find = || Some(SETS_ANY_NAME.find(self.source.as_bytes())?.start());
        let is_in_doubt = self.first_blind_store.get_or_init(find).is_some_and(|at| at < test.start().to_usize());
        (is_false(test) || !is_in_doubt).then_some(role)
    }

    fn role_by_its_names(&self, test: &Expr) -> Option<Role> {
        let means = |name: &ast::ExprName, meaning| self.meanings.get(name.id.as_str()) == Some(&meaning);
        match test {
            Expr::BoolOp(all) if all.op == BoolOp::And => {
                all.values.iter().find_map(|test| self.role_by_its_names(test))
            }
            Expr::Compare(comparison) => (self.has_own_name && is_main_test(comparison)).then_some(Role::Main),
            Expr::Name(name) => means(name, Meaning::False).then_some(Role::Never),
            Expr::Attribute(member) if member.attr.as_str() == TYPE_CHECKING => {
                means(member.value.as_name_expr()?, Meaning::Typing).then_some(Role::Never)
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
