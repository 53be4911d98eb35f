//! uv's indexes that are a folder or one list of files.
//!
//! Nothing is downloaded from them. They are read so that a name which they hold is not sent to another index, where it
//! would be a stranger's.

use std::{fs, io::ErrorKind, path::Path};

use shipdiff_model::python::normalize_name;

use super::{
    config::{FlatIndex, FlatPlace},
    file_name, simple,
};
use crate::{Edition, Error, PackageId, http::Client};

/// Fails if `index` has the package, or cannot tell.
pub(super) async fn check_lacks(index: &FlatIndex, id: &PackageId, client: &Client) -> Result<(), Error> {
    let has_package = match &index.place {
        FlatPlace::Folder(folder) => folder_has(folder, &id.name)
            .map_err(|error| Error::Settings(format!("the folder of {} cannot be read: {error}", index.setting)))?,
        FlatPlace::Page(source) => {
            let reply = client.metadata(source.url.clone(), source.url.as_str(), "text/html", None).await?;
            let id = id.clone();
            let read = |replies: &[_]| simple::parse_flat(id, &replies[0]);
            let package = client.read_listings(vec![reply], &Edition::default(), read).await?;
            package.is_some_and(|package| !package.releases.is_empty())
        }
    };
    if has_package {
        return Err(Error::Settings(format!(
            "{} comes from {}, a folder or a flat list, which shipdiff does not download from: compare its archives as \
             local files, or name another index with --pypi-index",
            id.name, index.setting
        )));
    }
    Ok(())
}

/// A folder holds either archives, or a folder for each project.
fn folder_has(folder: &Path, name: &str) -> std::io::Result<bool> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        entries => entries?,
    };
    for entry in entries {
        let entry_name = entry?.file_name().to_string_lossy().into_owned();
        if normalize_name(&entry_name) == name || file_name::parse(name, &entry_name).is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
