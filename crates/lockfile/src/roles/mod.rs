//! Why a lockfile has each of its packages. These are the lockfile's own claims, so nothing is left unreviewed for them.

mod javascript;
mod python;

use std::collections::{BTreeSet, HashMap};

use crate::{Locked, document::Document, tree::Project};

/// How many of the packages that depend on one are named.
pub const MAX_PARENTS: usize = 20;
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
    /// Each workspace that depends on it, with the name that it uses.
    pub(crate) wanted_by: BTreeSet<String>,
    /// The names that it is installed under in place of its own.
    pub(crate) aliases: BTreeSet<String>,
}

impl Role {
    /// Adds the role of another copy of the same release.
    pub fn absorb(&mut self, other: Self) {
        self.dev = either(self.dev, other.dev, false);
        self.direct = either(self.direct, other.direct, true);
        other.via.into_iter().for_each(|parent| self.add_parent(parent));
        self.wanted_by.extend(other.wanted_by);
        self.aliases.extend(other.aliases);
    }

    /// What a report tells of it.
    pub(crate) fn facts(&self) -> Self {
        Self { dev: self.dev, direct: self.direct, via: self.via.clone(), ..Self::default() }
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
pub(crate) struct Roles(HashMap<Release, Role>);

#[derive(PartialEq, Eq, Hash)]
struct Release {
    name: String,
    version: String,
}

impl Roles {
    pub fn of(&self, entry: &Locked) -> Role {
        self.get(entry).cloned().unwrap_or_default()
    }

    pub fn get(&self, entry: &Locked) -> Option<&Role> {
        let find = |version: &str| self.0.get(&Release { name: entry.package.name.clone(), version: version.into() });
        find(&entry.version).or_else(|| find(ANY_VERSION))
    }

    /// Adds what a lockfile, or a file that it includes, says.
    pub fn read(&mut self, document: &Document, text: &str, project: Project) {
        match document {
            Document::Npm(lock) if lock["packages"].is_null() => {
                self.add(javascript::read_nested_npm(lock, &project.parsed("package.json")));
            }
            Document::Npm(lock) => self.add(javascript::read_npm(&lock["packages"])),
            Document::Bun(lock) => self.add(javascript::read_bun(lock)),
            Document::Deno(lock) => self.add(javascript::read_deno(lock)),
            Document::Pnpm(documents) => documents.iter().for_each(|lock| self.add(javascript::read_pnpm(lock))),
            Document::Berry(documents) => documents.iter().for_each(|lock| self.add(javascript::read_berry(lock))),
            Document::ClassicYarn => self.add(javascript::read_classic_yarn(text, &project.parsed("package.json"))),
            Document::Pipenv(lock) => self.add(python::read_pipenv(lock)),
            Document::Toml(lock) => self.add(python::read_toml(lock)),
            Document::Requirements => self.add(python::read_requirements(text)),
        }
    }

    fn add(&mut self, graph: Graph) {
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
struct Graph {
    nodes: Vec<Node>,
    keys: HashMap<String, usize>,
    edges: Vec<Edge>,
    /// The folders of the workspaces besides the project's root.
    workspaces: Vec<String>,
}

struct Node {
    release: Release,
    role: Role,
    children: Vec<usize>,
}

struct Edge {
    from: Dependent,
    /// What the dependent calls it, if the format says.
    name: Option<String>,
    key: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dependent {
    Package(usize),
    /// `dev` is `None` if the format lists both kinds of dependency together.
    Project {
        dev: Option<bool>,
        /// Its place among the graph's workspaces. `None` for the root.
        workspace: Option<usize>,
    },
}

impl Dependent {
    fn root(dev: Option<bool>) -> Self {
        Self::Project { dev, workspace: None }
    }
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
        // Some formats write an address in place of the version, and the entry then has none.
        let version = if version.contains(':') { ANY_VERSION } else { version };
        let role = Role { dev, ..Role::default() };
        self.nodes.push(Node { release: Release { name, version: version.into() }, role, children: Vec::new() });
        Dependent::Package(index)
    }

    /// The entry with that key may be added later, or never.
    fn depend(&mut self, from: Dependent, key: String) {
        self.edges.push(Edge { from, name: None, key });
    }

    fn depend_as(&mut self, from: Dependent, name: &str, key: String) {
        self.edges.push(Edge { from, name: Some(name.to_owned()), key });
    }

    fn workspace(&mut self, folder: &str) -> Dependent {
        if matches!(folder, "" | ".") {
            return Dependent::root(None);
        }
        self.workspaces.push(folder[..folder.floor_char_boundary(MAX_NAME_BYTES)].to_owned());
        Dependent::Project { dev: None, workspace: Some(self.workspaces.len() - 1) }
    }

    /// Notes that a package is installed under this name.
    fn install_as(&mut self, package: Dependent, name: &str) {
        if let Dependent::Package(index) = package
            && self.nodes[index].release.name != name
        {
            self.nodes[index].role.aliases.insert(name.to_owned());
        }
    }

    /// Notes that a workspace depends on a package. That is enough to pair its versions, also if it is only likely.
    fn want(&mut self, index: usize, workspace: Option<usize>, name: &str) {
        let folder = workspace.map_or("", |workspace| &self.workspaces[workspace]);
        self.nodes[index].role.wanted_by.insert(format!("{folder}\n{name}"));
    }

    fn resolve(mut self) -> Vec<Node> {
        if self.edges.iter().any(|edge| matches!(edge.from, Dependent::Project { .. })) {
            self.nodes.iter_mut().for_each(|node| node.role.direct = Some(false));
        }
        let (mut production, mut development) = (Vec::new(), Vec::new());
        for Edge { from, name, key } in std::mem::take(&mut self.edges) {
            let Some(&child) = self.keys.get(&key) else { continue };
            let name = name.unwrap_or_else(|| self.nodes[child].release.name.clone());
            self.install_as(Dependent::Package(child), &name);
            match from {
                Dependent::Package(parent) => {
                    self.nodes[parent].children.push(child);
                    let name = self.nodes[parent].release.name.clone();
                    if name != self.nodes[child].release.name {
                        self.nodes[child].role.add_parent(name);
                    }
                }
                Dependent::Project { dev, workspace } => {
                    self.want(child, workspace, &name);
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
