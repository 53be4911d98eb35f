//! The machines that a project installs on.

mod restriction;

use std::{fmt, str::FromStr};

pub use self::restriction::Restriction;

/// Node's names, each followed by the others that people use.
const SYSTEMS: [&str; 9] =
    ["linux", "darwin macos", "win32 windows", "freebsd", "openbsd", "netbsd", "android", "aix", "sunos"];
const PROCESSORS: [&str; 8] = [
    "x64 x86_64 amd64",
    "arm64 aarch64",
    "ia32 x86 i686",
    "arm armv7l",
    "ppc64 ppc64le",
    "s390x",
    "riscv64",
    "loong64",
];

/// The machines to install on. An empty list stands for all platforms, or all versions of Python.
#[derive(Clone, Debug, Default)]
pub struct Machines {
    pub platforms: Vec<Platform>,
    pub pythons: Vec<Python>,
}

impl Machines {
    /// Those that most projects install on.
    pub fn usual() -> Self {
        let platforms = [("linux", "x64"), ("linux", "arm64"), ("darwin", "arm64"), ("win32", "x64")];
        Self {
            platforms: platforms.map(|(os, cpu)| Platform { os, cpu, is_musl: false }).into(),
            pythons: (8..=15).map(|minor| Python { minor }).collect(),
        }
    }

    pub fn is_any(&self) -> bool {
        self.platforms.is_empty() && self.pythons.is_empty()
    }
}

/// `linux-x64, Python 3.11`.
impl fmt::Display for Machines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pythons = self.pythons.iter().map(|python| format!("Python {python}"));
        let names: Vec<_> = self.platforms.iter().map(Platform::to_string).chain(pythons).collect();
        f.write_str(&names.join(", "))
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MachineError {
    #[error("a platform is written OS-CPU or linux-CPU-musl, such as linux-x64 or darwin-arm64")]
    PlatformForm,
    #[error("`{name}` is not one of {known}")]
    UnknownName { name: String, known: String },
    #[error("a version of Python is written 3.Y, such as 3.11")]
    PythonForm,
}

/// `OS-CPU[-musl]`. Linux without `-musl` has glibc.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform {
    /// As Node names it.
    pub os: &'static str,
    pub cpu: &'static str,
    pub is_musl: bool,
}

impl FromStr for Platform {
    type Err = MachineError;

    fn from_str(text: &str) -> Result<Self, MachineError> {
        let (os, cpu, libc) = match text.split('-').collect::<Vec<_>>()[..] {
            [os, cpu] => (os, cpu, ""),
            [os @ "linux", cpu, libc @ ("musl" | "gnu" | "glibc")] => (os, cpu, libc),
            _ => return Err(MachineError::PlatformForm),
        };
        Ok(Self { os: usual_name(os, &SYSTEMS)?, cpu: usual_name(cpu, &PROCESSORS)?, is_musl: libc == "musl" })
    }
}

/// Whether a word names a system, as in the version `1.1.0-linux-x64`.
pub fn is_system_name(word: &str) -> bool {
    SYSTEMS.iter().any(|names| names.split(' ').any(|known| known == word))
}

/// A mistyped name is refused, because no package would match it and all would be skipped.
fn usual_name(name: &str, table: &[&'static str]) -> Result<&'static str, MachineError> {
    let first = |names: &&'static str| names.split(' ').next().unwrap_or_default();
    let found = table.iter().find(|names| names.split(' ').any(|known| known == name));
    found.map(first).ok_or_else(|| MachineError::UnknownName {
        name: name.to_owned(),
        known: table.iter().map(first).collect::<Vec<_>>().join(", "),
    })
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}{}", self.os, self.cpu, if self.is_musl { "-musl" } else { "" })
    }
}

/// The usual build of CPython 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Python {
    pub minor: u8,
}

impl FromStr for Python {
    type Err = MachineError;

    fn from_str(text: &str) -> Result<Self, MachineError> {
        let minor = text.strip_prefix("3.").and_then(|minor| minor.parse().ok());
        minor.map(|minor| Self { minor }).ok_or(MachineError::PythonForm)
    }
}

impl fmt::Display for Python {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "3.{}", self.minor)
    }
}
