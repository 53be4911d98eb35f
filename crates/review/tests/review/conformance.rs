//! TC39's source map tests (tc39/source-map-tests), from the folder that `SHIPDIFF_TEST_SOURCE_MAPS` names.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use shipdiff_syntax::source_map::{Position, SourceMap};

use crate::support::review;

#[test]
fn valid_maps_decode_and_invalid_ones_are_never_folded() {
    let Some(folder) = std::env::var_os("SHIPDIFF_TEST_SOURCE_MAPS").map(PathBuf::from) else {
        return eprintln!("skipped: SHIPDIFF_TEST_SOURCE_MAPS is not set");
    };
    let suite: Value = serde_json::from_slice(&fs::read(folder.join("source-map-spec-tests.json")).unwrap()).unwrap();
    let mut checked = 0;
    for case in suite["tests"].as_array().unwrap() {
        let text = fs::read_to_string(folder.join("resources").join(case["sourceMapFile"].as_str().unwrap())).unwrap();
        let parsed = SourceMap::parse(text.as_bytes());
        assert_eq!(parsed.is_ok(), case["sourceMapIsValid"], "{}: {:?}", case["name"], parsed.err());
        let Ok(map) = parsed else {
            let file = &review(&[("a.js.map", format!("{text} "))], &[("a.js.map", &text)])[0];
            assert!(file.fold.is_none() && file.views.len() == 1 && !file.view_errors.is_empty(), "{}", case["name"]);
            continue;
        };
        for action in
            case["testActions"].as_array().into_iter().flatten().filter(|it| it["actionType"] == "checkMapping")
        {
            let number = |key: &str| action[key].as_u64().unwrap() as u32;
            let found = map
                .originals(&[Position { line: number("generatedLine"), column: number("generatedColumn") }])
                .unwrap()[0];
            let found = found
                .map(|it| json!([map.sources[it.source].name, it.position.line, it.position.column, map.name(&it)]));
            let expected =
                json!(["originalSource", "originalLine", "originalColumn", "mappedName"].map(|key| &action[key]));
            assert_eq!(found.unwrap_or(json!([null, null, null, null])), expected, "{}", case["name"]);
            checked += 1;
        }
    }
    assert!(checked > 50);
}
