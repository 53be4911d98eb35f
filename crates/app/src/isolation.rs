//! Runs script jobs in child processes of this binary, so that a hostile script can kill nothing but its own job.
//!
//! A worker that its script kills would die the same way again, so that is a result: the file is `not-analysed`. One that
//! cannot start, is starved or is killed from outside says nothing about the script. Its job is tried again, and if that
//! does not help, the whole analysis is an error.

use std::{
    io::{self, BufReader, Read, Write},
    process::{Child, ChildStdin, ChildStdout, Command, ExitCode, ExitStatus, Stdio},
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use cpu_time::ProcessTime;
use serde::{Serialize, de::DeserializeOwned};
use shipdiff_review::script::{Failure, InProcess, Job, Output, Runner};

use crate::error::{Error, ErrorKind};

/// The hidden subcommand that makes a process a worker.
pub const WORKER_COMMAND: &str = "script-worker";

const MEMORY_BYTES: u64 = 3 << 30;
const STACK_BYTES: usize = 32 << 20;
/// Far more than any honest script takes. It ends only a parse that backtracks without end.
const MAX_CPU_TIME: Duration = Duration::from_secs(20);
/// A job that has not had its CPU time after this long is being starved.
const MAX_WALL_TIME: Duration = Duration::from_secs(300);
const WATCHDOG_TICK: Duration = Duration::from_millis(250);
/// The waits before a job is given to another worker.
const RETRY_WAITS: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(500)];
/// A worker keeps the memory of its largest job, so it is not kept after one of this size.
const RETIRE_AFTER_BYTES: usize = 16 << 20;

/// A worker's exit code when its script has used up the CPU time, or made the parser panic.
const EXIT_SCRIPT_AT_FAULT: u8 = 3;
const EXIT_STARVED: u8 = 4;

/// In a worker, how many times a job has begun or ended. It is odd during one.
static JOB_STEPS: AtomicU64 = AtomicU64::new(0);
static FIRST_INTERRUPTION: OnceLock<Interruption> = OnceLock::new();

/// Why a job got no answer, through no fault of its script.
#[derive(Clone)]
enum Interruption {
    NotStarted(String),
    Starved,
    Ended(String),
}

impl From<&Interruption> for Error {
    fn from(interruption: &Interruption) -> Self {
        let message = match interruption {
            Interruption::NotStarted(cause) => format!("a script worker could not start: {cause}"),
            Interruption::Starved => "a script worker got too little CPU time".to_owned(),
            Interruption::Ended(cause) => format!("a script worker was ended from outside ({cause})"),
        };
        Self::new(ErrorKind::WorkerUnavailable, message)
            .with_hint("try again, and check this machine's load and its limits on memory, processes and open files")
    }
}

/// Fails if any analysis of this process was interrupted. It is for commands that report such a failure and go on.
pub fn check_uninterrupted() -> Result<(), Error> {
    FIRST_INTERRUPTION.get().map_or(Ok(()), |interruption| Err(interruption.into()))
}

/// Workers start on demand. There are never more than threads that ask for one.
pub struct Workers {
    idle: Mutex<Vec<Worker>>,
    interruption: OnceLock<Interruption>,
}

impl Workers {
    /// Runs an analysis, and gives its result only if every job had a fair try.
    ///
    /// The workers end with it, so that none keeps memory that is no longer reserved.
    pub fn scope<T>(analyse: impl FnOnce(&Self) -> T) -> Result<T, Error> {
        let workers = Self { idle: Mutex::default(), interruption: OnceLock::new() };
        let result = analyse(&workers);
        let Some(interruption) = workers.interruption.get() else { return Ok(result) };
        FIRST_INTERRUPTION.get_or_init(|| interruption.clone());
        Err(interruption.into())
    }

