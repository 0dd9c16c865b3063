//! smartcore's random forest, grown in parallel, with its votes as probabilities.

use anyhow::Result;
use rayon::prelude::*;
use smartcore::ensemble::random_forest_classifier::{RandomForestClassifier, RandomForestClassifierParameters};
use smartcore::linalg::basic::matrix::DenseMatrix;

use super::linalg::{Sparse, densify};
use super::linear::Examples;

const TREES: u64 = 100;

/// smartcore's forest tells only the winning class, so each tree is a forest of its own.
type Tree = RandomForestClassifier<f32, u32, DenseMatrix<f32>, Vec<u32>>;

/// A trained forest.
pub struct Forest {
    trees: Vec<Tree>,
    terms: usize,
    classes: usize,
}

fn matrix(rows: &[Sparse], terms: usize) -> Result<DenseMatrix<f32>> {
    Ok(DenseMatrix::new(rows.len(), terms, densify(rows, terms).into_raw_vec_and_offset().0, false)?)
}

impl Forest {
    /// Grows the trees.
    pub fn train(examples: Examples<'_>) -> Result<Self> {
        let rows = matrix(examples.rows, examples.terms)?;
        let labels = examples.labels.iter().map(|&label| label as u32).collect();
        let trees = (0..TREES).into_par_iter().map(|seed| {
            Tree::fit(&rows, &labels, RandomForestClassifierParameters::default().with_n_trees(1).with_seed(seed))
        });
        Ok(Self { trees: trees.collect::<Result<_, _>>()?, terms: examples.terms, classes: examples.classes() })
    }

    /// The share of trees that vote for each class.
    pub fn probabilities(&self, vector: Sparse) -> Result<Vec<f32>> {
        let row = matrix(&[vector], self.terms)?;
        let mut votes = vec![0.0; self.classes];
        for tree in &self.trees {
            tree.predict(&row)?.into_iter().for_each(|class| votes[class as usize] += 1.0);
        }
        Ok(votes.into_iter().map(|count| count / TREES as f32).collect())
    }
}
