//! How `diff` and `source` read, show and gate a comparison.

use std::process::ExitCode;

use clap::ValueEnum;
use shipdiff_archive::Ecosystem;
use shipdiff_diff::{Options, Whitespace, patch};
use shipdiff_review::findings::{Finding, Outcome};

use super::{
    gate::{self, GateArgs},
    local::Reading,
    release_files::{Examined, Published},
    terminal::{Terminal, TerminalArgs, note},
    warn,
};
use crate::{
    comparison::{Comparison, Depth, Pair, PathFilter, Side},
    error::{Error, Result},
    isolation::Workers,
    policy::{Policy, Subject},
    report::{
        self, Layout, Style,
        excerpt::{Cursor, Excerpt, Frame, Part, Window},
        printable,
    },
    settings::Settings,
};

#[derive(clap::Args)]
pub struct OutputArgs {
    /// Only these files, folders or patterns
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,

    /// [default: review on a terminal or with --depth, patch in a pipe]
    #[arg(long, env = "SHIPDIFF_FORMAT")]
    format: Option<Format>,

    /// How far the review reads [default: full]
    #[arg(long, env = "SHIPDIFF_DEPTH")]
    depth: Option<Depth>,

    /// Print at most this much of the review, cut at a whole hunk. Its last line says how to go on
    #[arg(long, env = "SHIPDIFF_DIFF_MAX_BYTES", value_name = "N")]
    max_bytes: Option<usize>,

    /// Go on where --max-bytes stopped
    #[arg(long, requires = "max_bytes", overrides_with = "cursor")]
    cursor: Option<Cursor>,

    /// Put the contents of binary files in the patch
    #[arg(long, env = "SHIPDIFF_BINARY", value_parser = clap::builder::BoolishValueParser::new())]
    binary: bool,

    /// Lines of context around each change [default: 3, or 1 at code depth]
    #[arg(short = 'U', long, env = "SHIPDIFF_UNIFIED", value_name = "N")]
    unified: Option<usize>,

    /// Ignore blanks when comparing lines
    #[arg(short = 'w', long, env = "SHIPDIFF_IGNORE_ALL_SPACE", value_parser = clap::builder::BoolishValueParser::new())]
    ignore_all_space: bool,

    /// Whose rules read a local archive, and whose registry has a bare name: npm or pypi [default: guessed]
    #[arg(long, env = "SHIPDIFF_ECOSYSTEM")]
    ecosystem: Option<Ecosystem>,

    /// Read a local folder as `npm pack` would, without running its scripts
    #[arg(long, env = "SHIPDIFF_PACKED", value_parser = clap::builder::BoolishValueParser::new())]
    packed: bool,

    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    terminal: TerminalArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// What is worth reading, in its most readable form
    Review,
    /// A patch for `git apply`
    Patch,
    /// Changed lines by file
    Stat,
    /// The same as the API gives
    Json,
    /// For a comment on a pull request
    Markdown,
}

/// The options, checked before anything is downloaded.
pub struct Output<'a> {
    args: &'a OutputArgs,
    filter: PathFilter,
    policy: Policy,
    terminal: Terminal,
    format: Format,
}

impl OutputArgs {
    pub fn prepare(&self) -> Result<Output<'_>> {
        let filter = PathFilter::new(&self.paths)?;
        let policy = self.gate.policy()?;

        let terminal = Terminal::new(&self.terminal);
        let wants_review = terminal.is_interactive || self.depth.is_some() || self.max_bytes.is_some();
        let format = self.format.unwrap_or(if wants_review { Format::Review } else { Format::Patch });
        if self.depth.is_some() && matches!(format, Format::Patch | Format::Stat) {
            return Err(Error::bad_request(
                "--depth does not go with a patch or a stat, which always hold every change",
            )
            .with_hint("use --format review or markdown, or leave out --depth"));
        }
        if self.max_bytes.is_some() && !matches!(format, Format::Review | Format::Markdown) {
            return Err(Error::bad_request(
                "--max-bytes does not go with a patch, a stat or JSON, which are never cut",
            )
            .with_hint("use --format review or markdown, or leave out --max-bytes"));
        }
        Ok(Output { args: self, filter, policy, terminal, format })
    }
}

