//! Tables that answer a [`Flow`]'s commonest questions without a search.

use std::ops::Range;

use super::{Flow, FunctionId, NodeId, TOP, VariableId};

/// Where a variable's entries start in each of the lists that are sorted by variable.
#[derive(Clone, Copy, Default)]
pub(super) struct Starts {
    pub definitions: u32,
    pub fields: u32,
    pub uses: u32,
    pub globals: u32,
}

pub(super) struct Index {
    /// By variable, and then the ends of the lists.
    starts: Vec<Starts>,
    /// By node, the innermost function that holds it.
    pub owners: Vec<FunctionId>,
}

impl Index {
    pub fn of(flow: &Flow) -> Self {
        Self { starts: starts(flow), owners: owners(flow) }
    }

    /// The variable's entries in one of the lists.
    pub fn run(&self, variable: VariableId, list: impl Fn(&Starts) -> u32) -> Range<usize> {
        match self.starts.get(variable as usize..) {
            Some([own, next, ..]) => list(own) as usize..list(next) as usize,
            _ => 0..0,
        }
    }
}

fn starts(flow: &Flow) -> Vec<Starts> {
    let (mut starts, mut next) = (vec![Starts::default()], Starts::default());
    let entries = flow.definitions.len() + flow.fields.len() + flow.uses.len() + flow.globals.len();
    let (mut variable, mut passed) = (0, 0);
    while passed < entries {
        passed += pass(&mut next.definitions, &flow.definitions, |definition| definition.variable == variable)
            + pass(&mut next.fields, &flow.fields, |field| field.variable == variable)
            + pass(&mut next.uses, &flow.uses, |(used, _)| *used == variable)
            + pass(&mut next.globals, &flow.globals, |(global, _)| *global == variable);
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

fn owners(flow: &Flow) -> Vec<FunctionId> {
    let (mut owner, mut upcoming) = (TOP, flow.functions.iter().zip(0..).peekable());
    let owner_of = |node: NodeId| {
        while let Some((_, id)) = upcoming.next_if(|(function, _)| function.nodes.start <= node) {
            owner = id;
        }
        while owner != TOP && !flow.function(owner).nodes.contains(&node) {
            owner = flow.function(owner).parent;
        }
        owner
    };
    (0..flow.nodes.len() as NodeId).map(owner_of).collect()
}
