//! Weighs a commit's measurements into the odds that someone else made it.

use crate::model::fusion::{FITTED, Kind, add_odds};

/// The evidence of a commit with no passage at all.
pub const NO_PASSAGE: f32 = -8.0;
/// The top 5% of genuine commits. The top 1% then takes evidence of five to one.
const RARITY_WITHOUT_EVIDENCE: f32 = 3.0;

/// The inputs of the fitted channels. An empty one has nothing to say. `message` and `code` start with their
/// mannerisms.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Measurements {
    pub message: Vec<f32>,
    pub code: Vec<f32>,
    pub clock: Vec<f32>,
    pub passages: Vec<Vec<f32>>,
    pub firsts: f32,
    pub stamps: f32,
    /// How far history speaks for this commit's message, its code and its clock, each from 0 to 1.
    pub comparable: [f32; 3],
}

/// The evidence of each channel, in log odds.
#[derive(Clone, Debug)]
pub struct Weighed {
    /// The message, the code, the clock and the most foreign passage.
    pub channels: [f32; 4],
    pub passages: Vec<f32>,
    pub firsts: f32,
    pub stamps: f32,
}

impl Measurements {
    pub fn weigh(&self) -> Weighed {
        let fitted = &*FITTED;
        let channels = [(&fitted.message, &self.message), (&fitted.code, &self.code), (&fitted.clock, &self.clock)];
        let [message, code, clock] = std::array::from_fn(|at| {
            let (channel, inputs) = channels[at];
            let evidence = if inputs.is_empty() { 0.0 } else { channel.evidence(inputs) };
            // A likeness counts in any circumstances; a difference may be down to them.
            evidence.min(self.comparable[at] * evidence)
        });
        let passages: Vec<f32> = self.passages.iter().map(|inputs| fitted.passage.evidence(inputs)).collect();
        let passage = passages.iter().copied().fold(NO_PASSAGE, f32::max);
        let channels = [message, code, clock, passage];
        Weighed { channels, passages, firsts: self.firsts, stamps: self.stamps }
    }
}

impl Weighed {
    /// What each signal adds to each hypothesis, in the order of `SIGNALS`, after that hypothesis's bias.
    pub fn hypotheses(&self) -> Vec<(f32, [f32; 6])> {
        let [message, code, clock, passage] = self.channels;
        let parts = |kind: &Kind, passage: f32| {
            let signals = [message, code, clock, passage, self.firsts, self.stamps];
            (kind.bias, std::array::from_fn(|at| kind.weights[at] * signals[at]))
        };
        // A payload can be built from the project's own words, so a familiar passage clears no attack.
        let attacks = FITTED.attacks.iter().map(|kind| parts(kind, passage.max(0.0)));
        FITTED.forgers.iter().map(|kind| parts(kind, passage)).chain(attacks).collect()
    }

    /// The log odds that any hypothesis holds, so that faking one channel does not cancel the others.
    pub fn log_odds(&self) -> f32 {
        let odds: Vec<f32> = self.hypotheses().iter().map(|(bias, parts)| bias + parts.iter().sum::<f32>()).collect();
        add_odds(&odds)
    }

    /// The most rarity that this much evidence can earn. Where a team never varies, even a commit with nothing for or
    /// against it, such as a revert, is rare.
    pub fn ceiling(&self) -> f32 {
        RARITY_WITHOUT_EVIDENCE + self.hypotheses().iter().map(|(_, parts)| parts.iter().sum()).fold(0.0, f32::max)
    }

    /// The log odds that a passage is a payload, whoever wrote the rest.
    pub fn of_passage(passage: f32, firsts: f32) -> f32 {
        let odds = |kind: &Kind, passage: f32| kind.bias + kind.weights[3] * passage + kind.weights[4] * firsts;
        add_odds(&[odds(&FITTED.forgers[3], passage), odds(&FITTED.attacks[1], passage.max(0.0))])
    }

    pub fn payload(&self) -> f32 {
        Self::of_passage(self.channels[3], self.firsts)
    }
}
