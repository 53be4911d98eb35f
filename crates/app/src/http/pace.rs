//! Holds a client to a least speed, since it ties up memory for as long as it sends or reads.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    time::{Instant, Sleep, sleep},
};

const MIN_BYTES_PER_SECOND: f64 = (64 << 10) as f64;

/// How much longer a client may be waited for. Each byte earns it some time, up to what it started with.
pub(super) struct Credit {
    pub left: Duration,
    max: Duration,
}

impl Credit {
    pub fn new(max: Duration) -> Self {
        Self { left: max, max }
    }

    pub fn settle(&mut self, waited: Duration, bytes: usize) {
        let earned = Duration::from_secs_f64(bytes as f64 / MIN_BYTES_PER_SECOND);
        self.left = self.max.min(self.left.saturating_sub(waited) + earned);
    }
}

/// A connection whose writes fail once its reader has run out of credit.
pub(super) struct Paced {
    stream: TcpStream,
    credit: Credit,
    waiting: Option<(Instant, Pin<Box<Sleep>>)>,
}

impl Paced {
    pub fn new(stream: TcpStream, timeout: Duration) -> Self {
        // The system takes a reader's progress in lumps of up to a megabyte or two.
        Self { stream, credit: Credit::new(3 * timeout), waiting: None }
    }
}

impl AsyncWrite for Paced {
    fn poll_write_vectored(self: Pin<&mut Self>, cx: &mut Context, parts: &[IoSlice]) -> Poll<io::Result<usize>> {
        let Self { stream, credit, waiting } = self.get_mut();
        if let Poll::Ready(written) = Pin::new(stream).poll_write_vectored(cx, parts)? {
            credit.settle(waiting.take().map(|(since, _)| since.elapsed()).unwrap_or_default(), written);
            return Poll::Ready(Ok(written));
        }
        ready!(waiting.get_or_insert_with(|| (Instant::now(), Box::pin(sleep(credit.left)))).1.as_mut().poll(cx));
        Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, "the client reads too slowly")))
    }

    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

impl AsyncRead for Paced {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}
