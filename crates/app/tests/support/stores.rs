//! The PostgreSQL and the S3 server that `scripts/test` starts, each behind a relay that a test can cut.

use std::{
    io,
    net::{Shutdown, TcpListener, TcpStream},
    process::Command,
    sync::{Arc, Mutex},
};

use object_store::{ObjectStore, aws::AmazonS3Builder, prefix::PrefixStore};

const S3_USER: &str = "test";
const S3_SECRET: &str = "test-secret";

/// A database and a prefix of their own.
pub struct SharedStores {
    pub database: Relay,
    pub s3: Relay,
    name: String,
}

impl SharedStores {
    pub fn new() -> Option<Self> {
        let variables = ["POSTGRES", "S3"].map(|it| std::env::var(format!("SHIPDIFF_TEST_{it}")));
        let [Ok(postgres), Ok(s3)] = variables else {
            // Written directly, since the test harness hides what `eprintln!` prints.
            io::Write::write_all(&mut io::stderr(), b"Skipping a test that needs the servers of scripts/test.\n")
                .unwrap();
            return None;
        };
        let name = format!("test_{:016x}", fastrand::u64(..));
        psql(&format!("{postgres}/postgres"), &format!("CREATE DATABASE {name}"));
        Some(Self { database: Relay::to(postgres), s3: Relay::to(s3), name })
    }

    pub fn execute(&self, statement: &str) {
        psql(&format!("{}/{}", self.database.address, self.name), statement);
    }

    pub fn bucket(&self) -> impl ObjectStore {
        shipdiff_registry::install_tls_provider();
        let builder = AmazonS3Builder::new().with_endpoint(format!("http://{}", self.s3.address)).with_allow_http(true);
        let builder = builder.with_bucket_name("test").with_access_key_id(S3_USER).with_secret_access_key(S3_SECRET);
        PrefixStore::new(builder.build().unwrap(), self.name.as_str())
    }

    pub fn variables(&self) -> [(&'static str, String); 6] {
        [
            ("SHIPDIFF_DATABASE_URL", format!("postgres://test:hunter2@{}/{}", self.database.address, self.name)),
            ("SHIPDIFF_BLOB_URL", format!("s3://test/{}", self.name)),
            ("SHIPDIFF_ADMIN_TOKEN", "admin".into()),
            ("AWS_ENDPOINT_URL", format!("http://{}", self.s3.address)),
            ("AWS_ACCESS_KEY_ID", S3_USER.into()),
            ("AWS_SECRET_ACCESS_KEY", S3_SECRET.into()),
        ]
    }
}

fn psql(database: &str, statement: &str) {
    assert!(
        Command::new("psql")
            .args([&format!("postgres://test@{database}"), "-qXc", statement])
            .status()
            .unwrap()
            .success()
    );
}

pub struct Relay {
    address: String,
    /// The open connections, or `None` while it is cut.
    streams: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Relay {
    fn to(target: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let streams = Arc::new(Mutex::new(Some(Vec::new())));
        let relay = Self { address: listener.local_addr().unwrap().to_string(), streams: streams.clone() };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(streams) = &mut *streams.lock().unwrap() else { continue };
                let server = TcpStream::connect(&target).unwrap();
                for pair in [[&client, &server], [&server, &client]] {
                    let [mut from, mut to] = pair.map(|it| it.try_clone().unwrap());
                    to.set_nodelay(true).unwrap();
                    std::thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
                }
                streams.retain(|it| it.peer_addr().is_ok());
                streams.push(client);
            }
        });
        relay
    }

    pub fn set_down(&self, is_down: bool) {
        let open = std::mem::replace(&mut *self.streams.lock().unwrap(), (!is_down).then(Vec::new));
        open.iter().flatten().for_each(|it| drop(it.shutdown(Shutdown::Both)));
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.set_down(true);
    }
}
