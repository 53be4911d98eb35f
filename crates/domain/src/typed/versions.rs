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
    let old_bound = lower_bound(&from);
    if old_bound.is_none() || old_bound == lower_bound(&to) {
        return (from, to);
    }
    let lowest = |range: Wanted| if lower_bound(&range).is_some() { Wanted::Lowest(range.to_string()) } else { range };
    (lowest(from), lowest(to))
}

fn lower_bound(range: &Wanted) -> Option<&str> {
    let Wanted::Version(text) = range else { return None };
    let (_, rest) = text.split_once(['^', '~', '>'])?;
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
