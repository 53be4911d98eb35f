//! What a worker's process does, and the frames in which it is asked and answers.

use std::{
    fs::File,
    io::{self, IoSlice, Read, Write},
    process::ExitCode,
    sync::{
        atomic::{AtomicU64, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use cpu_time::ProcessTime;
use shipdiff_review::script::{InProcess, Runner, encode_answer};

use super::memory;

const STACK_BYTES: usize = 32 << 20;
/// Far more than any honest script takes. It ends only a parse that backtracks without end.
const MAX_CPU_TIME: Duration = Duration::from_secs(20);
/// A job that has not had its CPU time after this long is being starved.
const MAX_WALL_TIME: Duration = Duration::from_secs(300);
const WATCHDOG_TICK: Duration = Duration::from_millis(250);

/// A worker's exit code when its script has used up the CPU time or the memory, or made the parser panic.
pub(super) const EXIT_SCRIPT_AT_FAULT: u8 = 3;
pub(super) const EXIT_STARVED: u8 = 4;

/// In a worker, how many times a job has begun or ended. It is odd during one.
static JOB_STEPS: AtomicU64 = AtomicU64::new(0);

/// The life of a worker: it answers jobs until its input closes.
pub fn work() -> ExitCode {
    memory::ask_system_for_cap();
    // Crashes are expected here, and their dumps would fill the disk.
    #[cfg(unix)]
    let _ = rlimit::Resource::CORE.set(0, 0);
    let (alive, ended) = mpsc::channel();
    let answer_jobs = move || -> io::Result<()> {
        let (_alive, mut input, mut output) = (alive, io::stdin().lock(), unbuffered_output()?);
        send(&mut output, &[])?;
        loop {
            let job = postcard::from_bytes(&receive(&mut input)?).map_err(io::Error::other)?;
            JOB_STEPS.fetch_add(1, Ordering::Relaxed);
            let answer = InProcess.run(&job);
            JOB_STEPS.fetch_add(1, Ordering::Relaxed);
            send(&mut output, &encode_answer(&answer)?)?;
        }
    };
    if std::thread::Builder::new().stack_size(STACK_BYTES).spawn(answer_jobs).is_err() {
        return ExitCode::FAILURE;
    }
    watch_jobs(&ended, memory::MAX_BYTES).into()
}

/// Looks at the jobs now and then, since being woken for each would cost more than a small one takes. Gives the code to
/// exit with.
fn watch_jobs(ended: &Receiver<()>, max_memory: u64) -> u8 {
    let (mut watched, mut started, mut cpu_at_start) = (0, Instant::now(), ProcessTime::try_now());
    loop {
        let has_ended = ended.recv_timeout(WATCHDOG_TICK) == Err(RecvTimeoutError::Disconnected);
        let step = JOB_STEPS.load(Ordering::Relaxed);
        let is_in_job = step % 2 == 1;
        if has_ended {
            return if is_in_job { EXIT_SCRIPT_AT_FAULT } else { 0 };
        }
        if is_in_job && memory::held_bytes().is_some_and(|held| held > max_memory) {
            return EXIT_SCRIPT_AT_FAULT;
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

/// `io::stdout` would search each answer for line ends, and write it in pieces.
fn unbuffered_output() -> io::Result<File> {
    #[cfg(unix)]
    let output = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let output = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    output.map(File::from)
}

/// The length and the message go in one write where they fit, so that the reader is woken once.
pub(super) fn send(pipe: &mut impl Write, message: &[u8]) -> io::Result<()> {
    let length = (message.len() as u64).to_le_bytes();
    let written = match pipe.write_vectored(&[IoSlice::new(&length), IoSlice::new(message)]) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
        written => written?,
    };
    pipe.write_all(length.get(written..).unwrap_or_default())?;
    pipe.write_all(&message[written.saturating_sub(length.len())..])
}

pub(super) fn receive(pipe: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    pipe.read_exact(&mut length)?;
    let mut message = vec![0; u64::from_le_bytes(length).min(memory::MAX_BYTES) as usize];
    pipe.read_exact(&mut message)?;
    Ok(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The job waits for ever and uses no CPU, so only its memory can put it at fault.
    #[test]
    fn the_watchdog_ends_a_job_that_holds_too_much_where_the_system_sets_no_cap() {
        let cap = memory::held_bytes().unwrap() + (32 << 20);
        let (_alive, ended) = mpsc::channel();
        JOB_STEPS.store(1, Ordering::Relaxed);
        let held = std::hint::black_box(vec![1_u8; 128 << 20]);
        assert_eq!(watch_jobs(&ended, cap), EXIT_SCRIPT_AT_FAULT);
        drop(held);
    }
}
