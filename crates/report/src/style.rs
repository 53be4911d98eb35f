use std::borrow::Cow;

use shipdiff_diff::Op;
use shipdiff_syntax::invisible::is_invisible;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Coloured,
}

#[derive(Clone, Copy)]
pub enum Colour {
    None,
    Bold,
    Dim,
    Red,
    Green,
    Yellow,
    Cyan,
    RedWord,
    GreenWord,
}

impl Colour {
    pub fn of(op: Op) -> Self {
        match op {
            Op::Keep => Self::None,
            Op::Remove => Self::Red,
            Op::Add => Self::Green,
        }
    }
}

impl Style {
    /// `text`, made printable and then coloured.
    pub fn paint(self, colour: Colour, text: &str) -> Cow<'_, str> {
        let code = match colour {
            _ if self == Self::Plain || text.is_empty() => return printable(text),
            Colour::None => return printable(text),
            Colour::Bold => "1",
            Colour::Dim => "2",
            Colour::Red => "31",
            Colour::Green => "32",
            Colour::Yellow => "33",
            Colour::Cyan => "36",
            Colour::RedWord => "7;31",
            Colour::GreenWord => "7;32",
        };
        format!("\x1b[{code}m{}\x1b[0m", printable(text)).into()
    }
}

/// One line of text, with control and invisible characters written as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c == '\n' || is_invisible(c);
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        match c {
            _ if !is_unsafe(c) => escaped.push(c),
            '\0'..='\x7f' => escaped.extend((c as u8).escape_ascii().map(char::from)),
            _ => escaped.extend(c.escape_unicode()),
        }
    }
    escaped.into()
}
