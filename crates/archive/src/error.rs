use std::io;

use crate::Limit;

/// Why an archive could not be read.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("it is over the limit of {0}")]
    OverLimit(Limit),
    #[error("it is cut off: {0}")]
    CutOff(String),
    #[error("it is corrupt: {0}")]
    Corrupt(String),
    #[error("it cannot be installed: {0}")]
    Uninstallable(String),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::CutOff("the compressed data ends early".into()),
            _ => Self::Corrupt(error.to_string()),
        }
    }
}
