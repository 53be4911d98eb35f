//! Recognises the content hashes and version numbers that build tools put in names.

/// Folders whose whole name, up to this ending, is a package's name and version.
const RELEASE_FOLDERS: [&str; 3] = [".dist-info", ".egg-info", ".data"];
/// Rollup's hashes are this long, and may hold `-` and `_` themselves.
const SHORT_HASH: usize = 8;
const LONG_HASH: usize = 16;

/// The path with each hash or version replaced by `#`, or `None` if it has none.
pub fn without_hashes(path: &str) -> Option<String> {
    let masked = path.split('/').map(mask_name).collect::<Vec<_>>().join("/");
    (masked != path).then_some(masked)
}

fn mask_name(name: &str) -> String {
    match RELEASE_FOLDERS.iter().find(|ending| name.ends_with(**ending) && name.contains('-')) {
        Some(ending) => format!("#{ending}"),
        None => mask_version(name).split('.').map(mask_part).collect::<Vec<_>>().join("."),
    }
}

/// Masks the `1.2.3` of `name-1.2.3.js`.
fn mask_version(name: &str) -> String {
    for (at, _) in name.match_indices(['-', '@']) {
        let rest = &name[at + 1..];
        let version =
            rest[..rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len())].trim_end_matches('.');
        if version.split('.').filter(|it| !it.is_empty()).count() >= 3 {
            return format!("{}#{}", &name[..=at], &rest[version.len()..]);
        }
    }
    name.to_owned()
}

fn mask_part(part: &str) -> String {
    let after = |at: usize| (format!("{}#", &part[..=at]), &part[at + 1..]);
    let last_word = part.rfind(['-', '_', '~']).map(after);
    let last_eight = part.len().checked_sub(SHORT_HASH + 1).filter(|at| part.as_bytes()[*at] == b'-').map(after);
    let has_digit = part.contains(|c: char| c.is_ascii_digit());
    if let Some((masked, _)) = last_word.as_ref().filter(|(_, word)| is_hex(word)) {
        masked.clone()
    } else if is_hex(part) || (is_random(part) && (part.len() >= LONG_HASH || (has_digit && part.len() == SHORT_HASH)))
    {
        "#".to_owned()
    } else {
        let found = [last_eight, last_word].into_iter().flatten().find(|(_, word)| is_random(word));
        found.map_or_else(|| part.to_owned(), |(masked, _)| masked)
    }
}

fn is_hex(word: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && (word.len() >= SHORT_HASH || (word.len() >= 6 && (1..word.len()).contains(&digits)))
}

/// Whether less than half of it could be words.
fn is_random(word: &str) -> bool {
    let is_base64 = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    let runs = word.split(|c: char| !c.is_ascii_lowercase()).filter(|run| run.len() >= 3);
    let in_words: usize = runs.filter(|run| run.contains(['a', 'e', 'i', 'o', 'u'])).map(str::len).sum();
    let has_capital = word.contains(|c: char| c.is_ascii_uppercase());
    let is_constant =
        !word.contains(|c: char| c.is_ascii_lowercase()) && word.len() > SHORT_HASH && word.contains(['_', '-']);
    let is_mixed = has_capital || (word.bytes().filter(u8::is_ascii_digit).count() >= 2 && !word.contains(['_', '-']));
    word.len() >= SHORT_HASH && is_base64 && is_mixed && !is_constant && in_words * 2 <= word.len()
}

#[cfg(test)]
mod tests {
    use super::without_hashes;

    #[test]
    fn masks_hashes_and_versions() {
        for (path, masked) in [
            ("chunks/dep-B-u6xNiR.js", "chunks/dep-#.js"),
            ("chunk-ABCDEFGH.mjs.map", "chunk-#.mjs.map"),
            ("937.e1b2c3d4e5f60718.js", "937.#.js"),
            ("614-3d29f98e0634b179.js", "614-#.js"),
            ("static/Qsa0GoF0n3bmqTQM8-a_x/_buildManifest.js", "static/#/_buildManifest.js"),
            ("demo-1.0rc1.dist-info/RECORD", "#.dist-info/RECORD"),
            ("vendor/lib-3.7.1.min.js", "vendor/lib-#.min.js"),
        ] {
            assert_eq!(without_hashes(path).as_deref(), Some(masked));
        }
    }

    #[test]
    fn leaves_words_alone() {
        for path in
            ["use-callback.js", "Filter1Outlined.js", "is-ip-v4.js", "CODE_OF_CONDUCT_2.md", "x86_64/utf8Decode.js"]
        {
            assert_eq!(without_hashes(path), None, "{path}");
        }
    }
}
