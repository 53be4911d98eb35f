//! A worker, as its parent sees it.

use std::{
    io::{self, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio},
};

use super::{
    WORKER_COMMAND,
    child::{receive, send},
};

pub(super) struct Worker {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// In bytes. The process keeps the memory that this job took.
    pub largest_job: usize,
}

impl Worker {
    pub fn start() -> io::Result<Self> {
        // On Linux this is still this very binary after an upgrade has replaced its file.
        let binary = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(binary);
        command.arg(WORKER_COMMAND).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let mut worker = Self { child, input, output: BufReader::new(output), largest_job: 0 };
        // It greets before it is given a script, so that a crash on the way up is not blamed on one.
        if receive(&mut worker.output).is_err() {
            return Err(io::Error::other(format!("it ended at once ({})", worker.end()?)));
        }
        Ok(worker)
    }

    pub fn ask(&mut self, question: &[u8]) -> io::Result<Vec<u8>> {
        self.largest_job = self.largest_job.max(question.len());
        send(&mut self.input, question)?;
        receive(&mut self.output)
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// One that has closed its pipes is exiting already, and keeps its own status.
    pub fn end(&mut self) -> io::Result<ExitStatus> {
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

/// Whether it ended as a process does that overflows its stack or passes its memory cap.
#[cfg(unix)]
pub(super) fn is_crash(status: ExitStatus) -> bool {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::Signal;
    [Signal::ABORT, Signal::SEGV, Signal::BUS, Signal::ILL]
        .iter()
        .any(|signal| status.signal() == Some(signal.as_raw()))
}

#[cfg(not(unix))]
pub(super) fn is_crash(status: ExitStatus) -> bool {
    const ACCESS_VIOLATION: u32 = 0xC000_0005;
    const STACK_OVERFLOW: u32 = 0xC000_00FD;
    const ABORT: u32 = 0xC000_0409;
    matches!(status.code().map(i32::cast_unsigned), Some(ACCESS_VIOLATION | STACK_OVERFLOW | ABORT))
}
