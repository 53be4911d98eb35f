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

use super::{Registry, SharedStores};

pub struct App {
    pub registry: Registry,
    pub shared: Option<SharedStores>,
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
    /// On SQLite and a folder, or with `SHIPDIFF_TEST_ON_SHARED_STORES` on PostgreSQL and S3.
    pub fn new() -> Self {
        match std::env::var_os("SHIPDIFF_TEST_ON_SHARED_STORES") {
            Some(_) => Self::on_shared_stores().unwrap(),
            None => Self::on_a_folder(),
        }
    }

    pub fn on_shared_stores() -> Option<Self> {
        let (mut app, shared) = (Self::on_a_folder(), SharedStores::new()?);
        app.variables.extend(shared.variables());
        Some(Self { shared: Some(shared), ..app })
    }

    pub fn on_a_folder() -> Self {
        let registry = Registry::start();
        let variables = vec![
            ("SHIPDIFF_NPM_REGISTRY", registry.url.clone()),
            ("SHIPDIFF_PYPI_INDEX", format!("{}/simple", registry.url)),
        ];
        Self { registry, shared: None, home: tempfile::tempdir().unwrap(), variables }
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.variables.push((name, value.into()));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// The files of the blobs of one kind, the largest first.
    pub fn blob_files(&self, kind: &str) -> Vec<PathBuf> {
        assert!(self.shared.is_none(), "on S3 they are no files");
        let folder = self.path("data/blobs");
        let mut files: Vec<_> =
            fs::read_dir(folder.join(kind)).into_iter().flatten().map(|it| it.unwrap().path()).collect();
        files.sort_by_cached_key(|it| std::cmp::Reverse(it.metadata().map(|it| it.len()).ok()));
        files
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Runs SQL on its database.
    pub fn execute(&self, statements: &str) {
        match &self.shared {
            Some(shared) => shared.execute(statements),
            None => self.execute_on_sqlite(statements),
        }
    }

    pub fn execute_on_sqlite(&self, statements: &str) {
        let script = "import sqlite3, sys; sqlite3.connect('../data/shipdiff.db').executescript(sys.argv[1])";
        assert!(self.program("python3").args(["-c", script, statements]).status().unwrap().success());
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
        self.serve_with(self.program(env!("CARGO_BIN_EXE_shipdiff")), arguments)
    }

    /// `command` must end with the binary.
    pub fn serve_with(&self, mut command: Command, arguments: &[&str]) -> Server {
        let log = self.path(&format!("log-{}", fastrand::u64(..)));
        command.args(["serve", "--listen", "127.0.0.1:0"]).args(arguments);
        let mut child = command.stdout(Stdio::piped()).stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let line = line.unwrap_or_else(|| panic!("{:?}", fs::read_to_string(&log))).unwrap();
        shipdiff_registry::install_tls_provider();
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Server { child, log, url: line.rsplit(' ').next().unwrap().into(), client }
    }
}

pub struct Server {
    pub child: Child,
    log: PathBuf,
    pub url: String,
    pub client: Client,
}

impl Server {
    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status().unwrap().success()
        );
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// The value of one line of `/metrics`. One that is not there yet is zero.
    pub fn metric(&self, name: &str) -> f64 {
        let (metrics, start) = (self.text("/metrics", 200), format!("shipdiff_{name} "));
        metrics.lines().find_map(|it| it.strip_prefix(&start)).map_or(0.0, |it| it.parse().unwrap())
    }

    pub fn events(&self) -> Vec<Value> {
        let page = |after: &Value| self.json(&format!("/api/v1/events?after={after}&limit=7"));
        let pages = std::iter::successors(Some(page(&0.into())), |it| it["events"].get(0).map(|_| page(&it["next"])));
        pages.flat_map(|it| it["events"].as_array().unwrap().clone()).collect()
    }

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
