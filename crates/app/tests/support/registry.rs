//! An npm registry and a Python index on loopback, which can be told to misbehave.

use std::{
    collections::{HashMap, VecDeque},
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};
use shipdiff_fixtures::npm_package;

use super::Files;

const LONG_AGO: &str = "2024-05-06T07:08:09Z";

#[derive(Clone)]
pub enum Reply {
    Body(&'static str, Vec<u8>),
    /// With header lines.
    Status(u16, String),
    /// A status with a body.
    Refusal(u16, &'static str),
    CutOff(Vec<u8>),
    Stall,
    /// Held back until `release`.
    Late(Box<Reply>),
}

#[derive(Default)]
struct State {
    /// The last reply for a path is repeated.
    replies: HashMap<String, VecDeque<Reply>>,
    documents: HashMap<String, Value>,
    requests: Vec<String>,
    is_down: bool,
    is_released: bool,
}

pub struct Registry {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Registry {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let registry = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = registry.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || answer(stream, &state));
            }
        });
        registry
    }

    pub fn reply(&self, path: &str, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().replies.insert(path.into(), replies.into_iter().collect());
    }

    /// Changes the JSON document at `path`.
    pub fn edit(&self, path: &str, edit: impl FnOnce(&mut Value)) {
        edit(self.state.lock().unwrap().documents.entry(path.into()).or_default());
    }

    pub fn set_down(&self, is_down: bool) {
        self.state.lock().unwrap().is_down = is_down;
    }

    pub fn release(&self) {
        self.state.lock().unwrap().is_released = true;
    }

    /// The requests whose first line holds `text`.
    pub fn requests(&self, text: &str) -> Vec<String> {
        self.state
            .lock()
            .unwrap()
            .requests
            .iter()
            .filter(|it| it.lines().next().unwrap().contains(text))
            .cloned()
            .collect()
    }

    pub fn publish(&self, name: &str, version: &str, files: Files) -> String {
        self.publish_at(name, version, files, LONG_AGO)
    }

    pub fn publish_at(&self, name: &str, version: &str, files: Files, time: &str) -> String {
        let manifest =
            files.iter().find(|it| it.0 == "package.json").map_or(json!({}), |it| serde_json::from_str(it.1).unwrap());
        self.add_tarball(name, version, manifest, npm_package(name, version, files), time)
    }

    /// Gives the tarball's integrity.
    pub fn publish_tarball(&self, name: &str, version: &str, manifest: Value, tarball: Vec<u8>) -> String {
        self.add_tarball(name, version, manifest, tarball, LONG_AGO)
    }

    fn add_tarball(&self, name: &str, version: &str, mut manifest: Value, tarball: Vec<u8>, time: &str) -> String {
        let path = format!("/{name}/-/{}-{version}.tgz", name.rsplit('/').next().unwrap());
        let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&tarball)));
        (manifest["name"], manifest["version"]) = (name.into(), version.into());
        manifest["dist"] = json!({"tarball": format!("{}{path}", self.url), "integrity": integrity});
        self.edit(&format!("/{}", name.replace('/', "%2f")), |it| {
            (it["versions"][version], it["dist-tags"]["latest"]) = (manifest, version.into());
            it["time"][version] = time.into();
        });
        self.reply(&path, [Reply::Body("application/octet-stream", tarball)]);
        integrity
    }

    /// Adds a file to the Python index, and gives its hash.
    pub fn upload(&self, name: &str, file_name: &str, archive: Vec<u8>) -> String {
        let hash = hex::encode(Sha256::digest(&archive));
        let file =
            json!({"filename": file_name, "url": format!("../../files/{file_name}"), "hashes": {"sha256": hash}});
        self.edit(&format!("/simple/{name}/"), |it| {
            it["files"] = it["files"].as_array().into_iter().flatten().cloned().chain([file]).collect();
        });
        self.reply(&format!("/files/{file_name}"), [Reply::Body("application/octet-stream", archive)]);
        hash
    }
}

fn answer(mut stream: TcpStream, shared: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix(": "));
    let mut sent = vec![0; header("content-length").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut sent).ok()?;
    let path = head.first()?.split(' ').nth(1)?;
    let mut state = shared.lock().unwrap();
    state.requests.push(format!("{}\n\n{}", head.join("\n"), String::from_utf8_lossy(&sent)));
    (!state.is_down).then_some(())?;
    let scripted =
        state.replies.get_mut(path).and_then(|it| if it.len() > 1 { it.pop_front() } else { it.front().cloned() });
    let document = || state.documents.get(path).map(|it| Reply::Body("application/json", it.to_string().into()));
    let mut reply = scripted.or_else(document).unwrap_or(Reply::Status(404, String::new()));
    drop(state);
    if let Reply::Late(late) = reply {
        super::eventually(|| shared.lock().unwrap().is_released);
        reply = *late;
    }
    let (status, headers, length, body) = match reply {
        Reply::Body(media_type, body) => match format!("\"{}\"", hex::encode(Sha256::digest(&body))) {
            etag if header("if-none-match") == Some(&etag) => (304, String::new(), 0, Vec::new()),
            etag => (200, format!("content-type: {media_type}\r\netag: {etag}\r\n"), body.len(), body),
        },
        Reply::Status(status, headers) => {
            (status, headers.lines().map(|it| format!("{it}\r\n")).collect(), 0, Vec::new())
        }
        Reply::Refusal(status, body) => (status, String::new(), body.len(), body.into()),
        Reply::CutOff(body) => (200, String::new(), body.len() + 100, body),
        Reply::Stall | Reply::Late(_) => return stream.read(&mut [0]).ok().map(drop),
    };
    write!(stream, "HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\nconnection: close\r\n\r\n").ok()?;
    stream.write_all(&body).ok()
}
