//! Tells clients apart, and holds each to its rate.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    num::NonZeroU32,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use axum::{
    extract::{Request, State},
    http::HeaderMap,
    middleware::Next,
    response::Response,
};
use governor::{DefaultKeyedRateLimiter, Quota, clock::Clock};
use ipnet::IpNet;
use shipdiff_base::error::{Error, ErrorKind, Result};

use super::problem::Handled;

const EXPOSED_RATE: u32 = 1200;
/// For one address that is held to a rate. A browser opens six.
const MAX_CONNECTIONS_EACH: usize = 128;

#[derive(clap::Args)]
#[command(next_help_heading = "Clients")]
pub struct ClientSettings {
    /// The requests a minute that one client may make; 0 for no limit [default: 1200 with --public or off loopback, else 0]
    #[arg(long, env = "SHIPDIFF_RATE_LIMIT", value_name = "COUNT")]
    rate_limit: Option<u32>,

    /// The addresses or networks of the proxies whose X-Forwarded-For is believed
    #[arg(long, env = "SHIPDIFF_TRUSTED_PROXIES", value_delimiter = ',', value_name = "CIDR,...", value_parser = network)]
    trusted_proxies: Vec<IpNet>,

    /// How long a client may take over a request's headers, or stay silent
    #[arg(long, env = "SHIPDIFF_CLIENT_TIMEOUT", default_value_t = 10, value_name = "SECONDS", value_parser = clap::value_parser!(u16).range(1..))]
    client_timeout: u16,
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).map_err(|_| "write 192.0.2.1 or 192.0.2.0/24")
}

/// A request's extension: whom it came from, behind any trusted proxies.
#[derive(Clone, Copy)]
pub(super) struct ClientAddress(pub IpAddr);

pub struct Clients {
    pub(super) timeout: Duration,
    proxies: Vec<IpNet>,
    rate: Option<(NonZeroU32, DefaultKeyedRateLimiter<IpAddr>)>,
    connections: Mutex<HashMap<IpAddr, usize>>,
}

/// One open connection, counted until it is dropped.
pub(super) struct Connection(Arc<Clients>, IpAddr);

impl Clients {
    pub fn new(settings: &ClientSettings, is_exposed: bool) -> Arc<Self> {
        let rate = settings.rate_limit.unwrap_or(if is_exposed { EXPOSED_RATE } else { 0 });
        Arc::new(Self {
            timeout: Duration::from_secs(settings.client_timeout.into()),
            proxies: settings.trusted_proxies.clone(),
            rate: NonZeroU32::new(rate).map(|it| (it, DefaultKeyedRateLimiter::keyed(Quota::per_minute(it)))),
            connections: Mutex::default(),
        })
    }

    fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.iter().any(|it| it.contains(&address))
    }

    /// Each proxy appends whom it heard from, so the list is read from its end, for as long as a trusted one speaks.
    pub(super) fn address(&self, peer: IpAddr, headers: &HeaderMap) -> ClientAddress {
        let hops = headers.get_all("x-forwarded-for").iter().flat_map(|it| it.as_bytes().split(|byte| *byte == b','));
        let mut hops = hops.rev().map(|it| {
            let text = str::from_utf8(it).ok()?.trim();
            text.parse().or_else(|_| text.parse::<std::net::SocketAddr>().map(|it| it.ip())).ok()
        });
        let mut client = peer;
        while self.is_proxy(client)
            && let Some(Some(hop)) = hops.next()
        {
            client = IpAddr::to_canonical(&hop);
        }
        ClientAddress(client)
    }

    /// `None` if this peer has too many already.
    pub(super) fn connect(self: &Arc<Self>, peer: IpAddr) -> Option<Connection> {
        let mut connections = self.connections.lock().unwrap_or_else(PoisonError::into_inner);
        let open = connections.entry(owner(peer)).or_default();
        if *open >= MAX_CONNECTIONS_EACH && self.rate.is_some() && !self.is_proxy(peer) {
            return None;
        }
        *open += 1;
        Some(Connection(self.clone(), owner(peer)))
    }

    /// Frees what is kept about clients that have their whole allowance back.
    pub(super) fn forget_idle(&self) {
        if let Some((_, limiter)) = &self.rate {
            limiter.retain_recent();
            limiter.shrink_to_fit();
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let mut connections = self.0.connections.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(open @ 2..) = connections.remove(&self.1) {
            connections.insert(self.1, open - 1);
        }
    }
}

/// Whoever has one IPv6 address has its whole /64.
fn owner(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(it) => Ipv6Addr::from_bits(it.to_bits() >> 64 << 64).into(),
    }
}

pub(super) async fn limit_rate(State(clients): State<Arc<Clients>>, request: Request, next: Next) -> Handled<Response> {
    if let Some(((rate, limiter), ClientAddress(address))) = clients.rate.as_ref().zip(request.extensions().get())
        && let Err(refusal) = limiter.check_key(&owner(*address))
    {
        let seconds = refusal.wait_time_from(limiter.clock().now()).as_secs() + 1;
        let message = format!("this address is over the limit of {rate} requests a minute");
        let error = Error::new(ErrorKind::TooMany(Duration::from_secs(seconds)), message);
        return Err(error.with_hint(format!("try again in {seconds} s")).into());
    }
    Ok(next.run(request).await)
}
