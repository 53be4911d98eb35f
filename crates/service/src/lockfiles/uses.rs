//! Picks the uses of one changed package from those of the whole project, and puts what is found of them at their lines.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::LazyLock,
};

use regex::Regex;

use shipdiff_analysis::Way;
use shipdiff_archive::{Ecosystem, Snapshot};
use shipdiff_domain::{
    impact::{Consequences, Impact},
    locked_package::LockedPackage,
};
use shipdiff_model::{Range, Version};
use shipdiff_surface::{
    impact::{Checked, UseChange, Verdict},
    report::Breaking,
};
use shipdiff_syntax::secrets::mask;
use shipdiff_usage::{Import, Place, Route, RouteId, Step, Usage};

const MAX_IMPACTS: usize = 2000;
const MAX_GAPS: usize = 10;
const MAX_CODE_CHARS: usize = 160;

/// A quoted line may end up in a public comment. This is a password in an address, or a string that is called one.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?i)(?<address>://[^/:@\s]*:)[^/@\s]+(?<at>@)|(?<key>(?:passw|secret|token|api_?key)[[:word:]]*["']?\s*[:=]\s*b?["'])[^"']+"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// The routes into one package, numbered afresh, and the lines that take each.
pub(super) struct Uses<'u> {
    pub routes: Vec<Route>,
    places: Vec<Vec<&'u Place>>,
    /// By route, the most that can be said of it.
    surest: Vec<Breaking>,
}

/// The package's name as npm's imports spell it.
pub(super) fn import_name(package: &str) -> String {
    match package.strip_prefix("@types/") {
        Some(name) => name.split_once("__").map_or(name.to_owned(), |(scope, name)| format!("@{scope}/{name}")),
        None => package.to_owned(),
    }
}

