//! Which known author wrote this file?

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::files::Corpus;
use super::{Writings, labelled, terms};
use crate::model::forest::Forest;
use crate::model::linalg::{Sparse, normalise};
use crate::model::linear::{Examples, Linear};
use crate::model::softid::hold_out;
use crate::model::tensors::{Array, TensorFile, TensorWriter};
use crate::model::tfidf::{Counts, Repeats, Vocabulary};
use crate::model::{logistic, softmax};

const KIND: &str = "softid attribution model";
const VERSION: u32 = 1;

const MAX_TERMS: usize = 1 << 20;
/// smartcore's trees need a dense table, and sort it once each.
const FOREST_TERMS: usize = 2000;
const FOREST_FILES: usize = 5000;
/// The paper drops very rare and very common n-grams without saying how rare or common.
const PAPER_MIN_FILES: f32 = 3.0;
const PAPER_MAX_SHARE: f32 = 0.25;
/// With fewer authors than this, or too few files each, one author's habits would be dropped too.
const PAPER_FILTER_FROM: usize = 10;
/// The powers of a term's IDF, and of how many files each of its users put it in, that make its weight.
/// A term that few authors use again and again is a habit; one that many use once is a topic.
const RARITY_POWER: f32 = 0.5;
const HABIT_POWER: f32 = 0.4;
/// Probabilities are calibrated on a trial model of at most this many authors.
const TRIAL_AUTHORS: usize = 100;

/// A way to name the author.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Method {
    /// Wide-margin softmax regression on runs of tokens: the most accurate
    #[default]
    Style,
    /// The paper's recipe: logistic regression on TF-IDF of character 2- to 7-grams
    Paper,
    /// The paper's recipe on word 1- to 3-grams
    Words,
    /// A random forest on the paper's 2,000 most frequent n-grams, for up to 5,000 files
    Forest,
}

impl Method {
    fn counter(self) -> fn(&[u8]) -> Counts {
        match self {
            Self::Style => terms::style,
            Self::Paper | Self::Forest => terms::characters,
            Self::Words => terms::words,
        }
    }
}

/// A possible author.
#[derive(Debug, Serialize)]
pub struct Candidate<'a> {
    /// The name of their folder.
    pub author: &'a str,
    /// Their chance, supposing that one of the known authors wrote the file.
    pub probability: f32,
}

struct Vectoriser {
    method: Method,
    vocabulary: Vocabulary,
    /// Each term's weight beside its IDF; only the default method has them.
    habits: Array<f32>,
}

impl Vectoriser {
    fn learn(method: Method, known: &Writings<'_>) -> (Self, Vec<Sparse>, Vec<usize>) {
        let (texts, labels) = labelled(known);
        let unfiltered = method == Method::Style
            || known.len() < PAPER_FILTER_FROM
            || (texts.len() as f32) < PAPER_MIN_FILES * known.len() as f32;
        let allowed = PAPER_MIN_FILES..=PAPER_MAX_SHARE * texts.len() as f32;
        let limit = if method == Method::Forest { FOREST_TERMS } else { MAX_TERMS };
        let tally = terms::tally(&texts, method.counter());
        let vocabulary = tally.vocabulary(limit, |frequency| unfiltered || allowed.contains(&frequency));
        let mut vectoriser = Self { method, vocabulary, habits: Array::default() };
        let mut rows: Vec<Sparse> = texts.par_iter().map(|text| vectoriser.tfidf(text)).collect();
        if method == Method::Style {
            vectoriser.habits =
                habits(Examples { rows: &rows, labels: &labels, terms: vectoriser.vocabulary.len() }).into();
            rows.par_iter_mut().for_each(|row| vectoriser.reweigh(row));
        }
        (vectoriser, rows, labels)
    }

    fn vector(&self, text: &[u8]) -> Sparse {
        let mut row = self.tfidf(text);
        if self.method == Method::Style {
            self.reweigh(&mut row);
        }
        row
    }

    fn tfidf(&self, text: &[u8]) -> Sparse {
        // A copy has no spare capacity, which adds up over a corpus.
        self.vocabulary.weigh(&self.method.counter()(text), usize::MAX, Repeats::Ignored).vector.to_vec()
    }

    fn reweigh(&self, row: &mut Sparse) {
        let habits = &*self.habits;
        row.iter_mut().for_each(|(term, value)| *value = value.powf(RARITY_POWER) * habits[*term as usize]);
        normalise(row);
    }
}

fn habits(examples: Examples<'_>) -> Vec<f32> {
    let (mut files, mut users) = (vec![0.0f32; examples.terms], vec![0.0f32; examples.terms]);
    examples.rows.iter().flatten().for_each(|&(term, _)| files[term as usize] += 1.0);
    examples.each_use(0..examples.classes(), |term, _| users[term] += 1.0);
    files.into_iter().zip(users).map(|(files, users)| (files / users).powf(HABIT_POWER)).collect()
}

/// Trains a trial model without some files, to see how far its scores can be trusted.
fn temperature(known: &Writings<'_>) -> f32 {
    let chosen = known.iter().step_by(known.len().div_ceil(TRIAL_AUTHORS));
    let (training, held_out): (Vec<_>, Vec<_>) = chosen.map(|texts| hold_out(texts)).unzip();
    let (vectoriser, rows, labels) = Vectoriser::learn(Method::Style, &training);
    let trial =
        softmax::train(Examples { rows: &rows, labels: &labels, terms: vectoriser.vocabulary.len() }, &|_, _| ());
    let (texts, labels) = labelled(&held_out);
    let scored = texts.par_iter().map(|text| trial.scores(&vectoriser.vector(text))).zip(labels);
    softmax::fit_temperature(&scored.collect::<Vec<_>>())
}

