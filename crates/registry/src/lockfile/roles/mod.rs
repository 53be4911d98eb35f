//! Why a lockfile has each of its packages. These are the lockfile's own claims, so nothing is left unreviewed for them.

mod javascript;
mod python;

use std::collections::{BTreeSet, HashMap};

pub(super) use self::{
    javascript::{read_berry, read_classic_yarn, read_json, read_pnpm},
    python::{read_requirements, read_toml},
};
use super::Locked;

const MAX_PARENTS: usize = 20;
/// Longer than any name that a registry takes. A name is copied for each of its dependencies.
const MAX_NAME_BYTES: usize = 256;
/// Stands for the version where a format's dependencies go by name alone.
const ANY_VERSION: &str = "";

/// What a format does not say is `None` or empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Role {
    /// Whether only development needs it.
    pub dev: Option<bool>,
    /// Whether the project or one of its workspaces depends on it.
    pub direct: Option<bool>,
    /// The first twenty names of the packages that depend on it.
    pub via: BTreeSet<String>,
}

impl Role {
    /// Adds the role of another copy of the same release.
    pub fn absorb(&mut self, other: Self) {
        self.dev = either(self.dev, other.dev, false);
        self.direct = either(self.direct, other.direct, true);
        other.via.into_iter().for_each(|parent| self.add_parent(parent));
    }

    fn add_parent(&mut self, parent: String) {
        self.via.insert(parent);
        if self.via.len() > MAX_PARENTS {
            self.via.pop_last();
        }
    }
}

/// One copy is enough for the `decisive` answer. The other answer takes both.
fn either(a: Option<bool>, b: Option<bool>, decisive: bool) -> Option<bool> {
    if a == Some(decisive) || b == Some(decisive) { Some(decisive) } else { a.and(b) }
}

#[derive(Default)]
pub(super) struct Roles(HashMap<Release, Role>);

#[derive(PartialEq, Eq, Hash)]
struct Release {
    name: String,
    version: String,
}

impl Roles {
    pub fn of(&self, entry: &Locked) -> Role {
        let find = |version: &str| self.0.get(&Release { name: entry.package.name.clone(), version: version.into() });
        find(&entry.version).or_else(|| find(ANY_VERSION)).cloned().unwrap_or_default()
    }

    pub fn add(&mut self, graph: Graph) {
        for Node { release, role, .. } in graph.resolve() {
            match self.0.get_mut(&release) {
                Some(known) => known.absorb(role),
                None => _ = self.0.insert(release, role),
            }
        }
    }
}

/// A lockfile's entries, each known by the keys with which the format refers to it.
#[derive(Default)]
pub(super) struct Graph {
    nodes: Vec<Node>,
    keys: HashMap<String, usize>,
    edges: Vec<Edge>,
}

struct Node {
    release: Release,
    role: Role,
    children: Vec<usize>,
}

struct Edge {
    from: Dependent,
    key: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dependent {
    Package(usize),
    /// `dev` is `None` if the format lists both kinds of dependency together.
    Project {
        dev: Option<bool>,
    },
}

impl Graph {
    /// `dev` is what the entry itself states.
    fn add(
        &mut self,
        keys: impl IntoIterator<Item = String>,
        name: &str,
        version: &str,
        dev: Option<bool>,
    ) -> Dependent {
        let index = self.nodes.len();
        self.keys.extend(keys.into_iter().map(|key| (key, index)));
        let name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned();
        let role = Role { dev, ..Role::default() };
        self.nodes.push(Node { release: Release { name, version: version.into() }, role, children: Vec::new() });
        Dependent::Package(index)
    }

    /// The entry with that key may be added later, or never.
    fn depend(&mut self, from: Dependent, key: String) {
        self.edges.push(Edge { from, key });
    }

    fn resolve(mut self) -> Vec<Node> {
        if self.edges.iter().any(|edge| matches!(edge.from, Dependent::Project { .. })) {
            self.nodes.iter_mut().for_each(|node| node.role.direct = Some(false));
        }
        let (mut production, mut development) = (Vec::new(), Vec::new());
        for Edge { from, key } in std::mem::take(&mut self.edges) {
            let Some(&child) = self.keys.get(&key) else { continue };
            match from {
                Dependent::Package(parent) => {
                    self.nodes[parent].children.push(child);
                    let name = self.nodes[parent].release.name.clone();
                    if name != self.nodes[child].release.name {
                        self.nodes[child].role.add_parent(name);
                    }
                }
                Dependent::Project { dev } => {
                    self.nodes[child].role.direct = Some(true);
                    production.extend((dev == Some(false)).then_some(child));
                    development.extend((dev == Some(true)).then_some(child));
                }
            }
        }
        self.spread(production, false);
        self.spread(development, true);
        self.nodes
    }

    /// Gives `dev` to all that these entries need, unless that has an answer already.
    fn spread(&mut self, mut pending: Vec<usize>, dev: bool) {
        while let Some(index) = pending.pop() {
            let node = &mut self.nodes[index];
            if node.role.dev.is_none() {
                node.role.dev = Some(dev);
                pending.extend(&node.children);
            }
        }
    }
}
