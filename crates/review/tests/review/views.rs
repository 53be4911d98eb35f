use base64::{Engine, prelude::BASE64_STANDARD};
use shipdiff_review::view::ViewKind;

use crate::support::{map, review, shown};

fn pretty(path: &str, old: &str, new: &str) -> String {
    let file = &review(&[(path, old)], &[(path, new)])[0];
    assert_eq!(file.views[0].kind, ViewKind::Pretty, "{:?}", file.view_errors);
    shown(file)
}

fn script(old: &str, new: &str) -> String {
    pretty("a.min.js", old, new)
}

#[test]
fn renaming_leaves_only_the_real_change() {
    assert_eq!(script("!function(a,b){f(a);g(b);return a}()", "!function(x,y){f(x);h(1);g(y);return x}()"), "+h(1);\n");
    assert_eq!(
        script("!function(a,b){f(a,b);return a-b}()", "!function(x,y){f(x,y);return y-x}()"),
        "-return x - y;\n+return y - x;\n"
    );
}

#[test]
fn names_that_other_code_can_see_are_kept() {
    for (old, new) in [
        ("var a=1", "var b=1"),
        ("export const a=1", "export const b=1"),
        ("let a;export{a}", "let b;export{b}"),
        ("import{a}from'm';a()", "import{b}from'm';b()"),
        ("!function(a){f({a})}()", "!function(b){f({b})}()"),
        ("!function({a}){f(a)}()", "!function({b}){f(b)}()"),
        ("!function(a){eval(s)}()", "!function(b){eval(s)}()"),
        ("!function(a){with(o)f(a)}()", "!function(b){with(o)f(b)}()"),
        ("!function(){{function a(){}}b()}()", "!function(){{function b(){}}b()}()"),
        // The same text, but `b` has come to mean the parameter.
        ("!function(a){f(b)}()", "!function(b){f(b)}()"),
        ("!function(b){g(function(a){f(b)})}()", "!function(b){g(function(b){f(b)})}()"),
    ] {
        assert_ne!(script(old, new), "", "{old}");
    }
}

#[test]
fn comments_spellings_and_meaningful_line_breaks_are_kept() {
    for (old, new) in [
        ("f(/*a*/1)", "f(/*b*/1)"),
        ("f(1e3,'a')", "f(1000,'a')"),
        ("f('a')", "f('\\x61')"),
        ("f(`a\nb`)", "f(`ab`)"),
        ("f(1//c\n,g()\n)", "f(1//c,g()\n)"),
        ("function f(){return\ng()}", "function f(){return g()}"),
        ("f(a+\n+b)", "f(a++ +b)"),
    ] {
        assert_ne!(script(old, new), "", "{old}");
    }
}

#[test]
fn style_sheets_and_one_line_json() {
    assert_eq!(pretty("a.min.css", "a{b:url(x;y);c:'}';d:1}e{f:2}", "a{b:url(x;y);c:'}';d:2}e{f:2}"), "-d:1\n+d:2\n");
    let json = |rest: &str| format!(r#"{{"text":"{}","key":1,{rest}"last":[]}}"#, "a, b ".repeat(20));
    assert_eq!(pretty("a.json", &json(""), &json(r#""key":2,"#)), "+\"key\": 2,\n");
}

#[test]
fn sources_are_diffed_one_by_one_with_third_party_ones_last() {
    let with = |n: &str| {
        map(&[("node_modules/x.js", &format!("x({n})")), ("same.js", "s"), ("src/a.js", &format!("a({n})"))], "AAAA")
    };
    let file = &review(&[("a-0123abcd.js.map", with("1"))], &[("a-9876fedc.js.map", with("2"))])[0];
    assert_eq!((file.views[0].kind, shown(file).as_str()), (ViewKind::Sources, "-a(1)\n+a(2)\n-x(1)\n+x(2)\n"));
}

#[test]
fn an_inline_map_is_decoded_beside_its_code_and_names_the_origin() {
    let with = |n: &str| {
        let map = map(&[("a.ts", &format!("\n\ntyped({n})"))], ";AAEA");
        format!(
            "top();\nbuilt({n});\n//# sourceMappingURL=data:application/json;base64,{}\n",
            BASE64_STANDARD.encode(map)
        )
    };
    let file = &review(&[("a.js", with("1"))], &[("a.js", with("2"))])[0];
    assert_eq!(shown(file), "-built(1);\n+built(2);\n-typed(1)\n+typed(2)\n");
    assert_eq!(file.views[0].sections[0].marks[0].origin.as_deref(), Some("a.ts:3"));
}

#[test]
fn a_map_without_contents_says_what_moved() {
    let with = |mappings: &str| {
        [
            ("dist/a.d.ts.map", format!(r#"{{"version":3,"sources":["../a.ts"],"mappings":"{mappings}"}}"#)),
            ("a.ts", String::new()),
        ]
    };
    let view = &review(&with("AAAA;AACA"), &with("AAAA;AAEA"))[0].views[0];
    assert_eq!((view.kind, &view.sections[0].links[..]), (ViewKind::Mappings, &["a.ts".to_owned()][..]));
    assert!(view.sections[0].note.as_ref().unwrap().contains("from 2 to 2"));
}
