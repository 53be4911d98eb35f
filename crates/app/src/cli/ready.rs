//! `shipdiff ready`, a health check for images that have no HTTP client.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    time::Duration,
};

use shipdiff_base::error::{Error, Result};
use shipdiff_service::settings::DEFAULT_LISTEN;

const ANSWER_WITHIN: Duration = Duration::from_secs(8);

#[derive(clap::Args)]
pub struct Args {
    /// The address that the service listens on
    #[arg(long, env = "SHIPDIFF_LISTEN", default_value = DEFAULT_LISTEN, value_name = "ADDRESS")]
    listen: String,
}

pub fn run(Args { listen }: &Args) -> Result<()> {
    let ask = || -> io::Result<String> {
        let mut stream = TcpStream::connect(listen)?;
        stream.set_read_timeout(Some(ANSWER_WITHIN))?;
        stream.write_all(b"GET /readyz HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n")?;
        io::read_to_string(stream.take(64 << 10))
    };
    let not_ready =
        |cause: &dyn std::fmt::Display| Error::internal(&format!("the service at {listen} is not ready"), cause);
    match ask().map_err(|error| not_ready(&error))? {
        answer if answer.starts_with("HTTP/1.1 200 ") => Ok(()),
        answer => Err(not_ready(&answer.lines().last().unwrap_or("it gave no answer"))),
    }
}
