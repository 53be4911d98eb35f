//! Where the routes start: the modules that a project imports, in both releases.

use std::rc::Rc;

use foldhash::HashSet;
use shipdiff_analysis::{Way, release::Release};
use shipdiff_syntax::module::Dialect;
use shipdiff_usage::{Import, Route, RouteId, Step};

use super::{
    follow::{Follower, State, Thing},
    verdict::{Checked, UseChange, Verdict},
};
use crate::{
    changes::{self, npm::loading},
    names::{Mode, Surface, npm, python},
    report::Breaking,
};

pub(super) fn python<'a>(old: &Release<'a>, new: &Release<'a>, routes: &[Route]) -> Checked {
    let [before, after] = python::Modules::of_pair(old, new).map(Rc::new);
    let mut follower = Follower::new([
        Surface::new(old, Mode::Python(before.clone())),
        Surface::new(new, Mode::Python(after.clone())),
    ]);
    follower.follow(routes, |follower, Import { specifier, .. }| {
        let Some(was) = follower.surfaces[0].python_module(&before, specifier) else { return State::Unknown };
        // Other packages may fill a folder that has no code of its own.
        let is_shared = was.defs.is_empty() && !before.native.contains(specifier);
        match follower.surfaces[1].python_module(&after, specifier) {
            None if !is_shared => {
                let change = changes::python::removal(specifier, None, &follower.surfaces[1], &after);
                follower.note(
                    &Thing::module(specifier, Default::default()),
                    UseChange::Removed,
                    change.breaking,
                    change.detail,
                );
                State::Gone
            }
            is => State::both(Thing::module(specifier, [was, is.unwrap_or_default()])),
        }
    });
    follower.checked
}

pub(super) fn scripts<'a>(old: &Release<'a>, new: &Release<'a>, routes: &[Route]) -> Checked {
    let (modules, mut all) = ([old, new].map(npm::Modules::of), Checked::default());
    let has_children: HashSet<_> =
        routes.iter().filter(|route| route.step != Step::HandedOn).filter_map(|route| route.parent).collect();
    for way in [Way::Import, Way::Require] {
        let [typed, plain] = [true, false].map(|is_typed| {
            let mut follower =
                Follower::new([old, new].map(|release| Surface::new(release, Mode::Script { way, is_typed })));
            follower.follow(routes, |follower, import| {
                if import.way == way { script(follower, &modules, import, is_typed) } else { State::Unknown }
            });
            follower
        });
        let is_untyped = |route: RouteId| matches!(typed.states[route], State::Unknown);
        let is_removed_in_code = |verdict: &Verdict| match plain.states[verdict.route] {
            State::Unknown => verdict.change == UseChange::Removed && !is_spelled_in_code(new, &routes[verdict.route]),
            _ => plain.checked.verdicts.iter().any(|own| own.route == verdict.route && own.breaking == Breaking::Yes),
        };
        // Reading what is not there fails only as an `import`. Elsewhere it may be a test for it.
        let is_only_read = |route: RouteId| {
            let is_imported =
                way == Way::Import && routes[route].parent.is_some_and(|parent| routes[parent].parent.is_none());
            matches!(routes[route].step, Step::Member(_)) && !is_imported && !has_children.contains(&route)
        };
        for verdict in &typed.checked.verdicts {
            let is_sure =
                verdict.breaking == Breaking::Yes && is_removed_in_code(verdict) && !is_only_read(verdict.route);
            let untyped = if is_sure { Breaking::Yes } else { verdict.breaking.max(Breaking::Maybe) };
            all.verdicts.push(Verdict { untyped, ..verdict.clone() });
        }
        // What the declarations keep, the code may have lost all the same.
        let is_news = |verdict: &&Verdict| {
            let is_said = typed.checked.verdicts.iter().any(|other| other.route == verdict.route);
            let is_of_module = routes[verdict.route].parent.is_none();
            let is_an_export = routes[verdict.route].parent.is_some_and(|parent| routes[parent].parent.is_none());
            let is_lost = is_an_export && (verdict.change, verdict.breaking) == (UseChange::Removed, Breaking::Yes);
            !is_said && (is_untyped(verdict.route) || is_lost || is_of_module || verdict.change == UseChange::Edited)
        };
        for verdict in plain.checked.verdicts.iter().filter(is_news) {
            let breaking =
                if is_only_read(verdict.route) { verdict.breaking.max(Breaking::Maybe) } else { verdict.breaking };
            all.verdicts.push(Verdict { breaking, untyped: breaking, ..verdict.clone() });
        }
        all.gaps.extend(plain.checked.gaps.into_iter().filter(|gap| is_untyped(gap.route)));
        all.gaps.extend(
            typed
                .checked
                .gaps
                .into_iter()
                .filter(|gap| !matches!(plain.states[gap.route], State::Both(_) | State::Gone)),
        );
        all.reached.extend(typed.checked.reached.into_iter().chain(plain.checked.reached));
    }
    all
}

