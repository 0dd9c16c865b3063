//! Who writes like this? Online regression from hashed features onto one output lane per writer.
//!
//! It is a Kalman filter with a diagonal covariance that all lanes share. A feature's weights for every
//! lane fill one cache line, so a document costs one pass over its features however large the team.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use super::{
    linalg::vectorised,
    rehearsal::{Document, Rehearsal},
    tensors::{Array, TensorFile, TensorWriter},
};

pub const LANES: usize = 31;
/// The lane of everyone who has none of their own.
pub const VISITOR_LANE: usize = 0;
/// How many features there are, and how many rows a table grows to.
pub const FEATURES: usize = 1 << 14;
/// The last cell of a row: how far the feature's weights have settled, from 0 to 1.
const SETTLED: usize = LANES;
/// Rows hold fixed-point numbers with this many bits after the point.
const POINT: u32 = 14;
const ONE: f32 = (1 << POINT) as f32;
const MIN_ROWS: usize = 1 << 10;
/// The table doubles whenever it has fewer rows than this for each document learned.
const ROWS_PER_DOCUMENT: usize = 64;
/// How much of an error is put down to chance, against 1 for a document of wholly new features.
const NOISE: f32 = 0.25;
/// Features come in groups that a diagonal covariance cannot see, so each settles this much faster.
const SETTLING: f32 = 4.0;
/// Added to a document's length, so that a very short one says little.
const PADDING: f32 = 20.0;
/// People change: after this many documents, weights fade a little and are less settled.
const FADE_EVERY: u32 = 256;
const WEIGHT_KEPT: f32 = 0.98;
const SETTLED_KEPT: f32 = 0.9;
/// Earlier documents gone over again for each new one.
const REHEARSALS: usize = 2;

/// Below `FEATURES`.
pub type Feature = u16;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
struct Row([i16; LANES + 1]);

#[derive(Clone, Debug, Default)]
pub struct Lanes {
    rows: Array<Row>,
    rehearsal: Rehearsal,
    learned: u32,
}

/// What the model makes of one document.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// For each lane, how much likelier it is than its share of the documents.
    pub lift: [f32; LANES],
    /// How little is known of its features, from 0 to 1.
    unfamiliar: f32,
}

impl Lanes {
    pub fn read(&self, features: &[Feature]) -> Reading {
        if self.rows.is_empty() || features.is_empty() {
            return Reading::default();
        }
        vectorised(
            #[inline(always)]
            || read(&self.rows, features),
        )
    }

    /// Learns a document, then goes over earlier ones again: one pass alone leans on the last few too much.
    pub fn learn(&mut self, document: &Document) {
        if document.features.is_empty() {
            return;
        }
        self.make_room();
        self.rehearsal.remember(document);
        self.learned += 1;
        let (rows, rehearsal) = (self.rows.to_mut(), &self.rehearsal);
        let mut rng = fastrand::Rng::with_seed(self.learned.into());
        let fades = self.learned.is_multiple_of(FADE_EVERY);
        vectorised(
            #[inline(always)]
            || {
                update(rows, document);
                for _ in 0..REHEARSALS {
                    update(rows, &rehearsal.recall(&mut rng));
                }
                if fades {
                    fade(rows);
                }
            },
        );
    }

    pub fn save<'a>(&'a self, name: &str, out: &mut TensorWriter<'a>) {
        out.array(name, &self.rows);
        out.value(&format!("{name}.learned"), &self.learned);
        self.rehearsal.save(name, out);
    }

    pub fn load(name: &str, from: &TensorFile) -> Result<Self> {
        let rows = from.array::<Row>(name)?;
        from.require(rows.is_empty() || rows.len().is_power_of_two(), name)?;
        Ok(Self { rows, rehearsal: Rehearsal::load(name, from)?, learned: from.value(&format!("{name}.learned"))? })
    }

    /// Doubling copies the table, so every feature finds the same weights as before.
    fn make_room(&mut self) {
        let rows = self.rows.to_mut();
        if rows.is_empty() {
            rows.resize(MIN_ROWS, Row::zeroed());
        } else if rows.len() < FEATURES.min(self.learned as usize * ROWS_PER_DOCUMENT) {
            rows.extend_from_within(..);
        }
    }
}

