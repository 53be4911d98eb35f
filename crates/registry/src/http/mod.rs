//! The one way out. It applies the outgoing-request rule at every hop, bounds every reply, and retries.

mod credentials;
mod guard;
mod poster;
mod tls;
mod transport;

use std::{
    io::Read,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use bytes::Bytes;
pub(crate) use credentials::{Credentials, Prefix, basic, take_userinfo};
pub use poster::{Posted, Poster};
use reqwest::{Response, header};
use shipdiff_archive::ByteSize;
pub(crate) use tls::{Identity, Pem};
use transport::Transport;
pub use transport::install_tls_provider;
pub(crate) use transport::{Network, TrustedHost};
use url::{Origin, Url};

use crate::{Allowance, Digest, Edition, Error, Package, Settings};

const FIRST_BACK_OFF: Duration = Duration::from_millis(300);
/// A registry that asks for a longer pause gets no retry: the caller is told how long to wait.
const MAX_WAIT: Duration = Duration::from_secs(8);
/// For a forge that is rate-limited and does not say for how long.
const UNSTATED_PAUSE: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;
/// A reply that trickles in more slowly counts as stalled.
const MIN_BYTES_PER_SECOND: u64 = 8 << 10;

/// The memory that is set aside for an archive whose size is not stated, until it outgrows that.
const UNSTATED_BYTES: u64 = 32 << 20;

/// Told the bytes received so far, and the total if it is known.
pub type Progress<'a> = &'a (dyn Fn(u64, Option<u64>) + Sync);

#[derive(Clone)]
pub(crate) struct Client {
    transport: Arc<Transport>,
    trusted: Arc<[Origin]>,
    credentials: Arc<Credentials>,
    is_anonymous: bool,
    is_for_forge: bool,
    timeout: Duration,
    attempts: u32,
    max_metadata: ByteSize,
    download_memory: Allowance,
    listing_memory: Allowance,
}

pub(crate) struct Request<'a> {
    pub url: Url,
    /// The registry on whose behalf this is sent. Its credentials reach the rest of its origin too.
    pub home: &'a str,
    /// The media types of a metadata request. An archive has none, and is not compressed on the way.
    pub accept: Option<&'a str>,
    pub known: Option<&'a Edition>,
    /// A media type and a text to post, for a query that is safe to repeat. It is not sent on to where a redirect points.
    pub body: Option<(&'static str, &'a str)>,
    pub limit: ByteSize,
    pub progress: Progress<'a>,
}

pub(crate) struct Reply {
    /// Where the redirects ended.
    pub url: Url,
    pub not_modified: bool,
    pub content_type: String,
    pub etag: Option<String>,
    pub body: Bytes,
    gzipped: bool,
    limit: ByteSize,
}

impl Reply {
    /// The body without its content encoding. This is CPU work.
    pub fn decoded(&self) -> Result<Bytes, Error> {
        if !self.gzipped {
            return Ok(self.body.clone());
        }
        let mut body = Vec::new();
        let read =
            flate2::bufread::GzDecoder::new(&self.body[..]).take(self.limit.0.saturating_add(1)).read_to_end(&mut body);
        if read.map_err(|error| self.unreadable(error))? as u64 > self.limit.0 {
            return Err(Error::TooLarge { url: shown(&self.url), limit: self.limit });
        }
        Ok(body.into())
    }

    pub fn unreadable(&self, cause: impl ToString) -> Error {
        Error::BadReply { url: shown(&self.url), cause: cause.to_string() }
    }
}

fn edition_of(replies: &[Reply]) -> Edition {
    let describe = |Reply { url, content_type, etag, body, .. }: &Reply| {
        format!("{url} {content_type:?} {etag:?} {}\n", Digest::of(body))
    };
    let digest = Digest::of(replies.iter().map(describe).collect::<String>().as_bytes());
    let (etag, place) = replies.first().map(|reply| (reply.etag.clone(), Edition::place_of(&reply.url))).unzip();
    Edition { etag: etag.flatten(), place, digest: Some(digest) }
}

