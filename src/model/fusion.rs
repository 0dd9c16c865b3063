//! Turns measurements into evidence, and evidence into odds. `bench/fit.py` fits the constants.

use std::sync::LazyLock;

use serde::Deserialize;

/// The constants in `fusion.json`.
pub static FITTED: LazyLock<Fitted> =
    LazyLock::new(|| serde_json::from_str(include_str!("fusion.json")).expect("fusion.json is tested"));

#[derive(Deserialize)]
pub struct Fitted {
    pub message: Channel,
    pub code: Channel,
    pub clock: Channel,
    pub passage: Channel,
    /// Someone who takes a member's name; also their clock; also their message; or their whole commit.
    pub forgers: [Kind; 4],
    /// A deliberate attack, with rare traits: in the attacker's own hand, or hidden in a member's commit.
    pub attacks: [Kind; 2],
    pub tail: Tail,
    /// For each trait, the share of commits that have it in a typical repository.
    pub trait_rates: Vec<f32>,
}

/// A network with one hidden layer, from a channel's measurements to log odds that a stranger made them.
#[derive(Deserialize)]
pub struct Channel {
    /// For each hidden unit: its bias, its output weight, then a weight per input.
    units: Vec<Vec<f32>>,
    /// The bias, then a weight per input.
    direct: Vec<f32>,
}

/// One hypothesis about who made a commit.
#[derive(Deserialize)]
pub struct Kind {
    pub bias: f32,
    /// For the message, the code, the clock, the most foreign passage, traits and stamps.
    pub weights: [f32; 6],
}

/// Where genuine commits' log odds lie in a typical repository.
#[derive(Deserialize)]
pub struct Tail {
    pub q90: f32,
    pub q99: f32,
    /// How much higher the 99th percentile is among commits that add code, for which the budget must hold too.
    pub margin: f32,
    /// How many log odds of rarity one log odds of evidence is worth, around `q99`.
    pub slope: f32,
}

impl Channel {
    pub fn evidence(&self, inputs: &[f32]) -> f32 {
        debug_assert_eq!(inputs.len() + 1, self.direct.len(), "the inputs changed; run bench/fit.py");
        let dot = |weights: &[f32]| weights.iter().zip(inputs).map(|(weight, input)| weight * input).sum::<f32>();
        let hidden = self.units.iter().map(|unit| unit[1] * softsign(unit[0] + dot(&unit[2..])));
        self.direct[0] + dot(&self.direct[1..]) + hidden.sum::<f32>()
    }

    /// For each of the first `count` inputs, how much lower the evidence would be if it were 0.
    pub fn parts(&self, inputs: &[f32], count: usize) -> Vec<f32> {
        if inputs.is_empty() {
            return Vec::new();
        }
        let (whole, mut without) = (self.evidence(inputs), inputs.to_vec());
        let part = |at: usize| {
            without[at] = 0.0;
            let rest = self.evidence(&without);
            without[at] = inputs[at];
            whole - rest
        };
        (0..count).map(part).collect()
    }
}

fn softsign(value: f32) -> f32 {
    value / (1.0 + value * value).sqrt()
}

/// Adds likelihoods that are given as logarithms.
pub fn add_odds(log_odds: &[f32]) -> f32 {
    let top = log_odds.iter().copied().fold(f32::MIN, f32::max);
    top + log_odds.iter().map(|value| (value - top).exp()).sum::<f32>().ln()
}
