//! The life of a worker's process.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter},
    process::{ExitCode, exit},
    sync::{Arc, Mutex, PoisonError, mpsc},
};

use shipdiff_analysis::facts::{Facts, Guard};
use shipdiff_base::error::{Error, Result};
use shipdiff_registry::Digest;
use shipdiff_syntax::module::Failure;

use crate::{
    job::{Answer, Job},
    messages::{Care, EXIT_PANICKED, Order, PIPE_BUFFER_BYTES, Report, Text, receive, send},
    notes::OpenNotes,
    tasks::perform,
    watchdog::{note_text_entered, note_text_left, watch, watched},
};

const STACK_BYTES: usize = 32 << 20;

/// Answers orders until its input closes.
pub fn work() -> ExitCode {
    prepare_for_crashes();
    std::thread::spawn(|| exit(watch().into()));
    if serve().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn prepare_for_crashes() {
    // Other threads could wait for ever for the one that panicked.
    std::panic::set_hook(Box::new(|_| exit(EXIT_PANICKED.into())));
    // Their dumps would fill the disk.
    #[cfg(unix)]
    let _ = rlimit::Resource::CORE.set(0, 0);
    // If the machine runs out of memory, this is the process to end.
    #[cfg(target_os = "linux")]
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}

fn serve() -> io::Result<()> {
    let parent = Parent::connect()?;
    parent.tell(&Report::Started);
    let orders = read_orders();
    let Ok(first) = orders.recv() else { return Ok(()) };
    let care = first.care.clone();
    let threads = if let Care::Hasty { threads } = care { threads } else { 1 };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    let pool = pool.map_err(io::Error::other)?;
    let guard = Supervised { care, parent };
    for Order { job, .. } in [first].into_iter().chain(orders) {
        watched(|| pool.install(|| answer(job, &guard)));
    }
    Ok(())
}

/// The input is read during a job too, so that a worker ends as soon as its parent has.
fn read_orders() -> mpsc::Receiver<Order> {
    let (orders, received) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = BufReader::with_capacity(PIPE_BUFFER_BYTES, io::stdin());
        while receive(&mut input).is_ok_and(|order| orders.send(order).is_ok()) {}
        exit(0)
    });
    received
}

/// The answer is sent before the packages and their facts are freed, piece by piece.
fn answer(Job { pair, limits, task, notes }: Job, guard: &Supervised) {
    let facts = Facts::guarded_by(guard.clone());
    // What any other attempt finds depends on the texts that it leaves out.
    let notes = notes.filter(|_| matches!(guard.care, Care::Hasty { .. }));
    let (pair, notes) = rayon::join(|| pair.unpack(limits), || notes.map(|notes| OpenNotes::open(notes, &facts)));
    let answer = pair.as_ref().map_err(Error::clone).and_then(|pair| {
        let records = perform(&task, pair, &facts)?;
        Ok(Answer { records, notes: notes.map(|notes| notes.close(pair, &facts)).unwrap_or_default() })
    });
    guard.parent.tell(&Report::Finished(answer));
}

#[derive(Clone)]
struct Supervised {
    care: Care,
    parent: Parent,
}

impl Guard for Supervised {
    fn enter(&self, text: &[u8]) -> Result<(), Failure> {
        match &self.care {
            Care::Hasty { .. } => {}
            Care::Blind => return Err(Failure::Abandoned),
            Care::Careful { left_out } => {
                let digest = Digest::of(text);
                if left_out.contains(&digest) {
                    return Err(Failure::Fatal);
                }
                self.parent.tell(&Report::Entered(Text { digest, bytes: text.len() as u64 }));
            }
        }
        note_text_entered();
        Ok(())
    }

    fn leave(&self) {
        note_text_left();
        if matches!(self.care, Care::Careful { .. }) {
            self.parent.tell(&Report::Left);
        }
    }
}

#[derive(Clone)]
struct Parent(Arc<Mutex<BufWriter<File>>>);

impl Parent {
    /// `io::stdout` would search each answer for line ends, and write it in pieces.
    fn connect() -> io::Result<Self> {
        #[cfg(unix)]
        let output = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
        #[cfg(windows)]
        let output = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?;
        Ok(Self(Arc::new(Mutex::new(BufWriter::with_capacity(PIPE_BUFFER_BYTES, output.into())))))
    }

    fn tell(&self, report: &Report) {
        if send(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner), report).is_err() {
            exit(1);
        }
    }
}
