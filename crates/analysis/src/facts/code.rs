//! A file that parses as JavaScript, TypeScript or Python.

use std::sync::Arc;

use bytes::Bytes;
use shipdiff_syntax::module::{Dialect, Module};

#[derive(Clone)]
pub struct Code {
    pub dialect: Dialect,
    pub module: Arc<Module>,
    /// The text that the module's offsets are in.
    pub text: Bytes,
}
