//! What is remembered of each of a person's recent commits.

use bytemuck::{Pod, Zeroable};

use super::identity;
use crate::{
    features::{mannerisms::Mannerisms, traits::Traits, views::VIEWS},
    git::{Commit, Signature},
};

/// One commit's clock, stamps and style. Packed, so that a person's sightings load as plain bytes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Sighting {
    /// The author date.
    pub time: u32,
    pub committed: u32,
    /// Minutes east of UTC.
    pub zone: i16,
    pub committer_zone: i16,
    /// The exact spellings of the author and the committer, hashed.
    pub identity: u32,
    pub committer: u32,
    pub traits: Traits,
    /// For each view, how well the commit fitted its author, in hundredths.
    pub fit: [i8; VIEWS],
    pub mannerisms: Mannerisms,
    flags: u8,
}

/// Who made the commit object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Author,
    /// A forge, as for a squash or an edit in its web interface.
    Host,
    Colleague,
}

const BY_AUTHOR: u8 = 1;
const BY_HOST: u8 = 2;
const SIGNED: u8 = 4;
const MEASURED: u8 = 8;
const MERGE: u8 = 16;
const SKIMMED: u8 = 32;

impl Sighting {
    pub fn of(commit: &Commit) -> Self {
        let (author, committer) = (&commit.author, &commit.committer);
        let route = if author.name == committer.name || author.email.eq_ignore_ascii_case(&committer.email) {
            BY_AUTHOR
        } else if identity::is_generic_address(&committer.email) {
            BY_HOST
        } else {
            0
        };
        Self {
            time: author.time as u32,
            committed: committer.time as u32,
            zone: author.zone,
            committer_zone: committer.zone,
            identity: identity::exact(&author.name, &author.email) as u32,
            committer: identity::exact(&committer.name, &committer.email) as u32,
            flags: route
                | if commit.is_merge() { MERGE } else { 0 }
                | if matches!(commit.signature, Signature::None | Signature::Uncommitted) { 0 } else { SIGNED },
            ..Self::zeroed()
        }
    }

    /// Takes a patch to be committed the way that its author's last commit was.
    pub fn assume_committed_like(&mut self, last: &Self) {
        (self.committer, self.flags) =
            (last.committer, self.flags & MEASURED | last.flags & (BY_AUTHOR | BY_HOST | SIGNED));
    }

    pub fn route(&self) -> Route {
        match self.flags {
            flags if flags & BY_AUTHOR != 0 => Route::Author,
            flags if flags & BY_HOST != 0 => Route::Host,
            _ => Route::Colleague,
        }
    }

    pub fn is_signed(&self) -> bool {
        self.flags & SIGNED != 0
    }

    pub fn is_merge(&self) -> bool {
        self.flags & MERGE != 0
    }

    /// Whether its diff went unread, so that only its stamps and message are known.
    pub fn is_skimmed(&self) -> bool {
        self.flags & SKIMMED != 0
    }

    pub fn mark_skimmed(&mut self) {
        self.flags |= SKIMMED;
    }

    /// Whether `fit` is filled in.
    pub fn is_measured(&self) -> bool {
        self.flags & MEASURED != 0
    }

    pub fn measure(&mut self, fit: [f32; VIEWS]) {
        self.fit = fit.map(|value| (value * 100.0).round() as i8);
        self.flags |= MEASURED;
    }

    /// The minute of the day on the author's clock.
    pub fn local_minute(&self) -> i32 {
        (self.local_seconds() / 60).rem_euclid(1440) as i32
    }

    /// From 0 for Monday.
    pub fn weekday(&self) -> usize {
        (self.local_seconds().div_euclid(86_400) + 3).rem_euclid(7) as usize
    }

    fn local_seconds(&self) -> i64 {
        i64::from(self.time) + 60 * i64::from(self.zone)
    }
}

/// The newest sightings of someone, oldest first.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Sightings(bstr::BString);

impl Sightings {
    /// Enough for a year or more of most people's commits.
    pub const KEPT: usize = 256;

    pub fn push(&mut self, sighting: Sighting) {
        if self.len() >= Self::KEPT {
            self.0.drain(..size_of::<Sighting>());
        }
        self.0.extend_from_slice(bytemuck::bytes_of(&sighting));
    }

    /// Both lists as one, by date.
    pub fn merged(&self, other: &[Sighting]) -> Self {
        let mut all = [self, other].concat();
        all.sort_by_key(|sighting| sighting.committed);
        Self(bytemuck::cast_slice::<_, u8>(&all[all.len().saturating_sub(Self::KEPT)..]).into())
    }
}

impl std::ops::Deref for Sightings {
    type Target = [Sighting];

    fn deref(&self) -> &[Sighting] {
        bytemuck::try_cast_slice(&self.0).unwrap_or_default()
    }
}
