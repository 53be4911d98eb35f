//! Runs script jobs in child processes of this binary, so that a hostile script can kill nothing but its own job.

use std::{
    io::{self, BufReader, Read, Write},
    process::{Child, ChildStdin, ChildStdout, Command, ExitCode, Stdio},
    sync::{Mutex, PoisonError, mpsc},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use shipdiff_review::script::{Failure, InProcess, Job, Output, Runner};

/// The hidden subcommand that makes a process a worker.
pub const WORKER_COMMAND: &str = "script-worker";

const MEMORY_BYTES: u64 = 3 << 30;
const STACK_BYTES: usize = 32 << 20;
/// Far longer than any honest script takes. It ends only a parse that backtracks without end.
const MAX_TIME: Duration = Duration::from_secs(20);
/// A worker keeps the memory of its largest job, so it is not kept after one of this size.
const RETIRE_AFTER_BYTES: usize = 16 << 20;

/// Workers start on demand. There are never more than threads that ask for one.
#[derive(Default)]
pub struct Workers(Mutex<Vec<Worker>>);

impl Runner for Workers {
    fn run(&self, job: &Job) -> Result<Output, Failure> {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let waiting = idle().pop().and_then(|mut it| matches!(it.child.try_wait(), Ok(None)).then_some(it));
        let mut worker = waiting
            .map_or_else(Worker::start, Ok)
            .map_err(|error| Failure::Died(format!("the analyser could not start: {error}")))?;
        let answer = send(&mut worker.input, job).and_then(|()| receive(&mut worker.output));
        let answer = answer.map_err(|_| {
            Failure::Died("it is nested too deeply, or needs too much memory or time, to be parsed".into())
        })?;
        idle().extend((job.size() < RETIRE_AFTER_BYTES).then_some(worker));
        answer
    }
}

struct Worker {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Worker {
    fn start() -> io::Result<Self> {
        // On Linux this is still this very binary after an upgrade has replaced its file.
        let binary = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(binary);
        command.arg(WORKER_COMMAND).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, input, output: BufReader::new(output) })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Either fails only if it has gone already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The life of a worker: it answers jobs until its input closes.
pub fn work() -> ExitCode {
    #[cfg(unix)]
    for (resource, most) in [(rlimit::Resource::DATA, MEMORY_BYTES), (rlimit::Resource::CORE, 0)] {
        // This fails only where a lower limit holds already.
        let _ = resource.set(most, most);
    }
    let (progress, watched) = mpsc::channel();
    let answer_jobs = move || -> io::Result<()> {
        let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
        loop {
            let job = receive(&mut input)?;
            let _ = progress.send(());
            let answer = InProcess.run(&job);
            let _ = progress.send(());
            send(&mut output, &answer)?;
        }
    };
    if std::thread::Builder::new().stack_size(STACK_BYTES).spawn(answer_jobs).is_ok() {
        while watched.recv().is_ok() && watched.recv_timeout(MAX_TIME).is_ok() {}
    }
    ExitCode::SUCCESS
}

fn send(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
    let length = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&length.to_le_bytes());
    pipe.write_all(&frame)?;
    pipe.flush()
}

fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    pipe.read_exact(&mut length)?;
    let mut frame = vec![0; u64::from_le_bytes(length).min(MEMORY_BYTES) as usize];
    pipe.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
