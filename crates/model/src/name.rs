/// Why no package can have a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    #[error("it has a scope but no name")]
    ScopeOnly,
    #[error("it is empty, too long, or starts with a dot or an underscore")]
    NpmShape,
    #[error("it holds a character that names may not")]
    NpmCharacter,
    #[error("a name has letters and digits, with `-`, `_` or `.` between them")]
    PythonShape,
}
