mod conformance;
mod folds;
mod nothing_hidden;
mod support;
mod views;
