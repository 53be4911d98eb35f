//! The standard streams: whether output gets colour, and whether it goes through a pager.

use std::{
    env,
    io::{self, BufWriter, IsTerminal, Write},
    process::{Child, Command, Stdio},
};

use clap::ColorChoice;
use shipdiff_base::error::{Error, Result};
use shipdiff_report::style::{Style, printable};

#[derive(clap::Args)]
pub struct TerminalArgs {
    /// When to use colour. `auto` heeds NO_COLOR
    #[arg(long, env = "SHIPDIFF_COLOR", default_value_t = ColorChoice::Auto, value_name = "WHEN")]
    color: ColorChoice,

    /// The pager on a terminal [default: $PAGER, or less]
    #[arg(long, env = "SHIPDIFF_PAGER", value_name = "COMMAND")]
    pager: Option<String>,

    /// Use no pager
    #[arg(long, env = "SHIPDIFF_NO_PAGER", value_parser = clap::builder::BoolishValueParser::new())]
    no_pager: bool,
}

pub struct Terminal {
    pub is_interactive: bool,
    pub style: Style,
    pager: Option<String>,
}

impl Terminal {
    pub fn new(args: &TerminalArgs) -> Self {
        let is_interactive = io::stdout().is_terminal();
        let is_capable = is_interactive && env::var_os("TERM").is_none_or(|it| it != "dumb");
        let is_coloured = match args.color {
            ColorChoice::Auto => is_capable && env::var_os("NO_COLOR").is_none_or(|it| it.is_empty()),
            choice => choice == ColorChoice::Always,
        };
        let pager = args.pager.clone().or_else(|| env::var("PAGER").ok()).unwrap_or_else(|| "less".into());
        let pager = (is_capable && !args.no_pager).then_some(pager);
        Self { is_interactive, style: if is_coloured { Style::Coloured } else { Style::Plain }, pager }
    }

    pub fn show(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut pager = self.pager.as_deref().and_then(start_pager);
        let sink: Box<dyn Write> = match pager.as_mut().and_then(|it| it.stdin.take()) {
            Some(input) => Box::new(input),
            None => Box::new(io::stdout().lock()),
        };
        let mut out = BufWriter::with_capacity(64 << 10, sink);
        let written = write(&mut out).and_then(|()| out.flush());
        drop(out);
        match pager.map(|mut it| it.wait()).transpose().and(written) {
            // The reader has seen enough, as with `| head`.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::internal("the output cannot be written", error))
            }
            _ => Ok(()),
        }
    }
}

/// Writes to standard output without colour or a pager.
pub fn plain(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    Terminal { is_interactive: false, style: Style::Plain, pager: None }.show(write)
}

/// Writes one line to standard output. Unlike `println!`, it does not panic if that fails.
pub fn print_line(line: &str) -> Result<()> {
    plain(|out| writeln!(out, "{line}"))
}

/// Writes one line to standard error. If that is closed, there is nobody to tell, and the exit status must stand.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// `None` if the pager is not installed, or the setting is empty.
fn start_pager(pager: &str) -> Option<Child> {
    let needs_shell = pager.contains(|c: char| "|&;<>()$`\\\"'*?=".contains(c));
    let words: Vec<_> = if needs_shell { vec!["sh", "-c", pager] } else { pager.split_whitespace().collect() };
    let (program, arguments) = words.split_first()?;
    // As git does: quit if it fits on one screen, pass colours through, and leave the text on screen.
    let less = env::var_os("LESS").unwrap_or_else(|| "FRX".into());
    Command::new(program).args(arguments).env("LESS", less).stdin(Stdio::piped()).spawn().ok()
}

pub fn warn(message: &str) {
    note(&format!("warning: {}", printable(message)));
}
