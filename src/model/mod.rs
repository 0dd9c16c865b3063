//! Statistical models. They know vectors, not git.

pub mod autoencoder;
pub mod calibration;
pub mod fusion;
pub mod lanes;
pub mod linalg;
pub mod lsi;
pub mod seen;
pub mod softid;
pub mod tensors;
pub mod tfidf;
