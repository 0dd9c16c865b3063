//! Is a document by any of these authors? Kernel ridge regression learns to tell them apart, and a stranger's
//! document is one that fits none of them.
//!
//! Leaving out one document shows how an author's next one will score, and leaving out one author shows how a
//! stranger's will. Both have closed forms, so the threshold needs neither strangers nor a second fit.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};
use rayon::prelude::*;

use super::linalg::{Sparse, add_rows, cholesky_with_inverse, densify, product, transpose};
use super::linear::Examples;
use super::logistic::sigmoid;

/// The penalty. Nearly interpolating works best: an author's one odd file is a style they may use again.
const RIDGE: f32 = 0.03;
/// How much the cosine with an author's nearest document adds to their regression score.
const NEAREST: f32 = 0.5;
/// Where the threshold lies, from a stranger's mean score (0) to an author's own (1).
const THRESHOLD: f32 = 0.43;
/// The most that a stranger is taken to score, as a share of an author's own score.
/// It stands in for measurement when there is one author, or when several write alike.
const STRANGER_CEILING: f32 = 0.65;
/// The log-odds gained over the whole way from an author's mean score to a stranger's.
const STEEPNESS: f32 = 10.0;
/// How many of the most frequent terms are multiplied as a dense matrix.
const DENSE_TERMS: usize = 2048;

/// A trained model.
pub struct OpenSet {
    /// For each term, the known documents that have it.
    postings: Vec<Sparse>,
    /// The documents of each author.
    groups: Vec<Range<usize>>,
    /// A row for each known document, a column for each author.
    weights: Array2<f32>,
    own: f32,
    stranger: f32,
}

impl OpenSet {
    /// Trains on unit vectors. Some author must have two, or nothing shows how much one's work varies.
    pub fn train(examples: Examples<'_>) -> Option<Self> {
        let count = examples.rows.len();
        let start = |class| examples.labels.partition_point(|&label| label < class);
        let groups: Vec<_> = (0..examples.classes()).map(|class| start(class)..start(class + 1)).collect();
        let postings = transpose(examples.rows, examples.terms);
        let mut gram = gram(examples.rows, &postings);
        gram.diag_mut().fill(1.0 + RIDGE);
        let inverse = invert(gram.view());
        let weights = Array2::from_shape_fn((count, groups.len()), |(row, class)| {
            inverse.slice(s![row, groups[class].clone()]).sum()
        });
        gram.diag_mut().fill(0.0);

        let mut model = Self { postings, groups, weights, own: 0.0, stranger: 0.0 };
        let (mut own, mut strangers) = (Vec::new(), Vec::new());
        for (class, group) in model.groups.iter().enumerate() {
            let block = inverse.slice(s![group.clone(), group.clone()]);
            let without_author = -product(invert(block).view(), model.weights.slice(s![group.clone(), ..]));
            for (document, as_stranger) in group.clone().zip(without_author.outer_iter()) {
                let mut as_new = &model.weights.row(document) / -inverse[[document, document]];
                as_new[class] += 1.0;
                if group.len() > 1 {
                    own.push(model.best_fit(as_new.view(), gram.row(document), None));
                }
                if model.groups.len() > 1 {
                    strangers.push(model.best_fit(as_stranger, gram.row(document), Some(class)));
                }
            }
        }
        model.own = Array1::from(own).mean().filter(|&mean| mean > 0.0)?;
        model.stranger = Array1::from(strangers).mean().unwrap_or(f32::MAX).min(STRANGER_CEILING * model.own);
        Some(model)
    }

    fn best_fit(&self, regression: ArrayView1<'_, f32>, cosines: ArrayView1<'_, f32>, except: Option<usize>) -> f32 {
        let authors = self.groups.iter().enumerate().filter(|&(class, _)| Some(class) != except);
        let nearest = |group: &Range<usize>| group.clone().map(|document| cosines[document]).fold(0.0, f32::max);
        authors.map(|(class, group)| regression[class] + NEAREST * nearest(group)).fold(f32::MIN, f32::max)
    }

    /// From 0 to 1, how likely it is that someone else wrote the document.
    /// Its vector is of unit length counting the unknown terms, which are left out.
    pub fn p_other(&self, vector: &Sparse) -> f32 {
        let cosines = cosines(&self.postings, self.weights.nrows(), vector);
        let mut regression = vec![0.0; self.groups.len()];
        let numbered: Sparse = (0..).zip(cosines.iter().copied()).collect();
        add_rows(&mut regression, &numbered, self.weights.as_slice().expect("the weights are built row by row"));
        let fit = self.best_fit(regression.as_slice().into(), cosines.view(), None);
        sigmoid(STEEPNESS * (THRESHOLD - (fit - self.stranger) / (self.own - self.stranger)))
    }
}

/// Every pair's cosine. Most of the work is in the frequent terms, where a dense product is far faster.
fn gram(rows: &[Sparse], postings: &[Sparse]) -> Array2<f32> {
    let frequent = densify(&postings[..postings.len().min(DENSE_TERMS)], rows.len());
    let mut gram = product(frequent.t(), frequent.view());
    gram.outer_iter_mut().into_par_iter().zip(rows).for_each(|(mut out, row)| {
        let rare = row.iter().copied().filter(|&(term, _)| term as usize >= DENSE_TERMS).collect();
        out += &cosines(postings, rows.len(), &rare);
    });
    gram
}

fn cosines(postings: &[Sparse], documents: usize, vector: &Sparse) -> Array1<f32> {
    let mut cosines = vec![0.0; documents];
    for &(term, value) in vector {
        postings[term as usize].iter().for_each(|&(document, other)| cosines[document as usize] += value * other);
    }
    cosines.into()
}

fn invert(matrix: ArrayView2<'_, f32>) -> Array2<f32> {
    let root = cholesky_with_inverse(matrix).1;
    product(root.t(), root.view())
}

#[cfg(test)]
mod tests {
    use super::super::linalg::normalise;
    use super::*;

    /// Ten terms that everyone uses, and a random half of the author's own forty.
    fn document(author: u32, random: &mut fastrand::Rng) -> Sparse {
        let own = (0..40).filter(|_| random.bool()).map(|term| 10 + 40 * author + term);
        let mut row: Sparse = (0..10).chain(own).map(|term| (term, 1.0)).collect();
        normalise(&mut row);
        row
    }

    #[test]
    fn leaving_out_predicts_how_new_documents_and_strangers_score() {
        let mut random = fastrand::Rng::with_seed(1);
        let labels: Vec<usize> = (0..120).map(|index| index / 15).collect();
        let rows: Vec<_> = labels.iter().map(|&label| document(label as u32, &mut random)).collect();
        let model = OpenSet::train(Examples { rows: &rows, labels: &labels, terms: 400 }).unwrap();
        let mut mean_position = |author| {
            let odds = (0..50).map(|_| model.p_other(&document(author, &mut random))).map(|p| (p / (1.0 - p)).ln());
            THRESHOLD - odds.sum::<f32>() / 50.0 / STEEPNESS
        };
        assert!((mean_position(2) - 1.0).abs() < 0.06);
        assert!(mean_position(8).abs() < 0.06);
    }
}
