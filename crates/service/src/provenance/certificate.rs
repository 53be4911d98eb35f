//! Where a verified certificate says that its holder was running.

use shipdiff_model::{CheckedProvenance, Provenance};
use sigstore_verify::crypto::CertificateInfo;

const MAX_FIELD_CHARS: usize = 300;
/// Its early certificates name a repository without a host.
const GITHUB_ISSUER: &str = "https://token.actions.githubusercontent.com";

pub(super) fn provenance(certificate: &CertificateInfo) -> CheckedProvenance {
    let (claims, early) = (&certificate.ci_claims, &certificate.ci_claims.deprecated_github);
    let identity = certificate.identity.as_ref().map(|name| name.as_str());
    let early_repository =
        early.workflow_repository.as_ref().filter(|_| certificate.issuer.as_deref() == Some(GITHUB_ISSUER));
    let repository = claims.source_repository_uri.clone();
    let Some(repository) = repository.or_else(|| Some(format!("https://github.com/{}", early_repository?))) else {
        return CheckedProvenance::verified(Provenance::default(), identity.map(shortened));
    };
    let commit = claims.source_repository_digest.as_deref().or(early.workflow_sha.as_deref());
    let git_ref = claims.source_repository_ref.as_deref().or(early.workflow_ref.as_deref());
    let workflow = claims.build_config_uri.as_deref().or(identity).map(|uri| workflow_path(uri, &repository, git_ref));
    let origin = Provenance {
        repository: Some(shortened(&repository)),
        commit: commit.map(shortened),
        workflow: workflow.map(shortened),
    };
    let mut provenance = CheckedProvenance::verified(origin, None);
    provenance.repository_id = claims.source_repository_identifier.as_deref().map(shortened);
    provenance.owner_id = claims.source_repository_owner_identifier.as_deref().map(shortened);
    provenance
}

/// The `PATH` of `REPOSITORY/PATH@REF`. A workflow of another repository keeps its address.
fn workflow_path<'a>(uri: &'a str, repository: &str, git_ref: Option<&str>) -> &'a str {
    // Both a path and a ref may hold an `@`, so the ref that the certificate names is tried first.
    let file = git_ref
        .and_then(|git_ref| uri.strip_suffix(git_ref)?.strip_suffix('@'))
        .or_else(|| Some(uri.split_once("@refs/").or(uri.rsplit_once('@'))?.0))
        .unwrap_or(uri);
    file.strip_prefix(repository).filter(|path| path.starts_with('/')).map_or(file, |path| path.trim_start_matches('/'))
}

fn shortened(text: &str) -> String {
    text.chars().take(MAX_FIELD_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::workflow_path;

    #[test]
    fn a_workflow_is_its_path_without_the_ref() {
        for (tail, git_ref, expected) in [
            ("/ci/a.yml@refs/tags/@o/p@1.0", Some("refs/tags/@o/p@1.0"), "ci/a.yml"),
            ("/ci/a.yml@refs/tags/@o/p@1.0", None, "ci/a.yml"),
            ("//.gitlab-ci.yml@refs/heads/main", Some("refs/heads/main"), ".gitlab-ci.yml"),
            ("/a.yml@b.yml@refs/heads/main", Some("refs/heads/main"), "a.yml@b.yml"),
            ("-other/a.yml@0123abc", Some("refs/heads/main"), "https://example.com/o/r-other/a.yml"),
        ] {
            let repository = "https://example.com/o/r";
            assert_eq!(workflow_path(&format!("{repository}{tail}"), repository, git_ref), expected);
        }
    }
}
