//! Python metadata is read as pip reads it, and what cannot be read is reported.

use serde_json::Value;
use shipdiff_fixtures::zip;

use crate::support::{App, Files, findings};

const METADATA: &str = "d-1.dist-info/METADATA";
const URL: &str = "Requires-Dist: x @ https://example.com/x.zip\n";

fn compare(suffix: &str, old: Files, new: Files) -> Value {
    let app = App::new();
    app.write(&format!("project/old.{suffix}"), zip(old));
    app.write(&format!("project/new.{suffix}"), zip(new));
    app.run(&format!("diff old.{suffix} new.{suffix} --format json")).json()
}

/// The severity and rule of each finding.
fn rules(comparison: &Value) -> String {
    let without_place = |finding: &String| finding.split(' ').take(2).collect::<Vec<_>>().join(" ");
    let mut rules: Vec<_> = findings(comparison).iter().map(without_place).collect();
    rules.sort();
    rules.join(", ")
}

fn rules_of_metadata(metadata: &str) -> String {
    rules(&compare("whl", &[(METADATA, "Name: d\n")], &[(METADATA, metadata)]))
}

#[test]
fn the_other_formats_metadata_hides_nothing() {
    let decoy = ("PKG-INFO", "Name: d\n");
    assert_eq!(rules(&compare("whl", &[decoy, (METADATA, "")], &[decoy, (METADATA, URL)])), "high url-dependency");
    let decoy = ("d/d-1.dist-info/METADATA", "Name: d\n");
    let sdists = compare("zip", &[decoy, ("d/PKG-INFO", "")], &[decoy, ("d/PKG-INFO", URL)]);
    assert_eq!(rules(&sdists), "high url-dependency");
}

#[test]
fn a_requirement_is_an_extra_a_dependency_or_reported() {
    for (requirement, expected) in [
        ("x; extra == 'a' or extra == 'b'", ""),
        ("x; python_version>'3'or extra=='a'", "medium new-dependency"),
        ("x; extra == 'a' and", "medium new-dependency"),
        ("x (>=1.0.*)", "medium new-dependency"),
        ("x @ https://example.com/x.zip;extra=='a'", "high url-dependency"),
        ("x[a-]", "medium new-dependency, medium not-analysed"),
        ("x_ @ https://example.com/x.zip", "high url-dependency, medium not-analysed"),
    ] {
        assert_eq!(rules_of_metadata(&format!("Name: d\nRequires-Dist: {requirement}\n")), expected, "{requirement}");
    }
}

#[test]
fn headers_end_where_python_ends_them() {
    for start in ["Name: d\r", "Name: d\r\n \r\n", " stray\nName: d\n"] {
        assert_eq!(rules_of_metadata(&format!("{start}{URL}")), "high url-dependency", "{start:?}");
    }
    assert_eq!(rules_of_metadata("Name: d\nrequires-dist: x\n\t@ https://example.com/x.zip"), "high url-dependency");
    assert_eq!(rules_of_metadata(&format!("Name: d\n\n{URL}")), "");
}

#[test]
fn one_line_many_times_is_one_dependency() {
    assert_eq!(rules_of_metadata(&"Requires-Dist: x>=1\n".repeat(200_000)), "medium new-dependency");
}

#[test]
fn a_section_of_requires_txt_is_an_extra_unless_it_is_only_a_marker() {
    let info = ("d/PKG-INFO", "Name: d\n");
    let rules_of = |text| rules(&compare("zip", &[info], &[info, ("d/d.egg-info/requires.txt", text)]));
    assert_eq!(rules_of("[a:os_name=='nt']\nx\n"), "");
    assert_eq!(rules_of("[:os_name=='nt']\nx\n"), "medium new-dependency");
}
