//! Is this file by any of the known authors?

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::{Writings, labelled, terms};
use crate::model::linalg::Sparse;
use crate::model::linear::Examples;
use crate::model::open_set::OpenSet;
use crate::model::softid::{Representation, SoftId, Variant, hold_out};
use crate::model::svm::OneClassSvm;
use crate::model::tfidf::{Repeats, Vocabulary};

/// Ridge regression and the SVM compare every pair of known files.
const MAX_PAIRED_FILES: usize = 10_000;
/// Far more than early stopping allows in practice.
const MAX_EPOCHS: usize = 200;

/// A way to tell the known authors from everyone else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Kernel ridge regression on runs of tokens.
    Ridge,
    /// The paper's autoencoder.
    SoftId(Variant),
    /// The paper's comparison.
    Svm(Variant),
}

/// One of the paper's variants, trained until it stops early.
pub fn variant(ngram: usize, representation: Representation) -> Variant {
    Variant { ngram, representation, max_epochs: MAX_EPOCHS }
}

/// Whether a `p_other` means that someone else wrote the file.
pub fn is_other(p_other: f32) -> bool {
    p_other >= 0.5
}

/// A trained model of the known authors.
pub enum Checker {
    /// See [`Method::Ridge`].
    Ridge(Vocabulary, Box<OpenSet>),
    /// See [`Method::SoftId`].
    SoftId(Box<SoftId>),
    /// See [`Method::Svm`].
    Svm(Box<OneClassSvm>),
}

impl Checker {
    /// Learns from the known authors alone.
    pub fn train(method: Method, known: &Writings<'_>) -> Result<Self> {
        let (texts, labels) = labelled(known);
        ensure!(
            texts.len() <= MAX_PAIRED_FILES || matches!(method, Method::SoftId(_)),
            "this method learns at most {MAX_PAIRED_FILES} known files, and there are {}; use fewer, or --method softid",
            texts.len()
        );
        Ok(match method {
            Method::Ridge => {
                let vocabulary = terms::tally(&texts, terms::style).vocabulary(usize::MAX, |_| true);
                let rows: Vec<Sparse> = texts.par_iter().map(|text| presence(&vocabulary, text)).collect();
                let model = OpenSet::train(Examples { rows: &rows, labels: &labels, terms: vocabulary.len() });
                let advice =
                    "no known author has two different files, so nothing shows how much one's work varies; add more";
                Self::Ridge(vocabulary, model.context(advice)?.into())
            }
            Method::SoftId(variant) => {
                let (training, validation) = split(texts, variant)?;
                let mut model = SoftId::new(variant);
                model.learn_split(&training, &validation);
                Self::SoftId(model.into())
            }
            Method::Svm(variant) => {
                let (training, validation) = split(texts, variant)?;
                Self::Svm(OneClassSvm::train(variant, &training, &validation)?.into())
            }
        })
    }

    /// For each text, from 0 to 1, how likely it is that someone else wrote it.
    pub fn p_other(&self, texts: &[&[u8]]) -> Vec<f32> {
        match self {
            Self::Ridge(vocabulary, model) => {
                texts.par_iter().map(|text| model.p_other(&presence(vocabulary, text))).collect()
            }
            Self::SoftId(model) => model.p_other(texts),
            Self::Svm(model) => model.p_other(texts),
        }
    }
}

type Texts<'a> = Vec<&'a [u8]>;

fn split(mut texts: Texts<'_>, variant: Variant) -> Result<(Texts<'_>, Texts<'_>)> {
    texts.retain(|text| text.len() >= variant.ngram);
    ensure!(texts.len() >= 3, "this method needs 3 known files of at least {} characters; add more", variant.ngram);
    Ok(hold_out(&texts))
}

/// Which known terms a text has, all counting alike. Unknown terms add to its length, and so lower its cosines.
fn presence(vocabulary: &Vocabulary, text: &[u8]) -> Sparse {
    let counts = terms::style(text);
    let value = (counts.len() as f32).sqrt().recip();
    let known = vocabulary.weigh(&counts, usize::MAX, Repeats::Ignored).vector;
    known.into_iter().map(|(term, _)| (term, value)).collect()
}
