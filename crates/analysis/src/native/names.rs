//! The names of binaries and libraries, without what a rebuild changes in them.

use std::sync::LazyLock;

use regex::Regex;

use crate::kinds::EffectKind;

/// What a compiler links into any program, and the system's own libraries. The functions that are taken from these are judged one by one.
static RUNTIME: LazyLock<Regex> = LazyLock::new(|| {
    let unix = r"ld-(linux|musl).*|ld64|lib(c|c\.musl.*|m|dl|rt|util|pthread|gcc_s.*|stdc\+\+|c\+\+(abi|_shared)?|atomic|unwind|system(\.b)?|iconv|objc(\.a)?|thr|python[\d.]*[mt]?)|corefoundation|coreservices|foundation";
    let windows = r"kernel32|user32|shlwapi|ole32|oleaut32|psapi|userenv|ntdll|advapi32|bcrypt(primitives)?|ucrtbase|msvcrt|(vcruntime|msvcp)[\d_]*|api-ms-win-.*|python\d*t?|node(\.exe)?|libnode";
    compile(&format!("^({unix}|{windows})$"))
});
static NETWORKING: LazyLock<Regex> = LazyLock::new(|| {
    compile("^(libcurl.*|libssh2?|libresolv|cfnetwork|network|ws2_32|wsock32|winhttp|wininet|urlmon|dnsapi)$")
});
/// From `libz-1a2b3c4d.so.1.3` and `libz.1.3.dylib`, this leaves `libz`.
static LIBRARY_ENDING: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(-[0-9a-f]{8,32})*(\.\d+)*(\.(so|dylib|dll)(\.\d+\w*)*)?$"));
/// A hash, a tag of an interpreter or an ABI, or a version. The 64 of `arm64` and `x86_64` is none of these.
static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    let tags = r"(?:cpython-|pypy)\d+[a-z]?-[\w-]+|(?:cpython-|cp|pypy|pp|abi|napi-?v?|node-?v?|electron-?v?)\d+[a-z]?";
    let versions = r"v?\d+(?:\.\d+)*(?:-?(?:a|b|rc|alpha|beta|dev|post)\.?\d*)?";
    compile(&format!(
        r"(x86[_-]64)|(?:^|[-._])[0-9a-f]{{7,64}}(?:\b|_)|[-._]?\b(?:{tags}|{versions})\b|[_r]\d+(?:\.\d+)+"
    ))
});

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// What linking a library amounts to, and its name. `None` for a compiler's or an interpreter's own.
pub(super) fn library(path: &str) -> Option<(EffectKind, String)> {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
    let name = LIBRARY_ENDING.replace(&name, "").into_owned();
    let effect = if NETWORKING.is_match(&name) { EffectKind::Network } else { EffectKind::NativeLoad };
    (!RUNTIME.is_match(&name)).then_some((effect, name))
}

/// The same for the paths of two builds of one binary.
pub fn stable_name(path: &str) -> String {
    VOLATILE.replace_all(path, "$1").into_owned()
}
