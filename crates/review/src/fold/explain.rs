//! Runs the folds that look across files.

use super::{
    candidate::{Candidate, Explanation},
    copies, sharing,
};
/// Explains each of `files`. It changes nothing, and depends on nothing else.
pub fn explain(files: &[&Candidate]) -> Vec<Explanation> {
    let mut explanations = sharing::explain(files);
    copies::find(files, &mut explanations);
    explanations
}
