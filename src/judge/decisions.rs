//! What people and hooks have recorded, as judging and learning need it.

use rustc_hash::FxHashSet;

use crate::git::{Id, IdMap, IdSet};

#[derive(Clone, Debug, Default)]
pub struct Decisions {
    pub approved: Changes,
    pub rejected: Changes,
    /// When a hook saw each commit arrive, in seconds since 1970. Commits accepted before there was a
    /// model belong to the founding history, and are left out.
    pub arrivals: IdMap<i64>,
    /// The commits that a hook found suspect. They are held back even if they look ordinary on their own.
    pub flagged: IdSet,
    /// The time of this run.
    pub now: i64,
}

/// Commits, known by id and, so that a rebase does not lose them, by the digest of their change.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub ids: IdSet,
    pub digests: FxHashSet<String>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty() && self.digests.is_empty()
    }

    pub fn contains(&self, id: Id, digest: Option<&str>) -> bool {
        self.ids.contains(&id) || digest.is_some_and(|digest| self.digests.contains(digest))
    }
}

impl Decisions {
    pub fn has_digests(&self) -> bool {
        !(self.approved.digests.is_empty() && self.rejected.digests.is_empty())
    }
}
