//! Tables that answer a flow's commonest questions without a search.

use std::ops::Range;

use super::nodes::{CallId, Definition, Field, Function, FunctionId, NodeId, TOP, TextId, VariableId};

/// Where a variable's entries start in each of the lists that are sorted by variable.
#[derive(Clone, Copy, Default)]
pub(super) struct Starts {
    pub definitions: u32,
    pub fields: u32,
    pub uses: u32,
    pub globals: u32,
}

/// The lists of a flow that are sorted by variable.
pub(super) struct Lists<'a> {
    pub definitions: &'a [Definition],
    pub fields: &'a [Field],
    pub uses: &'a [(VariableId, CallId)],
    pub globals: &'a [(VariableId, TextId)],
}

pub(super) struct Index {
    /// By variable, and then the ends of the lists.
    starts: Vec<Starts>,
    /// By node, the innermost function that holds it.
    pub owners: Vec<FunctionId>,
}

impl Index {
    pub fn new(lists: &Lists, functions: &[Function], node_count: usize) -> Self {
        Self { starts: starts(lists), owners: owners(functions, node_count) }
    }

    /// The variable's entries in one of the lists.
    pub fn run(&self, variable: VariableId, list: impl Fn(&Starts) -> u32) -> Range<usize> {
        match self.starts.get(variable as usize..) {
            Some([own, next, ..]) => list(own) as usize..list(next) as usize,
            _ => 0..0,
        }
    }
}

fn starts(lists: &Lists) -> Vec<Starts> {
    let (mut starts, mut next) = (vec![Starts::default()], Starts::default());
    let entries = lists.definitions.len() + lists.fields.len() + lists.uses.len() + lists.globals.len();
    let (mut variable, mut passed) = (0, 0);
    while passed < entries {
        passed += pass(&mut next.definitions, lists.definitions, |definition| definition.variable == variable)
            + pass(&mut next.fields, lists.fields, |field| field.variable == variable)
            + pass(&mut next.uses, lists.uses, |(used, _)| *used == variable)
            + pass(&mut next.globals, lists.globals, |(global, _)| *global == variable);
        starts.push(next);
        variable += 1;
    }
    starts
}

/// Moves `position` past the entries that match, and counts them.
fn pass<T>(position: &mut u32, list: &[T], matches: impl Fn(&T) -> bool) -> usize {
    let count = list[*position as usize..].iter().take_while(|entry| matches(entry)).count();
    *position += count as u32;
    count
}

fn owners(functions: &[Function], node_count: usize) -> Vec<FunctionId> {
    let (mut owner, mut upcoming) = (TOP, functions.iter().zip(0..).peekable());
    let owner_of = |node: NodeId| {
        while let Some((_, id)) = upcoming.next_if(|(function, _)| function.nodes.start <= node) {
            owner = id;
        }
        while owner != TOP && !functions[owner as usize].nodes.contains(&node) {
            owner = functions[owner as usize].parent;
        }
        owner
    };
    (0..node_count as NodeId).map(owner_of).collect()
}
