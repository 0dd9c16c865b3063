//! Who writes like this? Online least squares from hashed features onto one output lane per writer.
//!
//! It is a Kalman filter with a diagonal covariance that all lanes share. A feature's weights for every
//! lane sit in one row, so a document costs one pass over its features however large the team.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use super::{
    linalg::vectorised,
    tensors::{Array, TensorFile, TensorWriter},
};

pub const LANES: usize = 30;
/// The rest of a row: how far the feature's weights have settled, and how many recent documents had it.
const SETTLED: usize = LANES;
const FREQUENCY: usize = LANES + 1;
const MIN_ROWS: usize = 1 << 10;
/// The table doubles whenever it has fewer rows than this for each document learned.
const ROWS_PER_DOCUMENT: usize = 64;
/// People change, so what was learned fades a little after this many documents.
const FADE_EVERY: u32 = 256;

pub static K: std::sync::LazyLock<Vec<f32>> = std::sync::LazyLock::new(|| {
    let mut k = vec![0.5, 2.0, 0.05, 0.9, 0.98, 10.0, 0.0, 0.0, 0.0, 0.0];
    for kv in std::env::var("K").unwrap_or_default().split(',').filter_map(|x| x.split_once('=')) {
        k[kv.0.parse::<usize>().unwrap()] = kv.1.parse().unwrap();
    }
    k
});

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
struct Row([f32; LANES + 2]);

#[derive(Clone, Debug, Default)]
pub struct Lanes {
    rows: Array<Row>,
    learned: u32,
    /// The faded count that `FREQUENCY` is out of.
    recent: f32,
}

/// What the model makes of one document.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// For each lane, how much likelier it is than its share of the documents.
    pub lift: [f32; LANES],
    /// The share of its features that few recent documents had.
    pub unfamiliar: f32,
}

impl Lanes {
    pub fn read(&self, features: &[u32]) -> Reading {
        if self.rows.is_empty() || features.is_empty() {
            return Reading::default();
        }
        let sums = vectorised(
            #[inline(always)]
            || Sums::over(&self.rows, features, self.recent),
        );
        let lift = std::array::from_fn(|lane| sums.weights[lane] / sums.length.sqrt());
        Reading { lift, unfamiliar: sums.length / features.len() as f32 }
    }

    /// Learns that `lane` wrote a document, when each lane had written `shares` of the documents.
    pub fn learn(&mut self, features: &[u32], lane: usize, shares: &[f32; LANES], max_rows: usize) {
        if features.is_empty() {
            return;
        }
        self.make_room(max_rows);
        let (rows, recent) = (self.rows.to_mut(), self.recent);
        let (noise, settle, sharp) = (K[0], K[1], K[6]);
        vectorised(
            #[inline(always)]
            || {
                let sums = Sums::over(rows, features, recent);
                let scale = sums.length.sqrt().recip();
                let spread = sums.variance * scale * scale + noise;
                let mut error = [0.0; LANES + 2];
                let mut predicted: [f32; LANES] = std::array::from_fn(|at| shares[at] + sums.weights[at] * scale);
                if sharp > 0.0 {
                    predicted =
                        std::array::from_fn(|at| (shares[at] + 0.003) * (sharp * sums.weights[at] * scale).exp());
                    let total: f32 = predicted.iter().sum();
                    predicted = predicted.map(|p| p / total);
                }
                for at in 0..LANES {
                    error[at] = f32::from(at == lane) - predicted[at];
                }
                let (mask, common) = (rows.len() - 1, commonness(recent));
                for &feature in features {
                    let row = &mut rows[feature as usize & mask].0;
                    let value = rarity(row, common).sqrt() * scale;
                    let variance = 1.0 - row[SETTLED];
                    let gain = variance * value / spread;
                    let (settled, frequency) =
                        (row[SETTLED] + (settle * gain * value).min(0.5) * variance, row[FREQUENCY] + 1.0);
                    row.iter_mut().zip(error).for_each(|(weight, error)| *weight += gain * error);
                    (row[SETTLED], row[FREQUENCY]) = (settled, frequency);
                }
            },
        );
        self.learned += 1;
        self.recent += 1.0;
        if self.learned.is_multiple_of(FADE_EVERY) {
            self.fade();
        }
    }

