//! The table of an update's packages, and the lines of the project that they break.

use askama::Template;
use shipdiff_domain::impact::{Cause, Harm};

use super::walk::{Name, Walk};
use crate::http::pages::filters;

/// The rest of a change's lines are folded.
const MAX_OPEN_USES: usize = 10;

#[derive(Template)]
#[template(path = "update/table.html")]
pub(super) struct Table<'a> {
    rows: Vec<Name<'a>>,
    /// How many packages have no row.
    rest: usize,
}

#[derive(Template)]
#[template(path = "update/uses.html")]
pub(super) struct Uses<'a> {
    harm: Harm,
    causes: Vec<(Name<'a>, Cause<'a>)>,
}

impl<'a> Table<'a> {
    pub fn new(walk: &Walk<'a>) -> Self {
        let (rows, rest) = walk.report.rows();
        Self {
            rows: rows.into_iter().filter(|index| walk.shows(*index)).map(|index| walk.name(index)).collect(),
            rest: rest.into_iter().filter(|index| walk.shows(*index)).count(),
        }
    }
}

impl<'a> Uses<'a> {
    /// Those of these packages, under each heading that has any.
    pub fn all(walk: &Walk<'a>, packages: &[usize], harms: &[Harm]) -> Vec<Self> {
        let of_harm = |harm: &Harm| {
            let causes = |index: &usize| {
                let (index, found) = (*index, walk.report.packages[*index].consequences.causes(*harm));
                found.into_iter().map(move |cause| (walk.name(index), cause))
            };
            Self { harm: *harm, causes: packages.iter().flat_map(causes).collect() }
        };
        harms.iter().map(of_harm).filter(|uses| !uses.causes.is_empty()).collect()
    }
}
