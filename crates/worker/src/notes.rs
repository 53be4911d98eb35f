//! Carries the analysis' notes into a job and out of it.

use shipdiff_analysis::{facts::Facts, notes::Notes};
use shipdiff_base::records::Records;
use shipdiff_comparison::{package::Package, pair::Pair};

use crate::job::PairNotes;

/// More would weigh on the node's memory and on each job's start. A release with 20,000 modules takes about a third.
const MAX_PACKED_BYTES: usize = 8 << 20;

/// Each is `None` if its release has none yet, or they cannot be read.
pub(crate) struct OpenNotes {
    from: Option<Notes>,
    to: Option<Notes>,
}

impl OpenNotes {
    /// Also tells `facts` all that they hold.
    pub fn open(PairNotes { from, to }: PairNotes, facts: &Facts) -> Self {
        let open = |records: Option<Records>| {
            let notes: Notes = postcard::from_bytes(&records?.get(0)?).ok()?;
            notes.add_to(facts);
            Some(notes)
        };
        let (from, to) = rayon::join(|| open(from), || open(to));
        Self { from, to }
    }

    /// Those that are the first of their release, or have gained anything from `facts`.
    pub fn close(self, pair: &Pair, facts: &Facts) -> PairNotes {
        let (from, to) = rayon::join(|| close(self.from, &pair.from, facts), || close(self.to, &pair.to, facts));
        PairNotes { from, to }
    }
}

fn close(earlier: Option<Notes>, package: &Package, facts: &Facts) -> Option<Records> {
    let is_first = earlier.is_none();
    let mut notes = earlier.unwrap_or_default();
    if !notes.extend(facts, &package.snapshot) && !is_first {
        return None;
    }
    let records = Records::one(postcard::to_stdvec(&notes).ok()?);
    (records.packed_size() <= MAX_PACKED_BYTES).then_some(records)
}