    fn attempt(&self, job: &Job) -> Result<Result<Output, Failure>, Interruption> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let waiting = idle().pop().and_then(|mut worker| worker.is_running().then_some(worker));
        let mut worker =
            waiting.map_or_else(Worker::start, Ok).map_err(|error| Interruption::NotStarted(error.to_string()))?;
        if let Ok(answer) = send(&mut worker.input, job).and_then(|()| receive(&mut worker.output)) {
            idle().extend((job.size() < RETIRE_AFTER_BYTES).then_some(worker));
            return Ok(answer);
        }
        let status = worker.end().map_err(|error| Interruption::Ended(error.to_string()))?;
        if status.code() == Some(EXIT_STARVED.into()) {
            Err(Interruption::Starved)
        } else if status.code() == Some(EXIT_SCRIPT_AT_FAULT.into()) || is_crash(status) {
            Ok(Err(Failure::Died("it is nested too deeply, or needs too much memory or time, to be parsed".into())))
        } else {
            Err(Interruption::Ended(status.to_string()))
        }
    }
}

impl Runner for Workers {
    fn run(&self, job: &Job) -> Result<Output, Failure> {
        let mut waits = RETRY_WAITS.into_iter();
        // Once one job has been given up, the result will be thrown away, so the others need not be tried.
        while self.interruption.get().is_none() {
            match (self.attempt(job), waits.next()) {
                (Ok(answer), _) => return answer,
                (Err(_), Some(wait)) => std::thread::sleep(wait),
                (Err(interruption), None) => drop(self.interruption.set(interruption)),
            }
        }
        Err(Failure::Died("the analysis was interrupted".into()))
    }
}

/// Whether it ended as a process does that overflows its stack or passes its memory cap.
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
        let mut worker = Self { child, input, output: BufReader::new(output) };
        // It greets before it is given a script, so that a crash on the way up is not blamed on one.
        if receive::<()>(&mut worker.output).is_err() {
            return Err(io::Error::other(format!("it ended at once ({})", worker.end()?)));
        }
        Ok(worker)
    }

    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// One that has closed its pipes is exiting already, and keeps its own status.
    fn end(&mut self) -> io::Result<ExitStatus> {
        // This fails only if it has gone already.
        let _ = self.child.kill();
        self.child.wait()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

/// The life of a worker: it answers jobs until its input closes.
pub fn work() -> ExitCode {
    #[cfg(unix)]
    for (resource, most) in [(rlimit::Resource::DATA, MEMORY_BYTES), (rlimit::Resource::CORE, 0)] {
        // This fails only where a lower limit holds already.
        let _ = resource.set(most, most);
    }
    let (alive, ended) = mpsc::channel();
    let answer_jobs = move || -> io::Result<()> {
        let (_alive, mut input, mut output) = (alive, io::stdin().lock(), io::stdout().lock());
        send(&mut output, &())?;
        loop {
            let job = receive(&mut input)?;
            JOB_STEPS.fetch_add(1, Ordering::Relaxed);
            let answer = InProcess.run(&job);
            JOB_STEPS.fetch_add(1, Ordering::Relaxed);
            send(&mut output, &answer)?;
        }
    };
    if std::thread::Builder::new().stack_size(STACK_BYTES).spawn(answer_jobs).is_err() {
        return ExitCode::FAILURE;
    }
    watch_jobs(&ended).into()
}

/// Looks at the jobs now and then, since being woken for each would cost more than a small one takes. Gives the code to
/// exit with.
fn watch_jobs(ended: &Receiver<()>) -> u8 {
    let (mut watched, mut started, mut cpu_at_start) = (0, Instant::now(), ProcessTime::try_now());
    loop {
        let has_ended = ended.recv_timeout(WATCHDOG_TICK) == Err(RecvTimeoutError::Disconnected);
        let step = JOB_STEPS.load(Ordering::Relaxed);
        let is_in_job = step % 2 == 1;
        if has_ended {
            return if is_in_job { EXIT_SCRIPT_AT_FAULT } else { 0 };
        }
        if step != watched || !is_in_job {
            (watched, started, cpu_at_start) = (step, Instant::now(), ProcessTime::try_now());
        } else if cpu_at_start.as_ref().is_ok_and(|start| start.try_elapsed().is_ok_and(|used| used >= MAX_CPU_TIME)) {
            return EXIT_SCRIPT_AT_FAULT;
        } else if started.elapsed() >= MAX_WALL_TIME {
            return EXIT_STARVED;
        }
    }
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