/// The value of each feature in a document's vector.
fn value(features: &[Feature]) -> f32 {
    (features.len() as f32 + PADDING).sqrt().recip()
}

#[inline(always)]
fn read(rows: &[Row], features: &[Feature]) -> Reading {
    let (mut sums, mask) = ([0i32; LANES + 1], rows.len() - 1);
    for &feature in features {
        for (sum, &cell) in sums.iter_mut().zip(&rows[usize::from(feature) & mask].0) {
            *sum = sum.wrapping_add(cell.into());
        }
    }
    let scale = value(features) / ONE;
    Reading {
        lift: std::array::from_fn(|lane| sums[lane] as f32 * scale),
        unfamiliar: 1.0 - sums[SETTLED] as f32 / ONE / features.len() as f32,
    }
}

#[inline(always)]
fn update(rows: &mut [Row], document: &Document) {
    let (features, mask) = (document.features, rows.len() - 1);
    let (reading, value) = (read(rows, features), value(features));
    let gain = value / (reading.unfamiliar * features.len() as f32 * value * value + NOISE);
    // What a wholly unsettled row moves by. One more bit of precision, since most steps are tiny.
    let mut step = [0i16; LANES + 1];
    for (lane, (share, lift)) in document.shares.iter().zip(reading.lift).enumerate() {
        // Being surer than certain is no error.
        let error = if lane == document.lane { (1.0 - share - lift).max(0.0) } else { (-share - lift).min(0.0) };
        step[lane] = (2.0 * ONE * gain * error).round() as i16;
    }
    let settling = (2.0 * ONE * (SETTLING * gain * value).min(0.25)) as i32;
    for &feature in features {
        let row = &mut rows[usize::from(feature) & mask].0;
        let variance = (1 << POINT) - row[SETTLED];
        for (cell, &step) in row.iter_mut().zip(&step) {
            *cell = cell.saturating_add(multiply(step, variance));
        }
        row[SETTLED] +=
            ((((settling * i32::from(variance)) >> POINT) * i32::from(variance) + (1 << POINT)) >> 15) as i16;
    }
}

#[inline(always)]
fn fade(rows: &mut [Row]) {
    let mut kept = [(2.0 * ONE * WEIGHT_KEPT) as i16; LANES + 1];
    kept[SETTLED] = (2.0 * ONE * SETTLED_KEPT) as i16;
    for Row(row) in rows {
        for (cell, &kept) in row.iter_mut().zip(&kept) {
            *cell = multiply(kept, *cell);
        }
    }
}

/// `factor` has 15 bits after the point. The rounded product is taken in halves, so vectors stay 16 bits wide.
#[inline(always)]
fn multiply(factor: i16, value: i16) -> i16 {
    let (high, low) = (((i32::from(factor) * i32::from(value)) >> 16) as i16, factor.wrapping_mul(value) as u16);
    (high << 1).wrapping_add((((low >> 14) + 1) >> 1) as i16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_tells_writers_apart_by_features_it_was_never_told_about() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut document = |writer: usize| -> Vec<Feature> {
            let word =
                |habit: bool, word: u32| crate::model::ngram::mix(word.into(), if habit { writer as u64 } else { 9 });
            (0..60).map(|at| word(at < 15, rng.u32(0..if at < 15 { 40 } else { 2000 })) as Feature).collect()
        };
        let mut shares = [0.0; LANES];
        shares[..3].fill(1.0 / 3.0);
        let mut lanes = Lanes::default();
        (0..600).for_each(|turn| lanes.learn(&Document { features: &document(turn % 3), lane: turn % 3, shares }));
        assert_eq!(lanes.rows.len(), FEATURES);
        for writer in (0..3).cycle().take(30) {
            let lift = lanes.read(&document(writer)).lift;
            assert_eq!((0..LANES).max_by(|&a, &b| lift[a].total_cmp(&lift[b])), Some(writer));
        }
    }
}
