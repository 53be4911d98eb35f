use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Where a release says it was built. It is decoded from the registry's attestation, and no signature is verified.
/// Every field is null if the registry lists an attestation but does not serve it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Provenance {
    pub repository: Option<String>,
    pub commit: Option<String>,
    pub workflow: Option<String>,
}
