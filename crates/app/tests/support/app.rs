//! The binary, in a home folder of its own.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use reqwest::blocking::{Client, RequestBuilder, Response};
use serde_json::Value;
use tempfile::TempDir;

use super::Registry;

pub struct App {
    pub registry: Registry,
    home: TempDir,
    variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails_with(&self, cause: &str) {
        assert!(self.status == 2 && self.stderr.contains(cause) && self.stdout.is_empty(), "{cause}: {self:?}");
    }
}

impl App {
    pub fn new() -> Self {
        let registry = Registry::start();
        let variables = vec![
            ("SHIPDIFF_NPM_REGISTRY", registry.url.clone()),
            ("SHIPDIFF_PYPI_INDEX", format!("{}/simple", registry.url)),
        ];
        Self { registry, home: tempfile::tempdir().unwrap(), variables }
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.variables.push((name, value.into()));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// A program in the project folder, which sees none of this machine's settings.
    pub fn program(&self, program: &str) -> Command {
        fs::create_dir_all(self.path("project")).unwrap();
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.home.path())
            .env("PREFIX", self.home.path());
        command
            .env("SHIPDIFF_DATA_DIR", self.path("data"))
            .envs(self.variables.clone())
            .current_dir(self.path("project"));
        command
    }

    /// Runs the binary with arguments that are separated by spaces.
    pub fn run(&self, arguments: &str) -> Run {
        let output = self.program(env!("CARGO_BIN_EXE_shipdiff")).args(arguments.split(' ')).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Run { status: output.status.code().unwrap(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    pub fn serve(&self, arguments: &[&str]) -> Server {
        let mut command = self.program(env!("CARGO_BIN_EXE_shipdiff"));
        command.args(["serve", "--listen", "127.0.0.1:0"]).args(arguments);
        let mut child =
            command.stdout(Stdio::piped()).stderr(fs::File::create(self.path("log")).unwrap()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        #[expect(deprecated, reason = "it is the provider that the workspace builds")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Server { child, url: line.rsplit(' ').next().unwrap().into(), client }
    }
}

pub struct Server {
    child: Child,
    pub url: String,
    pub client: Client,
}

impl Server {
    pub fn request(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    pub fn get(&self, path: &str) -> Response {
        self.request(path).send().unwrap()
    }

    #[track_caller]
    pub fn text(&self, path: &str, status: u16) -> String {
        let response = self.get(path);
        let (actual, text) = (response.status(), response.text().unwrap());
        assert_eq!(actual, status, "{path}: {text}");
        text
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.text(path, 200)).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
