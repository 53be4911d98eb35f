use crate::{
    findings::{Case, Finding, Rule},
    manifest::Field,
};

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let raise =
        |what: String| Finding::new(Rule::BuildScript, format!("{what}, and installing an sdist runs its build"));
    // Installing a wheel runs nothing, whatever it holds.
    let is_built = |path: &str| case.new.files.file(path).is_some_and(|it| it.installed_path.is_none());
    let settings = case.manifest_changes.iter().filter(|it| it.field == Field::Build && is_built("pyproject.toml"));
    let mut findings: Vec<_> = settings
        .map(|it| {
            case.place(raise(format!("`{}` changes ({})", it.name, it.describe())), "pyproject.toml", &[&it.name])
        })
        .collect();

    let setting = |key| case.new.manifest.get(Field::Build, key).map(|it| it.value.as_str());
    let backend = setting("backend-path")
        .and(setting("build-backend"))
        .and_then(|it| it.trim_matches(['"', '\'']).split([':', '.']).next());
    let is_backend = |path: &str| {
        backend.is_some_and(|module| {
            path.ends_with(".py") && path.trim_end_matches(".py").split('/').any(|it| it == module)
        })
    };
    let scripts = case
        .changes
        .iter()
        .map(|it| it.path())
        .filter(|it| (*it == "setup.py" || is_backend(it)) && is_built(it) && case.is_changed(it));
    findings.extend(scripts.map(|path| raise("this build script changes".into()).in_file(path)));
    findings
}
