//! Pax and long-name headers, as node-tar merges them.

use super::header::{is_js_blank, parse_int, text};
use crate::Error;

/// The overrides that extended headers have collected.
#[derive(Default)]
pub(super) struct Extended {
    pub path: Option<String>,
    pub link: Option<String>,
    pub size: Option<u64>,
    other_keys: Vec<&'static str>,
}

impl Extended {
    pub fn overrides(&self, key: &str) -> bool {
        self.other_keys.contains(&key)
    }

    /// Takes in a pax header. Tells whether all of it was well-formed.
    ///
    /// node-tar splits at line feeds, not by the records' lengths, so a record inside another's value counts.
    pub fn merge_pax(&mut self, body: &[u8]) -> Result<bool, Error> {
        let body = String::from_utf8_lossy(body);
        let mut is_well_formed = true;
        for line in body.strip_suffix('\n').unwrap_or(&body).split('\n') {
            let length = line.len() + 1;
            if parse_int(line, 10) != Some(length as i64) {
                is_well_formed = false;
                continue;
            }
            let record: String = line.chars().skip(length.to_string().len() + 1).collect();
            let (key, value) = record.split_once('=').unwrap_or((&record, ""));
            let value = text(value.as_bytes());
            match key {
                "path" => self.path = Some(value),
                "linkpath" => self.link = Some(value),
                "size" => self.size = size(&value)?.or(self.size),
                _ => {
                    let known = ["uid", "gid", "mtime", "atime", "ctime"].into_iter().find(|it| *it == key);
                    let new = known.filter(|key| !self.overrides(key));
                    self.other_keys.extend(new);
                }
            }
        }
        Ok(is_well_formed)
    }
}

/// JavaScript's `+value`, kept if it is not negative.
fn size(value: &str) -> Result<Option<u64>, Error> {
    let value = value.trim_matches(is_js_blank);
    let radix = match value.get(..2) {
        _ if value.is_empty() => return Ok(Some(0)),
        Some("0x" | "0X") => 16,
        Some("0o" | "0O") => 8,
        Some("0b" | "0B") => 2,
        // Rust also reads `inf` and `nan`, which JavaScript does not.
        _ if value.contains(['n', 'N']) && value.trim_start_matches('+') != "Infinity" => return Ok(None),
        _ => {
            return match value.parse::<f64>().ok().filter(|it| *it >= 0.0) {
                Some(size) if size.fract() != 0.0 => Err(Error::Corrupt(format!("a pax header gives the size {size}"))),
                size => Ok(size.map(|it| it as u64)),
            };
        }
    };
    Ok(u64::from_str_radix(&value[2..], radix).ok().filter(|_| !value[2..].starts_with('+')))
}
