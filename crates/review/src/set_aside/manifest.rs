//! Finds the edits of a manifest that change nothing for whoever installs the package.

use std::{collections::BTreeMap, ops::Range};

use foldhash::HashSet;
use serde_json::value::RawValue;
use shipdiff_analysis::release::Release;
use shipdiff_diff::Edit;
use shipdiff_model::python::Requirement;

use crate::view::Section;

/// For each edit of `package.json`, which is given in bytes, whether all that it changes is for maintainers.
pub(super) fn noise_in_json(section: &Section, edits: &[Edit], release: &Release) -> Vec<bool> {
    let [old, new] = [&section.old, &section.new].map(|text| members_for_maintainers(text));
    let touched = |members: &[Member], range: &Range<usize>| {
        members.iter().any(|member| member.bytes.start < range.end && range.start < member.bytes.end)
    };
    // Most releases change none of these, and are spared the search of their code.
    if !edits.iter().any(|edit| touched(&old, &edit.old) || touched(&new, &edit.new)) {
        return vec![false; edits.len()];
    }
    let noise = release.noise();
    let [old, new] = [old, new].map(|mut members| {
        members.retain(|member| match member.is_script {
            true => noise.has_script(&member.name),
            false => noise.fields.contains(member.name.as_str()),
        });
        members
    });
    let is_noise = |edit: &Edit| {
        let is_touched = touched(&old, &edit.old) || touched(&new, &edit.new);
        is_touched && rest(&section.old, &edit.old, &old) == rest(&section.new, &edit.new, &new)
    };
    edits.iter().map(is_noise).collect()
}

struct Member {
    name: String,
    is_script: bool,
    /// From its key to the end of its value.
    bytes: Range<usize>,
}

/// In order.
fn members_for_maintainers(text: &[u8]) -> Vec<Member> {
    let members_of = |object| serde_json::from_slice::<BTreeMap<String, &RawValue>>(object).unwrap_or_default();
    let member = |name: String, value: &RawValue, is_script| {
        let start = value.get().as_ptr().addr() - text.as_ptr().addr();
        let before = text[..start].trim_ascii_end().strip_suffix(b":")?.trim_ascii_end();
        let before_key = before.strip_suffix(format!("\"{name}\"").as_bytes())?;
        Some(Member { name, is_script, bytes: before_key.len()..start + value.get().len() })
    };
    let mut members = Vec::new();
    for (name, value) in members_of(text) {
        match name.as_str() {
            "devDependencies" | "gitHead" => members.extend(member(name, value, false)),
            "scripts" => {
                let scripts = members_of(value.get().as_bytes()).into_iter();
                members.extend(scripts.filter_map(|(name, command)| member(name, command, true)));
            }
            _ => {}
        }
    }
    members.sort_by_key(|member| member.bytes.start);
    members
}

/// What the lines hold besides `members`. A member that comes or goes takes a comma with it.
fn rest<'t>(text: &'t [u8], lines: &Range<usize>, members: &[Member]) -> Vec<&'t [u8]> {
    let (mut pieces, mut done) = (Vec::new(), lines.start);
    let within = members[members.partition_point(|member| member.bytes.end <= lines.start)..].iter();
    for Member { bytes, .. } in within.take_while(|member| member.bytes.start < lines.end) {
        pieces.push(&text[done..bytes.start.max(done)]);
        done = bytes.end.min(lines.end);
    }
    pieces.push(&text[done..lines.end]);
    let lines = pieces.into_iter().flat_map(|piece| piece.split(|byte| *byte == b'\n')).map(<[u8]>::trim_ascii);
    lines.map(|line| line.strip_suffix(b",").unwrap_or(line)).filter(|line| !line.is_empty()).collect()
}

/// For each edit of Python's metadata, whether it only writes requirements that both sides have in another way.
/// The headers of each side end at its offset in `ends`.
pub(super) fn respelled_requirements(section: &Section, edits: &[Edit], ends: [usize; 2]) -> Vec<bool> {
    let all =
        |text: &[u8], end: usize| -> HashSet<String> { meanings(&text[..end.min(text.len())]).flatten().collect() };
    let (old, new) = (all(&section.old, ends[0]), all(&section.new, ends[1]));
    let is_kept = |text: &[u8], lines: &Range<usize>, other: &HashSet<String>| {
        // A line that starts with a blank goes on with the header above it.
        let goes_on = matches!(text.get(lines.end), Some(b' ' | b'\t'));
        !goes_on
            && meanings(&text[lines.clone()]).all(|meaning| meaning.is_some_and(|meaning| other.contains(&meaning)))
    };
    edits.iter().map(|edit| is_kept(&section.old, &edit.old, &new) && is_kept(&section.new, &edit.new, &old)).collect()
}

/// That of each line. It is `None` for a line that is no whole requirement.
fn meanings(headers: &[u8]) -> impl Iterator<Item = Option<String>> {
    let mut lines = headers.split_inclusive(|byte| *byte == b'\n').peekable();
    std::iter::from_fn(move || {
        let line = str::from_utf8(lines.next()?).ok().map(str::trim_end).filter(|line| !line.contains('\r'));
        let is_whole = !matches!(lines.peek(), Some([b' ' | b'\t', ..]));
        let requirement = line.and_then(|line| Requirement::parse(line.strip_prefix("Requires-Dist:")?).ok());
        Some(requirement.filter(|_| is_whole).map(|requirement| requirement.meaning()))
    })
}
