//! What a link needs to lead to a finding or an effect.

#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub path: &'a str,
    /// Of the file itself, from one.
    pub line: Option<usize>,
    /// In a long line, where the code starts. Its text is not enough: a harmless copy may come first.
    pub column: Option<usize>,
    /// As it is quoted. It may be empty.
    pub code: &'a str,
}

impl<'a> Spot<'a> {
    pub fn new(path: &'a str, line: Option<usize>) -> Self {
        Self { path, line, column: None, code: "" }
    }
}
