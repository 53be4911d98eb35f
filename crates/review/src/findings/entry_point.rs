use super::{Case, Finding, Rule};
use crate::manifest::Field;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let changed: Vec<_> =
        case.manifest_changes.iter().filter(|it| it.field == Field::EntryPoint).map(|it| it.name.as_str()).collect();
    let Some(first) = changed.first() else { return Vec::new() };
    let entry = [&case.new, &case.old].into_iter().find_map(|it| it.manifest.get(Field::EntryPoint, first));
    let finding = Finding::new(Rule::EntryPoint, format!("entry points change: {}", changed.join(", ")));
    vec![case.place(finding, entry.map_or("", |it| &it.path), &first.split(' ').collect::<Vec<_>>())]
}
