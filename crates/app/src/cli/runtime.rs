//! The async runtime. Commands that need no registry never start it.

use shipdiff_base::error::{Error, Result};

/// It is `None` only while it is dropped.
pub struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    pub fn start() -> Result<Self> {
        let runtime = tokio::runtime::Runtime::new();
        Ok(Self(Some(runtime.map_err(|error| Error::internal("the runtime cannot start", error))?)))
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.as_ref().expect("it has not been dropped").block_on(work)
    }
}

/// A request that nobody waits for any more must not delay the exit.
impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    Runtime::start()?.block_on(work)
}
