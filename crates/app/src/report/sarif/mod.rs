//! An update as a SARIF 2.1.0 log, in which each result points at its package's line in the new lockfile.

mod lines;

use std::{collections::BTreeSet, path::Path};

use serde_json::{Value, json};
use shipdiff_registry::Digest;
use shipdiff_review::findings::{Finding, Severity};
use url::Url;

use self::lines::Lines;
use super::printable;
use crate::{
    address::encode,
    domain::{LockReport, LockedPackage},
};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// The rule of a package that could not be reviewed.
const NOT_REVIEWED: &str = "not-reviewed";

struct Lockfile<'a> {
    path: &'a str,
    lines: Lines<'a>,
}

/// `new_files` holds the path and the text of each new lockfile.
pub fn log(report: &LockReport, new_files: &[(String, String)]) -> Value {
    let lockfiles: Vec<_> = new_files.iter().map(|(path, text)| Lockfile { path, lines: Lines::new(text) }).collect();
    let (mut results, mut rules) = (Vec::new(), BTreeSet::new());
    for package in report.packages.iter().filter(|package| package.error.is_some() || !package.findings.is_empty()) {
        let locations = locations(package, &lockfiles);
        let unreviewed = package.error.iter().map(|error| of_error(package, error));
        for mut result in unreviewed.chain(package.findings.iter().map(|finding| of_finding(package, finding))) {
            rules.extend(result["ruleId"].as_str().map(str::to_owned));
            result["locations"] = locations.clone().into();
            results.push(result);
        }
    }
    let rules: Vec<_> = rules.iter().map(|id| rule(id)).collect();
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

fn rule(id: &str) -> Value {
    let help = "Read the change with `shipdiff diff`. If it is as it should be, record that with `shipdiff accept`.";
    let help =
        if id == NOT_REVIEWED { "Nothing is known of what this package does. Its message says why." } else { help };
    json!({
        "id": id,
        "shortDescription": {"text": format!("Dependency update: {}", id.replace('-', " "))},
        "help": {"text": help},
        "properties": {"tags": ["security", "supply-chain"]},
    })
}

fn of_error(package: &LockedPackage, error: &str) -> Value {
    json!({
        "ruleId": NOT_REVIEWED,
        "level": "error",
        "message": message(&format!("{} was not reviewed: {error}", package.title())),
        "partialFingerprints": fingerprint(package, json!(NOT_REVIEWED)),
        "suppressions": [],
        "properties": {"ecosystem": package.ecosystem, "package": package.name, "from": package.from, "to": package.to},
    })
}

fn of_finding(package: &LockedPackage, finding: &Finding) -> Value {
    let level = match finding.severity {
        Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Info => "note",
    };
    let place = finding.place().map(|place| format!(", in {place}")).unwrap_or_default();
    let code = finding.code.as_ref().map(|code| format!(" Code: {code}")).unwrap_or_default();
    let text = format!("{}{place}: {}.{code}", package.title(), finding.message.trim_end_matches('.'));
    let suppression = |reason| json!({"kind": "external", "status": "accepted", "justification": reason});
    json!({
        "ruleId": finding.rule,
        "level": level,
        "message": message(&text),
        "partialFingerprints": fingerprint(package, json!([finding.rule, finding.path, finding.message])),
        "suppressions": finding.accepted.iter().map(suppression).collect::<Vec<_>>(),
        "properties": {
            "ecosystem": package.ecosystem, "package": package.name, "from": package.from, "to": package.to,
            "severity": finding.severity, "artifact": finding.artifact, "path": finding.path, "line": finding.line,
            "url": finding.url.as_ref().filter(|url| Url::parse(url).is_ok()),
        },
    })
}

/// The same wherever the entry moves in its lockfile. It covers the version, so that a dismissal ends with it.
fn fingerprint(package: &LockedPackage, evidence: Value) -> Value {
    let identity = json!([package.ecosystem, package.name, package.to, evidence]);
    json!({"shipdiff/v1": Digest::of(identity.to_string().as_bytes()).hex()})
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

/// The package's line in each lockfile that pins it. One that cannot be placed is put at the top of its lockfile.
fn locations(package: &LockedPackage, lockfiles: &[Lockfile]) -> Vec<Value> {
    let own = lockfiles.iter().filter(|file| package.lockfiles.iter().any(|path| path == file.path));
    let pinned = own.clone().filter_map(|file| Some(location(file.path, file.lines.of_release(package)?)));
    let mut locations: Vec<_> = pinned.collect();
    if locations.is_empty() {
        let named = own.clone().find_map(|file| Some(location(file.path, file.lines.of_name(package)?)));
        locations.extend(named.or_else(|| Some(location(own.clone().next().or(lockfiles.first())?.path, 1))));
    }
    locations
}

fn location(path: &str, line: usize) -> Value {
    json!({"physicalLocation": {"artifactLocation": {"uri": uri(path)}, "region": {"startLine": line}}})
}

/// Relative to the current folder where it can be, since that is how a code host finds the file.
fn uri(path: &str) -> String {
    let current = std::env::current_dir().unwrap_or_default();
    let path = Path::new(path).strip_prefix(current).unwrap_or(Path::new(path));
    Url::from_file_path(path).map(String::from).unwrap_or_else(|()| {
        encode(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").trim_start_matches("./"))
    })
}
