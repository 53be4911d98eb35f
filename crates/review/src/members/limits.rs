//! Shares out what may be inflated before any of it is, so that the order of threads decides nothing.

use foldhash::HashMap;
use shipdiff_analysis::members::{Error, MAX_MEMBER_BYTES, MAX_TOTAL_BYTES, Request, member_format};
use shipdiff_archive::ByteSize;
use shipdiff_diff::Change;

/// For one side of one text inside.
pub const MAX_LINES: usize = 1_000_000;

/// How many bytes each side of a member may still inflate.
#[derive(Clone, Copy)]
pub(super) struct Rooms {
    pub old: u64,
    pub new: u64,
}

/// The room of each changed member, by its path.
pub(crate) struct Allowances<'a>(HashMap<&'a str, Result<Rooms, Error>>);

impl<'a> Allowances<'a> {
    pub fn new(changes: &[Change<'a>]) -> Self {
        let is_member =
            |change: &&Change| change.contents().0 != change.contents().1 && member_format(change.file()).is_some();
        let mut members: Vec<_> = changes.iter().filter(is_member).collect();
        members.sort_by_key(|change| change.path());

        let (mut allowances, mut granted, mut left) = (HashMap::default(), Vec::new(), MAX_TOTAL_BYTES);
        for change in members {
            let [mut old, new] =
                [change.old(), change.new()].map(|file| file.and_then(Request::of).unwrap_or_default());
            let largest = if change.new().is_some() { new.declared } else { old.declared };
            // An old side that cannot be opened must not hide the new one.
            if old.declared > MAX_MEMBER_BYTES {
                old = Request::default();
            }
            if largest > MAX_MEMBER_BYTES {
                allowances.insert(change.path(), Err(Error::DeclaresTooMuch(ByteSize(largest))));
            } else if old.declared + new.declared > left {
                allowances.insert(change.path(), Err(Error::OverTotal));
            } else {
                left -= old.declared + new.declared;
                granted.push((change.path(), old, new));
            }
        }
        // A plain gzip file hardly ever needs its spare room, so it comes last.
        granted.sort_by_key(|(_, old, new)| !old.may_nest && !new.may_nest);
        for (path, old, new) in granted {
            let [new, old] = [new, old].map(|request| {
                let spare = request.spare.min(left);
                left -= spare;
                request.declared + spare
            });
            allowances.insert(path, Ok(Rooms { old, new }));
        }
        Self(allowances)
    }

    /// `None` if the change is not one of a member's bytes.
    pub(super) fn of(&self, change: Change) -> Option<Result<Rooms, Error>> {
        self.0.get(change.path()).cloned()
    }
}
