//! Places in a built file and in its sources.

/// A line and a column, both from zero. Columns count UTF-16 units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    /// This position within a section that starts at `offset`, which shifts the columns of its first line only.
    pub fn after(self, offset: Self) -> Self {
        let column = if self.line == 0 { self.column.saturating_add(offset.column) } else { self.column };
        Self { line: self.line.saturating_add(offset.line), column }
    }
}

/// The place that a generated position claims to come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Original {
    /// An index into the map's sources.
    pub source: usize,
    pub position: Position,
    /// An index into the map's names.
    pub name: Option<usize>,
}
