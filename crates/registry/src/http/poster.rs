use std::time::Duration;

use url::Url;

use super::{Network, Transport, parse_retry_after, text};

/// Room for a word such as `channel_not_found`.
const MAX_REASON_BYTES: usize = 64;

/// Posts to webhooks. Their addresses are an administrator's choice, so they may be private; they are also secrets, so
/// no error names them. It follows no redirect and never retries.
pub struct Poster(Transport);

pub struct Posted {
    pub status: u16,
    pub retry_after: Option<Duration>,
    /// The body of a refusal, if it is short. It is the receiver's text, and may quote the secret address.
    pub reason: Option<String>,
}

impl Default for Poster {
    fn default() -> Self {
        Self(Transport::new(Network::default()))
    }
}

impl Poster {
    pub async fn post_json(
        &self,
        url: &Url,
        headers: &[(&str, String)],
        body: String,
        timeout: Duration,
    ) -> Result<Posted, String> {
        let request = self.0.client(url, true).map_err(|error| error.to_string())?.post(url.clone());
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        match request.header("content-type", "application/json").body(body).timeout(timeout).send().await {
            Ok(response) => {
                let retry_after = text(&response, reqwest::header::RETRY_AFTER).and_then(parse_retry_after);
                let status = response.status();
                let reason = if status.is_client_error() { short_body(response).await } else { None };
                Ok(Posted { status: status.as_u16(), retry_after, reason })
            }
            Err(error) if error.is_timeout() => Err(format!("it did not answer within {} s", timeout.as_secs())),
            Err(error) => Err(super::root_cause(&error.without_url())
                .to_string()
                .replace(url.host_str().unwrap_or("?"), "its host")),
        }
    }
}

async fn short_body(mut response: reqwest::Response) -> Option<String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.ok()? {
        if body.len() + chunk.len() > MAX_REASON_BYTES {
            return None;
        }
        body.extend_from_slice(&chunk);
    }
    String::from_utf8(body).ok()
}
