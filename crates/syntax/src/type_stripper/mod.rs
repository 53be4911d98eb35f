//! Rewrites Flow as JavaScript, keeping every offset and everything that runs.
//!
//! ```text
//! function f<T>(a?: ?T): void {}        function f   (a     )       {}
//! type A = {| +b: string => void |};    ;
//! enum E { A = 1 }                      var E= { A : 1 }
//! component C(a: T) renders D {}        function  C(a   )           {}
//! ```
//!
//! Three things keep code from being blanked. The whole file is followed by JavaScript's grammar, so a type is looked for
//! only where Flow has one. What is blanked must fit the grammar of types, which has no calls, assignments or templates.
//! And the result must parse to its end, with its literals exactly where they were seen here.
//!
//! The parsers that know Flow bring a second syntax tree or a JavaScript engine with them, which is too much to build
//! for finding where types are.

mod cursor;
mod declarations;
mod expressions;
mod jsx;
mod statements;
pub(crate) mod strip;
mod types;

#[cfg(test)]
mod tests;
