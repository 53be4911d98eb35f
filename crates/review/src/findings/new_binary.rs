use shipdiff_diff::Change;

use super::{Case, Finding, Rule};

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let finding = |change: &Change| {
        let (old, new) = change.contents();
        let what = executable(new).filter(|_| old != new)?;
        let verb = if change.old().is_some() { "changed" } else { "added" };
        Some(Finding::new(Rule::NewBinary, format!("{what} is {verb}")).in_file(change.path()))
    };
    case.changes.iter().filter_map(finding).collect()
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
