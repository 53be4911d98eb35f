//! What a registry says about a release.

use shipdiff_model::CheckedProvenance;
/// What a registry says about a release. The default, for a local archive, is that nothing is known.
#[derive(Clone, Copy, Default)]
pub struct Published<'a> {
    pub publisher: Option<&'a str>,
    pub publishing: Option<&'a shipdiff_model::Publishing>,
    pub provenance: Option<&'a CheckedProvenance>,
    /// The hosts from which a download counts as coming from the registry.
    pub registry_hosts: &'a [String],
    /// The hosts of the public registries.
    pub default_hosts: &'a [String],
}
