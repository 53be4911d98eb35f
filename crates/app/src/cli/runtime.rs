//! The async runtime.

use shipdiff_base::error::{Error, Result};
/// Starts the runtime. Commands that need no registry never do.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new().map_err(|error| Error::internal("the runtime cannot start", error))?;
    let outcome = runtime.block_on(work);
    // A request that nobody waits for any more must not delay the exit.
    runtime.shutdown_background();
    outcome
}
