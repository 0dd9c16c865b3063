//! One-vs-rest logistic regression with an L2 penalty: liblinear's objective, solved in the dual.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::linear::{Examples, Linear};

/// Classes solved together, sharing each pass over the examples.
const BLOCK: usize = 512;
const MAX_EPOCHS: usize = 100;
/// Solving stops once an epoch moves the dual weights by less than this share of their sum.
const TOLERANCE: f32 = 0.08;
/// An error that is off by less than this is left alone, which makes most updates touch only a few classes.
const NEGLIGIBLE: f32 = 0.002;
/// A unit vector's squared length, with the constant that the bias multiplies.
const SQUARED_LENGTH: f32 = 2.0;

/// The logistic function.
pub fn sigmoid(score: f32) -> f32 {
    1.0 / (1.0 + (-score).exp())
}

/// Trains on unit vectors: a model for each successive block of classes. `cost` is liblinear's C.
/// Reports classes done and due.
pub fn train(examples: Examples<'_>, cost: f32, progress: &(dyn Fn(u64, u64) + Sync)) -> Vec<Linear> {
    let (classes, done) = (examples.classes(), AtomicU64::new(0));
    let blocks = (0..classes).into_par_iter().step_by(BLOCK).map(|first| {
        let model = solve(examples, first..classes.min(first + BLOCK), cost);
        let solved = model.classes() as u64;
        progress(done.fetch_add(solved, Ordering::Relaxed) + solved, classes as u64);
        model
    });
    blocks.collect()
}

fn solve(examples: Examples<'_>, classes: Range<usize>, cost: f32) -> Linear {
    let mut model = Linear::new(examples, classes.clone());
    let mut duals = vec![0.0; examples.rows.len() * classes.len()];
    let mut order: Vec<usize> = (0..examples.rows.len()).collect();
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..MAX_EPOCHS {
        random.shuffle(&mut order);
        let mut moved = 0.0;
        for &index in &order {
            let mut steps = model.scores(&examples.rows[index]);
            for ((step, dual), class) in steps.iter_mut().zip(&mut duals[index * classes.len()..]).zip(classes.clone())
            {
                let sign = if class == examples.labels[index] { 1.0 } else { -1.0 };
                let change = best_dual(*dual, sign * *step, cost) - *dual;
                *dual += change;
                *step = sign * change;
                moved += change.abs();
            }
            model.add(&examples.rows[index], &steps);
            model.shift(&steps);
        }
        if moved <= TOLERANCE * duals.iter().sum::<f32>() {
            break;
        }
    }
    model
}

/// The dual weight that equals `cost` times the error left after moving to it, found by bisection.
fn best_dual(dual: f32, margin: f32, cost: f32) -> f32 {
    let wanted = |candidate: f32| cost * sigmoid(-margin - (candidate - dual) * SQUARED_LENGTH);
    let (mut near, mut far) = (dual, wanted(dual));
    if (far - near).abs() < NEGLIGIBLE * cost {
        return dual;
    }
    while (far - near).abs() > NEGLIGIBLE * cost {
        let middle = near.midpoint(far);
        if (wanted(middle) > middle) == (far > near) { near = middle } else { far = middle }
    }
    near.midpoint(far)
}

#[cfg(test)]
mod tests {
    use super::super::tfidf::tests::sample;
    use super::*;

    /// Against `OneVsRestClassifier(LogisticRegression(solver="liblinear")).decision_function`.
    #[test]
    fn scores_match_scikit_learn() {
        let expected = [
            [0.279, -0.9713, -0.6286],
            [0.2646, -0.922, -0.6738],
            [-0.4858, -0.1602, -0.6042],
            [-0.5691, -1.1215, 0.2949],
            [-0.7911, -0.9549, 0.4209],
        ];
        let (rows, terms) = sample();
        let model = &train(Examples { rows: &rows, labels: &[0, 0, 1, 2, 2], terms }, 1.0, &|_, _| ())[0];
        for (row, expected) in rows.iter().zip(expected) {
            let scores = model.scores(row);
            assert!(scores.iter().zip(expected).all(|(score, expected)| (score - expected).abs() < 0.02), "{scores:?}");
        }
    }
}
