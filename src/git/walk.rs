//! Walking the commit graph.

use std::collections::BinaryHeap;

use anyhow::Result;
use rayon::prelude::*;

use super::{Commit, Id, IdMap, IdSet, Objects};

/// How far to walk on once only excluded commits are left, in case their dates are out of order.
/// Stopping too early can only select too much, never too little.
const SLOP: usize = 32;

/// The commits above some known ones.
pub struct History {
    /// Parents first, in the order that they landed on the first tip.
    pub commits: Vec<Commit>,
    /// The known commits at which the walk stopped.
    pub boundary: IdSet,
}

impl Objects {
    /// Everything that `tips` reach without passing through a commit that is `known`.
    pub fn history(&self, tips: &[Id], known: impl Fn(Id) -> bool) -> Result<History> {
        let mut found = IdMap::default();
        let mut boundary = IdSet::default();
        let mut stack = tips.to_vec();
        self.with_reader(|reader| {
            while let Some(id) = stack.pop() {
                if known(id) {
                    boundary.insert(id);
                } else if let std::collections::hash_map::Entry::Vacant(slot) = found.entry(id) {
                    stack.extend(self.parents(slot.insert(reader.commit(id)?)));
                }
            }
            anyhow::Ok(())
        })?;
        let commits = parents_first(tips, found);
        self.remember_trees(&commits);
        Ok(History { commits, boundary })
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
        let mut found: IdMap<Commit> = tips.into_iter().flatten().map(|commit| (commit.id, commit)).collect();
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
                    if let std::collections::hash_map::Entry::Vacant(slot) = found.entry(parent) {
                        match reader.commit(parent) {
                            Err(_) if excluded.contains(&id) || excluded.contains(&parent) => continue,
                            commit => queue.push((slot.insert(commit?).committer.time, parent)),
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
        Ok(parents_first(include, found))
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
}

/// Depth first through first parents, so that a longer history begins with the order of a shorter one.
fn parents_first(tips: &[Id], mut commits: IdMap<Commit>) -> Vec<Commit> {
    let mut ordered = Vec::with_capacity(commits.len());
    for tip in tips {
        let mut stack: Vec<(Commit, usize)> = commits.remove(tip).map(|commit| (commit, 0)).into_iter().collect();
        while let Some((commit, next)) = stack.last_mut() {
            match commit.parents.get(*next).copied() {
                Some(parent) => {
                    *next += 1;
                    stack.extend(commits.remove(&parent).map(|commit| (commit, 0)));
                }
                None => ordered.extend(stack.pop().map(|(commit, _)| commit)),
            }
        }
    }
    ordered
}
