//! A worker, as its parent sees it.

use std::{
    io::{self, BufReader, BufWriter},
    process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio},
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError, Sender},
    },
    time::{Duration, Instant},
};

use shipdiff_base::error::Result;

use crate::{
    job::Answer,
    memory::Gauge,
    messages::{
        EXIT_PANICKED, EXIT_STARVED, EXIT_STUCK, Order, PIPE_BUFFER_BYTES, Report, Text, WORKER_COMMAND, receive, send,
    },
};

/// A worker can take some tens of megabytes between two looks at it.
const MEASURE_EVERY: Duration = Duration::from_millis(10);
#[cfg(target_os = "linux")]
const PIPE_BYTES: usize = 1 << 20;

static IS_IN_BACKGROUND: AtomicBool = AtomicBool::new(false);

/// From now on, workers have a lower priority than this process, which can then answer while they use every core.
pub fn run_workers_in_background() {
    IS_IN_BACKGROUND.store(true, Ordering::Relaxed);
}

/// Why an attempt gave no answer.
pub(crate) enum Ending {
    /// With the text that it was working on, if that is known.
    Crashed(Option<Text>),
    Stuck(Option<Text>),
    OutOfMemory(Option<Growth>),
    Interrupted(Interruption),
}

/// What a worker has taken since it began on a text.
pub(crate) struct Growth {
    pub text: Text,
    pub bytes: u64,
}

/// It says nothing about the package.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Interruption {
    #[error("a worker could not start: {0}")]
    NotStarted(io::Error),
    #[error("a worker got too little CPU time")]
    Starved,
    #[error("a worker was ended from outside ({0})")]
    Ended(String),
}

pub(crate) struct Worker {
    child: Child,
    input: BufWriter<ChildStdin>,
    output: BufReader<ChildStdout>,
    gauge: Gauge,
    /// Whether it has said that it is up.
    has_started: bool,
}

impl Worker {
    /// Does not wait for it to be up.
    pub fn start() -> Result<Self, Ending> {
        Self::spawn().map_err(|error| Ending::Interrupted(Interruption::NotStarted(error)))
    }

    fn spawn() -> io::Result<Self> {
        // On Linux this is still this very binary after an upgrade has replaced its file.
        let binary = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(binary);
        command.arg(WORKER_COMMAND).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        #[cfg(unix)]
        if IS_IN_BACKGROUND.load(Ordering::Relaxed) {
            // If this fails, it runs at the usual priority.
            let _ = rustix::process::setpriority_process(Some(rustix::process::Pid::from_child(&child)), 5);
        }
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        // Archives pass faster through larger pipes. If this fails, they keep their size.
        #[cfg(target_os = "linux")]
        let _ = (
            rustix::pipe::fcntl_setpipe_size(&input, PIPE_BYTES),
            rustix::pipe::fcntl_setpipe_size(&output, PIPE_BYTES),
        );
        Ok(Self {
            input: BufWriter::with_capacity(PIPE_BUFFER_BYTES, input),
            output: BufReader::with_capacity(PIPE_BUFFER_BYTES, output),
            gauge: Gauge::of(child.id()),
            child,
            has_started: false,
        })
    }

    fn wait_for_start(&mut self) -> io::Result<()> {
        if !self.has_started && receive::<Report>(&mut self.output).is_err() {
            return Err(io::Error::other(format!("it ended at once ({})", end(&mut self.child)?)));
        }
        self.has_started = true;
        Ok(())
    }

    pub fn held_bytes(&mut self) -> u64 {
        self.gauge.bytes()
    }

    /// Waits for the answer, and ends the worker as soon as `may_hold` refuses the bytes that it holds.
    pub fn run(&mut self, order: &Order, mut may_hold: impl FnMut(u64) -> bool) -> Result<Result<Answer>, Ending> {
        self.wait_for_start().map_err(|error| Ending::Interrupted(Interruption::NotStarted(error)))?;
        let Self { child, input, output, gauge, .. } = self;
        std::thread::scope(|scope| {
            let (reports, received) = mpsc::channel();
            scope.spawn(move || converse(order, input, output, &reports));
            // Each with what the worker held when it began on it.
            let mut open_texts: Vec<(Text, u64)> = Vec::new();
            let (mut held, mut measured_at) = (0, Instant::now());
            loop {
                match received.recv_timeout(MEASURE_EVERY.saturating_sub(measured_at.elapsed())) {
                    Ok(Report::Finished(answer)) => return Ok(answer),
                    Ok(Report::Entered(text)) => open_texts.push((text, held)),
                    Ok(Report::Left) => drop(open_texts.pop()),
                    Ok(Report::Started) | Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(ending_of(end(child), open_texts.pop().map(|(text, _)| text)));
                    }
                }
                if measured_at.elapsed() < MEASURE_EVERY {
                    continue;
                }
                (held, measured_at) = (gauge.bytes(), Instant::now());
                if !may_hold(held) {
                    let _ = end(child);
                    let growth = |(text, before)| Growth { text, bytes: held.saturating_sub(before) };
                    return Err(Ending::OutOfMemory(open_texts.pop().map(growth)));
                }
            }
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = end(&mut self.child);
    }
}

/// Gives the order, and passes on each report until the last, or until a pipe breaks.
fn converse(
    order: &Order,
    input: &mut BufWriter<ChildStdin>,
    output: &mut BufReader<ChildStdout>,
    reports: &Sender<Report>,
) -> io::Result<()> {
    send(input, order)?;
    loop {
        let report = receive(output)?;
        let is_last = matches!(report, Report::Finished(_));
        if reports.send(report).is_err() || is_last {
            return Ok(());
        }
    }
}

/// One that has closed its pipes is exiting already, and keeps its own status.
fn end(child: &mut Child) -> io::Result<ExitStatus> {
    // This fails only if it has gone already.
    let _ = child.kill();
    child.wait()
}

fn ending_of(status: io::Result<ExitStatus>, text: Option<Text>) -> Ending {
    let status = match status {
        Ok(status) => status,
        Err(error) => return Ending::Interrupted(Interruption::Ended(error.to_string())),
    };
    match status.code().and_then(|code| u8::try_from(code).ok()) {
        Some(EXIT_PANICKED) => Ending::Crashed(text),
        Some(EXIT_STUCK) => Ending::Stuck(text),
        Some(EXIT_STARVED) => Ending::Interrupted(Interruption::Starved),
        _ if is_crash(status) => Ending::Crashed(text),
        _ => Ending::Interrupted(Interruption::Ended(status.to_string())),
    }
}

/// Whether it ended as a process does that overflows its stack or cannot allocate.
#[cfg(unix)]
fn is_crash(status: ExitStatus) -> bool {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::Signal;
    [Signal::ABORT, Signal::SEGV, Signal::BUS, Signal::ILL]
        .iter()
        .any(|signal| status.signal() == Some(signal.as_raw()))
}

#[cfg(not(unix))]
fn is_crash(status: ExitStatus) -> bool {
    const ACCESS_VIOLATION: u32 = 0xC000_0005;
    const STACK_OVERFLOW: u32 = 0xC000_00FD;
    const ABORT: u32 = 0xC000_0409;
    matches!(status.code().map(i32::cast_unsigned), Some(ACCESS_VIOLATION | STACK_OVERFLOW | ABORT))
}