fn script<'a>(
    follower: &mut Follower<'_, 'a>,
    modules: &[npm::Modules<'_, 'a>; 2],
    import: &Import,
    is_typed: bool,
) -> State<'a> {
    let Import { specifier, way, .. } = import;
    let gone = |follower: &mut Follower, detail: &str| {
        follower.note(&Thing::module(specifier, Default::default()), UseChange::Removed, Breaking::Yes, detail);
        State::Gone
    };
    let declared = [0, 1].map(|side| {
        let entry = modules[side].target(".", *way).types.filter(|_| is_typed)?;
        let surface = &follower.surfaces[side];
        let is_a_module = surface.module(entry).defs.iter().any(|def| def.source.outline.is_module);
        surface.ambient_modules(entry).get(specifier).filter(|_| !is_a_module).map(|defs| surface.expand_all(defs))
    });
    let Some(subpath) = modules[0].subpath_of(specifier) else {
        return match declared {
            [Some(old), Some(new)] => State::both(Thing::module(specifier, [old, new])),
            [Some(_), None] => gone(follower, "the module is no longer declared"),
            [None, _] => State::Unknown,
        };
    };
    let [was, is] = modules.each_ref().map(|side| side.target(&subpath, *way));
    if was.exists() && (!is.exists() || (was.code.is_some() && is.code.is_none())) {
        let is_unlisted = modules[1].has_exports() && !modules[0].has_exports();
        return gone(
            follower,
            if is_unlisted { "the path is not in the package's new `exports`" } else { "the module is removed" },
        );
    }
    if !is_typed && let Some(change) = loading(specifier, &subpath, *way, modules.each_ref()) {
        follower.note(
            &Thing::module(specifier, Default::default()),
            UseChange::Changed,
            change.breaking,
            change.detail,
        );
    }
    let files = if is_typed { was.types.zip(is.types) } else { was.code.zip(is.code) };
    let Some((was, is)) = files else { return State::Unknown };
    if is.path.ends_with(".node") {
        follower.note_gap("it is a native module".to_owned(), true);
    }
    if Dialect::of(was).is_none() || Dialect::of(is).is_none() {
        return State::Unknown;
    }
    let [old, new] = declared;
    let symbols = [
        old.unwrap_or_else(|| follower.surfaces[0].module(was)),
        new.unwrap_or_else(|| follower.surfaces[1].module(is)),
    ];
    State::both(Thing::module(specifier, symbols))
}

fn is_spelled_in_code(release: &Release, route: &Route) -> bool {
    let Step::Member(name) = &route.step else { return false };
    let mut code =
        release.files.files().iter().filter(|file| Dialect::of(file).is_some_and(|dialect| !dialect.is_declarations()));
    code.any(|file| memchr::memmem::find(&file.contents, name.as_bytes()).is_some())
}