impl Client {
    pub fn new<'a>(settings: &'a Settings, registries: impl Iterator<Item = &'a Url>, network: Network) -> Self {
        Self {
            transport: Arc::new(Transport::new(network)),
            trusted: registries.chain(&settings.allow_origins).map(Url::origin).collect(),
            credentials: Arc::default(),
            is_anonymous: settings.ambient == crate::Ambient::Ignore,
            is_for_forge: false,
            timeout: settings.timeout,
            attempts: settings.attempts,
            max_metadata: settings.max_metadata,
            download_memory: settings.download_memory.clone(),
            listing_memory: settings.listing_memory.clone(),
        }
    }

    /// A client on the same connections that sends these credentials, unless the settings allow none.
    pub fn with_credentials(&self, credentials: Credentials) -> Self {
        let credentials = if self.is_anonymous { Credentials::default() } else { credentials };
        Self { credentials: Arc::new(credentials), ..self.clone() }
    }

    /// A client that knows how forges say that a rate limit is reached.
    pub fn for_forge(self) -> Self {
        Self { is_for_forge: true, ..self }
    }

    /// A client for requests that a server may work on for this long before it answers.
    pub fn allowing_work_of(&self, work: Duration) -> Self {
        Self { timeout: self.timeout + work, ..self.clone() }
    }

    /// Differs between two clients that a registry could tell apart.
    pub fn identity(&self, registry: &Url) -> String {
        format!("{} {} {}", self.is_anonymous, self.has_credentials(registry), self.credentials.digest())
    }

    pub fn has_credentials(&self, registry: &Url) -> bool {
        self.credentials.covers(registry) || self.transport.identity_for(registry).is_some()
    }

    pub async fn metadata(&self, url: Url, home: &str, accept: &str, known: Option<&Edition>) -> Result<Reply, Error> {
        self.get(&Request {
            url,
            home,
            accept: Some(accept),
            known,
            body: None,
            limit: self.max_metadata,
            progress: &|_, _| {},
        })
        .await
    }

    /// Has `read` make a package of listings, off the async threads and once there is memory for that. `None` if they are
    /// the `known` ones.
    pub async fn read_listings(
        &self,
        replies: Vec<Reply>,
        known: &Edition,
        read: impl FnOnce(&[Reply]) -> Result<Package, Error> + Send + 'static,
    ) -> Result<Option<Package>, Error> {
        // JSON compresses about tenfold, and what is made of it is as large again.
        let bytes = replies.iter().map(|it| it.body.len() as u64 * if it.gzipped { 20 } else { 2 }).sum();
        let _reservation = self.listing_memory.reserve(bytes).await;
        let known = known.digest.clone();
        off_thread(move || {
            let edition = edition_of(&replies);
            if edition.digest == known {
                return Ok(None);
            }
            Ok(Some(Package { edition, ..read(&replies)? }))
        })
        .await
    }

    pub async fn get(&self, request: &Request<'_>) -> Result<Reply, Error> {
        let mut attempt = 1;
        loop {
            let error = match self.attempt(request).await {
                Err(error) if error.is_transient() && attempt < self.attempts => error,
                done => return done,
            };
            let back_off = (FIRST_BACK_OFF * 3_u32.pow(attempt - 1)).mul_f64(0.75 + fastrand::f64() / 2.0);
            match error.retry_after().unwrap_or(back_off) {
                wait if wait > MAX_WAIT => return Err(error),
                wait => tokio::time::sleep(wait).await,
            }
            attempt += 1;
        }
    }

    async fn attempt(&self, request: &Request<'_>) -> Result<Reply, Error> {
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            take_userinfo(&mut url);
            let authorization = self.credentials.for_url(&url, request.home);
            let response = self.send(&url, request, authorization).await?;
            let retry_after = text(&response, header::RETRY_AFTER).and_then(parse_retry_after);
            let (status, at) = (response.status().as_u16(), shown(&url));
            match (status, text(&response, header::LOCATION).map(|it| url.join(it))) {
                (200 | 203 | 304, _) => return self.read(response, url, request).await,
                (301..=303 | 307 | 308, Some(Ok(next))) if request.body.is_none() => url = next,
                (403 | 429, _)
                    if self.is_for_forge
                        && let Some(wait) = forge_pause(&response, retry_after) =>
                {
                    return Err(Error::RateLimited { url: at, retry_after: Some(wait) });
                }
                (401 | 403, _) => {
                    return Err(Error::Denied { url: at, status, sent_credentials: authorization.is_some() });
                }
                (429, _) => return Err(Error::RateLimited { url: at, retry_after }),
                _ => return Err(Error::Status { url: at, status, retry_after }),
            }
        }
        Err(Error::BadReply { url: shown(&request.url), cause: "it redirects too many times".into() })
    }

    async fn send(
        &self,
        url: &Url,
        request: &Request<'_>,
        authorization: Option<&header::HeaderValue>,
    ) -> Result<Response, Error> {
        let is_trusted = self.trusted.contains(&url.origin()) || self.transport.is_trusted_host(url);
        if !is_trusted {
            guard::check_url(url).map_err(|reason| Error::Refused { url: shown(url), reason })?;
        }
        let client = self.transport.client(url, is_trusted)?;
        let mut builder = match request.body {
            Some((media_type, text)) => {
                client.post(url.clone()).header(header::CONTENT_TYPE, media_type).body(text.to_owned())
            }
            None => client.get(url.clone()),
        };
        if let Some(accept) = request.accept {
            builder = builder.header(header::ACCEPT, accept).header(header::ACCEPT_ENCODING, "gzip");
        }
        if let Some(etag) = request.known.and_then(|known| known.etag_at(url)) {
            builder = builder.header(header::IF_NONE_MATCH, etag);
        }
        if let Some(authorization) = authorization {
            builder = builder.header(header::AUTHORIZATION, authorization);
        }
        self.in_time(url, builder.send()).await
    }

    async fn read(&self, mut response: Response, url: Url, request: &Request<'_>) -> Result<Reply, Error> {
        let (limit, total) = (request.limit, response.content_length());
        let too_large = || Error::TooLarge { url: shown(&url), limit };
        if total.is_some_and(|total| total > limit.0) {
            return Err(too_large());
        }
        // A listing comes compressed, and takes its turn when it is read.
        let reserve = |bytes| self.download_memory.reserve(if request.accept.is_none() { bytes } else { 0 });
        let mut reservation = reserve(total.unwrap_or(UNSTATED_BYTES)).await;
        let (mut body, mut started) = (Vec::with_capacity(total.unwrap_or(0) as usize), Instant::now());
        while let Some(chunk) = self.in_time(&url, response.chunk()).await? {
            let received = (body.len() + chunk.len()) as u64;
            if received > limit.0 {
                return Err(too_large());
            }
            if received > body.capacity() as u64 && received > UNSTATED_BYTES {
                let asked_at = Instant::now();
                // Given up first, since two that each held some and waited for more would wait for ever.
                drop(reservation);
                reservation = reserve(limit.0).await;
                started += asked_at.elapsed();
                body.reserve_exact(limit.0.min(received.saturating_mul(8)) as usize - body.len());
            }
            body.extend_from_slice(&chunk);
            if started.elapsed() > self.timeout + Duration::from_secs(received / MIN_BYTES_PER_SECOND) {
                return Err(Error::Stalled { url: shown(&url), seconds: started.elapsed().as_secs() });
            }
            (request.progress)(received, total);
        }
        Ok(Reply {
            not_modified: response.status() == 304,
            content_type: text(&response, header::CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase(),
            etag: text(&response, header::ETAG).map(str::to_owned),
            gzipped: text(&response, header::CONTENT_ENCODING) == Some("gzip"),
            body: reservation.attach(body),
            url,
            limit,
        })
    }

    async fn in_time<T>(&self, url: &Url, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Error> {
        let stalled = |_| Error::Stalled { url: shown(url), seconds: self.timeout.as_secs() };
        tokio::time::timeout(self.timeout, step).await.map_err(stalled)?.map_err(|error| failure(url, error))
    }
}

fn failure(url: &Url, error: reqwest::Error) -> Error {
    let is_cut_off = error.is_body() || error.is_decode();
    let error = error.without_url();
    let root = root_cause(&error);
    if let Some(guard::NotPublic { reason }) = root.downcast_ref() {
        return Error::Refused { url: shown(url), reason };
    }
    let mut cause = if is_cut_off { format!("the reply was cut off ({root})") } else { root.to_string() };
    if cause.contains("UnknownIssuer") || cause.contains("CaUsedAsEndEntity") {
        cause += "; to trust it, name it or its authority in npm's `cafile` or pip's `cert`";
    }
    Error::Network { url: shown(url), cause }
}

fn root_cause(error: &reqwest::Error) -> &(dyn std::error::Error + 'static) {
    std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source()).last().unwrap_or(error)
}

