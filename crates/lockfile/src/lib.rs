//! Reads the lockfiles of npm, yarn, pnpm, Bun, Deno, uv, Poetry, PDM, pipenv and pip, and tells what an update of them
//! installs. It does no I/O, and asks no registry: the project's other files come through a [`Tree`].
//!
//! A package is what gets installed: a release and its hash, a repository and its commit, or an archive's hash. How
//! that is spelled, and in which lockfile, plays no part.
//!
//! Nothing falls through: what a reader neither understands nor knows to be harmless becomes an entry with
//! [`Source::Unreviewable`], so that adding or changing it shows.
//!
//! ```
//! use shipdiff_lockfile::{Input, LockStatus, Update};
//!
//! let (old, new) = (Input::alone("old", b"six==1.16.0"), Input::alone("new", b"Six == 1.17.0"));
//! let update = Update::between(&old, &new, &Default::default())?;
//! assert_eq!(update.changes[0].status, LockStatus::Upgraded);
//! # Ok::<(), String>(())
//! ```

mod change;
mod changes;
mod commit;
mod conditions;
mod direct;
mod document;
mod entry;
mod folder;
mod identity;
mod lockfile;
mod manifest;
mod names;
mod pairing;
mod patch;
mod pinned;
mod readers;
mod roles;
mod source;
mod terms;
mod text;
mod tree;
mod update;
mod value;
mod workspaces;

pub use self::{
    change::{Change, LockStatus},
    commit::Commit,
    conditions::Omission,
    direct::{Contents, Direct},
    entry::{Claim, Locked, file_kind},
    identity::Concern,
    lockfile::{FileText, Input, Lockfile},
    names::{ecosystem_of, is_lockfile_path},
    patch::Patch,
    roles::{MAX_PARENTS, Role},
    source::{Fault, Source},
    text::{Error, MAX_BYTES, decode, from_toml},
    tree::{Kind, ReadError, Tree, read_file},
    update::{ChangedFile, Update},
};

#[cfg(test)]
mod testing;
