//! The habits of everyone who is a member in any of many repositories.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use bstr::BString;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::identity::{self, Key};
use super::{Sighting, Sightings, Team};
use crate::git::Commit;
use crate::model::tensors::{TensorFile, TensorWriter};

const KIND: &str = "softid habits";
/// Sightings are stored as raw bytes, so this rises whenever their layout changes.
const VERSION: u32 = 2;
/// Nobody has judged the commits that habits come from, so the last month's do not count: an intruder's
/// first commit in one repository must not vouch for the next in another.
const LAG: i64 = 30 * 86_400;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Member {
    name: String,
    keys: BTreeSet<Key>,
    /// The fewest commits that make a member in any repository where they are one.
    bar: u32,
    /// All their sightings, by committer date once they are in a fleet.
    sightings: BString,
}

#[derive(Debug, Default)]
pub struct Fleet {
    members: Vec<Member>,
    by_key: BTreeMap<Key, usize>,
    digest: u64,
}

impl Member {
    /// The members that `team` has once it has counted `commits`.
    pub fn all_of(mut team: Team, commits: &[Commit]) -> Vec<Self> {
        let mut count = |commit: &Commit| {
            let (keys, sighting) = (identity::keys(&commit.author.name, &commit.author.email), Sighting::of(commit));
            (team.learn(&keys, &commit.author, sighting, None), keys, sighting)
        };
        let counted: Vec<_> = commits.iter().map(&mut count).collect();
        let blank = |id| (id, Self { name: team.person(id).name.clone(), bar: team.bar(), ..Self::default() });
        let mut members: BTreeMap<_, _> = team.members().into_iter().map(blank).collect();
        for (id, keys, sighting) in counted {
            if let Some(member) = members.get_mut(&team.resolve(id)) {
                member.keys.extend(keys);
                member.sightings.extend_from_slice(bytemuck::bytes_of(&sighting));
            }
        }
        members.into_values().collect()
    }

    fn sightings(&self) -> &[Sighting] {
        bytemuck::try_cast_slice(&self.sightings).unwrap_or_default()
    }

    fn absorb(&mut self, mut other: Self) {
        self.bar = self.bar.min(other.bar);
        self.keys.append(&mut other.keys);
        self.sightings.append(&mut other.sightings);
    }

    /// Orders the sightings, and drops the repeats that forks bring.
    fn settle(&mut self) {
        let mut sightings = self.sightings().to_vec();
        sightings.sort_by_cached_key(|sighting| (sighting.committed, bytemuck::bytes_of(sighting).to_vec()));
        sightings.dedup_by(|a, b| bytemuck::bytes_of(a) == bytemuck::bytes_of(b));
        self.sightings = bytemuck::cast_slice::<_, u8>(&sightings).into();
    }
}

impl Fleet {
    /// Joins the members who share a name or an address, under the name that they use where they commit most.
    pub fn new(mut found: Vec<Member>) -> Self {
        found.sort_by_key(|member| std::cmp::Reverse(member.sightings.len()));
        let mut fleet = Self::default();
        for member in found {
            let same: BTreeSet<usize> = member.keys.iter().filter_map(|key| fleet.by_key.get(key).copied()).collect();
            let at = same.first().copied().unwrap_or(fleet.members.len());
            if same.is_empty() {
                fleet.members.push(Member { name: member.name.clone(), bar: member.bar, ..Member::default() });
            }
            let merged: Vec<_> = same.iter().skip(1).map(|&other| std::mem::take(&mut fleet.members[other])).collect();
            for other in merged.into_iter().chain([member]) {
                fleet.by_key.extend(other.keys.iter().map(|&key| (key, at)));
                fleet.members[at].absorb(other);
            }
        }
        fleet.members.retain(|member| !member.keys.is_empty());
        fleet.members.iter_mut().for_each(Member::settle);
        Self::indexed(fleet.members)
    }

    pub fn load(path: &Path) -> Result<Self> {
        let file = TensorFile::open(path, KIND, VERSION);
        let members = file.and_then(|file| file.verify().and_then(|()| file.value("members")));
        members
            .map(Self::indexed)
            .map_err(|error| anyhow::anyhow!("{error:#}; make it with `softid audit --write-habits`"))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let mut out = TensorWriter::default();
        out.value("members", &self.members);
        out.save(path, KIND, VERSION).context("the habits were not saved")
    }

    pub fn member_count(&self) -> usize {
        self.members.len()
    }

    /// Differs when the habits do.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    pub fn name_of(&self, name: &str, email: &str) -> Option<&str> {
        self.find(&identity::keys(name.as_bytes(), email.as_bytes())).map(|member| member.name.as_str())
    }

    /// The newest sightings of the member that `keys` name, if they were one by `time`.
    pub(super) fn habits(&self, keys: &[Key], time: i64) -> Option<&[Sighting]> {
        let member = self.find(keys)?;
        let all = member.sightings();
        let end = all.partition_point(|sighting| i64::from(sighting.committed) < time - LAG);
        (end >= member.bar as usize).then(|| &all[end.saturating_sub(Sightings::KEPT)..end])
    }

    fn find(&self, keys: &[Key]) -> Option<&Member> {
        keys.iter().find_map(|key| self.by_key.get(key)).map(|&at| &self.members[at])
    }

    fn indexed(members: Vec<Member>) -> Self {
        let (mut by_key, mut digest) = (BTreeMap::new(), Xxh3::new());
        for (at, member) in members.iter().enumerate() {
            by_key.extend(member.keys.iter().map(|&key| (key, at)));
            member.keys.iter().for_each(|key| digest.update(&key.to_le_bytes()));
            digest.update(&member.bar.to_le_bytes());
            digest.update(&member.sightings);
        }
        Self { members, by_key, digest: digest.digest() }
    }
}
