//! How often has each lane used these features lately? Naive Bayes over faded counts.
//!
//! Regression learns what sets writers apart; counts notice what a writer has never done. They err differently.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    lanes::{Feature, LANES, VISITOR_LANE},
    tensors::{Array, TensorFile, TensorWriter},
};

/// The counts in a row. Features beyond it wrap around.
const WIDTH: usize = 1 << 13;
/// The row of all documents. Each lane's row follows.
const EVERYONE: usize = 0;
/// What a document adds to a count. It grows, which fades the earlier ones, until the row is halved.
const STEP: f32 = 16.0;
/// Every feature is taken to have been used this often.
const PSEUDO_COUNT: f32 = 2.0;
/// Added to a document's length, so that a very short one says little.
const PADDING: f32 = 20.0;

/// How a row is kept.
struct Memory {
    /// What is left of its counts after each of its documents.
    fade: f32,
    /// It starts as this many documents written the way that everyone does.
    prior: f32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Totals {
    step: f32,
    documents: f32,
    features: f32,
}

#[derive(Clone, Debug, Default)]
pub struct Tallies {
    counts: Array<u16>,
    totals: Vec<Totals>,
}

impl Tallies {
    /// For each of the lanes, how much likelier it is than everyone to use these features, as a mean logarithm.
    pub fn read<const N: usize>(&self, features: &[Feature], lanes: [usize; N]) -> [f32; N] {
        let Some(all) = self.totals.first() else { return [0.0; N] };
        let (everyone, length) = (self.row(EVERYONE), all.features / all.documents);
        lanes.map(|lane| {
            let Some(own) = self.totals.get(1 + lane) else { return 0.0 };
            let (counts, prior) = (self.row(1 + lane), memory(1 + lane).prior * length * own.step);
            let (scale, floor) = ((all.features + all.step) / (own.features + prior), prior / (own.features + prior));
            let ratio = |&feature: &Feature| {
                let at = usize::from(feature) % WIDTH;
                f64::from(scale * f32::from(counts[at]) / (f32::from(everyone[at]) + PSEUDO_COUNT * all.step) + floor)
            };
            // One logarithm serves many features.
            let sum: f64 = features.chunks(32).map(|chunk| chunk.iter().map(ratio).product::<f64>().ln()).sum();
            sum as f32 / (features.len() as f32 + PADDING)
        })
    }

    /// `weight` is at most 1.
    pub fn learn(&mut self, features: &[Feature], lane: usize, weight: f32) {
        if features.is_empty() {
            return;
        }
        let rows = self.totals.len().max(lane + 2);
        self.totals.resize(rows, Totals { step: STEP, documents: 0.0, features: 0.0 });
        self.counts.to_mut().resize(rows * WIDTH, 0);
        for row in [EVERYONE, 1 + lane] {
            let (counts, totals) = (&mut self.counts.to_mut()[row * WIDTH..][..WIDTH], &mut self.totals[row]);
            totals.step /= memory(row).fade;
            if totals.step >= 2.0 * STEP {
                counts.iter_mut().for_each(|count| *count /= 2);
                *totals = Totals {
                    step: totals.step / 2.0,
                    documents: totals.documents / 2.0,
                    features: totals.features / 2.0,
                };
            }
            let added = (weight * totals.step).ceil();
            for &feature in features {
                let count = &mut counts[usize::from(feature) % WIDTH];
                *count = count.saturating_add(added as u16);
            }
            totals.documents += added;
            totals.features += added * features.len() as f32;
        }
    }

    pub fn save<'a>(&'a self, name: &str, out: &mut TensorWriter<'a>) {
        out.array(&format!("{name}.counts"), &self.counts);
        out.value(&format!("{name}.totals"), &self.totals);
    }

    pub fn load(name: &str, from: &TensorFile) -> Result<Self> {
        let tallies =
            Self { counts: from.array(&format!("{name}.counts"))?, totals: from.value(&format!("{name}.totals"))? };
        let rows = tallies.totals.len();
        from.require(rows <= 1 + LANES && tallies.counts.len() == rows * WIDTH, name)?;
        Ok(tallies)
    }

    fn row(&self, row: usize) -> &[u16] {
        &self.counts[row * WIDTH..][..WIDTH]
    }
}

fn memory(row: usize) -> Memory {
    match row.checked_sub(1) {
        None => Memory { fade: 0.999, prior: 0.0 },
        Some(VISITOR_LANE) => Memory { fade: 0.997, prior: 40.0 },
        Some(_) => Memory { fade: 0.985, prior: 10.0 },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lane_is_likelier_to_use_its_own_features_until_its_habits_change() {
        let mut rng = fastrand::Rng::with_seed(6);
        let mut document = |style: u16| -> Vec<Feature> {
            (0..50).map(|at| rng.u16(..200) + if at < 20 { 500 * style } else { 0 }).collect()
        };
        let mut tallies = Tallies::default();
        assert_eq!(tallies.read(&document(1), [1]), [0.0]);
        (0..5000).for_each(|turn| tallies.learn(&document(1 + turn % 3), usize::from(turn % 3), 1.0));
        let [visitors, own, unused] = tallies.read(&document(2), [0, 1, 9]);
        assert!(own > 0.1 && visitors < -0.1 && unused == 0.0, "{own} {visitors} {unused}");

        (0..400).for_each(|_| tallies.learn(&document(7), 1, 0.3));
        assert!(tallies.read(&document(2), [1])[0] < 0.0 && tallies.read(&document(7), [1])[0] > 0.1);
    }
}
