//! `payload-run`: code that is decoded, decrypted or downloaded before it runs is in no diff.
//!
//! For example, `eval(atob("…"))`, or a download that is written to a file, made executable and started.

use std::hash::Hash;

use shipdiff_analysis::{
    kinds::{EffectKind, When},
    native,
    sites::SiteRole,
    values::{Hole, Marks},
};
use shipdiff_syntax::patterns::WordList;

use crate::{
    effects::listing::NewSite,
    findings::{
        context::Context,
        evidence::Evidence,
        finding::{Rule, Severity},
        place::Place,
    },
};

/// How many of each kind of site are put together. The riskiest come first.
const MAX_COMBINED: usize = 500;
/// A file that is named after one of these is run by it.
static STARTERS: WordList = WordList::new(
    "sh bash zsh dash node nodejs bun deno python perl ruby cmd cmd.exe powershell pwsh start \
    open wscript cscript osascript rundll32 rundll32.exe regsvr32 regsvr32.exe nohup chmod sudo exec && ; ||",
);

pub(super) struct PayloadRun<'a> {
    /// The site that evaluates or starts it.
    run: &'a NewSite<'a>,
    how: How<'a>,
    is_first_release: bool,
}

enum How<'a> {
    Directly,
    Written(&'a NewSite<'a>),
    /// It is made executable, in a file that also gains a request.
    MadeExecutable(&'a NewSite<'a>),
    FirstBinary(&'a str),
}

impl PayloadRun<'_> {
    fn is_a_guess(&self) -> bool {
        self.is_first_release && matches!(self.how, How::Directly) && self.run.is_callers_own()
    }
}

impl Evidence for PayloadRun<'_> {
    const RULE: Rule = Rule::PayloadRun;

    fn identity(&self) -> impl Eq + Hash {
        (self.run.path, self.run.site.span.start)
    }

    fn severity(&self) -> Severity {
        // Node refuses to import a URL. A package that has always had a build for browsers is no news.
        let is_for_browsers = self.is_first_release && self.run.site.api == "import" && !self.run.is_reached_by_name();
        if is_for_browsers || self.is_a_guess() { Severity::Medium } else { Severity::High }
    }

    fn place(&self, _: &Context) -> Place {
        Place::of_site(self.run)
    }

    fn message(&self) -> String {
        let origin = |new: &NewSite| {
            if new.site.marks.contains(Marks::DOWNLOADED) { "downloaded" } else { "decoded or decrypted" }
        };
        let file = |new: &NewSite| new.site.detail.first().map_or("a file".to_owned(), |path| format!("`{path}`"));
        let api = &self.run.site.api;
        match self.how {
            How::Directly => {
                let code = self.run.site.detail.first().map(|code| format!(": {code}")).unwrap_or_default();
                let is = if self.is_a_guess() { "may be" } else { "is" };
                format!("something {} {is} run by `{api}`{code}", origin(self.run))
            }
            How::Written(write) => {
                format!("something {} is written to {}, and started by `{api}`", origin(write), file(write))
            }
            How::MadeExecutable(chmod) => {
                format!("{} is made executable and started by `{api}`, beside a new request", file(chmod))
            }
            How::FirstBinary(path) => format!("the first binary {path} is started by `{api}` on {}", self.run.when),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<PayloadRun<'a>> {
    let (sites, is_first_release) = (&context.effects.sites, context.is_first_release());
    let is_payload = |new: &NewSite| new.site.marks.intersects(Marks::PAYLOAD);
    let runs =
        sites.iter().filter(|new| matches!(new.site.kind, EffectKind::Eval | EffectKind::Process) && is_payload(new));
    let mut found: Vec<_> = runs.map(|run| PayloadRun { run, how: How::Directly, is_first_release }).collect();

    let is_near = |a: &NewSite, b: &NewSite| (a.when == When::Test) == (b.when == When::Test);
    let files = sites.iter().filter(|new| {
        matches!(new.site.role, SiteRole::MakesExecutable(_))
            || (new.site.kind == EffectKind::FileWrite && is_payload(new))
    });
    let files: Vec<_> = files.take(MAX_COMBINED).collect();
    let binaries = first_binaries(context);
    let requests = sites.iter().filter(|new| new.site.kind == EffectKind::Network);
    let requesters: foldhash::HashSet<_> = requests.map(|new| new.path).collect();
    for run in sites.iter().filter(|new| matches!(new.site.role, SiteRole::Starts(_))).take(MAX_COMBINED) {
        let SiteRole::Starts(command) = &run.site.role else { continue };
        let prepared = files.iter().filter(|file| is_near(file, run)).find_map(|&file| match &file.site.role {
            SiteRole::Writes(path) if starts(command, path) => Some(How::Written(file)),
            SiteRole::MakesExecutable(path)
                if requesters.contains(run.path)
                    && is_elsewhere(path)
                    && run.when != When::Test
                    && starts(command, path)
                    && binaries.iter().all(|own| !starts(command, own)) =>
            {
                Some(How::MadeExecutable(file))
            }
            _ => None,
        });
        let is_early = run.when <= When::Import && run.site.kind == EffectKind::Process;
        let binary =
            || binaries.iter().find(|path| is_early && starts(command, path)).map(|path| How::FirstBinary(path));
        found.extend(prepared.or_else(binary).map(|how| PayloadRun { run, how, is_first_release }));
    }
    found
}

/// A path from the current folder is one of the user's own project.
fn is_elsewhere(path: &str) -> bool {
    !path.starts_with("./")
}

fn first_binaries<'a>(context: &'a Context) -> Vec<&'a str> {
    let is_first = |change: &&shipdiff_diff::Change| {
        let (old, new) = change.contents();
        native::format_of(new).is_some() && native::format_of(old).is_none()
    };
    context.changes.iter().filter(is_first).map(|change| change.path()).take(MAX_COMBINED).collect()
}

/// Whether the command runs the file, as its program or through an interpreter. Its folder may be spelled otherwise.
fn starts(command: &str, path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let is_edge = |character: Option<char>| character.is_none_or(|c| " /\\\"',;&".contains(c) || Hole::is(c));
    !name.is_empty()
        && command.match_indices(name).take(8).any(|(at, _)| {
            let (before, after) = (&command[..at], &command[at + name.len()..]);
            let earlier = before.rsplit_once(' ').map(|(earlier, _)| earlier);
            let is_starter = |word: &str| {
                let word = word.trim_matches(['"', '\'']);
                let program = word.rsplit('/').next().unwrap_or(word);
                let program = if program.starts_with("python") { "python" } else { program };
                // An interpreter is often named by a variable, such as `process.execPath`.
                STARTERS.has(program) || word.chars().all(Hole::is)
            };
            let is_run = |earlier: &str| {
                earlier
                    .rsplit(' ')
                    .find(|word| !word.starts_with(['-', '+']) && word.len() != 2 || *word == "sh" || *word == "&&")
                    .is_some_and(is_starter)
            };
            is_edge(before.chars().next_back()) && is_edge(after.chars().next()) && earlier.is_none_or(is_run)
        })
}
