//! Pairs files by shared content, through an index of chunks rather than by scoring every pair.

use std::{cmp::Reverse, collections::BTreeSet, hash::BuildHasher};

use foldhash::{HashMap, fast::FixedState};
use rayon::prelude::*;
use shipdiff_archive::File;

use super::{Candidate, Renames, file_name, without_hashes};

/// git's threshold.
const MIN_PERCENT: usize = 50;
/// For files whose names differ only in a hash.
const MIN_PERCENT_IF_NAMED_ALIKE: usize = 10;
/// A chunk or a name that more removed files share says nothing about which of them is meant.
const MAX_SHARERS: usize = 32;
/// How many of the likeliest removed files are scored in full for each added one.
const MAX_SCORED: usize = 4;

const MIN_CUT_BYTES: usize = 16;
const MAX_CHUNK_BYTES: usize = 128;

/// The distinct chunks of a file as (hash, bytes in all), sorted.
struct Signature {
    chunks: Vec<(u32, u32)>,
    size: usize,
}

impl Signature {
    fn of(contents: &[u8]) -> Self {
        let mut chunks = Vec::new();
        let mut rest = contents;
        while !rest.is_empty() {
            let window = &rest[..rest.len().min(MAX_CHUNK_BYTES)];
            // Cutting at punctuation keeps the chunks of a minified line in step after an insertion.
            let at_mark = || Some(MIN_CUT_BYTES + memchr::memchr3(b';', b'{', 0, window.get(MIN_CUT_BYTES..)?)?);
            let chunk;
            (chunk, rest) =
                rest.split_at(memchr::memchr(b'\n', window).or_else(at_mark).map_or(window.len(), |end| end + 1));
            chunks.push((FixedState::default().hash_one(chunk.trim_ascii_end()) as u32, chunk.len() as u32));
            // A file of a few short lines, repeated, must not take many times its size.
            if chunks.len() == chunks.capacity() && chunks.len() >= 1 << 20 {
                merge_equal(&mut chunks);
                chunks.reserve(chunks.len());
            }
        }
        merge_equal(&mut chunks);
        Self { chunks, size: contents.len() }
    }

    fn percent_alike(&self, other: &Self) -> usize {
        let (few, many) = if self.chunks.len() < other.chunks.len() { (self, other) } else { (other, self) };
        let mut rest = &many.chunks[..];
        let mut in_many = |hash: &u32| {
            // Galloping costs little whether the two are of a size or not.
            let reach = (0..)
                .map(|power| 1 << power)
                .find(|at| rest.get(*at).is_none_or(|it: &(u32, u32)| it.0 >= *hash))
                .unwrap_or(0);
            rest = &rest[rest[..rest.len().min(reach)].partition_point(|it| it.0 < *hash)..];
            rest.first().filter(|it| it.0 == *hash).map_or(0, |it| it.1)
        };
        let shared: usize = few.chunks.iter().map(|(hash, size)| in_many(hash).min(*size) as usize).sum();
        shared * 100 / self.size.max(other.size).max(1)
    }
}

fn merge_equal(chunks: &mut Vec<(u32, u32)>) {
    chunks.sort_unstable_by_key(|it| it.0);
    chunks.dedup_by(|later, kept| {
        kept.1 = kept.1.saturating_add(if later.0 == kept.0 { later.1 } else { 0 });
        later.0 == kept.0
    });
}

/// git's `similarity index`.
pub(crate) fn percent_alike(old: &[u8], new: &[u8]) -> usize {
    if old == new {
        return 100;
    }
    let (old, new) = rayon::join(|| Signature::of(old), || Signature::of(new));
    old.percent_alike(&new).min(99)
}

pub(super) fn pair(renames: &Renames) -> Vec<Candidate> {
    // A file that is not within twice the size of any on the other side cannot be half alike, and is not read.
    let [old_sizes, new_sizes] = [&renames.removed, &renames.added]
        .map(|files| files.iter().map(|it| it.contents.len()).collect::<BTreeSet<_>>());
    let signature = |file: &File, others: &BTreeSet<usize>| {
        let size = file.contents.len();
        let may_pair = others.range(size / 2..=size * 2).next().is_some() || without_hashes(&file.path).is_some();
        Signature::of(if may_pair { &file.contents } else { &[] })
    };
    let removed: Vec<_> = renames.removed.par_iter().map(|it| signature(it, &new_sizes)).collect();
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
        let signature = signature(file, &old_sizes);
        let namesakes = by_name.get(&name(file)).map_or(&[][..], Vec::as_slice);
        let is_hashed = without_hashes(&file.path).is_some();
        let mut candidates = likeliest(&signature, &index);
        candidates.extend(if namesakes.len() <= MAX_SCORED { namesakes } else { &[] });
        let removed = &removed;
        candidates.into_iter().filter_map(move |from| {
            let (percent, is_namesake) =
                (removed[from].percent_alike(&signature), namesakes.binary_search(&from).is_ok());
            let least = if is_namesake && is_hashed { MIN_PERCENT_IF_NAMED_ALIKE } else { MIN_PERCENT };
            (percent >= least).then_some((Reverse((is_namesake && percent >= MIN_PERCENT, percent)), from, to))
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
        let sharers = rest.iter().take(MAX_SHARERS + 1).take_while(|it| it.0 == *hash).count();
        for (_, file) in rest.iter().take(if sharers > MAX_SHARERS { 0 } else { sharers }) {
            *shared.entry(*file).or_default() += *size as usize;
        }
    }
    let mut ranked: Vec<_> = shared.into_iter().map(|(file, size)| (Reverse(size), file as usize)).collect();
    ranked.sort_unstable();
    ranked.into_iter().take(MAX_SCORED).map(|(_, file)| file).collect()
}
