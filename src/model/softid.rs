//! SoftId: an autoencoder learns one group's code, and what it rebuilds badly is someone else's.
//!
//! The paper leaves the distance open. Here it is the cosine distance between the reconstruction, mapped back to
//! n-grams, and the whole document, including what the vocabulary and the projection dropped: the unfamiliar part
//! is the evidence.

use anyhow::Result;
use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::autoencoder::Autoencoder;
use super::linalg::{Sparse, densify, quantile};
use super::lsi::Lsi;
use super::ngram;
use super::tensors::{TensorFile, TensorWriter};
use super::tfidf::{Counts, Repeats, Vocabulary};

/// The n-grams that get a column.
const TERMS: usize = 4000;
/// The n-grams whose frequency is remembered, so that a rising one can enter the vocabulary.
const TRACKED_TERMS: usize = 1 << 14;
const LSI_DIMENSIONS: usize = 300;
/// The share of held-out originals below the threshold, as the paper's recall implies.
const RECALL: f32 = 0.93;
/// About how many documents the vocabulary and the basis remember.
const MEMORY: f32 = 2048.0;
/// Documents scored in one task.
const BATCH: usize = 128;

/// What the autoencoder is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Representation {
    /// TF-IDF of 4,000 n-grams.
    TfIdf,
    /// The same, reduced to 300 dimensions.
    Lsi,
}

impl Representation {
    fn encoder(self) -> &'static [usize] {
        match self {
            Self::TfIdf => &[2048, 1024, 512, 256],
            Self::Lsi => &[256, 128, 64, 32],
        }
    }
}

/// One of the paper's variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    /// The n-gram length, from 1 to [`ngram::MAX_LENGTH`].
    pub ngram: usize,
    /// What the autoencoder is given.
    pub representation: Representation,
    /// The most epochs in one round of learning, if early stopping does not end it first.
    pub max_epochs: usize,
}

impl Default for Variant {
    /// The settings for commits: few epochs, because every later round trains the same network further.
    fn default() -> Self {
        Self { ngram: 6, representation: Representation::Lsi, max_epochs: 3 }
    }
}

/// Turns documents into the vectors that a one-class model sees.
#[derive(Clone, Debug, Default)]
pub struct Embedding {
    variant: Variant,
    vocabulary: Vocabulary,
    lsi: Lsi,
}

impl Embedding {
    /// One that knows nothing yet.
    pub fn new(variant: Variant) -> Self {
        Self { variant, ..Self::default() }
    }

    /// Learns more documents, and returns their vectors.
    pub fn learn(&mut self, documents: &[&[u8]]) -> Array2<f32> {
        let counts: Vec<Counts> = documents.par_iter().map(|text| self.count(text)).collect();
        let retention = MEMORY / (MEMORY + documents.len() as f32);
        let mut tally = self.vocabulary.resume(retention);
        counts.iter().for_each(|document| tally.add(document));
        let former = std::mem::replace(&mut self.vocabulary, tally.vocabulary(TRACKED_TERMS, |_| true));
        let (rows, _) = self.weigh(&counts);
        if self.variant.representation == Representation::Lsi {
            self.lsi.learn(&rows, &self.vocabulary.columns_in(&former, TERMS), LSI_DIMENSIONS, retention);
        }
        self.reduce(&rows)
    }

    /// Each document's vector, and its cosine with the whole document before any LSI.
    pub fn embed(&self, documents: &[&[u8]]) -> (Array2<f32>, Vec<f32>) {
        let (rows, coverages) = self.weigh(&documents.iter().map(|text| self.count(text)).collect::<Vec<_>>());
        (self.reduce(&rows), coverages)
    }

    fn count(&self, text: &[u8]) -> Counts {
        ngram::count(ngram::hashes(text, self.variant.ngram))
    }

    fn weigh(&self, documents: &[Counts]) -> (Vec<Sparse>, Vec<f32>) {
        let weighted = documents.par_iter().map(|counts| self.vocabulary.weigh(counts, TERMS, Repeats::Logarithmic));
        weighted.map(|document| (document.vector, document.coverage)).unzip()
    }

    fn reduce(&self, rows: &[Sparse]) -> Array2<f32> {
        match self.variant.representation {
            Representation::TfIdf => densify(rows, self.width()),
            Representation::Lsi => self.lsi.project(rows),
        }
    }

    fn terms(&self) -> usize {
        self.vocabulary.len().min(TERMS)
    }

