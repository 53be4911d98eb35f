//! Where pip installs a wheel's members.

use foldhash::HashMap;

use super::{Member, MemberKind, file_at, write};
use crate::{Error, OddityKind, tree::Tree};

pub(super) fn install(members: Vec<Member>, tree: &mut Tree) -> Result<(), Error> {
    let mut owners: HashMap<String, String> = HashMap::default();
    // pip writes the `.data` folder last, so its files overwrite the others.
    let (spread, plain): (Vec<_>, Vec<_>) = members.into_iter().partition(|it| is_spread(&it.name));
    for member in plain.into_iter().chain(spread) {
        let MemberKind::File(mode, contents) = member.kind else { continue };
        let mut file = file_at(&member.name, mode, contents, tree)?;
        let installed =
            if is_spread(&member.name) { spread_path(&file.path)? } else { format!("site-packages/{}", file.path) };
        if let Some(owner) = owners.insert(installed.clone(), file.path.clone()).filter(|it| *it != file.path) {
            tree.oddities.ambiguous(
                OddityKind::PathConflict,
                Some(&file.path),
                format!("pip installs it over {owner}"),
            );
        }
        file.installed_path = Some(installed);
        write(file, tree)?;
    }
    Ok(())
}

fn is_spread(name: &[u8]) -> bool {
    name.split(|byte| *byte == b'/').next().is_some_and(|top| top.ends_with(b".data"))
}

/// The place of a file of the `.data` folder, in terms of a virtual environment.
fn spread_path(path: &str) -> Result<String, Error> {
    match path.splitn(3, '/').collect::<Vec<_>>()[..] {
        [_, "purelib" | "platlib", rest] => Ok(format!("site-packages/{rest}")),
        [_, "scripts", rest] => Ok(format!("bin/{rest}")),
        [_, "headers", rest] => Ok(format!("include/{rest}")),
        [_, "data", rest] => Ok(rest.to_owned()),
        _ => Err(Error::Uninstallable(format!("{path} is not in purelib, platlib, scripts, headers or data"))),
    }
}
