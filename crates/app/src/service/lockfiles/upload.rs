//! Reads the texts that a client sent, and reviews them.

use std::{fmt::Display, str::FromStr, sync::Arc};

use shipdiff_registry::{
    Digest,
    lockfile::{Difference, LockStatus, Lockfile},
    platform::Machines,
};

use super::{LockReviews, Scope};
use crate::{
    domain::{LockReport, UpdateRequest},
    error::{Error, Result},
    plural::count,
    policy::Policy,
};

/// The most changed packages in one request to the API.
const MAX_CHANGES: usize = 5000;
const MAX_POLICY_BYTES: usize = 1 << 20;
/// Every file of a release is held against every machine.
const MAX_MACHINES: usize = 32;

pub struct Upload {
    pub request: UpdateRequest,
    pub changes: Vec<Difference>,
    /// What suggests that the wrong files were given, in words.
    pub warnings: Vec<String>,
    /// The same for the same request.
    id: Digest,
    scope: Scope,
    policy: Policy,
}

impl Upload {
    fn parse(request: UpdateRequest) -> Result<Self> {
        let UpdateRequest { old, new, policy, platforms, pythons, source } = &request;
        let machines = Machines { platforms: each("platforms", platforms)?, pythons: each("pythons", pythons)? };
        let policy_text = policy.as_deref().unwrap_or_default();
        let policy = parse_policy(policy_text)?;
        let (before, after) = (parse_lockfile("old", old)?, parse_lockfile("new", new)?);
        let id =
            Digest::of(format!("{machines:?} {source} {} {} {old}{new}{policy_text}", old.len(), new.len()).as_bytes());
        let mut scope = Scope { machines, known: Scope::known_in(&before), with_source: *source, ..Scope::default() };
        scope.new.read(new.as_bytes());
        if !scope.machines.is_any() {
            scope.old.read(old.as_bytes());
        }
        let changes = scope.differences(before, &after)?;
        if changes.len() > MAX_CHANGES {
            let message = format!("{} packages differ, which is over the limit of {MAX_CHANGES}", changes.len());
            return Err(Error::bad_request(message).with_hint("use `shipdiff lock`"));
        }
        Ok(Self { warnings: warnings(&changes, &after), request, changes, id, scope, policy })
    }
}

fn parse_lockfile(side: &str, text: &str) -> Result<Lockfile> {
    Lockfile::parse_alone(text.as_bytes())
        .map_err(|cause| Error::bad_request(format!("the {side} lockfile cannot be read: {cause}")))
}

fn parse_policy(text: &str) -> Result<Policy> {
    let parsed = match text.len() {
        ..=MAX_POLICY_BYTES => Policy::parse(text.as_bytes()),
        _ => Err(format!("it is over the limit of {} MiB", MAX_POLICY_BYTES >> 20)),
    };
    parsed.map_err(|cause| Error::bad_request(format!("the policy cannot be read: {cause}")))
}

fn each<T: FromStr<Err: Display>>(field: &str, names: &Option<Vec<String>>) -> Result<Vec<T>> {
    let names = names.as_deref().unwrap_or_default();
    if names.len() > MAX_MACHINES {
        return Err(Error::bad_request(format!("`{field}` has more than {MAX_MACHINES} entries")));
    }
    let refusal = |cause: T::Err| Error::bad_request(format!("`{field}` is not valid: {cause}"));
    names.iter().map(|name| name.parse().map_err(refusal)).collect()
}

fn warnings(changes: &[Difference], new: &Lockfile) -> Vec<String> {
    let with = |status| changes.iter().filter(|difference| difference.change.status == status).count();
    let (down, up) = (with(LockStatus::Downgraded), with(LockStatus::Upgraded));
    let mut warnings = Vec::new();
    if down > up {
        let down = count(down, "downgrade");
        warnings.push(format!("This update looks backwards: it has {down} and {}.", count(up, "upgrade")));
    }
    if new.entries.is_empty() {
        warnings.push("The new lockfile is empty or pins nothing.".to_owned());
    }
    warnings
}

impl LockReviews {
    /// Whatever is wrong with a request is found here, before any registry is asked.
    pub async fn parse(&self, request: UpdateRequest) -> Result<Upload> {
        let size = request.old.len() + request.new.len();
        self.budget.parse_upload(size, move || Upload::parse(request)).await?
    }

    /// For the API, where the work must go on after the client has been told to come back.
    pub async fn review_texts(self: &Arc<Self>, request: UpdateRequest) -> Result<LockReport> {
        let upload = Upload { request: UpdateRequest::default(), ..self.parse(request).await? };
        let (this, id) = (self.clone(), upload.id.clone());
        let review = async move {
            let _place = this.budget.enqueue()?;
            Ok(this.review_upload(upload, false, &|| {}).await)
        };
        self.flights.join(id, review).await
    }

    /// The report, with the policy applied.
    pub async fn review_upload(&self, upload: Upload, with_changes: bool, on_done: &(dyn Fn() + Sync)) -> LockReport {
        let Upload { request, changes, scope, policy, .. } = upload;
        drop(request);
        let mut report = self.review(changes, &Scope { with_changes, ..scope }, on_done).await.report;
        report.apply(&policy);
        report
    }
}