    fn width(&self) -> usize {
        match self.variant.representation {
            Representation::TfIdf => self.terms(),
            Representation::Lsi => self.lsi.dimensions(),
        }
    }
}

/// The one-class model.
#[derive(Clone, Debug, Default)]
pub struct SoftId {
    embedding: Embedding,
    network: Autoencoder,
    tau: f32,
}

/// Splits documents for training and validation, in the paper's ratio of 70 to 20, evenly along the list.
pub fn hold_out<T: Copy>(documents: &[T]) -> (Vec<T>, Vec<T>) {
    let part = |held| documents.iter().zip(0..).filter(move |(_, index)| matches!(index % 9, 1 | 6) == held);
    let [training, validation] = [false, true].map(|held| part(held).map(|(&document, _)| document).collect());
    (training, validation)
}

/// τ, from the distances of held-out originals.
pub fn threshold(distances: &[f32]) -> f32 {
    quantile(distances, RECALL)
}

/// The paper's rule, `0.5 + (D − τ) / (2 (D + τ))`: a document is "other" from 0.5 up.
pub fn p_other(distance: f32, tau: f32) -> f32 {
    // The margin keeps an exact copy "original" when every held-out document was one too.
    distance / (distance + tau + 1e-4)
}

impl SoftId {
    /// An untrained model.
    pub fn new(variant: Variant) -> Self {
        Self { embedding: Embedding::new(variant), ..Self::default() }
    }

    /// Whether it has learned anything.
    pub fn is_trained(&self) -> bool {
        self.network.inputs() > 0
    }

    /// Learns more documents, holding some out to stop training and to set the threshold.
    /// Does nothing unless at least two are as long as an n-gram.
    pub fn learn(&mut self, documents: &[&[u8]]) {
        let usable: Vec<_> =
            documents.iter().copied().filter(|text| text.len() >= self.embedding.variant.ngram).collect();
        if usable.len() >= 2 {
            let (training, validation) = hold_out(&usable);
            self.learn_split(&training, &validation);
        }
    }

    /// Learns `training`; `validation` stops the training and sets the threshold.
    pub fn learn_split(&mut self, training: &[&[u8]], validation: &[&[u8]]) {
        let Variant { representation, max_epochs, .. } = self.embedding.variant;
        let rows = self.embedding.learn(training);
        // TF-IDF columns are renumbered with the vocabulary, so only an LSI network can be carried forward.
        if representation == Representation::TfIdf {
            self.network = Autoencoder::default();
        }
        if self.network.inputs() != rows.ncols() {
            let earlier =
                std::mem::replace(&mut self.network, Autoencoder::new(rows.ncols(), representation.encoder()));
            self.network.inherit(&earlier);
        }
        let (held_out, coverages) = self.embedding.embed(validation);
        self.network.train(rows.view(), held_out.view(), max_epochs);
        self.tau = threshold(&self.distances(&held_out, &coverages));
    }

    /// For each document, from 0 to 1, how likely it is that someone else wrote it. An untrained model says 0.5.
    /// A document shorter than an n-gram is as far as can be.
    pub fn p_other(&self, documents: &[&[u8]]) -> Vec<f32> {
        if !self.is_trained() {
            return vec![0.5; documents.len()];
        }
        let distances = documents.par_chunks(BATCH).flat_map_iter(|batch| {
            let (rows, coverages) = self.embedding.embed(batch);
            self.distances(&rows, &coverages)
        });
        distances.map(|distance| p_other(distance, self.tau)).collect()
    }

    /// The LSI basis is orthonormal, so the cosine among n-grams can be taken without mapping back.
    fn distances(&self, rows: &Array2<f32>, coverages: &[f32]) -> Vec<f32> {
        let rebuilt = self.network.reconstruct(rows.view());
        let cosines = rows.outer_iter().zip(rebuilt.outer_iter()).zip(coverages).map(|((row, rebuilt), coverage)| {
            coverage * row.dot(&rebuilt) / rebuilt.dot(&rebuilt).sqrt().max(f32::MIN_POSITIVE)
        });
        cosines.map(|cosine| (1.0 - cosine).max(0.0)).collect()
    }

