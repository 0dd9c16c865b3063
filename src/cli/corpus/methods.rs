//! The flags that choose how `check` and `evaluate` tell the known authors from others.

use anyhow::{Result, ensure};
use clap::ValueEnum;

use super::within;
use crate::corpus::check::{self, Method};
use crate::model::ngram;
use crate::model::softid::Representation;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum MethodName {
    /// Kernel ridge regression on runs of tokens: the most accurate
    #[value(alias = "fused")]
    Ridge,
    /// The paper's autoencoder
    Softid,
    /// The one-class SVM that the paper compares it with
    Svm,
}

#[derive(Clone, Copy, ValueEnum)]
enum Vectors {
    /// TF-IDF reduced to 300 dimensions
    Lsi,
    /// TF-IDF of 4,000 n-grams; its network is far slower
    Tfidf,
}

#[derive(clap::Args)]
pub(super) struct MethodArgs {
    /// How to tell the known authors from others [default: ridge, or softid with --ngram or --vectors]
    #[arg(long, alias = "detector", value_enum, value_delimiter = ',')]
    method: Vec<MethodName>,
    /// The n-gram length for softid and svm; the paper has 5, 6, 8 and 10 [default: 6]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = within(1..=ngram::MAX_LENGTH as u64))]
    ngram: Vec<usize>,
    /// What softid and svm are given [default: lsi]
    #[arg(long, value_enum, value_delimiter = ',')]
    vectors: Vec<Vectors>,
}

pub(super) fn or_default<T: Copy>(given: &[T], default: T) -> Vec<T> {
    if given.is_empty() { vec![default] } else { given.to_vec() }
}

impl MethodArgs {
    /// Every combination asked for.
    pub(super) fn grid(&self) -> Result<Vec<Method>> {
        let varied = !self.ngram.is_empty() || !self.vectors.is_empty();
        ensure!(
            !varied || self.method != [MethodName::Ridge],
            "--ngram and --vectors apply only to --method softid and svm"
        );
        let variants = or_default(&self.vectors, Vectors::Lsi).into_iter().flat_map(|vectors| {
            let representation = match vectors {
                Vectors::Lsi => Representation::Lsi,
                Vectors::Tfidf => Representation::TfIdf,
            };
            or_default(&self.ngram, 6).into_iter().map(move |length| check::variant(length, representation))
        });
        let names = or_default(&self.method, if varied { MethodName::Softid } else { MethodName::Ridge });
        let methods = names.into_iter().flat_map(|name| match name {
            MethodName::Ridge => vec![Method::Ridge],
            MethodName::Softid => variants.clone().map(Method::SoftId).collect(),
            MethodName::Svm => variants.clone().map(Method::Svm).collect(),
        });
        Ok(methods.collect())
    }
}