fn text(response: &Response, name: header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// How long to wait, if the reply says that a rate limit is reached. GitHub says so with a 403 too.
fn forge_pause(response: &Response, retry_after: Option<Duration>) -> Option<Duration> {
    let number = |name| text(response, header::HeaderName::from_static(name))?.trim().parse::<u32>().ok();
    let is_used_up = number("x-ratelimit-remaining").or_else(|| number("ratelimit-remaining")) == Some(0);
    let until_reset = || {
        let reset = number("x-ratelimit-reset").or_else(|| number("ratelimit-reset"))?;
        (SystemTime::UNIX_EPOCH + Duration::from_secs(reset.into())).duration_since(SystemTime::now()).ok()
    };
    let is_limited = is_used_up || response.status() == 429;
    retry_after.or_else(|| is_limited.then(|| until_reset().unwrap_or(UNSTATED_PAUSE)))
}

fn parse_retry_after(value: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.trim().parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into())).or_else(until)
}

/// An address without the parts that may be secret.
pub(crate) fn shown(url: &Url) -> String {
    let mut url = url.clone();
    take_userinfo(&mut url);
    url.set_query(None);
    url.set_fragment(None);
    url.into()
}

/// Runs CPU work away from the async threads.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and this task goes with it.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// A registry's address, made to end in a slash so that names can be appended. `origin` says where it was set.
pub(crate) fn registry_url(text: &str, origin: &str) -> Result<Url, Error> {
    let url = Url::parse(text.trim()).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| Error::Settings(format!("{origin} is not an http or https address")))?;
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}
