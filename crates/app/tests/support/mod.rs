mod app;
mod registry;

pub use app::{App, Run, Server};
pub use registry::{Registry, Reply};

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
