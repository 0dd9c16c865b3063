//! Reads the changes of many commits ahead of their use, within a budget of memory.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use rayon::prelude::*;

use crate::{
    change::Change,
    git::{Commit, Objects},
};

/// Neighbouring commits share delta chains, so they are read in runs; several for each thread even out the work.
const RUNS_PER_THREAD: usize = 8;
/// Without these, a run of enormous commits, which anyone who may push can make, would all be held at once.
const CHUNK_BYTES: usize = 128 << 20;
const BATCH_BYTES: usize = 64 << 20;

/// Where changes come from, and how much of each is wanted.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    objects: &'a Objects,
    max_files: usize,
}

/// Commits in order, each with its change unless there was no room to read it ahead.
pub struct Chunk<'a> {
    source: Source<'a>,
    commits: std::vec::IntoIter<(&'a Commit, Option<Result<Change>>)>,
}

impl<'a> Source<'a> {
    pub fn whole(objects: &'a Objects) -> Self {
        Self::first_files(objects, usize::MAX)
    }

    pub fn first_files(objects: &'a Objects, max_files: usize) -> Self {
        Self { objects, max_files }
    }

    pub fn read(self, commits: impl IntoIterator<Item = &'a Commit>) -> Chunk<'a> {
        let commits = Vec::from_iter(commits);
        self.objects.remember_trees(&commits);
        let run = commits.len().div_ceil(RUNS_PER_THREAD * rayon::current_num_threads()).max(1);
        let bytes = AtomicUsize::new(0);
        let read_one = |&commit: &&'a Commit| {
            let change = (bytes.load(Relaxed) < CHUNK_BYTES).then(|| self.change(commit));
            bytes.fetch_add(change.iter().flatten().map(Change::bytes).sum(), Relaxed);
            (commit, change)
        };
        // Packs store older versions as deltas on newer ones, so going back in time finds each base cached.
        let read_run = |run: &[&'a Commit]| Vec::from_iter(run.iter().rev().map(read_one)).into_iter().rev();
        let commits: Vec<_> = commits.par_chunks(run).with_max_len(1).flat_map_iter(read_run).collect();
        Chunk { source: self, commits: commits.into_iter() }
    }

    fn change(self, commit: &Commit) -> Result<Change> {
        Change::read_first(self.objects, commit, self.max_files, None)
    }
}

impl<'a> Chunk<'a> {
    /// The next `count` commits with their changes, or fewer if those are very large.
    pub fn batch(&mut self, count: usize) -> Vec<(&'a Commit, Result<Change>)> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < count
            && bytes < BATCH_BYTES
            && let Some((commit, change)) = self.commits.next()
        {
            let change = change.unwrap_or_else(|| self.source.change(commit));
            bytes += change.as_ref().map_or(0, Change::bytes);
            batch.push((commit, change));
        }
        batch
    }
}

/// How many files could not be read, or 1 if the whole commit could not.
pub fn unread(change: &Result<Change>) -> usize {
    change.as_ref().map_or(1, |change| change.unread().count())
}
