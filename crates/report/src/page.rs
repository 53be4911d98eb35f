//! Text that is written line by line.

use std::fmt::Write as _;

use shipdiff_diff::{Line, Op};

use crate::{
    elision::{Piece, Shortening, pieces},
    style::{Colour, Style},
};
/// Text that is being put together.
pub struct Page {
    pub text: String,
    style: Style,
}

impl Page {
    pub fn new(style: Style) -> Self {
        Self { text: String::new(), style }
    }

    pub fn line(&mut self, colour: Colour, text: &str) {
        let _ = writeln!(self.text, "{}", self.style.paint(colour, text));
    }

    pub fn heading(&mut self, text: &str) {
        self.line(Colour::None, "");
        self.line(Colour::Bold, text);
    }

    pub fn code(&mut self, line: &Line, shortening: Shortening) {
        let colour = if line.moved { Colour::Dim } else { Colour::of(line.op) };
        let word = if line.op == Op::Add { Colour::GreenWord } else { Colour::RedWord };
        self.text += &self.style.paint(colour, line.op.as_char().encode_utf8(&mut [0; 4]));
        for piece in pieces(line, shortening) {
            self.text += &match &piece {
                Piece::Same(text) => self.style.paint(colour, text),
                Piece::Changed(text) => self.style.paint(word, text),
                Piece::Note(text) => self.style.paint(Colour::Dim, text),
            };
        }
        self.text += if line.no_newline { "\n\\ No newline at end of file\n" } else { "\n" };
    }
}
