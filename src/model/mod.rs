//! Statistical models. They know vectors, not git.

pub mod autoencoder;
pub mod calibration;
pub mod forest;
pub mod fusion;
pub mod lanes;
pub mod linalg;
pub mod linear;
pub mod logistic;
pub mod lsi;
pub mod metrics;
pub mod ngram;
pub mod open_set;
pub mod rehearsal;
pub mod seen;
pub mod softid;
pub mod softmax;
pub mod style;
pub mod svm;
pub mod tallies;
pub mod tensors;
pub mod tfidf;
