//! Finds the hosts that a binary's strings name.
//!
//! Rust and Go store strings without an end, so `https://example.com` may be followed at once by `invalid digit`. A host
//! is therefore cut after its top-level domain, which also keeps it the same when its neighbour changes.

use std::{collections::BTreeSet, net::Ipv4Addr, sync::LazyLock};

use regex::bytes::Regex;

use super::{imports::Result, site::Site};
use crate::kinds::EffectKind;

const MAX_ADDRESSES: usize = 5000;
const MAX_HOST_BYTES: usize = 253;

/// A word that is run on to a host is told from it by these.
const DOMAINS: &str = "com org net edu gov info dev app xyz top site online cloud tech onion io rs sh ai co me";

/// What compilers, their libraries, licences, standards and code signatures leave in a binary. Nobody else can publish
/// at these, which is why no host of repositories is among them.
const TOOLCHAIN_DOMAINS: &str = "rust-lang.org docs.rs golang.org go.dev gnu.org llvm.org python.org openssl.org \
    apache.org unicode.org w3.org ietf.org rfc-editor.org whatwg.org schemas.microsoft.com www.microsoft.com \
    crl.microsoft.com www.apple.com crl.apple.com ocsp.apple.com certs.apple.com digicert.com sectigo.com usertrust.com \
    globalsign.com ns.adobe.com ns.apple.com ns.google.com";

static AUTHORITY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^(?:[\w.%:-]{1,200}@)?([A-Za-z0-9][A-Za-z0-9.-]{3,})").expect("the pattern is valid")
});
/// Without a scheme, four numbers are an address only if they are a whole C string or have a port.
static BARE_IP: LazyLock<Regex> = LazyLock::new(|| {
    let ip = r"\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3}";
    Regex::new(&format!(r"(?-u)\x00({ip})\x00|({ip}):\d\d")).expect("the pattern is valid")
});

pub(super) fn collect(bytes: &[u8], sites: &mut BTreeSet<Site>) -> Result {
    let in_urls = memchr::memmem::find_iter(bytes, b"://").filter_map(|at| host_at(bytes, at));
    for name in in_urls.chain(bare_ips(bytes)) {
        if sites.len() >= MAX_ADDRESSES {
            return Err("it holds too many addresses".into());
        }
        sites.insert(Site { effect: EffectKind::Address, name });
    }
    Ok(())
}

fn host_at(bytes: &[u8], colon: usize) -> Option<String> {
    let has_scheme = ["http", "https", "ws", "wss", "ftp", "tcp", "udp"];
    if !has_scheme.iter().any(|scheme| bytes[..colon].ends_with(scheme.as_bytes())) {
        return None;
    }
    let rest = &bytes[colon + 3..bytes.len().min(colon + 2 * MAX_HOST_BYTES)];
    let found = AUTHORITY.captures(rest)?.get(1)?;
    let text = str::from_utf8(found.as_bytes()).ok()?.trim_end_matches('.');
    if text.starts_with(|c: char| c.is_ascii_digit())
        && let Ok(ip) = text.trim_end_matches(|c: char| !c.is_ascii_digit()).parse()
    {
        return is_remote(ip).then(|| ip.to_string());
    }
    let is_whole = matches!(rest.get(found.end()), Some(b'/' | 0));
    let host = if is_whole && !text.ends_with("http") { text } else { without_neighbour(text) }.to_ascii_lowercase();
    let is_toolchain = |domain: &str| host.strip_suffix(domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
    (crate::addresses::is_reachable(&host) && !TOOLCHAIN_DOMAINS.split(' ').any(is_toolchain)).then_some(host)
}

/// Only the last label is cut, so that `gnu.org.example.com` never passes for `gnu.org`.
fn without_neighbour(text: &str) -> &str {
    let last = text.rfind('.').map_or(0, |dot| dot + 1);
    let label = &text[last..];
    let domain = DOMAINS.split(' ').find(|domain| label.starts_with(domain)).map(str::len);
    // Any other word that is run on mostly starts with a capital.
    let length = domain.or_else(|| label.find(|c: char| c.is_ascii_uppercase()).filter(|length| *length > 0));
    &text[..length.map_or(text.len(), |length| last + length)]
}

fn bare_ips(bytes: &[u8]) -> impl Iterator<Item = String> {
    // Searching from the dots is many times faster than running the pattern over machine code.
    let is_candidate =
        |dot: &usize| *dot > 0 && bytes[dot - 1].is_ascii_digit() && bytes.get(dot + 1).is_some_and(u8::is_ascii_digit);
    memchr::memchr_iter(b'.', bytes).filter(is_candidate).filter_map(|dot| {
        let digits = bytes[..dot].iter().rev().take(4).take_while(|byte| byte.is_ascii_digit()).count();
        let before = (dot - digits).checked_sub(1).filter(|before| bytes[*before] != b'.')?;
        let found = BARE_IP.captures(&bytes[before..bytes.len().min(dot + 17)])?;
        let text = found.get(1).or(found.get(2)).filter(|text| text.start() == 1)?;
        let ip: Ipv4Addr = str::from_utf8(text.as_bytes()).ok()?.parse().ok()?;
        // Versions and the identifiers in certificates start with small numbers.
        let is_version = found.get(1).is_some() && (ip.octets()[0] < 3 || ip.octets().iter().all(|part| *part < 32));
        (is_remote(ip) && !is_version).then(|| ip.to_string())
    })
}

fn is_remote(ip: Ipv4Addr) -> bool {
    !ip.is_loopback() && !ip.is_unspecified() && ip.octets()[0] < 224
}
