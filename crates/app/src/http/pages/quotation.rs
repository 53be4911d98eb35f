//! Finds quoted code again in another layout of its file.
//!
//! A finding names a line of the file itself, which in a minified one may be all of it. A readable view has the same
//! characters in the same order, but for blanks and the kind of quotes:
//!
//! ```text
//! 1  a(b);run('x');run('x')      1  a(b);
//!         ^^^^^^^^               2  run("x");
//!                                3  run("x")
//! ```

use std::ops::Range;

use memchr::memmem;
use shipdiff_diff::Lines;

use super::target::{Target, starts_of};
use crate::http::query::Query;

/// Where the code starts in the other layout.
pub(super) struct Found {
    /// From one.
    pub line: usize,
    pub column: usize,
    /// As much of the code as is in that line, as it is written there.
    pub text: String,
}

impl Found {
    /// `side` goes before the line's number.
    pub fn put_into(self, query: Query, side: &str) -> Query {
        query.with("line", format!("{side}{}", self.line)).with("at", self.column).with("text", self.text)
    }
}

/// `target` is a place in `raw`.
pub(super) fn find_again(raw: &[u8], target: Target, laid_out: &[u8]) -> Option<Found> {
    let lines = Lines::new(raw);
    let line = str::from_utf8((target.line < lines.len()).then(|| lines.get(target.line))?).ok()?;
    let code = target.find_in(line)?;
    let place = squeezed(&raw[..lines.slice(0..target.line).len() + code.start]).len();
    let (bare_raw, bare_laid_out) = (squeezed(raw), squeezed(laid_out));
    starts_of(&line[code]).find_map(|start| {
        let wanted = Some(squeezed(start.as_bytes())).filter(|wanted| !wanted.is_empty())?;
        let places = |text: &[u8]| memmem::find_iter(text, &wanted).collect::<Vec<_>>();
        let (before, after) = (places(&bare_raw), places(&bare_laid_out));
        let nth = before.binary_search(&place).ok()?;
        // If a mask hides one of them, the count no longer tells which is meant.
        (before.len() == after.len()).then(|| locate(laid_out, after[nth]..after[nth] + wanted.len()))
    })
}

fn squeezed(code: &[u8]) -> Vec<u8> {
    let visible = code.iter().filter(|byte| !byte.is_ascii_whitespace());
    visible.map(|byte| if matches!(byte, b'\'' | b'`') { b'"' } else { *byte }).collect()
}

/// `bare` counts only the bytes that are no blanks.
fn locate(text: &[u8], bare: Range<usize>) -> Found {
    let mut offsets =
        (0..text.len()).filter(|offset| !text[*offset].is_ascii_whitespace()).skip(bare.start).take(bare.len());
    let start = offsets.next().unwrap_or(0);
    let code = &text[start..=offsets.last().unwrap_or(start)];
    Found {
        line: 1 + memchr::memchr_iter(b'\n', &text[..start]).count(),
        column: start - memchr::memrchr(b'\n', &text[..start]).map_or(0, |end| end + 1),
        text: String::from_utf8_lossy(code).lines().next().unwrap_or_default().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::{Target, find_again};

    #[test]
    fn the_very_copy_that_is_named_is_found() {
        let raw = "run('x',1);a()\n/* run('x',1) */b();run('x',1)";
        let laid_out = "run(\"x\", 1);\na()\n/* run('x',1) */\nb(); run(\"x\",\n  1)";
        let find = |line, column, code| {
            let target = Target { section: 0, is_new: true, line, column, text: Some(code) };
            find_again(raw.as_bytes(), target, laid_out.as_bytes()).map(|it| (it.line, it.column, it.text))
        };
        assert_eq!(find(0, None, "run('x',1)"), Some((1, 0, "run(\"x\", 1)".into())));
        assert_eq!(find(1, Some(20), "run('x',1)"), Some((4, 5, "run(\"x\",".into())));
        assert_eq!([find(1, None, "a()"), find(2, None, "b()"), find(1, Some(999), "b()")], [None, None, None]);
    }
}
