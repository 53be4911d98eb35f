//! Where each package manager keeps the user's and the system's settings. Nothing here touches the machine.
//! Every list has the strongest file first.

use std::path::{Path, PathBuf};

use crate::environment::{
    Environment,
    Platform::{Linux, MacOs, Windows},
};

fn config_home(environment: &Environment, below: &str) -> Option<PathBuf> {
    environment.in_folder("XDG_CONFIG_HOME", below).or_else(|| Some(environment.in_home(".config")?.join(below)))
}

fn config_dirs(environment: &Environment, below: &str) -> Vec<PathBuf> {
    let folders = environment.variable("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg").split(':');
    folders.filter(|folder| !folder.is_empty()).map(|folder| Path::new(folder).join(below)).collect()
}

/// `prefix` is npm's setting of that name, and `node` the program's real path.
pub(crate) fn npm_global_file(
    environment: &Environment,
    prefix: Option<PathBuf>,
    node: Option<&Path>,
) -> Option<PathBuf> {
    let named = environment.variable("PREFIX").map(PathBuf::from);
    let prefix = prefix.or_else(|| match environment.platform {
        // Node's installer ships an npm whose built-in settings move the prefix there.
        Windows => environment.in_folder("APPDATA", "npm").or(named).or_else(|| Some(node?.parent()?.into())),
        Linux | MacOs => named.or_else(|| Some(node?.parent()?.parent()?.into())),
    });
    Some(prefix?.join("etc/npmrc"))
}

/// The folder of `config.yaml`, `auth.ini` and, before pnpm 11, `rc`.
pub(crate) fn pnpm_folder(environment: &Environment) -> Option<PathBuf> {
    let named = environment.variable("PNPM_CONFIG_HOME").map(PathBuf::from);
    named.or_else(|| environment.in_folder("XDG_CONFIG_HOME", "pnpm")).or_else(|| match environment.platform {
        MacOs => environment.in_home("Library/Preferences/pnpm"),
        Windows => environment.in_folder("LOCALAPPDATA", "pnpm/config").or_else(|| config_home(environment, "pnpm")),
        Linux => config_home(environment, "pnpm"),
    })
}

pub(crate) fn yarn_classic_files(environment: &Environment) -> Vec<PathBuf> {
    // This is where `yarn config set` writes for root, as in most containers.
    let is_shared =
        environment.platform == Linux && environment.is_root && environment.variable("FAKEROOTKEY").is_none();
    let shared = is_shared.then(|| "/usr/local/share/.yarnrc".into());
    shared.into_iter().chain(environment.in_home(".yarnrc")).collect()
}

pub(crate) fn bun_file(environment: &Environment, name: &str, exists: &dyn Fn(&Path) -> bool) -> Option<PathBuf> {
    environment.in_folder("XDG_CONFIG_HOME", name).filter(|path| exists(path)).or_else(|| environment.in_home(name))
}

pub(crate) fn pip_files(environment: &Environment, exists: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    let (name, null_device) =
        if environment.platform == Windows { ("pip.ini", "nul") } else { ("pip.conf", "/dev/null") };
    let named = environment.variable("PIP_CONFIG_FILE");
    if named == Some(null_device) {
        return Vec::new();
    }
    let mut files: Vec<_> = named.iter().map(PathBuf::from).collect();
    files.extend(environment.in_folder("VIRTUAL_ENV", name).or_else(|| environment.in_folder("CONDA_PREFIX", name)));
    if !named.is_some_and(|path| exists(Path::new(path))) {
        let legacy = environment.in_home(if environment.platform == Windows { "pip" } else { ".pip" });
        files.extend(pip_user_folder(environment, exists).into_iter().chain(legacy).map(|folder| folder.join(name)));
    }
    match environment.platform {
        Windows => files.extend(environment.in_folder("PROGRAMDATA", "pip/pip.ini")),
        MacOs => files.push("/Library/Application Support/pip/pip.conf".into()),
        Linux => {
            files.push("/etc/pip.conf".into());
            files.extend(config_dirs(environment, "pip/pip.conf").into_iter().rev());
        }
    }
    files
}

fn pip_user_folder(environment: &Environment, exists: &dyn Fn(&Path) -> bool) -> Option<PathBuf> {
    match environment.platform {
        Windows => environment.in_folder("APPDATA", "pip"),
        MacOs => {
            let folders =
                [environment.in_folder("XDG_DATA_HOME", "pip"), environment.in_home("Library/Application Support/pip")];
            folders.into_iter().flatten().find(|folder| exists(folder)).or_else(|| environment.in_home(".config/pip"))
        }
        Linux => config_home(environment, "pip"),
    }
}

