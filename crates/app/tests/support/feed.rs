//! npm's feed of changes and PyPI's journal on loopback, with one log behind both.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
};

use serde_json::json;

#[derive(Default)]
pub struct Log {
    pub entries: Vec<(i64, String)>,
    /// The status and the body that every request gets.
    pub fault: Option<(u16, &'static str)>,
    /// Whether it gives its whole log whatever is asked for.
    pub repeats: bool,
    pub requests: usize,
}

pub struct Feed {
    pub url: String,
    log: Arc<Mutex<Log>>,
}

impl Feed {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let feed = Self { url: format!("http://{}", listener.local_addr().unwrap()), log: Arc::default() };
        let log = feed.log.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = answer(stream, &log)));
        feed
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }

    /// Its numbers jump, as the real ones do.
    pub fn name(&self, name: &str) {
        let mut log = self.log();
        let serial = log.entries.last().map_or(1_000_000, |last| last.0) + 3;
        log.entries.push((serial, name.into()));
    }

    /// Numbers its entries anew, from one.
    pub fn reset(&self) {
        self.log().entries.iter_mut().zip(1..).for_each(|(entry, serial)| entry.0 = serial);
    }
}

fn answer(mut stream: TcpStream, log: &Mutex<Log>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut sent = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut sent).ok()?;
    let (path, sent) = (head.first()?.split(' ').nth(1)?, String::from_utf8(sent).ok()?);
    let number_after = |text: &str, mark| text.split(mark).nth(1)?.split(['&', '<']).next()?.parse::<i64>().ok();

    let mut log = log.lock().unwrap();
    log.requests += 1;
    let last = log.entries.last().map_or(1_000_000, |last| last.0);
    let after = |serial| log.entries.iter().filter(move |entry| entry.0 > serial).collect::<Vec<_>>();
    let xml = |value| {
        format!(
            "<?xml version='1.0'?>\n<methodResponse>\n<params>\n<param>\n<value>{value}</value>\n</param>\n</params>\n</methodResponse>\n"
        )
    };
    let (status, body) = match (log.fault, path) {
        (Some((status, body)), _) => (status, body.to_owned()),
        (_, "/") => (200, json!({"db_name": "registry", "update_seq": last}).to_string()),
        (_, "/pypi") if sent.contains("changelog_last_serial") => (200, xml(format!("<int>{last}</int>"))),
        (_, "/pypi") => {
            let row = |(serial, name): &(i64, String)| {
                format!(
                    "<value><array><data>\n<value><string>{name}</string></value>\n<value><nil/></value><value><int>1</int></value>\n<value><string>add \u{1}</string></value>\n<value><int>{serial}</int></value>\n</data></array></value>\n"
                )
            };
            let rows: String = after(number_after(&sent, "<int>")?).into_iter().map(row).collect();
            (200, xml(format!("<array><data>\n{rows}</data></array>")))
        }
        _ if path.starts_with("/registry/_changes?") => {
            let since = number_after(path, "since=")?;
            let mut page = after(if log.repeats { 0 } else { since });
            page.truncate(number_after(path, "limit=")? as usize);
            let results: Vec<_> =
                page.iter().map(|(seq, id)| json!({"seq": seq, "id": id, "changes": [{"rev": "1-a"}]})).collect();
            (200, json!({"results": results, "last_seq": page.last().map_or(since, |last| last.0)}).to_string())
        }
        _ => (404, String::new()),
    };
    write!(stream, "HTTP/1.1 {status} X\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}", body.len()).ok()
}
