use shipdiff_archive::File;
use shipdiff_diff::Change;

use crate::findings::{Case, Finding, Rule};

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let finding = |change: &Change| {
        let file = change.new()?;
        let name = in_site_packages(file)?;
        if change.old().is_some_and(|old| old.contents == file.contents && in_site_packages(old) == Some(name)) {
            return None;
        }
        let raise = |what: &str| Finding::new(Rule::StartupHook, format!("{what}, which Python runs at every start"));
        if name.ends_with(".pth") && !name.contains('/') {
            return Some(raise("this .pth file has an import line").at(
                &file.path,
                &file.contents,
                import_line(&file.contents)?,
            ));
        }
        let module = name.split(['/', '.']).next()?;
        matches!(module, "sitecustomize" | "usercustomize")
            .then(|| raise(&format!("it installs {module}")).in_file(&file.path))
    };
    case.changes.iter().filter_map(finding).collect()
}

/// The file's path below site-packages. An sdist's build decides that, so there its usual roots stand in.
fn in_site_packages(file: &File) -> Option<&str> {
    match &file.installed_path {
        Some(path) => path.rsplit_once("site-packages/").or(path.rsplit_once("dist-packages/")).map(|(_, rest)| rest),
        None => Some(file.path.strip_prefix("src/").unwrap_or(&file.path)),
    }
}

fn import_line(text: &[u8]) -> Option<usize> {
    // Newer Pythons split a .pth file at every Unicode line break, and skip a byte order mark.
    let starts_line = |at: usize| matches!(text[..at], [] | [.., b'\n'..=b'\r' | 0x1c..=0x1e | 0x85] | [.., 0xe2, 0x80, 0xa8 | 0xa9] | [0xef, 0xbb, 0xbf]);
    memchr::memmem::find_iter(text, b"import")
        .find(|at| starts_line(*at) && matches!(text.get(at + 6), Some(b' ' | b'\t')))
}
