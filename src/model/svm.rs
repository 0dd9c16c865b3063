//! The one-class SVM that SoftId is compared with: linfa's, on the same vectors and with the same threshold rule.
//!
//! The kernel is linear. Unfamiliar documents land near the origin, which a Gaussian kernel takes for typical.

use anyhow::Result;
use linfa::prelude::{DatasetBase, Fit, Pr};
use linfa_svm::Svm;
use ndarray::Array1;
use rayon::prelude::*;

use super::softid::{Embedding, Variant, p_other, threshold};

/// The share of training documents allowed outside the boundary.
const NU: f32 = 0.1;

/// A trained one-class SVM.
pub struct OneClassSvm {
    embedding: Embedding,
    machine: Svm<f32, bool>,
    tau: f32,
}

impl OneClassSvm {
    /// Learns `training`; `validation` sets the threshold.
    pub fn train(variant: Variant, training: &[&[u8]], validation: &[&[u8]]) -> Result<Self> {
        let mut embedding = Embedding::new(variant);
        let dataset = DatasetBase::new(embedding.learn(training), Array1::from_elem(training.len(), ()));
        let machine = Svm::<f32, Pr>::params().nu_weight(NU).eps(1e-3).linear_kernel().fit(&dataset)?;
        let mut model = Self { embedding, machine, tau: 0.0 };
        model.tau = threshold(&model.distances(validation));
        Ok(model)
    }

    /// For each document, from 0 to 1, how likely it is that someone else wrote it.
    pub fn p_other(&self, documents: &[&[u8]]) -> Vec<f32> {
        self.distances(documents).into_iter().map(|distance| p_other(distance, self.tau)).collect()
    }

    /// One minus the weighted mean product of the whole document with the support vectors.
    fn distances(&self, documents: &[&[u8]]) -> Vec<f32> {
        let total: f32 = self.machine.alpha.iter().sum();
        let distances = documents.par_iter().map(|&text| {
            let (rows, coverages) = self.embedding.embed(&[text]);
            (1.0 - coverages[0] * self.machine.weighted_sum(&rows.row(0)) / total).max(0.0)
        });
        distances.collect()
    }
}