    pub fn save<'a>(&'a self, name: &str, out: &mut TensorWriter<'a>) {
        out.array(name, &self.rows);
        out.value(&format!("{name}.counts"), &(self.learned, self.recent));
    }

    pub fn load(name: &str, from: &TensorFile) -> Result<Self> {
        let rows = from.array::<Row>(name)?;
        from.require(rows.is_empty() || rows.len().is_power_of_two(), name)?;
        let (learned, recent) = from.value(&format!("{name}.counts"))?;
        Ok(Self { rows, learned, recent })
    }

    /// Doubling copies the table, so every feature finds the same weights as before.
    fn make_room(&mut self, max_rows: usize) {
        let rows = self.rows.to_mut();
        if rows.is_empty() {
            rows.resize(MIN_ROWS, Row::zeroed());
        } else if rows.len() < max_rows.min(self.learned as usize * ROWS_PER_DOCUMENT) {
            rows.extend_from_within(..);
        }
    }

    fn fade(&mut self) {
        let mut kept = [K[4]; LANES + 2];
        (kept[SETTLED], kept[FREQUENCY]) = (K[3], 0.85);
        self.recent *= kept[FREQUENCY];
        let rows = self.rows.to_mut();
        vectorised(
            #[inline(always)]
            || {
                for row in rows {
                    // The offset keeps unused weights from fading into subnormal numbers, which are slow.
                    row.0.iter_mut().zip(kept).for_each(|(value, kept)| *value = *value * kept + 1e-20);
                }
            },
        );
    }
}

struct Sums {
    weights: [f32; LANES + 2],
    /// The squared length of the document's vector.
    length: f32,
    variance: f32,
}

impl Sums {
    #[inline(always)]
    fn over(rows: &[Row], features: &[u32], recent: f32) -> Self {
        let mut sums = Self { weights: [0.0; LANES + 2], length: 0.0, variance: 0.0 };
        let (mask, common) = (rows.len() - 1, commonness(recent));
        for &feature in features {
            let row = &rows[feature as usize & mask].0;
            let squared = rarity(row, common);
            let value = squared.sqrt();
            sums.weights.iter_mut().zip(row).for_each(|(sum, weight)| *sum += value * weight);
            sums.length += squared;
            sums.variance += squared * (1.0 - row[SETTLED]);
        }
        sums
    }
}

/// The count of documents at which a feature is worth half as much.
fn commonness(recent: f32) -> f32 {
    K[2] * recent + 2.0
}

#[inline(always)]
fn rarity(row: &[f32; LANES + 2], common: f32) -> f32 {
    common / (common + row[FREQUENCY])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_tells_writers_apart_by_features_it_was_never_told_about() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut document = |writer: usize| -> Vec<u32> {
            let word = |habit: bool, word: u32| {
                crate::features::ngram::mix(word.into(), if habit { writer as u64 } else { 9 })
            };
            (0..60).map(|at| word(at < 15, rng.u32(0..if at < 15 { 40 } else { 2000 }))).collect()
        };
        let mut shares = [0.0; LANES];
        shares[..3].fill(1.0 / 3.0);
        let mut lanes = Lanes::default();
        (0..600).for_each(|turn| lanes.learn(&document(turn % 3), turn % 3, &shares, 1 << 12));
        assert_eq!(lanes.rows.len(), 1 << 12);
        for writer in (0..3).cycle().take(30) {
            let lift = lanes.read(&document(writer)).lift;
            assert_eq!((0..LANES).max_by(|&a, &b| lift[a].total_cmp(&lift[b])), Some(writer));
        }
    }
}
