//! Measures memory.

use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// Reads the resident memory of one process, again and again.
pub(crate) struct Gauge {
    system: Option<System>,
    process: Pid,
}

impl Gauge {
    pub fn of(process: u32) -> Self {
        Self { system: System::new().ok(), process: Pid::from_u32(process) }
    }

    /// Zero if the process has gone, or the system does not tell.
    pub fn bytes(&mut self) -> u64 {
        let Some(system) = &mut self.system else { return 0 };
        let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[self.process]), true, only_memory);
        system.process(self.process).map_or(0, |process| process.memory())
    }
}

/// What the machine has, or the container if that has less.
pub(crate) fn machine_bytes() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    Some(system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory))
}
