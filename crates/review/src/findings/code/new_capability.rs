use std::collections::BTreeMap;

use rayon::prelude::*;
use shipdiff_archive::File;

use super::{Case, Code, Finding, Rule, examine};
use crate::behaviour::Capability;

pub(super) fn check(case: &Case, code: &[Code]) -> Vec<Finding> {
    let mut users: BTreeMap<Capability, Vec<&Code>> = BTreeMap::new();
    for file in code {
        file.new.behaviour.capabilities.keys().for_each(|it| users.entry(*it).or_default().push(file));
    }
    // The old side of a small file that has it now is the cheapest proof that it is not new.
    let mut likeliest: Vec<&File> = users.values().flatten().filter_map(|it| it.change.old()).collect();
    likeliest.sort_by_key(|it| (it.contents.len(), &it.path));
    likeliest.dedup_by_key(|it| &it.path);
    let mut others: Vec<&File> = case.old.files.files().iter().collect();
    others.sort_by_key(|it| it.contents.len());
    for batch in likeliest.chunks(2).chain(others.chunks(256)) {
        if users.is_empty() {
            break;
        }
        let may_have = |file: &&&File| {
            users
                .keys()
                .flat_map(|it| hints(*it))
                .any(|hint| memchr::memmem::find(&file.contents, hint.as_bytes()).is_some())
        };
        let examined: Vec<_> =
            batch.par_iter().filter(may_have).filter_map(|file| examine(file, &[], case.scripts).ok()?).collect();
        users.retain(|capability, _| examined.iter().all(|it| !it.behaviour.capabilities.contains_key(capability)));
    }
    let finding = |(capability, files): (Capability, Vec<&Code>)| {
        let evidence = &files[0].new.behaviour.capabilities[&capability];
        let what = match capability {
            Capability::Processes => "starts processes",
            Capability::Network => "uses the network",
            Capability::Eval => "evaluates strings as code",
            Capability::Environment => "reads the whole environment",
        };
        let others: Vec<_> = files[1..].iter().map(|it| it.change.path()).collect();
        let also = if others.is_empty() { String::new() } else { format!("; also in {}", others.join(", ")) };
        files[0].finding(
            Rule::NewCapability,
            format!("the package now {what} (`{}`), and did not before{also}", evidence.text),
            evidence.offset,
        )
    };
    users.into_iter().map(finding).collect()
}

/// An old file is parsed only if it holds one of these. Missing a disguised use there only raises the finding again.
fn hints(capability: Capability) -> &'static [&'static str] {
    match capability {
        Capability::Processes => {
            &["child_process", "cluster", "subprocess", "system", "popen", "exec", "spawn", "pty", "Deno", "Bun"]
        }
        Capability::Network => {
            &["http", "net", "tls", "dgram", "dns", "fetch", "XMLHttp", "ocket", "EventSource", "Beacon", "lib"]
        }
        Capability::Eval => &["eval", "Function(", "vm", "exec"],
        Capability::Environment => &["env"],
    }
}
