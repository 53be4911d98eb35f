//! `secret-shipped`: whatever is published is public for good, so a credential in a release has to be revoked.
//!
//! For example, a `.env` that `files` does not leave out, or a token that a bundler wrote into a build.

use std::hash::Hash;

use rayon::prelude::*;
use shipdiff_analysis::whole::may_ship_secrets;
use shipdiff_archive::File;
use shipdiff_syntax::secrets::{SecretKind, find};

use crate::findings::{context::Context, evidence::Evidence, finding::Rule, place::Place};

pub(super) struct SecretShipped<'a> {
    file: &'a File,
    kind: SecretKind,
    offset: usize,
    value: Vec<u8>,
}

impl Evidence for SecretShipped<'_> {
    const RULE: Rule = Rule::SecretShipped;

    fn identity(&self) -> impl Eq + Hash {
        &self.value
    }

    fn place(&self, _: &Context) -> Place {
        Place::at(&self.file.path, &self.file.contents, self.offset)
    }

    fn message(&self) -> String {
        let what = match &self.kind {
            SecretKind::PrivateKey => "a private key".to_owned(),
            SecretKind::Token(name) => (*name).to_owned(),
            SecretKind::Setting(name) => format!("a value for `{name}`"),
        };
        format!("it newly ships {what}, which anyone who has the package can read")
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<SecretShipped<'a>> {
    let changed = context.changes.par_iter().filter_map(|change| change.new());
    let mut found: Vec<_> = changed.flat_map_iter(in_file).collect();
    if !found.is_empty() {
        let known = context.old.secrets();
        found.retain(|secret| !known.contains(&secret.value));
    }
    found
}

fn in_file(file: &File) -> Vec<SecretShipped<'_>> {
    if !may_ship_secrets(file) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for secret in find(&file.path, &file.contents) {
        let (offset, value) = (secret.pieces[0].start, secret.value(&file.contents));
        found.push(SecretShipped { file, kind: secret.kind, offset, value });
    }
    found
}