/// How sure it is that an import means this very entry of an npm lockfile. `None` if it does not.
pub(super) fn npm_certainty(
    package: &LockedPackage,
    import: &Import,
    usage: &Usage,
    is_before_update: bool,
) -> Option<Breaking> {
    let name = import_name(&package.name);
    let is_named = |import: &Import| {
        import.specifier.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let is_built_in =
        import.specifier.starts_with("node:") || nodejs_built_in_modules::BUILTINS.contains(&import.specifier.as_str());
    // Declarations break no run, and may be for modules of other names.
    if name != package.name {
        let is_in_use = package.to.is_some() && package.facts.direct != Some(false);
        return (is_in_use && (is_named(import) || is_built_in)).then_some(Breaking::Maybe);
    }
    if import.way == Way::Python || !is_named(import) {
        return None;
    }
    match (&import.range, package.facts.direct) {
        (None, _) if is_built_in => None,
        (Some(range), _) if package.to.is_none() && !allows(range, &package.from) => None,
        (Some(_), Some(false)) => None,
        // The project does not ask for it, and so gets whichever version is hoisted.
        (None, Some(false)) => Some(Breaking::Maybe),
        _ if is_built_in => Some(Breaking::Maybe),
        (Some(range), _) if package.to.is_some() && !allows(range, &package.to) => {
            // The manifest may not have been updated yet, or this workspace may stay behind while another moves.
            let has_moved = |route: &Route| matches!(&route.step, Step::Import(other) if is_named(other) && other.range.as_ref().is_some_and(|range| allows(range, &package.to)));
            (allows(range, &package.from) && (is_before_update || !usage.routes.iter().any(has_moved)))
                .then_some(Breaking::Yes)
        }
        _ => Some(Breaking::Yes),
    }
}

fn allows(range: &str, version: &Option<String>) -> bool {
    let [exact, version] =
        [range, version.as_deref().unwrap_or_default()].map(|text| Version::parse(Ecosystem::Npm, text));
    match Range::parse(Ecosystem::Npm, range) {
        Some(range) => range.contains(&version) || version.is_prerelease(),
        None => !exact.is_valid() || exact == version,
    }
}

impl<'u> Uses<'u> {
    /// `is_own` says by file whose lines count, and `certainty` which imports do.
    pub fn pick(usage: &'u Usage, is_own: &[bool], certainty: impl Fn(&Import) -> Option<Breaking>) -> Self {
        let (mut uses, mut numbers) =
            (Self { routes: Vec::new(), places: Vec::new(), surest: Vec::new() }, Vec::<Option<RouteId>>::new());
        for Route { parent, step } in &usage.routes {
            let parent = parent.and_then(|parent| numbers[parent]);
            let surest = if let Step::Import(import) = step {
                certainty(import)
            } else {
                parent.map(|parent| uses.surest[parent])
            };
            numbers.push(surest.map(|_| uses.routes.len()));
            if let Some(surest) = surest {
                uses.routes.push(Route { parent, step: step.clone() });
                uses.places.push(Vec::new());
                uses.surest.push(surest);
            }
        }
        for place in usage.places.iter().filter(|place| is_own[place.file]) {
            numbers[place.route].into_iter().for_each(|route| uses.places[route].push(place));
        }
        uses
    }

    pub fn is_empty(&self) -> bool {
        self.places.iter().all(Vec::is_empty)
    }

    pub fn imports(&self) -> impl Iterator<Item = (RouteId, &Import)> {
        self.routes
            .iter()
            .enumerate()
            .filter_map(|(id, route)| if let Step::Import(import) = &route.step { Some((id, import)) } else { None })
    }

    pub fn count_lines(&self, routes: impl Iterator<Item = RouteId>) -> usize {
        routes.flat_map(|route| &self.places[route]).map(|place| (place.file, place.line)).collect::<HashSet<_>>().len()
    }

    /// Without `may_hide_a_break`, only the gaps that the comparison of the API shares count.
    pub fn report(&self, checked: &Checked, files: &Snapshot, may_hide_a_break: bool, consequences: &mut Consequences) {
        let mut found = BTreeMap::new();
        for verdict in &checked.verdicts {
            let is_meant = |place: &&&Place| {
                !place.is_mention || matches!(verdict.change, UseChange::Removed | UseChange::Deprecated)
            };
            for place in self.places[verdict.route].iter().filter(is_meant) {
                let line = place.line_of(verdict.argument, verdict.key.as_deref());
                let breaking = self.breaking(verdict, place);
                let known =
                    found.entry((place.file, line, &verdict.name, &verdict.detail)).or_insert((breaking, verdict));
                known.0 = known.0.min(breaking);
            }
        }
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|(_, (breaking, verdict))| (*breaking, verdict.change == UseChange::Edited));
        if found.get(MAX_IMPACTS).is_some_and(|(_, (_, verdict))| verdict.change != UseChange::Edited) {
            consequences
                .impact_unchecked
                .push(format!("only the first {MAX_IMPACTS} of its uses that change are listed"));
        }
        let mut lines = HashMap::new();
        for ((file, line, ..), (breaking, verdict)) in found.into_iter().take(MAX_IMPACTS) {
            let (path, contents) = (files.files()[file].path.clone(), &files.files()[file].contents);
            let lines: &Vec<_> = lines.entry(file).or_insert_with(|| contents.split(|byte| *byte == b'\n').collect());
            let Verdict { module, name, change, detail, .. } = verdict.clone();
            let code = quote(lines.get(line - 1).copied().unwrap_or_default());
            consequences.impact.push(Impact { path, line, code, module, name, change, breaking, detail });
        }
        let mut reasons = HashSet::new();
        let gaps = checked.gaps.iter().filter(|gap| gap.is_blind || may_hide_a_break).filter_map(|gap| {
            let place = self.places[gap.route].first()?;
            reasons
                .insert(&gap.reason)
                .then(|| format!("{}:{}: {}", files.files()[place.file].path, place.line, gap.reason))
        });
        consequences.impact_unchecked.extend(gaps.take(MAX_GAPS));
    }

    fn breaking(&self, verdict: &Verdict, place: &Place) -> Breaking {
        let breaking = if place.is_typed { verdict.breaking } else { verdict.untyped };
        breaking.max(self.surest[verdict.route]).max(if place.is_unsure { Breaking::Maybe } else { Breaking::Yes })
    }
}

fn quote(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(&line[..line.len().min(100 * MAX_CODE_CHARS)]);
    let text = CREDENTIAL.replace_all(text.trim_start_matches('\u{feff}').trim(), "$address$key…$at");
    let text = mask(&text);
    match text.char_indices().nth(MAX_CODE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into_owned(),
    }
}
