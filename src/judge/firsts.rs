//! How surprising a commit's traits are, for this repository and this author.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    change::{File, Role},
    features::{
        text::hash,
        traits::{Scope, Trait, Traits},
    },
    model::fusion::FITTED,
    team::Sighting,
};

/// A narrower group's own rate counts as much as the wider one's once it has this many commits.
const TRUST_REPOSITORY: f32 = 200.0;
const TRUST_GROUP: f32 = 60.0;
/// Nothing that has honest uses is taken to be rarer than this.
const MIN_LINE_RATE: f32 = 0.0005;
const MAX_STAMP_FLOOR: f32 = 0.005;
/// Scripts are in about one commit in ten, and hold most of the lines that fetch, run or use secrets.
const SCRIPT_FACTOR: f32 = 8.0;
/// Traits come in clusters, so each one after the most surprising counts this much less.
const DISCOUNT: f32 = 0.8;
/// One new laptop changes several stamps.
const STAMP_DISCOUNT: f32 = 0.5;

/// How many commits had each trait.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Counts {
    commits: u32,
    with: BTreeMap<u8, u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rarity {
    all: Counts,
    /// A line that is routine in a shell script is not in C.
    by_extension: BTreeMap<u32, Counts>,
    committers: BTreeSet<u32>,
}

/// One trait, and how rare it is in the group of commits that it is compared with.
#[derive(Clone, Copy, Debug)]
pub struct Surprise {
    pub which: Trait,
    pub log_odds: f32,
    pub earlier: u32,
    pub out_of: u32,
}

impl Counts {
    fn of(&self, which: Trait) -> u32 {
        self.with.get(&(which as u8)).copied().unwrap_or(0)
    }

    fn add(&mut self, traits: Traits) {
        self.commits += 1;
        traits.iter().for_each(|which| *self.with.entry(which as u8).or_default() += 1);
    }
}

impl Rarity {
    pub fn learn(&mut self, sighting: &Sighting, by_extension: &BTreeMap<u32, Traits>) {
        self.all.add(sighting.traits);
        self.learn_committer(sighting);
        for (&extension, &traits) in by_extension {
            self.by_extension.entry(extension).or_default().add(traits);
        }
    }

    pub fn learn_committer(&mut self, sighting: &Sighting) {
        self.committers.insert(sighting.committer);
    }

    pub fn knows_committer(&self, sighting: &Sighting) -> bool {
        self.committers.contains(&{ sighting.committer })
    }

    /// How many commits wrote in files with this extension.
    pub fn commits_in(&self, extension: u32) -> u32 {
        self.by_extension.get(&extension).map_or(0, |counts| counts.commits)
    }

    /// The traits that are rarer here than in attacks, most surprising first. A line's are compared with
    /// commits to the same kind of `file`, the rest with the author's `own`.
    pub fn surprises(&self, traits: Traits, file: Option<&File>, own: &[Sighting]) -> Vec<Surprise> {
        let kind = file.and_then(|file| self.by_extension.get(&extension(file)));
        let is_script = file.is_some_and(|file| matches!(file.role, Role::Ci | Role::Build));
        let surprise = |which: Trait| {
            let smooth =
                |hits: u32, total: u32, prior: f32, trust: f32| (hits as f32 + trust * prior) / (total as f32 + trust);
            debug_assert_eq!(FITTED.trait_rates.len(), Trait::ALL.len(), "the traits changed; run bench/fit.py");
            let typical = FITTED.trait_rates.get(which as usize).copied().unwrap_or(0.01);
            let here = smooth(self.all.of(which), self.all.commits, typical, TRUST_REPOSITORY);
            let (earlier, out_of) = match which.scope() {
                Scope::Line => kind.map_or((0, 0), |counts| (counts.of(which), counts.commits)),
                scope => {
                    let known = own.iter().filter(|past| scope == Scope::Stamp || !past.is_skimmed());
                    known.fold((0, 0), |(with, all), past| (with + u32::from({ past.traits }.has(which)), all + 1))
                }
            };
            // Even the longest clean record leaves room for a first time, and anyone may get a new laptop.
            let floor = match which.scope() {
                Scope::Line if matches!(which, Trait::Invisible | Trait::PushedAside) => typical / 20.0,
                Scope::Line => MIN_LINE_RATE,
                Scope::File => typical / 5.0,
                Scope::Stamp => typical.min(MAX_STAMP_FLOOR),
            };
            let is_scripted = is_script && which.scope() == Scope::Line;
            let prior = if is_scripted { (here * SCRIPT_FACTOR).min(0.5) } else { here };
            let rate = smooth(earlier, out_of, prior, TRUST_GROUP) + floor;
            Surprise { which, log_odds: (which.share_of_attacks() / rate).ln(), earlier, out_of }
        };
        let mut surprises: Vec<_> = traits.iter().map(surprise).filter(|surprise| surprise.log_odds > 0.0).collect();
        surprises.sort_by(|a, b| b.log_odds.total_cmp(&a.log_odds));
        surprises
    }
}

/// The evidence of surprises that are in order.
pub fn total(surprises: &[Surprise]) -> f32 {
    let discount = |surprise: &Surprise| if surprise.which.scope() == Scope::Stamp { STAMP_DISCOUNT } else { DISCOUNT };
    surprises.iter().rev().fold(0.0, |rest, surprise| surprise.log_odds + discount(surprise) * rest)
}

/// Identifies a kind of file: its extension and its role.
pub fn extension(file: &File) -> u32 {
    hash(file.role as u8, file.extension())
}
