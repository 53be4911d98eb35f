//! Decodes `mappings`. Segments are streamed, never stored.

use super::{
    error::InvalidMap,
    json,
    map::{Part, SourceMap},
    position::{Original, Position},
};

const NOT_BASE64: u8 = 0xff;
const DIGITS: [u8; 256] = {
    let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (mut digits, mut value) = ([NOT_BASE64; 256], 0);
    while value < 64 {
        digits[alphabet[value] as usize] = value as u8;
        value += 1;
    }
    digits
};

impl SourceMap<'_> {
    pub fn check_mappings(&self) -> Result<(), InvalidMap> {
        for (index, part) in self.parts.iter().enumerate() {
            let mut last = None;
            part.segments(|generated, _| last = last.max(Some(generated)))?;
            if self.parts.get(index + 1).is_some_and(|next| last >= Some(next.offset)) {
                return Err(InvalidMap::SectionsOverlap);
            }
        }
        Ok(())
    }

    pub fn segments(&self, mut visit: impl FnMut(Position, Option<Original>)) -> Result<(), InvalidMap> {
        self.parts.iter().try_for_each(|part| part.segments(&mut visit))
    }

    pub fn name(&self, original: &Original) -> Option<String> {
        json::string(self.names[original.name?])
    }
}

impl Part<'_> {
    fn segments(&self, mut visit: impl FnMut(Position, Option<Original>)) -> Result<(), InvalidMap> {
        let text = self.mappings.as_bytes();
        // The generated column, source, line, column and name. Each is a sum of deltas.
        let mut fields = [0_i64; 5];
        let (mut at, mut line) = (0, 0);
        while at < text.len() {
            if text[at] == b';' {
                (at, line, fields[0]) = (at + 1, line + 1, 0);
                continue;
            }
            let invalid = |fault| InvalidMap::Mappings { fault, line: line + 1 };
            let mut count = 0;
            while !matches!(text.get(at), None | Some(b',' | b';')) {
                let field = fields.get_mut(count).ok_or_else(|| invalid("a segment of more than five numbers"))?;
                *field += vlq(text, &mut at).map_err(invalid)?;
                if !(0..=i32::MAX.into()).contains(field) {
                    return Err(invalid("a negative or oversized position"));
                }
                count += 1;
            }
            let [generated, source, original_line, column, name] = fields.map(|it| it as usize);
            let original = match count {
                1 => None,
                4 | 5 if source >= self.sources.len() => return Err(invalid("a source that is not listed")),
                5 if name >= self.names.len() => return Err(invalid("a name that is not listed")),
                4 | 5 => Some(Original {
                    source: self.sources.start + source,
                    position: Position { line: original_line as u32, column: column as u32 },
                    name: (count == 5).then_some(self.names.start + name),
                }),
                _ => return Err(invalid("a segment that is not one, four or five numbers")),
            };
            visit(Position { line, column: generated as u32 }.after(self.offset), original);
            if text.get(at) == Some(&b',') {
                at += 1;
                if matches!(text.get(at), None | Some(b';')) {
                    return Err(invalid("an empty segment"));
                }
            }
        }
        Ok(())
    }
}

#[inline]
fn vlq(text: &[u8], at: &mut usize) -> Result<i64, &'static str> {
    let (mut value, mut shift) = (0_i64, 0_u32);
    loop {
        let digit = DIGITS[usize::from(*text.get(*at).ok_or("a number that is cut off")?)];
        if digit == NOT_BASE64 {
            return Err("a character that is not base64");
        }
        *at += 1;
        // Leading zeros may go on for ever, so the shift stops where any other digit is already too large.
        value |= i64::from(digit & 31) << shift;
        shift = (shift + 5).min(35);
        if digit & 32 == 0 {
            return match value {
                0x1_0000_0000.. => Err("a number over 32 bits"),
                1 => Ok(i32::MIN.into()),
                _ => Ok(if value & 1 == 1 { -(value >> 1) } else { value >> 1 }),
            };
        }
    }
}
