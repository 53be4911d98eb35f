//! Where npm puts an entry.

use crate::tree::{is_creatable, normalize};

const MAX_SEGMENTS: usize = 1024;
const SEPARATORS: [char; 2] = ['/', '\\'];

/// The entry's path below the package's folder, or why npm drops it.
pub(super) fn installed(name: &str, link: Option<&str>) -> Result<String, &'static str> {
    let (_, rest) = name.split_once('/').ok_or("it is outside the package's folder")?;
    if rest.split('/').count() > MAX_SEGMENTS {
        return Err("its path is too deep");
    }
    let rest = without_root(rest);
    if rest.split(SEPARATORS).any(|segment| segment == "..") {
        return Err("its path contains `..`");
    }
    // A pax header can give a plain file a link target, which npm checks all the same.
    if let Some(link) = link {
        let folder = rest.rsplit_once('/').unwrap_or_default().0;
        let target = format!("{folder}/{}", without_root(link).replace('\\', "/"));
        normalize(target.as_bytes()).ok_or("its link target leaves the package")?;
    }
    let path = rest.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect::<Vec<_>>().join("/");
    if path.is_empty() || !is_creatable(path.as_bytes()) { Err("no file can have that name") } else { Ok(path) }
}

fn without_root(mut path: &str) -> &str {
    while !root_of(path).is_empty() {
        path = &path[root_of(path).len()..];
    }
    path
}

/// The start of `path` that makes it absolute on Unix or on Windows.
pub(super) fn root_of(path: &str) -> &str {
    let length = match path.as_bytes() {
        [b'\\', b'/' | b'\\', ..] | [b'/', b'/', b'?', b'/', ..] => share_length(path).unwrap_or(1),
        [b'/' | b'\\', ..] => 1,
        [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => 3,
        [drive, b':', ..] if drive.is_ascii_alphabetic() => 2,
        _ => 0,
    };
    &path[..length]
}

/// The length of a leading `\\server\share\`.
fn share_length(path: &str) -> Option<usize> {
    let (server, rest) = path[2..].split_once(SEPARATORS)?;
    let share = rest.trim_start_matches(SEPARATORS);
    let after = share.split_once(SEPARATORS).unwrap_or_default().1;
    (!server.is_empty() && !share.is_empty()).then(|| path.len() - after.len())
}
