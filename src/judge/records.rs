//! Each commit's assessment, kept from before the commit was learned.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::pages::Pages;
use crate::{
    git::Id,
    model::tensors::{Array, TensorFile, TensorWriter},
    team::PersonId,
};

pub const SIGNALS: [&str; 6] = ["message", "code", "habits", "passage", "firsts", "stamps"];

/// What the evidence says of a commit, before settings and decisions turn it into a verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Assessment {
    Scored(Box<Scored>),
    CleanMerge,
    /// Too little had been learned.
    Young,
    /// It is from the old part of a long history, which was learned without being judged.
    Skimmed,
    Unreadable(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scored {
    pub person: Option<PersonId>,
    pub is_member: bool,
    /// The log odds that a genuine commit has less evidence against it.
    pub rarity: f32,
    /// For an outsider: the same, for its strangest passage and rarest traits, among outsiders' commits.
    pub payload_rarity: f32,
    pub p_other: Option<f32>,
    /// In hundredths, in the order of `SIGNALS`.
    pub signals: [i16; SIGNALS.len()],
    /// Whose writing it resembles, in percent. `None` stands for the repository's visitors.
    pub resembles: Vec<(Option<PersonId>, u8)>,
    pub places: Vec<Place>,
    pub reasons: Vec<String>,
    /// What could not be read.
    pub unread: Option<String>,
}

/// A scored run of lines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub path: String,
    pub line: u32,
    pub lines: u32,
    pub rarity: f32,
    pub sensitive: bool,
}

impl Assessment {
    /// Without what nobody will ask of an ordinary commit, since a model keeps one for every commit.
    pub fn brief(&self) -> Self {
        let mut brief = self.clone();
        if let Self::Scored(scored) = &mut brief
            && scored.reasons.is_empty()
        {
            scored.places.truncate(1);
        }
        brief
    }

    /// Replaces each person's id with the one at that index.
    pub fn renumber(&mut self, people: &[Option<PersonId>]) {
        if let Self::Scored(scored) = self {
            let Scored { person, resembles, .. } = &mut **scored;
            for id in resembles.iter_mut().map(|(id, _)| id).chain([person]) {
                *id = id.and_then(|id| people[id as usize]);
            }
        }
    }

    pub fn unreadable(error: &anyhow::Error) -> Self {
        Self::Unreadable(format!("It could not be read: {error:#}."))
    }
}

/// In place of an offset, since most of a long history has nothing else to keep.
const SKIMMED: u32 = u32::MAX;

type Key = [u8; 20];

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    key: Key,
    offset: u32,
}

#[derive(Clone, Default)]
pub struct Records {
    /// Sorted, so that it is searched where it is mapped.
    index: Array<Entry>,
    data: Pages,
    recent: FxHashMap<Key, u32>,
}

impl Records {
    pub fn len(&self) -> usize {
        self.index.len() + self.recent.len()
    }

    pub fn contains(&self, id: Id) -> bool {
        self.offset(id).is_some()
    }

    pub fn get(&self, id: Id) -> Option<Assessment> {
        match self.offset(id)? {
            SKIMMED => Some(Assessment::Skimmed),
            offset => self.data.read(offset as usize, |bytes| postcard::from_bytes(bytes).ok()),
        }
    }

    pub fn is_skimmed(&self, id: Id) -> bool {
        self.offset(id) == Some(SKIMMED)
    }

    pub fn insert(&mut self, id: Id, assessment: &Assessment) -> Result<()> {
        if let Assessment::Skimmed = assessment {
            self.recent.insert(key(id), SKIMMED);
            return Ok(());
        }
        self.recent.insert(key(id), self.data.end().try_into()?);
        postcard::to_io(assessment, self.data.tail())?;
        Ok(())
    }

    /// For commits that it does not hold yet.
    pub fn mark_skimmed(&mut self, ids: impl Iterator<Item = Id>) {
        self.index.to_mut().extend(ids.map(|id| Entry { key: key(id), offset: SKIMMED }));
        self.index.to_mut().par_sort_unstable_by_key(|entry| entry.key);
    }

    /// Moves what was inserted into the sorted index, and compresses it.
    pub fn settle(&mut self) {
        let index = self.index.to_mut();
        index.splice(..0, std::mem::take(&mut self.recent).into_iter().map(|(key, offset)| Entry { key, offset }));
        index.par_sort_by_key(|entry| entry.key);
        // The verdict of a skimmed commit replaces its mark.
        index.dedup_by_key(|entry| entry.key);
        self.data.seal();
    }

    pub fn save<'a>(&'a self, out: &mut TensorWriter<'a>) {
        out.array("records.index", &self.index);
        self.data.save("records", out);
    }

    pub fn load(from: &TensorFile) -> Result<Self> {
        Ok(Self {
            index: from.array("records.index")?,
            data: Pages::load("records", from)?,
            recent: FxHashMap::default(),
        })
    }

    fn offset(&self, id: Id) -> Option<u32> {
        let key = key(id);
        let settled = || self.index.binary_search_by(|entry| entry.key.cmp(&key)).ok().map(|at| self.index[at].offset);
        self.recent.get(&key).copied().or_else(settled)
    }
}

fn key(id: Id) -> Key {
    std::array::from_fn(|at| id.as_bytes()[at])
}
