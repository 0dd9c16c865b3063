//! Everything learned from a repository, and the model file that holds it.

use std::path::Path;

use anyhow::{Context, Result};
use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{familiar::Familiar, firsts::Rarity, records::Records, taint::Taint};
use crate::{
    features::views::{NAMES, VIEWS},
    git::Id,
    model::{
        calibration::Calibration,
        lanes::LANES,
        style::Style,
        tensors::{TensorFile, TensorWriter},
    },
    settings::Settings,
    team::{PersonId, Team},
};

const KIND: &str = "softid model";
/// Raise this whenever features, constants or layout change: an older model is then rebuilt.
pub const VERSION: u32 = 5;
/// With fewer commits learned there is nothing to compare with.
pub const MIN_COMMITS: u32 = 20;

#[derive(Clone, Default)]
pub struct Knowledge {
    pub team: Team,
    pub styles: [Style; VIEWS],
    pub familiar: Familiar,
    /// The verdict that each commit got before it was learned.
    pub records: Records,
    pub state: State,
}

/// The parts that are small enough to parse.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// The newest commit read.
    pub tip: Option<Id>,
    pub learned: u32,
    /// The latest committer date on the history read.
    pub latest: i64,
    /// Seconds that the history has run, by its committer dates, with long pauses cut short.
    pub clock: i64,
    /// Of the settings that shaped it.
    pub fingerprint: u64,
    /// Faded counts of the commits in each lane.
    pub lane_counts: [f32; LANES],
    /// The same, fading slowly.
    pub lane_loads: [f32; LANES],
    /// Who committed last in each lane.
    pub lane_owners: [Option<PersonId>; LANES],
    /// The usual share of unseen n-grams in a commit.
    pub usual_novelty: f32,
    pub rarity: Rarity,
    pub members: Calibration,
    /// Of the evidence that outsiders' commits hold a payload.
    pub outsiders: Calibration,
    /// Suspect commits that wait to be learned.
    pub held: Vec<Held>,
    pub taint: Taint,
    /// The newest code, which SoftId has not learned yet, and when it last learned.
    pub backlog: std::collections::VecDeque<BString>,
    pub softid_learned_at: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Held {
    pub id: Id,
    pub digest: String,
    /// When it landed, by the history's clock.
    pub since: i64,
    /// What calibration takes from it once it is learned.
    pub log_odds: f32,
}

impl Knowledge {
    pub fn new(settings: &Settings) -> Self {
        let mut knowledge = Self::default();
        knowledge.team.configure(&settings.roster, &settings.former);
        knowledge
    }

    /// Maps the model file that the settings name.
    pub fn load(settings: &Settings) -> Result<Self> {
        let read = || {
            let file = TensorFile::open(&settings.model, KIND, VERSION)?;
            let (verified, knowledge) = rayon::join(|| file.verify(), || Self::from_file(&file));
            verified.and(knowledge)
        };
        let mut knowledge = read().map_err(|error| anyhow::anyhow!("{error:#}; run `softid train` to rebuild it"))?;
        knowledge.team.configure(&settings.roster, &settings.former);
        Ok(knowledge)
    }

    /// Replaces the file in one step: a reader sees the old model or the new one.
    pub fn save(&mut self, path: &Path) -> Result<()> {
        self.records.settle();
        let mut out = TensorWriter::default();
        out.value("team", &self.team);
        out.value("state", &self.state);
        self.styles.iter().zip(NAMES).for_each(|(style, name)| style.save(name, &mut out));
        self.familiar.save(&mut out);
        self.records.save(&mut out);
        out.save(path, KIND, VERSION).context("the model was not updated")
    }

    pub fn is_young(&self) -> bool {
        self.state.learned < MIN_COMMITS
    }

    /// Each lane's share of recent commits.
    pub fn lane_shares(&self) -> [f32; LANES] {
        let total = self.state.lane_counts.iter().sum::<f32>().max(1.0);
        self.state.lane_counts.map(|count| count / total)
    }

    fn from_file(file: &TensorFile) -> Result<Self> {
        let mut styles = <[Style; VIEWS]>::default();
        for (style, name) in styles.iter_mut().zip(NAMES) {
            *style = Style::load(name, file)?;
        }
        Ok(Self {
            team: file.value("team")?,
            styles,
            familiar: Familiar::load(file)?,
            records: Records::load(file)?,
            state: file.value("state")?,
        })
    }
}
