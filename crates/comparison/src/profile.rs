//! Says what an added package is.

use std::collections::BTreeSet;

use shipdiff_archive::ByteSize;
use shipdiff_assess::findings::Profile;
use shipdiff_base::plural::count;

const MAX_NAMED: usize = 5;

/// `12 files, 40 KiB; licence MIT; no install hook; can use the network; contacts example.com`.
pub fn describe(profile: &Profile) -> String {
    let Profile { files, bytes, licenses, hooks, can, hosts, binaries } = profile;
    let mut parts = vec![format!("{}, {}", count(*files, "file"), ByteSize(*bytes))];
    parts.push(format!("licence {}", first_few(licenses)));
    parts.push(if hooks.is_empty() {
        "no install hook".into()
    } else {
        format!("installing runs {}", first_few(hooks))
    });
    if *binaries > 0 {
        parts.push(count(*binaries, "binary file"));
    }
    if !can.is_empty() {
        parts.push(format!("can {}", can.iter().map(|capability| capability.verb()).collect::<Vec<_>>().join(", ")));
    }
    if !hosts.is_empty() {
        parts.push(format!("contacts {}", first_few(hosts)));
    }
    parts.join("; ")
}

fn first_few(names: &BTreeSet<String>) -> String {
    let named: Vec<_> = names.iter().take(MAX_NAMED).map(String::as_str).collect();
    let more = if names.len() > MAX_NAMED { format!(" and {} more", names.len() - MAX_NAMED) } else { String::new() };
    named.join(", ") + &more
}
