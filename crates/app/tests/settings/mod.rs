//! The package managers' own settings, against private registries that speak TLS.

mod npm;
mod python;

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
};

use rustls::{
    RootCertStore, ServerConfig, ServerConnection, StreamOwned,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};

use crate::support::{App, Registry, wheel};

const KEY: &str = include_str!("../certificates/key.pem");
const SERVER: &str = include_str!("../certificates/server.pem");
const CLIENT: &str = include_str!("../certificates/client.pem");
const TOKEN: &str = "Bearer s3cret";
/// `me:s3cret`
const PASSWORD: &str = "Basic bWU6czNjcmV0";

#[derive(Clone, Copy)]
enum Demand {
    Nothing,
    Authorization(&'static str),
    Certificate,
}

/// A registry behind TLS that has `@corp/lib` and the Python package `corp`.
fn private_registry(certificate: &str, demand: Demand) -> Registry {
    shipdiff_registry::install_tls_provider();
    let provider = CryptoProvider::get_default().unwrap();
    let der = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
    let mut clients = RootCertStore::empty();
    clients.add(der(CLIENT)).unwrap();
    let verifier = match demand {
        Demand::Certificate => {
            WebPkiClientVerifier::builder_with_provider(clients.into(), provider.clone()).build().unwrap()
        }
        _ => WebPkiClientVerifier::no_client_auth(),
    };
    let builder = ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions().unwrap();
    let key = PrivateKeyDer::from_pem_slice(KEY.as_bytes()).unwrap();
    let config = builder.with_client_cert_verifier(verifier).with_single_cert(vec![der(certificate)], key).unwrap();

    let (mut registry, listener) = (Registry::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (config, backend) = (Arc::new(config), registry.url.replace("http://", ""));
    registry.url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
            let backend = backend.clone();
            std::thread::spawn(move || forward(stream, &backend, demand));
        }
    });
    registry.publish("@corp/lib", "1.0.0", &[]);
    upload(&registry, "corp", "1.0");
    registry
}

fn forward(mut stream: StreamOwned<ServerConnection, TcpStream>, backend: &str, demand: Demand) -> io::Result<()> {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    if matches!(demand, Demand::Authorization(value) if !head.contains(&format!("authorization: {value}"))) {
        stream.write_all(b"HTTP/1.1 401 X\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")?;
    } else {
        let mut backend = TcpStream::connect(backend)?;
        write!(backend, "{}\r\n\r\n", head.join("\r\n"))?;
        io::copy(&mut backend, &mut stream)?;
    }
    stream.conn.send_close_notify();
    stream.flush()
}

fn upload(registry: &Registry, name: &str, version: &str) {
    registry.upload(name, &format!("{name}-{version}-py3-none-any.whl"), wheel(name, version, &[("m.py", "x = 1\n")]));
}

/// A user whose only settings are these files, or variables where a name starts with `$`. `app.registry` stands in
/// for the public registries.
fn user_with(registry: &Registry, settings: &[(&'static str, &str)]) -> App {
    let mut app = App::on_a_folder();
    app.set("SHIPDIFF_PYPI_INDEX", "");
    app.write("data/pip-default-index", format!("{}/simple/", app.registry.url));
    app.write("ca.pem", SERVER);
    app.write("client.pem", format!("{CLIENT}{KEY}"));
    for (name, text) in settings {
        let text = text
            .replace("{url}", &registry.url)
            .replace("{host}", registry.url.split_once("//").unwrap().1)
            .replace("{home}/", app.path("").to_str().unwrap());
        match name.strip_prefix('$') {
            Some(variable) => app.set(variable, &text),
            None => app.write(name, text),
        }
    }
    app
}
