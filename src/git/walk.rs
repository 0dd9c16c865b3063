//! Walking the commit graph.

use std::{
    collections::{BinaryHeap, hash_map::Entry},
    sync::{Mutex, PoisonError},
};

use anyhow::Result;
use rayon::prelude::*;

use super::{Commit, Id, IdMap, IdSet, Objects, Reader};

/// How far to walk on once only excluded commits are left, in case their dates are out of order.
/// Stopping too early can only select too much, never too little.
const SLOP: usize = 32;
/// Spreading a walk also reads commits of other refs, so it waits until this many, over the number of threads, are met.
const LONG_HISTORY: usize = 8000;
/// How many places each thread starts from.
const STARTS: usize = 16;
/// After this many commits, a walk shares the branches that it has met with the other threads.
const LEG: usize = 128;

/// The commits above some known ones.
pub struct History {
    /// Parents first, in the order that they landed on the first tip.
    pub commits: Vec<Commit>,
    /// The known commits at which the walk stopped.
    pub boundary: IdSet,
}

/// The commits that a walk has met. One that was read ahead waits here until the walk takes it.
type Met = IdMap<Option<Box<Commit>>>;

impl Objects {
    /// Everything that `tips` reach without passing through a commit that is `known`.
    pub fn history(&self, tips: &[Id], known: impl Fn(Id) -> bool) -> Result<History> {
        let (mut met, mut boundary) = (Met::default(), IdSet::default());
        let commits = self.parents_first(tips, |id| {
            if known(id) {
                boundary.insert(id);
                return Ok(None);
            }
            self.take(&mut met, id)
        })?;
        Ok(History { commits, boundary })
    }

    /// Everything that `tip` reaches, parents first.
    pub fn whole_history(&self, tip: Id) -> Result<Vec<Commit>> {
        let (mut met, newest) = (Met::default(), self.commit(tip)?.committer.time);
        let threads = rayon::current_num_threads();
        let mut may_spread = threads > 1;
        self.parents_first(&[tip], |id| {
            if met.len() == LONG_HISTORY / threads && std::mem::take(&mut may_spread) {
                self.read_around(&mut met, newest);
            }
            self.take(&mut met, id)
        })
    }

    fn take(&self, met: &mut Met, id: Id) -> Result<Option<Box<Commit>>> {
        match met.entry(id) {
            Entry::Occupied(slot) => Ok(slot.into_mut().take()),
            Entry::Vacant(slot) => {
                slot.insert(None);
                Ok(Some(Box::new(self.commit(id)?)))
            }
        }
    }

    /// A commit must be read to find its parents, so one walk cannot be split. But walks from many places, each ending
    /// where another has been, read most of a history between them. They leave out commits dated after `newest`.
    fn read_around(&self, met: &mut Met, newest: i64) {
        let claim = |met: &mut Met, id: Id| !met.contains_key(&id) && met.insert(id, None).is_none();
        let mut starts = self.with_reader(|reader| reader.some_packed_commits(STARTS * rayon::current_num_threads()));
        starts.retain(|&id| claim(met, id));
        let met = Mutex::new(met);
        let walk = |reader: &Reader, start: Id| {
            let (mut stack, mut steps) = (vec![start], 0..LEG);
            while let Some(id) = steps.next().and_then(|_| stack.pop()) {
                let commit = reader.packed_commit(id).filter(|commit| commit.committer.time <= newest).map(Box::new);
                let mut met = met.lock().unwrap_or_else(PoisonError::into_inner);
                match commit {
                    Some(commit) => {
                        stack.extend(self.parents(&commit).iter().filter(|&&parent| claim(&mut met, parent)));
                        met.insert(id, Some(commit));
                    }
                    // Left to the one walk, which says why if it cannot read it either.
                    None => _ = met.remove(&id),
                }
            }
            stack
        };
        while !starts.is_empty() {
            starts = starts.par_iter().flat_map_iter(|&start| self.with_reader(|reader| walk(reader, start))).collect();
        }
    }

