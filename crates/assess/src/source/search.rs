//! What the steps of an alignment look things up in.

use std::sync::OnceLock;

use super::{layout::Layout, manifests::Manifests, tree::Tree, verdict::Shipped};
/// What the search for each file shares.
pub struct Search<'a> {
    pub(super) release: Shipped<'a>,
    pub(super) tree: Tree<'a>,
    pub(super) layout: Layout<'a>,
    pub(super) manifests: OnceLock<Manifests>,
}

impl Search<'_> {
    pub(super) fn manifests(&self) -> &Manifests {
        self.manifests.get_or_init(|| Manifests::new(self.tree.snapshot))
    }
}
