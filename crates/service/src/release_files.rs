//! Goes through the files of one release, any of which an installer may pick.

use shipdiff_assess::findings::{Finding, Rule};
use shipdiff_base::error::{Error, Result};

use crate::request::Choice;

pub struct FileReviews<T> {
    /// In the order of the files.
    pub reviewed: Vec<T>,
    /// With the file's name.
    pub failures: Vec<(String, Error)>,
    file_count: usize,
}

/// Reviews up to `max_files` in turn. One that fails stops no other, which may be gone by a later try.
pub async fn review_files<T, F: Future<Output = Result<T>>>(
    files: Vec<Choice>,
    max_files: usize,
    review: impl Fn(Choice) -> F,
) -> FileReviews<T> {
    let mut reviews = FileReviews { reviewed: Vec::new(), failures: Vec::new(), file_count: files.len() };
    for file in files.into_iter().take(max_files) {
        let file_name = file.artifact.file_name.clone();
        match review(file).await {
            Ok(reviewed) => reviews.reviewed.push(reviewed),
            Err(error) => reviews.failures.push((file_name, error)),
        }
    }
    reviews
}

impl<T> FileReviews<T> {
    /// The findings that say what was not reviewed.
    pub fn gaps(&self) -> Vec<Finding> {
        let mut gaps: Vec<_> = self.failures.iter().map(|(file_name, error)| not_reviewed(file_name, error)).collect();
        let (tried, file_count) = (self.reviewed.len() + self.failures.len(), self.file_count);
        if tried < file_count {
            let message = format!("only {tried} of its {file_count} files were reviewed; raise --max-release-files");
            gaps.push(Finding::new(Rule::NotAnalysed, message));
        }
        gaps
    }
}

pub fn not_reviewed(file_name: &str, error: &Error) -> Finding {
    Finding::new(Rule::NotAnalysed, format!("{file_name} was not reviewed: {error}"))
}
