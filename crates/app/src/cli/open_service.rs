//! A service that a command keeps open between steps that are not async.

use std::sync::Arc;

use shipdiff_base::error::Result;
use shipdiff_registry::Ambient;
use shipdiff_service::{service::Service, settings::Settings};

use super::{runtime::Runtime, storage};

/// Dropping it tidies the cache.
pub struct OpenService {
    pub service: Arc<Service>,
    pub runtime: Runtime,
}

impl OpenService {
    pub fn open(settings: &Settings) -> Result<Self> {
        let runtime = Runtime::start()?;
        Ok(Self { service: runtime.block_on(Service::open(settings, Ambient::All))?, runtime })
    }
}

impl Drop for OpenService {
    fn drop(&mut self) {
        self.runtime.block_on(storage::tidy(&self.service.store, &self.service.settings));
    }
}
