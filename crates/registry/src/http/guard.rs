//! Keeps a registry's reply from steering a request into the private network.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

pub(super) const NOT_PUBLIC: &str = "it is not a configured registry, and its address is not public";

const FAKE_ADDRESS: &str = "its name resolves into 198.18.0.0/15, which is not public. If a proxy answers every name \
    from that range, set HTTPS_PROXY to that proxy";

/// Checks what can be checked of an untrusted address before it is resolved.
pub(super) fn check_url(url: &Url) -> Result<(), &'static str> {
    match url.host() {
        _ if url.scheme() != "https" => Err("it is not a configured registry, and does not use HTTPS"),
        Some(Host::Ipv4(address)) if !is_public(address.into()) => Err(NOT_PUBLIC),
        Some(Host::Ipv6(address)) if !is_public(address.into()) => Err(NOT_PUBLIC),
        _ => Ok(()),
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub(super) struct NotPublic {
    pub reason: &'static str,
}

/// Resolves names to public addresses only. The connection uses this very answer, so it cannot be swapped afterwards.
pub(super) struct PublicResolver;

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            Ok(Box::new(keep_public(found.collect())?.into_iter()) as Addrs)
        })
    }
}

fn keep_public(mut addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, NotPublic> {
    let is_fake = |address: &SocketAddr| match address.ip().to_canonical() {
        IpAddr::V4(address) => matches!(address.octets(), [198, 18 | 19, ..]),
        IpAddr::V6(_) => false,
    };
    let reason = if addresses.iter().any(is_fake) { FAKE_ADDRESS } else { NOT_PUBLIC };
    addresses.retain(|address| is_public(address.ip()));
    if addresses.is_empty() { Err(NotPublic { reason }) } else { Ok(addresses) }
}

/// The ranges set aside for documentation count as public: no private network is numbered from them, and transparent
/// package caches answer there.
fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
        ),
        IpAddr::V6(address) => match address.segments() {
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [0x2001, 0, ..] => false,
            [first, ..] => first & 0xe000 == 0x2000,
        },
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_proxys_fake_addresses_are_refused_with_the_setting_that_helps() {
        let reason = |address: &str| super::keep_public(vec![address.parse().unwrap()]).unwrap_err().reason;
        assert!(reason("198.18.0.7:0").contains("HTTPS_PROXY"));
        assert!(reason("198.19.255.1:0").contains("HTTPS_PROXY"));
        assert_eq!(reason("10.0.0.1:0"), super::NOT_PUBLIC);
    }

    #[test]
    fn knows_private_addresses_in_every_spelling() {
        let private = "127.0.0.1 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 ::1 :: fd00::1 fe80::1 \
            ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:c0a8:1::";
        for address in private.split(' ') {
            assert!(!super::is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["172.32.0.1", "198.51.100.1", "2001:db8::1"] {
            assert!(super::is_public(address.parse().unwrap()), "{address}");
        }
    }
}
