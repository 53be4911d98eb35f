//! Reads the texts that a client sent, and reviews them.

use std::{fmt::Display, str::FromStr, sync::Arc};

use shipdiff_base::{
    error::{Error, Result},
    plural::count,
};
use shipdiff_domain::{lock_report::LockReport, policy::Policy, update::UpdateRequest};
use shipdiff_lockfile::{Input, LockStatus, Update};
use shipdiff_model::{Digest, platform::Machines};

use super::{reviews::LockReviews, scope::Scope};

/// The most changed packages in one request to the API.
const MAX_CHANGES: usize = 5000;
const MAX_NAME_CHARS: usize = 200;
const MAX_POLICY_BYTES: usize = 1 << 20;
/// Every file of a release is held against every machine.
const MAX_MACHINES: usize = 32;

pub struct Upload {
    pub request: UpdateRequest,
    pub update: Update,
    /// What suggests that the wrong files were given, in words.
    pub warnings: Vec<String>,
    /// The same for the same request.
    id: Digest,
    pub(crate) scope: Scope,
    policy: Policy,
}

impl Upload {
    fn parse(request: UpdateRequest) -> Result<Self> {
        let UpdateRequest { old, new, name, policy, platforms, pythons, source } = &request;
        let machines = Machines { platforms: each("platforms", platforms)?, pythons: each("pythons", pythons)? };
        let policy_text = policy.as_deref().unwrap_or_default();
        let policy = parse_policy(policy_text)?;
        let id = Digest::of(
            format!("{machines:?} {source} {name:?} {} {} {old}{new}{policy_text}", old.len(), new.len()).as_bytes(),
        );
        let is_identical = old == new;
        let (old, new) =
            (Input::alone("the old lockfile", old.as_bytes()), Input::alone("the new lockfile", new.as_bytes()));
        let mut update = Update::between(&old, &new, &machines).map_err(Error::bad_request)?;
        update.files.clear();
        if let Some(name) = name {
            update.changes.iter_mut().for_each(|change| change.lockfile = name.chars().take(MAX_NAME_CHARS).collect());
        }
        if is_identical {
            update.warnings.push("these files are identical".to_owned());
        }
        if update.changes.len() > MAX_CHANGES {
            let message = format!("{} packages differ, which is over the limit of {MAX_CHANGES}", update.changes.len());
            return Err(Error::bad_request(message).with_hint("use `shipdiff lock`"));
        }
        let scope = Scope { machines, with_source: *source, ..Scope::default() };
        Ok(Self { warnings: warnings(&update), request, update, id, scope, policy })
    }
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

fn warnings(update: &Update) -> Vec<String> {
    let with = |status| update.changes.iter().filter(|change| change.status == status).count();
    let (down, up) = (with(LockStatus::Downgraded), with(LockStatus::Upgraded));
    let mut warnings: Vec<_> = update.warnings.iter().map(|warning| as_sentence(warning)).collect();
    if down > up {
        let down = count(down, "downgrade");
        warnings.push(format!("This update looks backwards: it has {down} and {}.", count(up, "upgrade")));
    }
    warnings
}

fn as_sentence(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    format!("{}{rest}{}", first.to_uppercase(), if rest.ends_with('?') { "" } else { "." })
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
            this.review_upload(upload, false, &|| {}).await
        };
        self.flights.join(id, review).await
    }

    /// The report, with the policy applied. It fails if the store or a worker did.
    pub async fn review_upload(
        &self,
        upload: Upload,
        with_changes: bool,
        on_done: &(dyn Fn() + Sync),
    ) -> Result<LockReport> {
        let Upload { request, update, scope, policy, .. } = upload;
        drop(request);
        let reviewed = self.review(update, &Scope { with_changes, ..scope }, &policy, on_done).await;
        match reviewed.node_fault {
            Some(error) => Err(error),
            None => Ok(reviewed.report),
        }
    }
}