    /// The commits that `include` reaches and `exclude` does not, parents first.
    pub fn between(&self, include: &[Id], exclude: &[Id]) -> Result<Vec<Commit>> {
        let tips: Vec<Id> = include.iter().chain(exclude).copied().collect::<IdSet>().into_iter().collect();
        // One unreadable commit on some other branch must not fail every walk; it just excludes nothing.
        let is_needed = |id: &Id, commit: &Result<Commit>| commit.is_ok() || !exclude.contains(id);
        let read = |ids: &[Id]| {
            self.with_reader(|reader| {
                let commits = ids.iter().map(|id| (id, reader.commit(*id)));
                commits.filter(|(id, commit)| is_needed(id, commit)).map(|(_, commit)| commit).collect()
            })
        };
        let tips: Vec<Vec<Commit>> = match tips.len() {
            0..256 => vec![read(&tips)].into_iter().collect::<Result<_>>()?,
            _ => tips.par_chunks(128).map(read).collect::<Result<_>>()?,
        };
        let mut found: IdMap<_> = tips.into_iter().flatten().map(|commit| (commit.id, Box::new(commit))).collect();
        let mut queue: BinaryHeap<_> = found.values().map(|commit| (commit.committer.time, commit.id)).collect();
        let mut excluded: IdSet = exclude.iter().copied().collect();
        let mut wanted: IdSet = include.iter().copied().filter(|id| !excluded.contains(id)).collect();
        let (mut slop, mut oldest_wanted) = (SLOP, i64::MAX);
        self.with_reader(|reader| {
            while let Some((time, id)) = queue.pop() {
                if wanted.remove(&id) {
                    oldest_wanted = oldest_wanted.min(time);
                }
                let parents = self.parents(&found[&id]).to_vec();
                for &parent in &parents {
                    if let Entry::Vacant(slot) = found.entry(parent) {
                        match reader.commit(parent) {
                            Err(_) if excluded.contains(&id) || excluded.contains(&parent) => continue,
                            commit => queue.push((slot.insert(Box::new(commit?)).committer.time, parent)),
                        }
                        wanted.insert(parent);
                    }
                }
                let mut newly_excluded = if excluded.contains(&id) { parents } else { Vec::new() };
                while let Some(id) = newly_excluded.pop() {
                    wanted.remove(&id);
                    if let Some(commit) = found.get(&id).filter(|_| excluded.insert(id)) {
                        newly_excluded.extend(self.parents(commit));
                    }
                }
                slop = if wanted.is_empty() && time < oldest_wanted { slop - 1 } else { SLOP };
                if slop == 0 {
                    break;
                }
            }
            anyhow::Ok(())
        })?;
        found.retain(|id, _| !excluded.contains(id));
        self.parents_first(include, |id| Ok(found.remove(&id)))
    }

    /// Whether `descendant` is `ancestor` or reaches it.
    pub fn is_ancestor(&self, ancestor: Id, descendant: Id) -> Result<bool> {
        // The quick walk trusts dates, so only its yes is certain.
        Ok(self.between(&[ancestor], &[descendant])?.is_empty()
            || self.history(&[descendant], |id| id == ancestor)?.boundary.contains(&ancestor))
    }

    fn parents<'a>(&self, commit: &'a Commit) -> &'a [Id] {
        if self.is_shallow_boundary(commit.id) { &[] } else { &commit.parents }
    }

    /// Depth first through first parents, so that a longer history begins with the order of a shorter one.
    /// `take` gives each commit that belongs, the first time that it is asked for it.
    fn parents_first(
        &self,
        tips: &[Id],
        mut take: impl FnMut(Id) -> Result<Option<Box<Commit>>>,
    ) -> Result<Vec<Commit>> {
        let mut ordered = Vec::new();
        for &tip in tips {
            let mut stack = Vec::from_iter(take(tip)?.map(|commit| (commit, 0)));
            while let Some((commit, next)) = stack.last_mut() {
                match self.parents(commit).get(*next).copied() {
                    Some(parent) => {
                        *next += 1;
                        stack.extend(take(parent)?.map(|commit| (commit, 0)));
                    }
                    None => ordered.extend(stack.pop().map(|(commit, _)| *commit)),
                }
            }
        }
        Ok(ordered)
    }
}
