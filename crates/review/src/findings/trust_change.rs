use shipdiff_model::Provenance;

use super::{Case, Finding, Rule, Severity};

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let (old, new) = (case.old.published, case.new.published);
    let mut findings = Vec::new();
    // A mirror that strips the publisher strips attestations too, so their absence then says nothing.
    let is_known = !new.registry_hosts.is_empty() && (new.publisher.is_some() || old.publisher.is_none());
    match (old.provenance, new.provenance) {
        (Some(_), None) if is_known => {
            findings.push(Finding::new(Rule::TrustChange, "the old release has provenance, and this one has none"))
        }
        (Some(Provenance { repository: Some(old), .. }), Some(Provenance { repository: Some(new), .. }))
            if !old.eq_ignore_ascii_case(new) =>
        {
            findings.push(Finding::new(
                Rule::TrustChange,
                format!("its provenance names the repository {new}, where the old one named {old}"),
            ));
        }
        _ => {}
    }
    if let Some((old, new)) = old.publisher.zip(new.publisher).filter(|(old, new)| old != new) {
        let message = format!("it was published by {new}, and the old release by {old}");
        findings.push(Finding::new(Rule::TrustChange, message).at_severity(Severity::Medium));
    }
    findings
}
