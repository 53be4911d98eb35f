//! Finds the addresses in a string.

use std::{net::Ipv4Addr, sync::LazyLock};

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use shipdiff_syntax::patterns::compile;

/// A longer string is data or a template, in which only a URL is told from noise.
const MAX_WHOLE_BYTES: usize = 254;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AddressKind {
    Url,
    Host,
    Ip,
    Mail,
    Wallet,
}

impl AddressKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Url => "url",
            Self::Host => "host",
            Self::Ip => "ip",
            Self::Mail => "e-mail",
            Self::Wallet => "wallet",
        }
    }
}

pub struct Address<'a> {
    pub kind: AddressKind,
    pub whole: &'a str,
    /// What tells it from others: a URL's host, or else all of it.
    pub name: &'a str,
}

static URL: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"(?i)\b(?:https?|wss?|ftp)://(?:[\w.:%-]*@)?([\w-]+(?:\.[\w-]+)+)[!#-&*-;=?-\[\]_a-z~]{0,300}"#)
});
static MAIL: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^(?:[\w .-]*<|(?i:b?cc|to): *)?([\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,12})>?\s*$"));
static WALLET: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"^(0x[0-9a-fA-F]{40}|(bc|ltc)1[02-9ac-hj-np-z]{25,60}|[13T][1-9A-HJ-NP-Za-km-z]{32,33}|[48][1-9A-HJ-NP-Za-km-z]{94})$",
    )
});
static HOST: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^\.?((?:[a-z0-9-]+\.)+([a-z]{2,12}|\d{1,3}))(:\d+)?(/\S*)?$"));

/// The endings for which a bare name is sooner a host than a file or a member.
const HOST_ENDINGS: [&str; 14] =
    ["com", "net", "org", "io", "xyz", "ru", "cn", "top", "site", "online", "cloud", "onion", "club", "biz"];

const PRIVATE_ENDINGS: [&str; 5] = [".internal", ".local", ".lan", ".corp", ".svc"];

pub fn starts_as_url(text: &[u8]) -> bool {
    ["http://", "https://", "ws://", "wss://"].iter().any(|scheme| text.starts_with(scheme.as_bytes()))
}

/// Whether a text that is about to be used holds a URL, or is a host.
pub fn names_a_host(text: &str) -> bool {
    let text = text.trim_matches(|c: char| c <= ' ');
    // Markup and code name namespaces and documents.
    let is_short = !text.contains(['\n', '<']) && text.len() < 2000;
    starts_as_url(text.as_bytes()) || (is_short && find(text.as_bytes()).next().is_some())
}

pub fn find(text: &[u8]) -> impl Iterator<Item = Address<'_>> {
    let may_hold_url = text.len() > 8 && memchr::memchr(b':', text).is_some();
    let urls = may_hold_url.then(|| URL.captures_iter(text)).into_iter().flatten().filter_map(|found| {
        let [whole, name] = [0, 1].map(|group| str::from_utf8(found.get(group)?.as_bytes()).ok());
        Some(Address { kind: AddressKind::Url, whole: whole?.trim_end_matches(['.', ',']), name: name? })
    });
    let is_list = text.len() <= MAX_WHOLE_BYTES && text.contains(&b'@');
    let parts = text.splitn(if is_list { MAX_WHOLE_BYTES } else { 1 }, |byte| b",;".contains(byte));
    let urls =
        urls.filter(|url| is_reachable(url.name) || PRIVATE_ENDINGS.iter().any(|ending| url.name.ends_with(ending)));
    urls.chain(parts.filter_map(|part| alone(part.trim_ascii()))).filter(|address| !is_local(address.name))
}

/// The address that is all of the text.
fn alone(text: &[u8]) -> Option<Address<'_>> {
    let whole = str::from_utf8(text).ok().filter(|text| (7..=MAX_WHOLE_BYTES).contains(&text.len()))?;
    let address = |kind, name| Some(Address { kind, whole, name });
    if !whole.contains('.') {
        let is_mixed =
            || whole.bytes().filter(u8::is_ascii_digit).count() >= 3 && whole.bytes().skip(2).any(|byte| byte != b'0');
        return address(AddressKind::Wallet, whole).filter(|_| whole.len() > 27 && WALLET.is_match(text) && is_mixed());
    }
    if whole.contains('@') {
        return address(AddressKind::Mail, &whole[MAIL.captures(text)?.get(1)?.range()]);
    }
    if !HOST.is_match(text) {
        return None;
    }
    let found = HOST.captures(text)?;
    let (name, ending) = (&whole[found.get(1)?.range()], &whole[found.get(2)?.range()]);
    match name.parse::<Ipv4Addr>() {
        // Versions and object identifiers start with small numbers, or end in zero.
        Ok(ip) => address(AddressKind::Ip, name).filter(|_| ip.octets()[0] > 2 && ip.octets()[3] != 0),
        Err(_) => address(AddressKind::Host, name).filter(|_| HOST_ENDINGS.contains(&ending)),
    }
}

/// A text such as `http://no.url.provided` names no host.
pub fn is_reachable(host: &str) -> bool {
    let ending = host.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    host.parse::<Ipv4Addr>().is_ok() || (host.contains('.') && (tld::exist(&ending) || ending == "onion"))
}

fn is_local(host: &str) -> bool {
    host.parse::<Ipv4Addr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified() || ip.octets()[0] == 255)
}
