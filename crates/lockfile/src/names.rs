//! Which files of a repository are lockfiles, by their paths.

use std::sync::LazyLock;

use regex::Regex;

use crate::lockfile::Tool;

static PIP_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^|/)([^/]*(requirements|constraints)[^/]*\.(txt|lock)|requirements/[^/]+\.txt)$")
        .expect("the pattern is valid")
});

/// Whether a path from the root of a repository is that of one of its lockfiles.
pub fn is_lockfile_path(path: &str) -> bool {
    tool_of(path).is_some() && !path.split('/').any(|name| name == "node_modules" || name == "site-packages")
}

/// For a lockfile's path.
pub fn ecosystem_of(path: &str) -> Option<shipdiff_model::Ecosystem> {
    tool_of(path).map(Tool::ecosystem)
}

/// The tool that reads a file of this name.
pub(crate) fn tool_of(path: &str) -> Option<Tool> {
    let name = path.rsplit('/').next().unwrap_or(path);
    match name {
        "package-lock.json" | "npm-shrinkwrap.json" => Some(Tool::Npm),
        "yarn.lock" => Some(Tool::Yarn),
        "pnpm-lock.yaml" => Some(Tool::Pnpm),
        "bun.lock" | "bun.lockb" => Some(Tool::Bun),
        "deno.lock" => Some(Tool::Deno),
        "uv.lock" => Some(Tool::Uv),
        "poetry.lock" => Some(Tool::Poetry),
        "pdm.lock" => Some(Tool::Pdm),
        "Pipfile.lock" => Some(Tool::Pipenv),
        _ if name.ends_with(".py.lock") => Some(Tool::Uv),
        _ if name.starts_with("pylock.") && name.ends_with(".toml") => Some(Tool::Pylock),
        _ if name.to_ascii_lowercase().contains("readme") => None,
        _ => PIP_PATH.is_match(path).then_some(Tool::Pip),
    }
}

#[cfg(test)]
mod tests {
    use super::is_lockfile_path;

    #[test]
    fn a_readme_is_no_lockfile() {
        for path in ["a/yarn.lock", "requirements/main.txt", "dev-requirements.txt", "pylock.dev.toml", "run.py.lock"] {
            assert!(is_lockfile_path(path), "{path}");
        }
        for path in ["requirements/README.txt", "Readme-requirements.txt", "node_modules/a/yarn.lock", "Cargo.lock"] {
            assert!(!is_lockfile_path(path), "{path}");
        }
    }
}
