//! What npm does to the files that `package.json` names as commands.

use serde_json::Value;

use crate::{Mode, OddityKind, tree::Tree};

/// npm looks for the shebang's end only this far into a file.
const SHEBANG_WINDOW: usize = 2048;

/// Makes each command executable, and takes the CR off its shebang.
pub(super) fn link(tree: &mut Tree) {
    let Some(manifest) = tree.file_mut("package.json") else { return };
    let text = String::from_utf8_lossy(&manifest.contents);
    let Ok(manifest) = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')) else { return };
    for target in targets(&manifest, tree) {
        let Some(file) = tree.file_mut(&target) else { continue };
        file.mode = Mode::Executable;
        let start = &file.contents[..file.contents.len().min(SHEBANG_WINDOW)];
        if let Some(end) = memchr::memchr(b'\n', start)
            && let [b'#', b'!', _, .., b'\r'] = start[..end]
        {
            let fixed = [&file.contents[..end - 1], &file.contents[end..]].concat();
            // npm rewrites the file as a string, which replaces bytes that are not UTF-8.
            file.contents = String::from_utf8_lossy(&fixed).into_owned().into();
            tree.oddities.harmless(OddityKind::InstallerEdit, Some(&target), "npm removes the CR after its shebang");
        }
    }
}

fn targets(manifest: &Value, tree: &Tree) -> Vec<String> {
    let listed: Vec<&Value> = match &manifest["bin"] {
        bin @ Value::String(_) if manifest["name"].is_string() => vec![bin],
        Value::Array(bins) => bins.iter().collect(),
        Value::Object(bins) => bins.values().collect(),
        _ => {
            let Some(folder) = manifest["directories"]["bin"].as_str().map(confined) else { return Vec::new() };
            let prefix = format!("{folder}/");
            let is_command = |path: &&String| path.starts_with(&prefix) && !path[folder.len()..].contains("/.");
            return tree.files().iter().map(|it| &it.path).filter(is_command).cloned().collect();
        }
    };
    listed.into_iter().filter_map(Value::as_str).map(confined).collect()
}

/// Resolves a path as if the package's folder were the root of the disk.
fn confined(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." => segments.truncate(segments.len().saturating_sub(1)),
            name => segments.push(name),
        }
    }
    segments.join("/")
}
