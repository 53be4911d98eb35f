//! Chooses which of two releases' files to compare: the pure wheels, else the closest tags, else the sdists.

use std::cmp::Reverse;

use super::file_name::Tags;
use crate::Artifact;

/// Pairs are scored among this many of each side's most preferred files.
const MAX_CANDIDATES: usize = 256;

pub(crate) fn closest<'a>(from: &[&'a Artifact], to: &[&'a Artifact]) -> (Option<&'a Artifact>, &'a Artifact) {
    let ranked = |files: &[&'a Artifact]| {
        let mut files = files.to_vec();
        files.sort_by_cached_key(|it| Reverse(preference(it)));
        files.truncate(MAX_CANDIDATES);
        files
    };
    let (from, to) = (ranked(from), ranked(to));
    let pairs = to.iter().flat_map(|to| from.iter().map(move |from| (*from, *to)));
    let best = pairs.min_by_key(|(from, to)| Reverse(likeness(tags(from), tags(to))));
    best.map_or((None, to[0]), |(from, to)| (Some(from), to))
}

fn tags(artifact: &Artifact) -> Option<Tags<'_>> {
    Tags::of_pick(artifact.pick.as_deref()?)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    WheelAndSdist,
    OtherPlatform,
    Sdists,
    /// Whether the Python and ABI tags are the same too.
    SameMachine(bool),
    Pure,
}

fn likeness(from: Option<Tags>, to: Option<Tags>) -> Likeness {
    match (from, to) {
        (None, None) => Likeness::Sdists,
        (Some(a), Some(b)) if a.platform == "any" && b.platform == "any" => Likeness::Pure,
        (Some(a), Some(b)) if machine(a) == machine(b) => Likeness::SameMachine((a.python, a.abi) == (b.python, b.abi)),
        (Some(_), Some(_)) => Likeness::OtherPlatform,
        _ => Likeness::WheelAndSdist,
    }
}

/// A platform tag without its versions: `manylinux_2_17_x86_64` and `manylinux1_x86_64` are one machine.
fn machine(tags: Tags<'_>) -> (&str, &str) {
    let first = tags.platform.split('.').next().unwrap_or_default();
    let (system, rest) = first.split_at(first.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(first.len()));
    (system, rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_'))
}

/// Higher for the file that more people install. It does not depend on this machine, so everyone gets the same answer.
fn preference(artifact: &Artifact) -> impl Ord + use<> {
    let number = |text: &str| {
        text.split(|c: char| !c.is_ascii_digit()).find(|it| !it.is_empty()).and_then(|it| it.parse::<u64>().ok())
    };
    let wheel = tags(artifact).map(|tags| {
        let (system, processor) = machine(tags);
        let newest =
            tags.python.split('.').filter_map(|it| Some((it.get(2..3)?.to_owned(), number(it.get(3..)?)))).max();
        let is_usual_python =
            !tags.python.starts_with(['g', 'j']) && !tags.python.starts_with("pp") && !tags.abi.ends_with('t');
        (system == "any", system == "manylinux", processor == "x86_64", is_usual_python, newest, number(tags.build))
    });
    (artifact.yanked.is_none(), wheel, artifact.pick.as_deref() == Some("sdist"))
}

#[cfg(test)]
mod tests {
    use crate::Artifact;

    fn chosen(from: &str, to: &str) -> String {
        let [from, to] = [from, to].map(|picks| {
            let pick = |it: &str| if it == "sdist" { it.to_owned() } else { format!("{it}.whl") };
            picks.split(' ').map(|it| Artifact { pick: Some(pick(it)), ..Artifact::default() }).collect::<Vec<_>>()
        });
        let (from, to) = super::closest(&from.iter().collect::<Vec<_>>(), &to.iter().collect::<Vec<_>>());
        format!("{} {}", from.unwrap().pick.as_ref().unwrap(), to.pick.as_ref().unwrap()).replace(".whl", "")
    }

    #[test]
    fn compares_like_with_like() {
        assert_eq!(
            chosen("sdist py2.py3-none-any", "sdist py3-none-any 2-py3-none-any"),
            "py2.py3-none-any 2-py3-none-any"
        );
        assert_eq!(
            chosen(
                "sdist cp39-cp39-win_amd64 cp39-cp39-manylinux1_x86_64 cp310-cp310-manylinux1_x86_64",
                "cp39-cp39-win_amd64 cp310-cp310-manylinux_2_17_x86_64 cp313-cp313-manylinux_2_17_x86_64 sdist"
            ),
            "cp310-cp310-manylinux1_x86_64 cp310-cp310-manylinux_2_17_x86_64"
        );
        assert_eq!(chosen("sdist cp39-cp39-win32", "sdist py3-none-any"), "sdist sdist");
        assert_eq!(chosen("sdist", "py3-none-any"), "sdist py3-none-any");
    }
}
