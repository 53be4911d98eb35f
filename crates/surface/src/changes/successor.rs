//! Guesses what has taken a removed name's place.

const MIN_LIKENESS: f64 = 0.86;
/// Comparing each removed name with each added one is quadratic.
const MAX_CANDIDATES: usize = 300;
const MAX_NAME_BYTES: usize = 100;

/// The one of `candidates` that is spelled much like `name`, if there is only one.
pub(crate) fn successor<'c>(name: &str, candidates: &[&'c str]) -> Option<&'c str> {
    if candidates.len() > MAX_CANDIDATES || name.len() > MAX_NAME_BYTES {
        return None;
    }
    let plain = |name: &str| name.to_lowercase().replace('_', "");
    let name = plain(name);
    let likeness = |candidate: &str| {
        // A long name is no respelling of a short one that it starts with.
        if candidate.len() > 2 * name.len() + 2 { 0.0 } else { strsim::jaro_winkler(&name, &plain(candidate)) }
    };
    let mut alike = candidates.iter().copied().filter(|candidate| likeness(candidate) >= MIN_LIKENESS);
    alike.next().filter(|_| alike.next().is_none())
}
