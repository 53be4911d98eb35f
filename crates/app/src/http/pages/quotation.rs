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

use super::target::starts_of;

/// Where the code starts in the other layout.
#[derive(Debug, PartialEq)]
pub(super) struct Found {
    /// From one.
    pub line: usize,
    /// As much of the code as is in that line, as it is written there.
    pub text: String,
}

/// `line`, from one, is the line of `raw` in which `quotation` starts.
pub(super) fn find_again(raw: &[u8], line: usize, quotation: &str, laid_out: &[u8]) -> Option<Found> {
    let lines = Lines::new(raw);
    let index = line.checked_sub(1).filter(|index| *index < lines.len())?;
    let line_start = squeezed(lines.slice(0..index)).len();
    let line_end = line_start + squeezed(lines.get(index)).len();
    let (bare_raw, bare_laid_out) = (squeezed(raw), squeezed(laid_out));
    starts_of(quotation).find_map(|start| {
        let wanted = squeezed(start.as_bytes());
        let places = |text: &[u8]| memmem::find_iter(text, &wanted).collect::<Vec<_>>();
        let (before, after) = (places(&bare_raw), places(&bare_laid_out));
        let nth = before.iter().position(|place| (line_start..line_end).contains(place))?;
        // If a mask hides one of them, the count no longer tells which is meant.
        (before.len() == after.len() && !wanted.is_empty())
            .then(|| locate(laid_out, after[nth]..after[nth] + wanted.len()))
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
        text: String::from_utf8_lossy(code).lines().next().unwrap_or_default().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::find_again;

    #[test]
    fn the_copy_in_the_named_line_is_found() {
        let (raw, laid_out) = ("run('x',1);a()\nb();run('x',1)", "run(\"x\", 1);\na()\nb();\nrun(\"x\",\n  1)");
        let find =
            |line, code| find_again(raw.as_bytes(), line, code, laid_out.as_bytes()).map(|it| (it.line, it.text));
        assert_eq!(find(1, "run('x',1)"), Some((1, "run(\"x\", 1)".into())));
        assert_eq!(find(2, "run('x',1)"), Some((4, "run(\"x\",".into())));
        assert_eq!([find(2, "a()"), find(3, "b()"), find(0, "b()"), find(1, " ")], [None, None, None, None]);
    }
}