/// The user's `uv.toml`, and the first of the system's that exists.
pub(crate) fn uv_files(environment: &Environment, exists: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    const FILE: &str = "uv/uv.toml";
    let (user, system) = match environment.platform {
        Windows => (environment.in_folder("APPDATA", FILE), environment.in_folder("PROGRAMDATA", FILE)),
        Linux | MacOs => {
            let mut system = config_dirs(environment, FILE).into_iter().chain([Path::new("/etc").join(FILE)]);
            (config_home(environment, FILE), system.find(|path| exists(path)))
        }
    };
    user.into_iter().chain(system).collect()
}

/// Where `uv auth login` writes.
pub(crate) fn uv_credentials_file(environment: &Environment) -> Option<PathBuf> {
    let named = environment.variable("UV_CREDENTIALS_DIR").map(PathBuf::from);
    let folder = named.or_else(|| match environment.platform {
        Windows => environment.in_folder("APPDATA", "uv/data/credentials"),
        Linux | MacOs => environment
            .in_folder("XDG_DATA_HOME", "uv/credentials")
            .or_else(|| environment.in_home(".local/share/uv/credentials")),
    });
    Some(folder?.join("credentials.toml"))
}

pub(crate) fn netrc_files(environment: &Environment) -> Vec<PathBuf> {
    let named = environment.variable("NETRC").map(|path| environment.path(path));
    [named, environment.in_home(".netrc"), environment.in_home("_netrc")].into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOWS: &[(&str, &str)] = &[("AppData", "/roaming"), ("LocalAppData", "/local"), ("ProgramData", "/all")];

    #[track_caller]
    fn check(found: impl IntoIterator<Item = PathBuf>, expected: &[&str]) {
        assert_eq!(Vec::from_iter(found), expected.iter().map(PathBuf::from).collect::<Vec<_>>());
    }

    #[test]
    fn on_linux() {
        let mut linux = Environment::example(Linux, &[]);
        check(npm_global_file(&linux, None, Some(Path::new("/usr/bin/node"))), &["/usr/etc/npmrc"]);
        check(pnpm_folder(&linux), &["/home/.config/pnpm"]);
        check(
            pip_files(&linux, &|_| false),
            &["/home/.config/pip/pip.conf", "/home/.pip/pip.conf", "/etc/pip.conf", "/etc/xdg/pip/pip.conf"],
        );
        check(
            uv_files(&linux, &|path| !path.starts_with("/etc/xdg")),
            &["/home/.config/uv/uv.toml", "/etc/uv/uv.toml"],
        );
        check(yarn_classic_files(&linux), &["/home/.yarnrc"]);
        linux.is_root = true;
        check(yarn_classic_files(&linux), &["/usr/local/share/.yarnrc", "/home/.yarnrc"]);
    }

    #[test]
    fn on_macos() {
        let mac = Environment::example(MacOs, &[]);
        check(pnpm_folder(&mac), &["/home/Library/Preferences/pnpm"]);
        let (legacy, system) = ("/home/.pip/pip.conf", "/Library/Application Support/pip/pip.conf");
        check(pip_files(&mac, &|_| false), &["/home/.config/pip/pip.conf", legacy, system]);
        check(pip_files(&mac, &|_| true), &["/home/Library/Application Support/pip/pip.conf", legacy, system]);
        check(uv_files(&mac, &|_| false), &["/home/.config/uv/uv.toml"]);
        check(uv_credentials_file(&mac), &["/home/.local/share/uv/credentials/credentials.toml"]);
    }

    #[test]
    fn on_windows() {
        let windows = Environment::example(Windows, WINDOWS);
        check(npm_global_file(&windows, None, None), &["/roaming/npm/etc/npmrc"]);
        check(pnpm_folder(&windows), &["/local/pnpm/config"]);
        check(pip_files(&windows, &|_| false), &["/roaming/pip/pip.ini", "/home/pip/pip.ini", "/all/pip/pip.ini"]);
        check(pip_files(&Environment::example(Windows, &[("PIP_CONFIG_FILE", "nul")]), &|_| true), &[]);
        check(uv_files(&windows, &|_| true), &["/roaming/uv/uv.toml", "/all/uv/uv.toml"]);
        check(uv_credentials_file(&windows), &["/roaming/uv/data/credentials/credentials.toml"]);
    }

    #[test]
    fn variables_move_the_files() {
        let variables = [("XDG_CONFIG_HOME", "/x"), ("PIP_CONFIG_FILE", "/named"), ("VIRTUAL_ENV", "/venv")];
        let mac = Environment::example(MacOs, &variables);
        check(pnpm_folder(&mac), &["/x/pnpm"]);
        check(bun_file(&mac, ".bunfig.toml", &|_| true), &["/x/.bunfig.toml"]);
        check(bun_file(&mac, ".bunfig.toml", &|_| false), &["/home/.bunfig.toml"]);
        check(pip_files(&mac, &|_| true), &["/named", "/venv/pip.conf", "/Library/Application Support/pip/pip.conf"]);
    }
}
