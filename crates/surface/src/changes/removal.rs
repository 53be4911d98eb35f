//! How sure it is that a name which is no longer defined is gone.

use shipdiff_syntax::outline::{COMPUTED, Kind};

use super::successor::successor;
use crate::{
    names::{Outside, Surface, Symbol},
    report::Breaking,
};

pub(crate) struct Removal<'s, 'r, 'a> {
    pub surfaces: &'s [Surface<'r, 'a>; 2],
    pub owners: &'s [Symbol<'a>; 2],
    pub name: &'s str,
    pub old: &'s Symbol<'a>,
    /// Present if it is still imported, from where it no longer is.
    pub new: Option<&'s Symbol<'a>>,
}

impl Removal<'_, '_, '_> {
    /// `added` are the names that its owner has gained.
    pub fn judge(&self, added: &[&str]) -> (Breaking, String) {
        let Self { surfaces, owners, name, old, new } = *self;
        if let Some(Outside::Missing(specifier)) = new.and_then(|new| new.outside.as_ref()) {
            return (Breaking::Yes, format!("it comes from `{specifier}`, which the package no longer holds"));
        }
        let all = [0, 1].map(|side| surfaces[side].members(&owners[side]));
        let is_in_module = owners[0].has(Kind::Module);
        let reason = old.deprecation().or(old.defs.iter().flat_map(|def| &def.warnings).map(String::as_str).next());
        // A method may have been an override. A field is the class's own, unless the class has a new base.
        let may_be_override = (old.has(Kind::Function) || is_in_module) && reason.is_none();
        let other_source = all[1].foreign.iter().find(|base| may_be_override || !all[0].foreign.contains(*base));
        // A script that computed names before too, beside this one, would have to spell it to compute it now.
        let is_as_open = !surfaces[1].is_python() && all.iter().all(|members| members.open_because == Some(COMPUTED));
        let open_because = all[1].open_because.filter(|_| !is_as_open || is_spelled_in(&owners[1], name));
        let (breaking, mut detail) = match (open_because, other_source) {
            (Some(reason), _) => {
                let owner = if is_in_module { "the module" } else { "its owner" };
                (Breaking::Maybe, format!("it is no longer defined, but {owner} may still have it: {reason}"))
            }
            (None, Some(base)) => (Breaking::Maybe, format!("it is no longer defined, but may come from `{base}`")),
            (None, None) if matches!(name, "toString" | "valueOf" | "__version__") && !is_in_module => {
                (Breaking::Maybe, "it is removed".to_owned())
            }
            (None, None) => (Breaking::Yes, "it is removed".to_owned()),
        };
        if let Some(successor) = successor(name, added) {
            detail += &format!("; `{successor}` may replace it");
        } else if let Some(reason) = reason {
            detail += &format!("; it was deprecated{}{reason}", if reason.is_empty() { "" } else { ": " });
        }
        (breaking, detail)
    }
}

/// Whether a file that defines the owner has the name as a string or a key.
fn is_spelled_in(owner: &Symbol, name: &str) -> bool {
    let spellings = [format!("'{name}'"), format!("\"{name}\""), format!(" {name}:")];
    owner
        .defs
        .iter()
        .any(|def| spellings.iter().any(|text| memchr::memmem::find(&def.source.text, text.as_bytes()).is_some()))
}
