//! Decides whether a changed name only follows a file to its new place.
//!
//! A changed name could also point the code at something else. So a relative path must resolve to the renamed file on
//! both sides, and any other path must have a hash in its name. A hash alone folds only as the value of a numeric key,
//! which is how a bundler lists its chunks. A name within a URL never folds, since it is not one of the package's
//! files.

use shipdiff_syntax::module::{Class, Role};

use super::{
    names::{Names, Renaming, has_file_extension, is_plain},
    words::{Side, Word},
};
use crate::reading::Grammar;

/// How far back the start of an address is looked for.
const REACH: usize = 2048;

type Place<'a> = (&'a Side<'a>, &'a Word<'a>);

pub(super) fn follows_a_file(old: Place, new: Place, renaming: Renaming, names: &Names) -> bool {
    let [Some(before), Some(after)] = [old, new].map(|(side, word)| side.tokens.around(word.range())) else {
        return false;
    };
    if before.class != after.class || before.role != after.role {
        return false;
    }
    if matches!(new.0.grammar, Grammar::Prose(_) | Grammar::Style)
        || matches!(after.class, Class::Comment | Class::Docstring)
    {
        return !is_in_address(old) && !is_in_address(new);
    }
    // In code, the whole string must be the reference.
    let (Ok(old_text), Ok(new_text)) =
        (str::from_utf8(&old.0.text[before.range()]), str::from_utf8(&new.0.text[after.range()]))
    else {
        return false;
    };
    let is_path = |text: &str| text.len() <= REACH && text.split('/').all(is_plain) && !text.starts_with("//");
    if after.class != Class::String || after.role == Role::Piece || !is_path(old_text) || !is_path(new_text) {
        return false;
    }
    let old_target = names.old.modules.resolve_relative(old.0.path, old_text);
    let new_target = names.new.modules.resolve_relative(new.0.path, new_text);
    match (old_target, new_target) {
        (Some(old_target), Some(new_target)) => names.are_paired(&old_target.path, &new_target.path),
        (None, None) if after.role == Role::Specifier => false,
        (None, None) if new_text.len() == new.1.text.len() && renaming == Renaming::Hash => {
            after.role == Role::TableEntry
        }
        // A bundle names its chunks from a root that only the browser knows. A hash makes such a name unmistakable.
        (None, None) => {
            let may_start_with_host =
                new_text.split_once('/').is_some_and(|(first, _)| first.trim_matches('.').contains('.'));
            renaming == Renaming::HashedName && has_file_extension(new_text) && !may_start_with_host
        }
        _ => false,
    }
}

fn is_in_address((side, word): Place) -> bool {
    let before = &side.text[word.start.saturating_sub(REACH)..word.start];
    let start = before.rsplit(|byte| byte.is_ascii_whitespace() || b"\"'`(".contains(byte)).next().unwrap_or_default();
    memchr::memmem::find(start, b"://").is_some()
}