enum Classifier {
    Softmax { weights: Linear, temperature: f32 },
    OneVsRest(Vec<Linear>),
    Forest(Forest),
}

/// A trained model of the known authors.
pub struct Attributor {
    authors: Vec<String>,
    vectoriser: Vectoriser,
    classifier: Classifier,
}

impl Attributor {
    /// Learns the known authors, reporting work done and due. `cost` is the C of logistic regression.
    pub fn train(method: Method, cost: f32, corpus: &Corpus, progress: &(dyn Fn(u64, u64) + Sync)) -> Result<Self> {
        let known = corpus.writings();
        ensure!(known.len() > 1, "there is only one known author; add another's folder, or use `softid corpus check`");
        let files: usize = known.iter().map(Vec::len).sum();
        ensure!(
            method != Method::Forest || files <= FOREST_FILES,
            "the forest learns at most {FOREST_FILES} known files, and there are {files}; use fewer, or another --method"
        );
        let (vectoriser, rows, labels) = Vectoriser::learn(method, &known);
        let examples = Examples { rows: &rows, labels: &labels, terms: vectoriser.vocabulary.len() };
        ensure!(
            examples.terms > 0,
            "the known files are too short or too alike for this method; add more, or leave out --method"
        );
        let classifier = match method {
            Method::Style => {
                let (weights, temperature) = rayon::join(|| softmax::train(examples, progress), || temperature(&known));
                Classifier::Softmax { weights, temperature }
            }
            Method::Paper | Method::Words => Classifier::OneVsRest(logistic::train(examples, cost, progress)),
            Method::Forest => Classifier::Forest(Forest::train(examples)?),
        };
        Ok(Self { authors: corpus.authors.iter().map(|author| author.name.clone()).collect(), vectoriser, classifier })
    }

    /// The `count` likeliest authors of `text`, the likeliest first.
    pub fn candidates(&self, text: &[u8], count: usize) -> Result<Vec<Candidate<'_>>> {
        let vector = self.vectoriser.vector(text);
        let shares = match &self.classifier {
            Classifier::Softmax { weights, temperature } => {
                softmax::probabilities(weights.scores(&vector), *temperature)
            }
            Classifier::OneVsRest(blocks) => {
                blocks.iter().flat_map(|block| block.scores(&vector)).map(logistic::sigmoid).collect()
            }
            Classifier::Forest(forest) => forest.probabilities(vector)?,
        };
        let total: f32 = shares.iter().sum();
        let mut ranked: Vec<usize> = (0..shares.len()).collect();
        let likelier = |a: &usize, b: &usize| shares[*b].total_cmp(&shares[*a]).then(a.cmp(b));
        if count < ranked.len() {
            ranked.select_nth_unstable_by(count, likelier);
            ranked.truncate(count);
        }
        ranked.sort_by(likelier);
        Ok(ranked
            .into_iter()
            .map(|at| Candidate { author: &self.authors[at], probability: shares[at] / total })
            .collect())
    }

    /// Refuses what [`Self::save`] could not or should not do, so that it can be asked before training.
    pub fn ensure_savable(method: Method, path: &Path) -> Result<()> {
        ensure!(method != Method::Forest, "a forest cannot be saved; leave out --save, or choose another --method");
        let replaceable = path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0)
            || !path.exists()
            || TensorFile::open(path, KIND, VERSION).is_ok();
        ensure!(
            replaceable,
            "{} exists and is not a sound {KIND}; delete it, or save under another name",
            path.display()
        );
        Ok(())
    }

    /// Writes the model to `path`.
    pub fn save(&self, path: &Path) -> Result<()> {
        let (blocks, temperature) = match &self.classifier {
            Classifier::Softmax { weights, temperature } => (std::slice::from_ref(weights), Some(*temperature)),
            Classifier::OneVsRest(blocks) => (blocks.as_slice(), None),
            Classifier::Forest(_) => bail!("a forest cannot be saved"),
        };
        let mut out = TensorWriter::default();
        out.value("settings", &(self.vectoriser.method, blocks.len(), temperature));
        out.value("authors", &self.authors);
        self.vectoriser.vocabulary.save("vocabulary", &mut out);
        out.array("habits", &self.vectoriser.habits);
        blocks.iter().enumerate().for_each(|(index, block)| block.save(&format!("weights{index}"), &mut out));
        out.save(path, KIND, VERSION)
    }

    /// Reads a model that [`Self::save`] wrote.
    pub fn load(path: &Path) -> Result<Self> {
        Self::read(path).map_err(|error| anyhow!("{error:#}; make a model with --known DIR --save FILE"))
    }

    fn read(path: &Path) -> Result<Self> {
        let file = TensorFile::open(path, KIND, VERSION)?;
        file.verify()?;
        let (method, blocks, temperature): (Method, usize, Option<f32>) = file.value("settings")?;
        let authors: Vec<String> = file.value("authors")?;
        let vectoriser =
            Vectoriser { method, vocabulary: Vocabulary::load("vocabulary", &file)?, habits: file.array("habits")? };
        let terms = vectoriser.vocabulary.len();
        file.require(method != Method::Style || vectoriser.habits.len() == terms, "habits")?;
        let blocks = (0..blocks).map(|index| Linear::load(&format!("weights{index}"), &file, terms));
        let mut blocks = blocks.collect::<Result<Vec<_>>>()?;
        file.require(
            !blocks.is_empty() && blocks.iter().map(Linear::classes).sum::<usize>() == authors.len(),
            "authors",
        )?;
        let classifier = match temperature {
            Some(temperature) => Classifier::Softmax { weights: blocks.swap_remove(0), temperature },
            None => Classifier::OneVsRest(blocks),
        };
        Ok(Self { authors, vectoriser, classifier })
    }
}
