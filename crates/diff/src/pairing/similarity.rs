//! Pairs files by shared content, through an index of chunks rather than by scoring every pair.

use std::{cmp::Reverse, hash::BuildHasher};

use foldhash::{HashMap, fast::FixedState};
use rayon::prelude::*;
use shipdiff_archive::File;

use super::{Candidate, Renames, file_name, without_hashes};

/// git's threshold.
const LEAST_PERCENT: usize = 50;
/// For files whose names differ only in a hash.
const LEAST_PERCENT_IF_NAMED_ALIKE: usize = 10;
/// A chunk or a name that more removed files share says nothing about which of them is meant.
const MOST_SHARERS: usize = 32;
/// How many of the likeliest removed files are scored in full for each added one.
const MOST_SCORED: usize = 4;

/// The distinct chunks of a file as (hash, bytes in all), sorted.
struct Signature {
    chunks: Vec<(u32, u32)>,
    size: usize,
}

impl Signature {
    fn of(contents: &[u8]) -> Self {
        let mut sizes: HashMap<u32, u32> = HashMap::default();
        let mut start = 0;
        for (at, byte) in contents.iter().enumerate() {
            let length = at + 1 - start;
            // Cutting at punctuation keeps the chunks of a minified line in step after an insertion.
            let is_end = *byte == b'\n' || (length >= 24 && matches!(byte, b';' | b'{' | b',' | 0)) || length == 128;
            if is_end || at + 1 == contents.len() {
                let line = &contents[start..=at];
                let hash = FixedState::default().hash_one(line.trim_ascii_end()) as u32;
                let size = sizes.entry(hash).or_default();
                *size = size.saturating_add(length as u32);
                start = at + 1;
            }
        }
        let mut chunks: Vec<_> = sizes.into_iter().collect();
        chunks.sort_unstable();
        Self { chunks, size: contents.len() }
    }

    fn percent_alike(&self, other: &Self) -> usize {
        let (few, many) = if self.chunks.len() < other.chunks.len() { (self, other) } else { (other, self) };
        let in_many = |hash| many.chunks.binary_search_by_key(hash, |it| it.0).map_or(0, |at| many.chunks[at].1);
        let shared: usize = few.chunks.iter().map(|(hash, size)| in_many(hash).min(*size) as usize).sum();
        shared * 100 / self.size.max(other.size).max(1)
    }
}

/// git's `similarity index`.
pub(crate) fn percent_alike(old: &[u8], new: &[u8]) -> usize {
    if old == new { 100 } else { Signature::of(old).percent_alike(&Signature::of(new)).min(99) }
}

pub(super) fn pair(renames: &Renames) -> Vec<Candidate> {
    let removed: Vec<_> = renames.removed.par_iter().map(|it| Signature::of(&it.contents)).collect();
    let postings =
        removed.iter().zip(0_u32..).flat_map(|(it, file)| it.chunks.iter().map(move |(hash, _)| (*hash, file)));
    let mut index: Vec<_> = postings.collect();
    index.par_sort_unstable();
    let name = |file: &File| without_hashes(&file.path).unwrap_or_else(|| file_name(file).to_owned());
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::default();
    for (from, file) in renames.removed.iter().enumerate() {
        by_name.entry(name(file)).or_default().push(from);
    }

    let scores = renames.added.par_iter().enumerate().flat_map_iter(|(to, file)| {
        let signature = Signature::of(&file.contents);
        let namesakes = by_name.get(&name(file)).map_or(&[][..], Vec::as_slice);
        let is_hashed = without_hashes(&file.path).is_some();
        let mut candidates = likeliest(&signature, &index);
        candidates.extend(if namesakes.len() <= MOST_SCORED { namesakes } else { &[] });
        let removed = &removed;
        candidates.into_iter().filter_map(move |from| {
            let (percent, is_namesake) =
                (removed[from].percent_alike(&signature), namesakes.binary_search(&from).is_ok());
            let least = if is_namesake && is_hashed { LEAST_PERCENT_IF_NAMED_ALIKE } else { LEAST_PERCENT };
            (percent >= least).then_some((Reverse((is_namesake && percent >= LEAST_PERCENT, percent)), from, to))
        })
    });
    let mut scores: Vec<_> = scores.collect();
    scores.sort_unstable();
    scores.into_iter().map(|(_, from, to)| (from, to)).collect()
}

fn likeliest(signature: &Signature, index: &[(u32, u32)]) -> Vec<usize> {
    let mut shared: HashMap<u32, usize> = HashMap::default();
    for (hash, size) in &signature.chunks {
        let rest = &index[index.partition_point(|it| it.0 < *hash)..];
        let sharers = rest.iter().take(MOST_SHARERS + 1).take_while(|it| it.0 == *hash).count();
        for (_, file) in rest.iter().take(if sharers > MOST_SHARERS { 0 } else { sharers }) {
            *shared.entry(*file).or_default() += *size as usize;
        }
    }
    let mut ranked: Vec<_> = shared.into_iter().map(|(file, size)| (Reverse(size), file as usize)).collect();
    ranked.sort_unstable();
    ranked.into_iter().take(MOST_SCORED).map(|(_, file)| file).collect()
}
