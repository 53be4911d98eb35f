//! Pairs the modules of two Python releases.

use std::{collections::BTreeSet, rc::Rc};

use foldhash::HashSet;
use shipdiff_analysis::release::Release;
use shipdiff_archive::File;
use shipdiff_syntax::module::Dialect;

use super::{listing::Listing, walk::Walk};
use crate::{
    names::{Mode, Surface, outline_ahead, python::Modules},
    report::{ApiChange, Breaking, Change},
};

pub(super) fn compare<'a>(old: &Release<'a>, new: &Release<'a>, listing: &mut Listing) {
    let [before, after] = Modules::of_pair(old, new).map(Rc::new);
    let mut walk =
        Walk::new([Surface::new(old, Mode::Python(before.clone())), Surface::new(new, Mode::Python(after.clone()))]);
    listing.imported_as = before.files.keys().filter(|name| !name.contains('.')).cloned().collect();
    let suspects = files_that_may_differ(old, new);
    let may_differ = |name: &&str| match (before.files.get(*name), after.files.get(*name)) {
        (Some(Some(old)), Some(Some(new))) => suspects.contains(new.path.as_str()) || old.contents != new.contents,
        _ => true,
    };
    let names: BTreeSet<_> = before.public().chain(after.public()).collect();
    listing.has_compared = names.iter().any(|name| !may_differ(name));
    let names: Vec<_> = names.into_iter().filter(may_differ).collect();

    let pairs = names.iter().filter_map(|name| Some([(*before.files.get(*name)?)?, (*after.files.get(*name)?)?]));
    outline_ahead(new.facts, &pairs.flatten().collect::<Vec<_>>());
    for name in names {
        match (walk.surfaces[0].python_module(&before, name), after.files.contains_key(name)) {
            (Some(old), true) => {
                let new = walk.surfaces[1].python_module(&after, name).unwrap_or_default();
                walk.module(name, [old, new], listing);
            }
            (Some(old), false) if has_parent(name, &after) => {
                listing.add(removal(name, old.main().map(|def| def.source.path), &walk.surfaces[1], &after))
            }
            (None, true) if has_parent(name, &before) => {
                let change = ApiChange::of_module(name, Change::Added, Breaking::No, "the module is added");
                listing.add(ApiChange { path: after.files[name].map(|file| file.path.clone()), ..change });
            }
            _ => {}
        }
    }
    walk.finish(listing);
}

/// A package that comes or goes stands for all that is in it.
fn has_parent(name: &str, modules: &Modules) -> bool {
    name.rsplit_once('.').is_none_or(|(parent, _)| modules.files.contains_key(parent))
}

pub(crate) fn removal<'a>(name: &str, path: Option<&str>, new: &Surface<'_, 'a>, modules: &Modules<'a>) -> ApiChange {
    let stand_in = name.rsplit_once('.').and_then(|(parent, own)| {
        let members = new.members(&new.python_module(modules, parent)?);
        (members.named.contains_key(own) || members.open_because.is_some()).then_some(parent)
    });
    let change = match stand_in {
        Some(parent) => ApiChange::of_module(
            name,
            Change::Removed,
            Breaking::Maybe,
            format!("the module is removed, though `{parent}` may stand in for it"),
        ),
        None => ApiChange::of_module(name, Change::Removed, Breaking::Yes, "the module is removed"),
    };
    ApiChange { path: path.map(str::to_owned), ..change }
}

/// Any other module reads the same files in both releases. What a stub imports is not listed, so every stub counts.
fn files_that_may_differ<'a>(old: &Release<'a>, new: &Release<'a>) -> HashSet<&'a str> {
    let is_changed = |file: &&File| old.files.file(&file.path).is_none_or(|before| before.contents != file.contents);
    let code = new.files.files().iter().filter(|file| Dialect::of(file).is_some_and(Dialect::is_python));
    let mut paths: HashSet<_> = code.clone().filter(is_changed).map(|file| file.path.as_str()).collect();
    // An import finds the code, also where the stub beside it is what counts.
    let stubbed: Vec<_> = paths.iter().filter_map(|path| path.strip_suffix('i')).collect();
    paths.extend(stubbed);
    let importers = new.importers_of(&paths, |importer, import| {
        import.found.is_none() && old.modules.resolve(&importer.path, import.way, &import.name).is_some()
    });
    paths.extend(
        importers.into_iter().chain(code.filter(|file| file.path.ends_with(".pyi"))).map(|file| file.path.as_str()),
    );
    paths
}
