use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, PoisonError},
};

use futures_util::future::{BoxFuture, FutureExt, Shared};
use shipdiff_base::error::{Error, Result};
use tracing::Instrument;

type Flight<V> = Shared<BoxFuture<'static, Result<V>>>;

/// Lets simultaneous identical requests share one piece of work, which goes on even if they all stop waiting.
pub(super) struct Flights<K, V>(Arc<Mutex<HashMap<K, Flight<V>>>>);

impl<K, V> Default for Flights<K, V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Hash + Eq + Clone + Send + 'static, V: Clone + Send + Sync + 'static> Flights<K, V> {
    pub fn join(&self, key: K, work: impl Future<Output = Result<V>> + Send + 'static) -> Flight<V> {
        let start = || {
            let (flights, key) = (self.0.clone(), key.clone());
            // What it logs carries the id of the request that started it.
            let work = work.in_current_span();
            let task = tokio::spawn(async move {
                // A task of its own, so that the flight is cleared after a panic too.
                let outcome = tokio::spawn(work).await;
                flights.lock().unwrap_or_else(PoisonError::into_inner).remove(&key);
                outcome
            });
            task.map(|outcome| outcome.flatten().unwrap_or_else(|error| Err(Error::internal("the work failed", error))))
                .boxed()
                .shared()
        };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key.clone()).or_insert_with(start).clone()
    }
}
