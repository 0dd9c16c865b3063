//! The lines of suspect commits, so that bringing them back under another name does not clear them.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::git::Id;

const MAX_PASSAGES: usize = 256;
/// Less text than this recurs by chance.
pub const MIN_WEIGHT: u32 = 100;

/// The strangest passage of a suspect commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tainted {
    pub commit: Id,
    pub rarity: f32,
    /// The hash and weight of each line.
    pub lines: Vec<(u64, u32)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Taint(VecDeque<Tainted>);

impl Tainted {
    /// Whether nearly all of the passage is among `lines`.
    pub fn is_among(&self, lines: &FxHashSet<u64>) -> bool {
        let total: u32 = self.lines.iter().map(|(_, weight)| weight).sum();
        let mut missing = 0;
        let is_mostly_there = self.lines.iter().all(|(hash, weight)| {
            missing += if lines.contains(hash) { 0 } else { *weight };
            missing <= total / 5
        });
        is_mostly_there && total >= MIN_WEIGHT
    }
}

impl Taint {
    pub fn add(&mut self, tainted: Tainted) {
        if self.0.len() == MAX_PASSAGES {
            self.0.pop_front();
        }
        self.0.push_back(tainted);
    }

    pub fn clear(&mut self, commit: Id) {
        self.0.retain(|tainted| tainted.commit != commit);
    }

    /// Oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Tainted> {
        self.0.iter()
    }
}
