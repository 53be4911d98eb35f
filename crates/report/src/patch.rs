//! A patch on a terminal, where its bytes cannot be passed through as they are.

use std::io::{self, Write};

use shipdiff_archive::escape_invalid;

use crate::style::{Colour, Style};

/// Escapes and colours the patch that is written to it.
pub struct OnTerminal<'a> {
    out: &'a mut dyn Write,
    style: Style,
    line: Vec<u8>,
    in_hunk: bool,
}

impl<'a> OnTerminal<'a> {
    pub fn new(out: &'a mut dyn Write, style: Style) -> Self {
        Self { out, style, line: Vec::new(), in_hunk: false }
    }
}

impl Write for OnTerminal<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(piece);
            let Some(line) = self.line.strip_suffix(b"\n") else { continue };
            self.in_hunk = line.starts_with(b"@@ ") || (self.in_hunk && !line.starts_with(b"diff "));
            let colour = match line.first() {
                _ if !self.in_hunk => Colour::Bold,
                Some(b'@') => Colour::Cyan,
                Some(b'-') => Colour::Red,
                Some(b'+') => Colour::Green,
                _ => Colour::None,
            };
            writeln!(self.out, "{}", self.style.paint(colour, &escape_invalid(line)))?;
            self.line.clear();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
