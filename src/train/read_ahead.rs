//! Reads the changes of many commits at once, within a budget of memory.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use rayon::prelude::*;

use crate::{
    change::Change,
    git::{Commit, Objects, Reader},
};

/// Neighbouring commits share delta chains, so they are read in runs; several for each thread even out the work.
const RUNS_PER_THREAD: usize = 8;
/// Without these, a run of enormous commits, which anyone who may push can make, would all be held at once.
const CHUNK_BYTES: usize = 192 << 20;
const BATCH_BYTES: usize = 64 << 20;

/// A commit's change, unless there was no room to read it ahead.
pub type ReadAhead = Option<Result<Change>>;

pub fn read(objects: &Objects, commits: &[&Commit]) -> Vec<ReadAhead> {
    let run = commits.len().div_ceil(RUNS_PER_THREAD * rayon::current_num_threads()).max(1);
    let bytes = AtomicUsize::new(0);
    let read_one = |reader: &Reader, commit: &Commit| {
        let change = (bytes.load(Relaxed) < CHUNK_BYTES).then(|| Change::read(reader, commit, None))?;
        bytes.fetch_add(change.as_ref().map_or(0, Change::bytes), Relaxed);
        Some(change)
    };
    // Packs store older versions as deltas on newer ones, so going back in time finds each base cached.
    let read_run = |run: &[&Commit]| {
        objects.with_reader(|reader| Vec::from_iter(run.iter().rev().map(|commit| read_one(reader, commit))))
    };
    commits.par_chunks(run).with_max_len(1).flat_map_iter(|run| read_run(run).into_iter().rev()).collect()
}

/// The changes of the first `commits`, as many as fit in a batch. Those that were not read `ahead` are read now.
pub fn take<'a>(
    ahead: &mut impl Iterator<Item = ReadAhead>,
    objects: &Objects,
    mut commits: impl Iterator<Item = &'a Commit>,
) -> Vec<Result<Change>> {
    let (mut changes, mut bytes) = (Vec::new(), 0);
    while let Some(commit) = commits.next().filter(|_| bytes < BATCH_BYTES) {
        let read_now = || objects.with_reader(|reader| Change::read(reader, commit, None));
        let change = ahead.next().flatten().unwrap_or_else(read_now);
        bytes += change.as_ref().map_or(0, Change::bytes);
        changes.push(change);
    }
    changes
}

/// How many files could not be read, or 1 if the whole commit could not.
pub fn unread(change: &Result<Change>) -> usize {
    change.as_ref().map_or(1, |change| change.unread().count())
}