    /// Stores the model under `prefix`.
    pub fn save<'a>(&'a self, prefix: &str, out: &mut TensorWriter<'a>) {
        out.value(&format!("{prefix}.settings"), &(self.embedding.variant, self.tau));
        self.embedding.vocabulary.save(&format!("{prefix}.vocabulary"), out);
        self.embedding.lsi.save(&format!("{prefix}.lsi"), out);
        self.network.save(&format!("{prefix}.network"), out);
    }

    /// Maps the model stored under `prefix`.
    pub fn load(prefix: &str, from: &TensorFile) -> Result<Self> {
        let (variant, tau): (Variant, f32) = from.value(&format!("{prefix}.settings"))?;
        let vocabulary = Vocabulary::load(&format!("{prefix}.vocabulary"), from)?;
        let embedding = Embedding { variant, vocabulary, lsi: Lsi::load(&format!("{prefix}.lsi"), from)? };
        let network = Autoencoder::load(&format!("{prefix}.network"), from)?;
        let sound = (1..=ngram::MAX_LENGTH).contains(&variant.ngram)
            && network.inputs() == embedding.width()
            && (variant.representation == Representation::TfIdf || embedding.lsi.terms() == embedding.terms());
        from.require(sound, prefix)?;
        Ok(Self { embedding, network, tau })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEAM: &str = "let total = items.len(); if ready { return Ok(value); } for item in list match state";
    const STRANGER: &str = "var $tmp=NULL; while(!done) do_work(ctx,argc); goto cleanup; return if";

    fn write(words: &str, documents: usize, seed: u64) -> Vec<Vec<u8>> {
        let words: Vec<_> = words.split(' ').collect();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut document = || (0..40).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ");
        (0..documents).map(|_| document().into_bytes()).collect()
    }

    fn slices(documents: &[Vec<u8>]) -> Vec<&[u8]> {
        documents.iter().map(Vec::as_slice).collect()
    }

    fn trained() -> SoftId {
        let mut model = SoftId::default();
        [16, 64].into_iter().for_each(|size| model.learn(&slices(&write(TEAM, size, size as u64))));
        model
    }

    fn others(model: &SoftId, words: &str) -> usize {
        model.p_other(&slices(&write(words, 50, 7))).iter().filter(|&&p| p >= 0.5).count()
    }

    #[test]
    fn the_rule_is_the_papers() {
        assert!((p_other(0.6, 0.2) - (0.5 + (0.6 - 0.2) / (2.0 * (0.6 + 0.2)))).abs() < 1e-3);
    }

    #[test]
    fn strangers_are_other_until_they_are_learned() {
        let mut model = trained();
        assert!(others(&model, TEAM) <= 12);
        assert_eq!(others(&model, STRANGER), 50);
        model.learn(&slices(&[write(STRANGER, 64, 3), write(TEAM, 32, 4)].concat()));
        assert!(others(&model, STRANGER) <= 12);
        assert!(others(&model, TEAM) <= 25);
    }

    #[test]
    fn scores_depend_on_neither_batch_nor_threads_nor_saving() {
        let documents = write(TEAM, 150, 9);
        let documents = slices(&documents);
        let with_threads = |count| rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(trained);
        let model = with_threads(1);
        let scores = model.p_other(&documents);
        assert_eq!(with_threads(3).p_other(&documents), scores);
        assert_eq!(documents.iter().flat_map(|&text| model.p_other(&[text])).collect::<Vec<_>>(), scores);

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        let mut out = TensorWriter::default();
        model.save("team", &mut out);
        out.save(&path, "test", 1).unwrap();
        let loaded = SoftId::load("team", &TensorFile::open(&path, "test", 1).unwrap()).unwrap();
        assert_eq!(loaded.p_other(&documents), scores);
        let [first, second] = [model, loaded].map(|mut model| {
            model.learn(&documents[..20]);
            model.p_other(&documents)
        });
        assert_eq!(first, second);
    }

    #[test]
    fn the_tfidf_network_tells_strangers_too() {
        let mut model = SoftId::new(Variant { ngram: 5, representation: Representation::TfIdf, max_epochs: 2 });
        model.learn(&slices(&write(TEAM, 60, 1)));
        assert!(others(&model, TEAM) <= 15);
        assert_eq!(others(&model, STRANGER), 50);
    }

    #[test]
    fn degenerate_documents_give_finite_scores() {
        let mut model = SoftId::default();
        model.learn(&[b"", b"abc", b"long enough"]);
        assert!(!model.is_trained());
        for text in [&b"aaaaaaaa"[..], b"bump the version", b"aaaaaaaa"] {
            model.learn(&[text; 20]);
            let scores = model.p_other(&[text, b"", b"something new"]);
            assert!(scores[0] < 0.5 && scores[1] > 0.5 && scores[2] > 0.5, "{scores:?}");
        }
    }
}
