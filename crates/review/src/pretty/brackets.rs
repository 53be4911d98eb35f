//! Lays out CSS and JSON by their brackets. Nothing is parsed, so nothing can be dropped: not even a repeated key.

use shipdiff_syntax::{
    language::Language,
    printer::{Printer, Wraps},
    scanner::Regions,
};

/// The text, and where in the source each of its lines starts.
pub(super) fn print(source: &[u8], language: Language) -> (Vec<u8>, Vec<u32>) {
    let is_json = language == Language::Json;
    let mut printer = Printer::new(source, Wraps::Keep);
    let mut start = 0;
    let regions = Regions::of(source, language).0.into_iter().map(|(range, _)| range);
    for skipped in regions.chain(std::iter::once(source.len()..source.len())) {
        for at in start..skipped.start {
            match (source[at], is_json) {
                _ if at > 0 && source[at - 1] == b'\\' => {}
                (b'{', _) | (b'[', true) => {
                    printer.indent();
                    printer.break_line(at + 1);
                }
                (b'}', _) | (b']', true) => {
                    printer.outdent();
                    printer.break_line(at);
                    if !is_json {
                        printer.break_line(at + 1);
                    }
                }
                (b';', false) | (b',', true) => printer.break_line(at + 1),
                (b':', true) => printer.space(at + 1),
                _ => {}
            }
        }
        start = skipped.end;
    }
    printer.finish()
}
