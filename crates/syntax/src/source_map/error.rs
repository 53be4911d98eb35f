//! Why a source map is invalid.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidMap {
    #[error("it is not valid base64")]
    NotBase64,
    #[error("it is not UTF-8")]
    NotUtf8,
    #[error("it is not a JSON object: {0}")]
    NotAnObject(String),
    #[error("`{field}` is missing")]
    Missing { field: &'static str },
    #[error("`{field}` is not {expected}")]
    WrongValue { field: &'static str, expected: &'static str },
    #[error("`mappings` is missing or not a string")]
    NoMappings,
    #[error("it has both `sections` and `mappings`")]
    SectionsAndMappings,
    #[error("its sections nest too deeply")]
    TooDeep,
    #[error("its sections overlap or are out of order")]
    SectionsOutOfOrder,
    #[error("its sections overlap")]
    SectionsOverlap,
    #[error("`sources`, `sourcesContent` or `names` holds something that is not a string")]
    NotStrings,
    #[error("`sourceRoot` is too long")]
    RootTooLong,
    #[error("`ignoreList` points past the sources")]
    IgnoresUnknownSource,
    /// The line is counted from one.
    #[error("`mappings` has {fault} for generated line {line}")]
    Mappings { fault: &'static str, line: u32 },
}
