//! Looks up generated positions, with the `sourcemap` crate.

use sourcemap::RawToken;

use super::{
    error::InvalidMap,
    map::SourceMap,
    position::{Original, Position},
};

/// What the crate writes for a source or a name that a token lacks.
const ABSENT: u32 = u32::MAX;

impl SourceMap<'_> {
    /// Where each of the sorted `positions` comes from, by the nearest segment at or before it on its own line.
    pub fn originals(&self, positions: &[Position]) -> Result<Vec<Option<Original>>, InvalidMap> {
        // The crate gets its tokens from our validator, and only those of the lines in question.
        let mut tokens = Vec::new();
        self.segments(|generated, original| {
            if positions.binary_search_by_key(&generated.line, |wanted| wanted.line).is_ok() {
                tokens.push(raw_token(generated, original));
            }
        })?;
        // Of several segments at one position the last counts. The crate would search them all at each look-up.
        tokens.reverse();
        tokens.sort_by_key(|token| (token.dst_line, token.dst_col));
        tokens.dedup_by_key(|token| (token.dst_line, token.dst_col));
        let index = sourcemap::SourceMap::new(None, tokens, Vec::new(), Vec::new(), None);
        Ok(positions.iter().map(|position| look_up(&index, *position)).collect())
    }
}

fn raw_token(generated: Position, original: Option<Original>) -> RawToken {
    let source_position = original.map(|original| original.position).unwrap_or_default();
    RawToken {
        dst_line: generated.line,
        dst_col: generated.column,
        src_line: source_position.line,
        src_col: source_position.column,
        src_id: original.map_or(ABSENT, |original| original.source as u32),
        name_id: original.and_then(|original| original.name).map_or(ABSENT, |name| name as u32),
        is_range: false,
    }
}

fn look_up(index: &sourcemap::SourceMap, position: Position) -> Option<Original> {
    let token = index.lookup_token(position.line, position.column)?.get_raw_token();
    // Where a line has no token yet, the crate falls back on one from an earlier line.
    (token.dst_line == position.line && token.src_id != ABSENT).then_some(Original {
        source: token.src_id as usize,
        position: Position { line: token.src_line, column: token.src_col },
        name: (token.name_id != ABSENT).then_some(token.name_id as usize),
    })
}
