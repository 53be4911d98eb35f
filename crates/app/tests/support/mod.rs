mod app;
mod blobs;
mod feed;
mod registry;
mod sigstore;
mod stores;

pub use app::{App, Run, Server};
pub use blobs::Blobs;
pub use feed::Feed;
pub use registry::{Registry, Reply};
pub use sigstore::{Build, Sigstore};
pub use stores::SharedStores;

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// A wheel with its metadata and a true RECORD.
pub fn wheel(name: &str, version: &str, files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    use base64::Engine;
    use sha2::Digest;
    let folder = format!("{name}-{version}.dist-info");
    let mut files: Vec<_> = files.iter().map(|(path, body)| (path.to_string(), body.as_ref().to_vec())).collect();
    files.push((format!("{folder}/METADATA"), format!("Name: {name}\nVersion: {version}\n").into()));
    let hash = |body| base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(sha2::Sha256::digest(body));
    let rows: String =
        files.iter().map(|(path, body)| format!("{path},sha256={},{}\n", hash(body), body.len())).collect();
    files.push((format!("{folder}/RECORD"), format!("{rows}{folder}/RECORD,,\n").into()));
    shipdiff_fixtures::zip(&files)
}

/// The findings of a comparison or of a locked package, as `severity rule path:line`.
pub fn findings(json: &serde_json::Value) -> Vec<String> {
    let line = |it: &serde_json::Value| {
        let place = [&it["path"], &it["line"]].map(|it| it.to_string().replace('"', "")).join(":").replace(":null", "");
        format!("{} {} {place}", it["severity"].as_str().unwrap(), it["rule"].as_str().unwrap()).replace(" null", "")
    };
    json["findings"].as_array().unwrap().iter().map(line).collect()
}

/// The limit only keeps a failure from hanging.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !condition() {
        assert!(start.elapsed().as_secs() < 120);
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
}

/// A receiver that answers `/hook` with these replies, and its address.
pub fn receiver(replies: impl IntoIterator<Item = Reply>) -> (Registry, String) {
    let receiver = Registry::start();
    receiver.reply("/hook", replies);
    let url = format!("{}/hook", receiver.url);
    (receiver, url)
}

pub fn status(status: u16) -> Reply {
    Reply::Status(status, String::new())
}

/// What a receiver has been sent.
pub fn bodies(receiver: &Registry) -> Vec<serde_json::Value> {
    receiver.requests("POST").iter().filter_map(|it| serde_json::from_str(it.split_once("\n\n")?.1).ok()).collect()
}

/// Text that does not compress much, and is the same for the same seed.
pub fn noise(seed: u64, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (1..=bytes).map(|at| if at % 80 == 0 { '\n' } else { random.alphanumeric() }).collect()
}
