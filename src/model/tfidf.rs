//! TF-IDF over hashed terms, with scikit-learn's smoothing, that can go on learning.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::linalg::{Sparse, normalise};
use super::tensors::{Array, TensorFile, TensorWriter};

/// A document's distinct term hashes, each with how often it occurs.
pub type Counts = Vec<(u32, u32)>;

/// Counts in how many documents each term occurs.
#[derive(Default)]
pub struct Tally {
    frequencies: FxHashMap<u32, f32>,
    documents: f32,
}

impl Tally {
    /// Counts one more document.
    pub fn add(&mut self, document: &Counts) {
        self.documents += 1.0;
        document.iter().for_each(|&(term, _)| *self.frequencies.entry(term).or_default() += 1.0);
    }

    /// The `limit` most frequent terms among those whose document frequency passes `keep`.
    pub fn vocabulary(self, limit: usize, keep: impl Fn(f32) -> bool) -> Vocabulary {
        // Positive floats order like their bits, so one integer sorts by falling frequency, then by term.
        let kept = self.frequencies.into_iter().filter(|&(_, frequency)| keep(frequency));
        let mut ranked: Vec<u64> =
            kept.map(|(term, frequency)| u64::from(!frequency.to_bits()) << 32 | u64::from(term)).collect();
        if ranked.len() > limit {
            ranked.select_nth_unstable(limit);
            ranked.truncate(limit);
        }
        ranked.par_sort_unstable();

        let mask = (2 * ranked.len()).next_power_of_two() - 1;
        let mut slots = vec![u32::MAX; mask + 1];
        let mut terms = Vec::with_capacity(ranked.len());
        for key in ranked {
            let (hash, frequency) = (key as u32, f32::from_bits(!(key >> 32) as u32));
            let mut slot = hash as usize & mask;
            while slots[slot] != u32::MAX {
                slot = (slot + 1) & mask;
            }
            slots[slot] = terms.len() as u32;
            terms.push(Term { hash, frequency, idf: idf(self.documents, frequency) });
        }
        Vocabulary { terms: terms.into(), slots: slots.into(), documents: self.documents }
    }
}

fn idf(documents: f32, frequency: f32) -> f32 {
    ((1.0 + documents) / (1.0 + frequency)).ln() + 1.0
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
struct Term {
    hash: u32,
    frequency: f32,
    idf: f32,
}

/// Known terms, numbered from the most frequent.
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    terms: Array<Term>,
    /// An open-addressed index into `terms`, stored so that loading builds nothing.
    slots: Array<u32>,
    documents: f32,
}

/// How repeats of a term within a document count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeats {
    /// In full, as in the reference values that the tests compare with.
    #[cfg(test)]
    Linear,
    /// As one plus their logarithm.
    Logarithmic,
    /// Not at all.
    Ignored,
}

impl Repeats {
    fn weight(self, count: u32) -> f32 {
        match self {
            #[cfg(test)]
            Self::Linear => count as f32,
            Self::Logarithmic if count > 1 => 1.0 + (count as f32).ln(),
            Self::Logarithmic | Self::Ignored => 1.0,
        }
    }
}

/// A document as TF-IDF.
pub struct Weighted {
    /// The terms that have a column, at unit length.
    pub vector: Sparse,
    /// The cosine between `vector` and the document with all its terms, the unknown ones too.
    pub coverage: f32,
}

impl Vocabulary {
    /// How many terms are known.
    pub fn len(&self) -> usize {
        self.terms.len()
    }

    /// A tally to go on counting with, in which each past document counts for `retention` of one.
    pub fn resume(&self, retention: f32) -> Tally {
        let frequencies = self.terms.iter().map(|term| (term.hash, term.frequency * retention)).collect();
        Tally { frequencies, documents: self.documents * retention }
    }

    /// For each of the first `width` terms, its column in `other`.
    pub fn columns_in(&self, other: &Self, width: usize) -> Vec<Option<usize>> {
        self.terms.iter().take(width).map(|term| Some(find(&other.terms, &other.slots, term.hash)?.0)).collect()
    }