impl Output<'_> {
    pub fn reading(&self, settings: &Settings) -> Reading {
        Reading {
            ecosystem: self.args.ecosystem,
            limits: settings.limits(),
            with_digest: matches!(self.format, Format::Json | Format::Markdown) || self.args.gate.has_policy(),
            is_packed: self.args.packed,
        }
    }

    pub fn show(self, mut pair: Pair, published: Option<Published>, settings: &Settings) -> Result<ExitCode> {
        let Self { args, filter, policy, terminal, format } = self;
        filter.check(&pair.paths())?;
        let examined = Examined::new(&mut pair, published, args.gate.is_set(), settings)?;
        let whitespace = if args.ignore_all_space { Whitespace::Ignore } else { Whitespace::Compare };
        let options =
            Options { context: args.unified.unwrap_or(args.depth.unwrap_or_default().usual_context()), whitespace };
        let to = &pair.to.side;
        let accept = |findings: &mut [Finding]| {
            let digests = examined.digests(to, findings);
            let subject = Subject { ecosystem: to.ecosystem, name: &to.name, version: &to.version, digests: &digests };
            policy.apply(&subject, findings);
            gate::warn_of_unused(&policy);
        };
        let findings = if matches!(format, Format::Patch | Format::Stat) {
            describe(&pair);
            match format {
                Format::Patch => write_patch(&pair, &filter, options, args.binary, &terminal)?,
                _ => {
                    terminal.show(|out| report::stat::write(&pair.changes(&filter), whitespace, terminal.style, out))?
                }
            }
            let mut findings = Vec::new();
            if args.gate.is_set() {
                findings = examined.merged_with(Workers::scope(|workers| pair.assess(workers))?.findings);
                accept(&mut findings);
            }
            if args.gate.is_met(Outcome::of(&findings), &findings) {
                note(report::findings::text(Outcome::of(&findings), &findings, Style::Plain).trim_end());
            }
            findings
        } else {
            let mut comparison = Workers::scope(|workers| pair.review(&filter, whitespace, workers))?;
            comparison.summary.findings = examined.merged_with(comparison.summary.findings);
            comparison.summary.effect_limits.extend_from_slice(&examined.effect_limits);
            accept(&mut comparison.summary.findings);
            comparison.summary.outcome = Outcome::of(&comparison.summary.findings);
            let Comparison { summary, files } = &comparison;
            let layout = Layout { depth: args.depth.unwrap_or_default(), options, style: terminal.style };
            let window = args.max_bytes.map(|max_bytes| Window { max_bytes, cursor: args.cursor });
            let part = window.map(|window| part(&comparison, layout, format, window, settings)).transpose()?;
            terminal.show(|out| match format {
                _ if let Some(part) = &part => out.write_all(part.text.as_bytes()),
                Format::Json => report::json::write(summary, out),
                Format::Markdown => {
                    let markdown = report::markdown::comparison(summary, files, layout, settings.public_url.as_ref())?;
                    out.write_all(markdown.as_bytes())
                }
                _ => report::review::write(summary, files, layout, out),
            })?;
            std::mem::forget(comparison.files);
            comparison.summary.findings
        };
        // The process is about to end, and freeing two packages file by file would only delay that.
        std::mem::forget(pair);
        Ok(ExitCode::from(u8::from(args.gate.is_met(Outcome::of(&findings), &findings))))
    }
}

/// Never coloured, so that a cursor means the same on a terminal and in a pipe.
fn part(comparison: &Comparison, layout: Layout, format: Format, window: Window, settings: &Settings) -> Result<Part> {
    let (Comparison { summary, files }, layout) = (comparison, Layout { style: Style::Plain, ..layout });
    let text = window.collect(|out| report::review::write(summary, files, layout, out))?;
    match format {
        Format::Markdown => {
            report::review_part::markdown(summary, &text, settings.public_url.as_ref(), window, &how_to_go_on)
        }
        _ => Excerpt::new(&text, Frame::None, &how_to_go_on).part(window),
    }
}

pub(super) fn how_to_go_on(cursor: Cursor) -> String {
    format!("repeat the command with --cursor {cursor}")
}

fn write_patch(
    pair: &Pair,
    filter: &PathFilter,
    hunks: Options,
    with_binaries: bool,
    terminal: &Terminal,
) -> Result<()> {
    let changes = pair.changes(filter);
    if let Some(path) =
        changes.iter().flat_map(|it| [Some(it.path()), it.old_path()]).flatten().find(|it| patch::git_refuses(it))
    {
        warn(&format!("git will refuse this patch, because it touches {path}"));
    }
    let options = patch::Options {
        hunks,
        binaries: if with_binaries { patch::Binaries::Include } else { patch::Binaries::Mention },
    };
    terminal.show(|out| match terminal.is_interactive || terminal.style == Style::Coloured {
        true => patch::write(&changes, options, &mut report::patch::OnTerminal::new(out, terminal.style)),
        false => patch::write(&changes, options, out),
    })
}

/// Says on standard error what a patch or a table has no place for.
fn describe(pair: &Pair) {
    let Pair { from, to } = pair;
    if let Some(source) = pair.source_report() {
        for line in [source.headline()].iter().chain(&source.not_shown) {
            note(&format!("note: {}", printable(line)));
        }
    }
    if to.side.pick.is_some() {
        note(&printable(&Side::title(&from.side, &to.side)));
    }
    for side in [&from.side, &to.side] {
        side.remarks().iter().for_each(|remark| note(&format!("note: {}", printable(remark))));
        for oddity in side.oddities.iter().filter(|it| it.ambiguous) {
            let place = side.artifact.iter().chain(&oddity.path).map(|it| format!("{it}: ")).collect::<String>();
            warn(&format!("{place}{}", oddity.message));
        }
    }
}
