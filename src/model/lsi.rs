//! Latent semantic indexing that can go on learning.
//!
//! Past documents survive as their scatter within the basis. Learning is subspace iteration in its least-squares
//! form, which turns each axis only as far as the new documents require. So a coordinate keeps its meaning, and a
//! network trained on the old basis still suits the new one.

use anyhow::Result;
use linfa_linalg::eigh::{EigSort, EighInto};
use ndarray::{Array2, ArrayView2, s};

use super::linalg::{Sparse, cholesky_with_inverse, product, sparse_product, transpose, view};
use super::tensors::{Array, TensorFile, TensorWriter};

/// Rounds of subspace iteration in a first fit: scikit-learn's default.
const FIRST_ROUNDS: usize = 5;
/// Spare dimensions in a first fit, without which the last axes converge slowly: also scikit-learn's default.
const OVERSAMPLING: usize = 10;

/// An orthonormal basis for the main directions of the documents learned.
#[derive(Clone, Debug, Default)]
pub struct Lsi {
    terms: usize,
    dimensions: usize,
    /// One row per term.
    basis: Array<f32>,
    /// The sum of `z zᵀ` over the coordinates `z` of past documents.
    scatter: Array<f32>,
}

impl Lsi {
    /// How many terms a document may have.
    pub fn terms(&self) -> usize {
        self.terms
    }

    /// How many coordinates a document gets.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The coordinates of each document.
    pub fn project(&self, documents: &[Sparse]) -> Array2<f32> {
        sparse_product(documents, self.basis())
    }

    fn basis(&self) -> ArrayView2<'_, f32> {
        view(&self.basis, self.terms, self.dimensions)
    }

    /// Learns `documents`, growing by at most one dimension for each, up to `limit`.
    ///
    /// `origins` has the former column of each of their terms. The past counts for `retention` of its weight.
    pub fn learn(&mut self, documents: &[Sparse], origins: &[Option<usize>], limit: usize, retention: f32) {
        let (terms, old) = (origins.len(), self.dimensions);
        let spare = if old == 0 { OVERSAMPLING } else { 0 };
        let mut dimensions = (old + documents.len()).min(limit + spare).min(terms).max(old);
        let mut basis = Array2::zeros((terms, dimensions));
        for (term, origin) in origins.iter().enumerate() {
            if let Some(origin) = origin.filter(|&origin| origin < self.terms) {
                basis.slice_mut(s![term, ..old]).assign(&self.basis().row(origin));
            }
        }
        let mut past = Array2::zeros((dimensions, dimensions));
        past.slice_mut(s![..old, ..old]).scaled_add(retention, &view(&self.scatter, old, old));
        if dimensions > old {
            for axis in old..dimensions {
                let seed = &documents[(axis - old) * documents.len() / (dimensions - old)];
                seed.iter().for_each(|&(term, value)| basis[[term as usize, axis]] = value);
            }
            (basis, past) = orthonormalise(&basis, &past);
        }

        let columns = transpose(documents, terms);
        let mut scatter = past.clone();
        // With a dimension for every document, the seeds span them all already.
        let rounds = if old == 0 && dimensions < documents.len() { FIRST_ROUNDS } else { 1 };
        for _ in 0..rounds {
            (basis, scatter) = refit(&basis, (old > 0).then_some(&past), documents, &columns);
        }
        if old == 0 {
            dimensions = dimensions.min(limit);
            (basis, scatter) = singular_axes(&basis, documents, dimensions);
        }
        let [basis, scatter] = [basis, scatter].map(|matrix| matrix.into_raw_vec_and_offset().0.into());
        *self = Self { terms, dimensions, basis, scatter };
    }

    /// Stores the basis under `prefix`.
    pub fn save<'a>(&'a self, prefix: &str, out: &mut TensorWriter<'a>) {
        out.value(&format!("{prefix}.shape"), &(self.terms, self.dimensions));
        out.array(&format!("{prefix}.basis"), &self.basis);
        out.array(&format!("{prefix}.scatter"), &self.scatter);
    }

    /// Maps the basis stored under `prefix`.
    pub fn load(prefix: &str, from: &TensorFile) -> Result<Self> {
        let (terms, dimensions): (usize, usize) = from.value(&format!("{prefix}.shape"))?;
        let (basis, scatter) = (from.array(&format!("{prefix}.basis"))?, from.array(&format!("{prefix}.scatter"))?);
        let sizes = [terms, dimensions].map(|rows| rows.saturating_mul(dimensions));
        from.require(sizes == [basis.len(), scatter.len()], prefix)?;
        Ok(Self { terms, dimensions, basis, scatter })
    }
}

