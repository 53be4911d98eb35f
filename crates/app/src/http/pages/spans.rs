//! Which backticks of a finding's message are the rule's own.
//!
//! A message mixes a rule's words with package text, in which a backtick may be a shell's command substitution. So a
//! span counts as code only where the rule's wording has one. Whatever is not recognised is shown as it is.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use regex::Regex;
use shipdiff_assess::findings::Rule;
use shipdiff_domain::inbox::STILL_THERE;

/// Each group is a span, and has a backtick on either side.
const WORDINGS: [(Rule, &str); 16] = [
    (Rule::BuildScript, r"^this build script \w+ `(.*)` \(\+|^`([^`]*)` changes \("),
    (Rule::EntryPoint, r"^`(.*?)` names "),
    (Rule::HiddenTarget, r"^(?:`(.*)` is stored encoded, and|something [a-z ,]+) reaches `([^`]*)` \("),
    (Rule::ManifestMismatch, r", the registry has (?:`(.*?)`|nothing) and the archive (?:`(.*)`|nothing)$"),
    (Rule::NewBinary, r"(?:gained |\(|, )`([^`]*)`"),
    (Rule::NewCapability, r"^the package can now [a-z ]+ \(`([^`]*)`\)"),
    (Rule::NewEffect, r"^(?:on|as a command,) [^`]* \(`([^`]*)`"),
    (Rule::NewHost, r"^`(.*?)` contacts "),
    (Rule::NotAnalysed, r"`(.*)` is not a requirement|(?:Expected|found|encoding| or) `([^`]+|`)`"),
    (Rule::NotInSource, r"an effect that the repository lacks: [a-z-]+, `([^`]*)`"),
    (Rule::ObfuscatedCode, r"^(?:it has \d+ names of the form|the name) `([^`]*)`"),
    (
        Rule::PayloadRun,
        concat!(
            r"^something [a-z ]+ (?:is|may be) run by `([^`]*)`",
            r"|^something [a-z ]+ is written to (?:`(.*)`|a file), and started by `([^`]*)`$",
            r"|^(?:`(.*)`|a file) is made executable and started by `([^`]*)`, beside",
            r"|^the first binary .* is started by `([^`]*)` on ",
        ),
    ),
    (Rule::SecretSent, r"^(?:[a-z ,]*the file `(.*)`,?|[a-z ,]*) (?:reaches|may reach) [a-z ]+ through `([^`]*)`$"),
    (Rule::SecretShipped, r"^it newly ships a value for `(.*)`, which"),
    (Rule::SourceMismatch, r", and the difference [a-z ]+ \(`([^`]*)`\)$"),
    (Rule::UnmappedCode, r"(?:gains |, |\()`([^`]*)`"),
];

/// In order, and without their backticks.
pub(super) fn code_spans(rule: Rule, message: &str) -> Vec<Range<usize>> {
    static PATTERNS: LazyLock<HashMap<Rule, Regex>> = LazyLock::new(|| {
        let compile = |wording| Regex::new(&format!("(?s){wording}")).expect("the patterns are constants");
        WORDINGS.into_iter().map(|(rule, wording)| (rule, compile(wording))).collect()
    });
    // A later release repeats a finding after a few words of its own.
    let own = message.strip_prefix(STILL_THERE).and_then(|rest| rest.split_once(": ")).map_or(message, |(_, own)| own);
    let (message, start, mut spans) = (own, message.len() - own.len(), Vec::new());
    if message.contains('`')
        && let Some(pattern) = PATTERNS.get(&rule)
    {
        for found in pattern.captures_iter(message) {
            spans.extend(found.iter().skip(1).flatten().map(|span| start + span.start()..start + span.end()));
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::{Rule::*, code_spans};

    #[test]
    fn a_package_keeps_its_backticks() {
        for (rule, message, expected) in [
            (InstallScript, "the postinstall hook is added: echo `curl x` done", &[][..]),
            (NewEffect, "on install, new code starts a process (`exec`: echo `id`)", &["exec"]),
            (PayloadRun, "something downloaded is run by `eval`: `id`", &["eval"]),
            (PayloadRun, "something downloaded is written to `a`b`, and started by `exec`", &["a`b", "exec"]),
            (HiddenTarget, "`echo `id`` is stored encoded, and reaches `exec` (process)", &["echo `id`", "exec"]),
            (BuildScript, "this build script gains `x = `id`` (+1 −0 lines), and installing", &["x = `id`"]),
            (ManifestMismatch, "for the install hook, the registry has nothing and the archive `a `b``", &["a `b`"]),
            (SecretSent, "the whole environment, with the file `a`, reaches the network through `b`", &["a", "b"]),
            (NewBinary, "this binary is rebuilt, and gained process (`execve`, `fork`)", &["execve", "fork"]),
        ] {
            let spans: Vec<_> = code_spans(rule, message).into_iter().map(|span| &message[span]).collect();
            assert_eq!(spans, expected, "{message}");
        }
    }
}
