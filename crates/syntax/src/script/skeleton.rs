//! Prints a script one statement a line, with a placeholder for each local name.
//!
//! The source is copied, not regenerated: only blanks, line breaks, omitted semicolons and the long forms of shorthands
//! are added, and wrapped lines are joined. So comments and the spelling of literals survive, where a code generator would drop or change them.

use oxc::{ast::ast::Program, semantic::Scoping};

use super::{
    bindings::{self, Bindings},
    layout::{self, Cue},
    units,
};
use crate::{
    module::{
        dialect::Dialect,
        skeleton::{Layout, PLACEHOLDER, Skeleton},
        tokens::Tokens,
    },
    printer::{Printer, Wraps},
};

pub(super) fn of(
    program: &Program,
    scoping: &Scoping,
    dialect: Dialect,
    tokens: Option<&Tokens>,
    layout: Layout,
) -> Skeleton {
    let Bindings { mut symbols, events, mut cues, is_own_scope } = bindings::collect(program, scoping, dialect);
    if layout == Layout::Reprinted {
        cues.extend(layout::cues(program));
    }
    let mut literals = tokens.map(|tokens| tokens.literals.clone()).unwrap_or_default();
    cues.extend(literals.iter().zip(0..).map(|(token, index)| (token.start, Cue::Token(index))));
    cues.sort_by_key(|(at, cue)| (*at, cue.rank()));

    let wraps = if layout == Layout::Reprinted { Wraps::Join } else { Wraps::Keep };
    let mut printer = Printer::new(program.source_text.as_bytes(), wraps);
    let (mut occurrences, mut keyed, mut quotes) = (Vec::new(), Vec::new(), Vec::new());
    for (at, cue) in cues {
        let at = at as usize;
        match cue {
            Cue::Semicolon => printer.insert(at, b";"),
            Cue::Outdent => printer.outdent(),
            Cue::Indent => printer.indent(),
            Cue::Break => printer.break_line(at),
            Cue::Space => printer.space(at),
            // A literal or a comment is copied as it is, so it keeps its length.
            Cue::Token(index) => {
                let (token, start) = (&mut literals[index as usize], printer.position_of(at) as u32);
                (token.start, token.end) = (start, start + token.end - token.start);
            }
            Cue::Quote => quotes.push(printer.position_of(at) as u32),
            Cue::Verbatim { end } => printer.verbatim(at..end as usize),
            Cue::Name { end, symbol, is_declaration, shorthand, keyed: form } => {
                let found = &mut symbols[symbol as usize];
                if found.is_pinned {
                    continue;
                }
                if is_declaration {
                    found.declaration.get_or_insert(occurrences.len() as u32);
                }
                keyed.extend(shorthand.or(form).map(|form| (occurrences.len() as u32, form)));
                occurrences.push(symbol);
                // A shorthand is also a property's or an export's name, which must stay in sight.
                let (before, after) = shorthand.map_or_else(Default::default, |it| it.long_form(&found.name));
                printer.insert(at, before.as_bytes());
                printer.replace(at..end as usize, &[PLACEHOLDER]);
                printer.insert(end as usize, after.as_bytes());
            }
        }
    }
    let (masked, line_offsets) = printer.finish();
    Skeleton {
        masked: masked.into(),
        occurrences,
        symbols,
        events,
        line_offsets,
        tokens: Tokens { literals, ..Tokens::default() },
        layout,
        keyed,
        quotes,
        units: if layout == Layout::AsWritten { units::of(program, scoping, is_own_scope) } else { Vec::new() },
    }
}
