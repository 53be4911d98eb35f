//! What changed in an API, and where a name is defined.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use shipdiff_base::error::Result;
use shipdiff_comparison::api::ApiReport;
use shipdiff_surface::{definition::Located, notes::ReleaseNotes};
use shipdiff_worker::job::Task;

use crate::{
    archive::Archive,
    archives::Archives,
    packs::{Admission, Packs, Recipe},
    request::{Choice, Request, Sides},
    resolve::Resolver,
};

pub struct ApiReports {
    resolver: Arc<Resolver>,
    archives: Arc<Archives>,
    packs: Arc<Packs>,
}

impl ApiReports {
    pub(super) fn new(resolver: &Arc<Resolver>, archives: &Arc<Archives>, packs: &Arc<Packs>) -> Self {
        Self { resolver: resolver.clone(), archives: archives.clone(), packs: packs.clone() }
    }

    pub async fn get(&self, request: &Request, names: Vec<String>) -> Result<ApiReport> {
        let sides = self.archives.fetch_queued(self.resolver.resolve(request).await?, &None).await?;
        let mut report = self.derive(&sides, Task::Api { names }).await?;
        self.add_notes_of_sdist(&mut report, &sides.to).await;
        Ok(report)
    }

    pub async fn definition(&self, release: Archive, name: String) -> Result<Located> {
        self.derive(&Sides { from: None, to: release }, Task::Definition { name }).await
    }

    /// A wheel seldom has a changelog. If its sdist cannot be had, the report still says where the notes are.
    pub async fn add_notes_of_sdist(&self, report: &mut ApiReport, wheel: &Archive) {
        let Choice { package, release, artifact, .. } = &wheel.choice;
        let is_wheel = |name: &str| name.ends_with(".whl");
        let sdist = release.artifacts.iter().find(|file| !is_wheel(&file.file_name));
        let Some(sdist) = sdist.filter(|_| report.notes.sections.is_empty() && is_wheel(&artifact.file_name)) else {
            return;
        };
        let read = async {
            let sides = self
                .archives
                .fetch_queued(Sides { from: None, to: Choice::new(package, release, sdist) }, &None)
                .await?;
            self.derive::<ReleaseNotes>(&sides, Task::Notes { after: report.from.version.clone() }).await
        };
        match read.await {
            Ok(notes) if notes.sections.is_empty() => {}
            Ok(notes) => report.notes = ReleaseNotes { artifact: Some(sdist.file_name.clone()), ..notes },
            Err(error) => report.api.unchecked.push(format!("its sdist was not searched for release notes: {error}")),
        }
    }

    async fn derive<T: DeserializeOwned + Send + 'static>(&self, sides: &Sides<Archive>, task: Task) -> Result<T> {
        self.packs.json(sides, Recipe { admission: Admission::Queued, task }).await
    }
}
