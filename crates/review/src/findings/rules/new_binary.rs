//! `new-binary`: native code cannot be read in a diff, and can do anything.
//!
//! For example, a Windows library that is shipped as `logo.png`.

use std::hash::Hash;

use shipdiff_diff::Change;

use crate::findings::{
    Context, Rule,
    evidence::{Evidence, Place},
};

pub(super) struct NewBinary<'a> {
    change: Change<'a>,
    format: &'static str,
}

impl Evidence for NewBinary<'_> {
    const RULE: Rule = Rule::NewBinary;

    fn identity(&self) -> impl Eq + Hash {
        self.change.path()
    }

    fn place(&self, _: &Context) -> Place {
        Place::file(self.change.path())
    }

    fn message(&self) -> String {
        format!("{} is {}", self.format, if self.change.old().is_some() { "changed" } else { "added" })
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<NewBinary<'a>> {
    let mut found = Vec::new();
    for &change in context.changes {
        let (old, new) = change.contents();
        found.extend(executable(new).filter(|_| old != new).map(|format| NewBinary { change, format }));
    }
    found
}

fn executable(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [0x7f, b'E', b'L', b'F', ..] => "an ELF executable or library",
        [b'M', b'Z', rest @ ..] if rest.iter().take(62).any(|byte| *byte == 0) => "a Windows executable or library",
        [0xcf | 0xce, 0xfa, 0xed, 0xfe, ..] | [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..] => "a Mach-O executable or library",
        [0xca, 0xfe, 0xba, 0xbe | 0xbf, 0, 0, 0, 0..45, ..] => "a universal Mach-O executable or library",
        [0xca, 0xfe, 0xba, 0xbe, ..] => "a Java class",
        [0, b'a', b's', b'm', ..] => "a WebAssembly module",
        [b'!', b'<', b'a', b'r', b'c', b'h', b'>', b'\n', ..] => "a static library",
        [_, 0x0c..=0x0f, b'\r', b'\n', 0..=3, 0, 0, 0, ..] | [0x03, 0xf3, b'\r', b'\n', ..] => "compiled Python",
        _ => return None,
    })
}
