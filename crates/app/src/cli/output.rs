//! How `diff` and `source` read, show and gate a comparison.

use std::process::ExitCode;

use clap::ValueEnum;
use shipdiff_archive::Ecosystem;
use shipdiff_assess::findings::{Finding, Outcome};
use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::{
    depth::Depth,
    filter::PathFilter,
    pair::{PackedPair, Pair},
    side::Side,
};
use shipdiff_diff::{Options, Whitespace, patch};
use shipdiff_domain::policy::{Policy, Subject};
use shipdiff_report::{
    excerpt::{Cursor, Excerpt, Frame, Part, Window},
    findings, json,
    layout::Layout,
    markdown,
    patch::OnTerminal,
    review, review_part, stat,
    style::{Style, printable},
};
use shipdiff_service::settings::Settings;
use shipdiff_worker::job::{Printed, Reviewed, Task};

use super::{
    analyser::{Analyser, FINDINGS, Question},
    gate::{self, GateArgs},
    local::Reading,
    release_files::{Examined, Gate},
    sides::Published,
    terminal::{Terminal, TerminalArgs, note, warn},
};

#[derive(clap::Args)]
pub struct OutputArgs {
    /// Only these files, folders or patterns
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,

    /// [default: review on a terminal or with --depth, patch in a pipe]
    #[arg(long, env = "SHIPDIFF_FORMAT")]
    format: Option<Format>,

    /// How much to show: brief has the findings and any change of a few lines, code adds all changed code, full adds comments and documents [default: full]
    #[arg(long, env = "SHIPDIFF_DEPTH")]
    depth: Option<Depth>,

    /// Print at most this much of the review. Its last line says how to go on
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

    /// The registry of a name without a prefix, or the kind of a local archive: npm or pypi [default: guessed]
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
    analyser: Option<Analyser>,
}

impl OutputArgs {
    /// Also starts the worker, unless nothing will be parsed, as for a patch or a stat without a gate.
    pub fn prepare(&self, settings: &Settings) -> Result<Output<'_>> {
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
        let parses = self.gate.is_set() || !matches!(format, Format::Patch | Format::Stat);
        let analyser = parses.then(|| Analyser::start(settings));
        Ok(Output { args: self, filter, policy, terminal, format, analyser })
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

    pub fn show(mut self, pair: PackedPair, published: Option<Published>, settings: &Settings) -> Result<ExitCode> {
        let findings = match (self.format, self.analyser.take()) {
            (Format::Review | Format::Json | Format::Markdown, Some(analyser)) => {
                self.show_review(&pair, published, analyser, settings)?
            }
            (_, analyser) => self.show_lines(&pair, published, analyser, settings)?,
        };
        Ok(ExitCode::from(u8::from(self.args.gate.is_met(Outcome::of(&findings), &findings))))
    }

    /// `analyser` is for the gate, if there is one.
    fn show_lines(
        &self,
        packed: &PackedPair,
        published: Option<Published>,
        analyser: Option<Analyser>,
        settings: &Settings,
    ) -> Result<Vec<Finding>> {
        let Self { args, filter, terminal, .. } = self;
        // The process is about to end, and freeing two packages file by file would only delay that.
        let pair = Box::leak(Box::new(packed.clone().unpack(settings.limits())?));
        filter.check(&pair.paths())?;
        let mut gate = None;
        if let Some(mut analyser) = analyser {
            let findings = analyser.answer(FINDINGS, packed, published.as_ref())?.findings;
            let examined = Examined::new(published, Some(Gate { shown: packed, analyser: &mut analyser }))?;
            examined.note_on(&mut pair.from.side, &mut pair.to.side);
            gate = Some((examined.merged_with(findings), examined));
        }
        describe(pair);
        let options = self.options();
        if self.format == Format::Patch {
            write_patch(pair, filter, options, args.binary, terminal)?;
        } else {
            terminal.show(|out| stat::write(&pair.changes(filter), options.whitespace, terminal.style, out))?;
        }
        let Some((mut findings, examined)) = gate else { return Ok(Vec::new()) };
        self.accept(&mut findings, &pair.to.side, &examined);
        if args.gate.is_met(Outcome::of(&findings), &findings) {
            note(findings::text(Outcome::of(&findings), &findings, Style::Plain).trim_end());
        }
        Ok(findings)
    }

