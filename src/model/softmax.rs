//! Softmax regression with a wide margin, trained on random parts of each document.
//!
//! Most files give their author away by one pasted header, so plain training learns little else. Hiding most terms
//! at each step, and demanding a wide win, makes it learn the small habits that the other files depend on.

use rayon::prelude::*;

use super::linalg::{Sparse, normalise};
use super::linear::{Examples, Linear};

const EPOCHS: usize = 12;
/// A small corpus gets more epochs, up to this many steps in all.
const MIN_STEPS: usize = 5000;
/// The first step's size; it falls evenly to zero.
const RATE: f32 = 20.0;
/// How far the true class must lead before an example stops teaching.
const MARGIN: f32 = 45.0;
/// The share of a document's terms seen in one step.
const KEPT: f32 = 0.35;
/// A class less wrong than this is left alone, which makes most updates touch only a few.
const NEGLIGIBLE: f32 = 0.002;
/// For when there is nothing to hold out; about what is fitted when there is.
pub const DEFAULT_TEMPERATURE: f32 = MARGIN / 8.0;

/// Trains on unit vectors, reporting steps done and due.
pub fn train(examples: Examples<'_>, progress: &(dyn Fn(u64, u64) + Sync)) -> Linear {
    let (count, classes) = (examples.rows.len(), examples.classes());
    let mut model = Linear::new(examples, 0..classes);
    let epochs = EPOCHS.max(MIN_STEPS / count);
    // Examples of one batch are scored in parallel, which is harmless while few of them share a class.
    let batch = (classes / 16).clamp(1, 32);
    let mut random = fastrand::Rng::with_seed(0);
    let mut order: Vec<usize> = (0..count).collect();
    let (mut done, due) = (0, epochs * count);
    for _ in 0..epochs {
        random.shuffle(&mut order);
        for chosen in order.chunks(batch) {
            let (seed, rate) = (random.u64(..), RATE * (1.0 - done as f32 / due as f32));
            let lessons = chosen.par_iter().with_min_len(4).map(|&index| {
                let part = sample(&examples.rows[index], seed ^ index as u64);
                let steps = steps(model.scores(&part), examples.labels[index], rate);
                (part, steps)
            });
            for (part, steps) in lessons.collect::<Vec<_>>() {
                model.add(&part, &steps);
            }
            done += chosen.len();
            progress(done as u64, due as u64);
        }
    }
    model
}

/// A random part of a unit vector, scaled to score like the whole.
fn sample(row: &Sparse, seed: u64) -> Sparse {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut part, mut kept) = (row.clone(), 0);
    // Without a branch, which would be mispredicted a third of the time.
    for &entry in row {
        part[kept] = entry;
        kept += usize::from(random.f32_inclusive() < KEPT);
    }
    part.truncate(kept);
    normalise(&mut part);
    let scale = (row.len() as f32 / kept as f32).sqrt();
    part.iter_mut().for_each(|(_, value)| *value *= scale);
    part
}

fn steps(mut scores: Vec<f32>, label: usize, rate: f32) -> Vec<f32> {
    scores[label] -= MARGIN;
    let mut errors = probabilities(scores, 1.0);
    errors[label] -= 1.0;
    errors.into_iter().map(|error| if error.abs() > NEGLIGIBLE { -rate * error } else { 0.0 }).collect()
}

/// The softmax of `scores / temperature`.
pub fn probabilities(mut scores: Vec<f32>, temperature: f32) -> Vec<f32> {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    // The floor keeps results clear of subnormal numbers, which are slow.
    scores.iter_mut().for_each(|score| *score = ((*score - best) / temperature).max(-60.0).exp());
    let total: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
    scores
}

/// The temperature that best turns held-out scores into probabilities of their true classes.
pub fn fit_temperature(held_out: &[(Vec<f32>, usize)]) -> f32 {
    // Laplace's rule: even a perfect record leaves this much doubt.
    let doubt = 1.0 / (held_out.len() as f32 + 2.0);
    let loss = |temperature| {
        let losses = held_out.iter().map(|(scores, label)| {
            let shares = probabilities(scores.clone(), temperature);
            -(1.0 - doubt) * shares[*label].ln() - doubt * (1.0 - shares[*label]).max(1e-7).ln()
        });
        losses.sum::<f32>()
    };
    let candidates = (-15..=25).map(|step| DEFAULT_TEMPERATURE * 1.1f32.powi(step));
    let best = candidates.map(|temperature| (loss(temperature), temperature)).min_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|_| !held_out.is_empty()).map_or(DEFAULT_TEMPERATURE, |(_, temperature)| temperature)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_habit_is_learned_even_when_a_header_would_do() {
        let row = |class: u32| {
            let mut row: Sparse = (0..40).map(|term| (class * 40 + term, 1.0)).collect();
            normalise(&mut row);
            row
        };
        let rows = [row(0), row(1), row(2)];
        let model = train(Examples { rows: &rows, labels: &[0, 1, 2], terms: 120 }, &|_, _| ());
        let scores = model.scores(&rows[1][..3]);
        assert!(scores[1] > scores[0].max(scores[2]), "{scores:?}");
    }

    #[test]
    fn the_temperature_matches_confidence_to_accuracy() {
        let held_out: Vec<_> = (0..500).map(|index| (vec![20.0, 0.0], usize::from(index % 5 == 0))).collect();
        let confidence = probabilities(vec![20.0, 0.0], fit_temperature(&held_out))[0];
        assert!((confidence - 0.8).abs() < 0.02, "{confidence}");
    }
}
