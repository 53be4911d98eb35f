//! An installation's blobs, in a folder or on S3, behind its back.

use futures_util::TryStreamExt;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, local::LocalFileSystem};
use tokio::runtime::Runtime;

use super::App;

pub struct Blobs {
    store: Box<dyn ObjectStore>,
    runtime: Runtime,
}

impl Blobs {
    pub fn of(app: &App) -> Self {
        let store: Box<dyn ObjectStore> = match &app.shared {
            Some(shared) => Box::new(shared.bucket()),
            None => Box::new(LocalFileSystem::new_with_prefix(app.path("data/blobs")).unwrap()),
        };
        Self { store, runtime: Runtime::new().unwrap() }
    }

    pub fn list(&self, kind: &str) -> Vec<ObjectMeta> {
        self.runtime.block_on(self.store.list(Some(&kind.into())).try_collect()).unwrap()
    }

    /// Lets `change` alter the contents of all the blobs of one kind.
    pub fn rewrite(&self, kind: &str, change: impl FnOnce(&mut [Vec<u8>])) {
        let listed = self.list(kind);
        self.runtime.block_on(async {
            let mut contents = Vec::new();
            for blob in &listed {
                contents.push(self.store.get(&blob.location).await.unwrap().bytes().await.unwrap().to_vec());
            }
            change(&mut contents);
            for (blob, bytes) in listed.iter().zip(contents) {
                self.store.put(&blob.location, bytes.into()).await.unwrap();
            }
        });
    }
}
