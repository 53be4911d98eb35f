//! Tells a bulk change of data from a changed setting.
//!
//! One changed setting can decide what a package does, and must not be lost among the values of a table. So an edit
//! that flips a switch stays code, and so does a short edit at the top level while only a few of those change.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::bytes::Regex;
use shipdiff_diff::Edit;

use super::{
    settings::changes_a_setting,
    values::{MIN_VALUES, Value, values},
};
use crate::{reading::Reading, view::Section};

const MAX_TOP_INDENT: usize = 4;
const MAX_SETTING_BYTES: usize = 400;

static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?-u)([\w$.-]{1,100})["']?\s*[:=]\s*(true\b|false\b|True\b|False\b|![01])"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// For each edit, which is given in bytes, whether it is part of a bulk change.
pub(super) fn bulk_edits(section: &Section, reading: Option<&Reading>, edits: &[Edit]) -> Vec<bool> {
    let mut balance = HashMap::<Value, isize>::default();
    for edit in edits {
        let old = values(&section.old, reading.map(|reading| &*reading.old), edit.old.clone());
        old.into_iter().for_each(|value| *balance.entry(value).or_default() -= 1);
        let new = values(&section.new, reading.map(|reading| &*reading.new), edit.new.clone());
        new.into_iter().for_each(|value| *balance.entry(value).or_default() += 1);
    }
    let total = |sign: isize| balance.values().map(|count| (count * sign).max(0).unsigned_abs()).sum::<usize>();
    if total(1).max(total(-1)) < MIN_VALUES {
        return vec![false; edits.len()];
    }
    let mut settings = lone_settings(section, edits);
    let by_structure = reading.map(|reading| changes_a_setting(section, reading, edits)).unwrap_or_default();
    settings.iter_mut().zip(by_structure).for_each(|(is_setting, is_too)| *is_setting |= is_too);
    let is_data = |(edit, is_setting): (&Edit, bool)| {
        !is_setting && !flips_a_switch(&section.old[edit.old.clone()], &section.new[edit.new.clone()])
    };
    edits.iter().zip(settings).map(is_data).collect()
}

/// For each edit, whether it is one of a few short ones at the top level, while the bulk changes within some member or
/// on a few long lines.
fn lone_settings(section: &Section, edits: &[Edit]) -> Vec<bool> {
    let indents = |edit: &Edit| -> Vec<usize> {
        let text = if edit.new.is_empty() { &section.old[edit.old.clone()] } else { &section.new[edit.new.clone()] };
        text.split_inclusive(|byte| *byte == b'\n').map(|line| line.len() - line.trim_ascii_start().len()).collect()
    };
    let indents: Vec<_> = edits.iter().map(indents).collect();
    let mut all = indents.concat();
    all.sort_unstable();
    let usual = all.get(all.len() / 2).copied().unwrap_or_default();
    let is_outer = |indent: &usize| *indent <= MAX_TOP_INDENT && *indent < usual;
    let is_few = all.iter().filter(|indent| is_outer(indent)).count() < MIN_VALUES;
    let is_setting = |(edit, lines): (&Edit, &Vec<usize>)| {
        is_few
            && (lines.len() == 1 || edit.old.len().max(edit.new.len()) <= MAX_SETTING_BYTES)
            && lines.iter().any(is_outer)
    };
    let has_a_line_of_bulk = edits.len() > 1 && all.len() < MIN_VALUES;
    let is_short = |edit: &Edit| has_a_line_of_bulk && edit.old.len().max(edit.new.len()) <= MAX_SETTING_BYTES / 4;
    edits.iter().zip(&indents).map(|pair| is_setting(pair) || is_short(pair.0)).collect()
}

/// Whether a key turns from true to false, or back. That is a setting wherever it stands.
fn flips_a_switch(old: &[u8], new: &[u8]) -> bool {
    let mut balance = HashMap::<&[u8], [isize; 2]>::default();
    for (text, sign) in [(old, -1), (new, 1)] {
        for found in SWITCH.captures_iter(text) {
            let (_, [key, value]) = found.extract();
            balance.entry(key).or_default()[usize::from(matches!(value, b"true" | b"True" | b"!0"))] += sign;
        }
    }
    balance.values().any(|[off, on]| off * on < 0)
}