/// The basis that best rebuilds past and new documents from their present coordinates, and their scatter in it.
fn refit(
    basis: &Array2<f32>,
    past: Option<&Array2<f32>>,
    documents: &[Sparse],
    columns: &[Sparse],
) -> (Array2<f32>, Array2<f32>) {
    let coordinates = sparse_product(documents, basis.view());
    let mut scatter = product(coordinates.t(), coordinates.view());
    if let Some(past) = past {
        scatter += past;
    }
    let root = cholesky_with_inverse(scatter.view()).1;
    let inverse = product(root.t(), root.view());
    let mut fitted = sparse_product(columns, product(coordinates.view(), inverse.view()).view());
    if let Some(past) = past {
        fitted += &product(basis.view(), product(past.view(), inverse.view()).view());
    }
    orthonormalise(&fitted, &scatter)
}

/// Cholesky QR, which leaves leading axes alone if they are orthonormal already. `scatter` follows the change.
fn orthonormalise(basis: &Array2<f32>, scatter: &Array2<f32>) -> (Array2<f32>, Array2<f32>) {
    let (factor, inverse) = cholesky_with_inverse(product(basis.t(), basis.view()).view());
    (product(basis.view(), inverse.t()), product(product(factor.t(), scatter.view()).view(), factor.view()))
}

/// The documents' `count` largest singular vectors within the basis, and their scatter along them.
fn singular_axes(basis: &Array2<f32>, documents: &[Sparse], count: usize) -> (Array2<f32>, Array2<f32>) {
    let coordinates = sparse_product(documents, basis.view());
    let scatter = product(coordinates.t(), coordinates.view()).mapv(f64::from);
    let (energies, turn) = scatter.eigh_into().expect("a scatter matrix is square").sort_eig_desc();
    (
        product(basis.view(), turn.slice(s![.., ..count]).mapv(|value| value as f32).view()),
        Array2::from_diag(&energies.slice(s![..count]).mapv(|energy| energy.max(0.0) as f32)),
    )
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::super::linalg::tests::{assert_close, random_matrix};
    use super::super::tfidf::tests::sample;
    use super::*;

    fn kept_energy(lsi: &Lsi, documents: &[Sparse]) -> f32 {
        lsi.project(documents).iter().map(|value| value * value).sum()
    }

    /// Against `abs(TruncatedSVD(3, algorithm="arpack").fit_transform(rows))`: an axis may point either way.
    #[test]
    fn coordinates_match_scikit_learn() {
        let expected = array![
            [0.598387, 0.577340, 0.335292],
            [0.590041, 0.598539, 0.074288],
            [0.351547, 0.272764, 0.881247],
            [0.850021, 0.403660, 0.171242],
            [0.711915, 0.634071, 0.112692]
        ];
        let (rows, terms) = sample();
        for limit in [3, 300] {
            let mut lsi = Lsi::default();
            lsi.learn(&rows, &vec![None; terms], limit, 1.0);
            assert_close(lsi.project(&rows).mapv(f32::abs).slice(s![.., ..3]), expected.view(), 1e-4);
        }
    }

    #[test]
    fn learning_in_steps_keeps_nearly_as_much_as_learning_at_once() {
        let matrix = random_matrix(200, 8, 1).dot(&random_matrix(8, 60, 2)) + 0.2 * random_matrix(200, 60, 3);
        let rows: Vec<Sparse> = matrix.outer_iter().map(|row| (0..).zip(row.iter().copied()).collect()).collect();
        let origins: Vec<_> = (0..60).map(Some).collect();
        let (mut whole, mut stepped) = (Lsi::default(), Lsi::default());
        whole.learn(&rows, &origins, 8, 1.0);
        rows.chunks(5).for_each(|step| stepped.learn(step, &origins, 8, 1.0));
        assert!(kept_energy(&stepped, &rows) > 0.99 * kept_energy(&whole, &rows));
        assert_close(stepped.basis().t().dot(&stepped.basis()).view(), Array2::eye(8).view(), 1e-4);
    }

    #[test]
    fn the_basis_follows_terms_to_their_new_columns() {
        let mut lsi = Lsi::default();
        lsi.learn(&[vec![(0, 1.0)]], &[None, None], 1, 1.0);
        lsi.learn(&[vec![(0, 0.1)]], &[None, Some(0)], 1, 1.0);
        assert!(kept_energy(&lsi, &[vec![(1, 1.0)]]) > 0.99);
    }

    #[test]
    fn repeated_documents_are_kept_exactly() {
        let (rows, terms) = sample();
        let repeated = vec![rows[0].clone(); 40];
        let mut lsi = Lsi::default();
        lsi.learn(&repeated, &vec![None; terms], 300, 1.0);
        assert!((kept_energy(&lsi, &rows[..1]) - 1.0).abs() < 1e-2);
    }
}
