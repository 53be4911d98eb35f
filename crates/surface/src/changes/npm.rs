//! Pairs the modules of two npm releases.

use std::collections::BTreeSet;

use shipdiff_analysis::{Way, release::Release};
use shipdiff_archive::File;
use shipdiff_syntax::module::Dialect;

use super::{listing::Listing, walk::Walk};
use crate::{
    names::{
        Mode, Surface,
        npm::{Modules, Target},
    },
    report::{ApiChange, Breaking, Change, NameKind},
};

pub(super) fn compare<'a>(old: &Release<'a>, new: &Release<'a>, asked: &[String], listing: &mut Listing) {
    let [before, after] = [old, new].map(Modules::of);
    if after.has_exports() && !before.has_exports() {
        let change = ApiChange::of_module(
            &after.specifier("."),
            Change::Changed,
            Breaking::Maybe,
            "only the paths in its new `exports` can be imported",
        );
        listing.add(ApiChange { kind: NameKind::Package, path: Some("package.json".to_owned()), ..change });
    }
    let lost_patterns = &before.patterns() - &after.patterns();
    for pattern in lost_patterns.into_iter().filter(|_| after.has_exports()) {
        let detail = "the pattern is no longer in `exports`";
        let change = ApiChange::of_module(&after.specifier(pattern), Change::Removed, Breaking::Maybe, detail);
        listing.add(ApiChange { path: Some("package.json".to_owned()), ..change });
    }
    let mut subpaths: BTreeSet<_> = &before.subpaths() | &after.subpaths();
    subpaths.extend(asked.iter().filter_map(|name| after.subpath_of(name)));

    let modes = [(Way::Import, true), (Way::Require, true), (Way::Import, false), (Way::Require, false)];
    let mut walks = modes.map(|(way, is_typed)| {
        Walk::new([old, new].map(|release| Surface::new(release, Mode::Script { way, is_typed })))
    });
    for subpath in &subpaths {
        let module = after.specifier(subpath);
        let [imported, required] =
            [Way::Import, Way::Require].map(|way| [&before, &after].map(|side| side.target(subpath, way)));
        if let Some(change) = presence(&module, imported) {
            listing.add(change);
            continue;
        }
        for way in [Way::Import, Way::Require] {
            loading(&module, subpath, way, [&before, &after]).into_iter().for_each(|change| listing.add(change));
        }
        let mut done = None;
        for (index, targets) in [imported, required].into_iter().enumerate() {
            let Some((files, is_typed)) = comparable_files(&module, targets, listing) else { continue };
            if done.replace(files.map(|file| &file.path)) != Some(files.map(|file| &file.path)) {
                compare_files(&mut walks[index + if is_typed { 0 } else { 2 }], &module, files, listing);
            }
        }
    }
    walks.into_iter().for_each(|walk| walk.finish(listing));
}

/// A module whose code is gone cannot be imported, whatever its declarations say.
fn presence(module: &str, [old, new]: [Target; 2]) -> Option<ApiChange> {
    let (change, breaking, file) = match (old.exists(), new.exists()) {
        (true, true) if old.code.is_some() && new.code.is_none() => (Change::Removed, Breaking::Yes, old.code),
        (true, false) => (Change::Removed, Breaking::Yes, old.code.or(old.types)),
        (false, true) => (Change::Added, Breaking::No, new.code.or(new.types)),
        _ => return None,
    };
    let change = ApiChange::of_module(module, change, breaking, format!("the module is {change}"));
    Some(ApiChange { path: file.map(|file| file.path.clone()), ..change })
}

/// What keeps a module that both releases have from being loaded as it was.
pub(crate) fn loading(module: &str, subpath: &str, way: Way, [before, after]: [&Modules; 2]) -> Option<ApiChange> {
    let (was, is) = (before.target(subpath, way).code?, after.target(subpath, way).code?);
    // A pattern has no entry of its own, and is taken to serve both.
    let is_unlisted = after.lacks_condition(subpath, way) && !before.lacks_condition(subpath, way);
    let (breaking, detail) = match (way, !before.is_esm(was) && after.is_esm(is), is_unlisted) {
        (Way::Require, true, false) => {
            (Breaking::Maybe, "it is now ESM only, which `require` loads only from Node 20.19")
        }
        (Way::Require, true, true) => (Breaking::Maybe, "it is now ESM only, and `exports` has nothing for `require`"),
        (Way::Require, false, true) => (Breaking::Yes, "`exports` no longer has anything for `require`"),
        (_, _, true) => (Breaking::Yes, "`exports` no longer has anything for `import`"),
        (_, _, false) => return None,
    };
    Some(ApiChange { path: Some(is.path.clone()), ..ApiChange::of_module(module, Change::Changed, breaking, detail) })
}

/// Declarations and code say different things of one API, so like is compared with like.
fn comparable_files<'a>(
    module: &str,
    [old, new]: [Target<'a>; 2],
    listing: &mut Listing,
) -> Option<([&'a File; 2], bool)> {
    if let (Some(old), Some(new)) = (old.types, new.types) {
        return Some(([old, new], true));
    }
    if let Some(types) = old.types {
        let change = ApiChange::of_module(module, Change::Changed, Breaking::Maybe, "its type declarations are gone");
        listing.add(ApiChange { path: Some(types.path.clone()), ..change });
    }
    let files = [old.code?, new.code?];
    if files[1].path.ends_with(".node") {
        listing.gaps.insert(format!("`{module}`: it is a native module"));
    }
    files.iter().all(|file| Dialect::of(file).is_some()).then_some((files, false))
}

fn compare_files<'a>(walk: &mut Walk<'_, 'a>, module: &str, files: [&'a File; 2], listing: &mut Listing) {
    let [old, new] = [0, 1].map(|side| walk.surfaces[side].ambient_modules(files[side]).clone());
    let own = [0, 1].map(|side| walk.surfaces[side].module(files[side]));
    // A file that is itself a module declares others only to add to them.
    let [old, new] = [(old, &own[0]), (new, &own[1])].map(|(mut ambient, own)| {
        let is_module = own.defs.iter().any(|def| def.source.outline.is_module);
        ambient.retain(|name, _| !name.contains('*') && (!is_module || name == module));
        ambient
    });
    let pick = |side: usize, ambient: &std::collections::BTreeMap<String, Vec<_>>| {
        ambient.get(module).map_or_else(|| own[side].clone(), |defs| walk.surfaces[side].expand_all(defs))
    };
    let main = [pick(0, &old), pick(1, &new)];
    walk.module(module, main, listing);
    for name in old.keys().chain(new.keys()).filter(|name| *name != module).collect::<BTreeSet<_>>() {
        let (change, breaking, defs) = match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) => {
                let symbols = [walk.surfaces[0].expand_all(old), walk.surfaces[1].expand_all(new)];
                walk.module(name, symbols, listing);
                continue;
            }
            (Some(defs), _) => (Change::Removed, Breaking::Yes, defs),
            (_, Some(defs)) => (Change::Added, Breaking::No, defs),
            (None, None) => continue,
        };
        let change = ApiChange::of_module(name, change, breaking, format!("the module is {change}"));
        listing.add(ApiChange {
            path: Some(defs[0].source.path.to_owned()),
            line: Some(defs[0].line_at(defs[0].head.start)),
            ..change
        });
    }
}
