//! `deno.lock`, versions 2 to 5.

use serde_json::Value;
use shipdiff_model::{Ecosystem, npm::split_name};

use crate::{
    Locked, Source,
    value::{fields, table, unknown_field},
};

const SECTIONS: &str = "version specifiers npm jsr redirects remote workspace";
const NPM_FIELDS: &str =
    "integrity tarball dependencies optionalDependencies optionalPeers os cpu bin scripts deprecated";

/// A `package.json` has a `version` too, but also a name, and a version of three numbers.
pub fn is_lock(json: &Value) -> bool {
    json["version"].as_str().is_some_and(|version| version.parse::<u8>().is_ok()) && json.get("name").is_none()
}

pub fn parse(json: &Value) -> Result<Vec<Locked>, String> {
    let unknown = |section, known| Locked::unknown_sections(Ecosystem::Npm, section, known);
    let (mut found, npm, jsr) = match json["version"].as_str().unwrap_or_default() {
        "2" => {
            let npm = table(json, "npm")?;
            let found = [unknown(json, "version remote npm"), unknown(npm, "specifiers packages")];
            (found.concat(), table(npm, "packages")?, &Value::Null)
        }
        "3" => {
            let packages = table(json, "packages")?;
            let found =
                [unknown(json, "version packages redirects remote workspace"), unknown(packages, "specifiers npm jsr")];
            (found.concat(), table(packages, "npm")?, table(packages, "jsr")?)
        }
        "4" | "5" => (unknown(json, SECTIONS), table(json, "npm")?, table(json, "jsr")?),
        other => return Err(format!("it is a deno.lock of version {other}, and only 2 to 5 are known")),
    };
    for (key, entry) in fields(npm) {
        let (name, version) = name_and_version(key)?;
        found.push(match unknown_field(entry, NPM_FIELDS) {
            Some(field) => Locked::with_unknown_field(Ecosystem::Npm, name, field, entry).at(version),
            None => Locked::npm(name, version, entry["tarball"].as_str(), entry["integrity"].as_str())?,
        });
    }
    // Deno takes a JSR package's own files, which are not those of the archive that JSR builds for npm.
    for (key, entry) in fields(jsr) {
        let (name, version) = name_and_version(key)?;
        let source = Source::Unreviewable(format!("jsr:{key}"));
        found.push(
            Locked::new(Ecosystem::Npm, &format!("jsr:{name}"), version, source)?.identified_by(&entry["integrity"]),
        );
    }
    for (url, hash) in fields(table(json, "remote")?) {
        found.push(Locked::unversioned(Ecosystem::Npm, url, Source::Elsewhere(url.clone())).identified_by(hash));
    }
    for (url, target) in fields(table(json, "redirects")?) {
        let target = target.as_str().map_or_else(|| target.to_string(), str::to_owned);
        found.push(Locked::unversioned(Ecosystem::Npm, url, Source::Elsewhere(target)));
    }
    Ok(found)
}

/// Peers follow a version after `_`.
pub fn name_and_version(key: &str) -> Result<(&str, &str), String> {
    let (name, rest) = split_name(key).ok_or_else(|| format!("the entry `{key}` names no package"))?;
    Ok((name, rest.split('_').next().unwrap_or(rest)))
}

#[cfg(test)]
mod tests {
    use crate::testing::{entries, refusal};

    #[test]
    fn reads_npm_packages_and_reports_the_rest() {
        let lock = r#"{"version": "5", "npm": {"@s/a@1.0.0_peer@2.0.0": {"integrity": "sha512-AQID"}},
        "jsr": {"@std/path@1.0.0": {"integrity": "ab"}}, "remote": {"https://example.com/a.ts": "cd"}}"#;
        let expected = [
            "@s/a 1.0.0 from the registry sha512:010203",
            "https://example.com/a.ts from https://example.com/a.ts",
            "jsr:@std/path 1.0.0 from jsr:@std/path@1.0.0",
        ];
        assert_eq!(entries(lock), expected);
        assert!(refusal(r#"{"version": "9"}"#).contains("only 2 to 5"));
    }
}
