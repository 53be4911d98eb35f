//! The names of what the language and other packages provide.

use bytes::Bytes;
/// Something that the language or another package provides.
#[derive(Clone, PartialEq)]
pub struct Api {
    /// Such as `fetch`, `child_process.exec` or `https.request().write`.
    pub path: String,
    /// Whether it comes from an import, and is no global.
    pub is_imported: bool,
    /// For an open file, its name.
    pub file: Option<Bytes>,
}

const GLOBAL_OBJECTS: [&str; 7] = ["globalThis", "global", "window", "self", "top", "builtins", "__builtins__"];

pub fn root(path: &str) -> &str {
    path.bytes().position(|byte| matches!(byte, b'.' | b'(')).map_or(path, |end| &path[..end])
}

pub fn last_name(path: &str) -> &str {
    path.bytes().rposition(|byte| byte == b'.').map_or(path, |dot| &path[dot + 1..])
}

/// Where in the path each `()` stands.
pub fn calls_in(path: &str) -> impl Iterator<Item = usize> {
    path.as_bytes().windows(2).enumerate().filter(|(_, pair)| pair == b"()").map(|(at, _)| at)
}

/// The one name of something that has several.
pub fn canonical(path: &str) -> &str {
    let path = path.strip_prefix("globalThis.").or_else(|| path.strip_prefix("builtins.")).unwrap_or(path);
    match path {
        _ if GLOBAL_OBJECTS.contains(&path) => "globalThis",
        "module.require" | "module._load" | "require.main.require" | "process.mainModule.require" => "require",
        "process.getBuiltinModule" | "__non_webpack_require__" => "require",
        "module.constructor" | "module.Module" | "module.parent" => "module",
        "constructor.constructor"
        | "Function.constructor"
        | "Object.constructor"
        | "Function.prototype.constructor" => "Function",
        "__file__" | "module.filename" | "import.meta.url" | "import.meta.filename" => OWN_FILE,
        "import.meta.dirname" => OWN_FOLDER,
        "buffer.Buffer" => "Buffer",
        "buffer.atob" => "atob",
        _ => path,
    }
}

pub fn canonical_module(name: &str) -> &str {
    if name == "bun" { "Bun" } else { name.trim_start_matches("node:").trim_end_matches("/promises") }
}

/// The names by which a module knows where it is.
pub const OWN_FILE: &str = "__filename";
pub const OWN_FOLDER: &str = "__dirname";
