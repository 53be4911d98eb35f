use std::fmt::Write as _;

/// A path as git writes it: C-quoted, with its prefix, if it has a quote, a backslash or anything but printable ASCII.
pub(super) fn quoted(prefix: &str, path: &[u8]) -> String {
    let mut text = String::from(prefix);
    for &byte in path {
        match byte {
            b'"' | b'\\' => text.extend(['\\', char::from(byte)]),
            7..=13 => text.extend(['\\', char::from(b"abtnvfr"[usize::from(byte) - 7])]),
            b' '..=b'~' => text.push(char::from(byte)),
            _ => {
                let _ = write!(text, "\\{byte:03o}");
            }
        }
    }
    if text.len() == prefix.len() + path.len() { text } else { format!("\"{text}\"") }
}
