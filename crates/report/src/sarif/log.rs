//! The log, with one result for each finding.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
};

use serde_json::{Value, json};
use shipdiff_assess::findings::Finding;
use shipdiff_domain::{
    address::encode,
    impact::{Harm, Impact},
    lock_report::LockReport,
    locked_package::LockedPackage,
};
use shipdiff_registry::Digest;
use url::Url;

use super::{
    places::{FileTexts, Files, Place, Subject},
    rules::AlertRule,
};
use crate::style::printable;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// What is wrong with a package, wherever it is locked.
struct Alert {
    rule: AlertRule,
    text: String,
    fingerprint: String,
    properties: Value,
}

pub fn sarif_log(report: &LockReport, files: &[FileTexts]) -> Value {
    let lockfiles = report.packages.iter().flat_map(|package| &package.lockfiles);
    let files = Files::new(files, &lockfiles.map(String::as_str).collect());
    let (mut results, mut rules, mut seen) = (Vec::new(), BTreeSet::new(), HashSet::new());
    for package in &report.packages {
        for impact in package.consequences.impact.iter().filter(|impact| impact.harm() != Harm::Edited) {
            let alert = of_use(package, impact);
            rules.insert(alert.rule);
            results.push(result(&alert, Place { path: &impact.path, line: impact.line }));
        }
        let alerts = alerts(package);
        if alerts.is_empty() {
            continue;
        }
        let LockedPackage { ecosystem, name, to, lockfiles, .. } = package;
        // GitHub reads only the first location of a result, so each place needs a result of its own.
        for place in files.places(&Subject { ecosystem: *ecosystem, name, version: to.as_deref(), lockfiles }) {
            for alert in &alerts {
                // A file that is a lockfile and is also included can have one package in the report twice.
                if seen.insert((place.path, alert.rule.id(), alert.fingerprint.clone())) {
                    rules.insert(alert.rule);
                    results.push(result(alert, place));
                }
            }
        }
    }
    let rules: Vec<_> = rules.into_iter().map(AlertRule::descriptor).collect();
    let gaps = report.unchecked.iter().cloned().chain(report.skipped.as_ref().map(|skipped| skipped.describe()));
    let notifications: Vec<_> = gaps.map(|gap| json!({"level": "note", "message": message(&gap)})).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "shipdiff", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications}],
            "results": results,
            "properties": {"outcome": report.outcome},
        }],
    })
}

/// GitHub ignores a result's `suppressions`, so what the policy accepts is left out.
fn alerts(package: &LockedPackage) -> Vec<Alert> {
    let mut alerts = Vec::new();
    if let Some(error) = package.open_error() {
        alerts.push(of_error(package, error));
    } else if package.lacks_advisories {
        alerts.push(of_error(package, "its advisories could not be looked up"));
    }
    let open = package.findings.iter().filter(|finding| finding.accepted.is_none());
    alerts.extend(open.map(|finding| of_finding(package, finding)));
    alerts
}

fn of_use(package: &LockedPackage, impact: &Impact) -> Alert {
    Alert {
        rule: AlertRule::Use(impact.harm()),
        text: format!("{}, {}: {}.", package.title(), impact.title(), impact.detail.trim_end_matches('.')),
        fingerprint: fingerprint(package, json!([impact.path, impact.code, impact.name, impact.detail])),
        properties: json!({"ecosystem": package.ecosystem, "package": package.name, "from": package.from, "to": package.to}),
    }
}

fn of_error(package: &LockedPackage, error: &str) -> Alert {
    Alert {
        rule: AlertRule::NotReviewed,
        text: format!("{} was not reviewed: {error}", package.title().trim_end()),
        fingerprint: fingerprint(package, Value::Null),
        properties: json!({"ecosystem": package.ecosystem, "package": package.name, "from": package.from, "to": package.to}),
    }
}

fn of_finding(package: &LockedPackage, finding: &Finding) -> Alert {
    let place = finding.place().map(|place| format!(", in {place}")).unwrap_or_default();
    let code = finding.code.as_ref().map(|code| format!(" Code: {code}")).unwrap_or_default();
    Alert {
        rule: AlertRule::Finding(finding.rule, finding.severity),
        text: format!("{}{place}: {}.{code}", package.title(), finding.message.trim_end_matches('.')),
        fingerprint: fingerprint(package, json!([finding.rule, finding.path, finding.message])),
        properties: json!({
            "ecosystem": package.ecosystem, "package": package.name, "from": package.from, "to": package.to,
            "severity": finding.severity, "artifact": finding.artifact, "path": finding.path, "line": finding.line,
            "url": finding.url.as_ref().filter(|url| Url::parse(url).is_ok()),
        }),
    }
}

/// The same wherever the entry moves in its lockfile. It covers the bytes, so that a dismissal ends with them.
///
/// GitHub would otherwise hash the line's text, which is the same for two findings of one rule in one package.
fn fingerprint(package: &LockedPackage, evidence: Value) -> String {
    let identity = json!([package.ecosystem, package.name, package.to, package.digest, evidence]);
    Digest::of(identity.to_string().as_bytes()).hex().to_owned()
}

fn result(alert: &Alert, place: Place) -> Value {
    let location = json!({"artifactLocation": {"uri": uri(place.path)}, "region": {"startLine": place.line}});
    json!({
        "ruleId": alert.rule.id(),
        "level": alert.rule.level(),
        "message": message(&alert.text),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"primaryLocationLineHash": alert.fingerprint},
        "properties": alert.properties,
    })
}

/// In SARIF's plain text, `[a](b)` is a link and `{0}` is a placeholder.
fn message(text: &str) -> Value {
    let mut escaped = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '\\' | '[' | ']' => escaped.extend(['\\', c]),
            '{' | '}' => escaped.extend([c, c]),
            _ => escaped.push(c),
        }
    }
    json!({"text": escaped})
}

/// Relative to the current folder where it can be, since that is how a code host finds the file.
fn uri(path: &str) -> String {
    let current = std::env::current_dir().unwrap_or_default();
    let path = Path::new(path).strip_prefix(current).unwrap_or(Path::new(path));
    Url::from_file_path(path).map(String::from).unwrap_or_else(|()| {
        encode(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").trim_start_matches("./"))
    })
}
