//! Carries a route on into the package that another only re-exports.
//!
//! ```text
//! wrapper ─ Request ─ Call            `Request` is `inner.requests.Request` in both releases of the wrapper,
//! inner ─ requests ─ Request ─ Call   so what `inner` changes in the same update is what counts
//! ```

use shipdiff_analysis::Way;
use shipdiff_archive::Ecosystem;
use shipdiff_domain::locked_package::LockedPackage;
use shipdiff_surface::impact::Gap;
use shipdiff_usage::{Import, Route, RouteId, Step};

/// Routes into some package, each with the route of the project's that it stands for.
#[derive(Default)]
pub(super) struct Leg {
    pub routes: Vec<Route>,
    pub origins: Vec<RouteId>,
}

impl Leg {
    pub fn first(routes: &[Route]) -> Self {
        Self { routes: routes.to_vec(), origins: (0..routes.len()).collect() }
    }

    /// The routes that go on from these gaps into that package.
    pub fn next(&self, gaps: &[Gap], package: &LockedPackage) -> Self {
        let (mut next, mut copies) = (Self::default(), vec![None; self.routes.len()]);
        for gap in gaps {
            let Some((import, names)) = gap.elsewhere.iter().find_map(|dotted| split(dotted, package)) else {
                continue;
            };
            let steps = [Step::Import(import)]
                .into_iter()
                .chain(names.split('.').filter(|name| !name.is_empty()).map(|name| Step::Member(name.to_owned())));
            copies[gap.route] = steps.fold(None, |parent, step| Some(next.add(parent, step, self.origins[gap.route])));
        }
        for (id, Route { parent, step }) in self.routes.iter().enumerate() {
            if let Some(parent) = parent.and_then(|parent| copies[parent]) {
                copies[id] = Some(next.add(Some(parent), step.clone(), self.origins[id]));
            }
        }
        next
    }

    fn add(&mut self, parent: Option<RouteId>, step: Step, origin: RouteId) -> RouteId {
        self.routes.push(Route { parent, step });
        self.origins.push(origin);
        self.routes.len() - 1
    }
}

/// The import and the members of a dotted name, if it is the package's.
fn split<'d>(dotted: &'d str, package: &LockedPackage) -> Option<(Import, &'d str)> {
    let (way, names) = match package.ecosystem {
        Ecosystem::Npm => (Way::Import, std::slice::from_ref(&package.name)),
        Ecosystem::Pypi => (Way::Python, &package.consequences.api.as_ref()?.imported_as[..]),
    };
    let rest = names
        .iter()
        .filter_map(|name| dotted.strip_prefix(name.as_str()))
        .find(|rest| rest.is_empty() || rest.starts_with(['.', '/']))?;
    let (specifier, members) = dotted.split_at(dotted.len() - rest.len() + rest.find('.').unwrap_or(rest.len()));
    Some((Import { specifier: specifier.to_owned(), way, range: None }, members))
}
