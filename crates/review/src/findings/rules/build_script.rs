//! `build-script`: installing an sdist runs its build, so a change to the build is a change to code that runs at once.
//!
//! For example, an edit in `setup.py`, or another `build-backend` in `pyproject.toml`.

use std::hash::Hash;

use crate::{
    findings::{
        Context, Rule,
        evidence::{Evidence, Place},
    },
    manifest::{Field, ManifestChange},
};

const PROJECT: &str = "pyproject.toml";

pub(super) enum BuildScript<'a> {
    Setting(&'a ManifestChange),
    Script { path: &'a str },
}

impl Evidence for BuildScript<'_> {
    const RULE: Rule = Rule::BuildScript;

    fn identity(&self) -> impl Eq + Hash {
        match self {
            Self::Setting(setting) => (PROJECT, Some(&setting.name)),
            Self::Script { path } => (*path, None),
        }
    }

    fn place(&self, context: &Context) -> Place {
        match self {
            Self::Setting(setting) => context.place_of(PROJECT, &[&setting.name]),
            Self::Script { path } => Place::file(path),
        }
    }

    fn message(&self) -> String {
        let what = match self {
            Self::Setting(setting) => format!("`{}` changes ({})", setting.name, setting.describe()),
            Self::Script { .. } => "this build script changes".to_owned(),
        };
        format!("{what}, and installing an sdist runs its build")
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<BuildScript<'a>> {
    // Installing a wheel runs nothing, whatever it holds.
    let is_built = |path: &str| context.new.files.file(path).is_some_and(|file| file.installed_path.is_none());
    let settings = context.manifest_changes.iter().filter(|change| change.field == Field::Build && is_built(PROJECT));
    let mut found: Vec<_> = settings.map(BuildScript::Setting).collect();
    let backend = own_backend(context);
    for path in context.changes.iter().map(|change| change.path()) {
        let modules = path.strip_suffix(".py").into_iter().flat_map(|stem| stem.split('/'));
        let is_backend = modules.into_iter().any(|module| Some(module) == backend);
        if (path == "setup.py" || is_backend) && is_built(path) && context.is_changed(path) {
            found.push(BuildScript::Script { path });
        }
    }
    found
}

/// The top module of a build back end that the package itself ships.
fn own_backend<'a>(context: &'a Context) -> Option<&'a str> {
    context.new.manifest.get(Field::Build, "backend-path")?;
    let backend = context.new.manifest.get(Field::Build, "build-backend")?;
    backend.value.trim_matches(['"', '\'']).split([':', '.']).next()
}
