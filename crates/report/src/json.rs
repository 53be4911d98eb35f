use std::io::{self, Write};

use serde::Serialize;
use shipdiff_syntax::invisible::is_invisible;

/// Writes JSON in which the characters that a terminal could act on are escaped too, not only those JSON requires.
pub fn write(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let json = serde_json::to_string_pretty(value)?;
    let mut done = 0;
    for (at, found) in json.match_indices(is_invisible) {
        out.write_all(&json.as_bytes()[done..at])?;
        found.encode_utf16().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
        done = at + found.len();
    }
    writeln!(out, "{}", &json[done..])
}
