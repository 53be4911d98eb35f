//! Versions and ranges as people write them.

use shipdiff_archive::Ecosystem;
use shipdiff_registry::Wanted;

/// Whether a word starts as a version or a range does. A tag does not.
pub(super) fn is_version(word: &str) -> bool {
    let starts_with_digit = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    word.starts_with(['^', '~', '<', '>', '=', '!', '*']) || starts_with_digit(without_v(word))
}

/// `v2-latest` is a tag, and keeps its letter.
fn without_v(text: &str) -> &str {
    let Some(rest) = text.strip_prefix(['v', 'V']) else { return text };
    let major = rest.split('.').next().unwrap_or_default();
    if major.parse::<u64>().is_ok() { rest } else { text }
}

/// A version, a tag or a range, in the spelling of its registry.
pub fn wanted(ecosystem: Ecosystem, text: &str) -> Wanted {
    let text = text.trim();
    let is_pin = !text.starts_with("===") && !text.contains([',', ' ']);
    let text = without_v(if is_pin { text.trim_start_matches('=') } else { text });
    if ecosystem == Ecosystem::Npm || !is_version(text) {
        return text.into();
    }
    if let Some(range) = of_poetry(text) {
        return Wanted::Version(range);
    }
    if let Some(series) = text.strip_suffix(".x") {
        return Wanted::Version(format!("{series}.*"));
    }
    Wanted::Version(text.replace(", ", ",").replace(" <", ",<").replace(" >", ",>").replace(" !", ",!"))
}

/// `^1.2 → ^1.4` is about 1.2 and 1.4: the highest versions of the two are mostly one and the same. Where only the upper
/// bound moves, the highest versions are what changes.
pub(super) fn change_of_range(from: Wanted, to: Wanted) -> (Wanted, Wanted) {
    let (Wanted::Version(old), Wanted::Version(new)) = (&from, &to) else {
        return (lower_bound(&from.to_string()).map_or(from.clone(), |_| Wanted::Lowest(from.to_string())), to);
    };
    let (old, new) = (only_in(old, new), only_in(new, old));
    let is_open = old.contains(['*', '<']) || old.ends_with(".x");
    let has_moved = match (lower_bound(&old), lower_bound(&new)) {
        (Some(old_bound), new_bound) => !new.is_empty() && Some(old_bound) != new_bound,
        (None, new_bound) => is_open && new_bound.is_some(),
    };
    if !has_moved {
        return (from, to);
    }
    let to = if lower_bound(&new).is_some() { Wanted::Lowest(new) } else { to };
    (Wanted::Lowest(old), to)
}

/// The alternatives of a range that the other lacks.
fn only_in(range: &str, other: &str) -> String {
    let is_own = |part: &&str| other.split("||").all(|theirs| theirs.trim() != *part);
    range.split("||").map(str::trim).filter(is_own).collect::<Vec<_>>().join(" || ")
}

fn lower_bound(range: &str) -> Option<&str> {
    let (_, rest) = range.split_once(['^', '~', '>'])?;
    rest.trim_start_matches(['=', ' ']).split([' ', ',', '|']).next()
}

/// Poetry's `^1.2` and `~1.2`, as pip writes them.
fn of_poetry(text: &str) -> Option<String> {
    let lowest = text.strip_prefix(['^', '~'])?;
    let mut numbers: Vec<u64> = lowest.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let last = numbers.len() - 1;
    let raised =
        if text.starts_with('^') { numbers.iter().position(|number| *number > 0).unwrap_or(last) } else { last.min(1) };
    numbers.truncate(raised + 1);
    numbers[raised] = numbers[raised].checked_add(1)?;
    let limit: Vec<_> = numbers.iter().map(u64::to_string).collect();
    Some(format!(">={lowest},<{}", limit.join(".")))
}

/// Whether `word` is more of the range that `range` starts, and not a second version.
pub(super) fn continues(range: &str, word: &str) -> bool {
    if word == "-" || word.starts_with([',', '|']) || range.ends_with('|') || range.ends_with(" -") {
        return true;
    }
    if range.ends_with(',') {
        return word.starts_with(['<', '>', '!', '=', '~']);
    }
    // A bound joins a range that has only the other one.
    let last = range.rsplit('|').next().unwrap_or(range).trim_start();
    let is_open = last.starts_with(['<', '>', '^', '~']) && !last.contains([' ', ',']);
    word.starts_with("!=") || (is_open && word.starts_with(['<', '>']) && word[..1] != last[..1])
}
