//! The settings of yarn 1, which reads every `.npmrc` and then every `.yarnrc` from the project upwards.

use std::path::Path;

use super::{Config, Manager, Sources, npmrc};
use crate::{Error, locations, settings_file};

pub(super) fn load(sources: &Sources) -> Result<Config, Error> {
    let environment = sources.environment;
    let mut config = Config::default();
    npmrc::read_variables(&mut config, "yarn_", environment);
    npmrc::read_variables(&mut config, "npm_config_", environment);
    let folders: Vec<_> =
        sources.project.iter().flat_map(|project| project.folders_for(Manager::YarnClassic)).collect();
    match sources.npmrc {
        Some(path) => npmrc::read_file(&mut config, path, environment)?,
        None => {
            for folder in &folders {
                npmrc::read_file(&mut config, &folder.join(".npmrc"), environment)?;
            }
        }
    }
    npmrc::read_user_files(&mut config, environment)?;
    for path in folders.iter().map(|folder| folder.join(".yarnrc")).chain(locations::yarn_classic_files(environment)) {
        read_yarnrc(&mut config, &path)?;
    }
    Ok(config)
}

/// Each line is a key and a value, and either may be quoted.
fn read_yarnrc(config: &mut Config, path: &Path) -> Result<(), Error> {
    // Backwards, because the last of two equal keys wins.
    for line in settings_file::text(path)?.lines().rev().map(str::trim).filter(|line| !line.starts_with('#')) {
        let Some((key, value)) = line.split_once([' ', '\t']) else { continue };
        let key = npmrc::unquote(key.trim_end_matches(':'));
        let quoted = serde_json::Deserializer::from_str(value).into_iter::<String>().next().and_then(Result::ok);
        config.set(&key, &quoted.unwrap_or_else(|| npmrc::unquote(value)), &key, path);
    }
    Ok(())
}