    fn show_review(
        &self,
        pair: &PackedPair,
        published: Option<Published>,
        mut analyser: Analyser,
        settings: &Settings,
    ) -> Result<Vec<Finding>> {
        let Self { args, terminal, format, .. } = self;
        let printed = match (format, args.depth) {
            (Format::Json, _) => Printed::Summary,
            (_, Some(Depth::Brief)) => Printed::Brief,
            _ => Printed::BestViews,
        };
        let task = Task::Review { paths: args.paths.clone(), ignores_blanks: args.ignore_all_space, printed };
        let mut reviewed = analyser.answer(Question { task, decode: Reviewed::decode }, pair, published.as_ref())?;
        let gate = args.gate.is_set().then_some(Gate { shown: pair, analyser: &mut analyser });
        let examined = Examined::new(published, gate)?;
        // A reader may sit in the pager for long, and the worker still holds its memory.
        let ending = std::thread::spawn(|| drop(analyser));

        let summary = &mut reviewed.summary;
        examined.add_to(summary);
        self.accept(&mut summary.findings, &summary.to, &examined);
        summary.outcome = Outcome::of(&summary.findings);
        let layout = Layout { depth: args.depth.unwrap_or_default(), options: self.options(), style: terminal.style };
        let window = args.max_bytes.map(|max_bytes| Window { max_bytes, cursor: args.cursor });
        let part = window.map(|window| part(&reviewed, layout, *format, window, settings)).transpose()?;
        let Reviewed { summary, views } = reviewed;
        terminal.show(|out| match format {
            _ if let Some(part) = &part => out.write_all(part.text.as_bytes()),
            Format::Json => json::write(&summary, out),
            Format::Markdown => {
                let markdown = markdown::comparison(&summary, &views, layout, settings.public_url.as_ref())?;
                out.write_all(markdown.as_bytes())
            }
            _ => review::write(&summary, &views, layout, out),
        })?;
        let _ = ending.join();
        Ok(summary.findings)
    }

    fn options(&self) -> Options {
        let OutputArgs { unified, depth, ignore_all_space, .. } = self.args;
        let whitespace = if *ignore_all_space { Whitespace::Ignore } else { Whitespace::Compare };
        Options { context: unified.unwrap_or(depth.unwrap_or_default().usual_context()), whitespace }
    }

    /// Marks the findings that the policy accepts.
    fn accept(&self, findings: &mut [Finding], to: &Side, examined: &Examined) {
        let digests = examined.digests(to, findings);
        let subject = Subject { ecosystem: to.ecosystem, name: &to.name, version: &to.version, digests: &digests };
        self.policy.apply(&subject, findings);
        gate::warn_of_unused(&self.policy);
    }
}

/// Never coloured, so that a cursor means the same on a terminal and in a pipe.
fn part(reviewed: &Reviewed, layout: Layout, format: Format, window: Window, settings: &Settings) -> Result<Part> {
    let (Reviewed { summary, views }, layout) = (reviewed, Layout { style: Style::Plain, ..layout });
    let text = window.collect(|out| review::write(summary, views, layout, out))?;
    match format {
        Format::Markdown => review_part::markdown(summary, &text, settings.public_url.as_ref(), window, &how_to_go_on),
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
        true => patch::write(&changes, options, &mut OnTerminal::new(out, terminal.style)),
        false => patch::write(&changes, options, out),
    })
}

/// Says on standard error what a patch or a table has no place for.
fn describe(pair: &Pair) {
    let Pair { from, to, .. } = pair;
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
