//! The weights of a linear classifier over very many terms and classes.
//!
//! A full table for a million terms and a thousand authors would take 4 GB. So only the most frequent terms have a
//! weight for every class; any other has weights just for the classes that used it.

use anyhow::Result;

use super::linalg::{Sparse, add_scaled};
use super::tensors::{Array, TensorFile, TensorWriter};

/// How many weights the full rows of one model may hold: 64 MB.
const DENSE_WEIGHTS: usize = 1 << 24;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
struct Entry {
    class: u32,
    weight: f32,
}

/// Training examples. Terms are numbered from the most frequent.
#[derive(Clone, Copy)]
pub struct Examples<'a> {
    /// One vector for each example.
    pub rows: &'a [Sparse],
    /// The class of each example, in ascending order.
    pub labels: &'a [usize],
    /// How many terms there are.
    pub terms: usize,
}

impl Examples<'_> {
    /// How many classes there are.
    pub fn classes(&self) -> usize {
        self.labels.last().map_or(0, |last| last + 1)
    }

    /// Calls `visit` with each term and each class within `classes` that uses it, once per pair.
    pub fn each_use(&self, classes: std::ops::Range<usize>, mut visit: impl FnMut(usize, usize)) {
        let mut last_user = vec![usize::MAX; self.terms];
        for (row, &label) in self.rows.iter().zip(self.labels).filter(|(_, label)| classes.contains(label)) {
            for &(term, _) in row {
                if std::mem::replace(&mut last_user[term as usize], label) != label {
                    visit(term as usize, label);
                }
            }
        }
    }
}

/// A score for each of some classes, linear in a document's vector.
#[derive(Clone, Debug)]
pub struct Linear {
    biases: Array<f32>,
    dense: Array<f32>,
    /// Where the entries of each term after the dense ones start, and where the last end.
    starts: Array<u32>,
    entries: Array<Entry>,
}

impl Linear {
    /// Zero weights for `classes`, which are renumbered from 0.
    pub fn new(examples: Examples<'_>, classes: std::ops::Range<usize>) -> Self {
        Self::with_dense_terms(examples, classes, DENSE_WEIGHTS / examples.classes())
    }

    fn with_dense_terms(examples: Examples<'_>, classes: std::ops::Range<usize>, dense: usize) -> Self {
        let dense = dense.min(examples.terms);
        let mut starts = vec![0u32; examples.terms - dense + 1];
        examples.each_use(classes.clone(), |term, _| {
            if term >= dense {
                starts[term - dense] += 1;
            }
        });
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        // Each position now marks the end of its run, and filling backwards leaves it at the start.
        let mut entries = vec![Entry::default(); total as usize];
        examples.each_use(classes.clone(), |term, class| {
            if term >= dense {
                starts[term - dense] -= 1;
                entries[starts[term - dense] as usize].class = (class - classes.start) as u32;
            }
        });
        let [biases, dense] = [1, dense].map(|rows| vec![0.0; rows * classes.len()].into());
        Self { biases, dense, starts: starts.into(), entries: entries.into() }
    }

    /// How many classes are scored.
    pub fn classes(&self) -> usize {
        self.biases.len()
    }

    /// The score of each class.
    pub fn scores(&self, vector: &[(u32, f32)]) -> Vec<f32> {
        let (dense, starts, entries, classes) = (&*self.dense, &*self.starts, &*self.entries, self.classes());
        let dense_terms = dense.len() / classes;
        let mut scores = self.biases.to_vec();
        for &(term, value) in vector {
            match (term as usize).checked_sub(dense_terms) {
                None => add_scaled(&mut scores, value, &dense[term as usize * classes..][..classes]),
                Some(rare) => {
                    for entry in &entries[starts[rare] as usize..starts[rare + 1] as usize] {
                        scores[entry.class as usize] += value * entry.weight;
                    }
                }
            }
        }
        scores
    }

    /// Adds `vector` to the weights of each class, scaled by that class's step.
    pub fn add(&mut self, vector: &[(u32, f32)], steps: &[f32]) {
        let classes = self.classes();
        let moved: Vec<usize> = (0..classes).filter(|&class| steps[class] != 0.0).collect();
        if moved.is_empty() {
            return;
        }
        let (dense, starts, entries) = (self.dense.to_mut(), &*self.starts, self.entries.to_mut());
        let dense_terms = dense.len() / classes;
        for &(term, value) in vector {
            match (term as usize).checked_sub(dense_terms) {
                None => {
                    let row = &mut dense[term as usize * classes..][..classes];
                    if moved.len() * 16 < classes {
                        moved.iter().for_each(|&class| row[class] += value * steps[class]);
                    } else {
                        add_scaled(row, value, steps);
                    }
                }
                Some(rare) => {
                    for entry in &mut entries[starts[rare] as usize..starts[rare + 1] as usize] {
                        entry.weight += value * steps[entry.class as usize];
                    }
                }
            }
        }
    }

    /// Adds its step to the bias of each class.
    pub fn shift(&mut self, steps: &[f32]) {
        add_scaled(self.biases.to_mut(), 1.0, steps);
    }

    /// Stores the weights under `prefix`.
    pub fn save<'a>(&'a self, prefix: &str, out: &mut TensorWriter<'a>) {
        out.array(&format!("{prefix}.biases"), &self.biases);
        out.array(&format!("{prefix}.dense"), &self.dense);
        out.array(&format!("{prefix}.starts"), &self.starts);
        out.array(&format!("{prefix}.entries"), &self.entries);
    }

    /// Maps the weights stored under `prefix`, which must cover `terms` terms.
    pub fn load(prefix: &str, from: &TensorFile, terms: usize) -> Result<Self> {
        let model = Self {
            biases: from.array(&format!("{prefix}.biases"))?,
            dense: from.array(&format!("{prefix}.dense"))?,
            starts: from.array(&format!("{prefix}.starts"))?,
            entries: from.array(&format!("{prefix}.entries"))?,
        };
        let classes = model.classes();
        let sound = model.dense.len().checked_div(classes).is_some_and(|dense| dense + model.starts.len() == terms + 1)
            && model.starts.is_sorted()
            && model.starts.last().is_some_and(|&end| end as usize == model.entries.len())
            && model.entries.iter().all(|entry| (entry.class as usize) < classes);
        from.require(sound, prefix)?;
        Ok(model)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_term_has_weights_only_for_the_classes_that_used_it() {
        let rows = [vec![(0, 1.0)], vec![(0, 1.0), (1, 1.0), (2, 1.0)], vec![(2, 1.0)], vec![(2, 1.0)]];
        let examples = Examples { rows: &rows, labels: &[0, 1, 2, 2], terms: 3 };
        let mut model = Linear::with_dense_terms(examples, 1..3, 1);
        model.add(&[(0, 1.0), (1, 2.0), (2, 3.0)], &[1.0, -1.0]);
        assert_eq!([0, 1, 2].map(|term| model.scores(&[(term, 1.0)])), [[1.0, -1.0], [2.0, 0.0], [3.0, -3.0]]);
    }
}
