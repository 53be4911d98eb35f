//! Leads from a package of an update, and from each of its findings and effects, to the very archive that it is about.

use std::collections::HashSet;

use shipdiff_archive::Ecosystem;
use shipdiff_assess::{findings::Rule, spot::Spot};
use shipdiff_comparison::{assessed::Assessed, side::Side};
use shipdiff_domain::address::{Address, absolute, code_anchor, code_in_release};
use url::Url;

use crate::{archive::Archive, request::Sides};

fn both(sides: &Sides<Archive>) -> (Side, Side) {
    let to = sides.to.side();
    (sides.from.as_ref().map_or_else(|| Side::new(to.ecosystem, &to.name, "none"), Archive::side), to)
}

pub(super) fn page(sides: &Sides<Archive>, base: Option<&Url>) -> String {
    let (from, to) = both(sides);
    absolute(base, Address::pinned(&from, &to))
}

pub(super) fn link_evidence(assessed: &mut Assessed, sides: &Sides<Archive>, base: Option<&Url>) {
    let (page, release) = (page(sides, base), sides.to.side());
    let unchanged: HashSet<&str> = assessed.unchanged_paths.iter().map(String::as_str).collect();
    let link = |spot: Spot| {
        if unchanged.contains(spot.path) {
            absolute(base, code_in_release(&release, spot))
        } else {
            format!("{page}#{}", code_anchor(spot))
        }
    };
    for finding in &mut assessed.findings {
        finding.artifact = Some(sides.to.file_name().to_owned());
        finding.url = Some(match finding.spot() {
            // The diff of the two releases does not show what the repository lacks.
            Some(spot) if finding.rule == Rule::NotInSource => {
                let source = Address::source(&release).with_some("to_digest", release.digest.as_ref());
                absolute(base, source.to_code(spot))
            }
            Some(spot) => link(spot),
            None => page.clone(),
        });
    }
    for effect in &mut assessed.effects {
        effect.url = Some(link(effect.spot()));
    }
}

/// The command that prints the pair's changes of code. A shell takes each of its words as it is.
pub(super) fn command(sides: &Sides<Archive>) -> Option<String> {
    let (from, to) = both(sides);
    let prefix = if to.ecosystem == Ecosystem::Pypi { "pypi:" } else { "" };
    // Pure wheels are what `diff` takes by itself.
    let is_pure = |side: &Side| {
        side.version == "none" || side.artifact.as_ref().is_some_and(|name| name.ends_with("-none-any.whl"))
    };
    let [old, new] =
        if is_pure(&from) && is_pure(&to) { [from.version, to.version] } else { [from.label(), to.label()] };
    let words = format!("{prefix}{}@{old} {new}", to.name);
    let is_plain = words.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"@/:._+- ".contains(&byte));
    (is_plain && !words.starts_with('-')).then(|| format!("shipdiff diff {words} --depth code"))
}
