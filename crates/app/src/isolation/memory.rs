//! A worker's cap on memory.
//!
//! Linux refuses an allocation past the cap. macOS does not enforce such a limit and Windows has no `setrlimit`, so on
//! every system the watchdog also measures what the worker holds.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

pub(super) const MAX_BYTES: u64 = 3 << 30;

pub(super) fn ask_system_for_cap() {
    // This fails only where a lower limit holds already.
    #[cfg(target_os = "linux")]
    let _ = rlimit::Resource::DATA.set(MAX_BYTES, MAX_BYTES);
}

/// The resident memory of this process, if the system tells it.
pub(super) fn held_bytes() -> Option<u64> {
    let pid = sysinfo::get_current_pid().ok()?;
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, only_memory);
    Some(system.process(pid)?.memory())
}