    /// Weighs a document, giving columns to the `width` most frequent terms.
    pub fn weigh(&self, document: &Counts, width: usize, repeats: Repeats) -> Weighted {
        let (terms, slots) = (&*self.terms, &*self.slots);
        let unseen = idf(self.documents, 0.0);
        let mut vector = Vec::with_capacity(document.len().min(width));
        let mut lost = 0.0;
        for &(hash, count) in document {
            let (column, idf) = find(terms, slots, hash).unwrap_or((usize::MAX, unseen));
            let weight = repeats.weight(count) * idf;
            if column < width {
                vector.push((column as u32, weight));
            } else {
                lost += weight * weight;
            }
        }
        let kept = normalise(&mut vector);
        Weighted { vector, coverage: (kept / (kept + lost).max(f32::MIN_POSITIVE)).sqrt() }
    }

    /// Stores the vocabulary under `prefix`.
    pub fn save<'a>(&'a self, prefix: &str, out: &mut TensorWriter<'a>) {
        out.array(&format!("{prefix}.terms"), &self.terms);
        out.array(&format!("{prefix}.slots"), &self.slots);
        out.value(&format!("{prefix}.documents"), &self.documents);
    }

    /// Maps the vocabulary stored under `prefix`.
    pub fn load(prefix: &str, from: &TensorFile) -> Result<Self> {
        Ok(Self {
            terms: from.array(&format!("{prefix}.terms"))?,
            slots: from.array(&format!("{prefix}.slots"))?,
            documents: from.value(&format!("{prefix}.documents"))?,
        })
    }
}

/// A term's column and IDF. Probing is bounded, because a damaged index may have no free slot.
#[inline]
fn find(terms: &[Term], slots: &[u32], hash: u32) -> Option<(usize, f32)> {
    for step in 0..slots.len() {
        let column = slots[(hash as usize).wrapping_add(step) & (slots.len() - 1)] as usize;
        let term = terms.get(column)?;
        if term.hash == hash {
            return Some((column, term.idf));
        }
    }
    None
}

#[cfg(test)]
pub(super) mod tests {
    use ndarray::array;

    use super::super::linalg::densify;
    use super::super::linalg::tests::assert_close;
    use super::*;
    use crate::model::ngram;

    const TEXTS: [&str; 5] = ["abab abc", "abc abc cd", "cd cd dab", "xyz ab", "xyz xyz cd"];

    fn counts(text: &str) -> Counts {
        ngram::count(ngram::hashes(text.as_bytes(), 2))
    }

    fn learn(mut tally: Tally, texts: &[&str]) -> Vocabulary {
        texts.iter().for_each(|text| tally.add(&counts(text)));
        tally.vocabulary(usize::MAX, |_| true)
    }

    /// The rows of `TfidfVectorizer(analyzer="char", ngram_range=(2, 2)).fit_transform(TEXTS)`, and their width.
    pub fn sample() -> (Vec<Sparse>, usize) {
        let vocabulary = learn(Tally::default(), &TEXTS);
        let rows = TEXTS.map(|text| vocabulary.weigh(&counts(text), usize::MAX, Repeats::Linear).vector);
        (rows.to_vec(), vocabulary.len())
    }

    #[test]
    fn cosines_match_scikit_learn() {
        let (rows, width) = sample();
        let matrix = densify(&rows, width);
        let expected = array![
            [1.000000, 0.493221, 0.133356, 0.348091, 0.000000],
            [0.493221, 1.000000, 0.222929, 0.216391, 0.094821],
            [0.133356, 0.222929, 1.000000, 0.065795, 0.147603],
            [0.348091, 0.216391, 0.065795, 1.000000, 0.760210],
            [0.000000, 0.094821, 0.147603, 0.760210, 1.000000]
        ];
        assert_close(matrix.dot(&matrix.t()).view(), expected.view(), 1e-5);
    }

    #[test]
    fn learning_in_steps_equals_learning_at_once() {
        let stepped = learn(learn(Tally::default(), &TEXTS[..2]).resume(1.0), &TEXTS[2..]);
        assert_eq!(stepped.weigh(&counts(TEXTS[1]), usize::MAX, Repeats::Linear).vector, sample().0[1]);
    }

    #[test]
    fn coverage_counts_unknown_terms() {
        let vocabulary = learn(Tally::default(), &TEXTS);
        let coverage = |text| vocabulary.weigh(&counts(text), usize::MAX, Repeats::Linear).coverage;
        assert_eq!([coverage("abc"), coverage("???"), coverage("")], [1.0, 0.0, 0.0]);
        let (known, unknown) = (idf(5.0, 4.0), idf(5.0, 0.0));
        assert!((coverage("ab?") - known / known.hypot(unknown)).abs() < 1e-6);
    }
}
