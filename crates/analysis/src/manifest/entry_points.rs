//! The files that `package.json` offers to be loaded.

use serde_json::Value;

const ENTRY_FIELDS: [&str; 6] = ["main", "module", "browser", "bin", "exports", "imports"];

/// As specifiers in the manifest itself. Only a type checker follows the condition `types`.
pub fn entry_points(json: &Value) -> Vec<String> {
    let mut specifiers = Vec::new();
    let has_conditions = |field: &str| matches!(field, "exports" | "imports");
    let mut pending: Vec<_> =
        ENTRY_FIELDS.iter().filter_map(|field| Some((json.get(field)?, has_conditions(field)))).collect();
    while let Some((value, has_conditions)) = pending.pop() {
        match value {
            Value::String(path) => specifiers.push(format!("./{path}")),
            Value::Array(values) => pending.extend(values.iter().map(|value| (value, has_conditions))),
            Value::Object(values) => {
                let loaded = values.iter().filter(|(key, _)| !has_conditions || key.split('@').next() != Some("types"));
                pending.extend(loaded.map(|(_, value)| (value, has_conditions)));
            }
            _ => {}
        }
    }
    specifiers
}
