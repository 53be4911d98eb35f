//! Tells compiled code by its first bytes, whatever the file is called.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Format {
    Elf,
    Pe,
    MachO,
    UniversalMachO,
    Wasm,
    JavaClass,
    StaticLibrary,
    CompiledPython,
}

impl Format {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Elf => "an ELF executable or library",
            Self::Pe => "a Windows executable or library",
            Self::MachO => "a Mach-O executable or library",
            Self::UniversalMachO => "a universal Mach-O executable or library",
            Self::Wasm => "a WebAssembly module",
            Self::JavaClass => "a Java class",
            Self::StaticLibrary => "a static library",
            Self::CompiledPython => "compiled Python",
        }
    }

    /// The same for formats that one system loads.
    pub fn family(self) -> Self {
        if self == Self::UniversalMachO { Self::MachO } else { self }
    }
}

pub fn format_of(bytes: &[u8]) -> Option<Format> {
    Some(match bytes {
        [0x7f, b'E', b'L', b'F', ..] => Format::Elf,
        [b'M', b'Z', rest @ ..] if rest.iter().take(62).any(|byte| *byte == 0) => Format::Pe,
        [0xcf | 0xce, 0xfa, 0xed, 0xfe, ..] | [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..] => Format::MachO,
        [0xca, 0xfe, 0xba, 0xbe | 0xbf, 0, 0, 0, 0..45, ..] => Format::UniversalMachO,
        [0xca, 0xfe, 0xba, 0xbe, ..] => Format::JavaClass,
        [0, b'a', b's', b'm', ..] => Format::Wasm,
        [b'!', b'<', b'a', b'r', b'c', b'h', b'>', b'\n', ..] => Format::StaticLibrary,
        [_, 0x0c..=0x0f, b'\r', b'\n', 0..=3, 0, 0, 0, ..] | [0x03, 0xf3, b'\r', b'\n', ..] => Format::CompiledPython,
        _ => return None,
    })
}
