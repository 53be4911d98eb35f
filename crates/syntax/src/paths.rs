//! Paths within a package.

/// The path in the package that `url`, written in the file at `base`, names.
pub fn resolve(base: &str, url: &str) -> Option<String> {
    if url.contains(':') || url.starts_with('/') {
        return None;
    }
    let folder_end = |path: &str| path.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1);
    // Until the end, each segment is followed by a slash.
    let mut path = String::with_capacity(base.len() + url.len() + 1);
    path.push_str(&base[..folder_end(base)]);
    for segment in url.split(['?', '#']).next()?.split('/') {
        match segment {
            "" | "." => {}
            ".." => path.truncate(folder_end(path.strip_suffix('/')?)),
            name => path.extend([name, "/"]),
        }
    }
    path.pop();
    Some(path)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// All of a path before its last segment, with the slash.
pub fn folder_of(path: &str) -> &str {
    &path[..path.len() - file_name(path).len()]
}

/// No file system has longer names, and only the end of a path is compared.
pub const MAX_NAME_BYTES: usize = 1024;
